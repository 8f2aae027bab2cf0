package memory

import (
	"context"
	"sync/atomic"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

// An unfinished run is one replica's, which its row names. Each write to it, or to a run below it, is on condition
// that the row still does. So once another has claimed the run, nothing that the first was about to store can be,
// however long it was frozen, and it never gets to make a call that needs an intent.
//
// The one thing that any replica may store is a decision on a run that waits. Nothing else is writing then, and the
// journal's key lets only one of two that race take the next place.

// Decisions is the topic that carries the id of a run when a replica other than its own has stored a decision.
const Decisions = "decisions"

// fence is a log's right to write.
type fence struct {
	root string
	// guest marks the log of a run that this replica only looks at.
	guest bool
	moved atomic.Bool
}

func (f *fence) condition(replica int64) db.Statement {
	if f.guest {
		return db.SQL(`SELECT 1 FROM runs WHERE id = ? AND state = 'input-required'`, f.root)
	}
	return db.SQL(`SELECT 1 FROM runs WHERE id = ? AND replica = ?`, f.root, replica)
}

func (f *fence) error() error {
	return &fault.Error{Kind: fault.Unavailable, Message: "task " + f.root + " goes on, but no longer on this connection: ask for it again", Cause: db.ErrConflict}
}

// Visit opens the log of a run that is not this replica's to work on.
func (j *Journal) Visit(run Run) *Log {
	l := j.Continue(run)
	l.fence.guest = true
	return l
}

// Moved reports whether the stored run is known to have got away from this log: another replica has claimed or
// deleted it, or it has entries that the log does not.
func (l *Log) Moved() bool { return l.fence.moved.Load() }

func (l *Log) giveUp() error {
	if !l.fence.guest && !l.fence.moved.Swap(true) {
		l.journal.db.Nudge(db.Departures, "") // the sweep that follows stops the run, wherever it is
	}
	return l.fence.error()
}

// Check finds out whether an unfinished run has moved, without waiting for a write to fail.
func (l *Log) Check(ctx context.Context) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.stored == 0 || l.Run().State().Finished() {
		return nil
	}
	database := l.journal.db
	_, ours, err := db.One(ctx, database, db.Column[int], `SELECT 1 FROM runs WHERE id = ? AND replica = ?`, l.fence.root, database.Replica())
	if err == nil && !ours {
		_ = l.giveUp() // Moved tells of it
	}
	return err
}

// CatchUp reads the entries that others have stored. The log must have none that are not stored. If there are
// any, it calls first just before they show.
func (l *Log) CatchUp(ctx context.Context, first func()) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	type row struct {
		replica int64
		entries []byte
	}
	run := l.Run()
	rows, err := db.All(ctx, l.journal.db, func(r *row) []any { return []any{&r.replica, &r.entries} },
		`SELECT r.replica, j.entries FROM runs r LEFT JOIN journal j ON j.run_id = r.id AND j.seq >= ? WHERE r.id = ? ORDER BY j.seq`, l.stored, run.ID)
	switch {
	case err != nil:
		return err
	case rows == nil && l.fence.guest:
		return fault.New(fault.NotFound, "task %s has been deleted", run.ID)
	case rows == nil || !l.fence.guest && rows[0].replica != l.journal.db.Replica():
		return l.giveUp()
	case rows[0].entries == nil:
		return nil
	}
	added := []Run{{Header: run.Header}}
	for _, r := range rows {
		if added, err = appendRow(added, run.Header, r.entries); err != nil {
			return err
		}
	}
	if err := l.journal.loadRunFiles(ctx, added[0]); err != nil {
		return err
	}
	first()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.run.Entries = append(l.run.Entries, added[0].Entries...)
	l.stored = len(l.run.Entries)
	return nil
}

// Own lists the unfinished runs that are this replica's, each session's in the order of their turns. The summaries
// have only the id and the state.
func (j *Journal) Own(ctx context.Context) ([]Summary, error) {
	return db.All(ctx, j.db, func(s *Summary) []any { return []any{&s.ID, &s.State} },
		`SELECT id, state FROM runs WHERE `+isUnfinished+` AND replica = ? ORDER BY turn NULLS LAST`, j.db.Replica())
}

// Claim makes the runs of some sessions whose replica has gone this one's, and reports whether there were any. It
// takes a few at a time, so that all who are left get a share.
func (j *Journal) Claim(ctx context.Context) (bool, error) {
	const abandoned = isUnfinished + ` AND replica NOT IN (SELECT replica FROM live_replicas)`
	// Looking first spares the usual sweep a turn at writing.
	if _, found, err := db.One(ctx, j.db, db.Column[int], `SELECT 1 FROM runs WHERE `+abandoned+` LIMIT 1`); !found {
		return false, err
	}
	var claimed int64
	err := j.db.Write(func(tx *db.Tx) (err error) {
		claimed, err = tx.Count(`UPDATE runs SET replica = ? WHERE `+abandoned+` AND ? IN (SELECT replica FROM live_replicas)
			AND session_id IN (SELECT session_id FROM runs WHERE `+abandoned+` LIMIT 64)`, tx.Replica(), tx.Replica())
		return err
	})
	return claimed > 0, err
}

// Fence is the condition of the log's own writes, for what else is written on behalf of a stored run.
func (l *Log) Fence() db.Statement { return l.fence.condition(l.journal.db.Replica()) }
