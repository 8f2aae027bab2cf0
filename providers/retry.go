package providers

import (
	"bytes"
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/clock"
)

// patience is how often a model is tried again, and the longest wait that it may ask for.
type patience struct {
	retries int
	wait    time.Duration
}

var (
	lastResort   = patience{retries: 3, wait: time.Minute}
	withFallback = patience{retries: 1, wait: 5 * time.Second}
)

// chain is a model and its fallbacks.
type chain []*target

// call is what the attempts of one Complete share.
type call struct {
	history []*chat.Message
	emit    func(Delta)
	// shown says that emit has had pieces which no Restart has taken back.
	shown bool
	// usage counts failed attempts too, since they are billed.
	usage chat.Usage
}

func (c chain) Complete(ctx context.Context, history []*chat.Message, emit func(Delta)) (*Reply, error) {
	call := &call{history: history, emit: emit}
	var first *Error
	for i, t := range c {
		last, patience := i == len(c)-1, withFallback
		if last {
			patience = lastResort
		}
		reply, failure := t.complete(ctx, call, patience)
		switch {
		case failure == nil:
			return reply, nil
		case ctx.Err() != nil && call.usage == (chat.Usage{}):
			return nil, ctx.Err()
		case ctx.Err() != nil:
			return nil, &Error{Kind: Interrupted, Message: "the model call was interrupted", Cause: ctx.Err(), Usage: call.usage}
		case failure.Kind == Overflow, i == 0 && (failure.Kind == NoKey || failure.Kind == Misconfigured):
			// The caller or the operator can cure these, and a fallback would hide them.
			failure.Usage = call.usage
			return nil, failure
		case len(c) > 1:
			t.log().WarnContext(ctx, "a model with fallbacks failed", "error", failure)
		}
		first = cmp.Or(first, failure)
	}
	first.Usage = call.usage
	return nil, first
}

// complete tries one model until it answers or patience runs out.
func (t *target) complete(ctx context.Context, c *call, patience patience) (*Reply, *Error) {
	plan := t.plan.Load()
	// Only the last remedy has proved itself: some servers quote the whole request, which matches any phrase.
	var cured remedy
	for retries := 0; ; {
		reply, failure := t.attempt(ctx, c, plan)
		if failure == nil {
			t.learn(cured)
			return reply, nil
		}
		if ctx.Err() != nil {
			return nil, failure
		}
		if next, cure := t.remedy(failure, plan, c.history); next != nil {
			t.log().WarnContext(ctx, "the model refused part of a request, which is sent again without it", "error", failure.Cause)
			plan, cured = next, cure
			continue
		}
		if !failure.passing() || retries == patience.retries || failure.wait > patience.wait {
			return nil, failure
		}
		// Jitter keeps the runs that failed together from coming back together.
		backoff := t.registry.options.Backoff << retries
		wait := max(failure.wait, backoff/2) + rand.N(backoff/2+1)
		t.log().WarnContext(ctx, "a model call failed and will be tried again", "wait", wait, "error", failure)
		if !sleep(ctx, wait) {
			return nil, failure
		}
		retries++
	}
}

// remedy finds a plan that avoids what the provider complained of.
func (t *target) remedy(failure *Error, failed *plan, history []*chat.Message) (*plan, remedy) {
	// OpenRouter answers 404 when a model cannot see images, and llama.cpp 500 when a template objects.
	if failure.Kind != Refused && failure.Kind != NoModel && (failure.Kind != Unavailable || t.service.added == nil) {
		return nil, remedy{}
	}
	for _, cure := range remedies {
		if failed.traits.has(cure.trait) || !containsAny(failure.said, cure.phrases) {
			continue
		}
		next := t.newPlan(failed.traits | cure.trait)
		before, _ := failed.body(history)
		if after, _ := next.body(history); !bytes.Equal(before.data, after.data) {
			return next, cure
		}
	}
	return nil, remedy{}
}

// learn keeps a lasting remedy. Of two calls that learn at once, one may have to learn again.
func (t *target) learn(cure remedy) {
	if cure.lasting {
		t.plan.Store(t.newPlan(t.plan.Load().traits | cure.trait))
	}
}

// sleep waits, unless the context would end first.
func sleep(ctx context.Context, wait time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
		return false
	}
	return clock.Pause(ctx, wait)
}
