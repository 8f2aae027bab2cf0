package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
)

type taskArguments struct {
	Task string `json:"task" jsonschema:"All that it needs to know, since it cannot see this conversation"`
}

// subAgentTools returns a tool for each entry under agents. Their calls are repeatable, because each records what it
// starts: made again after a crash or an approval, it goes on waiting for the same run or task.
func (a *Agent) subAgentTools() (all []*tools.Tool) {
	for _, name := range slices.Sorted(maps.Keys(a.Config.Agents)) {
		sub := a.Config.Agents[name]
		origin, hand := tools.FromSubAgent, (*Run).delegate
		if sub.URL != "" {
			origin, hand = tools.FromRemoteAgent, (*Run).sendAway
		}
		tool := tools.New(name, sub.Description, func(ctx context.Context, _ *tools.Scope, arguments taskArguments) (tools.Result, error) {
			if strings.TrimSpace(arguments.Task) == "" {
				return tools.Result{}, errors.New("the task is empty: say what is to be done")
			}
			r := runOf(ctx)
			return hand(r, ctx, r.step(ctx.Value(callKey{}).(string)), arguments.Task)
		})
		tool.Origin, tool.Repeatable = origin, true
		all = append(all, tool)
	}
	return all
}

func delegates(tool *tools.Tool) bool {
	return tool.Origin == tools.FromSubAgent || tool.Origin == tools.FromRemoteAgent
}

// step returns one of the calls of the latest reply.
func (r *Run) step(call string) memory.Step {
	steps := r.Snapshot().Steps()
	return steps[slices.IndexFunc(steps, func(s memory.Step) bool { return s.ID == call })]
}

// stillWaits reports whether a call has come back from a child that has not ended, and so has no result yet.
func (r *Run) stillWaits(call string) bool {
	child := r.childOf(r.step(call))
	return child != nil && !child.Snapshot().State().Finished()
}

// delegate has a child run do a task.
func (r *Run) delegate(ctx context.Context, step memory.Step, task string) (tools.Result, error) {
	if step.Child == nil {
		if r.depth() >= maxDepth {
			return tools.Result{}, fmt.Errorf("sub-agents go at most %d deep, so do this yourself", maxDepth)
		}
		if r.root().size.Add(1) > maxChildren {
			return tools.Result{}, fmt.Errorf("one message can start at most %d sub-agents and branches, so do this yourself", maxChildren)
		}
		step.Child = &memory.Child{Relation: memory.Relation{Run: ids.New(), Agent: step.Name}}
		if err := r.record(memory.Entry{Kind: memory.Started, Call: step.ID, Child: step.Child}); err != nil {
			return tools.Result{}, errStopped
		}
	}
	child := r.beget(step.Child.Relation, &chat.Message{Role: chat.User, Text: task})
	r.drive(ctx, child)
	switch run := child.Snapshot(); run.State() {
	case memory.Completed:
		text := cmp.Or(run.Conclusion(), "It ended with no answer.")
		if reason := run.Last().Reason; reason != "" {
			text += "\n[Note: " + reason + ".]"
		}
		return tools.Result{Text: text}, nil
	case memory.Failed, memory.Canceled:
		return tools.Result{}, fmt.Errorf("%s did not finish, and may have done a part of the task: %s", step.Name, run.Last().Reason)
	}
	return tools.Result{}, nil // see stillWaits
}
