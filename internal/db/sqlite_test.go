package db_test

import (
	"testing"

	"github.com/cast-runtime/cast/internal/db"
)

func TestCommitsAreDurableOnSQLite(t *testing.T) {
	d, err := db.Open(t.TempDir() + "/a folder? with #odd %41 names")
	must(t, err)
	defer d.Close()
	must(t, d.Write(func(tx *db.Tx) error {
		for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2"} {
			if got, _, err := db.One(t.Context(), tx, db.Column[string], "PRAGMA "+pragma); err != nil || got != want {
				t.Errorf("%s = %q (%v), want %q", pragma, got, err, want)
			}
		}
		return nil
	}))
}
