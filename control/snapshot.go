package control

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

// The kinds of snapshot.
const (
	kindEdit  = "edit"
	kindUndo  = "undo"
	kindRedo  = "redo"
	kindNamed = "named"
	// kindAside keeps what was in the folder and never became the head.
	kindAside = "aside"
)

// Snapshot is an entry in the agent's history.
type Snapshot struct {
	ID        int       `json:"id"`
	Kind      string    `json:"kind" enum:"edit,undo,redo,named,aside" doc:"An aside keeps edits in the folder that were invalid or in conflict, and never went live."`
	Revision  string    `json:"revision"`
	Name      string    `json:"name,omitzero"`
	Author    string    `json:"author" doc:"A principal, or disk for an edit in the folder."`
	Summary   string    `json:"summary"`
	CreatedAt time.Time `json:"created_at"`
	Previous  int       `json:"previous,omitzero" doc:"The id of the snapshot that was live before it. The first has none."`

	// position is its place in the line that undo and redo move along, from 1, and reach is where that line ends.
	position, reach int
}

// WentLive reports whether the revision of s became the head.
func (s Snapshot) WentLive() bool { return s.Kind != kindAside }

// Undoable is how many steps undo can go back from s.
func (s Snapshot) Undoable() int { return s.position - 1 }

// Redoable is how many steps redo can go forward from s.
func (s Snapshot) Redoable() int { return s.reach - s.position }

const selectSnapshots = `SELECT id, kind, revision, name, author, summary, created_at, position, reach,
	COALESCE((SELECT p.id FROM snapshots p WHERE p.id < s.id AND p.kind <> 'aside' ORDER BY p.id DESC LIMIT 1), 0) FROM snapshots s `

func snapshotFields(s *Snapshot) []any {
	return []any{&s.ID, &s.Kind, &s.Revision, &s.Name, &s.Author, &s.Summary, db.Time(&s.CreatedAt), &s.position, &s.reach, &s.Previous}
}

// lastSnapshot finds the newest that meets a condition.
func (c *Control) lastSnapshot(ctx context.Context, condition string, args ...any) (Snapshot, bool, error) {
	return db.One(ctx, c.DB, snapshotFields, selectSnapshots+`WHERE `+condition+` ORDER BY id DESC LIMIT 1`, args...)
}

// storedHead is the head as the database has it.
func (c *Control) storedHead(ctx context.Context) (Snapshot, bool, error) {
	return c.lastSnapshot(ctx, `kind <> ?`, kindAside)
}

// storeSnapshot gives s its id and time, and returns the write that stores it with its files. The caller
// holds c.mu. Either is a [db.ErrConflict] if another replica has moved the head.
func (c *Control) storeSnapshot(ctx context.Context, s *Snapshot, tree agent.Tree) (write, error) {
	last, _, err := c.lastSnapshot(ctx, "TRUE")
	if err != nil {
		return nil, err
	}
	s.ID, s.Previous, s.CreatedAt = last.ID+1, last.ID, time.Now().UTC().Truncate(time.Microsecond)
	if !last.WentLive() {
		s.Previous = last.Previous
	}
	if s.Previous != c.head.ID {
		return nil, db.ErrConflict
	}
	files, err := c.storeTree(ctx, s.Revision, tree)
	if err != nil {
		return nil, err
	}
	return together(files, func(tx *db.Tx) error {
		return tx.Exec(`INSERT INTO snapshots (id, kind, revision, name, author, summary, created_at, position, reach) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			s.ID, s.Kind, s.Revision, s.Name, s.Author, s.Summary, s.CreatedAt.UnixMicro(), s.position, s.reach)
	}, func(tx *db.Tx) error { return tx.Tell(headTopic, s.Revision) }), nil
}

var errCursor = &fault.Error{Kind: fault.Invalid, Message: "cursor: is not one that this list gave; start again without it"}

// Snapshots returns a page of the history, newest first, and the next page's cursor if there is one.
func (c *Control) Snapshots(ctx context.Context, cursor string, limit int) (page []Snapshot, next string, err error) {
	before, err := strconv.Atoi(cmp.Or(cursor, strconv.Itoa(math.MaxInt32)))
	if err != nil {
		return nil, "", errCursor
	}
	page, err = db.All(ctx, c.DB, snapshotFields, selectSnapshots+`WHERE id < ? ORDER BY id DESC LIMIT ?`, before, limit+1)
	if len(page) > limit {
		page, next = page[:limit], strconv.Itoa(page[limit-1].ID)
	}
	return page, next, err
}
