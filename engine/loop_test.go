package engine_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// recital answers with every user message so far, and stalls on "wait".
func recital(r *fakemodel.Request) fakemodel.Reply {
	var said []string
	for _, m := range r.Messages {
		if m.Role == "user" {
			said = append(said, strings.Fields(m.Text)...)
		}
	}
	return fakemodel.Reply{Text: strings.Join(said, " "), Stall: said[len(said)-1] == "wait"}
}

func awaitRequests(t *testing.T, agent *ct.Agent, n int) {
	t.Helper()
	ct.Eventually(t, "the model is asked", func() bool { return len(agent.Model.Requests()) >= n })
}

func TestASessionOutlivesTheServer(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: recital, Config: "harness: {principles: [Be brief]}"})
	first := agent.Say("one")
	ct.Equal(t, "another session", agent.Say("other").Text, "other")
	ct.Equal(t, "second turn", agent.Send(ct.Message{Text: "two", Context: first.Context}).Text, "one two")
	agent.Restart()
	ct.Equal(t, "stored task", agent.Task(first.ID).JSON.Raw, first.JSON.Raw)
	ct.Equal(t, "third turn", agent.Send(ct.Message{Text: "three", Context: first.Context}).Text, "one two three")
	ct.Contains(t, "system prompt", agent.Model.Requests()[0].System, "You are under test.", "Be brief")
}

func TestRunsOfASessionTakeTurns(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: recital})
	var all sync.WaitGroup
	var lengths sync.Map
	for i := range 20 {
		all.Go(func() {
			answer := agent.Send(ct.Message{Text: fmt.Sprint(i), Context: "shared"}).Text
			if _, twice := lengths.LoadOrStore(len(strings.Fields(answer)), true); twice {
				t.Errorf("two runs had a history of the same length: %s", answer)
			}
		})
	}
	all.Wait()
}

func TestCancel(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: recital})
	running := agent.Submit(ct.Message{Text: "wait", Context: "c"})
	queued := agent.Submit(ct.Message{Text: "never", Context: "c"})
	last := agent.Submit(ct.Message{Text: "last", Context: "c"})
	awaitRequests(t, agent, 1)

	ct.Equal(t, "queued", agent.TaskCall("tasks/cancel", ct.Object{"id": queued.ID}).State, "canceled")
	ct.Equal(t, "still queued", agent.Task(last.ID).State, "submitted")
	ct.Equal(t, "running", agent.TaskCall("tasks/cancel", ct.Object{"id": running.ID}).State, "canceled")
	<-agent.Model.Requests()[0].Context.Done()
	ct.Equal(t, "the next run", agent.Await(last.ID).Text, "wait last")
}

func TestCancelLeavesAHistoryThatProvidersTake(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: ct.Obedient, Config: "tools: {builtin: [bash, write]}", Workspace: map[string]string{}})
	task := agent.Submit(ct.Message{Text: `bash {"command":"touch started; sleep 600"}` + "\n" + `write {"path":"a","content":"b"}`})
	awaitFile(t, agent, "started")
	agent.TaskCall("tasks/cancel", ct.Object{"id": task.ID})
	ct.Equal(t, "next turn", agent.Send(ct.Message{Text: "hello", Context: task.Context}).State, "completed")
	ct.Equal(t, "the call after the canceled one", readFile(agent, "a"), "")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	agent := ct.Start(t, ct.Options{
		Config: "tools: {builtin: [glob]}\nharness: {limits: {max_turns: 3}}",
		Script: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Use("glob", `{"pattern":"*"}`) },
	})
	task := agent.Say("loop")
	ct.Equal(t, "state", task.State, "failed")
	ct.Contains(t, "reason", task.Status, "harness.limits.max_turns")
	ct.Equal(t, "model calls", len(agent.Model.Requests()), 3)
	agent.Send(ct.Message{Text: "the model checks this history", Context: task.Context})

	agent = ct.Start(t, ct.Options{Config: "harness: {limits: {timeout: 1s}}", Script: recital})
	ct.Contains(t, "reason", agent.Say("wait").Status, "harness.limits.timeout")
}

func TestCallsRunSideBySideAndAnswerInOrder(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: ct.Obedient, Config: "tools: {builtin: [bash, write, read]}"})
	// The first command ends only once the second has run.
	task := agent.Say(`bash {"command":"until [ -e go ]; do sleep 0.01; done; printf first"}
		bash {"command":"touch go; printf second"}
		write {"path":"a","content":"third"}
		read {"path":"a"}
		nonesuch {}
		read {"path":`)
	lines := strings.Split(task.Text, "\n")
	ct.Equal(t, "results", fmt.Sprint(len(lines), lines[0], lines[1], lines[3]), "6firstsecondthird")
	ct.Contains(t, "unknown tool", lines[4], "no tool named")
	ct.Contains(t, "broken arguments", lines[5], "Not run")
}

func TestBusyServerSaysWhenToComeBack(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: recital, Env: map[string]string{"CAST_MAX_RUNS": "1"}})
	for range 20 {
		agent.Say("one at a time is never too many")
	}
	slow := agent.Submit(ct.Message{Text: "wait"})
	refused := agent.RPC("message/send", ct.Message{Text: "hi"}.Params())
	ct.Equal(t, "status", refused.Status, 429)
	ct.Equal(t, "Retry-After", refused.Header.Get("Retry-After"), "1")
	agent.TaskCall("tasks/cancel", ct.Object{"id": slow.ID})
	ct.Equal(t, "afterwards", agent.Say("hi").State, "completed")
}

func TestATruncatedAnswerSaysSo(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Once upon", Truncated: true} }})
	ct.Contains(t, "status", agent.Say("a story").Status, "cut short")
}

func TestSecretsAreMasked(t *testing.T) {
	agent := ct.Start(t, ct.Options{
		Script: ct.Obedient, Config: "tools: {builtin: [read]}",
		Workspace: map[string]string{"leak.txt": "key=" + ct.ModelKey + " token=" + ct.AdminToken},
	})
	task := agent.Say("My token is " + ct.AuthToken + "\n" + `read {"path":"leak.txt"}`)
	ct.Equal(t, "answer", task.Text, "key=[secret] token=[secret]")
	agent.Stop()
	everywhere := agent.Output() + string(agent.Model.Requests()[1].Body) + readFile(agent, agent.DataDir+"/cast.db")
	ct.Contains(t, "the database", everywhere, task.ID)
	ct.Lacks(t, "the log, the prompt and the database", everywhere, ct.ModelKey, ct.AdminToken, ct.AuthToken)
}
