package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

const (
	// A run that the server has died under this often in a row, getting no further, is tried alone.
	suspectAfter = 2
	// After this many times it is failed.
	maxCrashes = 6
)

var errOnHold = fault.New(fault.Conflict, "the conversation has an unfinished run, which goes on only once the agent is started, as by cast dev")

// onHold reports whether the run is one that a passive engine shows but never works on.
func (r *Run) onHold() bool { return r.engine.Passive && r.recovered }

// Recover takes up the runs that the last process left unfinished. It is called once, before any
// message. load returns an earlier revision, since a run keeps the one that it began with.
func (e *Engine) Recover(ctx context.Context, load func(ctx context.Context, revision string) (*agent.Definition, error)) error {
	e.loadRevision = load
	if err := e.ledger.load(ctx); err != nil {
		return err
	}
	if err := e.reconcile(ctx); err != nil {
		return err
	}
	e.clearBranchings()
	e.joinReplicas()
	return nil
}

// takeUpAll takes up those of its own runs that the engine does not have.
func (e *Engine) takeUpAll(ctx context.Context, own []memory.Summary) (err error) {
	agents := revisions{}
	defer agents.release()
	resumed := 0
	for _, summary := range own {
		if e.held(summary.ID) != nil {
			continue
		}
		// It is read only now, since it may have been held, and have ended, after it was listed.
		switch run, found, failure := e.Journal.Run(ctx, summary.ID); {
		case !found || failure != nil || run.State().Finished():
			err = failure
		case run.Parent() != nil:
			err = e.endIfOrphan(ctx, run)
		default:
			err = e.takeUp(ctx, run, agents)
			resumed++
		}
		switch {
		case err == nil || errors.Is(err, errStillLeaving):
		case fault.Is(err, fault.Internal) && ctx.Err() == nil: // one that is damaged must not hold up the rest
			e.Log.Error("cannot take up a run", "run", summary.ID, "error", err)
		default:
			return err
		}
	}
	if resumed > 0 && !e.Passive {
		e.Log.Info("resumed unfinished runs", "count", resumed)
	}
	return nil
}

// takeUp puts a run back where it was: in its session's queue, at work, or waiting for approvals.
func (e *Engine) takeUp(ctx context.Context, run memory.Run, agents revisions) error {
	a, err := agents.hold(ctx, e, run.Header)
	if err != nil {
		return err
	}
	s, err := e.openSession(ctx, run.Session)
	if err != nil {
		a.Release()
		if errors.Is(err, memory.ErrDamaged) && !e.Passive {
			return errors.Join(err, e.endStranded(run))
		}
		return err
	}
	r := e.newRun(context.Background(), s, a, e.Journal.Continue(run))
	if a.Revision != run.Revision && a.builder == nil {
		r.cancel(failure("the revision that the run began with can no longer be loaded"))
	}
	r.recovered = true
	if err = r.recoverChildren(ctx); errors.Is(err, memory.ErrDamaged) {
		e.Log.Error("cannot take up a run's child", "run", r.ID, "error", err)
		r.cancel(failure("the record of one of the run's sub-agents or branches is damaged"))
		err = nil
	}
	if err == nil {
		err = r.rejoinQueue(run)
	}
	if err != nil {
		r.releaseChildren(err)
		r.cancel(nil)
		a.Release()
		e.releaseSession(s)
	}
	return err
}

// endStranded fails a run whose history cannot be read. It would otherwise wait for ever, and ask for approvals that
// nothing acts on.
func (e *Engine) endStranded(run memory.Run) error {
	r := &Run{Header: run.Header, engine: e, log: e.Journal.Continue(run)}
	if err := r.log.Commit(interruption(run, "the record of another run in the session is damaged")...); err != nil {
		return err
	}
	r.tellSettled(r.Snapshot())
	return nil
}

// errStillLeaving passes over a run while one of its session that has moved has yet to stop. A sweep follows that.
var errStillLeaving = errors.New("the session is not free")

func (r *Run) rejoinQueue(run memory.Run) error {
	e, s, parked := r.engine, r.session, run.State() == memory.InputRequired
	r.steering.Lock()
	e.mu.Lock()
	overtakes := len(s.queue) > 0 && s.queue[0].started && s.queue[0].Turn > r.Turn
	follows := len(s.queue) > 0 && s.queue[0].Turn < r.Turn || s.through < r.Turn-1
	if overtakes || parked && follows {
		e.mu.Unlock()
		r.steering.Unlock()
		return errStillLeaving
	}
	if e.refused[r.ID] {
		r.cancel(errLost)
	}
	e.enqueue(r)
	r.started = parked
	e.startNext(s)
	ahead := s.queue[0]
	e.mu.Unlock()
	if parked {
		r.awaitDecisions(run)
	}
	r.steering.Unlock()
	ahead.giveWay()
	return nil
}

// endIfOrphan ends a child whose root's end was stored although its own could not be.
func (e *Engine) endIfOrphan(ctx context.Context, child memory.Run) (err error) {
	root, found := child, true
	for found && err == nil && root.Parent() != nil {
		root, found, err = e.Journal.Outline(ctx, root.Parent().Run)
	}
	if err != nil || found && !root.State().Finished() || e.Passive {
		return err
	}
	return e.Journal.Continue(child).Commit(interruption(child, "the run that started it has ended")...)
}

// revisions are those that have been prepared for unfinished runs. One that cannot be is nil.
type revisions map[string]*Agent

// hold returns the revision of a run or, failing that, the head.
func (known revisions) hold(ctx context.Context, e *Engine, run memory.Header) (*Agent, error) {
	e.mu.Lock()
	head := e.head.Load().hold()
	e.mu.Unlock()
	if run.Revision == head.Revision {
		return head, nil
	}
	defer head.Release()
	a, tried := known[run.Revision]
	if !tried {
		var err error
		if a, err = e.prepareStored(ctx, run); fault.Is(err, fault.Unavailable) || err != nil && ctx.Err() != nil {
			return nil, err
		} else if err != nil {
			e.Log.Error("cannot load the revision of an unfinished run", "revision", run.Revision, "error", err)
		}
		known[run.Revision] = a
	}
	return cmp.Or(a, head).hold(), nil
}

func (known revisions) release() {
	for _, a := range known {
		if a != nil {
			a.Release()
		}
	}
}

func (e *Engine) prepareStored(ctx context.Context, run memory.Header) (*Agent, error) {
	if run.Owner == access.BuilderName {
		return e.prepareBuilder()
	}
	definition, err := e.loadRevision(ctx, run.Revision)
	if err != nil {
		return nil, err
	}
	return e.Prepare(definition)
}

// resume records, before the run does anything, that it is being tried again. Runs that were going
// during several crashes take turns, so that only the one which causes them is failed.
func (r *Run) resume(ctx context.Context) (done func(), err error) {
	crashes := r.Snapshot().Crashes()
	if r.parent != nil {
		crashes = 0 // its root answers for it, and may be the one that is tried alone
	}
	if crashes >= maxCrashes {
		return nil, failure("the server died %d times in a row during this run, so it is not tried again", crashes+1)
	}
	done = func() {}
	if crashes >= suspectAfter {
		select {
		case r.engine.suspect <- struct{}{}:
			done = func() { <-r.engine.suspect }
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if err := r.insist(memory.Entry{Kind: memory.Resumed}); err != nil {
		done()
		return nil, err
	}
	return done, nil
}
