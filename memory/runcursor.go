package memory

import (
	"context"
	"fmt"
	"strings"

	"github.com/cast-runtime/cast/internal/db"
)

// runCursor is a place in a list of runs. Its zero value is the start.
//
// A session's runs are indexed by turn and listed by their last change. The two orders nearly agree, so a cursor in
// a session says by how much they differ, and a page looks only at the turns around it.
type runCursor struct {
	at int64
	id string
	// top, if set, is a turn that no run still to come is above.
	top int32
	// reach is the most that a run's turn is above that of one which is listed before it.
	reach int32
}

func parseRunCursor(text string) (c runCursor, err error) {
	if text == "" {
		return c, nil
	}
	place, turns, bounded := strings.Cut(text, "~")
	if c.at, c.id, err = parseCursor(place); err != nil || !bounded {
		return c, err
	}
	if _, err := fmt.Sscanf(turns, "%d_%d\n", &c.top, &c.reach); err != nil || c.top < 1 || c.reach < 0 {
		return c, errCursor()
	}
	return c, nil
}

// past is where for the runs that follow a cursor.
func (f Filter) past(c runCursor) (string, []any) {
	condition, args := f.where()
	if c.id != "" {
		condition, args = condition+" AND (updated_at, id) < (?, ?)", append(args, c.at, c.id)
	}
	if c.top > 0 && f.Session != "" {
		return condition + " AND turn <= ?", append(args, c.top)
	}
	return condition + " AND turn IS NOT NULL", args
}

// around is past for as many runs as it takes to hold the first n. Of any n, none is listed after a run that is
// more than the reach below them all.
func (f Filter) around(c runCursor, n int) (string, []any) {
	condition, args := f.past(c)
	if c.top == 0 || f.Session == "" {
		return condition, args
	}
	return condition + ` AND turn >= COALESCE((SELECT turn FROM runs WHERE ` + condition + ` ORDER BY turn DESC LIMIT 1 OFFSET ?), 0) - ?`,
		append(append(args, args...), n-1, c.reach)
}

// cursorAfter returns the cursor that follows the last run of the page that began at c.
func (j *Journal) cursorAfter(ctx context.Context, filter Filter, c runCursor, last Summary) (_ string, err error) {
	text := formatCursor(last.UpdatedAt, last.ID)
	c.at, c.id = last.UpdatedAt.UnixMicro(), last.ID
	switch {
	case filter.Session == "":
		return text, nil
	case c.top > 0:
		c.top = int32(min(int(c.top), last.Turn+int(c.reach)))
	default:
		// A run that changes later moves to before the cursor, so this holds for the rest of the list.
		condition, args := filter.past(c)
		c, _, err = db.One(ctx, j.db, func(c *runCursor) []any { return []any{&c.top, &c.reach} },
			`SELECT COALESCE(MAX(turn), 1), COALESCE(MAX(turn - lowest), 0) FROM (
				SELECT turn, MIN(turn) OVER (ORDER BY updated_at DESC, id DESC ROWS UNBOUNDED PRECEDING) AS lowest
				FROM runs WHERE `+condition+`) AS listed`, args...)
	}
	return fmt.Sprintf("%s~%d_%d", text, c.top, c.reach), err
}
