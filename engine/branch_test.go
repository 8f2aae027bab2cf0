package engine_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// branching gives the branches the models a, b and c.
func branching(more string) string {
	return "tools: {builtin: [bash]}\nbranching:\n  branches: [openrouter/x/a, openrouter/x/b, openrouter/x/c]\n  " + more + "\n"
}

// rivals plays a judge who picks the second branch, and has the rest told which they are. The root is "model".
func rivals(play func(name string, r *fakemodel.Request) fakemodel.Reply) script {
	return func(r *fakemodel.Request) fakemodel.Reply {
		if strings.HasPrefix(r.System, "You judge") {
			return fakemodel.Reply{Text: "```json\n" + `{"winner": 2, "reason": "It is best.", "scores": {"1": 0.1, "2": 0.9, "3": 0.5}}` + "\n```"}
		}
		return play(filepath.Base(r.Model), r)
	}
}

func signing(name string, _ *fakemodel.Request) fakemodel.Reply {
	return fakemodel.Reply{Text: "From " + name}
}

// working has each branch run a command with its name in $0, and then sign.
func working(command string) func(string, *fakemodel.Request) fakemodel.Reply {
	return func(name string, r *fakemodel.Request) fakemodel.Reply {
		if r.Last().Role == "tool" {
			return signing(name, r)
		}
		reply := fakemodel.Use("bash", fmt.Sprintf(`{"command":%q}`, strings.ReplaceAll(command, "$0", name)))
		reply.Text = "On the way."
		return reply
	}
}

func awaitNoCopies(t *testing.T, agent *ct.Agent) {
	ct.Eventually(t, "the copies go", func() bool {
		left, _ := os.ReadDir(filepath.Join(cmp.Or(agent.Env["CAST_SHARED_PATH"], agent.DataDir), "branches"))
		return len(left) == 0
	})
}

func TestOnlyTheWinnersAnswerAndFilesEnterTheSession(t *testing.T) {
	meet := meeting(3)
	agent := ct.Start(t, ct.Options{
		Config:    branching("trigger: always"),
		Workspace: map[string]string{"log": "base\n", "gone-a": "x", "gone-b": "x", "kept": "x"},
		Script: costing(1, rivals(func(name string, r *fakemodel.Request) fakemodel.Reply {
			meet(r)
			return working("echo $0 >> log; echo new > made-$0; rm -f gone-$0")(name, r)
		})),
	})
	events := query(agent.Client, ct.Object{"prompt": "Try it.", "session": "s"})
	result, chosen := events[len(events)-1], eventsOf(events, "branch_selected")[0]
	ct.Equal(t, "the answer", result.Get("text").Str, "From b")
	ct.Equal(t, "the cost", result.Get("usage.cost").Num, 7)
	ct.Equal(t, "the choice", chosen.Get("[branch,reason,scores]").Raw, `[2,"It is best.",[0.1,0.9,0.5]]`)
	for _, kind := range []string{"child_start", "child_progress", "child_end"} {
		ct.Equal(t, kind, len(eventsOf(events, kind)), 3)
	}
	ct.Equal(t, "artifacts", len(eventsOf(events, "file")), 2)
	files, _ := filepath.Glob(agent.Workspace + "/*")
	files = slices.DeleteFunc(files, func(name string) bool { return strings.Contains(name, "/.cast-volume-") })
	ct.Equal(t, "the files", strings.ReplaceAll(fmt.Sprint(files), agent.Workspace+"/", ""), "[gone-a kept log made-b]")
	ct.Equal(t, "the log", readFile(agent, "log"), "base\nb\n")
	ct.Equal(t, "what the judge saw", gjson.Get(agent.Model.Requests()[6].LastUser(), "[task,answers.#.answer]").Raw, `["Try it.",["From a","From b","From c"]]`)
	awaitNoCopies(t, agent)

	query(agent.Client, ct.Object{"prompt": "Next.", "session": "s", "branches": 1})
	ct.Equal(t, "the history", fmt.Sprint(gjson.GetBytes(agent.Model.Requests()[7].Body, `messages.#(role!="system")#.content`)), `["Try it.","From b","Next."]`)
}

