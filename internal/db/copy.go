package db

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Snapshot writes the database as it is at one moment to a new SQLite file, while writes go on.
func (d *DB) Snapshot(ctx context.Context, path string) error { return d.store.snapshot(ctx, path) }

// Table is the name of a table that holds an agent's data.
type Table string

// Tables lists those of both kinds of database, each after the ones that it refers to.
func Tables() (tables []Table) {
	files, _ := migrations.ReadDir("migrations") // they are part of the program
	for _, file := range files {
		if forPostgresAlone(file.Name()) {
			continue
		}
		script, _ := migrations.ReadFile("migrations/" + file.Name())
		for line := range strings.Lines(string(script)) {
			if definition, found := strings.CutPrefix(line, "CREATE TABLE "); found {
				tables = append(tables, Table(strings.Fields(definition)[0]))
			}
		}
	}
	return tables
}

// Exceeds reports whether the table has more than n rows.
func (t Table) Exceeds(ctx context.Context, q Querier, n int) (bool, error) {
	_, found, err := One(ctx, q, Column[int], `SELECT 1 FROM `+string(t)+` LIMIT 1 OFFSET ?`, n)
	return found, err
}

// Replace gives every table the rows that it has in another database, of either kind. Only rows are taken, one at
// a time: the schema stays the one that the migrations made. Every replica is then [DB.Replaced], and this one
// has to be closed.
func (tx *Tx) Replace(ctx context.Context, from Querier) error {
	if err := tx.endEra(); err != nil {
		return err
	}
	tables := Tables()
	for _, t := range slices.Backward(tables) {
		if _, err := tx.Count(`DELETE FROM ` + string(t)); err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := tx.copyTable(ctx, t, from); err != nil {
			return fmt.Errorf("table %s: %w", t, err)
		}
	}
	return nil
}

func (tx *Tx) copyTable(ctx context.Context, t Table, from Querier) error {
	columns, err := tx.columns(ctx, t)
	if err != nil {
		return err
	}
	list := strings.Join(columns, ", ")
	rows, err := from.Query(ctx, `SELECT `+list+` FROM `+string(t))
	if err != nil {
		return err
	}
	defer rows.Close()
	insert := `INSERT INTO ` + string(t) + ` (` + list + `) VALUES (?` + strings.Repeat(", ?", len(columns)-1) + `)`
	values, fields := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		fields[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := tx.Exec(insert, values...); err != nil {
			return err
		}
	}
	return explainPostgres(rows.Err())
}

func (tx *Tx) columns(ctx context.Context, t Table) ([]string, error) {
	rows, err := tx.Query(ctx, `SELECT * FROM `+string(t)+` LIMIT 0`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return rows.Columns()
}
