package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestAnyReplicaTakesTheNextTurn(t *testing.T) {
	replicas := ct.StartReplicas(t, 3, ct.Options{Script: recital})
	var said []string
	for n := range 8 {
		said = append(said, fmt.Sprint(n))
		ct.Equal(t, "the history", replicas[n*n%3].Send(ct.Message{Text: said[n], Context: "c"}).Text, strings.Join(said, " "))
	}

	// The id is free again, and no replica's memory of the first conversation comes into the second.
	replicas[2].Admin.Must(204, "DELETE", "/admin/sessions/c", nil)
	ct.Equal(t, "a new conversation", replicas[1].Admin.Send(ct.Message{Text: "anew", Context: "c"}).Text, "anew")
	ct.Contains(t, "its first owner's message", replicas[0].RPC("message/send", ct.Message{Text: "mine", Context: "c"}.Params()).Body, "no conversation")
}

func TestMessagesThatRaceForASessionTakeTurns(t *testing.T) {
	var working atomic.Int32
	replicas := ct.StartReplicas(t, 3, ct.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
		if working.Add(1) > 1 {
			t.Error("two turns were at work at once")
		}
		reply := recital(r)
		reply.BeforeChunk = func(int) { working.Add(-1) }
		return reply
	}})
	answers := make([]string, 18)
	var all sync.WaitGroup
	for n := range answers {
		all.Go(func() { answers[n] = replicas[n%3].Send(ct.Message{Text: fmt.Sprintf("%02d", n), Context: "c"}).Text })
	}
	all.Wait()
	slices.Sort(answers)
	for n, answer := range answers {
		if len(answer) != 3*n+2 || !strings.HasPrefix(answers[len(answers)-1], answer) {
			t.Fatalf("the turns saw %q", answers)
		}
	}
}

func TestAnIdempotencyKeyHoldsAcrossReplicas(t *testing.T) {
	replicas := ct.StartReplicas(t, 3, ct.Options{})
	for round := range 5 {
		ids := make([]string, 6)
		var all sync.WaitGroup
		for n := range ids {
			all.Go(func() {
				task := replicas[n%3].TaskCall("message/send", ct.Message{Text: "once"}.Params(), "Idempotency-Key", fmt.Sprint(round))
				ids[n] = task.ID + task.Text
			})
		}
		all.Wait()
		ct.Equal(t, "different tasks or answers", len(slices.Compact(ids)), 1)
	}
	ct.Equal(t, "model calls", len(replicas[0].Model.Requests()), 5)
}

func TestAReplyIsFollowedFromAnotherReplica(t *testing.T) {
	// The second piece is more than one notification holds, and has what none can carry.
	pieces := []string{"Begun. ", strings.Repeat("é\x00", 9000), " Done."}
	next := make(chan struct{}, len(pieces))
	replicas := ct.StartReplicas(t, 2, ct.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Chunks: pieces, BeforeChunk: func(int) { <-next }}
	}})
	task := replicas[0].Submit(ct.Message{Text: "go"})
	next <- struct{}{}

	var heard, state string
	for event := range ct.Events(replicas[1].Open("POST", "/", ct.Call("tasks/resubscribe", ct.Object{"id": task.ID}))) {
		piece := event.Get("result.artifact.parts.0.text").Str
		// The model goes on only when all that it has said has come through.
		if heard += piece; piece != "" && (heard == pieces[0] || heard == pieces[0]+pieces[1]) {
			next <- struct{}{}
		}
		state = event.Get("result.status.state").Str
	}
	ct.Equal(t, "the whole answer was heard", heard == strings.Join(pieces, ""), true)
	ct.Equal(t, "the last state", state, "completed")
}

func TestRunsAreCanceledAndDeletedFromAnotherReplica(t *testing.T) {
	replicas := ct.StartReplicas(t, 3, ct.Options{Script: recital})
	stalled := replicas[0].Submit(ct.Message{Text: "wait", Context: "c"})
	awaitRequests(t, replicas[0], 1)
	unwanted := replicas[1].Submit(ct.Message{Text: "withdrawn", Context: "c"})
	wanted := replicas[1].Submit(ct.Message{Text: "wanted", Context: "c"})
	for _, task := range []ct.Task{unwanted, stalled} {
		ct.Equal(t, "the canceled task", replicas[2].TaskCall("tasks/cancel", ct.Object{"id": task.ID}).State, "canceled")
	}
	ct.Equal(t, "the turn behind them", replicas[0].Await(wanted.ID).Text, "wait wanted")

	stalled = replicas[0].Submit(ct.Message{Text: "wait", Context: "c"})
	replicas[1].Submit(ct.Message{Text: "withdrawn", Context: "c"})
	replicas[2].Admin.Must(204, "DELETE", "/admin/sessions/c", nil)
	ct.Contains(t, "the deleted task", replicas[0].RPC("tasks/get", ct.Object{"id": stalled.ID}).Body, "no task")
	for _, request := range replicas[0].Model.Requests() {
		ct.Lacks(t, "a prompt", string(request.Body), "withdrawn")
	}
}

