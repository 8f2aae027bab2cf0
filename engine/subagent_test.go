package engine_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

const crew = `tools: {builtin: [read, write, bash]}
agents:
  reader: {description: Reads, instructions: You read., model: openrouter/test/small, tools: [read]}
  worker: {description: Works, instructions: You work.}
  boss: {description: Leads, tools: [boss, worker, read, bash]}
`

// hand is the line that has an obedient model give a sub-agent the lines as its task.
func hand(agent string, lines ...string) string {
	return agent + ` {"task":` + strconv.Quote(strings.Join(lines, "\n")) + "}"
}

func bash(command string) string { return `bash {"command":` + strconv.Quote(command) + "}" }

func startCrew(t *testing.T, config string, options ct.Options) *ct.Agent {
	options.Config = crew + config
	if options.Script == nil {
		options.Script = ct.Obedient
	}
	return ct.Start(t, options)
}

func adminGet(agent *ct.Agent, path string) ct.Response {
	agent.T.Helper()
	return agent.Admin.Must(http.StatusOK, http.MethodGet, "/admin"+path, nil)
}

// childStates lists the state of each run below one, depth first.
func childStates(agent *ct.Agent, run string) (states []string) {
	for _, child := range adminGet(agent, "/runs/"+run).Get("children.#.id").Array() {
		states = append(append(states, adminGet(agent, "/runs/"+child.Str).Get("state").Str), childStates(agent, child.Str)...)
	}
	return states
}

func query(client ct.Client, body ct.Object) []gjson.Result {
	return slices.Collect(ct.Events(client.Open(http.MethodPost, "/query", body)))
}

func eventsOf(events []gjson.Result, kind string) []gjson.Result {
	return slices.DeleteFunc(slices.Clone(events), func(e gjson.Result) bool { return e.Get("type").Str != kind })
}

// meeting holds each caller until n have come, so it passes only if they run side by side.
func meeting(n int) func(*fakemodel.Request) {
	var come atomic.Int64
	full := make(chan struct{})
	return func(r *fakemodel.Request) {
		if come.Add(1) == int64(n) {
			close(full)
		}
		select {
		case <-full:
		case <-r.Context.Done():
		}
	}
}

func TestASubAgentHasItsOwnPromptModelAndTools(t *testing.T) {
	agent := startCrew(t, "harness: {principles: [Be kind]}\n", ct.Options{})
	task := agent.Say(hand("worker", `write {"path":"a.txt","content":"shared"}`))
	ct.Equal(t, "the file", task.JSON.Get(`artifacts.#(name=="a.txt")#|#`).Int(), 1)
	task = agent.Send(ct.Message{Context: task.Context, Text: hand("reader", `read {"path":"a.txt"}`, bash("echo no"))})
	ct.Contains(t, "the answer", task.Text, "shared", "Not run: bash")

	requests := agent.Model.Requests()
	worker, reader := requests[1], requests[5]
	ct.Equal(t, "the reader's model", reader.Model, "test/small")
	ct.Equal(t, "its prompt", reader.System, "You read.\n\n## Principles\n\n- Be kind")
	ct.Equal(t, "its tools", fmt.Sprint(reader.ToolNames()), "[read]")
	ct.Equal(t, "its messages", len(reader.Messages), 1)
	ct.Equal(t, "the worker's tools", fmt.Sprint(worker.ToolNames()), "[read write bash remember recall forget]")
}

func TestSubAgentsRunSideBySideWithinOnePlace(t *testing.T) {
	meet := meeting(5)
	agent := startCrew(t, "", ct.Options{Env: map[string]string{"CAST_MAX_RUNS": "1"}, Script: func(r *fakemodel.Request) fakemodel.Reply {
		if r.System == "You work." {
			meet(r)
		}
		return ct.Obedient(r)
	}})
	events := query(agent.Client, ct.Object{"prompt": strings.Repeat(hand("worker", "rest")+"\n", 5)})
	ct.Equal(t, "starts", len(eventsOf(events, "child_start")), 5)
	ct.Equal(t, "ends", len(eventsOf(events, "child_end")), 5)
	ct.Equal(t, "answers", strings.Count(events[len(events)-1].Get("text").Str, "Nothing to do."), 5)
}

