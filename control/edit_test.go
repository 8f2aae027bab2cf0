package control_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestAnEditIsLiveAndOnDiskAtOnce(t *testing.T) {
	r := start(t, casttest.Options{Config: "# Keep me.\r\ndescription: 'old' # and me\r\n"})
	r.ok("PUT /files/instructions.md", `{"not": json`, "Content-Type", "application/json")
	contains(t, r.Say("Hi").Text, `{"not": json`)

	for i, contentType := range []string{"application/x-www-form-urlencoded", "application/merge-patch+json", ""} {
		patched := r.ok("PATCH /agent", fmt.Sprintf(`{"description":"new %d"}`, i), "Content-Type", contentType)
		equal(t, patched.Get("config.description").Str, fmt.Sprint("new ", i))
	}
	equal(t, r.live("agent.yaml"), casttest.Definition+"# Keep me.\r\ndescription: 'new 2' # and me\r\n")
	equal(t, r.get("/snapshots?limit=2", "items.#.[author,summary]"), `[["admin","Set description"],["admin","Set description"]]`)
	equal(t, r.get("/audit?limit=1", "items.0.action"), "agent.patch")

	r.ok("PATCH /agent", object{"description": "new 2"})
	equal(t, r.get("/agent", "snapshot"), "5") // a change that alters nothing is not history
	equal(t, r.ok("PATCH /agent", `{"version":1.10}`).Get("version").Str, "1.10")
}

func TestFiles(t *testing.T) {
	r := start(t, casttest.Options{Files: map[string]string{".env": "KEY=1", "memory/notes.md": "- a note\n"}})
	r.ok("PUT /files/bin/run", "#!/bin/sh\n")
	r.ok("PUT /files/bin/empty", nil)
	r.ok("PUT /files/bin/é%20x?executable=true", "\x00\xff")
	equal(t, r.file("bin/é%20x"), "\x00\xff")
	equal(t, r.get("/files?limit=3&cursor=agent.yaml", "[items.#.executable,next]"), `[[false,true,true],"bin/é x"]`)
	r.Restart()
	r.inStep()

	equal(t, r.ok("DELETE /files/bin", nil).Get("changes.#").Int(), 3)
	r.must(http.StatusNotFound, "GET /files/bin/run", nil)
	r.must(http.StatusNotFound, "DELETE /files/bin/run", nil)
	equal(t, r.file("bin/run?at=2"), "#!/bin/sh\n")
	r.inStep()
	r.must(http.StatusRequestEntityTooLarge, "PUT /files/big", make([]byte, 32<<20+1), "Expect", "100-continue")
}

func TestOneEditCanAddAToolWithItsScript(t *testing.T) {
	r := start(t, casttest.Options{})
	r.ok("POST /edit", object{"patch": object{"tools": object{"custom": []string{"tools/t.yaml"}}}, "files": object{
		"tools/t.yaml": "name: t\ndescription: d\ncommand: tools/t.sh\n", "tools/t.sh": "#!/bin/sh\n",
	}})
	equal(t, r.get("/files", "items.#(executable==true)#.path"), `["tools/t.sh"]`)
	r.inStep()
}

func TestARejectedChangeNamesTheFieldAndChangesNothing(t *testing.T) {
	r := start(t, casttest.Options{Files: map[string]string{".env": "KEY=hidden"}})
	before := r.folder()
	for _, bad := range []struct{ route, body, named string }{
		{"PATCH /agent", `{"tools":["read"]}`, "tools"},
		{"PATCH /agent", `{"model":"echo"}`, "brain.model"},
		{"PATCH /agent", `{"permissions":{"bash":"ask"}}`, "permissions"},
		{"PATCH /agent", `{"memory":{"enabled":true}}`, "memory"},
		{"PATCH /agent", `{"harness":{"permissions":{"read":"maybe"}}}`, "harness.permissions.read"},
		{"PATCH /agent", `{"tools":{"builtin":["raed"]}}`, "tools.builtin[0]"},
		{"PATCH /agent", `{"brain":{"fallbacks":["echo"]}}`, "brain"},
		{"PATCH /agent", `{"name":`, "not valid JSON"},
		{"PATCH /agent", `[]`, "object"},
		{"PATCH /agent?dryrun=true", `{"name":"x"}`, "dryrun"},
		{"PUT /files/agent.yaml", "name: [", "agent.yaml"},
		{"DELETE /files/agent.yaml", "", "agent.yaml"},
		{"PUT /files/../outside", "x", ".."},
		{"PUT /files/%2e%2e%2foutside", "x", ".."},
		{"PUT /files/%2Ftmp%2Fx", "x", "/tmp/x"},
		{"PUT /files/.cast/admin.token", "x", ".cast"},
		{"PUT /files/.git/config", "x", ".git"},
		{"PUT /files/agent.yaml/x", "x", "agent.yaml"},
		{"GET /files/.env", "", ".env"},
		{"POST /undo", `{"steps":0}`, "steps"},
		{"POST /snapshots", `{"name":"12"}`, "name"},
		{"POST /releases", `{}`, "version"},
		{"POST /releases", `{"version":"v1"}`, "version"},
		{"GET /snapshots?cursor=x", "", "cursor"},
	} {
		refusal := r.must(http.StatusUnprocessableEntity, bad.route, bad.body)
		equal(t, refusal.Header.Get("Content-Type"), "application/problem+json")
		contains(t, refusal.Get("detail").Str, bad.named)
	}
	equal(t, r.folder(), before)
	equal(t, r.get("/snapshots", "items.#"), "1")
}

