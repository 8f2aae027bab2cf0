package memory

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/internal/db"
)

// Session is a conversation: runs that take turns and share a history.
type Session struct {
	ID    string
	Owner string
	// User is the person that its first message was sent for, if the owner named one.
	User string
	// Name is given by a person, and Topic by the model.
	Name, Topic string
	// Turns is the turn of its latest run.
	Turns               int
	CreatedAt, ActiveAt time.Time
	// Closed says that a replica is deleting it. Only [Journal.Since] reads it back.
	Closed bool
	// Reflect, when a run is started, has its turn reflected on later. It is not read back.
	Reflect bool
}

const sessionColumns = `id, owner, user_id, name, topic,
	COALESCE((SELECT MAX(turn) FROM runs WHERE session_id = sessions.id), 0), created_at, active_at`

func (s *Session) fields() []any {
	return []any{&s.ID, &s.Owner, &s.User, &s.Name, &s.Topic, &s.Turns, db.Time(&s.CreatedAt), db.Time(&s.ActiveAt)}
}

// Session looks a session up.
func (j *Journal) Session(ctx context.Context, id string) (Session, bool, error) {
	return db.One(ctx, j.db, (*Session).fields, `SELECT `+sessionColumns+` FROM sessions WHERE id = ?`, id)
}

// touch makes the session's row, or marks it as active.
func (s *Session) touch(at int64) db.Statement {
	return db.SQL(`INSERT INTO sessions (id, owner, user_id, created_at, active_at) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET active_at = excluded.active_at`, s.ID, s.Owner, s.User, at, at)
}

// stillOpen is the condition for a new turn: that the session which was read is not being deleted, nor has been.
func (s *Session) stillOpen(at int64) db.Statement {
	if s.CreatedAt.IsZero() {
		return db.Statement{}
	}
	return db.SQL(`SELECT 1 FROM sessions WHERE id = ? AND created_at = ? AND closed_until < ?`, s.ID, s.CreatedAt.UnixMicro(), at)
}

// CloseSession keeps the other replicas from adding a turn until a time, which is in case this one dies.
func (j *Journal) CloseSession(id string, until time.Time) error {
	if !j.db.Shared() {
		return nil
	}
	return j.db.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE sessions SET closed_until = ? WHERE id = ?`, until.UnixMicro(), id)
	})
}

// ReopenSession undoes the [Journal.CloseSession] that gave that time, and no later one.
func (j *Journal) ReopenSession(id string, until time.Time) error {
	if !j.db.Shared() {
		return nil
	}
	return j.db.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE sessions SET closed_until = 0 WHERE id = ? AND closed_until = ?`, id, until.UnixMicro())
	})
}
