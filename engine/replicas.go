package engine

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

// A run is worked on by the replica that took its message, and is that one's until it ends or the replica goes. It
// starts once all earlier turns of its session have ended, wherever they were, so a session has one owner at a time.
// Other replicas have only views of it, and ask its own for whatever the journal cannot give them.

// requests is the topic on which they ask. Each piece of news is one of these words and a run's id. None has to
// arrive, since whoever asks does so again until the journal shows the outcome.
const (
	requests = "runs"

	askCancel = "cancel"
	// askYield says that a newer message waits behind the run.
	askYield = "yield"
	// askRelay asks for news of the run to go on, and askDraft for that and the whole reply in progress.
	askRelay, askDraft = "relay", "draft"
)

func (e *Engine) shared() bool { return e.Journal.DB().Shared() }

// lostRace reports whether a write failed only because another replica was quicker.
func (e *Engine) lostRace(err error) bool { return errors.Is(err, db.ErrConflict) && e.shared() }

// joinReplicas starts to answer the others, and to take over the runs of those that go.
func (e *Engine) joinReplicas() {
	database := e.Journal.DB()
	stopRequests := database.Hear(requests, e.answer)
	stopDecisions := database.Hear(memory.Decisions, func(id string) {
		if r := e.held(id); r != nil {
			go r.takeDecisions(e.stopping) //nolint:errcheck // the next sweep tries again
		}
	})
	e.stopHearing = func() {
		stopRequests()
		stopDecisions()
	}
	e.stopSweeping = database.Watch(db.Departures, e.takeOver)
}

func (r *Run) askOwner(ctx context.Context, what string) {
	_ = r.engine.Journal.DB().Tell(ctx, requests, what+" "+r.ID) // it is asked again
}

func (e *Engine) answer(request string) {
	what, id, _ := strings.Cut(request, " ")
	r := e.held(id)
	switch {
	case r == nil:
	case what == askRelay || what == askDraft:
		r.startRelaying(what == askDraft)
	case r.parent == nil:
		go func() {
			if what == askCancel {
				r.cancel(errCanceled)
			}
			_ = r.takeDecisions(e.stopping) // if it fails, so does what follows
			r.steering.Lock()
			r.superseded = r.superseded || what == askYield && r.expiry != nil
			r.steering.Unlock()
			_ = r.endIfUnwanted() // logged there
		}()
	}
}

var errRegrouping = fault.New(fault.Unavailable, "the other replicas have yet to connect again")

// takeOver is a sweep. It brings the runs in memory into line with those that the journal says are this replica's, and
// claims those that are nobody's.
func (e *Engine) takeOver(ctx context.Context) error {
	for claimed := true; claimed; {
		err := e.reconcile(ctx)
		switch {
		case err != nil || e.Passive:
			return err
		case !e.Journal.DB().Steady():
			return errRegrouping
		}
		if claimed, err = e.Journal.Claim(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) reconcile(ctx context.Context) error {
	held := e.unfinished()
	e.mu.Lock()
	refused := maps.Clone(e.refused)
	e.mu.Unlock()
	own, err := e.Journal.Own(ctx)
	if err != nil {
		return err
	}
	states := make(map[string]memory.State, len(own))
	for _, run := range own {
		states[run.ID] = run.State
	}
	for _, r := range held {
		if state, listed := states[r.ID]; !listed {
			err = r.log.Check(ctx)
		} else if state != memory.InputRequired && r.mayHaveDecisions() {
			err = r.takeDecisions(ctx)
		}
		if r.log.Moved() {
			r.forfeit()
		} else if err != nil {
			return err
		}
		err = nil
	}
	if err := e.takeUpAll(ctx, own); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.refused, func(id string, _ bool) bool { return refused[id] })
	return nil
}

// forfeit stops a run that has moved.
func (r *Run) forfeit() {
	r.cancel(errMoved)
	_ = r.endIfUnwanted() // it has nothing to store
}

// reconsider has a sweep look at a run that was let go unfinished, since the journal may still call it this replica's.
func (e *Engine) reconsider(r *Run) {
	if r.log.Moved() {
		e.Log.Warn("a run has moved, and goes on from what was stored", "run", r.ID)
	}
	e.Journal.DB().Nudge(db.Departures, "")
}

// isStillHere is asked before something is done for a run that no fence would stop.
func (r *Run) isStillHere() bool {
	return !r.engine.shared() || r.log.Check(r.engine.stopping) == nil && !r.log.Moved()
}

// isBehind reports whether a session's first run here must wait for turns that its history does not have. The
// caller holds e.mu.
func (e *Engine) isBehind(s *session) bool {
	return e.shared() && len(s.queue) > 0 && !s.queue[0].started && s.through < s.queue[0].Turn-1
}

// awaitOthers follows the turns that other replicas have ahead of this one's, and then starts that.
func (e *Engine) awaitOthers(s *session) {
	defer e.releaseSession(s)
	ctx := e.stopping
	for ctx.Err() == nil {
		s.loading.Lock()
		ahead, err := e.load(ctx, s)
		s.loading.Unlock()

		e.mu.Lock()
		if !e.isBehind(s) {
			s.awaiting = false
			e.startNext(s)
			e.mu.Unlock()
			return
		}
		e.mu.Unlock()
		if err != nil || e.awaitTurn(ctx, s, ahead) != nil {
			clock.Pause(ctx, time.Second)
		}
	}
}

// awaitTurn returns when a run has ended, or the session no longer waits for it.
func (e *Engine) awaitTurn(ctx context.Context, s *session, id string) error {
	ahead, found, err := e.find(ctx, id)
	if !found || err != nil {
		return err
	}
	_, err = ahead.until(ctx, &ahead.moved, func(run memory.Run) bool {
		e.mu.Lock()
		behind := e.isBehind(s)
		wanted := behind && !s.queue[0].tentative
		e.mu.Unlock()
		if wanted && run.State() == memory.InputRequired {
			ahead.askOwner(ctx, askYield)
		}
		return !behind || run.State().Finished()
	})
	return err
}
