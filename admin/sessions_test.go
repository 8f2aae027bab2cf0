package admin_test

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// historyOf is the conversation that the model was last sent.
func historyOf(a *ct.Agent) string {
	var texts []string
	for _, m := range lastRequest(a).Messages {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, "|")
}

// sharedDir is the folder that has the workspaces.
func sharedDir(a *ct.Agent) string { return cmp.Or(a.Env["CAST_SHARED_PATH"], a.DataDir) }

func workspaces(a *ct.Agent) []os.DirEntry {
	entries, _ := os.ReadDir(filepath.Join(sharedDir(a), "workspaces"))
	return entries
}

func TestSessionsAreNamedListedAndRead(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	id := a.Admin.Must(201, "POST", "/admin/sessions", ct.Object{"name": "auth experiment"}).Get("id").Str
	a.Say("remember: I like teal")
	ct.Equal(t, "with the chat token", a.Send(ct.Message{Text: "one", Context: id}).State, "completed")
	_, other := mint(a, "other", "chat")
	other.Send(ct.Message{Text: "An odd id", Context: "a/b c"})

	read := a.Admin.Must(200, "GET", "/admin/sessions/"+id, nil)
	ct.Equal(t, "session", read.Get("[title,owner,turns,messages.#.text]").Raw, `["auth experiment","owner",1,["one","Hello."]]`)
	ct.Equal(t, "first words", a.Admin.Must(200, "GET", "/admin/sessions/a%2Fb%20c", nil).Get("title").Str, "An odd id")
	a.Admin.Must(200, "PATCH", "/admin/sessions/"+id, ct.Object{"name": "renamed"})
	a.Admin.Must(422, "PATCH", "/admin/sessions/"+id, ct.Object{"name": "two\nlines"})
	a.Admin.Must(422, "PATCH", "/admin/sessions/"+id, "{}")
	a.Admin.Must(404, "PATCH", "/admin/sessions/none", ct.Object{"name": "x"})
	a.Send(ct.Message{Text: "two", Context: id})

	ct.Equal(t, "by name", a.Admin.Must(200, "GET", "/admin/sessions?name=renamed", nil).Get("items.#.id").Raw, `["`+id+`"]`)
	ct.Equal(t, "by owner", a.Admin.Must(200, "GET", "/admin/sessions?owner=other", nil).Get("items.#.id").Raw, `["a/b c"]`)
	first := a.Admin.Must(200, "GET", "/admin/sessions?limit=2", nil)
	ct.Equal(t, "first page", first.Get("items.#.id").Raw, `["`+id+`","a/b c"]`)
	ct.Equal(t, "last page", a.Admin.Must(200, "GET", "/admin/sessions?limit=2&cursor="+first.Get("next").Str, nil).Get("[items.#,next]").Raw, "[1,null]")
	a.Admin.Must(422, "GET", "/admin/sessions?cursor=x", nil)
}

func TestAForkGoesItsOwnWay(t *testing.T) {
	a := ct.Start(t, ct.Options{Config: withFiles, Script: ct.Obedient})
	_, user := mint(a, "user", "chat")
	id := user.Say("one").Context
	user.Send(ct.Message{Text: `write {"path":"dir/a","content":"original"}`, Context: id})

	fork := a.Admin.Must(201, "POST", "/admin/sessions/"+id+"/fork", nil).Get("id").Str
	copied := a.Admin.Must(200, "GET", "/admin/runs?session="+fork, nil)
	ct.Equal(t, "copied usage", copied.Get("items.#.usage.input_tokens").Raw, "[0,0]")
	made := a.Admin.Must(200, "GET", "/admin/runs/"+copied.Get("items.0.id").Str, nil).Get("files.0.url").Str
	ct.Contains(t, "the fork's files", user.Send(ct.Message{Text: `bash {"command":"cat dir/a; echo changed > dir/a"}`, Context: fork}).Text, "original")
	ct.Contains(t, "the source's files", user.Send(ct.Message{Text: `read {"path":"dir/a"}`, Context: id}).Text, "original")

	early := a.Admin.Must(201, "POST", "/admin/sessions/"+id+"/fork", ct.Object{"turn": 1, "name": "early"}).Get("id").Str
	a.Admin.Must(422, "POST", "/admin/sessions/"+id+"/fork", ct.Object{"turn": 9})
	a.Admin.Must(422, "POST", "/admin/sessions/"+id+"/fork", ct.Object{"name": "\x00"})
	a.Admin.Must(204, "DELETE", "/admin/sessions/"+id, nil)
	user.Send(ct.Message{Text: "two", Context: early})
	ct.Equal(t, "history", historyOf(a), "one|Nothing to do.|two")
	ct.Equal(t, "a copied run's file", a.Admin.Must(200, "GET", made, nil).Body, "original")
	ct.Equal(t, "workspaces", len(workspaces(a)), 2)
}

