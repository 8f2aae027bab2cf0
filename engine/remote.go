package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/remote"
	"github.com/cast-runtime/cast/tools/sandbox"
)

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
