package notes

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
)

// batch changes notes in one transaction, and keeps the index and the record of editions in step.
type batch struct {
	ctx   context.Context
	tx    *db.Tx
	index indexEdits
	// seq is the latest that was given out, and first the first that this batch gave.
	seq, first int64
	revision
}

// revision is what a batch did to the owner's notes, and so to notes.md.
type revision struct {
	previous, edition int64
	changes           int
	// added is the latest note that it added, if any.
	added *Note
}

// write runs change in a transaction, and reports what it did to the owner's notes.
func (s *Store) write(ctx context.Context, change func(*batch) error) (done revision, err error) {
	err = s.db.Write(func(tx *db.Tx) (err error) {
		done, err = s.inBatch(ctx, tx, change)
		return err
	})
	return done, err
}

func (s *Store) inBatch(ctx context.Context, tx *db.Tx, change func(*batch) error) (revision, error) {
	b := &batch{ctx: ctx, tx: tx, index: indexEdits{}}
	_, _, err := db.One(ctx, tx, func(*struct{}) []any { return []any{&b.seq, &b.previous} },
		`SELECT (SELECT COALESCE(MAX(seq), 0) FROM notes), (`+latestEdition+`)`)
	if err != nil {
		return revision{}, err
	}
	// An edition is a time, so that no other database, nor a restored copy of this one, gives out the same.
	b.first, b.edition = b.seq+1, max(b.previous+1, time.Now().UnixMicro())
	if err := change(b); err != nil || b.seq == 0 {
		return revision{}, err
	}
	if s.used.Store(true); b.first == 1 {
		if err := tx.Tell(firstNoteTopic, "first"); err != nil {
			return revision{}, err
		}
	}
	return b.revision, b.index.store(ctx, tx)
}

const latestEdition = `SELECT COALESCE(MAX(edition), 0) FROM note_changes`

// put adds a note, or makes the same one that is there as shared and as lasting as n.
func (b *batch) put(n Note) (Note, error) {
	old, found, err := db.One(b.ctx, b.tx, (*Note).fields, selectNotes+`WHERE id = ?`, n.ID)
	if err != nil {
		return n, err
	}
	if found {
		if n.Shared = n.Shared || old.Shared; old.Source != FromReflection {
			n.Source = old.Source
		}
		if n.Shared == old.Shared && n.Source == old.Source {
			return old, nil
		}
		if err := b.remove(old); err != nil {
			return n, err
		}
	}
	return b.insert(n)
}

func (b *batch) insert(n Note) (Note, error) {
	b.seq++
	n.seq, n.CreatedAt = b.seq, time.Now().UTC().Truncate(time.Microsecond)
	b.index.add(&n)
	if n.Scope == Owner() {
		b.added = &n
	}
	return n, b.record(&n, `INSERT INTO notes (seq, id, shelf, category, text, source, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		n.seq, n.ID, n.shelf(), n.Category, n.Text, string(n.Source), n.CreatedAt.UnixMicro())
}

func (b *batch) remove(n Note) error {
	if n.seq >= b.first { // its postings must be there to be taken out
		if err := b.index.store(b.ctx, b.tx); err != nil {
			return err
		}
		clear(b.index)
	}
	b.index.remove(&n)
	return b.record(&n, `DELETE FROM notes WHERE seq = ?`, n.seq)
}

// record runs a statement that changes n.
func (b *batch) record(n *Note, statement string, args ...any) error {
	if err := b.tx.Exec(statement, args...); err != nil || n.Scope != Owner() {
		return err
	}
	b.changes++
	return b.tx.Exec(`INSERT INTO note_changes (edition, id) VALUES (?, ?) ON CONFLICT DO NOTHING`, b.edition, n.ID)
}

// audit leaves out the text, so that a note which is deleted is gone.
func (b *batch) audit(actor, action string, n Note) error {
	if actor == InRun {
		return nil
	}
	event := audit.Event{Actor: actor, Action: action, Target: n.ID}
	if n.Shared {
		event.Detail = "shared"
	}
	return audit.Record(b.tx, event)
}

// trim removes what reflection put in n's category, but for the newest keep.
func (b *batch) trim(n Note, keep int) error {
	all, err := db.All(b.ctx, b.tx, (*Note).fields, selectNotes+`WHERE shelf = ? AND category = ? AND source = ? ORDER BY seq DESC`,
		n.shelf(), n.Category, string(FromReflection))
	for i := keep; err == nil && i < len(all); i++ {
		err = b.remove(all[i])
	}
	return err
}