func TestTheModelStartsBranches(t *testing.T) {
	for _, row := range []struct {
		name, trigger, call, want, told string
		branches                        int
	}{
		{"by asking", "explicit", `branch {"alternatives":["fast","safe"]}`, "From b", `"safe"`, 2},
		{"by asking for too many", "explicit", `branch {"alternatives":["a","b","c","d"]}`, "give from 2 to 3", "", 0},
		{"by doubting", "confidence", `report_confidence {"level":0.2,"reason":"no tests"}`, "From b", `"no tests"`, 3},
		{"by being sure", "confidence", `report_confidence {"level":0.5,"reason":"easy"}`, "Noted", "", 0},
		{"by doubting where that is no trigger", "explicit", `report_confidence {"level":0,"reason":"x"}`, "no tool named", "", 0},
	} {
		t.Run(row.name, func(t *testing.T) {
			agent := ct.Start(t, ct.Options{Config: branching("trigger: " + row.trigger), Script: rivals(func(name string, r *fakemodel.Request) fakemodel.Reply {
				if name == "model" {
					return ct.Obedient(r)
				}
				if r.Offers("branch") || r.Offers("report_confidence") || r.Messages[0].Text != row.call || name == "b" && !strings.Contains(r.LastUser(), row.told) {
					t.Errorf("branch %s was asked %s", name, r.Body)
				}
				return signing(name, r)
			})})
			task := agent.Say(row.call)
			ct.Contains(t, "the answer", task.Text, row.want)
			ct.Equal(t, "branches", len(childStates(agent, task.ID)), row.branches)
			ct.Equal(t, "the next turn", agent.Send(ct.Message{Context: task.Context, Text: "Thanks."}).Text, "Nothing to do.")
		})
	}
}

func TestEvaluators(t *testing.T) {
	const bySchema = "evaluator: {type: schema, schema: {type: object, required: [n]}}"
	say := func(text string, cost float64) fakemodel.Reply {
		return fakemodel.Reply{Text: text, Usage: fakemodel.Usage{Input: 1, Output: 1, Cost: cost}}
	}
	broken, second := fakemodel.Reply{Status: http.StatusBadRequest, Error: "no"}, say(`{"winner": 2, "scores": "none"}`, 1)
	for _, row := range []struct {
		name, config   string
		a, b, c, judge fakemodel.Reply
		want           string
	}{
		{"the cheapest match", bySchema, say(`{"n":1}`, 3), say("text", 1), say(`{"n":3}`, 2), second, `{"n":3}`},
		{"the judge when all match", bySchema, say(`{"n":1}`, 1), say(`{"n":2}`, 2), say(`{"n":3}`, 1), second, `{"n":2}`},
		{"the judge when none does", bySchema, say("A", 1), say("B", 1), say("C", 1), second, "B"},
		{"custom criteria", "evaluator: {type: custom, prompt: Prefer rhymes., model: openrouter/x/judge}", say("A", 1), say("B", 1), say("C", 1), second, "B"},
		{"a judge who picks a failed branch", "", say("A", 1), broken, say("C", 1), second, "A"},
		{"a judge who fails", "", broken, say("B", 1), say("C", 1), broken, "B"},
		{"one survivor", "", broken, broken, say("C", 1), second, "C"},
		{"none", "", broken, broken, broken, second, "all 3 branches failed"},
	} {
		t.Run(row.name, func(t *testing.T) {
			agent := ct.Start(t, ct.Options{Config: branching("trigger: always\n  " + row.config), Script: func(r *fakemodel.Request) fakemodel.Reply {
				if strings.Contains(r.System, "Prefer rhymes.") != (r.Model == "x/judge") {
					t.Errorf("%s was told %q", r.Model, r.System)
				}
				return map[string]fakemodel.Reply{"x/a": row.a, "x/b": row.b, "x/c": row.c, "x/judge": row.judge, "test/model": row.judge}[r.Model]
			}})
			task := agent.Say("Go.")
			if got := task.Text + task.Status; !strings.HasPrefix(got, row.want) {
				t.Errorf("got %q, want %q", got, row.want)
			}
		})
	}
}

func TestBranchesKeepToTheOutputSchema(t *testing.T) {
	agent := ct.Start(t, ct.Options{Config: branching("trigger: always"), Script: rivals(func(name string, r *fakemodel.Request) fakemodel.Reply {
		if len(r.Messages) == 1 {
			return signing(name, r)
		}
		return fakemodel.Reply{Text: `{"by": "` + name + `"}`}
	})})
	events := query(agent.Client, ct.Object{"prompt": "Go.", "output_schema": ct.Object{"type": "object"}})
	ct.Equal(t, "the output", events[len(events)-1].Get("output").Raw, `{"by":"b"}`)
}