func TestOneReplicaAtATimeDeletesASession(t *testing.T) {
	t.Parallel()
	replicas := ct.StartReplicas(t, 2, ct.Options{Script: ct.Obedient, Workspace: map[string]string{}, Config: asksForBash})
	url := replicas[0].Env["DATABASE_URL"]
	replicas[1].Send(ct.Message{Text: appendLine, Context: "c"})
	// The deletion has to wait, for as long as the run is that of a replica which answers nobody.
	silent := dbtest.Connect(t, url)
	dbtest.Exec(t, url, fmt.Sprintf(`UPDATE runs SET replica = %d`, silent.Replica()))
	var first sync.WaitGroup
	first.Go(func() {
		ct.Equal(t, "the first deletion", replicas[0].Admin.Do("DELETE", "/admin/sessions/c", nil).Status, 204)
	})
	ct.Eventually(t, "the session is closed", func() (closed bool) {
		dbtest.Exec(t, url, `SELECT closed_until > 0 FROM sessions`, &closed)
		return closed
	})

	for _, replica := range replicas {
		ct.Equal(t, "a second deletion", replica.Admin.Do("DELETE", "/admin/sessions/c", nil).Status, 429)
		ct.Equal(t, "a message after that", replica.RPC("message/send", ct.Message{Text: "hello", Context: "c"}.Params()).Status, 429)
	}
	ct.Equal(t, "the silent replica's leaving", silent.Close(), nil)
	replicas[0].AddReplica() // which takes the run over at once
	first.Wait()
	ct.Equal(t, "a new conversation", replicas[0].Send(ct.Message{Text: "hello", Context: "c"}).State, "completed")
}

func TestAnyReplicaAcceptsAnApprovalOnce(t *testing.T) {
	replicas := ct.StartReplicas(t, 3, ct.Options{
		Script: ct.Obedient, Workspace: map[string]string{}, Config: "tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}",
	})
	task := replicas[0].Say(appendLine)
	following := replicas[0].Open("GET", "/runs/"+task.ID+"/events", nil)
	ct.Equal(t, "the answer", replicas[1].Admin.Send(ct.Message{Text: "approve", Task: task.ID}).Text, "done")
	var last string
	for event := range ct.Events(following) {
		last = event.Get("type").Str
	}
	ct.Equal(t, "the end of the stream on the run's own replica", last, "result")

	task = replicas[0].Say(appendLine)
	approval := adminGet(replicas[2], "/approvals").Get("items.0.id").Str
	statuses := make([]int, 6)
	var all sync.WaitGroup
	for n := range statuses {
		all.Go(func() {
			statuses[n] = replicas[n%3].Admin.Do("POST", "/admin/approvals/"+approval, ct.Object{"approved": true}).Status
		})
	}
	all.Wait()
	slices.Sort(statuses)
	ct.Equal(t, "the statuses", fmt.Sprint(statuses), "[200 409 409 409 409 409]")
	ct.Equal(t, "the second task", replicas[1].Await(task.ID).State, "completed")
	ct.Equal(t, "effects", readFile(replicas[0], "effects"), "ran\nran\n")

	task = replicas[0].Say(appendLine)
	ct.Equal(t, "a newer message", replicas[1].Send(ct.Message{Text: "never mind", Context: task.Context}).State, "completed")
	ct.Equal(t, "the task that was in its way", replicas[2].Task(task.ID).State, "canceled")
}

