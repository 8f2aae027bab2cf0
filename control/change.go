package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/providers"
)

// Terms are what a caller can ask of any change. Its author is the context's principal.
type Terms struct {
	// IfMatch, unless empty, lists the revisions of which the head has to be one.
	IfMatch []string
	// DryRun checks the change and reports it, without making it.
	DryRun bool
	// Summary stands in the history in place of the change's own.
	Summary string
	// Vet, if set, can refuse the change as it would be made, while no other can come between.
	Vet func(before, after *agent.Definition) error
}

func (t Terms) match(head string) error {
	if len(t.IfMatch) > 0 && !slices.Contains(t.IfMatch, head) {
		return fault.New(fault.Stale, "the agent has changed, and is now at revision %s; read it again, and repeat the change if it still applies", head)
	}
	return nil
}

// Change is an edit of the definition.
type Change struct {
	// Action names it in the audit log, such as skill.add.
	Action string
	// Summary is a line for the history. The default names the files.
	Summary string
	// Edit returns the new files. Other changes wait while it runs, so it must not use the network.
	// It runs again if another replica's change comes first.
	Edit func(head *agent.Definition) (agent.Tree, error)
}

// Outcome is what a change did or, in a dry run, would do.
type Outcome struct {
	Before, After *agent.Definition
	// Snapshot is the head afterwards. A dry run, or a change that alters nothing, adds none.
	Snapshot Snapshot
}

// step is a change that has been worked out.
type step struct {
	after *agent.Definition
	// snapshot needs only its kind and summary, and its place if it is not an edit.
	snapshot Snapshot
	action   string
	// exact leaves nothing in the folder but the new head.
	exact bool
	// also is stored in the same transaction.
	also write
}

// Apply makes an edit, or fails and changes nothing. It is live and on disk when Apply returns.
func (c *Control) Apply(ctx context.Context, terms Terms, change Change) (Outcome, error) {
	return c.advance(ctx, terms, func(head *agent.Definition) (step, error) {
		tree, err := change.Edit(head)
		if err != nil {
			return step{}, err
		}
		after, err := c.revise(ctx, head, tree)
		return step{after: after, action: change.Action, snapshot: Snapshot{Kind: kindEdit, Summary: change.Summary}}, err
	})
}

// advance takes the step that plan makes from the true head.
func (c *Control) advance(ctx context.Context, terms Terms, plan func(head *agent.Definition) (step, error)) (Outcome, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Engine.Draining() {
		return Outcome{}, fault.New(fault.Unavailable, "the server is shutting down")
	}
	// A caller that leaves must not stop a change between the database and the folder.
	ctx = context.WithoutCancel(ctx)
	defer c.publish()
	for range maxTries {
		if outcome, err := c.try(ctx, terms, plan); !errors.Is(err, db.ErrConflict) {
			return outcome, err
		}
	}
	return Outcome{}, fault.New(fault.Conflict, "other replicas keep changing the agent: try again")
}

func (c *Control) try(ctx context.Context, terms Terms, plan func(head *agent.Definition) (step, error)) (Outcome, error) {
	if err := c.catchUp(ctx); err != nil {
		return Outcome{}, err
	}
	before := c.Engine.Definition()
	if err := terms.match(before.Revision); err != nil {
		return Outcome{}, err
	}
	s, err := plan(before)
	if err == nil && terms.Vet != nil {
		err = terms.Vet(before, s.after)
	}
	if err != nil {
		return Outcome{}, err
	}
	s.snapshot.Author = access.From(ctx).Name
	s.snapshot.Summary = cmp.Or(terms.Summary, s.snapshot.Summary)
	prepared, err := c.prepare(s.after)
	if err != nil {
		return Outcome{}, err
	}
	if terms.DryRun {
		prepared.Release()
		return Outcome{before, s.after, c.head.Snapshot}, nil
	}
	if err := c.makeWay(ctx, s); err != nil {
		prepared.Release()
		return Outcome{}, err
	}
	if err := c.commit(ctx, s, prepared); err != nil {
		return Outcome{}, err
	}
	if !c.DB.Shared() {
		c.checkOut(ctx)
	}
	return Outcome{before, s.after, c.head.Snapshot}, nil
}

