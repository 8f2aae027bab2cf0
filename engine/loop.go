package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/telemetry"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
	"github.com/cast-runtime/cast/providers"
)

// ending is an error that ends a run, with words that its client may read.
type ending struct {
	state  memory.State
	reason string
}

func (e *ending) Error() string { return e.reason }

func failure(format string, args ...any) error {
	return &ending{memory.Failed, fmt.Sprintf(format, args...)}
}

// errTimeUp is the cause with which a run's time limit interrupts it.
var errTimeUp = errors.New("the run's time is up")

// work takes the run as far as it can go: to its end, or to a wait for approvals.
//
// The frames from here to the model's connection stay on the stack of every run that waits for a model, which doubles
// if they pass 8 KiB. So whatever builds an entry or a span is in a function of its own.
func (r *Run) work(ctx context.Context) {
	ctx, span := r.measure(ctx)
	asks, err := r.advance(ctx)
	r.conclude(span, asks, err)
}

func (r *Run) conclude(span telemetry.RunSpan, asks []memory.Entry, err error) {
	usage := r.Snapshot().Usage()
	switch {
	case r.log.Moved():
		span.End("paused", usage)
		r.retire()
	case errors.Is(err, errStopped):
		r.log.Append(memory.Entry{Kind: memory.Paused})
		span.End("paused", usage)
	case asks != nil:
		span.End(string(memory.InputRequired), usage)
		r.park(asks)
	default:
		end := r.endingOf(err)
		span.End(string(end.state), usage)
		if r.insist(r.closing(end)...) == nil || r.log.Lost() != nil {
			r.retire()
		}
	}
}

func (r *Run) measure(ctx context.Context) (context.Context, telemetry.RunSpan) {
	return r.engine.Telemetry.Run(ctx, telemetry.RunInfo{
		Agent: cmp.Or(r.link.Agent, r.agent.Config.Name), Model: cmp.Or(r.ownModel(), r.agent.Config.Brain.Model),
		Session: r.Session, Run: r.ID, Revision: r.Revision,
	})
}

// getReady returns a context that ends when the run's time is up.
func (r *Run) getReady(ctx context.Context) (_ context.Context, cancel context.CancelFunc, err error) {
	run := r.Snapshot()
	notes.HideOthers(r.session.history, memoryOf(run))
	r.agent.warmUp()
	timeout, _ := r.timeout()
	ctx, cancel = context.WithTimeoutCause(ctx, timeout-run.Worked(), errTimeUp)
	if r.parent != nil {
		if err = r.prepareChild(ctx); err != nil {
			err = cmp.Or(context.Cause(ctx), err)
		}
	}
	return ctx, cancel, err
}

