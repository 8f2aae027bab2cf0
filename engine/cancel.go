package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

var (
	errCanceled   = &ending{memory.Canceled, "the task was canceled"}
	errLost       = &ending{memory.Failed, "the task could not be stored"}
	errMoved      = &ending{memory.Failed, "another replica has taken the task over"}
	errSuperseded = &ending{memory.Canceled, "a newer message arrived in the conversation, so the calls that waited for approval were denied"}
)

// Cancel stops a run, and returns it once its end is stored.
func (e *Engine) Cancel(ctx context.Context, caller access.Principal, id string) (memory.Run, error) {
	r, err := e.FindOwn(ctx, caller, id)
	if err == nil {
		err = r.refuseChild()
	}
	if err != nil {
		return memory.Run{}, err
	}
	run := r.Snapshot()
	if !run.State().Finished() {
		if run, err = r.stopAndWait(ctx); err != nil || run.State() == memory.Canceled {
			return run, err
		}
	}
	return run, fault.New(fault.Conflict, "task %s has already ended as %s", id, run.State())
}

func (r *Run) stopAndWait(ctx context.Context) (memory.Run, error) {
	if r.away {
		return r.until(ctx, &r.moved, func(run memory.Run) bool {
			if !run.State().Finished() {
				r.askOwner(ctx, askCancel)
			}
			return run.State().Finished()
		})
	}
	if r.cancel == nil { // it could not be taken up
		return memory.Run{}, errOnHold
	}
	r.cancel(errCanceled)
	for {
		err := r.unlessStuck(r.endIfUnwanted)
		if r.engine.lostRace(err) {
			err = r.takeDecisions(ctx)
		}
		if err != nil {
			return memory.Run{}, err
		}
		if r.log.Moved() {
			return memory.Run{}, r.log.Lost()
		}
		if r.onHold() && !r.Snapshot().State().Finished() {
			return memory.Run{}, errOnHold
		}
		if run, err := r.Wait(ctx); err != nil || run.State().Finished() {
			return run, err
		}
	}
}

// unlessStuck waits for a change to the run, or until the disk refuses one. The change then goes on trying.
func (r *Run) unlessStuck(change func() error) error {
	done := make(chan error, 1)
	for start := sync.OnceFunc(func() { go func() { done <- change() }() }); ; {
		r.mu.Lock()
		trouble, moved := r.trouble, r.moved.next()
		r.mu.Unlock()
		if trouble != nil {
			return trouble
		}
		start()
		select {
		case err := <-done:
			return err
		case <-moved:
		}
	}
}

// giveWay ends the run if it waits for approvals and is no longer wanted, so that a newer message is
// not held up for a day.
func (r *Run) giveWay() {
	if r.Snapshot().State() == memory.InputRequired {
		_ = r.endIfUnwanted() // logged there, and tried again
	}
}

// endIfUnwanted ends a run that has no goroutine to do so, if it was canceled or is parked in the way
// of a newer one.
func (r *Run) endIfUnwanted() error {
	r.steering.Lock()
	defer r.steering.Unlock()
	end, canceled := errors.AsType[*ending](context.Cause(r.ctx))
	parked := r.expiry != nil

	e := r.engine
	e.mu.Lock()
	place, waiting := slices.Index(r.session.queue, r), len(r.session.queue)
	// A queued run is taken out at once, so that its turn cannot come while its end is being stored.
	queued := canceled && place >= 0 && !r.started && e.stopping.Err() == nil
	if queued {
		r.session.queue = slices.Delete(r.session.queue, place, place+1)
	}
	e.mu.Unlock()

	switch {
	case queued && r.log.Lost() != nil:
	case parked && r.log.Moved():
		r.unpark()
	case queued:
		if err := r.insist(r.closing(end)...); err != nil && r.log.Lost() == nil {
			return err
		}
	case parked && (canceled || waiting > 1 || r.superseded):
		if !canceled {
			end = errSuperseded
		}
		if err := r.commit(r.closing(end)...); err != nil {
			if !e.lostRace(err) {
				e.Log.Error("cannot end a run", "run", r.ID, "error", err)
			}
			r.lookAgain()
			return err
		}
		r.unpark()
	default:
		return nil
	}
	r.retire()
	return nil
}
