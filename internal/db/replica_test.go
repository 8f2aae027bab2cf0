package db_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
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
	dbtest.Once(t)
	url := dbtest.Common(t).NewURL(t)
	for address, want := range map[string]string{
		"postgres://cast:hunter/2#@127.0.0.1/cast": "%-escaped",
		// Its password is all before the last @.
		strings.Replace(url, "/postgres?", "/hunter@127.0.0.1/postgres?", 1):                          "%-escaped",
		strings.Replace(url, "sslmode=disable", "sslmode=verify-full&sslrootcert=/no/such/ca.pem", 1): "/no/such/ca.pem",
	} {
		_, err := db.Connect(t.Context(), address, slog.New(slog.DiscardHandler))
		if err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestNobodyWaitsOnConnectionsThatHaveGoneSilent(t *testing.T) {
	dbtest.Once(t)
	t.Parallel()
	link := dbtest.NewLink(t, dbtest.Common(t).NewURL(t))
	d := dbtest.Connect(t, link.URL)
	link.Silence()
	var answered atomic.Int32
	for _, use := range []func() error{
		func() error { _, err := db.All(t.Context(), d, db.Column[int], `SELECT 1`); return err },
		func() error { return d.Write(func(tx *db.Tx) error { return tx.Exec(`DELETE FROM runs`) }) },
	} {
		go func() {
			if err := use(); err == nil || fault.Is(err, fault.Unavailable) {
				answered.Add(1)
			}
		}()
	}
	eventually(t, "a read and a write have their answers", func() bool { return answered.Load() == 2 })
	eventually(t, "it is ready", func() bool { return d.Ready() == nil })
	exec(t, d, `DELETE FROM runs`)
}

func TestAStandbyIsNeverUsed(t *testing.T) {
	dbtest.Once(t)
	t.Parallel()
	server := dbtest.Start(t)
	url := server.NewURL(t)
	d := dbtest.Connect(t, url)
	must(t, server.Demote())
	if _, err := db.Connect(t.Context(), url, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "is a standby") {
		t.Errorf("Connect: %v", err)
	}
	for range 10 {
		time.Sleep(50 * time.Millisecond)
		_, err := db.All(t.Context(), d, db.Column[int], `SELECT 1`)
		if lease, _ := d.TryLock("name"); lease != nil || !fault.Is(err, fault.Unavailable) {
			t.Fatalf("it gave the lease %v, and a read %v", lease, err)
		}
	}
}

func TestARoleNeedsOnlyItsSchemaAndMayBeShutOut(t *testing.T) {
	dbtest.Once(t)
	admin := dbtest.Common(t).NewURL(t)
	_, role, _ := strings.Cut(admin, "search_path=")
	dbtest.Exec(t, admin, `CREATE ROLE `+role+` LOGIN`)
	dbtest.Exec(t, admin, `ALTER SCHEMA `+role+` OWNER TO `+role)
	d, _ := pair(t, strings.Replace(admin, "//cast:", "//"+role+":", 1))
	exec(t, d, `DELETE FROM runs`)

	dbtest.Exec(t, admin, `ALTER ROLE `+role+` NOLOGIN`)
	dbtest.Exec(t, admin, `SELECT COUNT(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity WHERE usename = '`+role+`'`, new(int))
	for range 3 {
		if _, err := db.All(t.Context(), d, db.Column[int], `SELECT 1`); !fault.Is(err, fault.Unavailable) {
			t.Errorf("a read with no way in: %v", err)
		}
	}
}

func TestAWriteThatWasUndoneNeverSucceeds(t *testing.T) {
	d, _ := pair(t, dbtest.Common(t).NewURL(t))
	exec(t, d, `CREATE TABLE numbers (n INTEGER PRIMARY KEY)`)
	err := d.Write(func(tx *db.Tx) error {
		_, _ = tx.Count(`INSERT INTO numbers VALUES (1)`)
		_, _ = tx.Count(`INSERT INTO numbers VALUES (1)`)
		return nil
	})
	if _, stored, _ := db.One(t.Context(), d, db.Column[int], `SELECT n FROM numbers`); stored != (err == nil) {
		t.Errorf("stored: %t, but the write said %v", stored, err)
	}
}
