package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/telemetry"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// maxParallel bounds the calls of one reply that run at the same time.
const maxParallel = 16

// job is a call that may run now.
type job struct {
	call chat.Call
	tool *tools.Tool
	// ask is the question that was answered with yes, if there was one.
	ask *memory.Entry
}

// callTools runs the next calls of the latest reply that can go side by side. When none can, it returns
// the approvals that the rest need.
func (r *Run) callTools(ctx context.Context, run memory.Run, steps []memory.Step) (asks []memory.Entry, err error) {
	set, err := r.agent.tools(ctx)
	if err != nil {
		return nil, err
	}
	var jobs []job
	// An exclusive call runs after all before it and before all after it, as the model would expect of
	// "write this file, then run it".
	full := false
	for i, step := range steps {
		if step.Result != nil {
			continue
		}
		tool := set.byName[step.Name]
		if refused, outcome := r.refuse(step, tool); outcome != "" {
			_, span := r.engine.Telemetry.Tool(ctx, step.Call, tool != nil)
			span.End(outcome, refused.Message.Text)
			refused.Reason = outcome
			r.note(refused)
			if outcome == memory.CallUnknown {
				return nil, nil // the calls after it are judged by a journal that has this result
			}
			continue
		}
		if ask, needed := r.needsApproval(ctx, run, steps[i], tool); needed {
			asks = append(asks, ask)
		} else if passed := r.questionsOf(step); passed != nil {
			asks = append(asks, passed...)
		} else if !full && (!tool.Exclusive || len(jobs)+len(asks) == 0) {
			jobs = append(jobs, job{step.Call, tool, step.Ask})
		}
		full = full || tool.Exclusive || len(jobs) == maxParallel
	}
	if len(jobs) == 0 {
		return asks, nil
	}
	return nil, r.runJobs(ctx, jobs)
}

// refuse returns the result of a call that must not run, and a word for why.
func (r *Run) refuse(step memory.Step, tool *tools.Tool) (memory.Entry, string) {
	switch {
	case step.Intent != nil:
		return unknownOutcome(step.ID), memory.CallUnknown
	case step.Broken != "":
		return refusal(step.ID, "Not run: "+step.Broken), "invalid"
	case tool == nil:
		return refusal(step.ID, fmt.Sprintf("There is no tool named %q. Use one of those on offer.", step.Name)), "invalid"
	case step.Decision != nil && !step.Decision.Approved:
		text := "Not run: the call was denied."
		if step.Decision.Reason != "" {
			text += " Reason: " + step.Decision.Reason
		}
		return refusal(step.ID, text), memory.CallDenied
	case !r.allows(step.Name):
		return refusal(step.ID, fmt.Sprintf("Not run: %s is not among the tools that this request allows.", step.Name)), memory.CallDenied
	case r.agent.permission(tool) == agent.Deny:
		return refusal(step.ID, fmt.Sprintf("Not run: %s is denied by the agent's permissions.", step.Name)), memory.CallDenied
	}
	return memory.Entry{}, ""
}

func (r *Run) needsApproval(ctx context.Context, run memory.Run, step memory.Step, tool *tools.Tool) (memory.Entry, bool) {
	ask := memory.Entry{Kind: memory.Asked, Call: step.ID}
	if step.Decision != nil {
		return ask, false
	}
	if ask.Reason = r.multiplied(tool, step.Arguments); tool.Review != nil {
		ask.Reason = tool.Review(context.WithValue(ctx, runKey{}, r), step.Arguments)
	}
	if !tool.Repeatable && repeatsUnknown(run, step.Call) {
		ask.Reason = strings.TrimSpace("the same call was interrupted earlier in this run, and may have taken effect\n" + ask.Reason)
	}
	return ask, ask.Reason != "" || r.agent.permission(tool) == agent.Ask
}

// repeatsUnknown reports whether the run has made the same call before, without learning what came of it.
func repeatsUnknown(run memory.Run, call chat.Call) bool {
	if run.Count(memory.Resumed) == 0 {
		return false
	}
	return slices.ContainsFunc(run.AllSteps(), func(earlier memory.Step) bool {
		return earlier.Result != nil && earlier.Result.Reason == memory.CallUnknown &&
			earlier.Name == call.Name && bytes.Equal(jsonx.Sorted(earlier.Arguments), jsonx.Sorted(call.Arguments))
	})
}

func (r *Run) runJobs(ctx context.Context, jobs []job) error {
	scope := r.toolScope()
	var intents []memory.Entry
	for _, j := range jobs {
		if !j.tool.Repeatable {
			intents = append(intents, memory.Entry{Kind: memory.Intended, Call: j.call.ID})
		}
	}
	if intents != nil {
		if err := r.insist(intents...); err != nil {
			return err
		}
		if !r.direct() {
			sandbox.ClockPasses(began(r.Snapshot())) // or changedFiles could miss what these calls write
		}
	}

	scope = r.tightened(scope)
	var others sync.WaitGroup
	for _, j := range jobs[1:] {
		others.Go(func() { r.runJob(ctx, scope, j) })
	}
	r.runJob(ctx, scope, jobs[0])
	others.Wait()
	return nil
}

func (r *Run) runJob(ctx context.Context, scope *tools.Scope, j job) {
	ctx, span := r.engine.Telemetry.Tool(ctx, j.call, true)
	if j.ask != nil {
		ctx = context.WithValue(ctx, approvedKey{}, j.ask.Reason)
	}
	if delegates(j.tool) {
		ctx = context.WithValue(ctx, callKey{}, j.call.ID)
	} else if j.tool.Exclusive && r.parent != nil {
		r.host().writing.Lock()
		defer r.host().writing.Unlock()
	}
	result := r.withFilesSaved(j.tool.Call(context.WithValue(ctx, runKey{}, r), scope, j.call.Arguments))
	outcome := telemetry.OK
	if result.Failed {
		outcome = "error"
	}
	span.End(outcome, result.Text)
	if result.Failed && errors.Is(context.Cause(ctx), errStopped) {
		return // left open, as a crash would leave it, for the next process to deal with
	}
	if delegates(j.tool) && r.stillWaits(j.call.ID) {
		return
	}
	entry := memory.Entry{Kind: memory.Returned, Call: j.call.ID, Data: r.dataOf(result), Message: &chat.Message{
		Role: chat.Tool, CallID: j.call.ID, Text: result.Text, Images: result.Images, Failed: result.Failed,
	}}
	if result.Invalid {
		entry.Reason = "invalid"
	}
	r.note(entry)
	if (!j.tool.Repeatable || delegates(j.tool)) && !r.direct() { // whose end is stored next
		r.log.Hurry()
	}
}

// refusal is the result of a call that did not run.
func refusal(call, text string) memory.Entry {
	message := &chat.Message{Role: chat.Tool, CallID: call, Text: text, Failed: true}
	return memory.Entry{Kind: memory.Returned, Call: call, Message: message, Reason: "stopped"}
}

func unknownOutcome(call string) memory.Entry {
	entry := refusal(call, "Interrupted, outcome unknown: the server stopped during this call, so it may or may not have "+
		"taken effect. Find out before you go on. Making the same call again needs an approval.")
	entry.Reason = memory.CallUnknown
	return entry
}
