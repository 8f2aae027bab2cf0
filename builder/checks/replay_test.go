package checks_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// startShop runs an agent whose tool counts its calls, and whose model adds to them as its instructions say.
func startShop(t *testing.T, config string) (*casttest.Agent, *atomic.Int64) {
	t.Helper()
	var calls atomic.Int64
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		w.Header().Set("Connection", "close")
		_, _ = w.Write([]byte("shipped " + r.URL.Query().Get("id")))
	}))
	t.Cleanup(shop.Close)
	return casttest.Start(t, casttest.Options{
		Config: "tools: {custom: [tools/order.yaml], builtin: [read, write]}\n" + config,
		Files: map[string]string{"tools/order.yaml": "name: order\ndescription: Finds an order.\n" +
			"parameters: {type: object, properties: {id: {type: string}}}\nrequest: {url: '" + shop.URL + "/?id={id}'}"},
		Script: func(r *fakemodel.Request) fakemodel.Reply {
			reply := casttest.Obedient(r)
			if _, id, found := strings.Cut(r.System, "Also order "); found && reply.Calls != nil {
				reply.Calls = append(reply.Calls, fakemodel.Call{Name: "order", Arguments: `{"id":"` + id + `"}`})
			}
			return reply
		},
	}), &calls
}

func TestReplayShowsWhatChangedAndRunsNothing(t *testing.T) {
	a, calls := startShop(t, "")
	first := a.Say("Good morning")
	a.Send(casttest.Message{Context: first.Context, Text: `order {"id":"private-7"}`})
	replay := func() casttest.Response { return check(a, `{"replay": true}`) }

	same := replay().Get("replay.0")
	casttest.Equal(t, "changed", same.Get("changed").Raw, "[]")
	casttest.Equal(t, "the outcome", same.Get("turns.1.after.calls.0.outcome").Str, "replayed")
	casttest.Equal(t, "tokens", same.Get("usage_after").Raw, same.Get("usage_before").Raw)

	instruct(a, "Also order 9")
	casttest.Equal(t, "changed", replay().Get("replay.0.turns.#.changed").Raw, `[[],["tools","answer"]]`)
	text := a.Admin.Must(http.StatusOK, http.MethodPost, "/admin/checks/text", `{"recent": 1}`).Body
	casttest.Contains(t, "the text", text, `+ calls: order {"id":"private-7"} (replayed), order {"id":"9"} (held)`, "1 of 1 replayed session changed")

	instruct(a, "As before.")
	a.Admin.Must(http.StatusOK, http.MethodPatch, "/admin/agent", `{"harness": {"permissions": {"order": "deny"}}}`)
	release := a.Admin.Must(http.StatusCreated, http.MethodPost, "/admin/releases", `{"version": "1.1", "replay": true}`)
	casttest.Equal(t, "changed", release.Get("report.replay.0.changed").Raw, `["denials","answer"]`)
	casttest.Lacks(t, "the release", release.Body, "private-7", "Good morning")

	casttest.Equal(t, "calls of the tool", calls.Load(), 1)
	casttest.Equal(t, "runs", get(a, "/admin/runs").Get("items.#").Int(), 2)

	deployer := a.As(a.Admin.Must(http.StatusCreated, http.MethodPost, "/admin/tokens", `{"name": "ci", "scopes": ["deploy"]}`).Get("token").Str)
	deployer.Must(http.StatusForbidden, http.MethodPost, "/admin/checks", `{"replay": true}`)
	a.Admin.Must(http.StatusUnprocessableEntity, http.MethodPost, "/admin/checks", `{"sessions": ["none"]}`)
}

func TestReplayGivesEachTurnWhatTheModelReallyHad(t *testing.T) {
	var replaying atomic.Bool
	a := casttest.Start(t, casttest.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: fmt.Sprint("Replayed: ", replaying.Load())}
	}})
	const turns, replayed = 12, 10
	var messages []casttest.Object
	for i := range turns {
		// The client changes its instructions, so some turns bring their own and the others rely on the history.
		system := casttest.Object{"role": "system", "content": fmt.Sprint("Use style ", i/4)}
		messages = append(messages, casttest.Object{"role": "user", "content": fmt.Sprint("Question ", i)})
		answer := a.Must(http.StatusOK, http.MethodPost, "/v1/chat/completions", casttest.Object{"messages": append([]casttest.Object{system}, messages...)})
		messages = append(messages, casttest.Object{"role": "assistant", "content": answer.Get("choices.0.message.content").Str})
	}
	replaying.Store(true)
	check(a, `{"recent": 1}`)
	requests := a.Model.Requests()
	casttest.Equal(t, "model calls", len(requests), turns+replayed)
	for i, again := range requests[turns:] {
		casttest.Equal(t, "what the model got", gjson.GetBytes(again.Body, "messages").Raw, gjson.GetBytes(requests[turns-replayed+i].Body, "messages").Raw)
	}
}

