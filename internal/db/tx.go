package db

import (
	"context"
	"database/sql"
)

// Tx is the transaction that [DB.Write] hands out.
type Tx struct {
	pen pen
	// replica is nil on SQLite.
	replica  *replica
	gathered []flusher
}

// Statement is SQL with its arguments.
type Statement struct {
	SQL  string
	Args []any
}

// SQL makes a statement.
func SQL(text string, args ...any) Statement { return Statement{text, args} }

// Exec runs one statement. PostgreSQL is sent it later, with others, so its failure may come from a later
// call or from [DB.Write], and bytes among args must stay as they are until then.
func (tx *Tx) Exec(query string, args ...any) error { return tx.pen.exec(query, args) }

// ExecIf runs statements unless another replica has got in the way, which is an [ErrConflict]. condition, if
// it has any SQL, selects a row that must still be there. That row then stays as it is until the commit.
//
// PostgreSQL runs them as one, so none may read or change a row that another of them writes.
func (tx *Tx) ExecIf(condition Statement, statements ...Statement) error {
	return tx.pen.execIf(condition, statements)
}

// Count runs one statement and returns how many rows it changed.
func (tx *Tx) Count(query string, args ...any) (int64, error) { return tx.pen.count(query, args) }

// Query reads inside the transaction. It ignores cancellation, which would undo other callers' changes.
func (tx *Tx) Query(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	return tx.pen.query(query, args)
}

// Replica is [DB.Replica].
func (tx *Tx) Replica() int64 { return tx.replica.number() }

// flusher is what several changes of one transaction have gathered, to store with one statement.
type flusher interface{ Flush(*Tx) error }

// Gather returns the transaction's T, which starts as the zero value and is flushed just before the
// commit. A total that every change adds to then costs one statement for each fsync, not for each change.
func Gather[T any, P interface {
	*T
	flusher
}](tx *Tx) P {
	for _, gathered := range tx.gathered {
		if value, ok := gathered.(P); ok {
			return value
		}
	}
	value := P(new(T))
	tx.gathered = append(tx.gathered, value)
	return value
}
