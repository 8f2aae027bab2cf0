package engine

import (
	"context"
	"slices"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
)

// Script stands in for the world during one turn of a [Trial], in its run and in any that this starts. Its
// methods may be called at the same time.
type Script interface {
	// Approves answers for the person that a call waits for.
	Approves(call chat.Call) bool
	// Serve returns the result of a call that the permissions let through, or nil to have the tool run.
	Serve(tool *tools.Tool, arguments jsonx.Raw) *tools.Result
}

// Turn is what came of one message in a [Trial].
type Turn struct {
	memory.Run
	// Started are the runs that it started, in the order in which they ended.
	Started []memory.Run
	// Spent is what all of them used.
	Spent chat.Usage
}

// tester is who a trial's runs belong to, and who decides on their calls.
func tester() access.Principal {
	return access.Principal{Name: access.OwnerName, Scopes: []access.Scope{access.Admin}}
}

// Say sends the trial's next message, and returns once its run has ended. The request's caller and session
// are the trial's. After an error, the trial can only be closed.
func (t *Trial) Say(ctx context.Context, request Request, script Script) (Turn, error) {
	ctx, cancel := t.untilStopped(ctx)
	defer cancel()
	t.mu.Lock()
	t.script, t.ended, t.spent = script, nil, chat.Usage{}
	t.mu.Unlock()

	request.Caller, request.Session = tester(), t.session.id
	r, err := t.engine.Submit(ctx, request)
	if err != nil {
		return Turn{}, err
	}
	if err = r.AwaitEnd(ctx); err == nil {
		t.engine.awaitQuiet(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	started := slices.DeleteFunc(slices.Clone(t.ended), func(run memory.Run) bool { return run.ID == r.ID })
	return Turn{r.Snapshot(), started, t.spent}, err
}

func (t *Trial) currentScript() Script {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.script
}

func (t *Trial) intercept(tool *tools.Tool, arguments jsonx.Raw) *tools.Result {
	return t.currentScript().Serve(tool, arguments)
}

// settled keeps a run that has ended, and has the script decide for one that waits.
func (t *Trial) settled(run memory.Run) {
	if run.State().Finished() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ended = append(t.ended, run)
		return
	}
	t.engine.aside(func(ctx context.Context) {
		for _, approval := range run.Approvals() {
			decision := Decision{Caller: tester(), Approvals: []string{approval.ID}, Approved: t.currentScript().Approves(approval.Call)}
			if _, err := t.engine.Decide(ctx, decision); err != nil && ctx.Err() == nil {
				t.engine.Log.Warn("cannot decide on a call", "error", err)
			}
		}
	})
}
