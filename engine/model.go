package engine

import (
	"context"
	"errors"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/telemetry"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/providers"
)

// modelCall is a request for the model's next reply, ready to be made. A child's has a place on the [tab].
type modelCall struct {
	set     *toolset
	name    string
	model   providers.Model
	history []*chat.Message
	fill    int
	// mayCompact says that a compaction could cure an overflow.
	mayCompact bool
}

// prepareCall returns no call if it has had to compact the history first.
func (r *Run) prepareCall(ctx context.Context, run memory.Run) (call *modelCall, _ error) {
	set, err := r.agent.tools(ctx)
	if err != nil {
		return nil, err
	}
	if r.parent != nil {
		if err := r.openTab(ctx); err != nil {
			return nil, err
		}
		defer func() {
			if call == nil {
				r.settleTab()
			}
		}()
	}
	// This may write past the end of the session's history, where only the run whose turn it is looks.
	history := run.Extend(r.session.history)
	b := r.brainIn(set)
	fill := b.fill(history)
	if b.needsCompaction(run, history, fill) {
		return nil, r.compact(ctx, b, run, history, fill)
	}
	if err := r.checkBudget(fill); err != nil {
		return nil, err
	}
	model, err := r.modelFor(b, run)
	if err != nil {
		return nil, err
	}
	return &modelCall{set, b.config.Model, model, history, fill, len(history) > 1 && overflows(run) == 0}, nil
}

// askModel gets the reply, showing it to followers as it comes.
func (r *Run) askModel(ctx context.Context, call *modelCall) error {
	if r.parent != nil {
		defer r.settleTab()
	}
	reply, err := r.agent.complete(ctx, call.name, call.model, call.history, r.draft)
	if err != nil {
		return r.noteFailure(err, call.mayCompact)
	}
	r.noteReply(call.set, reply, call.fill)
	return nil
}

func (r *Run) noteReply(set *toolset, reply *providers.Reply, fill int) {
	set.unwrap(reply.Message, r.engine.Secrets.Masker)
	reply.Message.Prompt = credible(int(reply.Prompt), fill)
	r.note(memory.Entry{Kind: memory.Replied, Message: reply.Message, Model: reply.Model, Usage: reply.Usage, Reason: cutShort(reply)})
	if r.parent != nil {
		r.tellParent()
	}
}

// noteFailure records what a failed call cost. It returns err, unless a compaction may cure that.
func (r *Run) noteFailure(err error, mayCompact bool) error {
	refusal, ok := errors.AsType[*providers.Error](err)
	if !ok {
		return err
	}
	r.note(memory.Entry{Kind: memory.Faulted, Usage: refusal.Usage, Reason: string(refusal.Kind)})
	if refusal.Kind == providers.Overflow && mayCompact {
		r.draft(providers.Delta{Restart: true})
		return nil
	}
	return err
}

// complete makes a model call. All of them come through here, to be measured and held to the day's limit.
func (a *Agent) complete(ctx context.Context, name string, model providers.Model, history []*chat.Message, emit func(providers.Delta)) (reply *providers.Reply, err error) {
	e := a.engine
	if err := e.ledger.open(ctx, a); err != nil {
		return nil, err
	}
	defer func() { e.ledger.settle(usageOf(reply, err).Cost, reply != nil) }()
	if e.trial != nil {
		defer func() { e.trial.count(usageOf(reply, err)) }()
	}

	ctx, span := e.live().Telemetry.Model(ctx, name, history)
	reply, err = model.Complete(ctx, history, func(delta providers.Delta) {
		span.FirstToken()
		emit(delta)
	})
	return a.endCall(&span, name, reply, err)
}

func (a *Agent) endCall(span *telemetry.ModelSpan, name string, reply *providers.Reply, err error) (*providers.Reply, error) {
	if err != nil {
		span.End(telemetry.ModelInfo{Provider: providers.NameOf(name, a.Providers), ErrorKind: errorKind(err), Usage: usageOf(nil, err)})
		return nil, err
	}
	a.engine.maskReply(reply.Message)
	span.End(modelInfo(reply))
	return reply, nil
}

// usageOf is what a call is billed for, whether or not it worked.
func usageOf(reply *providers.Reply, err error) chat.Usage {
	if reply != nil {
		return reply.Usage
	}
	if refusal, ok := errors.AsType[*providers.Error](err); ok {
		return refusal.Usage
	}
	return chat.Usage{}
}

func modelInfo(reply *providers.Reply) telemetry.ModelInfo {
	return telemetry.ModelInfo{
		Provider: reply.Provider, Model: reply.Model, Host: reply.Host, ID: reply.ID,
		Finish: reply.Finish, Usage: reply.Usage, Message: reply.Message,
	}
}

// The reasons that a completed run may have.
const (
	CutAtLimit  = "the answer was cut short at the model's output limit"
	CutByFilter = "the answer was cut short by the provider's content filter"
)

// cutShort says why a reply is not whole, if it is not.
func cutShort(reply *providers.Reply) string {
	switch reply.Finish {
	case "length":
		return CutAtLimit
	case "content_filter":
		return CutByFilter
	}
	return ""
}

// maskReply keeps a secret out of the journal even if the model has come by it in some other form.
func (e *Engine) maskReply(message *chat.Message) {
	masker := e.Secrets.Masker
	message.Text, message.Thinking = masker.Mask(message.Text), masker.Mask(message.Thinking)
	for i := range message.Calls {
		message.Calls[i].Arguments = masker.MaskJSON(message.Calls[i].Arguments)
	}
}

func errorKind(err error) string {
	if refusal, ok := errors.AsType[*providers.Error](err); ok {
		return string(refusal.Kind)
	}
	return string(providers.Interrupted)
}
