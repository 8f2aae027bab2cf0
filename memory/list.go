package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

// Summary is a run as a list shows it.
type Summary struct {
	Header
	State                State
	CreatedAt, UpdatedAt time.Time
	// Usage has the totals only when it is read from a list.
	Usage chat.Usage
}

// Summary sums the run up.
func (r Run) Summary() Summary {
	return Summary{r.Header, r.State(), r.Request().Time(), r.Last().Time(), r.Usage()}
}

func (s *Summary) fields() []any {
	return []any{
		&s.ID, &s.Session, &s.Turn, &s.Owner, &s.Revision, &s.State, db.Time(&s.CreatedAt), db.Time(&s.UpdatedAt),
		&s.Usage.InputTokens, &s.Usage.OutputTokens, &s.Usage.Cost, &s.Usage.Unpriced,
	}
}

// Filter picks runs. A field that is left empty does not narrow the choice, save that the builder's runs are
// picked only by naming their owner.
type Filter struct {
	Owner        string
	Session      string
	State        State
	UpdatedSince time.Time
}

func (f Filter) where() (string, []any) {
	condition, args := "TRUE", []any(nil)
	and := func(applies bool, test string, value any) {
		if applies {
			condition, args = condition+" AND "+test, append(args, value)
		}
	}
	and(f.Owner != "", "owner = ?", f.Owner)
	and(f.Owner == "", "owner <> ?", access.BuilderName)
	and(f.Session != "", "session_id = ?", f.Session)
	and(f.State != "", "state = ?", string(f.State))
	and(!f.UpdatedSince.IsZero(), "updated_at >= ?", f.UpdatedSince.UnixMicro())
	if f.State != "" && f.State != Completed && f.Session == "" {
		condition += " AND state <> 'completed'" // which lets the database use runs_by_state
	}
	return condition, args
}

// Runs returns up to limit runs, the latest changed first, and the cursor of the next page if there is one.
// Child runs are not listed.
func (j *Journal) Runs(ctx context.Context, filter Filter, cursor string, limit int) (page []Summary, next string, err error) {
	page, from, err := j.summaries(ctx, filter, cursor, limit+1)
	if len(page) > limit {
		page = page[:limit]
		next, err = j.cursorAfter(ctx, filter, from, page[limit-1])
	}
	return page, next, err
}

// summaries returns the first n runs from a cursor, and the cursor as it has been read.
func (j *Journal) summaries(ctx context.Context, filter Filter, cursor string, n int) ([]Summary, runCursor, error) {
	from, err := parseRunCursor(cursor)
	if err != nil {
		return nil, from, err
	}
	condition, args := filter.around(from, n)
	// The inner query reads only an index, however many runs it has to pass over.
	page, err := db.All(ctx, j.db, (*Summary).fields, `SELECT id, session_id, turn, owner, revision, state, created_at,
		updated_at, input_tokens, output_tokens, cost, unpriced FROM runs
		WHERE id IN (SELECT id FROM runs WHERE `+condition+` ORDER BY updated_at DESC, id DESC LIMIT ?)
		ORDER BY updated_at DESC, id DESC`, append(args, n)...)
	return page, from, err
}

// CountRuns says how many runs the filter picks, from a cursor on if there is one.
func (j *Journal) CountRuns(ctx context.Context, filter Filter, cursor string) (int, error) {
	from, err := parseRunCursor(cursor)
	if err != nil {
		return 0, err
	}
	condition, args := filter.past(from)
	n, _, err := db.One(ctx, j.db, db.Column[int], `SELECT COUNT(*) FROM runs WHERE `+condition, args...)
	return n, err
}

// formatCursor encodes the id, which for a session can be any text, so that a cursor can go in a URL as it is.
func formatCursor(at time.Time, id string) string {
	return fmt.Sprintf("%d_%x", at.UnixMicro(), id)
}

func parseCursor(cursor string) (at int64, id string, err error) {
	if _, err := fmt.Sscanf(cursor, "%d_%x\n", &at, &id); err != nil {
		return 0, "", errCursor()
	}
	return at, id, nil
}

func errCursor() error {
	return fault.New(fault.Invalid, "the page cursor is not one that this server gave out: start again without it")
}

const (
	// MaxRunPage is the most runs that RunPage returns.
	MaxRunPage = 100
	// pageBytes bounds the entries and files of one page, which ends early when they come to more.
	pageBytes = 32 << 20
)

// RunPage is Runs with each run read back whole. The files that a run made are left out unless asked for.
func (j *Journal) RunPage(ctx context.Context, filter Filter, cursor string, limit int, made bool) (runs []Run, next string, err error) {
	limit = min(limit, MaxRunPage)
	listed, from, err := j.summaries(ctx, filter, cursor, limit+1)
	if err != nil || len(listed) == 0 {
		return nil, "", err
	}
	page, size, err := j.fitting(ctx, listed[:min(limit, len(listed))])
	if err != nil {
		return nil, "", err
	}
	among, ids := amongRuns(page)
	read, err := j.readSound(ctx, `r.id `+among, ids...)
	if err != nil {
		return nil, "", err
	}
	for i, summary := range page {
		at := slices.IndexFunc(read, func(r Run) bool { return r.ID == summary.ID })
		if at < 0 {
			continue // it has just been deleted, or is damaged
		}
		run := read[at]
		if !made {
			run.Last().Files = nil
		}
		files := append(run.Request().files(), run.Last().files()...)
		if err := j.loadFiles(ctx, run.ID, files); err != nil {
			return nil, "", err
		}
		runs = append(runs, run)
		for _, file := range files {
			size += file.Size
		}
		if size > pageBytes && len(files) > 0 {
			page = page[:i+1]
			break
		}
	}
	if len(page) < len(listed) {
		next, err = j.cursorAfter(ctx, filter, from, page[len(page)-1])
	}
	return runs, next, err
}

// fitting ends a page at the run whose entries take it past pageBytes, and returns the size of those that it keeps.
func (j *Journal) fitting(ctx context.Context, page []Summary) (_ []Summary, size int, _ error) {
	type stored struct {
		run   string
		bytes int
	}
	among, ids := amongRuns(page)
	sizes, err := db.All(ctx, j.db, func(s *stored) []any { return []any{&s.run, &s.bytes} },
		`SELECT run_id, SUM(octet_length(entries)) FROM journal WHERE run_id `+among+` GROUP BY run_id`, ids...)
	for i, summary := range page {
		if at := slices.IndexFunc(sizes, func(s stored) bool { return s.run == summary.ID }); at >= 0 {
			size += sizes[at].bytes
		}
		if size > pageBytes {
			return page[:i+1], size, err
		}
	}
	return page, size, err
}

// amongRuns tests for the ids of a page. The last is repeated to fill a full one, so that one statement serves all.
func amongRuns(page []Summary) (test string, ids []any) {
	for i := range MaxRunPage {
		ids = append(ids, page[min(i, len(page)-1)].ID)
	}
	return "IN (?" + strings.Repeat(", ?", MaxRunPage-1) + ")", ids
}
