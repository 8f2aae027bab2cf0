// Package control holds the operations that change the agent: edits, undo, releases and git.
//
// The database's head revision is the truth, and the agent's folder is its checkout. Every change goes
// one way: it is validated, prepared, committed, swapped in and then written to the folder. On PostgreSQL the
// folder only fills an empty database, and each replica follows the head.
package control

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/db"
)

// Options are the parts that a [Control] works on.
type Options struct {
	DB     *db.DB
	Engine *engine.Engine
	Log    *slog.Logger
	// Dir is the agent's folder.
	Dir string
	// Lenient lets [Open] start on the head when the folder has an invalid edit, which is then rejected as a later one is.
	Lenient bool
	// Gate, if set, checks each release that is cut.
	Gate Gate
	// Lost is told why a replica cannot serve the head that another has made. It must then stop.
	Lost func(error)
}

// Control is the only writer of the agent's definition. It is safe for concurrent use.
type Control struct {
	Options
	state atomic.Pointer[State]
	// stopWatching returns once nothing is looking for edits.
	stopWatching func()

	// repository makes git's operations take turns. It is taken before mu.
	repository sync.Mutex

	// mu makes changes take turns, and guards all below.
	mu       sync.Mutex
	head     tip
	folder   folder
	checkout checkout
}

// tip is the newest snapshot in the line of edits, with its files.
type tip struct {
	Snapshot
	tree agent.Tree
}

// State is the agent as it is being served.
type State struct {
	*agent.Definition
	Snapshot Snapshot
	// Rejected is why the edits in the folder are not being served, if they are not.
	Rejected *agent.Invalid
	// Behind says that the folder could not be written, and so does not show the head.
	Behind bool
}

// State never waits for a change in progress.
func (c *Control) State() *State { return c.state.Load() }

// Current is the state once the latest edits have been taken up.
func (c *Control) Current(ctx context.Context) (*State, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.catchUp(context.WithoutCancel(ctx))
	c.publish()
	return c.State(), err
}

// catchUp takes up what has been changed elsewhere: by other replicas, or else in the folder. The caller holds c.mu.
func (c *Control) catchUp(ctx context.Context) error {
	if c.DB.Shared() {
		return c.follow(ctx)
	}
	return c.takeUpEdits(ctx, impatient)
}

func (c *Control) publish() {
	c.state.Store(&State{c.Engine.Definition(), c.head.Snapshot, c.folder.rejected, c.checkout.behind})
}

// Close stops taking up edits.
func (c *Control) Close() { c.stopWatching() }

// Revision loads a stored revision.
func (c *Control) Revision(ctx context.Context, id string) (*agent.Definition, error) {
	head := c.Engine.Definition()
	if id == head.Revision {
		return head, nil
	}
	tree, err := c.loadTree(ctx, id, head.Tree)
	if err != nil {
		return nil, err
	}
	return agent.Load(tree)
}

// Candidate is the definition to check: the one at ref or, with none, the head once it has the folder's edits.
// While those are refused it fails, since a check would pass files other than the ones that its author sees.
func (c *Control) Candidate(ctx context.Context, ref string) (*agent.Definition, error) {
	if ref != "" {
		_, tree, err := c.Tree(ctx, ref)
		if err != nil {
			return nil, err
		}
		return agent.Load(tree)
	}
	state, err := c.Current(ctx)
	if err == nil && state.Rejected != nil {
		err = state.Rejected
	}
	return state.Definition, err
}
