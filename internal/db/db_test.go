package db_test

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t *testing.T, d *db.DB, statement string, args ...any) {
	t.Helper()
	must(t, d.Write(func(tx *db.Tx) error { return tx.Exec(statement, args...) }))
}

func TestAFailedChangeLeavesNothingAndHarmsNoOther(t *testing.T) {
	d := dbtest.Open(t)
	exec(t, d, `CREATE TABLE numbers (n INTEGER PRIMARY KEY)`)
	var all sync.WaitGroup
	for n := range 120 {
		all.Go(func() {
			err := d.Write(func(tx *db.Tx) error {
				err := tx.Exec(`INSERT INTO numbers VALUES (?)`, n)
				switch n % 4 {
				case 1:
					return errors.New("no")
				case 2:
					panic("no")
				case 3:
					return tx.Exec(`INSERT INTO numbers VALUES (?)`, n)
				}
				return err
			})
			if (err == nil) != (n%4 == 0) || errors.Is(err, db.ErrConflict) != (n%4 == 3) {
				t.Errorf("change %d: %v", n, err)
			}
		})
	}
	all.Wait()
	remainders, err := db.All(t.Context(), d, db.Column[int], `SELECT n % 4 FROM numbers`)
	if err != nil || len(remainders) != 30 || slices.Max(remainders) != 0 {
		t.Errorf("stored remainders: %v (%v)", remainders, err)
	}
}

func TestTextSortsByItsBytesAndAnyCanBeLookedUp(t *testing.T) {
	d := dbtest.Open(t)
	names := []string{"B", "a", "a-b", "ab", "é"}
	for _, name := range slices.Backward(names) {
		exec(t, d, `INSERT INTO secrets (name, sealed, updated_at) VALUES (?, ?, 0)`, name, []byte{})
	}
	if got, err := db.All(t.Context(), d, db.Column[string], `SELECT name FROM secrets ORDER BY name`); !slices.Equal(got, names) {
		t.Errorf("order: %q, %v", got, err)
	}
	for _, name := range []string{"a\x00", "a\xff"} {
		if _, found, err := db.One(t.Context(), d, db.Column[string], `SELECT name FROM secrets WHERE name = ?`, name); found || err != nil {
			t.Errorf("%q: found %t, %v", name, found, err)
		}
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	dbtest.Once(t)
	dir, url := t.TempDir(), dbtest.Common(t).NewURL(t)
	for _, open := range []func() (*db.DB, error){
		func() (*db.DB, error) { return db.Open(dir) },
		func() (*db.DB, error) { return db.Connect(t.Context(), url, slog.New(slog.DiscardHandler)) },
	} {
		d, err := open()
		must(t, err)
		exec(t, d, `INSERT INTO migrations VALUES ('999_future.sql')`)
		must(t, d.Close())
		if _, err := open(); !errors.Is(err, db.ErrNewer) {
			t.Errorf("opening again: %v", err)
		}
	}
}
