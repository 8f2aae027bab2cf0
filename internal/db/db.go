// Package db is the database: one SQLite file, or a PostgreSQL database that replicas share. Either has many
// readers and, in each process, one writer that commits everything that is waiting together.
//
// Statements use ? placeholders and SQL that both understand. Times are stored as microseconds since 1970.
//
// Replicas also meet here, through PostgreSQL's locks and notifications. On SQLite the same calls work as they
// would for a replica that is alone.
package db

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// DB is an open database. It is safe for concurrent use.
type DB struct {
	store  store
	writer *writer
	// replica is nil on SQLite.
	replica *replica
	// locked has the names of the locks that this process holds.
	locked sync.Map
}

// store is the reading side of one kind of database.
type store interface {
	Querier
	snapshot(ctx context.Context, path string) error
	close() error
}

// ErrConflict marks a write that broke a constraint or a condition, as when another replica was quicker.
var ErrConflict = errors.New("the write conflicts with what is stored")

// maxReaders is how many connections read.
const maxReaders = 8

// Shared reports whether other processes may be using the database too.
func (d *DB) Shared() bool { return d.replica != nil }

// Write runs change in a transaction and returns once that is on disk, or has failed and left nothing. The one
// exception is [Unsure].
//
// The transaction is shared with other callers and change may be run more than once, so it must be
// quick and must do nothing outside tx that cannot be repeated. There is no context: a caller that gave
// up could not tell whether its change was stored.
//
// Changes that read take turns, across all replicas. Those that only call [Tx.Exec] and [Tx.ExecIf] go side by side.
func (d *DB) Write(change func(tx *Tx) error) error { return d.writer.write(change) }

// Query reads what has been committed.
func (d *DB) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return d.store.Query(ctx, query, args...)
}

// Close waits for the writes in progress, and then lets go of the database and its locks.
func (d *DB) Close() error {
	var errs []error
	if d.writer != nil {
		errs = append(errs, d.writer.close())
	}
	if d.replica != nil {
		d.replica.leave()
	}
	return errors.Join(append(errs, d.store.close())...)
}
