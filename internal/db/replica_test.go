package db_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fault"
)

// pair starts two replicas at once, on an empty database.
func pair(t *testing.T, url string) (a, b *db.DB) {
	t.Helper()
	dbtest.Once(t)
	var both sync.WaitGroup
	both.Go(func() { a = dbtest.Connect(t, url) })
	b = dbtest.Connect(t, url)
	both.Wait()
	return a, b
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestCommitsAreDurableOnPostgres(t *testing.T) {
	d, _ := pair(t, dbtest.Common(t).NewURL(t)+"&synchronous_commit=off")
	must(t, d.Write(func(tx *db.Tx) error {
		got, _, err := db.One(t.Context(), tx, db.Column[string], `SHOW synchronous_commit`)
		if got != "on" {
			t.Errorf("synchronous_commit = %q", got)
		}
		return err
	}))
}

func TestChangesThatReadTakeTurnsAcrossReplicas(t *testing.T) {
	a, b := pair(t, dbtest.Common(t).NewURL(t))
	exec(t, a, `CREATE TABLE numbers (n INTEGER PRIMARY KEY)`)
	var all sync.WaitGroup
	for i := range 100 {
		all.Go(func() {
			err := []*db.DB{a, b}[i%2].Write(func(tx *db.Tx) error {
				n, _, err := db.One(t.Context(), tx, db.Column[int], `SELECT COUNT(*) FROM numbers`)
				return errors.Join(err, tx.Exec(`INSERT INTO numbers VALUES (?)`, n))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func TestAWriteWhoseConditionFailsLeavesNothing(t *testing.T) {
	d, _ := pair(t, dbtest.Common(t).NewURL(t))
	exec(t, d, `CREATE TABLE numbers (n INTEGER)`)
	exec(t, d, `INSERT INTO numbers VALUES (1)`)
	for needs, want := range map[int]error{1: nil, 2: db.ErrConflict} {
		err := d.Write(func(tx *db.Tx) error {
			return tx.ExecIf(db.SQL(`SELECT 1 FROM numbers WHERE n = ?`, needs),
				db.SQL(`INSERT INTO numbers VALUES (?)`, 10*needs), db.SQL(`INSERT INTO numbers VALUES (?)`, 100*needs))
		})
		if !errors.Is(err, want) {
			t.Errorf("on condition of %d: %v", needs, err)
		}
	}
	if sum, _, err := db.One(t.Context(), d, db.Column[int], `SELECT SUM(n) FROM numbers`); sum != 111 {
		t.Errorf("the sum is %d (%v)", sum, err)
	}
}

func TestLocksAndNewsReachOneAgentsReplicas(t *testing.T) {
	a, b := pair(t, dbtest.Common(t).NewURL(t))
	other := dbtest.Connect(t, dbtest.Common(t).NewURL(t))
	heard := make(chan string, 3)
	b.Hear("topic", func(news string) { heard <- news })
	must(t, other.Tell(t.Context(), "topic", "another agent's"))
	_ = a.Write(func(tx *db.Tx) error { return errors.Join(tx.Tell("topic", "undone"), errors.New("no")) })
	longest := strings.Repeat("x", db.MaxNews)
	must(t, a.Write(func(tx *db.Tx) error { return tx.Tell("topic", longest) }))
	if news := <-heard; news != longest {
		t.Errorf("heard %.40q", news)
	}

	lease, err := a.TryLock("name")
	must(t, err)
	for d, free := range map[*db.DB]bool{a: false, b: false, other: true} {
		if second, err := d.TryLock("name"); (second != nil) != free || err != nil {
			t.Errorf("a second lease: %v, %v", second, err)
		}
	}
	must(t, a.Close())
	if second, err := b.TryLock("name"); second == nil || lease.Err() == nil {
		t.Errorf("after the holder has left: %v, %v, and its lease has %v", second, err, lease.Err())
	}
}

func TestAReplicaOutlivesARestartOfTheDatabase(t *testing.T) {
	dbtest.Once(t)
	server := dbtest.Start(t)
	d := dbtest.Connect(t, server.NewURL(t))
	lease, err := d.TryLock("name")
	must(t, err)
	missed := make(chan string, 10)
	d.Hear("topic", func(news string) { missed <- news })

	must(t, server.Crash())
	<-lease.Done()
	_, readErr := db.All(t.Context(), d, db.Column[int], `SELECT 1`)
	for _, err := range []error{d.Ready(), readErr, d.Write(func(tx *db.Tx) error { return tx.Exec(`DELETE FROM runs`) })} {
		if !fault.Is(err, fault.Unavailable) {
			t.Errorf("while it is down: %v", err)
		}
	}

	must(t, server.Resume())
	<-missed
	eventually(t, "it is ready", func() bool { return d.Ready() == nil })
	exec(t, d, `DELETE FROM runs`)
	if alive, _, err := db.One(t.Context(), d, db.Column[int64], `SELECT replica FROM live_replicas`); alive != d.Replica() {
		t.Errorf("alive: %d (%v), want %d", alive, err, d.Replica())
	}
}

func TestAnotherProgramsDatabaseIsLeftAlone(t *testing.T) {
	dbtest.Once(t)
	url := dbtest.Common(t).NewURL(t)
	dbtest.Exec(t, url, `CREATE TABLE customers (name TEXT)`)
	if _, err := db.Connect(t.Context(), url, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "another program's tables") {
		t.Errorf("Connect: %v", err)
	}
}

func TestABadAddressIsNotQuoted(t *testing.T) {
	_, err := db.Connect(t.Context(), "postgres://cast:hunter/2#@127.0.0.1/cast", slog.New(slog.DiscardHandler))
	if err == nil || strings.Contains(err.Error(), "hunter") {
		t.Errorf("Connect: %v", err)
	}
}
