package db

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// A migration's file name is its version. Once released, a file never changes. It is written for SQLite, and
// translated by [inPostgres]. One whose name ends in .postgres.sql is for that alone.
//
//go:embed migrations/*.sql
var migrations embed.FS

func forPostgresAlone(migration string) bool { return strings.HasSuffix(migration, ".postgres.sql") }

// ErrNewer says that a database has had a migration that this program does not know.
var ErrNewer = errors.New("a newer Cast wrote this database")

// migrate applies the migrations that the database has not had, in order of name, all or none.
func migrate(tx *Tx) error {
	ctx := context.Background()
	if err := tx.pen.script(`CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY) WITHOUT ROWID`); err != nil {
		return err
	}
	applied, err := All(ctx, tx, Column[string], `SELECT name FROM migrations`)
	if err != nil {
		return err
	}
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	for _, name := range applied {
		if !slices.ContainsFunc(files, func(f fs.DirEntry) bool { return f.Name() == name }) {
			return fmt.Errorf("%w (it has migration %s): run that version or a later one", ErrNewer, name)
		}
	}
	for _, file := range files {
		if slices.Contains(applied, file.Name()) || tx.replica == nil && forPostgresAlone(file.Name()) {
			continue
		}
		script, err := migrations.ReadFile("migrations/" + file.Name())
		if err != nil {
			return err
		}
		if err := tx.pen.script(string(script)); err != nil {
			return fmt.Errorf("migration %s: %w", file.Name(), err)
		}
		if err := tx.Exec(`INSERT INTO migrations (name) VALUES (?)`, file.Name()); err != nil {
			return err
		}
	}
	return nil
}