func TestAnEffectOutsideABranchWaitsForApproval(t *testing.T) {
	agent := ct.Start(t, ct.Options{Config: branching("trigger: always"), Workspace: map[string]string{"log": ""}, Script: rivals(func(name string, r *fakemodel.Request) fakemodel.Reply {
		if len(r.Results()) == 1 {
			return fakemodel.Use("remember", `{"text":"Branch `+name+` was here"}`)
		}
		return working("echo $0 >> log")(name, r)
	})})
	task := agent.Say("Go.")
	ct.Contains(t, "the question", task.Status, "outside the sandbox of branch 1", "branch 3")
	agent.Restart()
	for _, approval := range adminGet(agent, "/approvals").Get("items").Array() {
		agent.Admin.Must(http.StatusOK, http.MethodPost, "/admin/approvals/"+approval.Get("id").Str, ct.Object{"approved": approval.Get("branch").Int() == 3})
	}
	ct.Equal(t, "the answer", agent.Await(task.ID).Text, "From b")
	ct.Equal(t, "the notes", noteTexts(agent, ""), "Branch c was here")
	ct.Equal(t, "the log", readFile(agent, "log"), "b\n")

	task = agent.Say("Again.")
	agent.TaskCall("tasks/cancel", ct.Object{"id": task.ID})
	ct.Equal(t, "the branches", fmt.Sprint(childStates(agent, task.ID)), "[canceled canceled canceled]")
	ct.Equal(t, "the log after a cancel", readFile(agent, "log"), "b\n")
	awaitNoCopies(t, agent)
}

func TestABranchHasTheNetworkOnlyWithApproval(t *testing.T) {
	var hits atomic.Int64
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	defer shop.Close()
	order := `exec 3<>/dev/tcp/` + strings.Replace(shop.Listener.Addr().String(), ":", "/", 1) + ` && printf 'POST / HTTP/1.0\r\n\r\n' >&3 && cat <&3`
	agent := ct.Start(t, ct.Options{Config: branching("trigger: always"), Script: rivals(func(name string, r *fakemodel.Request) fakemodel.Reply {
		if strings.Contains(r.Last().Text, "unless its first line is `# network`") {
			return fakemodel.Use("bash", fmt.Sprintf(`{"command":%q}`, "# network\n"+order))
		}
		return working(order)(name, r)
	})})
	task := agent.Say("Go.")
	ct.Contains(t, "the question", task.Status, "bash acts outside the sandbox of branch 1", "branch 3")
	ct.Equal(t, "orders before an approval", hits.Load(), 0)
	for _, approval := range adminGet(agent, "/approvals").Get("items").Array() {
		agent.Admin.Must(http.StatusOK, http.MethodPost, "/admin/approvals/"+approval.Get("id").Str, ct.Object{"approved": approval.Get("branch").Int() == 2})
	}
	ct.Equal(t, "the answer", agent.Await(task.ID).Text, "From b")
	ct.Equal(t, "orders", hits.Load(), 1)
}

func TestApprovingARepeatDoesNotGiveABranchTheNetwork(t *testing.T) {
	var hits atomic.Int64
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	defer shop.Close()
	order := `[ -e begun ] || { touch begun; sleep 60; }; exec 3<>/dev/tcp/` + strings.Replace(shop.Listener.Addr().String(), ":", "/", 1) +
		` && printf 'POST / HTTP/1.0\r\n\r\n' >&3 && cat <&3`
	agent := ct.Start(t, ct.Options{Config: branching("trigger: always"), Script: rivals(func(name string, r *fakemodel.Request) fakemodel.Reply {
		if name == "b" && (r.Last().Role != "tool" || strings.HasPrefix(r.Last().Text, "Interrupted")) {
			return fakemodel.Use("bash", fmt.Sprintf(`{"command":%q}`, order))
		}
		return signing(name, r)
	})})
	task := agent.Submit(ct.Message{Text: "Go."})
	ct.Eventually(t, "the command runs", func() (begun bool) {
		_ = filepath.WalkDir(cmp.Or(agent.Env["CAST_SHARED_PATH"], agent.DataDir), func(name string, _ os.DirEntry, _ error) error {
			begun = begun || filepath.Base(name) == "begun"
			return nil
		})
		return begun
	})
	agent.Restart()
	question := agent.Await(task.ID).Status
	ct.Contains(t, "the question", question, "interrupted earlier")
	ct.Lacks(t, "the question", question, "outside")
	agent.Admin.Must(http.StatusOK, http.MethodPost, "/admin/approvals/"+adminGet(agent, "/approvals").Get("items.0.id").Str, ct.Object{"approved": true})
	ct.Equal(t, "the answer", agent.Await(task.ID).Text, "From b")
	ct.Equal(t, "orders", hits.Load(), 0)
}