func TestAModelThatTheProviderLacksIsRefused(t *testing.T) {
	provider := fakemodel.Start(t, fakemodel.Say("Hello."), fakemodel.Listing("acme/large-2"))
	r := start(t, casttest.Options{Env: map[string]string{"OPENROUTER_BASE_URL": provider.URL}})
	r.ok("PATCH /agent", object{"description": "The model that it has is not asked about."})
	refusal := r.must(http.StatusUnprocessableEntity, "PATCH /agent", `{"brain":{"model":"openrouter/acme/lrage-2"}}`)
	equal(t, refusal.Get("errors.0.[field,fix]").Raw, `["brain.model","did you mean openrouter/acme/large-2?"]`)
	r.ok("PATCH /agent", `{"brain":{"model":"openrouter/acme/large-2"}}`)
}

func TestDryRunAndIfMatch(t *testing.T) {
	r := start(t, casttest.Options{})
	read := r.ok("GET /agent", nil)
	trial := r.ok("PATCH /agent?dry_run=true", `{"tools":{"builtin":["bash"]}}`)
	contains(t, trial.Get("changes.0.diff").Str, "+tools:")
	contains(t, trial.Get("permissions.0.subject").Str, "bash")
	equal(t, r.ok("GET /agent", nil).Body, read.Body)
	r.inStep()

	r.ok("PATCH /agent", object{"name": "one"}, "If-Match", read.Header.Get("ETag"))
	r.must(http.StatusPreconditionFailed, "PATCH /agent", object{"name": "two"}, "If-Match", read.Header.Get("ETag"))
	revision := r.get("/agent", "revision")
	r.edit("instructions.md", "Saved a moment ago.")
	r.must(http.StatusPreconditionFailed, "PUT /files/instructions.md", "x", "If-Match", revision)
	r.ok("PUT /files/instructions.md", "x", "If-Match", r.get("/agent", "revision"))
}

func TestWritersNeverLoseEachOthersChange(t *testing.T) {
	r := start(t, casttest.Options{})
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			r.Admin.Do(http.MethodPatch, "/admin/agent", fmt.Sprintf(`{"providers":{"p%d":{"base_url":"http://127.0.0.1:1"}}}`, i))
		})
		r.edit(fmt.Sprintf("notes/%d", i), "from the disk")
	}
	writers.Wait()
	r.must(http.StatusCreated, "POST /snapshots", nil)
	equal(t, r.get("/agent", "config.providers|@keys|#"), "12")
	equal(t, r.get("/files", "items.#"), "14")
	r.inStep()
}

func TestAThousandEditsUnderChatLoadFailNoRequest(t *testing.T) {
	r := start(t, casttest.Options{})
	var live atomic.Int64
	r.ok("PUT /files/instructions.md", "Edit 0.")
	var chatters sync.WaitGroup
	for range 2 {
		chatters.Go(func() {
			for floor := live.Load(); floor < 1000 && !t.Failed(); floor = live.Load() {
				task, answered := r.Say("Hi"), int64(-1)
				_, rest, _ := strings.Cut(task.Text, "Edit ")
				if _, err := fmt.Sscan(strings.Replace(rest, ".", " ", 1), &answered); err != nil || answered < floor {
					t.Errorf("after edit %d: %s", floor, task.JSON.Raw)
				}
			}
		})
	}
	defer chatters.Wait()
	for i := range int64(1000) {
		r.ok("PUT /files/instructions.md", fmt.Sprintf("Edit %d.", i+1))
		live.Store(i + 1)
	}
	equal(t, r.file("instructions.md?at=252"), "Edit 250.")
}

func TestAnUnfinishedRunKeepsItsRevisionOverARestart(t *testing.T) {
	r := start(t, casttest.Options{
		Config: "tools: {builtin: [glob]}\nharness: {permissions: {glob: ask}}\n",
		Script: func(request *fakemodel.Request) fakemodel.Reply {
			if request.Last().Role == "tool" {
				return fakemodel.Reply{Text: request.System}
			}
			return casttest.Obedient(request)
		},
	})
	task := r.Say(`glob {"pattern":"*"}`)
	r.ok("PUT /files/instructions.md", "New.")
	r.Restart()
	r.Admin.Do(http.MethodPost, "/admin/approvals/"+r.get("/approvals", "items.0.id"), object{"approved": true})
	casttest.Eventually(t, "the run ends", func() bool { return r.Task(task.ID).State == "completed" })
	contains(t, r.Task(task.ID).Text, "You are under test.")
}

func TestHistory(t *testing.T) {
	r := start(t, casttest.Options{Files: map[string]string{"memory/other.md": "kept"}})
	r.must(http.StatusConflict, "POST /undo", nil)
	r.must(http.StatusCreated, "POST /snapshots", object{"name": "plain"})
	r.ok("PATCH /agent?summary=Allow+bash", `{"tools":{"builtin":["bash"]}}`)
	diff := r.ok("GET /diff?from=plain", nil)
	contains(t, diff.Get("changes.0.diff").Str, "bash")
	equal(t, diff.Get("permissions.#").Int(), 1)
	equal(t, r.ok("GET /diff", nil).Body, diff.Body)
	equal(t, r.get("/diff?from=head&to=1", "permissions.#"), "0")
	r.must(http.StatusNotFound, "GET /diff?from=nothing", nil)

	r.must(http.StatusConflict, "POST /undo", object{"steps": 2})
	r.ok("POST /undo", nil)
	r.ok("PUT /files/other", "x")
	r.must(http.StatusConflict, "POST /redo", nil)
	contains(t, r.ok("POST /snapshots/3/restore", nil).Get("config").Raw, "bash")
	r.inStep()
	equal(t, r.onDisk("memory/other.md"), "kept")
	equal(t, r.get("/snapshots?limit=2&cursor=4", "[items.#.summary,next]"), `[["Allow bash","Snapshot plain"],"2"]`)
}
