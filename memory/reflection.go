package memory

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/internal/db"
)

// maxUnreflected is how many of a session's latest turns one reflection reads back.
const maxUnreflected = 200

// Reflection is the turns of a session that have yet to be reflected on.
type Reflection struct {
	Session     string
	first, last int
	// Failures counts the tries that came to nothing.
	Failures int
}

// oweReflection adds a new turn to those that are to be reflected on.
func oweReflection(s *Session, turn int) db.Statement {
	// Runs that are queued may be stored out of turn.
	return db.SQL(`INSERT INTO reflections (session_id, first_turn, last_turn) VALUES (?, ?, ?) ON CONFLICT (session_id) DO UPDATE SET
		first_turn = CASE WHEN excluded.first_turn < reflections.first_turn THEN excluded.first_turn ELSE reflections.first_turn END,
		last_turn = CASE WHEN excluded.last_turn > reflections.last_turn THEN excluded.last_turn ELSE reflections.last_turn END`,
		s.ID, turn, turn)
}

// DueReflection returns one whose last turn ended before idleSince.
func (j *Journal) DueReflection(ctx context.Context, idleSince time.Time) (Reflection, bool, error) {
	return db.One(ctx, j.db, func(r *Reflection) []any { return []any{&r.Session, &r.first, &r.last, &r.Failures} },
		`SELECT session_id, first_turn, last_turn, failures FROM reflections f WHERE retry_at <= ? AND NOT EXISTS (
			SELECT 1 FROM runs WHERE session_id = f.session_id AND turn >= f.first_turn
			AND (updated_at > ? OR state IN ('submitted', 'working', 'input-required'))
		) LIMIT 1`, time.Now().UnixMicro(), idleSince.UnixMicro())
}

// Unreflected reads back the reflection's runs that were not canceled, without their files.
func (j *Journal) Unreflected(ctx context.Context, r Reflection) ([]Run, error) {
	return j.read(ctx, `r.session_id = ? AND r.turn BETWEEN ? AND ? AND r.state <> 'canceled'`,
		r.Session, max(r.first, r.last-maxUnreflected+1), r.last)
}

// PostponeReflection counts a failure, and keeps the reflection from being due for a while.
func (j *Journal) PostponeReflection(r Reflection, until time.Time) error {
	return j.db.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE reflections SET failures = ?, retry_at = ? WHERE session_id = ?`, r.Failures+1, until.UnixMicro(), r.Session)
	})
}

// Finish marks the turns as reflected on, and leaves any that have come since.
func (r Reflection) Finish(tx *db.Tx) error {
	if err := tx.Exec(`DELETE FROM reflections WHERE session_id = ? AND last_turn <= ?`, r.Session, r.last); err != nil {
		return err
	}
	return tx.Exec(`UPDATE reflections SET first_turn = ?, failures = 0, retry_at = 0 WHERE session_id = ?`, r.last+1, r.Session)
}
