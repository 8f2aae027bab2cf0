package engine_test

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
)

const asksForBash = "tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}"

// startLinked runs a replica whose way to the database can be made to fail.
func startLinked(t *testing.T) (*ct.Agent, *dbtest.Link) {
	dbtest.Once(t)
	t.Parallel()
	link := dbtest.NewLink(t, dbtest.Common(t).NewURL(t))
	return ct.Start(t, ct.Options{Script: ct.Obedient, Workspace: map[string]string{}, Config: asksForBash, Database: link.URL}), link
}

func TestARunGivesWayOnceThoughItsEndSeemsToFail(t *testing.T) {
	for name, lose := range map[string]func(*dbtest.Link, string){"request": (*dbtest.Link).LoseRequest, "answer": (*dbtest.Link).LoseAnswer} {
		t.Run(name, func(t *testing.T) {
			agent, link := startLinked(t)
			parked := agent.Say(appendLine)
			lose(link, "a newer message arrived")
			newer := agent.Submit(ct.Message{Text: "never mind", Context: parked.Context})
			ct.Equal(t, "the write was lost", link.Sprung(), true)
			agent.Task(parked.ID) // which reads what is stored of it
			ct.Equal(t, "the newer task", agent.Await(newer.ID).State, "completed")
			ct.Equal(t, "the task that was in its way", agent.Task(parked.ID).State, "canceled")
			ct.Equal(t, "model calls", len(agent.Model.Requests()), 2)
		})
	}
}

func TestAnApprovalWhoseAnswerIsLostTakesEffectOnce(t *testing.T) {
	agent, link := startLinked(t)
	parked := agent.Say(appendLine)
	path := "/admin/approvals/" + adminGet(agent, "/approvals").Get("items.0.id").Str
	link.LoseAnswer(`"approved":true`)
	agent.Admin.Must(503, "POST", path, ct.Object{"approved": true})
	awaitRequests(t, agent, 2)
	agent.Admin.Must(409, "POST", path, ct.Object{"approved": true})
	ct.Equal(t, "the answer", agent.Await(parked.ID).Text, "done")
	ct.Equal(t, "effects", readFile(agent, "effects"), "ran\n")
}

func TestARunSitsOutADatabaseThatFailsAsItBegins(t *testing.T) {
	agent, link := startLinked(t)
	link.LoseRequest("INSERT INTO notes")
	task := agent.Submit(ct.Message{Text: "remember: the door is teal", Context: "c"})
	ct.Equal(t, "the task", agent.Await(task.ID).State, "completed")
	ct.Equal(t, "the write was lost", link.Sprung(), true)
	ct.Equal(t, "notes", adminGet(agent, "/memory").Get("items.#").Int(), 1)
}

func TestDecisionsThatRaceLeaveARunWhereItIs(t *testing.T) {
	const calls = 8
	replicas := ct.StartReplicas(t, 2, ct.Options{Script: ct.Obedient, Workspace: map[string]string{}, Config: asksForBash})
	for range 3 {
		task := replicas[0].Say(strings.Repeat(appendLine+"\n", calls))
		following := replicas[0].Open("GET", "/runs/"+task.ID+"/events", nil)
		var all sync.WaitGroup
		for n, id := range adminGet(replicas[1], "/approvals").Get("items.#.id").Array() {
			all.Go(func() {
				ct.Equal(t, "a denial", replicas[n%2].Admin.Do("POST", "/admin/approvals/"+id.Str, ct.Object{"approved": false}).Status, 200)
			})
		}
		all.Wait()
		var last string
		for event := range ct.Events(following) {
			last = event.Get("type").Str
		}
		ct.Equal(t, "the end of the stream", last, "result")
	}
}

// TestWritesLostAtRandom loses a write or its answer CAST_TEST_LOSSES times, which is 30 unless set.
func TestWritesLostAtRandom(t *testing.T) {
	dbtest.Once(t)
	losses, _ := strconv.Atoi(cmp.Or(os.Getenv("CAST_TEST_LOSSES"), "30"))
	link, options := dbtest.NewLink(t, dbtest.Common(t).NewURL(t)), stormyOptions()
	options.Binary, options.Database = false, link.URL
	replicas := ct.StartReplicas(t, 3, options)
	s := startStorm(t, replicas...)
	random := rand.New(rand.NewPCG(1, 99))
	for range losses {
		time.Sleep(time.Duration(random.IntN(50_000)) * time.Microsecond)
		[]func(string){link.LoseRequest, link.LoseAnswer}[random.IntN(2)](`[{"`) // how a row of the journal begins
		ct.Eventually(t, "a write is lost", link.Sprung)
	}
	s.check(t, replicas[0])
	ct.Eventually(t, "nothing is left at work", func() bool {
		var working int
		dbtest.Exec(t, link.URL, `SELECT COUNT(*) FROM runs WHERE state IN ('submitted', 'working')`, &working)
		return working == 0
	})
}
