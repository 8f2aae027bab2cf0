package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// Journal stores sessions and their runs. It checks nobody's rights: the engine does.
type Journal struct {
	db *db.DB
}

// NewJournal returns the journal in database.
func NewJournal(database *db.DB) *Journal { return &Journal{database} }

// DB is the database that the journal is in.
func (j *Journal) DB() *db.DB { return j.db }

// Run reads a run back, with its files.
func (j *Journal) Run(ctx context.Context, id string) (Run, bool, error) {
	run, found, err := j.Outline(ctx, id)
	if !found {
		return run, false, err
	}
	return run, true, j.loadRunFiles(ctx, run)
}

// Outline reads a run back without its files' bytes.
func (j *Journal) Outline(ctx context.Context, id string) (Run, bool, error) {
	runs, err := j.read(ctx, `r.id = ?`, id)
	if err != nil || len(runs) == 0 {
		return Run{}, false, err
	}
	return runs[0], true, nil
}

// FileData returns the bytes of one of a run's files, which it reads unless the file has them.
func (j *Journal) FileData(ctx context.Context, run string, file chat.File) ([]byte, error) {
	if len(file.Data) == file.Size {
		return file.Data, nil
	}
	err := j.loadFiles(ctx, run, []*chat.File{&file})
	if err == nil && len(file.Data) != file.Size {
		return nil, fault.New(fault.NotFound, "run %s has been deleted", run)
	}
	return file.Data, err
}

// Key qualifies an idempotency key, so that no two callers' keys meet. An empty one stays empty.
func Key(caller, key string) string {
	if key == "" {
		return ""
	}
	return caller + "\n" + key
}

// RunByKey returns the id of the run that was made under a [Key].
func (j *Journal) RunByKey(ctx context.Context, key string) (string, bool, error) {
	return db.One(ctx, j.db, db.Column[string], `SELECT id FROM runs WHERE idempotency_key = ?`, key)
}

// isUnfinished has a second test, which lets the database use runs_by_state.
const isUnfinished = `state IN ('submitted', 'working', 'input-required') AND state <> 'completed'`

// UnfinishedOf returns the id of one of an owner's runs that has not ended.
func (j *Journal) UnfinishedOf(ctx context.Context, owner string) (string, bool, error) {
	return db.One(ctx, j.db, db.Column[string], `SELECT id FROM runs WHERE `+isUnfinished+` AND owner = ? LIMIT 1`, owner)
}

// UnfinishedIn returns the ids of a session's turns that have not ended, the latest first.
func (j *Journal) UnfinishedIn(ctx context.Context, session string) ([]string, error) {
	return db.All(ctx, j.db, db.Column[string], `SELECT id FROM runs WHERE session_id = ? AND turn > 0 AND `+isUnfinished+` ORDER BY turn DESC`, session)
}

// Waiting reads back the runs that wait for an approval, without their children or their files' bytes.
func (j *Journal) Waiting(ctx context.Context) ([]Run, error) {
	return j.readSound(ctx, `r.id IN (SELECT id FROM runs WHERE state = 'input-required' AND state <> 'completed' AND turn > 0)`)
}

// Unfinished reads back the runs that have not ended, in the order of their turns and without their files' bytes.
func (j *Journal) Unfinished(ctx context.Context) ([]Run, error) {
	return j.readSound(ctx, `r.id IN (SELECT id FROM runs WHERE `+isUnfinished+`)`)
}

// conversation reads back a session's finished runs that meet a condition, with the bytes of the images that
// the model was shown.
func (j *Journal) conversation(ctx context.Context, session, condition string) ([]Run, error) {
	runs, err := j.read(ctx, `r.session_id = ? AND r.state IN ('completed', 'failed', 'canceled') AND `+condition, session)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if err := j.loadFiles(ctx, run.ID, appendImages(nil, run.AppendMessages(nil)...)); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (j *Journal) loadRunFiles(ctx context.Context, run Run) error {
	for i := range run.Entries {
		if err := j.loadFiles(ctx, run.ID, run.Entries[i].files()); err != nil {
			return err
		}
	}
	return nil
}

// read returns the runs that meet a condition on r, without their files' bytes.
func (j *Journal) read(ctx context.Context, condition string, args ...any) ([]Run, error) {
	runs, damage, err := j.scan(ctx, condition, args)
	if err = cmp.Or(err, damage); err != nil {
		return nil, err
	}
	return runs, nil
}

// readSound is read for the runs of many sessions. It leaves out those that are damaged, which must not hide the rest.
func (j *Journal) readSound(ctx context.Context, condition string, args ...any) ([]Run, error) {
	runs, _, err := j.scan(ctx, condition, args)
	return runs, err
}

// scan returns the sound runs, and what is wrong with one of the others.
func (j *Journal) scan(ctx context.Context, condition string, args []any) (runs []Run, damage, _ error) {
	rows, err := j.db.Query(ctx, `SELECT r.id, r.session_id, COALESCE(r.turn, 0), r.owner, r.revision, j.entries
		FROM runs r JOIN journal j ON j.run_id = r.id WHERE `+condition+` ORDER BY r.session_id, r.turn, r.id, j.seq`, args...)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	var skipped string
	for rows.Next() {
		var (
			h       Header
			encoded []byte
		)
		if err := rows.Scan(&h.ID, &h.Session, &h.Turn, &h.Owner, &h.Revision, &encoded); err != nil {
			return nil, nil, err
		}
		if h.ID == skipped {
			continue
		}
		if runs, err = appendRow(runs, h, encoded); err != nil {
			runs = slices.DeleteFunc(runs, func(r Run) bool { return r.ID == h.ID })
			skipped, damage = h.ID, err
		}
	}
	return runs, damage, db.Explain(rows.Err())
}

// appendRow adds a row of the journal to the last of runs, or to a new one if it is another's.
func appendRow(runs []Run, h Header, encoded []byte) ([]Run, error) {
	var entries []Entry
	if err := jsonx.Unmarshal(encoded, &entries); err != nil {
		return runs, damaged(h, err)
	}
	if last := len(runs) - 1; last >= 0 && runs[last].ID == h.ID {
		runs[last].Entries = append(runs[last].Entries, entries...)
		return runs, nil
	}
	if len(entries) == 0 || entries[0].Request == nil || entries[0].Message == nil {
		return runs, damaged(h, errors.New("it does not begin with a request"))
	}
	return append(runs, Run{h, entries}), nil
}

// ErrDamaged is the cause of a failure to read a run whose rows make no sense.
var ErrDamaged = errors.New("the journal cannot be decoded")

func damaged(h Header, why error) error {
	return &fault.Error{
		Kind:    fault.Internal,
		Message: fmt.Sprintf("the record of run %s is damaged: go on in another session, or delete this one", h.ID),
		Cause:   fmt.Errorf("%w: run %s: %w", ErrDamaged, h.ID, why),
	}
}