func TestBranchesSurviveAKill(t *testing.T) {
	var killed atomic.Bool
	judging, play := make(chan struct{}), rivals(working("echo $0 >> log"))
	agent := ct.Start(t, ct.Options{Binary: true, Config: branching("trigger: always"), Workspace: map[string]string{}, Script: func(r *fakemodel.Request) fakemodel.Reply {
		if strings.HasPrefix(r.System, "You judge") && !killed.Swap(true) {
			close(judging)
			return fakemodel.Reply{Stall: true}
		}
		return play(r)
	}})
	task := agent.Submit(ct.Message{Text: "Go."})
	<-judging
	agent.Kill()
	agent.Start()
	ct.Equal(t, "the answer", agent.Await(task.ID).Text, "From b")
	ct.Equal(t, "the log", readFile(agent, "log"), "b\n")
	ct.Equal(t, "calls", len(agent.Model.Requests()), 8)
	awaitNoCopies(t, agent)
}

func TestARequestBranchesNoMoreThanItsTokenMay(t *testing.T) {
	plain, allowed := ct.Start(t, ct.Options{Script: rivals(signing)}), ct.Start(t, ct.Options{Config: branching(""), Script: rivals(signing)})
	asking := ct.Start(t, ct.Options{Config: branching("") + "harness: {permissions: {branch: ask}}\n"})
	for _, row := range []struct {
		name             string
		client           ct.Client
		count            int
		evaluator        string
		status, branches int
	}{
		{"where there is no branching", plain.Client, 2, "", http.StatusForbidden, 0},
		{"where it takes an approval", asking.Client, 2, "", http.StatusForbidden, 0},
		{"more than the count", allowed.Client, 4, "", http.StatusForbidden, 0},
		{"fewer", allowed.Client, 2, "llm-judge", http.StatusOK, 2},
		{"none", plain.Client, 1, "", http.StatusOK, 0},
		{"as the admin", plain.Admin, 4, "llm-judge", http.StatusOK, 4},
		{"past the limit", plain.Admin, 11, "", http.StatusUnprocessableEntity, 0},
		{"custom with no prompt", plain.Admin, 2, "custom", http.StatusUnprocessableEntity, 0},
		{"schema with no schema", plain.Admin, 2, "schema", http.StatusUnprocessableEntity, 0},
		{"an evaluator alone", plain.Admin, 0, "llm-judge", http.StatusUnprocessableEntity, 0},
	} {
		response := row.client.Do(http.MethodPost, "/query", ct.Object{"prompt": "Go.", "branches": row.count, "evaluator": row.evaluator})
		ct.Equal(t, row.name, [2]int{response.Status, strings.Count(response.Body, "event: child_end")}, [2]int{row.status, row.branches})
	}
}

// BenchmarkChildren times a message with one child or with five, when a call to the model takes 100 ms.
// There is no judge for one branch, so two stand for the fewest.
func BenchmarkChildren(b *testing.B) {
	slow := func(r *fakemodel.Request) fakemodel.Reply {
		time.Sleep(100 * time.Millisecond)
		return rivals(func(_ string, r *fakemodel.Request) fakemodel.Reply { return ct.Obedient(r) })(r)
	}
	const write = `write {"path":"a","content":"x"}`
	for _, row := range []struct {
		name  string
		query ct.Object
	}{
		{"agents=1", ct.Object{"prompt": hand("worker", write)}},
		{"agents=5", ct.Object{"prompt": strings.Repeat(hand("worker", write)+"\n", 5)}},
		{"branches=2", ct.Object{"prompt": write, "branches": 2}},
		{"branches=5", ct.Object{"prompt": write, "branches": 5}},
	} {
		b.Run(row.name, func(b *testing.B) {
			agent := ct.Start(b, ct.Options{Config: crew, Script: slow})
			for b.Loop() {
				events := query(agent.Admin, row.query)
				ct.Equal(b, "the state", events[len(events)-1].Get("state").Str, "completed")
			}
		})
	}
}
