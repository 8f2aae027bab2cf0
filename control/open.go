package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/engine"
)

// Open gives the engine its agent, and from then on takes up the edits that are made elsewhere. An invalid folder
// is an error, if it is used, unless [Options.Lenient] applies. The starter is used only if both the folder and the
// database are empty.
func Open(ctx context.Context, options Options, starter agent.Tree) (*Control, error) {
	c := &Control{Options: options, folder: folder{Folder: agent.Folder{Dir: options.Dir}}}
	start, watch := c.start, c.watchFolder
	if c.DB.Shared() {
		start, watch = c.join, c.keepUp
	}
	err := start(ctx, starter)
	if _, invalid := errors.AsType[*agent.Invalid](err); invalid && c.Lenient && !c.DB.Shared() {
		err = c.startOnHead(ctx, err)
	}
	if err != nil {
		if _, invalid := errors.AsType[*agent.Invalid](err); invalid {
			err = fmt.Errorf("the agent in %s is not valid:\n%w", c.Dir, err)
		}
		return nil, err
	}
	c.publish()
	c.stopWatching = watch()
	return c, nil
}

func (c *Control) start(ctx context.Context, starter agent.Tree) error {
	disk, err := c.folder.Read()
	if err != nil {
		return err
	}
	c.folder.seen = disk
	head, found, err := c.storedHead(ctx)
	if err != nil {
		return err
	}
	if !found {
		return c.begin(ctx, disk, starter)
	}
	revision := disk.Revision()
	if c.head = (tip{head, disk}); head.Revision != revision {
		if c.head.tree, err = c.loadTree(ctx, head.Revision, disk); err != nil {
			return err
		}
	}
	if err := c.findBase(ctx, disk, revision); err != nil {
		return err
	}
	return c.adopt(ctx, disk, agent.Load)
}

// startOnHead follows a start that the folder has made fail. That failure stands if there is no head.
func (c *Control) startOnHead(ctx context.Context, failure error) error {
	head, found, err := c.storedHead(ctx)
	if !found {
		return cmp.Or(err, failure)
	}
	tree, err := c.loadTree(ctx, head.Revision, c.head.tree)
	if err == nil && c.folder.seen == nil { // it could not be read, so only its marker tells what it was written from
		err = c.findBase(ctx, tree, head.Revision)
	}
	if err != nil {
		return err
	}
	prepared, err := c.load(tree)
	if err != nil {
		return err
	}
	c.use(prepared)
	c.head = tip{head, tree}
	return c.takeUpEdits(ctx, impatient)
}

// firstStep is the one that fills an empty database.
func (c *Control) firstStep(disk, starter agent.Tree) (step, *engine.Agent, error) {
	tree, summary := disk, "Load the agent's folder"
	if len(disk) == 0 {
		tree, summary = starter, "Write the starter agent"
	}
	prepared, err := c.load(tree)
	if err != nil {
		return step{}, nil, err
	}
	return step{after: prepared.Definition, snapshot: Snapshot{Kind: kindEdit, Author: diskAuthor, Summary: summary}}, prepared, nil
}

// begin fills an empty database, in one transaction.
func (c *Control) begin(ctx context.Context, disk, starter agent.Tree) error {
	first, prepared, err := c.firstStep(disk, starter)
	if err != nil {
		return err
	}
	k := &c.checkout
	k.base, k.memo, k.unmarked = disk, memo{seed: prepared.Revision}, true
	var empty write
	if len(disk) == 0 {
		k.memo.base = disk.Revision()
		if empty, err = c.storeTree(ctx, k.memo.base, disk); err != nil {
			prepared.Release()
			return err
		}
	}
	first.also = together(empty, k.memo.store)
	if err := c.commit(ctx, first, prepared); err != nil {
		return err
	}
	if len(disk) == 0 {
		_ = c.writeFiles() // finishStart tries again, and reports
	}
	return nil
}

// finishStart marks the folder, which a first start leaves for later to save time.
func (c *Control) finishStart(ctx context.Context) {
	if c.checkout.unmarked {
		c.checkOut(ctx)
	}
}
