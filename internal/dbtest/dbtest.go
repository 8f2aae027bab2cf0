// Package dbtest gives tests a real database. It is SQLite, or PostgreSQL under CAST_TEST_DATABASE=postgres.
package dbtest

import (
	"log/slog"
	"os"
	"testing"

	"github.com/cast-runtime/cast/internal/db"
)

// OnPostgres reports whether the tests that can use either database are to use that one.
func OnPostgres() bool { return os.Getenv("CAST_TEST_DATABASE") == "postgres" }

// SQLiteOnly skips, in the pass on PostgreSQL, a test of something that only a single runtime has.
func SQLiteOnly(t testing.TB, why string) {
	t.Helper()
	if OnPostgres() {
		t.Skip(why)
	}
}

// Once skips, in the pass on PostgreSQL, a test that chooses its own databases.
func Once(t testing.TB) {
	t.Helper()
	SQLiteOnly(t, "it has run in the first pass")
}

// Open returns an empty database, until the test ends.
func Open(t testing.TB) *db.DB {
	t.Helper()
	if OnPostgres() {
		return Connect(t, Common(t).NewURL(t))
	}
	database, err := db.Open(t.TempDir())
	return closeLater(t, database, err)
}

// Connect joins a PostgreSQL database as a replica, until the test ends.
func Connect(t testing.TB, url string) *db.DB {
	t.Helper()
	database, err := db.Connect(t.Context(), url, slog.New(slog.DiscardHandler))
	return closeLater(t, database, err)
}

func closeLater(t testing.TB, database *db.DB, err error) *db.DB {
	t.Helper()
	check(t, err)
	t.Cleanup(func() { _ = database.Close() }) // the test may have closed it
	return database
}
