package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// A folder is stored anew, as one layer, once it has this many, or once they weigh twice what it does.
const (
	maxLayers = 256
	// entryWeight is what a file costs beside its bytes, and spareWeight what any folder's layers may have to spare.
	entryWeight, spareWeight = 128, 1 << 20
)

// layer is one stored parcel.
type layer struct {
	ID     string `json:"id"`
	Parts  int    `json:"parts"`
	Weight int64  `json:"weight"`
}

// workingCopy is this replica's copy of a folder in the database.
type workingCopy struct {
	db   *db.DB
	name string

	mu sync.Mutex
	tracked
	// layers are those that the copy has, if it is whole.
	layers []layer
	whole  bool
	// changed says that it may have more than they do, and refused that this could not be saved.
	changed, refused bool
	used             time.Time
	dropped          bool
}

var errOvertaken = fault.New(fault.Unavailable, "the workspace is being changed on another replica: try again")

func (c *workingCopy) storedLayers(ctx context.Context) (layers []layer, _ error) {
	list, found, err := db.One(ctx, c.db, db.Column[string], `SELECT layers FROM workspaces WHERE name = ?`, c.name)
	if found {
		err = jsonx.Unmarshal([]byte(list), &layers)
	}
	return layers, err
}

// fetch takes the layers that the copy lacks.
func (c *workingCopy) fetch(ctx context.Context) error {
	return persist(ctx, func() error {
		layers, err := c.storedLayers(ctx)
		if err != nil || c.whole && !c.refused && slices.Equal(layers, c.layers) {
			return err
		}
		if !c.whole || c.changed || len(layers) < len(c.layers) || !slices.Equal(layers[:len(c.layers)], c.layers) {
			c.whole, c.changed, c.refused, c.layers, c.known, c.origins = false, false, false, nil, map[string]Entry{}, origins{}
			if err := folder.Remove(c.dir); err != nil {
				return err
			}
		}
		c.whole = false
		for _, l := range layers[len(c.layers):] {
			if err := c.apply(ctx, l); err != nil {
				return err
			}
		}
		c.whole, c.layers = true, layers
		return nil
	})
}

func (c *workingCopy) apply(ctx context.Context, l layer) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	var failure error // which unpack would report as a file's
	err := c.unpack(&partReader{ctx: ctx, parts: l.Parts, get: func(part int) ([]byte, error) {
		data, found, err := db.One(ctx, c.db, db.Column[[]byte], `SELECT data FROM workspace_parts WHERE name = ? AND layer = ? AND part = ?`, c.name, l.ID, part)
		if failure = err; !found && err == nil {
			failure = c.explainGap(ctx, l)
		}
		return data, failure
	}})
	if failure != nil {
		return failure
	}
	return err
}

func (c *workingCopy) explainGap(ctx context.Context, l layer) error {
	layers, err := c.storedLayers(ctx)
	if err == nil && slices.Contains(layers, l) {
		return errors.New("a part of the workspace is missing from the database")
	}
	return errOvertaken
}

func (c *workingCopy) save(ctx context.Context, fence func() db.Statement) error {
	if !c.changed {
		return nil
	}
	if !c.whole { // what it lacks would pass for removed
		return errOvertaken
	}
	condition := db.Statement{}
	if fence != nil {
		condition = fence()
	}
	err := persist(ctx, func() error { return c.addLayer(ctx, condition) })
	c.changed, c.refused = err != nil, err != nil
	return err
}

func (c *workingCopy) addLayer(ctx context.Context, fence db.Statement) error {
	root, err := os.OpenRoot(c.dir)
	if errors.Is(err, fs.ErrNotExist) && c.layers == nil {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	now, err := survey(ctx, root, ".")
	if err != nil || maps.Equal(now, c.known) {
		return err
	}
	ClockPasses(time.Now()) // or a file could change after it was read, and keep its stamp
	layers, err := c.storedLayers(ctx)
	if err != nil {
		return err
	}
	gone, changed := c.changes(now)
	all, weight := slices.Sorted(maps.Keys(now)), weigh(now, changed)
	for _, l := range layers {
		weight += l.Weight
	}
	// The layers differ after a save whose answer was lost.
	if !slices.Equal(layers, c.layers) || len(layers) >= maxLayers || weight > 2*weigh(now, all)+spareWeight {
		layers, gone, changed = nil, nil, all
	}

	next := layer{ID: rand.Text(), Weight: weigh(now, changed)}
	// The last part waits for the list, so that a small change is one transaction.
	var pending []db.Statement
	commit := func() error { return c.db.Write(func(tx *db.Tx) error { return tx.ExecIf(fence, pending...) }) }
	parcel := newParcel(ctx, func(part int, data []byte) (err error) {
		if pending != nil {
			err = commit()
		}
		next.Parts++
		pending = []db.Statement{db.SQL(`INSERT INTO workspace_parts (name, layer, part, data) VALUES (?, ?, ?, ?)`, c.name, next.ID, part, data)}
		return err
	})
	parcel.origins = c.origins
	parcel.addList("gone", gone)
	parcel.addFiles(root, workFolder, changed)
	if err := parcel.close(); err != nil {
		return err
	}
	if layers == nil {
		pending = append(pending, db.SQL(`DELETE FROM workspace_parts WHERE name = ? AND layer <> ?`, c.name, next.ID))
	}
	layers = append(layers, next)
	list, _ := jsonx.Marshal(layers) // it has only text and numbers
	pending = append(pending, db.SQL(`INSERT INTO workspaces (name, layers) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET layers = excluded.layers`, c.name, string(list)))
	if err := commit(); err != nil {
		return err
	}
	c.layers, c.known = layers, now
	return nil
}

func weigh(entries map[string]Entry, names []string) (weight int64) {
	for _, name := range names {
		weight += entries[name].Size + entryWeight
	}
	return weight
}

// persist sits out a database that is down, as the run's journal does.
func persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		switch {
		case err == nil || errors.Is(err, errWorkspaceFull):
			return err
		case !db.Unsure(err) && !errors.Is(err, errOvertaken) || !clock.Pause(ctx, 200*time.Millisecond):
			return fault.Of(err)
		}
	}
}

// origins has, for each file that was fetched, its stamp here and the time at which it really changed. Without
// that, a run would return as its own all the files that it had fetched.
type origins map[string]origin

type origin struct{ stamp, changed time.Time }

func (o origins) of(e Entry) time.Time {
	if origin, fetched := o[e.Path]; fetched && origin.stamp.Equal(e.Changed) {
		return origin.changed
	}
	return e.Changed
}
