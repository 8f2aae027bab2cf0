package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/clock"
)

// diskAuthor is the author of an edit made in the folder.
const diskAuthor = "disk"

const (
	// The folder is looked at, not subscribed to, since mounts in containers and over networks report no
	// events. A large one is looked at less often, so that it costs at most 1/lookShare of a core.
	lookEvery = 250 * time.Millisecond
	lookShare = 200
	// quietFor is how long edited files must stay the same before they count as saved.
	quietFor = 30 * time.Millisecond
)

// folder is the edits in the agent's folder.
type folder struct {
	agent.Folder
	// seen is the last reading, or nil if that failed.
	seen agent.Tree
	// rejected is why the edits in seen are not live, and rejectedAt the head when they were made.
	rejected   *agent.Invalid
	rejectedAt string
	// judgedAt is the head that they were last tried on.
	judgedAt string
	// took is how long the quickest of the recent readings was.
	took time.Duration
}

// patience says what to do about files that are still being written.
type patience bool

const (
	patient   patience = true  // leave them for the next look
	impatient patience = false // wait a little, and take them as they are
)

// watchFolder takes up the folder's edits until stop is called.
func (c *Control) watchFolder() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() { c.watch(ctx); close(stopped) }()
	return func() { cancel(); <-stopped }
}

func (c *Control) watch(ctx context.Context) {
	var told string
	for wait := lookEvery; ; {
		if !clock.Pause(ctx, wait) {
			return
		}
		c.mu.Lock()
		if !c.Engine.Draining() {
			if err := c.takeUpEdits(context.WithoutCancel(ctx), patient); err != nil && err.Error() != told {
				told = err.Error()
				c.Log.Error("cannot take up the edits in the agent's folder", "error", err)
			}
			c.publish()
		}
		wait = min(max(lookEvery, lookShare*c.folder.took), 5*time.Second)
		c.mu.Unlock()
	}
}

// read returns the folder's files, and whether they have stopped changing. Editors empty a file, or move it
// away, before they write it.
func (c *Control) read(p patience) (disk agent.Tree, quiet bool, err error) {
	began := time.Now()
	disk, err = c.folder.Read()
	c.folder.took = min(time.Since(began), 2*c.folder.took+time.Millisecond)
	if err == nil && (disk.Equal(c.checkout.base) || c.folder.rejected != nil && disk.Equal(c.folder.seen)) ||
		err != nil && c.folder.seen == nil {
		return disk, true, err
	}
	for tries := 1; !quiet && (tries == 1 || p == impatient && tries <= 10); tries++ {
		time.Sleep(quietFor)
		earlier := disk
		disk, err = c.folder.Read()
		quiet = (disk == nil) == (earlier == nil) && disk.Equal(earlier)
	}
	return disk, quiet, err
}

// takeUpEdits makes the folder's edits the head, if they are valid. The caller holds c.mu.
func (c *Control) takeUpEdits(ctx context.Context, p patience) error {
	f := &c.folder
	disk, quiet, err := c.read(p)
	if !quiet && p == patient {
		return nil
	}
	same := (disk == nil) == (f.seen == nil) && f.rejected != nil && disk.Equal(f.seen)
	if f.seen = disk; !same {
		f.rejectedAt = c.head.Revision
	}
	switch {
	case err != nil:
		if _, explained := errors.AsType[*agent.Invalid](err); !explained {
			err = &agent.Invalid{Problems: []agent.Problem{{File: ".", Message: "cannot be read: " + err.Error()}}}
		}
	case same && f.judgedAt == c.head.Revision:
		return nil
	case disk.Equal(c.checkout.base):
		c.finishStart(ctx)
	default:
		if err := c.followMarker(ctx); err != nil {
			return err
		}
		head := c.Engine.Definition()
		err = c.adopt(ctx, disk, func(tree agent.Tree) (*agent.Definition, error) { return c.revise(ctx, head, tree) })
	}
	invalid, rejected := errors.AsType[*agent.Invalid](err)
	if rejected && (f.rejected == nil || f.rejected.Error() != invalid.Error()) {
		c.Log.Error("the edit in the agent's folder is not valid, so the last good revision goes on serving", "problems", invalid.Error())
	}
	if f.rejected, f.judgedAt = invalid, c.head.Revision; rejected {
		return nil
	}
	return err
}

// adopt merges the folder's edits into the head, and brings the folder up to the result.
func (c *Control) adopt(ctx context.Context, disk agent.Tree, validate func(agent.Tree) (*agent.Definition, error)) error {
	var merged agent.Tree
	var conflicts []string
	if c.checkout.marker != "" {
		merged, conflicts = agent.Merge(c.checkout.base, c.head.tree, disk)
	} else {
		// This is no old checkout of ours but the operator's own copy, such as a read-only mount, so its lines win.
		merged, _ = agent.Merge(c.checkout.base, disk, c.head.tree)
	}
	after, err := validate(merged)
	if err != nil {
		return err
	}
	prepared, err := c.prepare(after)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		if err := c.setAside(ctx, disk, conflicts); err != nil {
			prepared.Release()
			return err
		}
	}
	if err := c.commit(ctx, step{after: after, action: "agent.edit", snapshot: Snapshot{Kind: kindEdit, Author: diskAuthor}}, prepared); err != nil {
		return err
	}
	return c.checkOutOver(ctx, disk)
}

// checkOutOver writes the head over files whose edits are all in the history.
func (c *Control) checkOutOver(ctx context.Context, disk agent.Tree) error {
	if c.checkout.base = disk; c.checkout.marker == "" || !disk.Equal(c.head.tree) {
		if err := c.rememberBase(ctx); err != nil {
			return err
		}
	}
	c.checkOut(ctx)
	return nil
}

// makeWay sets aside the rejected edits that a step is about to write over.
func (c *Control) makeWay(ctx context.Context, s step) error {
	f := &c.folder
	if f.rejected == nil || f.seen == nil {
		return nil
	}
	edited := c.checkout.base.Differing(f.seen)
	if !s.exact && len(f.seen) > 0 {
		edited = slices.DeleteFunc(edited, func(name string) bool { return s.after.Tree.Agrees(c.head.tree, name) })
	}
	if len(edited) == 0 {
		return nil
	}
	if err := c.setAside(ctx, f.seen, edited); err != nil {
		return err
	}
	c.checkout.base = c.checkout.base.Taking(f.seen, edited)
	if f.judgedAt = ""; c.checkout.base.Equal(f.seen) {
		f.rejected = nil
	}
	return c.rememberBase(ctx)
}

// setAside keeps the folder in a snapshot that is not the head, before some of its files are replaced.
func (c *Control) setAside(ctx context.Context, disk agent.Tree, names []string) error {
	s := Snapshot{Kind: kindAside, Revision: disk.Revision(), Author: diskAuthor, Summary: "Set aside the folder's " + some(names)}
	store, err := c.storeSnapshot(ctx, &s, disk)
	if err == nil {
		err = c.DB.Write(together(store, record(diskAuthor, "snapshot.create", s.Revision, s.Summary)))
	}
	if err == nil {
		c.Log.Warn("edits in the agent's folder gave way to another change, and are kept in a snapshot", "files", some(names), "snapshot", s.ID)
	}
	return err
}