func TestAnExportGoesOnElsewhere(t *testing.T) {
	options := ct.Options{Config: withFiles + "harness: {permissions: {write: ask}}", Script: ct.Obedient}
	source, target := ct.Start(t, options), ct.Start(t, options)
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
	source.Say("remember: my private colour is teal")
	id := source.Send(ct.Message{Text: `bash {"command":"echo hi"}`, Parts: []ct.Object{
		{"kind": "file", "file": ct.Object{"name": "p.png", "mimeType": "image/png", "bytes": picture.Bytes()}},
	}}).Context
	ct.Equal(t, "parked", source.Send(ct.Message{Text: `write {"path":"a","content":"b"}`, Context: id}).State, "input-required")

	exported := source.Admin.Must(200, "GET", "/admin/sessions/"+id+"/export", nil)
	ct.Equal(t, "roles", exported.Get("messages.#.role").Raw, `["user","assistant","tool","assistant"]`)
	ct.Lacks(t, "export", exported.Body, "teal")
	_, guest := mint(target, "guest", "chat")
	imported := target.Admin.Must(201, "POST", "/admin/sessions/import?owner=guest", exported.Body).Get("id").Str
	const content = "messages.#.[role,text,calls,call_id,images,at]"
	ct.Equal(t, "exported again", target.Admin.Must(200, "GET", "/admin/sessions/"+imported+"/export", nil).Get(content).Raw, exported.Get(content).Raw)
	ct.Equal(t, "state", guest.Send(ct.Message{Text: "And?", Context: imported}).State, "completed")
	ct.Equal(t, "history", len(lastRequest(target).Messages), 5)
	ct.Equal(t, "images", len(lastRequest(target).Messages[0].Images), 1)
}

func TestAnImportCanBeLargerThanAMessage(t *testing.T) {
	padded := `{"messages": [{"role": "user", "text": "Hi"}]}` + strings.Repeat(" ", 33<<20)
	ct.Start(t, ct.Options{}).Admin.Must(201, "POST", "/admin/sessions/import", padded)
}

// The model is as strict as a provider, so a history that it takes is one that has not been poisoned.
func TestAnImportIsRefusedOrCanBeContinued(t *testing.T) {
	a := ct.Start(t, ct.Options{Config: withFiles})
	const user, answer = `{"role":"user","text":"hi"}`, `{"role":"assistant","text":"ok"}`
	const calls = `{"role":"assistant","calls":[{"id":"a","name":"write","arguments":{}},{"id":"b","name":"gone","arguments":{}}]}`
	const resultA, resultB = `{"role":"tool","call_id":"a","text":"x"}`, `{"role":"tool","call_id":"b"}`
	odd := []string{
		user, answer, calls, resultA, resultB, `{"role":"assistant"}`, `{"role":"user","text":" "}`, `{"role":"system","text":"x"}`,
		`{"role":"user","text":"x","at":"2999-01-01T00:00:00Z"}`, `{"role":"user","text":"x","calls":[{"id":"a","name":"b","arguments":{}}]}`,
		`{"role":"user","text":"x","images":[{"media_type":"image/png","data":"AAAA"}]}`, `{"role":"user","text":"x","kind":"ask"}`,
		`{"role":"assistant","calls":[{"id":"a","name":"write","arguments":"{}"}]}`, `{"role":"assistant","calls":[{"id":"a","name":"a b","arguments":{}}]}`,
	}
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 150 {
		lines := []string{user, calls, resultB, resultA, answer, user, answer}[:1+random.IntN(7)]
		for range random.IntN(3) {
			lines[random.IntN(len(lines))] = odd[random.IntN(len(odd))]
		}
		body := `{"messages":[` + strings.Join(lines, ",") + `]}`
		imported := a.Admin.Do("POST", "/admin/sessions/import", body)
		if imported.Status == 422 {
			ct.Contains(t, "refusal", imported.Body, "messages")
			continue
		}
		accepted++
		ct.Equal(t, body, fmt.Sprint(imported.Status, a.Send(ct.Message{Text: "go on", Context: imported.Get("id").Str}).State), "201completed")
	}
	ct.Equal(t, "some of each", accepted > 30 && accepted < 120, true)
	ct.Equal(t, "nothing ran", len(workspaces(a)), 0)
	for _, state := range []string{"submitted", "working", "input-required"} {
		ct.Equal(t, state, a.Admin.Must(200, "GET", "/admin/runs?state="+state, nil).Get("items").Raw, "[]")
	}
}

