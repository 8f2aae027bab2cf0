package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

// A child run is worked on by its parent, on a goroutine and under a context of the parent's. So it needs no place
// among MaxRuns, and stops when its parent does. A child that needs an approval stores its question and returns.
// The parent asks it in turn, up to the root, which alone is parked, and the decision comes down the same way.

const (
	// maxDepth is how many generations of children a run can have, and maxChildren how many in all.
	maxDepth    = 3
	maxChildren = 100
)

// family is a run's place in a tree of runs.
type family struct {
	parent *Run
	// link is how the parent knows the run.
	link memory.Relation
	// brain is a child's own. It is made each time that the child is taken up.
	brain *brain
	// opening is the message that a child's model gets in place of its request's.
	opening *chat.Message

	// writing is held by a child for each exclusive call in this run's workspace.
	writing sync.Mutex
	// size counts, on a root, all the runs below it.
	size atomic.Int64
	// children is guarded by the run's mu. They are kept until the root ends.
	children []*Run
}

func (r *Run) root() *Run {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

// host is the run whose workspace r works in: the nearest branch, or else the root.
func (r *Run) host() *Run {
	for r.parent != nil && r.link.Branch == 0 {
		r = r.parent
	}
	return r
}

func (r *Run) depth() int {
	if r.parent == nil {
		return 0
	}
	return r.parent.depth() + 1
}

func (r *Run) offspring() []*Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.children)
}

// child returns the child with that id, or nil if there is none yet.
func (r *Run) child(id string) *Run {
	children := r.offspring()
	if at := slices.IndexFunc(children, func(c *Run) bool { return c.ID == id }); at >= 0 {
		return children[at]
	}
	return nil
}

// record stores an entry while others may be noted, which commit does not allow.
func (r *Run) record(entry memory.Entry) error {
	r.note(entry)
	return r.insist()
}

// beget returns the child that a stored link names, making it if need be. One that a crash has lost had done
// nothing that lasts, so it starts afresh under the same id.
func (r *Run) beget(link memory.Relation, message *chat.Message) *Run {
	if child := r.child(link.Run); child != nil {
		return child
	}
	asked := r.Snapshot().Request().Request
	request := &memory.Request{User: asked.User, Limits: asked.Limits, Parent: &memory.Relation{Run: r.ID, Agent: link.Agent, Branch: link.Branch}}
	request.Limits.Branches = noBranches
	if link.Branch > 0 {
		request.Structured, request.OutputSchema = asked.Structured, asked.OutputSchema
	}
	header := memory.Header{ID: link.Run, Session: r.Session, Owner: r.Owner, Revision: r.Revision}
	return r.adopt(link, r.log.StartChild(header, memory.Entry{Kind: memory.Requested, Message: message, Request: request}))
}

func (r *Run) adopt(link memory.Relation, log *memory.Log) *Run {
	e := r.engine
	child := &Run{Header: log.Run().Header, engine: e, log: log, session: &session{}, agent: r.agent, cancel: func(error) {}}
	child.parent, child.link = r, link
	r.mu.Lock()
	r.children = append(r.children, child)
	r.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.children[child.ID] = child
	return child
}