func TestAChildIsFoundOnlyThroughItsParentAndCountsOnce(t *testing.T) {
	agent := startCrew(t, "", ct.Options{Script: costing(1, ct.Obedient)})
	task := agent.Say(hand("boss", hand("worker", "remember: the moon is cheese")))
	run := adminGet(agent, "/runs/"+task.ID)
	boss := adminGet(agent, "/runs/"+run.Get("children.0.id").Str)
	ct.Equal(t, "the parent", boss.Get("parent").Str, task.ID)
	ct.Equal(t, "the timeline's link", run.Get(`timeline.#(kind=="tool").child`).Str, boss.Get("id").Str)
	ct.Equal(t, "the boss's cost", boss.Get("usage.cost").Num, 3)
	ct.Equal(t, "the listed costs", adminGet(agent, "/runs").Get("items.#.usage.cost").Raw, "[5]")
	ct.Equal(t, "the session's cost", adminGet(agent, "/sessions/"+task.Context).Get("usage.cost").Num, 5)
	ct.Equal(t, "the day's cost", adminGet(agent, "/usage").Get("items.0.usage.cost").Num, 5)
	ct.Equal(t, "the activity", adminGet(agent, "/activity").Get("total.[runs,known_cost]").Raw, "[1,5]")
	ct.Equal(t, "tasks", agent.RPC("ListTasks", ct.Object{}).Get("result.tasks.#").Int(), 1)
	ct.Equal(t, "sessions", adminGet(agent, "/sessions").Get("items.#").Int(), 1)
	ct.Equal(t, "notes", noteTexts(agent, ""), "")

	export := adminGet(agent, "/sessions/"+task.Context+"/export")
	ct.Equal(t, "exported messages", export.Get("messages.#").Int(), 4)
	ct.Equal(t, "exported children", export.Get("children.#.agent").Raw, `["boss","worker"]`)
	agent.Admin.Must(http.StatusCreated, http.MethodPost, "/admin/sessions/import", []byte(export.Body), "Content-Type", "application/json")
	fork := agent.Admin.Must(http.StatusCreated, http.MethodPost, "/admin/sessions/"+task.Context+"/fork", ct.Object{})
	ct.Equal(t, "a fork's cost", adminGet(agent, "/sessions/"+fork.Get("id").Str).Get("usage.cost").Num, 0)

	agent.Restart()
	agent.Send(ct.Message{Context: task.Context, Text: "Again."})
	ct.Equal(t, "the history", len(lastRequest(agent).Messages), 5)
	agent.Admin.Must(http.StatusNoContent, http.MethodDelete, "/admin/sessions/"+task.Context, nil)
	agent.Admin.Must(http.StatusNotFound, http.MethodGet, "/admin/runs/"+boss.Get("children.0.id").Str, nil)
}

func TestAChildHasNoMoreThanItsParent(t *testing.T) {
	agent := startCrew(t, "", ct.Options{Workspace: map[string]string{}})
	write := `write {"path":"a","content":"x"}`
	ct.Contains(t, "under a parent without it", agent.Say(hand("boss", hand("worker", write))).Text, "Not run: write")
	events := query(agent.Client, ct.Object{"prompt": hand("worker", write), "allowed_tools": []string{"worker", "read"}})
	ct.Contains(t, "under a narrow request", events[len(events)-1].Get("text").Str, "Not run: write")
	ct.Equal(t, "the file", readFile(agent, "a"), "")

	for _, patch := range []string{`{"harness":{"permissions":{"write":"deny"}}}`, `{"agents":{"worker":{"tools":["read"]}}}`} {
		var tighten sync.Once
		agent = startCrew(t, "", ct.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
			if r.System == "You work." {
				tighten.Do(func() {
					agent.Admin.Must(http.StatusOK, http.MethodPatch, "/admin/agent", []byte(patch), "Content-Type", "application/json")
				})
			}
			return ct.Obedient(r)
		}})
		ct.Contains(t, "after "+patch, agent.Say(hand("worker", write)).Text, "Not run: write")
	}
}

func TestTheTreeIsBounded(t *testing.T) {
	agent := startCrew(t, "", ct.Options{})
	task := agent.Say(hand("boss", hand("boss", hand("boss", hand("boss", "rest")))))
	ct.Contains(t, "too deep", task.Text, "at most 3 deep")
	ct.Equal(t, "runs below", len(childStates(agent, task.ID)), 3)
	task = agent.Say(strings.Repeat(hand("boss", strings.Repeat(hand("worker", "rest")+"\n", 10))+"\n", 10))
	ct.Equal(t, "refusals", strings.Count(task.Text, "at most 100"), 10)
}

func TestChildrenShareTheBudget(t *testing.T) {
	agent := startCrew(t, "harness: {limits: {cost_per_run: 4}}\n", ct.Options{Script: costing(1, func(r *fakemodel.Request) fakemodel.Reply {
		if r.System == "You work." {
			return fakemodel.Use("read", `{"path":"a"}`)
		}
		return ct.Obedient(r)
	})})
	task := agent.Say(hand("boss", hand("worker", "go on")))
	ct.Contains(t, "the reason", task.Status, "cost_per_run")
	ct.Equal(t, "calls", len(agent.Model.Requests()), 4)
	ct.Equal(t, "the cost", adminGet(agent, "/runs/"+task.ID).Get("usage.cost").Num, 4)
}

