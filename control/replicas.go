package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

// Replicas hold no lock on the definition. A snapshot takes the id after that of the head it was made from, so of
// two that are made from one head the database keeps one, and the other is worked out again.

// headTopic has news whenever there is a new snapshot.
const headTopic = "head"

// maxTries is how often a change is worked out before it gives way to other replicas'.
const maxTries = 100

var errNoRepository = fault.New(fault.Conflict, "on PostgreSQL the agent's folder is not used, so the server has no git repository: "+
	"keep one elsewhere, bring its commits in with POST /admin/git/import, and take the definition out as a release's archive")

// join starts a replica on the head. Only an empty database is filled from the folder.
func (c *Control) join(ctx context.Context, starter agent.Tree) error {
	if err := c.follow(ctx); err != nil {
		return err
	}
	if c.head.ID != 0 {
		c.Log.Info("the database has an agent, so the agent's folder is not read; POST /admin/import brings a folder's edits in")
		return nil
	}
	err := c.fill(ctx, starter)
	if errors.Is(err, db.ErrConflict) { // another was quicker
		return c.follow(ctx)
	}
	return err
}

func (c *Control) fill(ctx context.Context, starter agent.Tree) error {
	disk, err := c.folder.Read()
	if err != nil {
		return err
	}
	first, prepared, err := c.firstStep(disk, starter)
	if err != nil {
		return err
	}
	first.also = c.Engine.Notes.Seed(ctx)
	return c.commit(ctx, first, prepared)
}

// keepUp follows the other replicas until stop is called.
func (c *Control) keepUp() (stop func()) {
	return c.DB.Watch(headTopic, func(ctx context.Context) error {
		if c.Engine.Draining() {
			return nil
		}
		_, err := c.Current(ctx)
		return err
	})
}

// follow serves the database's head, which another replica may have moved. The caller holds c.mu.
func (c *Control) follow(ctx context.Context) error {
	head, _, err := c.storedHead(ctx)
	if err != nil || head.ID == c.head.ID {
		return err
	}
	tree, err := c.loadTree(ctx, head.Revision, c.head.tree)
	if err != nil {
		return err
	}
	// A secret that it refers to may have been stored just before it.
	if err := c.Engine.Secrets.Reload(ctx); err != nil {
		return err
	}
	prepared, err := c.load(tree)
	if err != nil {
		// Going on with the last revision would mean permissions that have been taken away.
		err = fmt.Errorf("this replica cannot serve revision %s, the database's head: give it the version and the settings of the one that made snapshot %d:\n%w",
			head.Revision, head.ID, err)
		c.Lost(err)
		return &fault.Error{Kind: fault.Unavailable, Message: err.Error()}
	}
	c.use(prepared)
	c.head = tip{head, tree}
	return nil
}
