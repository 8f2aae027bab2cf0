package control

import (
	"context"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

// CheckHandOver says why this server could not start on another database, such as a backup's.
func (c *Control) CheckHandOver(ctx context.Context, to *db.DB) error {
	next, err := c.successor(ctx, to)
	if err == nil && !c.DB.Shared() {
		_, err = agent.ReadDir(c.Dir) // as HandOver will
	}
	if err != nil {
		return err
	}
	prepared, err := c.load(next.head.tree)
	if err == nil {
		prepared.Release()
	}
	return err
}

// HandOver tells another database that the folder is a checkout with no edits, so that a start on that
// database writes its head over the folder. Files that it has never had are kept in a snapshot, unless they
// are the starter's. It is called after [Control.Close].
func (c *Control) HandOver(ctx context.Context, to *db.DB, starter agent.Tree) error {
	next, err := c.successor(ctx, to)
	if err != nil {
		return err
	}
	disk, err := agent.ReadDir(c.Dir)
	if err != nil {
		return err
	}
	revision := disk.Revision()
	_, known, err := next.depth(ctx, revision)
	if err == nil && !known && len(disk) > 0 && !disk.Equal(starter) {
		err = next.setAside(ctx, disk, next.head.tree.Differing(disk))
	}
	if err != nil {
		return err
	}
	files, err := next.storeTree(ctx, revision, disk)
	if err != nil {
		return err
	}
	told := memo{seed: revision, marker: markerIn(c.Dir), base: revision}
	if _, known, err = next.depth(ctx, told.marker); err != nil {
		return err
	} else if !known && told.marker != revision {
		told.marker = ""
	}
	return to.Write(together(files, told.store))
}

// successor returns a Control on the head of another database.
func (c *Control) successor(ctx context.Context, database *db.DB) (*Control, error) {
	next := &Control{Options: Options{DB: database, Log: c.Log}}
	head, found, err := next.storedHead(ctx)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fault.New(fault.Invalid, "the backup holds no agent")
	}
	next.head.Snapshot = head
	next.head.tree, err = next.loadTree(ctx, head.Revision, c.State().Tree)
	return next, err
}
