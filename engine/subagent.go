package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/remote"
	"github.com/cast-runtime/cast/tools/sandbox"
)

type taskArguments struct {
	Task string `json:"task" jsonschema:"All that it needs to know, since it cannot see this conversation"`
}

// callKey finds, in the context of a sub-agent's call, the id of that call.
type callKey struct{}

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
			r := ctx.Value(runKey{}).(*Run)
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

// sendAway has a remote agent do a task.
func (r *Run) sendAway(ctx context.Context, step memory.Step, text string) (_ tools.Result, err error) {
	sub, scope := r.agent.Config.Agents[step.Name], r.toolScope()
	peer := remote.Agent{Client: r.engine.peers, Held: func(tools []string) { r.note(heldAway(step, tools)) }}
	if peer.URL, err = spec.Expand(sub.URL, scope.Secret); err != nil {
		return tools.Result{}, err
	}
	if peer.Token, err = spec.Expand(sub.Token, scope.Secret); err != nil {
		return tools.Result{}, err
	}
	keep := func(task remote.Task) error {
		sent := &memory.Child{Relation: memory.Relation{Agent: step.Name}, Key: task.Key, Task: task.ID}
		if r.record(memory.Entry{Kind: memory.Sent, Call: step.ID, Child: sent}) != nil {
			return errStopped
		}
		return nil
	}
	task := remote.Task{Key: rand.Text(), Text: text}
	if step.Child != nil {
		task.Key, task.ID, task.Resumed = step.Child.Key, step.Child.Task, true
	} else if err := keep(task); err != nil {
		return tools.Result{}, err
	}
	answer, err := peer.Do(ctx, task, keep, errStopped)
	if err != nil {
		return tools.Result{}, fmt.Errorf("%s %w", step.Name, err)
	}
	sandbox.ClockPasses(began(r.Snapshot()))
	note, images, err := tools.Receive(ctx, scope.Sandbox, answer.Files)
	return tools.Result{Text: cmp.Or(strings.TrimSpace(answer.Text+"\n\n"+note), "It ended with no answer."), Images: images}, err
}

// heldAway is the entry that says which of a remote agent's calls wait for an approval there, if any still do.
func heldAway(step memory.Step, tools []string) memory.Entry {
	entry := memory.Entry{Kind: memory.Reported, Call: step.ID, Child: &memory.Child{Relation: memory.Relation{Agent: step.Name}, Tools: tools}}
	if tools != nil {
		entry.Reason = "waits for its own operator to approve " + strings.Join(tools, ", ")
	}
	return entry
}

// stillHeld explains the end of a run that was waiting for a remote agent's operator.
func stillHeld(run memory.Run) (text string) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(run.Entries) {
		if entry.Kind == memory.Reported && entry.Child.Run == "" && !seen[entry.Call] {
			if seen[entry.Call] = true; entry.Reason != "" {
				text += fmt.Sprintf("\n%s was waiting for its own operator to approve %s.", entry.Child.Agent, strings.Join(entry.Child.Tools, ", "))
			}
		} else if entry.Kind == memory.Replied {
			break
		}
	}
	return text
}

// inherits reports whether a child may use a tool: its parent may, and its entry has it, in the head too.
func (r *Run) inherits(name string) bool {
	if !r.parent.allows(name) {
		return false
	}
	set := r.agent.toolset.Load()
	if isSearchTool(name) {
		return slices.ContainsFunc(slices.Collect(maps.Keys(set.hidden)), r.inherits)
	}
	tool := set.byName[name]
	mcp := tool != nil && tool.Origin == tools.FromMCP
	return r.link.Agent == "" || r.agent.Has(r.link.Agent, name, mcp) && r.engine.Definition().Has(r.link.Agent, name, mcp)
}

// prepareChild makes the child's brain.
func (r *Run) prepareChild(ctx context.Context) error {
	set, err := r.agent.tools(ctx)
	if err != nil {
		return err
	}
	a, config, schema := r.agent, set.config, r.agent.OutputSchema
	config.Tools = slices.DeleteFunc(slices.Clone(config.Tools), func(tool chat.ToolSpec) bool { return !r.allows(tool.Name) })
	if sub, is := a.Config.Agents[r.link.Agent]; is {
		config.System, schema = sub.Prompt, nil
		if r.allows(ReadSkillTool) {
			config.System = a.withSkills(sub.Prompt)
		}
	}
	b, err := a.newBrain(withModel(config, r.ownModel()), schema)
	r.brain = &b
	return err
}

// ownModel is the model that agent.yaml gives a child in place of the agent's, if any.
func (r *Run) ownModel() string {
	return cmp.Or(r.agent.Config.Agents[r.link.Agent].Model, r.agent.Branch(r.link.Branch).Model)
}

// withModel leaves out what was said of the agent's own model, if another is named.
func withModel(config providers.Config, model string) providers.Config {
	if model != "" && model != config.Model {
		config.Model, config.Fallbacks, config.Price = model, nil, nil
	}
	return config
}

// brainIn returns the run's brain, given its agent's tools as they are now.
func (r *Run) brainIn(set *toolset) *brain {
	if r.brain != nil {
		return r.brain
	}
	return &set.brain
}

// host is the run whose workspace r works in: the nearest branch, or else the root.
func (r *Run) host() *Run {
	for r.parent != nil && r.link.Branch == 0 {
		r = r.parent
	}
	return r
}