// advance does the step that the journal calls for, again and again. It returns nothing when the
// model has answered, and otherwise the approvals to ask for or what stopped it.
func (r *Run) advance(ctx context.Context) (asks []memory.Entry, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	if r.recovered {
		r.recovered = false
		done, err := r.resume(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	ctx, cancel, err := r.getReady(ctx)
	defer cancel()
	if err != nil {
		return nil, err
	}
	if r.direct() {
		return r.callDirectly(ctx)
	}

	for {
		call, asks, err := r.takeStep(ctx)
		if call != nil {
			err = r.askModel(ctx, call)
		}
		switch {
		case errors.Is(err, errAnswered):
			return nil, nil
		case errors.Is(err, errInterrupted):
			return nil, context.Cause(ctx)
		case asks != nil || err != nil && ctx.Err() == nil && !r.sitOut(ctx, err):
			return asks, err
		}
	}
}

// These are how [Run.takeStep] says that there is no step to take.
var errAnswered, errInterrupted = errors.New("the model has answered"), errors.New("the run has been interrupted")

// takeStep does what the journal calls for next, unless that is a call of the model, which it returns.
func (r *Run) takeStep(ctx context.Context) (call *modelCall, asks []memory.Entry, err error) {
	run := r.Snapshot()
	steps, replies := run.Steps(), run.Count(memory.Replied)
	switch maxTurns, setting := r.maxTurns(); {
	case run.Answered():
		err = errAnswered
	case ctx.Err() != nil:
		err = errInterrupted
	case r.log.Moved():
		err = errMoved
	case run.Count(memory.Began) == 0:
		err = r.begin(ctx, run)
	case run.Unchecked():
		err = r.checkAnswer(run, replies < maxTurns, setting)
	case replies >= maxTurns:
		err = failure("the model was still calling tools after %d turns: raise %s if the task needs more", replies, setting)
	case slices.ContainsFunc(steps, unanswered):
		if err = r.checkBudget(0); err == nil {
			asks, err = r.callTools(ctx, run, steps)
		}
	case r.ways() != nil:
		asks, err = r.branch(ctx)
	default:
		call, err = r.prepareCall(ctx, run)
	}
	return call, asks, err
}

// sitOut waits a moment if a step failed only because the database is down, and reports whether to try it again.
func (r *Run) sitOut(ctx context.Context, err error) bool {
	if !db.Unsure(err) || r.log.Lost() != nil {
		return false
	}
	clock.Pause(ctx, time.Second)
	return true
}

func unanswered(step memory.Step) bool { return step.Result == nil }

// begin records that the run's turn has come, with the message as the model is to get it. A message that
// is refused here never joins the conversation.
func (r *Run) begin(ctx context.Context, run memory.Run) error {
	if err := r.checkBudget(0); err != nil {
		return err
	}
	if r.parent != nil {
		return r.beginChild(run)
	}
	message, err := r.placeUploads(ctx, run)
	if err == nil {
		message, err = r.askForSchema(run, r.addInstructions(run, message))
	}
	if err == nil {
		err = r.agent.toolset.Load().checkFit(cmp.Or(message, run.Request().Message))
	}
	if err == nil {
		message, err = r.addNotes(ctx, run, message)
	}
	if err == nil {
		r.note(memory.Entry{Kind: memory.Began, Message: message})
	}
	return err
}

// endingOf says how a run ends that stopped with err.
func (r *Run) endingOf(err error) *ending {
	if err == nil {
		return &ending{memory.Completed, r.remark()}
	}
	if end, ok := errors.AsType[*ending](err); ok {
		return end
	}
	if errors.Is(err, errTimeUp) {
		limit, setting := r.timeout()
		return &ending{memory.Failed, fmt.Sprintf("the run took longer than %s: raise %s if the task needs more", limit, setting)}
	}
	if refusal, ok := errors.AsType[*providers.Error](err); ok {
		r.engine.Log.Warn("the model failed", "run", r.ID, "error", err)
		return &ending{memory.Failed, r.engine.Secrets.Masker.Mask(refusal.Message)}
	}
	r.engine.Log.Error("a run failed", "run", r.ID, "error", err)
	return &ending{memory.Failed, "the run failed; the server's log has the cause"}
}

// closing returns a run's last entries. Every open call gets a result, because providers refuse a
// history in which one has none.
func (r *Run) closing(end *ending) []memory.Entry {
	run := r.Snapshot()
	entries := append(denials(run, end.reason), r.endChildren(end)...)
	for _, step := range run.Steps() {
		switch {
		case step.Result != nil:
		case step.Child != nil:
			entries = append(entries, refusal(step.ID, "Stopped, and may have done a part of the task: "+end.reason+"."))
		case step.Intent != nil:
			entries = append(entries, unknownOutcome(step.ID))
		default:
			entries = append(entries, refusal(step.ID, "Not run: "+end.reason+"."))
		}
	}
	last := memory.Entry{Kind: memory.Ended, State: end.state, Reason: r.account(end.reason, run, entries)}
	r.endSpawned()
	last.Files, last.LeftOut = r.changedFiles(run)
	return append(entries, last)
}

// denials decide against the calls that a run waits on.
func denials(run memory.Run, reason string) (entries []memory.Entry) {
	for _, approval := range run.Approvals() {
		entries = append(entries, memory.Entry{Kind: memory.Decided, Call: approval.Call.ID, Reason: reason})
	}
	return entries
}

// retire lets go of a run that has ended or moved, or that could never be stored.
func (r *Run) retire() {
	run := r.Snapshot()
	if r.parent != nil {
		r.retireChild(run)
		return
	}
	r.engine.dequeue(r, run)
	r.announce(r.log.Lost())
	r.cancel(nil)
	r.agent.Release()
	r.releaseChildren(r.log.Lost())
	if r.log.Moved() || db.Unsure(r.log.Lost()) {
		r.engine.reconsider(r)
		return
	}
	r.tellSettled(run)
	if r.size.Load() > 0 {
		r.removeBranchFolders()
	}
}

func (r *Run) tellSettled(run memory.Run) {
	summary := run.Summary()
	if !summary.State.Settled() {
		return
	}
	r.engine.Log.LogAttrs(context.Background(), slog.LevelInfo, "run",
		slog.String("id", r.ID), slog.String("session", r.Session), slog.String("state", string(summary.State)),
		slog.Int64("ms", summary.UpdatedAt.Sub(summary.CreatedAt).Milliseconds()),
		slog.Int64("tokens", summary.Usage.InputTokens+summary.Usage.OutputTokens))
	if r.engine.Settled != nil {
		r.engine.Settled(run)
	}
}
