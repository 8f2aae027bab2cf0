package triggers_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakeclock"
)

// replicasAt starts two, of which the first has the schedule.
func replicasAt(t *testing.T, database, config string) (a, b timed) {
	clock := fakeclock.At(moment("2027-01-04 07:59"))
	a = timed{ct.StartReplicas(t, 1, ct.Options{Database: database, Config: config, Clock: clock, Script: repeat, Env: map[string]string{
		"CAST_ALLOW_NETWORKS": "127.0.0.1", "HOOK_SECRET": secret,
	}})[0], clock}
	a.awaits("2027-01-04 08:00")
	return a, timed{a.AddReplica(), clock}
}

func TestEachTimeRunsOnceAmongReplicas(t *testing.T) {
	dbtest.Once(t)
	postgres := dbtest.Start(t)
	a, b := replicasAt(t, postgres.NewURL(t), hourly)
	b.reach("2027-01-04 08:00")
	b.awaits("2027-01-04 09:00")

	ct.Equal(t, "the crash", postgres.Crash(), nil)
	b.clock.Set(moment("2027-01-04 09:00"))
	ct.Equal(t, "the restart", postgres.Resume(), nil)
	ct.Eventually(t, "the server waits for 10:00", func() bool {
		next, waits := b.clock.Next()
		if waits && next.Before(moment("2027-01-04 10:00")) { // its first try may have met a dead connection
			b.clock.Set(next)
		}
		return next.Equal(moment("2027-01-04 10:00"))
	})
	ct.Eventually(t, "the replica is ready", func() bool { return b.Admin.Do("GET", "/admin/triggers", nil).Status == 200 })
	ct.Contains(t, "the time that was made up", b.Admin.Await(b.lastRun()).Text, "09:00")

	a.Stop()
	b.reach("2027-01-04 10:00")
	ct.Equal(t, "runs", b.runs(), 3)
}

func TestAPauseReachesTheReplicaWithTheSchedule(t *testing.T) {
	_, b := replicasAt(t, "", hourly)
	b.Admin.Must(204, "POST", "/admin/triggers/pause", nil)
	b.clock.Set(moment("2027-01-04 08:00"))
	ct.Eventually(t, "nothing waits", func() bool { _, waits := b.clock.Next(); return !waits })
	b.Admin.Must(204, "POST", "/admin/triggers/resume", nil)
	b.reach("2027-01-04 09:00")
	ct.Equal(t, "runs", b.runs(), 1)
}

func TestAScheduleNeverOverlapsAmongReplicas(t *testing.T) {
	a, b := replicasAt(t, "", strings.Replace(hourly, "Sum up", "Stall", 1))
	var all sync.WaitGroup
	for _, replica := range []timed{a, b, a, b} {
		all.Go(func() { replica.Admin.Do("POST", "/admin/schedules/digest/run", nil) })
	}
	b.clock.Set(moment("2027-01-04 08:00"))
	all.Wait()
	b.awaits("2027-01-04 09:00")
	ct.Equal(t, "runs", b.runs(), 1)
}

func TestAResultIsSentOnceFromAnyReplica(t *testing.T) {
	var sent atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { sent.Add(1) }))
	defer receiver.Close()
	a, b := replicasAt(t, "", hourly+"\n"+`webhooks: [{name: orders, secret: "${HOOK_SECRET}", prompt: Check it., deliver: {url: "`+receiver.URL+`"}}]`)
	a.deliver("d1", "{}")
	b.deliver("d1", "{}")
	b.deliver("d2", "{}")
	ct.Eventually(t, "both are sent", func() bool { return sent.Load() >= 2 })
	a.Stop()
	b.deliver("d3", "{}")
	ct.Eventually(t, "the third is sent", func() bool { return sent.Load() >= 3 })
	b.Stop()
	ct.Equal(t, "results", sent.Load(), 3)
}
