package memory

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// storeWithin is how long an entry that nobody waits for may stay in memory. A quick run finishes
// sooner than this, and so costs one write.
const storeWithin = 50 * time.Millisecond

// Log is the journal of a run in progress. It is safe for concurrent use, except that nothing may be
// added while a Commit is under way.
type Log struct {
	journal *Journal
	session Session
	key     string
	// fence is shared by all the runs of a tree.
	fence *fence

	// writing is held for the length of a write, and guards the fields below it.
	writing sync.Mutex
	stored  int
	lost    error

	mu    sync.Mutex
	run   Run
	timer *time.Timer
}

// Start opens the log of a new run. key is its idempotency key, if it has one: see [Key]. The request is
// given its time.
func (j *Journal) Start(session *Session, header Header, key string, request *Entry) *Log {
	l := &Log{journal: j, session: *session, key: key, fence: &fence{root: header.ID}, run: Run{header, make([]Entry, 0, 2)}}
	l.add(request)
	return l
}

// Continue opens the log of a run that was read back.
func (j *Journal) Continue(run Run) *Log {
	return &Log{journal: j, fence: &fence{root: run.ID}, run: run, stored: len(run.Entries)}
}

// StartChild opens the log of a new run below l's.
func (l *Log) StartChild(header Header, request Entry) *Log {
	child := &Log{journal: l.journal, fence: l.fence, run: Run{Header: header}}
	child.Append(request)
	return child
}

// ContinueChild opens the log of a run below l's that was read back.
func (l *Log) ContinueChild(run Run) *Log {
	return &Log{journal: l.journal, fence: l.fence, run: run, stored: len(run.Entries)}
}

// Run returns the run as it stands.
func (l *Log) Run() Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Run{l.run.Header, slices.Clip(l.run.Entries)}
}

// Append adds an entry that a crash may lose. It reaches the disk soon, and nothing waits for that.
func (l *Log) Append(entry Entry) { l.add(&entry) }

func (l *Log) add(entry *Entry) {
	entry.At = time.Now().UnixMicro()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.run.Entries = append(l.run.Entries, *entry)
	if l.timer == nil {
		// If this write fails the entries stay in memory, and the next Commit reports the fault.
		l.timer = time.AfterFunc(storeWithin, func() { _ = l.Commit() })
	}
}

// Hurry starts storing what was appended, without waiting for it.
func (l *Log) Hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Reset(0)
	}
}

// Commit stores everything appended so far, and then entries. Those become part of the run only once
// they are on disk, so nobody can act on one that a crash would take back.
func (l *Log) Commit(entries ...Entry) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.commit(entries)
}

// Keep makes sure that the run will be there after a crash, so that its id can be given out.
func (l *Log) Keep() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.stored > 0 {
		return nil
	}
	return l.commit(nil)
}

// Lost says why nothing more of the run will be stored from here, if that is so. Either it has moved, or its
// first write failed and its client is told that it was not taken.
func (l *Log) Lost() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.refusal()
}

func (l *Log) refusal() error {
	if l.Moved() {
		return l.fence.error()
	}
	return l.lost
}

func (l *Log) commit(entries []Entry) error {
	if err := l.refusal(); err != nil {
		return err
	}
	now := time.Now().UnixMicro()
	l.mu.Lock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	run := l.run
	run.Entries = append(run.Entries, entries...) // past the length that any reader has
	for i := len(l.run.Entries); i < len(run.Entries); i++ {
		run.Entries[i].At = now
	}
	l.mu.Unlock()
	if len(run.Entries) == l.stored {
		return nil
	}

	// Encoding here leaves the single writer as little as possible.
	encoded, err := jsonx.MarshalString(run.Entries[l.stored:])
	if err == nil {
		err = l.write(run, encoded)
	}
	if err != nil {
		return l.failed(err)
	}
	l.stored = len(run.Entries)
	if len(entries) > 0 {
		l.mu.Lock()
		l.run = run
		l.mu.Unlock()
	}
	return nil
}

// failed works out what a write's failure means for the run.
func (l *Log) failed(err error) error {
	switch run := l.Run(); {
	case l.stored == 0 && run.Parent() == nil: // a child has no client to tell
		l.lost = err
	case !errors.Is(err, db.ErrConflict) || !l.journal.db.Shared():
	case run.Parent() == nil && run.State() == InputRequired: // most likely a decision, which [Log.CatchUp] will show
		return l.fence.error()
	default:
		return l.giveUp()
	}
	return err
}

func (l *Log) write(run Run, encoded string) error {
	rows := &rows{run: run, from: l.stored, summary: run.Summary(), entries: encoded, thread: run.threadKey()}
	var (
		database   = l.journal.db
		condition  db.Statement
		statements = make([]db.Statement, 0, 3)
	)
	if l.stored == 0 && run.Parent() == nil {
		at := run.Request().At
		if condition, statements = l.session.stillOpen(at), append(statements, l.session.touch(at)); l.session.Reflect {
			statements = append(statements, oweReflection(&l.session, run.Turn))
		}
	} else if database.Shared() {
		condition = l.fence.condition(database.Replica())
	}
	statements = rows.appendTo(statements, l.key, database.Replica())
	return database.Write(func(tx *db.Tx) error {
		if err := tx.ExecIf(condition, statements...); err != nil {
			return err
		}
		countUsage(tx, run.Entries[l.stored:])
		if l.fence.guest {
			if err := tx.Tell(Decisions, run.ID); err != nil {
				return err
			}
		}
		if err := rows.storeFiles(tx); err != nil {
			return err
		}
		return auditDecisions(tx, run, l.stored)
	})
}
