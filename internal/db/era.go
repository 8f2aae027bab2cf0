package db

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/fault"
)

// An era lasts from one [Tx.Replace] to the next, and a replica belongs to the one in which it joined. Each of its
// connections shows that once, as it is made, and Replace ends them all. So nothing of an earlier era is read or
// written in a later one, however long its replica was frozen, and no other statement pays for that.

const (
	eraTopic = "era"
	// Every connection passes gateLock, which Replace shuts, and then holds eraLock, by which Replace finds it.
	gateLock = `hashtextextended('the gate of an era', ` + lockSpace + `)`
	eraLock  = `hashtextextended('a connection of an era', ` + lockSpace + `)`
)

var errReplaced = &fault.Error{Kind: fault.Unavailable, Message: "the agent has been restored from a backup: try again in a moment", Cause: errUnreachable}

// era is the one that a replica belongs to.
type era struct {
	// number is 0 until the database has been migrated.
	number atomic.Int64
	over   chan struct{}
	once   sync.Once
}

func (e *era) end() { e.once.Do(func() { close(e.over) }) }

func (e *era) isOver() bool {
	select {
	case <-e.over:
		return true
	default:
		return false
	}
}

// enter is the first change that a replica makes.
func (e *era) enter(tx *Tx) error {
	if err := migrate(tx); err != nil {
		return err
	}
	number, _, err := One(context.Background(), tx, Column[int64], `SELECT number FROM era`)
	e.number.Store(number)
	return err
}

// admit lets a new connection be used, once no Replace is under way.
func (e *era) admit(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_xact_lock_shared(`+gateLock+`); SELECT pg_advisory_lock_shared(`+eraLock+`)`); err != nil {
		return err
	}
	if err := e.check(ctx, conn); err != nil || !e.isOver() {
		return err
	}
	return errReplaced
}

// check ends the era if the database is in another.
func (e *era) check(ctx context.Context, conn *pgx.Conn) error {
	own := e.number.Load()
	if own == 0 {
		return nil
	}
	var current int64
	err := conn.QueryRow(ctx, `SELECT number FROM era`).Scan(&current)
	if err == nil && current != own {
		e.end()
	}
	return err
}

// hear takes the number of an era that has ended.
func (e *era) hear(news string) {
	if news == strconv.FormatInt(e.number.Load(), 10) {
		e.end()
	}
}

// Exclude ends every other connection to a shared database, and keeps new ones waiting until the transaction has
// ended. [Tx.Replace] does so by itself, so this is for what must be read before that.
func (tx *Tx) Exclude() error {
	if tx.replica == nil {
		return nil
	}
	if _, err := tx.Count(`SELECT pg_advisory_xact_lock(` + gateLock + `)`); err != nil {
		return err
	}
	// One that has been told to end may still commit. Its locks go last.
	for {
		left, err := tx.Count(`SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1
			AND (classid::bigint << 32 | objid::bigint) = ` + eraLock + ` AND pid <> pg_backend_pid()
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`)
		if left == 0 || err != nil {
			return err
		}
		clock.Pause(context.Background(), retryAfter/20)
	}
}

func (tx *Tx) endEra() error {
	if tx.replica == nil {
		return nil
	}
	if err := tx.Exclude(); err != nil {
		return err
	}
	if err := tx.Exec(`UPDATE era SET number = number + 1`); err != nil {
		return err
	}
	return tx.Tell(eraTopic, strconv.FormatInt(tx.replica.era.number.Load(), 10))
}

// Replaced is closed once [Tx.Replace] has given a shared database other rows. From then on nothing can be read or
// written, and the database has to be connected to again.
func (d *DB) Replaced() <-chan struct{} {
	if d.replica == nil {
		return nil
	}
	return d.replica.era.over
}
