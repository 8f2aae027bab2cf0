package notes

import (
	"context"

	"github.com/cast-runtime/cast/internal/db"
)

// Replicas have no notes.md. All that one keeps in memory is whether there has been a note, which spares a
// chat turn its search.

// firstNoteTopic has news when a database gets its first note.
const firstNoteTopic = "notes"

// findUsed asks the database whether it has a note.
func (s *Store) findUsed(ctx context.Context) error {
	_, used, err := db.One(ctx, s.db, db.Column[int], `SELECT 1 FROM notes LIMIT 1`)
	if used {
		s.used.Store(true)
	}
	return err
}

// catchUp is [Store.refresh] for a replica.
func (s *Store) catchUp(ctx context.Context) error {
	heard := s.heard.Load()
	if s.used.Load() || s.asked.Load() == heard {
		return nil
	}
	err := s.findUsed(ctx)
	if err == nil {
		s.asked.Store(heard)
	}
	return err
}

// Seed returns the write that puts the notes of notes.md in a database that is being filled for replicas.
func (s *Store) Seed(ctx context.Context) func(*db.Tx) error {
	_, data, err := s.mirror.read()
	if err != nil {
		s.log.Warn("the notes in "+File+" are left out", "error", err)
	}
	written, _ := parse(s.Scrub(string(data)))
	return func(tx *db.Tx) error {
		_, err := s.inBatch(ctx, tx, func(b *batch) error {
			for _, n := range written {
				if _, err := b.put(n); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	}
}
