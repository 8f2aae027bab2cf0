package control

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/wording"
)

// Name takes a snapshot of the head, with a name to find it by. A name that is given again moves.
func (c *Control) Name(ctx context.Context, terms Terms, name string) (Snapshot, error) {
	if name == headRef || name != "" && strings.Trim(name, "0123456789.") == "" {
		return Snapshot{}, fault.New(fault.Invalid, "name: %q would read as the head, a snapshot's id or a version; choose another", name)
	}
	outcome, err := c.advance(ctx, terms, func(head *agent.Definition) (step, error) {
		return step{after: head, action: "snapshot.create", snapshot: Snapshot{
			Kind: kindNamed, Name: name, Summary: strings.TrimSpace("Snapshot " + name), position: c.head.position, reach: c.head.reach,
		}}, nil
	})
	return outcome.Snapshot, err
}

// Undo goes back by steps. A rejected edit in the folder is the first step, if it is the latest change.
func (c *Control) Undo(ctx context.Context, terms Terms, steps int) (Outcome, error) {
	return c.advance(ctx, terms, func(*agent.Definition) (step, error) {
		rejected := 0
		if c.folder.rejected != nil && c.folder.rejectedAt == c.head.Revision {
			if c.folder.seen == nil {
				return step{}, c.folder.rejected // what cannot be read cannot be kept in a snapshot, and so is not written over
			}
			rejected = 1
		}
		return c.move(ctx, kindUndo, steps, c.head.Undoable()+rejected, c.head.position-steps+rejected)
	})
}

// Redo takes back steps of undo.
func (c *Control) Redo(ctx context.Context, terms Terms, steps int) (Outcome, error) {
	return c.advance(ctx, terms, func(*agent.Definition) (step, error) {
		return c.move(ctx, kindRedo, steps, c.head.Redoable(), c.head.position+steps)
	})
}

func (c *Control) move(ctx context.Context, kind string, steps, possible, position int) (step, error) {
	switch {
	case possible == 0:
		return step{}, fault.New(fault.Conflict, "there is nothing to %s", kind)
	case steps > possible:
		return step{}, fault.New(fault.Conflict, "steps: there is only %s to %s", wording.Count(possible, "step"), kind)
	}
	target, _, err := c.lastSnapshot(ctx, `position = ?`, position)
	if err != nil {
		return step{}, err
	}
	after, err := c.Revision(ctx, target.Revision)
	summary := fmt.Sprintf("%s%s %s", strings.ToUpper(kind[:1]), kind[1:], wording.Count(steps, "step"))
	return step{after: after, action: "agent." + kind, exact: true, snapshot: Snapshot{
		Kind: kind, Summary: summary, position: position, reach: c.head.reach,
	}}, err
}

// RestoreSnapshot makes the definition what it was at ref. That is an edit, so it can be undone.
func (c *Control) RestoreSnapshot(ctx context.Context, terms Terms, ref string) (Outcome, error) {
	revision, err := c.resolve(ctx, ref)
	if err != nil {
		return Outcome{}, err
	}
	return c.restore(ctx, terms, revision, "snapshot.restore", "Restore snapshot "+ref)
}

func (c *Control) restore(ctx context.Context, terms Terms, revision, action, summary string) (Outcome, error) {
	after, err := c.Revision(ctx, revision)
	if err != nil {
		return Outcome{}, err
	}
	return c.advance(ctx, terms, func(*agent.Definition) (step, error) {
		return step{after: after, action: action, exact: true, snapshot: Snapshot{Kind: kindEdit, Summary: summary}}, nil
	})
}

const headRef = "head"

// resolve finds the revision that ref stands for: the head, a snapshot's id or name, a release's version, or a
// revision itself.
func (c *Control) resolve(ctx context.Context, ref string) (string, error) {
	if cmp.Or(ref, headRef) == headRef {
		return c.State().Revision, nil
	}
	if _, err := agent.ParseVersion(ref); err == nil {
		release, err := c.Release(ctx, ref)
		return release.Revision, err
	}
	if _, stored, err := c.depth(ctx, ref); stored || err != nil {
		return ref, err
	}
	condition, key := `name = ? AND name <> ''`, any(ref)
	if id, err := strconv.Atoi(ref); err == nil {
		condition, key = `id = ?`, id
	}
	snapshot, found, err := c.lastSnapshot(ctx, condition, key)
	if err == nil && !found {
		err = fault.New(fault.NotFound, "%.80q is not a snapshot's id or name, a release's version or a revision", ref)
	}
	return snapshot.Revision, err
}

// Tree returns the revision that ref stands for, and its files. An empty ref is the head.
func (c *Control) Tree(ctx context.Context, ref string) (string, agent.Tree, error) {
	revision, err := c.resolve(ctx, ref)
	head := c.State()
	if err != nil || revision == head.Revision {
		return revision, head.Tree, err
	}
	tree, err := c.loadTree(ctx, revision, head.Tree)
	return revision, tree, err
}

// Diff is how two revisions differ.
type Diff struct {
	From        string         `json:"from" doc:"A revision."`
	To          string         `json:"to" doc:"A revision."`
	Changes     []agent.Change `json:"changes"`
	Permissions []agent.Grant  `json:"permissions" doc:"What the agent can do at to, and could not at from."`
	Invalid     bool           `json:"invalid,omitzero" doc:"One of the two is not a valid definition, so permissions were not compared."`
}

// Diff compares two refs. With no from, it shows the last edit that is in effect.
func (c *Control) Diff(ctx context.Context, from, to string) (Diff, error) {
	if from == "" {
		previous, _, err := c.lastSnapshot(ctx, `position = ?`, max(c.State().Snapshot.position-1, 1))
		if err != nil {
			return Diff{}, err
		}
		from = previous.Revision
	}
	from, old, err := c.Tree(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	to, tree, err := c.Tree(ctx, to)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{From: from, To: to, Changes: agent.Diff(old, tree)}
	before, badBefore := agent.Load(old)
	after, badAfter := agent.Load(tree)
	if diff.Invalid = badBefore != nil || badAfter != nil; !diff.Invalid {
		diff.Permissions = agent.PermissionDiff(before, after)
	}
	return diff, nil
}