func TestDeletingASessionEndsItsRunsAndLeavesNothing(t *testing.T) {
	a := ct.Start(t, ct.Options{Config: withFiles + "harness: {permissions: {write: ask}}", Script: ct.Obedient})
	a.Send(ct.Message{Text: `bash {"command":"mkdir -p ro/d; echo private > ro/d/f; chmod -R a-w ro"}`, Context: "busy"})
	working := a.Submit(ct.Message{Text: `bash {"command":"touch started; sleep 600"}`, Context: "busy"})
	a.Submit(ct.Message{Text: "queued", Context: "busy"})
	a.Send(ct.Message{Text: `write {"path":"a","content":"b"}`, Context: "parked"})
	ct.Eventually(t, "the command runs", func() bool {
		found, _ := filepath.Glob(filepath.Join(sharedDir(a), "workspaces/*/started"))
		return found != nil
	})
	a.Admin.Must(204, "DELETE", "/admin/sessions/busy", nil)
	a.Admin.Must(204, "DELETE", "/admin/sessions/parked", nil)
	a.Admin.Must(404, "DELETE", "/admin/sessions/busy", nil)
	a.Must(404, "GET", "/a2a/tasks/"+working.ID, nil)
	for _, list := range []string{"runs", "sessions", "approvals"} {
		ct.Equal(t, list, a.Admin.Must(200, "GET", "/admin/"+list, nil).Get("items").Raw, "[]")
	}
	ct.Equal(t, "workspaces", len(workspaces(a)), 0)

	_, other := mint(a, "other", "chat")
	other.Send(ct.Message{Text: "afresh", Context: "busy"})
	ct.Equal(t, "history", historyOf(a), "afresh")
}

func TestDeletingASessionWhileMessagesArrive(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	var clients sync.WaitGroup
	for range 3 {
		clients.Go(func() {
			for range 40 {
				if r := a.RPC("message/send", ct.Message{Text: "hi", Context: "s"}.Params()); r.Status != 200 && r.Status != 429 {
					t.Errorf("send: %d %s", r.Status, r.Body)
				}
			}
		})
	}
	for range 30 {
		if r := a.Admin.Do("DELETE", "/admin/sessions/s", nil); r.Status != 204 && r.Status != 404 {
			t.Errorf("delete: %d %s", r.Status, r.Body)
		}
	}
	clients.Wait()
	a.Send(ct.Message{Text: "last", Context: "s"})
	ct.Equal(t, "cached against stored history", int64(len(lastRequest(a).Messages)+1),
		a.Admin.Must(200, "GET", "/admin/sessions/s/export", nil).Get("messages.#").Int())
}

func TestASharedWorkspaceOutlivesASession(t *testing.T) {
	a := ct.Start(t, ct.Options{Workspace: map[string]string{"kept": "x"}})
	a.Admin.Must(204, "DELETE", "/admin/sessions/"+a.Say("hi").Context, nil)
	if _, err := os.Stat(filepath.Join(a.Workspace, "kept")); err != nil {
		t.Error(err)
	}
}

func TestRetentionDeletesOnlyIdleSessions(t *testing.T) {
	a := ct.Start(t, ct.Options{Config: withFiles + "harness: {permissions: {write: ask}}", Script: ct.Obedient})
	a.Send(ct.Message{Text: `write {"path":"a","content":"b"}`, Context: "parked"})
	a.Say(`bash {"command":"touch a"}`)
	a.Admin.Must(201, "POST", "/admin/sessions/import", `{"messages":[`+strings.Repeat(`{"role":"user","text":"x"},`, 250)+`{"role":"assistant"}]}`)
	for range 25 {
		a.Say("hi")
	}
	count := func(list string) int64 {
		return a.Admin.Must(200, "GET", "/admin/"+list+"?limit=1000", nil).Get("items.#").Int()
	}
	a.Env["CAST_RETENTION"] = "30d"
	a.Restart()
	ct.Equal(t, "within the time", count("runs"), 277)
	a.Env["CAST_RETENTION"] = "1s"
	a.Restart()
	ct.Eventually(t, "one run is left", func() bool { return count("runs") == 1 })
	ct.Equal(t, "sessions", a.Admin.Must(200, "GET", "/admin/sessions", nil).Get("items.#.id").Raw, `["parked"]`)
	ct.Equal(t, "workspaces", len(workspaces(a)), 0)

	a.Stop()
	a.Env["CAST_RETENTION"] = "30"
	ct.Contains(t, "without a unit", fmt.Sprint(a.TryStart()), "CAST_RETENTION", "30d")
}

