package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

// Decision is someone's word on calls that wait.
type Decision struct {
	Caller access.Principal
	// Approvals are the ids of the calls, all of one run.
	Approvals []string
	Approved  bool
	// Reason is passed on to the model with a denial.
	Reason string
	// Key is kept with the decision, for [memory.Run.DecidedUnder].
	Key string
}

// Approvals lists the waiting calls that the caller may see, the oldest first.
func (e *Engine) Approvals(ctx context.Context, caller access.Principal) (all []memory.Approval, _ error) {
	waiting, err := e.Journal.Waiting(ctx)
	for _, run := range waiting {
		if caller.Decides(run.Owner) || caller.Sees(run.Owner) {
			all = append(all, run.Approvals()...)
		}
	}
	slices.SortStableFunc(all, func(a, b memory.Approval) int { return a.AskedAt.Compare(b.AskedAt) })
	return all, err
}

// Decide stores a decision and returns its run, which goes on once none of its calls waits. A handle from before
// may not show the decision yet. Approving takes the approve scope. Whoever could cancel the run may also deny.
func (e *Engine) Decide(ctx context.Context, d Decision) (*Run, error) {
	if d.Approved && !d.Caller.Can(access.Approve) {
		return nil, fault.New(fault.Forbidden, "approving a call takes a token with the approve scope, such as ADMIN_TOKEN")
	}
	if err := checkLabel("the idempotency key", d.Key); err != nil {
		return nil, err
	}
	for tries := 1; ; tries++ {
		if r, err := e.decideOnce(ctx, d); !e.lostRace(err) || tries == maxRaces {
			return r, err
		}
	}
}

// decideOnce fails with a conflict if another replica has added to the run meanwhile.
func (e *Engine) decideOnce(ctx context.Context, d Decision) (*Run, error) {
	r, err := e.findToDecide(ctx, d.Caller, memory.ApprovalRun(d.Approvals[0]))
	if fault.Is(err, fault.NotFound) {
		return nil, fault.New(fault.NotFound, "there is no approval %q", d.Approvals[0])
	} else if err != nil {
		return nil, err
	}
	if err := r.refuseChild(); err != nil {
		return nil, err
	}

	r.steering.Lock()
	defer r.steering.Unlock()
	waiting := r.Snapshot().Approvals()
	var entries []memory.Entry
	for _, id := range d.Approvals {
		at := slices.IndexFunc(waiting, func(a memory.Approval) bool { return a.ID == id })
		if at < 0 {
			return nil, fault.New(fault.Conflict, "approval %q is not waiting: a call is decided only once", id)
		}
		entries = append(entries, memory.Entry{
			Kind: memory.Decided, Call: waiting[at].Call.ID,
			Approved: d.Approved, By: d.Caller.Name, Key: d.Key, Reason: e.Secrets.Masker.Mask(d.Reason),
		})
		waiting = slices.Delete(waiting, at, at+1)
	}
	return r, r.decide(entries)
}

// decide stores decisions on a parked run. The caller holds r.steering.
func (r *Run) decide(entries []memory.Entry) error {
	if r.engine.stopping.Err() != nil {
		return fault.New(fault.Unavailable, "the server is shutting down: the call will still be waiting when it is back")
	}
	if err := r.commit(entries...); err != nil {
		if db.Unsure(err) {
			r.lookAgain()
		}
		return err
	}
	r.goOnIfDecided()
	return nil
}

// goOnIfDecided launches a parked run of which no call waits any more. The caller holds r.steering.
func (r *Run) goOnIfDecided() {
	if r.expiry != nil && r.Snapshot().State() != memory.InputRequired {
		r.unpark()
		r.engine.mu.Lock()
		defer r.engine.mu.Unlock()
		r.engine.launch(r)
	}
}

// mayHaveDecisions reports whether another replica could have stored one.
func (r *Run) mayHaveDecisions() bool {
	return r.engine.shared() && r.Snapshot().State() == memory.InputRequired
}

// takeDecisions gives a parked run those that other replicas have stored, and any write of its own that was stored
// although it seemed to fail.
func (r *Run) takeDecisions(ctx context.Context) error {
	r.steering.Lock()
	defer r.steering.Unlock()
	if r.expiry == nil || !r.engine.shared() {
		return nil
	}
	if err := r.log.CatchUp(ctx, func() {}); err != nil {
		return err
	}
	if r.Snapshot().State().Finished() {
		r.unpark()
		r.retire()
		return nil
	}
	r.announce(nil)
	r.goOnIfDecided()
	return nil
}

// park stores the questions and leaves the run with no goroutine.
func (r *Run) park(asks []memory.Entry) {
	if r.parent != nil {
		_ = r.insist(asks...) // it fails only as the server stops
		return
	}
	r.steering.Lock()
	err := r.insist(asks...)
	run := r.Snapshot()
	if err == nil {
		r.awaitDecisions(run)
	}
	r.steering.Unlock()

	switch {
	case err == nil:
		r.tellSettled(run)
		// A cancel or a newer message may have come while the run was not yet parked.
		_ = r.endIfUnwanted()
	case r.log.Lost() != nil:
		r.retire()
	}
}

// awaitDecisions marks the run as parked. The caller holds r.steering.
func (r *Run) awaitDecisions(run memory.Run) {
	deadline := run.Approvals()[0].AskedAt.Add(r.engine.ApprovalWait)
	r.expiry = time.AfterFunc(time.Until(deadline), r.expire)
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	r.engine.parked++
}

func (r *Run) unpark() {
	r.expiry.Stop()
	r.expiry = nil
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	r.engine.parked--
}

// expire denies the calls that have waited too long. It is also how a failed write to a parked run is tried again.
func (r *Run) expire() {
	_ = r.takeDecisions(r.engine.stopping) // if it fails, so does what follows
	_ = r.endIfUnwanted()                  // logged there
	r.steering.Lock()
	defer r.steering.Unlock()
	var entries []memory.Entry
	for _, approval := range r.Snapshot().Approvals() {
		if time.Since(approval.AskedAt) >= r.engine.ApprovalWait {
			reason := fmt.Sprintf("nobody approved it within %s", r.engine.ApprovalWait)
			entries = append(entries, memory.Entry{Kind: memory.Decided, Call: approval.Call.ID, Reason: reason})
		}
	}
	if entries != nil {
		if err := r.decide(entries); err != nil {
			r.engine.Log.Error("cannot deny an expired approval", "run", r.ID, "error", err)
		}
	}
	r.lookAgain() // in case the write failed, or the clock was set back
}

// lookAgain has [Run.expire] called soon, if the run is still parked. The caller holds r.steering.
func (r *Run) lookAgain() {
	if r.expiry != nil && r.engine.stopping.Err() == nil {
		r.expiry.Reset(time.Second)
	}
}
