package db_test

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fault"
)

func openSQLite(t *testing.T, dir string) *db.DB {
	t.Helper()
	d, err := db.Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func TestEveryTableIsListed(t *testing.T) {
	made, err := db.All(t.Context(), openSQLite(t, t.TempDir()), db.Column[db.Table],
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'migrations' ORDER BY rowid`)
	if !slices.Equal(made, db.Tables()) {
		t.Errorf("the database has %v (%v), and a backup %v", made, err, db.Tables())
	}
}

func TestASnapshotGoesToPostgresAndBack(t *testing.T) {
	dbtest.Once(t)
	const rows = 2500 // more than are sent at once
	source := openSQLite(t, t.TempDir())
	must(t, source.Write(func(tx *db.Tx) (err error) {
		for n := 0; n < rows && err == nil; n++ {
			err = tx.Exec(`INSERT INTO runs (id, session_id, turn, owner, revision, state, created_at, updated_at, input_tokens, output_tokens, cost, unpriced)
				VALUES (?, 's', NULLIF(?, 0), 'é', '', 'completed', 1798761600000000, 0, 0, 0, 0.1, TRUE)`, fmt.Sprint(n), n)
		}
		return err
	}))
	exec(t, source, `INSERT INTO run_files (run_id, hash, data) VALUES ('0', 'empty', ?), ('0', 'bytes', ?)`, []byte{}, []byte{0, 255})

	url := dbtest.Common(t).NewURL(t)
	for _, target := range []*db.DB{dbtest.Connect(t, url), openSQLite(t, t.TempDir())} {
		exec(t, target, `INSERT INTO secrets (name, sealed, updated_at) VALUES ('old', ?, 0)`, []byte{1})
		dir := t.TempDir()
		must(t, source.Snapshot(t.Context(), filepath.Join(dir, db.FileName)))
		exec(t, source, `DELETE FROM runs`)
		snapshot := openSQLite(t, dir)
		must(t, target.Write(func(tx *db.Tx) error { return tx.Replace(t.Context(), snapshot) }))
		if source = target; target.Shared() {
			source = dbtest.Connect(t, url)
		}
	}
	for query, want := range map[string]string{
		`SELECT COUNT(*) || ' ' || COUNT(turn) FROM runs`:                                                  "2500 2499",
		`SELECT DISTINCT owner || ' ' || created_at || ' ' || cost || ' ' || unpriced FROM runs`:           "é 1798761600000000 0.1 1",
		`SELECT group_concat(hash || ' ' || typeof(data) || hex(data), ', ' ORDER BY hash) FROM run_files`: "bytes blob00FF, empty blob",
		`SELECT COUNT(*) FROM secrets`: "0",
		`PRAGMA integrity_check`:       "ok",
	} {
		if got, _, err := db.One(t.Context(), source, db.Column[string], query); got != want {
			t.Errorf("%s: %q, %v; want %q", query, got, err, want)
		}
	}
}

func TestNothingOfAnEarlierEraIsStoredAfterAReplace(t *testing.T) {
	dbtest.Once(t)
	server := dbtest.Common(t)
	url, empty := server.NewURL(t), openSQLite(t, t.TempDir())
	a, b := pair(t, url)
	neighbour := dbtest.Connect(t, server.NewURL(t))
	var stored atomic.Int64
	store := func(d *db.DB) error {
		return d.Write(func(tx *db.Tx) error {
			return tx.Exec(`INSERT INTO secrets (name, sealed, updated_at) VALUES (?, '', 0)`, fmt.Sprint(stored.Add(1)))
		})
	}
	must(t, store(neighbour))

	failure := errors.New("a damaged backup")
	if err := a.Write(func(tx *db.Tx) error { return cmp.Or(tx.Replace(t.Context(), empty), failure) }); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	eventually(t, "a failed restore has left the others working", func() bool { return store(b) == nil })

	var writer sync.WaitGroup
	writer.Go(func() {
		for b.Ready() == nil {
			_ = store(b)
		}
	})
	eventually(t, "there are writes", func() bool { return stored.Load() > 20 })
	must(t, a.Write(func(tx *db.Tx) error { return tx.Replace(t.Context(), empty) }))
	<-b.Replaced()
	writer.Wait()
	for range 2 {
		_, _, err := db.One(t.Context(), b, db.Column[int], `SELECT 1`)
		if !fault.Is(err, fault.Unavailable) || !fault.Is(store(b), fault.Unavailable) {
			t.Errorf("the replica can still use the database: %v", err)
		}
	}
	if used, err := db.Table("secrets").Exceeds(t.Context(), dbtest.Connect(t, url), 0); used || err != nil {
		t.Errorf("a write of the earlier era is there: %v", err)
	}
	must(t, store(neighbour)) // another agent's connections are not ended
}
