package admin_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
)

// openStopped opens the database of a server that is not running.
func openStopped(t testing.TB, a *ct.Agent) *db.DB {
	if dbtest.OnPostgres() {
		return dbtest.Connect(t, a.Env["DATABASE_URL"])
	}
	database, err := db.Open(a.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	return database
}

// storeRuns gives an agent n runs. Run i, from 1, takes i ms and ends i*apart after start. Every tenth fails.
func storeRuns(t testing.TB, n int, start time.Time, apart time.Duration) *ct.Agent {
	a := ct.Start(t, ct.Options{})
	a.Stop()
	database := openStopped(t, a)
	err := database.Write(func(tx *db.Tx) (err error) {
		for i := 1; i <= n && err == nil; i++ {
			id, state, ended := fmt.Sprintf("%036d", i), "completed", start.Add(time.Duration(i)*apart).UnixMicro()
			if i%10 == 0 {
				state = "failed"
			}
			err = tx.Exec(`INSERT INTO runs (id, session_id, turn, owner, revision, state, created_at, updated_at, input_tokens, output_tokens, cost, unpriced)
				VALUES (?, ?, 1, 'owner', ?, ?, ?, ?, 10, 10, 0.25, ?)`, id, id, strings.Repeat("0", 64), state, ended-int64(i)*1000, ended, i == 3)
		}
		return err
	})
	if closed := database.Close(); err != nil || closed != nil {
		t.Fatal(err, closed)
	}
	a.Start()
	return a
}

func TestActivity(t *testing.T) {
	a := storeRuns(t, 130, time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), time.Minute)
	got := a.Admin.Must(200, "GET", "/admin/activity?since=2026-02-28T23:00:00Z&steps=3", nil)
	const figures = "[start,runs,failed,known_cost,unpriced,median_ms,p95_ms]"
	ct.Equal(t, "an empty step", got.Get("steps.0."+figures).Raw, `["2026-02-28T23:00:00Z",0,0,0,false,null,null]`)
	ct.Equal(t, "runs 1 to 59", got.Get("steps.1."+figures).Raw, `["2026-03-01T00:00:00Z",59,5,14.75,true,29,57]`)
	ct.Equal(t, "runs 60 to 119", got.Get("steps.2."+figures).Raw, `["2026-03-01T01:00:00Z",60,6,15,false,89,117]`)
	ct.Equal(t, "runs 1 to 119", got.Get("total."+figures).Raw, `["2026-02-28T23:00:00Z",119,11,29.75,true,59,114]`)

	a.Say("Hello")
	ct.Eventually(t, "the last day has that run", func() bool {
		return a.Admin.Must(200, "GET", "/admin/activity", nil).Get("[steps.#,steps.23.runs,total.runs]").Raw == "[24,1,1]"
	})
	a.Admin.Must(422, "GET", "/admin/activity?steps=1001", nil)
}

// BenchmarkActivity has all of 100,000 runs within the span that it asks for.
func BenchmarkActivity(b *testing.B) {
	a := storeRuns(b, 100_000, time.Now().Add(-23*time.Hour), 800*time.Millisecond)
	for b.Loop() {
		ct.Equal(b, "the runs", a.Admin.Must(200, "GET", "/admin/activity", nil).Get("total.runs").Int(), 100_000)
	}
}