// revise validates an edit, and asks the providers about the models that it brings.
func (c *Control) revise(ctx context.Context, head *agent.Definition, tree agent.Tree) (*agent.Definition, error) {
	after, err := head.Revise(tree)
	if err != nil {
		return nil, err
	}
	for i, model := range models(after) {
		if slices.Contains(models(head), model) {
			continue
		}
		if err := c.Engine.Providers.CheckModel(ctx, model, after.Providers); err != nil {
			if i > 0 {
				return nil, blame(fmt.Sprintf("brain.fallbacks[%d]", i-1), err)
			}
			return nil, blame("brain.model", err)
		}
	}
	return after, nil
}

func models(definition *agent.Definition) []string {
	return slices.Concat([]string{definition.Config.Brain.Model}, definition.Config.Brain.Fallbacks)
}

// load validates and prepares a tree.
func (c *Control) load(tree agent.Tree) (*engine.Agent, error) {
	definition, err := agent.Load(tree)
	if err != nil {
		return nil, err
	}
	return c.prepare(definition)
}

func (c *Control) prepare(definition *agent.Definition) (*engine.Agent, error) {
	prepared, err := c.Engine.Prepare(definition)
	return prepared, blame("brain", err)
}

// blame turns a provider's refusal into a problem with a field of agent.yaml.
func blame(field string, err error) error {
	if refusal, ok := errors.AsType[*providers.Error](err); ok {
		message, fix, _ := strings.Cut(refusal.Message, "; ")
		return &agent.Invalid{Problems: []agent.Problem{{File: agent.ConfigFile, Field: field, Message: message, Fix: fix}}}
	}
	return err
}

// commit stores a step and makes it live. It takes over prepared.
func (c *Control) commit(ctx context.Context, s step, prepared *engine.Agent) error {
	next, store, err := c.snapshotOf(ctx, s)
	if err == nil && (store != nil || s.also != nil) {
		err = c.DB.Write(together(store, s.also))
	}
	if err != nil {
		prepared.Release()
		return err
	}
	c.use(prepared)
	c.head = tip{next, s.after.Tree}
	return nil
}

// snapshotOf returns the head after a step, and the write that stores it if it is a new one.
func (c *Control) snapshotOf(ctx context.Context, s step) (Snapshot, write, error) {
	next := s.snapshot
	if next.Kind == kindEdit {
		if s.after.Revision == c.head.Revision {
			return c.head.Snapshot, nil, nil
		}
		next.position, next.reach = c.head.position+1, c.head.position+1
		if next.Summary == "" {
			next.Summary = summarise(c.head.tree, s.after.Tree)
		}
	}
	next.Revision = s.after.Revision
	store, err := c.storeSnapshot(ctx, &next, s.after.Tree)
	if err != nil || s.action == "" {
		return next, store, err
	}
	return next, together(store, record(next.Author, s.action, next.Revision, next.Summary)), nil
}

func record(actor, action, target, detail string) write {
	return func(tx *db.Tx) error {
		return audit.Record(tx, audit.Event{Actor: actor, Action: action, Target: target, Detail: detail})
	}
}

// use swaps an agent in, and logs the notices that are new with it.
func (c *Control) use(prepared *engine.Agent) {
	var told []string
	if c.State() != nil {
		serving := c.Engine.Definition()
		if serving.Revision == prepared.Revision {
			prepared.Release()
			return
		}
		told = serving.Notices
		c.Log.Info("the agent has changed", "revision", prepared.Revision)
	}
	c.Engine.Use(prepared)
	for _, notice := range prepared.Notices {
		if !slices.Contains(told, notice) {
			c.Log.Warn(notice)
		}
	}
}

// summarise names the files that differ.
func summarise(from, to agent.Tree) string {
	names, verb := from.Differing(to), "Edit "
	has := func(tree agent.Tree) bool {
		return slices.ContainsFunc(names, func(name string) bool { _, ok := tree[name]; return ok })
	}
	if !has(from) {
		verb = "Add "
	} else if !has(to) {
		verb = "Remove "
	}
	return verb + some(names)
}

// some lists the first few names.
func some(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}
