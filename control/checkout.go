package control

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/owner"
)

// markerFile is where the folder remembers the revision that it was written from. It is in the folder even
// when the data is not, so that a copy of the folder knows its own age.
const markerFile = ".cast/checkout"

// checkout is what the folder was last written from.
//
// Whatever differs from base is an edit, unless the head has it too. That also makes sense of a folder
// that a crash left half written, provided that the base on record, in the marker or the memo, is never more
// than one commit old.
type checkout struct {
	base   agent.Tree
	marker string
	// memo is as the database has it.
	memo   memo
	behind bool
	// unmarked says that no checkout has been tried since the database was filled.
	unmarked bool
}

// memo is the row of the folder table.
type memo struct{ seed, marker, base string }

func (m memo) store(tx *db.Tx) error {
	return tx.Exec(`INSERT INTO folder (id, seed, marker, base) VALUES (1, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET seed = excluded.seed, marker = excluded.marker, base = excluded.base`, m.seed, m.marker, m.base)
}

// findBase works out, at start, what the files in the folder were written from.
func (c *Control) findBase(ctx context.Context, disk agent.Tree, revision string) (err error) {
	k := &c.checkout
	k.memo, _, err = db.One(ctx, c.DB, func(m *memo) []any { return []any{&m.seed, &m.marker, &m.base} }, `SELECT seed, marker, base FROM folder`)
	if err != nil {
		return err
	}
	if k.marker, err = c.readMarker(ctx); err != nil {
		return err
	}
	_, known, err := c.depth(ctx, revision)
	base := k.memo.seed
	switch {
	case err != nil:
		return err
	case len(disk) == 0:
		base = revision
	case k.memo.base != "" && k.memo.marker == k.marker:
		base = k.memo.base
	case k.marker != "":
		base = k.marker
	case known:
		base = revision
	}
	if k.base = disk; base != revision {
		k.base, err = c.loadTree(ctx, base, disk)
	}
	return err
}

// markerIn is "" for a marker that cannot be read, which says nothing.
func markerIn(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, markerFile))
	return strings.TrimSpace(string(text))
}

// readMarker returns the folder's marker, or "" unless that names a revision of this database.
func (c *Control) readMarker(ctx context.Context) (string, error) {
	marker := markerIn(c.Dir)
	if _, ours, err := c.depth(ctx, marker); !ours {
		return "", err
	}
	return marker, nil
}

// followMarker notices that an old copy has been put in the folder's place while the server runs.
func (c *Control) followMarker(ctx context.Context) error {
	marker, err := c.readMarker(ctx)
	if marker == "" || marker == c.checkout.marker {
		return err
	}
	base, err := c.loadTree(ctx, marker, c.head.tree)
	if err == nil {
		c.checkout.marker, c.checkout.base = marker, base
	}
	return err
}

// checkOut writes the head to the folder. A failure costs nothing but a folder that is behind.
func (c *Control) checkOut(ctx context.Context) {
	k := &c.checkout
	err := c.writeFiles()
	if k.unmarked = false; err == nil {
		err = c.mark(c.head.Revision)
	}
	if err != nil && !k.behind && !errors.Is(err, agent.ErrEdited) {
		c.Log.Warn("cannot write to the agent's folder; changes are live and kept in the database", "error", err)
	}
	k.behind = err != nil && !errors.Is(err, agent.ErrEdited) && !k.base.Equal(c.head.tree)
	if err := c.rememberBase(ctx); err != nil {
		c.Log.Error("cannot record the state of the agent's folder", "error", err)
	}
}

func (c *Control) writeFiles() error {
	k := &c.checkout
	if changed := k.base.Differing(c.head.tree); len(changed) > 0 {
		if err := agent.Checkout(c.Dir, k.base, c.head.tree); err != nil {
			if disk, unread := c.folder.Read(); unread == nil {
				written := slices.DeleteFunc(changed, func(name string) bool { return !disk.Agrees(c.head.tree, name) })
				k.base = k.base.Taking(disk, written)
			}
			return err
		}
	}
	k.base = c.head.tree
	return nil
}

func (c *Control) mark(revision string) error {
	if c.checkout.marker == revision {
		return nil
	}
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	dir := filepath.Dir(markerFile)
	if err := root.Mkdir(dir, 0o755); err == nil {
		owner.Inherit(root, dir, dir)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Every marker has one length, within one sector, so writing over the last is atomic.
	f, err := root.OpenFile(markerFile, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	owner.Inherit(root, markerFile, markerFile)
	n, err := f.WriteString(revision + "\n")
	if err = errors.Join(err, f.Truncate(int64(n)), f.Sync(), f.Close()); err == nil {
		c.checkout.marker = revision
	}
	return err
}

// rememberBase puts the base on record, if the marker does not name it.
func (c *Control) rememberBase(ctx context.Context) (err error) {
	k := &c.checkout
	revision := c.head.Revision
	if !k.base.Equal(c.head.tree) {
		revision = k.base.Revision()
	}
	next := memo{seed: k.memo.seed}
	if revision != k.marker {
		next.marker, next.base = k.marker, revision
	}
	if k.marker == "" && len(k.base) > 0 {
		next.seed = revision
	}
	if next == k.memo {
		return nil
	}
	files, err := c.storeTree(ctx, revision, k.base)
	if err == nil {
		err = c.DB.Write(together(files, next.store))
	}
	if err == nil {
		k.memo = next
	}
	return err
}
