package engine_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

const resumeWithin = 15 * time.Second

// outages is three replicas under a storm, with their database.
type outages struct {
	t        *testing.T
	database *dbtest.Server
	replicas []*ct.Agent
	storm    *storm
	// stalled has the canaries that the model has been asked about once.
	stalled sync.Map
	slowest map[string]time.Duration
}

// play is stubborn, except that it stalls the first time on a canary, which thus ends only if it is resumed.
func (o *outages) play(r *fakemodel.Request) fakemodel.Reply {
	switch said := r.LastUser(); {
	case strings.HasPrefix(said, "canary"):
		_, again := o.stalled.LoadOrStore(said, true)
		return fakemodel.Reply{Text: "Alive.", Stall: !again}
	case strings.HasPrefix(said, "Scheduled."):
		return fakemodel.Reply{Text: "On time."}
	}
	return stubborn(r)
}

// fell strikes a replica that is at work on a canary, and waits for another to finish that.
func (o *outages) fell(how string, victim, witness *ct.Agent, strike func()) {
	name := fmt.Sprint("canary ", time.Now().UnixNano())
	canary := victim.Submit(ct.Message{Text: name})
	ct.Eventually(o.t, "the canary is with the model", func() bool { _, asked := o.stalled.Load(name); return asked })
	struck := time.Now()
	strike()
	ct.Equal(o.t, "the canary after a "+how, witness.Await(canary.ID).Text, "Alive.")
	o.slowest[how] = max(o.slowest[how], time.Since(struck).Round(100*time.Millisecond))
}

func (o *outages) awaitReadiness(status int) {
	for _, replica := range o.replicas {
		ct.Eventually(o.t, fmt.Sprint("/ready answers ", status), func() bool { return replica.Do("GET", "/ready", nil).Status == status })
	}
}

func (o *outages) round(n int) {
	killed, frozen, witness := o.replicas[n%3], o.replicas[(n+1)%3], o.replicas[(n+2)%3]
	time.Sleep(time.Second)
	o.fell("kill", killed, witness, killed.Kill)
	killed.Start()
	o.storm.aimAt(o.replicas...)

	time.Sleep(time.Second)
	var thaw func()
	o.fell("freeze", frozen, witness, func() {
		thaw = frozen.Freeze()
		o.storm.aimAt(killed, witness)
	})
	thaw()
	o.awaitReadiness(200)
	o.storm.aimAt(o.replicas...)

	time.Sleep(time.Second)
	// Whoever keeps this schedule after the crash finds that it is owed a run, which is the same one in each round.
	dbtest.Exec(o.t, witness.Env["DATABASE_URL"], `UPDATE schedules SET handled_at = 0 WHERE name = 'owed'`)
	if err := o.database.Crash(); err != nil {
		o.t.Fatal(err)
	}
	o.awaitReadiness(503)
	for _, replica := range o.replicas {
		ct.Equal(o.t, "a message with no database", replica.RPC("message/send", ct.Message{Text: "chat-refused"}.Params()).Status, 503)
		replica.Admin.Must(503, "GET", "/admin/runs", nil)
		replica.Must(200, "GET", "/health", nil)
	}
	if err := o.database.Resume(); err != nil {
		o.t.Fatal(err)
	}
	o.awaitReadiness(200)
}

// TestReplicasOutliveOutages has one round, and more until the minute has turned CAST_TEST_MINUTES times, if that is set.
func TestReplicasOutliveOutages(t *testing.T) {
	dbtest.Once(t)
	minutes, _ := strconv.Atoi(os.Getenv("CAST_TEST_MINUTES"))
	o := &outages{t: t, database: dbtest.Start(t), slowest: map[string]time.Duration{}}
	options := stormyOptions()
	options.Script, options.Database = o.play, o.database.NewURL(t)
	options.Config += "\nschedules: [{name: a, cron: '* * * * *', prompt: Scheduled.}, {name: b, cron: '* * * * *', prompt: Scheduled.}," +
		" {name: owed, cron: '@yearly', catch_up: 9000h, prompt: Scheduled.}]"
	ct.Program(t, "cast-runtime")
	if left := time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)); left < 10*time.Second {
		time.Sleep(left) // so that the first minute is beyond doubt
	}
	began := time.Now().Truncate(time.Minute)
	due := func() int { return int(time.Since(began) / time.Minute) }

	o.replicas = ct.StartReplicas(t, 3, options)
	o.storm = startStorm(t, o.replicas...)
	rounds := 0
	for ; rounds == 0 || due() < minutes; rounds++ {
		o.round(rounds)
	}
	o.storm.check(t, o.replicas[0])

	for name, times := range map[string]func() int{"a": due, "b": due, "owed": func() int { return 1 }} {
		ct.Eventually(t, "the schedule "+name+" has run each time that it was due", func() bool {
			var fired, unfinished int
			dbtest.Exec(t, options.Database, `SELECT COUNT(*), COUNT(*) FILTER (WHERE state <> 'completed') FROM runs WHERE owner = 'schedule:`+name+`'`, &fired, &unfinished)
			if fired > times() {
				t.Fatalf("the schedule %s fired %d times, and was due %d times", name, fired, times())
			}
			return fired == times() && unfinished == 0
		})
	}
	t.Logf("%d rounds; the slowest resumptions: %v", rounds, o.slowest)
	for how, took := range o.slowest {
		if took > resumeWithin {
			t.Errorf("a run was resumed %s after a %s", took, how)
		}
	}
}