func TestAChildsApprovalIsTheRootsAndSurvivesARestart(t *testing.T) {
	agent := startCrew(t, "harness: {permissions: {bash: ask}}\n", ct.Options{Binary: true, Workspace: map[string]string{}})
	task := agent.Say(hand("boss", hand("worker", bash("echo deep >> log"))) + "\n" + hand("worker", bash("echo denied >> log")) + "\n" + hand("reader", "rest"))
	ct.Equal(t, "the state", task.State, "input-required")
	ct.Contains(t, "the question", task.Status, "echo deep", "echo denied")

	agent.Restart()
	waiting := adminGet(agent, "/approvals")
	ct.Equal(t, "the runs that wait", waiting.Get("items.#.run").Raw, fmt.Sprintf("[%q,%[1]q]", task.ID))
	ct.Equal(t, "who asks", waiting.Get("items.#.agent").Raw, `["worker","worker"]`)
	child := agent.Task(adminGet(agent, "/runs/"+task.ID).Get(`children.#(agent=="worker").id`).Str)
	agent.Admin.Must(http.StatusConflict, http.MethodPost, "/admin/approvals/"+child.JSON.Get("status.message.parts.1.data.approvals.0.id").Str, ct.Object{"approved": true})
	agent.Must(http.StatusConflict, http.MethodPost, "/runs/"+child.ID+"/cancel", nil)

	agent.Admin.Must(http.StatusOK, http.MethodPost, "/admin/approvals/"+waiting.Get("items.0.id").Str, ct.Object{"approved": true})
	agent.Kill()
	agent.Start()
	agent.Admin.Must(http.StatusOK, http.MethodPost, "/admin/approvals/"+waiting.Get("items.1.id").Str, ct.Object{"approved": false, "reason": "not that"})
	ct.Contains(t, "the answer", agent.Await(task.ID).Text, "Reason: not that", "Nothing to do.")
	ct.Equal(t, "the effects", readFile(agent, "log"), "deep\n")
	ct.Equal(t, "the children", fmt.Sprint(childStates(agent, task.ID)), "[completed completed completed completed]")
	ct.Equal(t, "audited", adminGet(agent, "/audit").Get(`items.#(action%"approval.*")#|#`).Int(), 2)
	events := slices.Collect(ct.Events(agent.Open(http.MethodGet, "/runs/"+task.ID+"/events", nil)))
	ct.Equal(t, "approval events", fmt.Sprint(eventsOf(events, "approval")[0].Get("tool"), len(eventsOf(events, "approval")), len(eventsOf(events, "decision"))), "bash 2 2")
}

func TestWaitingForAChildsApprovalTakesNobodysTime(t *testing.T) {
	agent := startCrew(t, "harness: {permissions: {read: ask}, limits: {timeout: 1500ms}}\n", ct.Options{Env: map[string]string{"CAST_APPROVAL_TIMEOUT": "1600ms"}})
	events := query(agent.Client, ct.Object{"prompt": hand("boss", hand("worker", `read {"path":"a"}`))})
	result := events[len(events)-1]
	ct.Equal(t, "the state", result.Get("state").Str, "completed")
	ct.Contains(t, "the answer", result.Get("text").Str, "nobody approved it")
}

func TestChildrenEndWithTheirParent(t *testing.T) {
	agent := startCrew(t, "harness: {permissions: {read: ask}}\n", ct.Options{Workspace: map[string]string{}})
	working := agent.Submit(ct.Message{Text: hand("boss", hand("worker", bash("echo > begun; sleep 60")))})
	awaitFile(t, agent, "begun")
	agent.TaskCall("tasks/cancel", ct.Object{"id": working.ID})
	ct.Equal(t, "those at work", fmt.Sprint(childStates(agent, working.ID)), "[canceled canceled]")

	parked := agent.Say(hand("boss", hand("worker", `read {"path":"a"}`)))
	agent.Restart()
	ct.Equal(t, "a newer message", agent.Send(ct.Message{Context: parked.Context, Text: "Never mind."}).State, "completed")
	ct.Equal(t, "those parked", fmt.Sprint(childStates(agent, parked.ID)), "[canceled canceled]")
	ct.Equal(t, "approvals", adminGet(agent, "/approvals").Get("items.#").Int(), 0)
}

func TestAKilledParentGoesOnWaitingForTheSameChild(t *testing.T) {
	var killed atomic.Bool
	agent := startCrew(t, "", ct.Options{Binary: true, Workspace: map[string]string{}, Script: func(r *fakemodel.Request) fakemodel.Reply {
		if r.System == "You work." && len(r.Results()) == 1 {
			return fakemodel.Use("bash", `{"command":"echo > second"}`)
		}
		if r.System == "You work." && len(r.Results()) == 2 && !killed.Load() {
			return fakemodel.Reply{Stall: true}
		}
		return ct.Obedient(r)
	}})
	task := agent.Submit(ct.Message{Text: hand("boss", hand("worker", bash("echo once >> log; echo ran")))})
	awaitFile(t, agent, "second")
	agent.Kill()
	killed.Store(true)
	agent.Start()
	ct.Contains(t, "the answer", agent.Await(task.ID).Text, "ran")
	ct.Equal(t, "the effects", readFile(agent, "log"), "once\n")
	ct.Equal(t, "the children", fmt.Sprint(childStates(agent, task.ID)), "[completed completed]")
}
