package deployers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/ids"
)

// actionTimeout bounds an action, and then again the work of undoing it.
const actionTimeout = 30 * time.Minute

var (
	errCancelled = fault.New(fault.Conflict, "it was cancelled")
	errClosing   = fault.New(fault.Unavailable, "the server is shutting down")
)

// action is the one writer of a deployment's record, from its claim to its end.
type action struct {
	*record
	claim
	m    *Manager
	host target

	ctx    context.Context
	cancel context.CancelCauseFunc
	// done is closed when the outcome is stored, and failure set.
	done    chan struct{}
	failure error

	// The manager's mutex guards these. grew is closed and replaced with each event.
	intentID string
	events   []Event
	grew     chan struct{}
}

// begin claims a place and has plan check the request and change the record, which is new if there is
// none. It stores that, and sets the action going. Nothing has changed if it fails.
func (m *Manager) begin(ctx context.Context, p place, state State, plan func(*action) error) (*action, Deployment, error) {
	if err := m.catchUp(ctx, p); err != nil {
		return nil, Deployment{}, err
	}
	var patience time.Duration
	if m.DB.Shared() {
		patience = letGoWithin
	}
	a, err := m.claim(ctx, p, patience)
	if err != nil {
		return nil, Deployment{}, err
	}
	if err := a.prepare(ctx, state, plan); err != nil {
		a.release()
		return nil, Deployment{}, err
	}
	accepted := a.Deployment
	accepted.Resources = slices.Clone(a.Resources)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lifetime.Err() != nil {
		return nil, accepted, errClosing
	}
	m.working.Go(func() { a.run(a.perform) })
	return a, accepted, nil
}

func (a *action) prepare(ctx context.Context, state State, plan func(*action) error) error {
	if a.Intent != nil && a.m.DB.Shared() { // its replica has just gone, and it is about to be taken up
		return errUnderWay
	}
	if a.sealed != nil && state != Removing {
		return errOtherKey
	}
	if previous := a.private.Previous; previous != nil { // a replacement whose end could not be stored
		a.private.Runtime, a.private.Previous = *previous, nil
	}
	a.Intent = &intent{ID: ids.New(), Actor: access.From(ctx).Name, From: a.State}
	if err := plan(a); err != nil {
		return a.m.explain(a.record, err)
	}
	if a.State, a.Error = state, ""; state != Removing && state != Stopping {
		a.Backup = "" // the agent is about to run again
	}
	verb := map[State]string{
		Deploying: "deploy", Upgrading: "upgrade", Replacing: "replace", Stopping: "stop", Starting: "start", Removing: "remove",
	}[state]
	a.enlist()
	return a.save(audit.Event{Actor: a.Intent.Actor, Action: "deployment." + verb, Target: a.ID, Detail: a.describe(a.Intent.Release)})
}

func (a *action) describe(more string) string {
	if more == "" {
		return a.Provider + "/" + a.Name
	}
	return a.Provider + "/" + a.Name + ": " + more
}

func (a *action) report(format string, args ...any) {
	event := Event{now(), a.State, a.m.Vault.Masker.Mask(fmt.Sprintf(format, args...))}
	a.m.mu.Lock()
	a.events = append(a.events, event)
	close(a.grew)
	a.grew = make(chan struct{})
	a.m.mu.Unlock()
	a.share()
}

// site is the deployment, with one of its runtimes, for the host to work on.
func (a *action) site(runtime Runtime) *Site {
	s := a.host.site(a.record)
	s.Runtime, s.Report, s.save = runtime, a.report, func() error { return a.save() }
	return s
}

func (a *action) current() *Site { return a.site(a.private.Runtime) }

// work returns the state that it left the deployment in, whether or not it failed.
type work func(context.Context) (State, error)

func (a *action) perform(ctx context.Context) (state State, err error) {
	do := map[State]work{
		Deploying: a.deploy, Replacing: a.deploy, Upgrading: a.upgrade, Stopping: a.stop, Starting: a.start, Removing: a.remove,
	}[a.State]
	if a.State == Starting || (a.State == Deploying || a.State == Replacing) && a.Intent.From != Running {
		state, err = a.bringUp(ctx, do)
	} else if state, err = do(ctx); state == Running && a.Paused {
		a.handOver(ctx, a.Release, a.Revision) // this server may have been given them back during that pause
	}
	if state == Running {
		err = a.also(err, a.resumeThere())
	}
	return state, err
}

// resume does the action again, since each of its steps can be repeated. The record may have come from an
// old backup of this server, and the deployment have served since, so nothing is removed on its word.
func (a *action) resume(ctx context.Context) (State, error) {
	a.Used = true
	switch {
	case a.sealed != nil:
		return Unknown, errOtherKey
	case a.State == Removing:
		return Failed, fault.New(fault.Conflict, "the server stopped while removing it: DELETE it again")
	}
	if a.m.DB.Shared() {
		a.report("its replica was interrupted: going on")
	} else {
		a.report("the server has restarted: going on")
	}
	return a.perform(ctx)
}

func (a *action) run(do work) {
	defer a.release()
	ctx, cancel := context.WithTimeout(a.ctx, actionTimeout)
	defer cancel()
	state, err := do(ctx)
	if err != nil && a.tenure.Err() != nil {
		if a.failure = errRelieved; a.m.lifetime.Err() != nil {
			a.failure = errClosing
		}
		return
	}
	if err != nil && a.ctx.Err() != nil {
		err = errCancelled
	}
	actor, outcome := a.Intent.Actor, string(state)
	a.State, a.Intent = state, nil
	if err != nil {
		told := a.m.explain(a.record, err)
		a.failure, a.Error, outcome = told, told.Message, outcome+": "+told.Message
	} else if a.Backup != "" {
		outcome += ", with its data saved in " + a.Backup
	}
	a.report("%s", outcome)
	a.m.Log.Info("a deployment has settled", "deployment", a.ID, "provider", a.Provider, "state", state, "error", a.Error)
	if err := a.save(audit.Event{Actor: actor, Action: "deployment.outcome", Target: a.ID, Detail: a.describe(outcome)}); err != nil {
		a.m.Log.Error("cannot store a deployment's state", "deployment", a.ID, "error", err)
		a.failure = err
	}
}

// afterwards returns a context for undoing an action that failed, even by being cancelled.
func (a *action) afterwards() (context.Context, context.CancelFunc) {
	return context.WithTimeout(a.tenure, actionTimeout)
}

// and adds to a failure what became of the deployment.
func (a *action) and(err error, format string, args ...any) error {
	told := a.m.explain(a.record, err)
	return fault.New(told.Kind, "%s; %s", told.Message, fmt.Sprintf(format, args...))
}

// also joins two failures, either of which may be nil.
func (a *action) also(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return a.and(first, "%s", a.m.explain(a.record, second).Message)
}