func TestReplayLeavesOutASessionWithNoFinishedTurn(t *testing.T) {
	a, _ := startShop(t, "harness: {permissions: {order: ask}}")
	a.Say(`order {"id":"1"}`)
	casttest.Equal(t, "the replay", check(a, `{"replay": true}`).Get("replay").Raw, "[]")
}

func TestReplayRepeatsDecisions(t *testing.T) {
	a, calls := startShop(t, "harness: {permissions: {order: ask}}")
	for _, approved := range []bool{true, false} {
		task := a.Say(`order {"id":"7"}`)
		a.Admin.Must(http.StatusOK, http.MethodPost, "/admin/approvals/"+get(a, "/admin/approvals").Get("items.0.id").Str, casttest.Object{"approved": approved})
		a.Await(task.ID)
	}
	report := check(a, `{"replay": true}`)
	casttest.Equal(t, "changed", report.Get("replay.#.changed").Raw, "[[],[]]")
	casttest.Equal(t, "outcomes", report.Get("replay.#.turns.0.after.calls.0.outcome").Raw, `["denied","replayed"]`)
	casttest.Equal(t, "calls of the tool", calls.Load(), 1)
}

func TestReplayIsGivenNoNotes(t *testing.T) {
	a, _ := startShop(t, "")
	a.Say("remember: the password is walrus")
	session := a.Say("Hello").Context
	a.Send(casttest.Message{Context: session, Text: `write {"path":"a","content":"b"}`})
	asked := len(a.Model.Requests())
	report := check(a, casttest.Object{"sessions": []string{session}})
	casttest.Equal(t, "lost_notes", report.Get("replay.0.turns.0.lost_notes").Bool(), true)
	for _, request := range a.Model.Requests()[asked:] {
		casttest.Lacks(t, "what the model got", string(request.Body), "walrus")
	}
}

func TestASessionBecomesAScenario(t *testing.T) {
	a, calls := startShop(t, "")
	a.Say("remember: the password is walrus")
	session := a.Send(casttest.Message{
		Text:  "My key is sk-or-v1-abcdef123456: \"yes\"\n\n  and later-secret-0123456789",
		Parts: []casttest.Object{{"kind": "file", "file": casttest.Object{"name": "hi.txt", "bytes": "aGk="}}},
	}).Context
	a.Send(casttest.Message{Context: session, Text: `order {"id":"7"}` + "\n" + `order {"id":"8"}` + "\nrecall {}\n" + `read {"pth":1}` + "\n" + `read {"path":"memory/notes.md"}`})
	a.Admin.Do(http.MethodPut, "/admin/secrets/LATER", casttest.Object{"value": "later-secret-0123456789"})

	path := "/admin/sessions/" + session + "/scenario"
	a.Admin.Must(http.StatusOK, http.MethodPost, path, `{"name": "orders"}`)
	file := get(a, "/admin/files/tests/orders.yaml").Body
	casttest.Contains(t, "the scenario", file, "shipped 7", "shipped 8", "tests/fixtures/orders/1/hi.txt")
	casttest.Lacks(t, "the scenario", file, "walrus", "abcdef123456", "later-secret", "do not fit")

	report := check(a, nil)
	casttest.Equal(t, "failures", report.Get("scenarios.0.failures").Raw, "[]")
	casttest.Contains(t, "the answer", report.Get("scenarios.0.turns.1.answer").Str, "shipped 7\nshipped 8")
	casttest.Equal(t, "calls of the tool", calls.Load(), 2)

	a.Admin.Must(http.StatusConflict, http.MethodPost, path, `{"name": "orders"}`)
	a.Admin.Must(http.StatusUnprocessableEntity, http.MethodPost, path, `{"name": "../agent"}`)
	a.Admin.Must(http.StatusNotFound, http.MethodPost, "/admin/sessions/none/scenario", `{"name": "x"}`)
	a.Admin.Must(http.StatusOK, http.MethodPost, "/admin/undo", nil)
	casttest.Lacks(t, "the files", get(a, "/admin/files").Body, "tests/")
}

func TestASavedStubDoesNotTakeTheCallOfAnother(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Script: casttest.Obedient, Config: "tools: {builtin: [read]}", Workspace: map[string]string{"a.txt": "one\ntwo\n"}})
	task := a.Say(`read {"path":"a.txt"}` + "\n" + `read {"path":"a.txt","offset":2}`)
	a.Admin.Must(http.StatusOK, http.MethodPost, "/admin/sessions/"+task.Context+"/scenario", `{"name": "pages"}`)
	casttest.Equal(t, "the results", check(a, nil).Get("scenarios.0.turns.0.answer").Str, task.Text)
}
