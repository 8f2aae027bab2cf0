// Package outbox remembers the runs whose results are owed to someone outside, until they have been sent.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

const (
	firstWait, longestWait = time.Second, 10 * time.Minute
	// patience is how long after its run has ended a result is still worth sending.
	patience = 24 * time.Hour
	// grace is what a request gets to finish when its carrier stops. One that was cut off might be sent twice.
	grace = time.Second
	// topic, with a carrier's name after it, tells the replica that has the carrier of a run.
	topic = "outbox "
)

// Outbox sends each result at least once, across restarts.
type Outbox struct {
	DB     *db.DB
	Engine *engine.Engine
	Clock  clock.Clock
	Log    *slog.Logger

	mu       sync.Mutex
	carriers map[string]func(run string)
}

// Item is one result to send.
type Item struct {
	Run     *engine.Run
	Address string
	// Progress is what an earlier attempt gave [Outbox.Save].
	Progress string
}

// Sender follows a run to its end and sends its result. It is tried again after any error but [ErrFinal].
type Sender func(context.Context, Item) error

// ErrFinal marks a failure that another attempt would only repeat.
var ErrFinal = errors.New("it will not be tried again")

// Add notes that the result of a stored run goes to an address of a carrier's. It does nothing the second time.
func (o *Outbox) Add(run, carrier, address string) error {
	err := o.DB.Write(func(tx *db.Tx) error {
		err := tx.Exec(`INSERT INTO outbox (run_id, carrier, address, progress, done) VALUES (?, ?, ?, '', FALSE)
			ON CONFLICT (run_id) DO NOTHING`, run, carrier, address)
		if err != nil {
			return err
		}
		return tx.Tell(topic+carrier, run)
	})
	o.mu.Lock()
	defer o.mu.Unlock()
	if start := o.carriers[carrier]; start != nil && err == nil {
		start(run)
	}
	return err
}

// Save stores how far a sender has got with a run.
func (o *Outbox) Save(run, progress string) error {
	return o.DB.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE outbox SET progress = ? WHERE run_id = ? AND NOT done`, progress, run)
	})
}

// Carrier returns the carrier that a run's result was given to, if any.
func (o *Outbox) Carrier(ctx context.Context, run string) (string, error) {
	carrier, _, err := db.One(ctx, o.DB, db.Column[string], `SELECT carrier FROM outbox WHERE run_id = ?`, run)
	return carrier, err
}

// Serve sends a carrier's items, side by side, until ctx ends. One replica at a time may call it for a carrier.
func (o *Outbox) Serve(ctx context.Context, carrier string, send Sender) {
	var senders sync.WaitGroup
	var going sync.Map
	start := func(run string) {
		if _, already := going.LoadOrStore(run, true); !already {
			senders.Go(func() {
				defer going.Delete(run)
				o.insist(ctx, "a result was not sent", []any{"run", run, "to", carrier}, func() error { return o.attempt(ctx, run, send) })
			})
		}
	}
	startAll := func() {
		o.insist(ctx, "cannot list the results to send", []any{"to", carrier}, func() error {
			runs, err := db.All(ctx, o.DB, db.Column[string], `SELECT run_id FROM outbox WHERE carrier = ? AND NOT done`, carrier)
			for _, run := range runs {
				start(run)
			}
			return err
		})
	}
	o.route(carrier, start)
	stopHearing := o.DB.Hear(topic+carrier, func(run string) {
		if run == "" {
			senders.Go(startAll)
		} else {
			start(run)
		}
	})
	startAll()
	<-ctx.Done()
	stopHearing()
	o.route(carrier, nil)
	senders.Wait()
}

func (o *Outbox) route(carrier string, start func(run string)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.carriers == nil {
		o.carriers = map[string]func(string){}
	}
	o.carriers[carrier] = start
}

func (o *Outbox) insist(ctx context.Context, failure string, about []any, try func() error) {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		err := try()
		if err == nil || ctx.Err() != nil || o.Engine.Draining() {
			return
		}
		o.Log.With(about...).Warn(failure, "error", err, "again_in", wait.String())
		if !clock.Sleep(ctx, o.Clock, wait) {
			return
		}
	}
}

func (o *Outbox) attempt(ctx context.Context, run string, send Sender) error {
	item, open, err := db.One(ctx, o.DB, func(i *Item) []any { return []any{&i.Address, &i.Progress} },
		`SELECT address, progress FROM outbox WHERE run_id = ? AND NOT done`, run)
	if !open {
		return err
	}
	item.Run, err = o.Engine.Find(ctx, access.Principal{Scopes: []access.Scope{access.Read}}, run)
	if fault.Is(err, fault.NotFound) {
		return nil // its session has been deleted
	} else if err != nil {
		return err
	}
	if now := item.Run.Snapshot(); now.State().Finished() && time.Since(now.Last().Time()) > patience {
		err = fmt.Errorf("its run ended more than a day ago, so %w", ErrFinal)
	} else {
		err = send(ctx, item)
	}
	if errors.Is(err, ErrFinal) {
		o.Log.Error("a result was not sent", "run", run, "error", err)
	} else if err != nil {
		return err
	}
	return o.DB.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE outbox SET done = TRUE, progress = '' WHERE run_id = ?`, run)
	})
}

// Request returns the context for one request of a sender's. It ends after timeout, or a little after ctx. A replica
// that has been frozen or cut off gets none, since another may have the carrier by now.
func (o *Outbox) Request(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc, error) {
	if err := o.DB.Ready(); err != nil {
		return nil, nil, err
	}
	request, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return request, func() {
		stop()
		cancel()
	}, nil
}
