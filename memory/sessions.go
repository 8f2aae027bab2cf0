package memory

import (
	"context"
	"time"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
)

// SessionFilter picks sessions. A field that is left empty does not narrow the choice.
type SessionFilter struct{ Owner, Name, IDEnd string }

// Sessions returns up to limit sessions, the latest active first, and the cursor of the next page if there is one.
func (j *Journal) Sessions(ctx context.Context, filter SessionFilter, cursor string, limit int) (page []Session, next string, err error) {
	condition, args := Filter{Owner: filter.Owner}.where()
	condition += " AND " + isConversation
	if filter.Name != "" {
		// The second test lets the database use the index that holds only named sessions.
		condition, args = condition+" AND name = ? AND name <> ''", append(args, filter.Name)
	}
	if filter.IDEnd != "" {
		condition, args = condition+" AND substr(id, length(id) + 1 - ?) = ?", append(args, utf8.RuneCountInString(filter.IDEnd), filter.IDEnd)
	}
	if cursor != "" {
		at, id, err := parseCursor(cursor)
		if err != nil {
			return nil, "", err
		}
		condition, args = condition+" AND (active_at, id) < (?, ?)", append(args, at, id)
	}
	page, err = db.All(ctx, j.db, (*Session).fields, `SELECT `+sessionColumns+` FROM sessions
		WHERE id IN (SELECT id FROM sessions WHERE `+condition+` ORDER BY active_at DESC, id DESC LIMIT ?)
		ORDER BY active_at DESC, id DESC`, append(args, limit+1)...)
	if len(page) > limit {
		page = page[:limit]
		next = formatCursor(page[limit-1].ActiveAt, page[limit-1].ID)
	}
	return page, next, err
}

// SessionRuns reads back a session's runs in the order of their turns, with their files' bytes if asked.
func (j *Journal) SessionRuns(ctx context.Context, session string, withFiles bool) ([]Run, error) {
	runs, err := j.read(ctx, `r.session_id = ? AND r.turn IS NOT NULL`, session)
	for i := 0; withFiles && err == nil && i < len(runs); i++ {
		err = j.loadRunFiles(ctx, runs[i])
	}
	return runs, err
}

// LastRuns is [Journal.SessionRuns] for the last n turns, or for all if n is 0, without their files' bytes.
func (j *Journal) LastRuns(ctx context.Context, session string, n int) ([]Run, error) {
	if n == 0 {
		return j.SessionRuns(ctx, session, false)
	}
	return j.read(ctx, `r.id IN (SELECT id FROM runs WHERE session_id = ? AND turn IS NOT NULL ORDER BY turn DESC LIMIT ?)`, session, n)
}

// AddSession stores a new session whole, with finished runs.
func (j *Journal) AddSession(s Session, runs []Run, event audit.Event) error {
	all := make([]*rows, len(runs))
	for i, run := range runs {
		var err error
		if all[i], err = wholeRun(run); err != nil {
			return err
		}
	}
	return j.db.Write(func(tx *db.Tx) error {
		err := tx.Exec(`INSERT INTO sessions (id, owner, user_id, name, topic, created_at, active_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			s.ID, s.Owner, s.User, s.Name, s.Topic, s.CreatedAt.UnixMicro(), s.ActiveAt.UnixMicro())
		for i := 0; err == nil && i < len(all); i++ {
			if err = tx.ExecIf(db.Statement{}, all[i].appendTo(nil, "", 0)...); err == nil {
				err = all[i].storeFiles(tx)
			}
		}
		if err != nil {
			return err
		}
		return audit.Record(tx, event)
	})
}

// RenameSession gives a session a name, or takes it away.
func (j *Journal) RenameSession(id, name string, event audit.Event) error {
	return j.db.Write(func(tx *db.Tx) error {
		if n, err := tx.Count(`UPDATE sessions SET name = ? WHERE id = ?`, name, id); n == 0 {
			return err
		}
		return audit.Record(tx, event)
	})
}

// deleteBatch is how many runs one transaction deletes, since every other write waits for it.
const deleteBatch = 100

// DeleteSessions removes sessions that have no unfinished run. Their latest runs go first, so if it is
// interrupted, what is left is still a conversation.
func (j *Journal) DeleteSessions(ids []string, event audit.Event) (err error) {
	for left := ids; len(left) > 0 && err == nil; {
		batch := left
		err = j.db.Write(func(tx *db.Tx) error {
			left = batch
			for room := int64(deleteBatch); len(left) > 0; left = left[1:] {
				n, err := tx.Count(`DELETE FROM runs WHERE id IN (SELECT id FROM runs WHERE session_id = ? ORDER BY turn DESC NULLS LAST LIMIT ?)`, left[0], room)
				if room -= n; err != nil || room == 0 {
					return err
				}
				if err := tx.Exec(`DELETE FROM sessions WHERE id = ?`, left[0]); err != nil {
					return err
				}
			}
			return audit.Record(tx, event)
		})
	}
	return err
}

// IdleSessions returns up to limit sessions in which nothing has happened since a time, and nothing waits.
func (j *Journal) IdleSessions(ctx context.Context, since time.Time, limit int) ([]string, error) {
	return db.All(ctx, j.db, db.Column[string], `SELECT id FROM sessions WHERE active_at < ? AND NOT EXISTS (
			SELECT 1 FROM runs WHERE session_id = sessions.id AND (updated_at >= ? OR state IN ('submitted', 'working', 'input-required'))
		) ORDER BY active_at LIMIT ?`, since.UnixMicro(), since.UnixMicro(), limit)
}
