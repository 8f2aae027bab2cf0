package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
)

// Run is a handle on one run, live or finished.
type Run struct {
	memory.Header
	engine *Engine
	log    *memory.Log

	// These are set only on an unfinished run.
	session   *session
	agent     *Agent
	ctx       context.Context
	cancel    context.CancelCauseFunc
	recovered bool
	scope     *tools.Scope
	family
	tab tab
	// keyed says that its client can find it again by an idempotency key.
	keyed bool
	// A tentative run may not start yet. One that has started is at work or parked. The engine's lock guards both.
	tentative, started bool
	// away marks a view of a run that another replica has.
	away bool

	// steering is held by whoever changes a run that has no goroutine, and guards the two below.
	steering sync.Mutex
	// expiry is set exactly while the run waits for approvals.
	expiry *time.Timer
	// superseded says that a newer message waits on another replica.
	superseded bool

	// mu guards the rest, which is what followers read.
	mu             sync.Mutex
	text, thinking strings.Builder // of the reply in progress
	trouble        error           // why waiting for the run is no use at present
	pacer          pacer
	mirrored       bool // whether [Run.mirror] is at work
	relayer        *relayer
	grew           signal // text or thinking
	moved          signal // an entry, or trouble
	settled        signal // a settled state, or trouble
}

func (e *Engine) newRun(ctx context.Context, s *session, a *Agent, log *memory.Log) *Run {
	r := &Run{Header: log.Run().Header, engine: e, log: log, session: s, agent: a}
	r.ctx, r.cancel = context.WithCancelCause(e.Telemetry.Carry(ctx, e.stopping))
	return r
}

// Snapshot is the run as it stands.
func (r *Run) Snapshot() memory.Run { return r.log.Run() }

// Keep returns once the run is on disk. A door calls it before it gives out the id of a run that has
// not settled.
func (r *Run) Keep() error {
	err := r.log.Keep()
	if err != nil {
		r.countFailure(err)
		r.cancel(errLost)
		_ = r.endIfUnwanted() // takes it out of the queue, which needs no disk
	}
	return err
}

// Wait returns the run once it has finished or waits for an approval.
func (r *Run) Wait(ctx context.Context) (memory.Run, error) {
	return r.until(ctx, &r.settled, func(run memory.Run) bool { return run.State().Settled() })
}

// until returns once done is true of the run. It asks whenever one of the run's signals fires, which on a view is
// each second too.
func (r *Run) until(ctx context.Context, on *signal, done func(memory.Run) bool) (memory.Run, error) {
	for {
		r.mu.Lock()
		run, trouble, fired := r.log.Run(), r.trouble, on.next()
		r.mu.Unlock()
		if done(run) {
			return run, nil
		}
		if r.keepFresh(); trouble != nil {
			return run, trouble
		}
		select {
		case <-fired:
		case <-ctx.Done():
			return run, ctx.Err()
		}
	}
}

// note adds an entry that nothing needs to wait for.
func (r *Run) note(entry memory.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.Append(entry)
	if entry.Kind == memory.Replied {
		r.clearDraft()
	}
	r.moved.fire()
}

// commit stores entries and only then shows them.
func (r *Run) commit(entries ...memory.Entry) error {
	if err := r.log.Commit(entries...); err != nil {
		r.countFailure(err)
		return err
	}
	// An end is announced by retire, so that the client's next message finds the session free.
	if !r.Snapshot().State().Finished() {
		r.announce(nil)
	}
	return nil
}

func (r *Run) countFailure(err error) {
	if !r.engine.lostRace(err) {
		r.engine.Telemetry.NotStored()
	}
}

// insist commits entries, trying for as long as the disk refuses them. Clients that wait are told at
// once. It fails only if the server stops, or the run was never stored or has moved.
func (r *Run) insist(entries ...memory.Entry) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 5*time.Second) {
		err := r.commit(entries...)
		if err == nil {
			return nil
		}
		if !r.engine.lostRace(err) {
			r.engine.Log.Error("cannot store a run", "run", r.ID, "error", err)
		}
		if r.log.Lost() != nil {
			return err
		}
		r.announce(&fault.Error{
			Kind: fault.Unavailable, Cause: err,
			Message: fault.Of(err).Message + "; task " + r.ID + " goes on once that is mended",
		})
		select {
		case <-time.After(wait):
		case <-r.engine.stopping.Done():
			return err
		}
	}
}

// announce wakes everyone who waits, to look at the run again.
func (r *Run) announce(trouble error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trouble = trouble
	r.moved.fire()
	if trouble != nil || r.log.Run().State().Settled() {
		r.settled.fire()
	}
}

// abandon leaves an unfinished run to the next process, or another replica.
func (r *Run) abandon() {
	r.steering.Lock()
	defer r.steering.Unlock()
	if r.expiry != nil {
		r.expiry.Stop()
	}
	err := r.log.Commit()
	if err == nil {
		err = r.errStopping()
	}
	r.announce(err)
	r.releaseChildren(err)
	r.agent.Release()
}

func (r *Run) errStopping() error {
	if r.engine.shared() {
		return fault.New(fault.Unavailable, "this replica is shutting down; task %s goes on at another", r.ID)
	}
	return fault.New(fault.Unavailable, "the server is shutting down; task %s goes on when it is back", r.ID)
}
