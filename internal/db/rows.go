package db

import (
	"context"
	"database/sql"
)

// Querier reads: a [*DB] what is committed, a [*Tx] its own changes too.
type Querier interface {
	Query(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// All returns a query's rows. fields lists where in a T each column goes.
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, Explain(rows.Err())
}

// Explain is for the error that cut the reading of rows short. It says so if the database cannot be reached.
func Explain(err error) error { return explainPostgres(err) }

// One returns the only row of a query, and whether there was one.
func One[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) (item T, found bool, err error) {
	all, err := All(ctx, q, fields, query, args...)
	if err != nil || len(all) == 0 {
		return item, false, err
	}
	return all[0], true, nil
}

// Column is the fields function of a query with a single column.
func Column[T any](value *T) []any { return []any{value} }
