package memory

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/db"
)

// sincePage is how many runs one statement of [Journal.Since] reads. As a parameter, it would have PostgreSQL plan
// the statement anew each time.
const sincePage, sincePageText = 64, "64"

// Since returns what it takes to go on with a session that is known through a turn: the session, which has no
// owner if there is none, and its later runs in order. Those that have finished come with the images that the
// model was shown.
//
// It pages backwards and stops at a compaction, so that the cost does not grow with the session's age.
func (j *Journal) Since(ctx context.Context, id string, through int) (Session, []Run, error) {
	session, runs, err := j.pageSince(ctx, id, through, math.MaxInt32)
	replacesEarlier := func(r Run) bool { return r.State().Finished() && r.Compacts() }
	pages := [][]Run{runs}
	for err == nil && len(runs) == sincePage && !slices.ContainsFunc(runs, replacesEarlier) {
		_, runs, err = j.pageSince(ctx, id, through, runs[0].Turn)
		pages = append(pages, runs)
	}
	slices.Reverse(pages)
	runs = slices.Concat(pages...)
	for i := len(runs) - 1; i >= 0 && err == nil; i-- {
		if runs[i].State().Finished() {
			err = j.loadFiles(ctx, runs[i].ID, appendImages(nil, runs[i].Extend(nil)...))
		}
		if replacesEarlier(runs[i]) {
			return session, runs[i:], err
		}
	}
	return session, runs, err
}

// pageSince reads the session and the last of its runs between two turns, with one statement.
func (j *Journal) pageSince(ctx context.Context, id string, after, before int) (s Session, runs []Run, _ error) {
	s.ID = id
	rows, err := j.db.Query(ctx, `SELECT s.owner, s.user_id, s.created_at, s.closed_until > ?,
			(SELECT COALESCE(MAX(turn), 0) FROM runs WHERE session_id = ?),
			COALESCE(r.id, ''), COALESCE(r.turn, 0), COALESCE(r.revision, ''), j.entries
		FROM sessions s
		LEFT JOIN (SELECT id, turn, revision FROM runs WHERE session_id = ? AND turn > ? AND turn < ? ORDER BY turn DESC LIMIT `+sincePageText+`) r ON TRUE
		LEFT JOIN journal j ON j.run_id = r.id
		WHERE s.id = ? ORDER BY r.turn, j.seq`, time.Now().UnixMicro(), id, id, after, before, id)
	if err != nil {
		return s, nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var encoded []byte
		h := Header{Session: id}
		if err := rows.Scan(&s.Owner, &s.User, db.Time(&s.CreatedAt), &s.Closed, &s.Turns, &h.ID, &h.Turn, &h.Revision, &encoded); err != nil {
			return s, nil, err
		}
		if h.Owner = s.Owner; h.ID == "" {
			continue
		}
		if runs, err = appendRow(runs, h, encoded); err != nil {
			return s, nil, err
		}
	}
	return s, runs, db.Explain(rows.Err())
}
