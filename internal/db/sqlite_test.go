package db_test

import (
	"os"
	osexec "os/exec"
	"path/filepath"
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

func TestALogThatWasFilledWithZerosLosesNoCommit(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	d := openSQLite(t, dir)
	exec(t, d, `CREATE TABLE numbers (n INTEGER)`)
	commits := 0
	eventually(t, "the log has its full size", func() bool {
		exec(t, d, `INSERT INTO numbers VALUES (1)`)
		commits++
		info, err := os.Stat(filepath.Join(dir, db.FileName+"-wal"))
		return err == nil && info.Size() >= 4<<20
	})
	for _, name := range []string{db.FileName, db.FileName + "-wal"} {
		// Another process copies them, since closing a file here would drop SQLite's locks on it.
		must(t, osexec.Command("cp", filepath.Join(dir, name), crashed).Run())
	}
	if found, _, err := db.One(t.Context(), openSQLite(t, crashed), db.Column[int], `SELECT COUNT(*) FROM numbers`); found != commits || commits >= 900 {
		t.Errorf("%d of %d commits are there (%v)", found, commits, err)
	}
}
