package memory

import (
	"context"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// rows is a run's entries from one place on, ready for the database.
type rows struct {
	run     Run
	from    int
	summary Summary
	entries string
	thread  string
}

func wholeRun(run Run) (*rows, error) {
	encoded, err := jsonx.MarshalString(run.Entries)
	return &rows{run: run, summary: run.Summary(), entries: encoded}, err
}

// appendTo adds the statements that store the rows. key is the run's idempotency key.
func (r *rows) appendTo(statements []db.Statement, key string, replica int64) []db.Statement {
	s, u := &r.summary, &r.summary.Usage
	if r.from == 0 {
		statements = append(statements, db.SQL(`INSERT INTO runs (id, session_id, turn, owner, revision, idempotency_key, state, created_at,
			updated_at, input_tokens, output_tokens, cost, unpriced, thread, replica)
			VALUES (?, ?, NULLIF(?, 0), ?, ?, NULLIF(?, ''), ?, ?, ?, ?, ?, ?, ?, NULLIF(?, ''), ?)`,
			s.ID, s.Session, s.Turn, s.Owner, s.Revision, key, string(s.State), s.CreatedAt.UnixMicro(),
			s.UpdatedAt.UnixMicro(), u.InputTokens, u.OutputTokens, u.Cost, u.Unpriced, r.thread, replica))
	} else {
		statements = append(statements, db.SQL(`UPDATE runs SET state = ?, updated_at = ?, input_tokens = ?, output_tokens = ?, cost = ?,
			unpriced = ?, thread = NULLIF(?, '') WHERE id = ?`,
			string(s.State), s.UpdatedAt.UnixMicro(), u.InputTokens, u.OutputTokens, u.Cost, u.Unpriced, r.thread, s.ID))
	}
	return append(statements, db.SQL(`INSERT INTO journal (run_id, seq, entries) VALUES (?, ?, ?)`, s.ID, r.from, r.entries))
}

func (r *rows) storeFiles(tx *db.Tx) error {
	for i := r.from; i < len(r.run.Entries); i++ {
		for _, file := range r.run.Entries[i].files() {
			data := file.Data
			if data == nil {
				data = []byte{} // an empty file, which must not be stored as NULL
			}
			err := tx.Exec(`INSERT INTO run_files (run_id, hash, data) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, r.run.ID, file.Hash, data)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// loadFiles fills in the bytes of files, which belong to the run.
func (j *Journal) loadFiles(ctx context.Context, run string, files []*chat.File) error {
	for _, file := range files {
		data, _, err := db.One(ctx, j.db, db.Column[[]byte], `SELECT data FROM run_files WHERE run_id = ? AND hash = ?`, run, file.Hash)
		if err != nil {
			return err
		}
		file.Data = data
	}
	return nil
}