// recoverChildren reads back the tree below a run that the last process left unfinished.
func (r *Run) recoverChildren(ctx context.Context) error {
	for _, link := range r.Snapshot().Children() {
		r.root().size.Add(1)
		run, found, err := r.engine.Journal.Run(ctx, link.Run)
		if found && err == nil {
			child := r.adopt(link, r.log.ContinueChild(run))
			child.recovered = true
			err = child.recoverChildren(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// drive takes a child as far as it can go.
func (r *Run) drive(ctx context.Context, child *Run) {
	if decisions, asks := r.relay(child); asks != nil || decisions != nil && child.insist(decisions...) != nil {
		return
	}
	if !child.Snapshot().State().Finished() {
		child.work(ctx)
	}
	if run := child.Snapshot(); run.State().Finished() && !r.Snapshot().Joined(child.ID) {
		r.note(child.report(run))
	}
}

// relay sorts the calls that a child waits on into r's decisions on them, and the questions that r has yet to ask.
func (r *Run) relay(child *Run) (decisions, asks []memory.Entry) {
	questions := r.Snapshot().Questions()
	for _, waiting := range child.Snapshot().Approvals() {
		if at := slices.IndexFunc(questions, func(s memory.Step) bool { return s.ID == waiting.ID }); at >= 0 {
			decision := *questions[at].Decision // or r would not be at work
			decision.Call = waiting.Call.ID
			decisions = append(decisions, decision)
			continue
		}
		asker := &memory.Child{Relation: child.link, Tool: waiting.Call.Name, Arguments: waiting.Call.Arguments}
		if waiting.Child.Agent != "" {
			asker.Agent = waiting.Child.Agent
		}
		asks = append(asks, memory.Entry{Kind: memory.Asked, Call: waiting.ID, Reason: waiting.Reason, Child: asker})
	}
	return decisions, asks
}

// questionsOf returns what r must ask before the child that a call waits for can go on.
func (r *Run) questionsOf(step memory.Step) []memory.Entry {
	child := r.childOf(step)
	if child == nil {
		return nil
	}
	_, asks := r.relay(child)
	return asks
}

func (r *Run) childOf(step memory.Step) *Run {
	if step.Child == nil {
		return nil
	}
	return r.child(step.Child.Run)
}

// report is the entry that tells a child's parent how it stands.
func (r *Run) report(run memory.Run) memory.Entry {
	entry := memory.Entry{Kind: memory.Reported, Child: &memory.Child{Relation: r.link, State: run.State(), Turns: run.Count(memory.Replied)}}
	if run.State().Finished() {
		entry.Reason, entry.Child.Usage = run.Last().Reason, run.Usage()
		return entry
	}
	for _, step := range run.Steps() {
		entry.Child.Tools = append(entry.Child.Tools, step.Name)
	}
	return entry
}

// tellParent reports that a child's model has called for tools.
func (r *Run) tellParent() {
	if run := r.Snapshot(); run.Steps() != nil {
		r.parent.note(r.report(run))
	}
}

// spent is what a run and those below it have used so far.
func (r *Run) spent() chat.Usage {
	run := r.Snapshot()
	usage := run.Usage()
	for _, child := range r.offspring() {
		if !run.Joined(child.ID) {
			usage.Add(child.spent())
		}
	}
	return usage
}

// endChildren ends those of a run that is ending, none of which is at work, and returns their reports.
func (r *Run) endChildren(end *ending) (reports []memory.Entry) {
	for _, child := range r.offspring() {
		if !child.Snapshot().State().Finished() {
			if err := child.commit(child.closing(&ending{memory.Canceled, end.reason})...); err != nil {
				r.engine.Log.Error("cannot end a run", "run", child.ID, "error", err)
				continue // the next start does
			}
			child.retire()
		}
		if !r.Snapshot().Joined(child.ID) {
			reports = append(reports, child.report(child.Snapshot()))
		}
	}
	return reports
}

func (r *Run) retireChild(run memory.Run) {
	if r.log.Moved() { // its root tells whoever follows it
		return
	}
	r.announce(nil)
	r.tellSettled(run)
	if r.link.Branch > 0 {
		r.endSandbox()
	}
}

// releaseChildren forgets the tree below a run. Whoever still follows one that has not ended is told of trouble.
func (r *Run) releaseChildren(trouble error) {
	for _, child := range r.offspring() {
		child.releaseChildren(trouble)
		if !child.Snapshot().State().Finished() {
			child.announce(errors.Join(child.log.Commit(), trouble))
		}
		r.engine.mu.Lock()
		delete(r.engine.children, child.ID)
		r.engine.mu.Unlock()
	}
}

// beginChild is begin for a run whose message is not a person's, so it has no uploads and asks for no notes.
func (r *Run) beginChild(run memory.Run) error {
	message := run.Request().Message
	if r.opening != nil {
		message = r.opening
	}
	if err := r.brain.checkFit(message); err != nil {
		return err
	}
	r.note(memory.Entry{Kind: memory.Began, Message: r.opening})
	return nil
}

// refuseChild is the error for a caller that would steer a child, which only its parent does.
func (r *Run) refuseChild() error {
	if parent := r.Snapshot().Parent(); parent != nil {
		return fault.New(fault.Conflict, "task %s is a part of task %s: cancel that, or decide on its approvals", r.ID, parent.Run)
	}
	return nil
}