func TestARunShowsItsUsageStepsAndFiles(t *testing.T) {
	a := ct.Start(t, ct.Options{Config: withFiles, Script: func(r *fakemodel.Request) fakemodel.Reply {
		reply := ct.Obedient(r)
		if reply.Usage = (fakemodel.Usage{Input: 10, Output: 3}); r.LastUser() != "unpriced" {
			reply.Usage.Cost = 0.25
		}
		return reply
	}})
	task := a.Say(`write {"path":"out/page.html","content":"<script>"}` + "\n" + `read {"path":"none"}`)
	unpriced := a.Say("unpriced")

	run := a.Admin.Must(200, "GET", "/admin/runs/"+task.ID, nil)
	ct.Equal(t, "revision", run.Get("revision").Str, revisionOf(a))
	ct.Equal(t, "usage", run.Get("usage").Raw, `{"input_tokens":20,"output_tokens":6,"cost":0.5}`)
	ct.Equal(t, "timeline", run.Get("timeline.#.[kind,tool,failed]").Raw, `[["model"],["tool","write"],["tool","read",true],["model"]]`)
	ct.Equal(t, "timings", run.Get("timeline.#(duration_ms>0)#|#").Int(), 4)
	ct.Equal(t, "files", run.Get("files.#.[name,made]").Raw, `[["out/page.html",true]]`)
	file := a.Admin.Must(200, "GET", run.Get("files.0.url").Str, nil)
	ct.Equal(t, "download", file.Body+" "+file.Header.Get("Content-Disposition"), "<script> attachment; filename=page.html")
	a.Admin.Must(404, "GET", strings.Replace(run.Get("files.0.url").Str, task.ID, unpriced.ID, 1), nil)

	for query, want := range map[string]string{
		"": "[null,0.5]", "session=" + task.Context: "[0.5]", "state=completed&owner=owner&limit=1": "[null]",
		"state=failed": "[]", "owner=nobody": "[]", "since=2999-01-01T00:00:00Z": "[]", "since=2001-01-01T00:00:00Z": "[null,0.5]",
	} {
		ct.Equal(t, query, a.Admin.Must(200, "GET", "/admin/runs?"+query, nil).Get("items.#.usage.cost").Raw, want)
	}
	a.Admin.Must(422, "GET", "/admin/runs?state=done", nil)
}

func TestASessionIsFoundWithoutReadingEverything(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	for _, id := range []string{"één-abc", "abc-two", "bc", "één-abc"} {
		a.Send(ct.Message{Text: "To " + id, Context: id})
	}
	ct.Equal(t, "by the id's end", a.Admin.Must(200, "GET", "/admin/sessions?id_end=%C3%A9n-abc", nil).Get("items.#.id").Raw, `["één-abc"]`)
	ct.Equal(t, "by an end that is longer than an id", a.Admin.Must(200, "GET", "/admin/sessions?id_end=abc", nil).Get("items.#").Int(), 1)
	last := a.Admin.Must(200, "GET", "/admin/sessions/%C3%A9%C3%A9n-abc?last=1", nil)
	ct.Equal(t, "its turns, and the last one's messages", last.Get("[turns,messages.#]").Raw, "[2,2]")
}

func TestAnImportCanHaveMoreValuesThanAMessage(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	export := func(rows int) string {
		return `{"messages":[{"role":"user","text":"Save these"},{"role":"assistant","calls":[{"id":"c","name":"save","arguments":{"rows":[` +
			strings.Repeat("0,", rows) + `0]}}]},{"role":"tool","call_id":"c","text":"Saved"}]}`
	}
	a.Admin.Must(201, "POST", "/admin/sessions/import", export(999_000))
	a.Admin.Must(413, "POST", "/admin/sessions/import", export(1_000_000))
}
