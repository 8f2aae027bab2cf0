package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/memory"
)

// branch takes the place of a call to the model. It has a child run try each of the ways, and then gives the
// winner's answer as the reply. It returns early with the approvals that the branches need.
func (r *Run) branch(ctx context.Context) (asks []memory.Entry, err error) {
	run, ways := r.Snapshot(), r.ways()
	history := slices.Clip(run.Extend(r.session.history))
	links := slices.DeleteFunc(run.Children(), func(link memory.Relation) bool { return link.Branch == 0 })
	if len(links) == 0 {
		return nil, r.startBranches(ctx, run, history, len(ways))
	}

	branches := make([]*Run, len(links))
	for i, link := range links {
		if ways[i] == "" { // the branch gets the same message
			branches[i] = r.beget(link, &chat.Message{Role: chat.User, Text: run.Request().Message.Text})
			branches[i].session.history, branches[i].opening = slices.Clip(history[:len(history)-1]), history[len(history)-1]
		} else {
			branches[i] = r.beget(link, &chat.Message{Role: chat.User, Text: ways[i]})
			branches[i].session.history = history
		}
	}
	var all sync.WaitGroup
	for _, branch := range branches {
		all.Go(func() { r.drive(ctx, branch) })
	}
	all.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, branch := range branches {
		_, more := r.relay(branch)
		asks = append(asks, more...)
	}
	if asks != nil {
		return asks, nil
	}
	if r.engine.stopping.Err() != nil { // a branch may have been unable to store its end
		return nil, errStopped
	}
	return nil, r.keepBest(ctx, branches)
}

func (r *Run) startBranches(ctx context.Context, run memory.Run, history []*chat.Message, count int) error {
	set, err := r.agent.tools(ctx)
	if err != nil {
		return err
	}
	fill := set.fill(history)
	if set.needsCompaction(run, history, fill) { // once, and not in each branch of each turn from now on
		return r.compact(ctx, &set.brain, run, history, fill)
	}
	if err := r.checkBudget(count * fill); err != nil {
		return err
	}
	r.size.Add(int64(count))
	if err := r.copyForBranches(ctx, count); err != nil {
		return err
	}
	started := make([]memory.Entry, count)
	for i := range started {
		started[i] = memory.Entry{
			Kind: memory.Started, Child: &memory.Child{Relation: memory.Relation{Run: ids.New(), Branch: i + 1}},
			Model: cmp.Or(r.agent.Branch(i+1).Model, set.config.Model),
		}
	}
	return r.insist(started...)
}

// keepBest stores its choice before it touches a file, so a crash cannot leave the workspace with two winners' work.
func (r *Run) keepBest(ctx context.Context, branches []*Run) error {
	if r.Snapshot().Count(memory.Chosen) == 0 {
		choice, err := r.choose(ctx, branches)
		if err == nil {
			err = r.insist(choice)
		}
		if err != nil {
			return err
		}
	}
	entries := r.Snapshot().Entries
	chosen := entries[slices.IndexFunc(entries, func(e memory.Entry) bool { return e.Kind == memory.Chosen })].Child
	if err := r.mergeBranch(chosen.Branch); err != nil {
		return err
	}
	winner := branches[chosen.Branch-1].Snapshot()
	reply := winner.LastReply()
	r.note(memory.Entry{
		Kind: memory.Replied, Message: &chat.Message{Role: chat.Assistant, Text: winner.Conclusion()}, Model: reply.Model, Reason: reply.Reason,
	})
	return nil
}

// evaluator is the agent's, of the type that the request names.
func (r *Run) evaluator() agent.Evaluator {
	evaluator := r.agent.Branching.Evaluator
	evaluator.Type = cmp.Or(r.limits().Evaluator, evaluator.Type, agent.ByJudge)
	return evaluator
}
