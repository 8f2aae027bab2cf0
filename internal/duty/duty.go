// Package duty keeps going the work that a server does unasked, once for all replicas and in step with the settings
// that call for it. Standing work goes with a lock. Periodic and queued work are River's jobs on PostgreSQL, and
// goroutines on SQLite.
package duty

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
)

// Duty is work of which an agent must have only one copy going.
type Duty struct {
	Name string
	// Settings is a comparable value. When it changes, the work is stopped and begun again.
	Settings any
	// Every makes the duty periodic, and Do one pass of it. Otherwise Do goes on until ctx ends, which it also does
	// when the duty passes to another replica.
	Every time.Duration
	Do    func(ctx context.Context)
}

// Roster runs duties and queues. It can be reviewed at any time, and must be opened for anything else.
type Roster struct {
	db  *db.DB
	log *slog.Logger
	// jobs is nil when this process does its own periodic and queued work.
	jobs *jobs

	mu     sync.Mutex
	wanted func() []Duty
	shifts map[string]*shift
	queues []*Queue
}

type shift struct {
	Duty
	ctx   context.Context
	stop  context.CancelFunc
	ended chan struct{}
}

// Open prepares the roster. A passive one, which is never started, leaves nothing to other replicas.
func (r *Roster) Open(ctx context.Context, database *db.DB, log *slog.Logger, passive bool) (err error) {
	r.db, r.log = database, log
	if database.Shared() && !passive {
		r.jobs, err = openJobs(ctx, database, log)
	}
	return err
}

// Start runs the duties that wanted lists, now and at each [Roster.Review].
func (r *Roster) Start(wanted func() []Duty) error {
	r.mu.Lock()
	r.wanted, r.shifts = wanted, map[string]*shift{}
	r.mu.Unlock()
	r.Review()
	if r.jobs == nil {
		return nil
	}
	return r.jobs.start()
}

// Review starts and stops duties to match those that are wanted now. It waits for none of them.
func (r *Roster) Review() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.wanted == nil {
		return
	}
	kept := map[string]bool{}
	for _, d := range r.wanted() {
		kept[d.Name] = true
		if last := r.shifts[d.Name]; last == nil || last.ctx.Err() != nil || last.Settings != d.Settings || last.Every != d.Every {
			r.shifts[d.Name] = r.relieve(last, d)
		}
	}
	for name, s := range r.shifts {
		if !kept[name] {
			s.stop()
		}
	}
}

// relieve begins a duty once its last shift, if it had one, has ended.
func (r *Roster) relieve(last *shift, d Duty) *shift {
	s := &shift{Duty: d, ended: make(chan struct{})}
	s.ctx, s.stop = context.WithCancel(context.Background())
	if last != nil {
		last.stop()
	}
	go func() {
		defer close(s.ended)
		if last != nil {
			<-last.ended
		}
		switch {
		case s.ctx.Err() != nil:
		case d.Every == 0:
			r.stand(s.ctx, d)
		case r.jobs != nil:
			r.jobs.repeat(s.ctx, d)
		default:
			for d.Do(s.ctx); clock.Pause(s.ctx, d.Every); {
				d.Do(s.ctx)
			}
		}
	}()
	return s
}

// StepDown ends every duty, for another replica to take up, and waits for them. The queues go on.
func (r *Roster) StepDown() {
	r.mu.Lock()
	shifts := r.shifts
	r.wanted, r.shifts = nil, nil
	r.mu.Unlock()
	for _, s := range shifts {
		s.stop()
	}
	for _, s := range shifts {
		<-s.ended
	}
}

// Close steps down, and gives the queues' attempts that are under way until ctx ends. It can be called again.
func (r *Roster) Close(ctx context.Context) {
	var closing sync.WaitGroup
	closing.Go(r.StepDown)
	for _, q := range r.queues {
		closing.Go(func() { q.close(ctx) })
	}
	closing.Wait()
	if r.jobs != nil {
		r.jobs.close(ctx)
	}
}