func TestRunsGoOnAtAnotherReplica(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*ct.Agent){"kill": (*ct.Agent).Kill, "drain": (*ct.Agent).Stop} {
		t.Run(name, func(t *testing.T) {
			var stopped atomic.Bool
			replicas := ct.StartReplicas(t, 2, ct.Options{
				Binary: true, Workspace: map[string]string{}, Config: "tools: {builtin: [bash, read]}\nharness: {permissions: {read: ask}}",
				Script: func(r *fakemodel.Request) fakemodel.Reply {
					reply := ct.Obedient(r)
					reply.Stall = r.Last().Role == "tool" && !stopped.Load()
					return reply
				},
			})
			leaving, staying := replicas[0], replicas[1]
			working := leaving.Submit(ct.Message{Text: appendLine})
			awaitRequests(t, leaving, 2)
			turns := []ct.Task{
				staying.Submit(ct.Message{Text: "second", Context: working.Context}),
				leaving.Submit(ct.Message{Text: "third", Context: working.Context}),
			}
			parked := leaving.Say(`read {"path":"effects"}`)
			following := staying.Open("POST", "/", ct.Call("tasks/resubscribe", ct.Object{"id": working.ID}))
			stopped.Store(true)
			stop(leaving)

			ct.Equal(t, "the parked run", staying.Admin.Send(ct.Message{Text: "approve", Task: parked.ID}).Text, "ran\n")
			var last string
			for event := range ct.Events(following) {
				last = event.Get("result.status.state").Str
			}
			ct.Equal(t, "the end of a stream that was open all along", last, "completed")
			for _, turn := range turns {
				ct.Equal(t, "a queued run", staying.Await(turn.ID).State, "completed")
			}
			ct.Contains(t, "the last turn's history", recital(lastRequest(staying)).Text, "second third")
			ct.Equal(t, "effects", readFile(staying, "effects"), "ran\n")
		})
	}
}

// The replica here is not frozen, and never learns of the loss in any other way: only the fence stops it.
func TestAReplicaThatHasLostARunRecordsNothing(t *testing.T) {
	for name, prompt := range map[string]string{"the run": appendLine, "its child": hand("worker", appendLine)} {
		t.Run(name, func(t *testing.T) {
			reached, gate := make(chan struct{}, 2), make(chan struct{})
			agent := ct.StartReplicas(t, 1, ct.Options{
				Workspace: map[string]string{}, Config: "tools: {builtin: [bash]}\nagents: {worker: {description: Works., tools: [bash]}}",
				Script: func(r *fakemodel.Request) fakemodel.Reply {
					if r.LastUser() == appendLine {
						reached <- struct{}{}
						<-gate
					}
					return ct.Obedient(r)
				},
			})[0]
			url := agent.Env["DATABASE_URL"]
			task := agent.Submit(ct.Message{Text: prompt})
			<-reached
			dbtest.Exec(t, url, fmt.Sprintf(`UPDATE runs SET replica = %d`, dbtest.Connect(t, url).Replica()))
			var before, after int
			dbtest.Exec(t, url, `SELECT COUNT(*) FROM journal`, &before)
			close(gate)

			ct.Eventually(t, "the replica gives "+task.ID+" up", func() bool { return strings.Contains(agent.Output(), "a run has moved") })
			dbtest.Exec(t, url, `SELECT COUNT(*) FROM journal`, &after)
			ct.Equal(t, "rows of the journal", after, before)
			ct.Equal(t, "effects", readFile(agent, "effects"), "")
		})
	}
}

func TestReplicasShareTheDaysBudget(t *testing.T) {
	replicas := ct.StartReplicas(t, 3, ct.Options{Config: limits("cost_per_day: 1"), Script: costing(0.25, fakemodel.Say("Hello."))})
	var states []string
	for n := range 6 {
		states = append(states, replicas[n%3].Say("Hello").State)
	}
	ct.Equal(t, "the tasks", strings.Join(states, " "), "completed completed completed completed failed failed")
	ct.Equal(t, "the day's cost", adminGet(replicas[0], "/usage").Get("items.0.usage.cost").Float(), 1)
}

func TestADamagedRunHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	replicas := ct.StartReplicas(t, 2, ct.Options{
		Script: ct.Obedient, Workspace: map[string]string{}, Config: "tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}",
	})
	damaged := replicas[0].Say(appendLine)
	session := replicas[0].Say("first").Context // so that the sound run comes later in the sweep
	sound := replicas[0].Send(ct.Message{Text: appendLine, Context: session})
	dbtest.Exec(t, replicas[0].Env["DATABASE_URL"], `UPDATE journal SET entries = 'not JSON' WHERE run_id = '`+damaged.ID+`'`)
	replicas[0].Stop()
	ct.Equal(t, "the sound run", replicas[1].Admin.Send(ct.Message{Text: "approve", Task: sound.ID}).Text, "done")
}
