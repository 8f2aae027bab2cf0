package control_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
)

// replicas prepares n servers on one empty database. Each has a folder, with instructions of its own.
func replicas(t *testing.T, n int, options casttest.Options) (all []runtime) {
	dbtest.Once(t)
	options.Database = dbtest.Common(t).NewURL(t)
	for i := range n {
		r := prepare(t, options)
		r.save("instructions.md", fmt.Sprint("Folder ", i))
		r.save("memory/notes.md", fmt.Sprintf("- Note %d\n", i))
		if i > 0 {
			r.Env["CAST_SHARED_PATH"] = all[0].Env["CAST_SHARED_PATH"]
		}
		all = append(all, r)
	}
	return all
}

func together(t *testing.T, all []runtime, do func(i int, r runtime)) {
	var group sync.WaitGroup
	for i, r := range all {
		group.Go(func() { do(i, r) })
	}
	if group.Wait(); t.Failed() {
		t.FailNow()
	}
}

func startAll(t *testing.T, all []runtime) {
	together(t, all, func(_ int, r runtime) { r.Start() })
}

func TestAFolderOnlyFillsAnEmptyDatabase(t *testing.T) {
	all := replicas(t, 4, casttest.Options{})
	startAll(t, all[:3])
	a := all[0]
	for _, r := range all[:3] {
		equal(t, r.get("/agent", "revision"), a.get("/agent", "revision"))
		equal(t, r.get("/snapshots", "items.#"), "1")
		equal(t, r.get("/memory", "items.#.text"), `["Note `+a.file("instructions.md")[len("Folder "):]+`"]`)
	}

	before := a.folder()
	a.ok("PUT /files/instructions.md", "From the API.")
	a.must(http.StatusCreated, "POST /memory", object{"text": "Another."})
	equal(t, a.folder().Revision(), before.Revision())
	equal(t, a.onDisk("memory/notes.md"), "- Note 0\n")
	a.save("instructions.md", "From the disk.")
	a.must(http.StatusCreated, "POST /snapshots", object{})
	equal(t, a.file("instructions.md"), "From the API.")

	invalid := all[3]
	invalid.save("agent.yaml", "brain: [")
	invalid.Start()
	empty := runtime{a.AddReplica(), t}
	for _, r := range []runtime{invalid, empty} {
		equal(t, r.file("instructions.md"), "From the API.")
		equal(t, r.get("/memory", "items.#"), "2")
	}
	equal(t, len(empty.folder()), 0)

	for _, route := range []string{"POST /git/init", "GET /git/status", "POST /git/pull"} {
		contains(t, a.must(http.StatusConflict, route, object{}).Body, "POST /admin/git/import")
	}
}

func TestReplicasNeverLoseEachOthersChange(t *testing.T) {
	all := replicas(t, 3, casttest.Options{})
	startAll(t, all)
	const each = 5
	together(t, all, func(i int, r runtime) {
		for j := range each {
			r.ok(fmt.Sprintf("PUT /files/docs/%d-%d.md", i, j), "Text.")
		}
	})
	a, b, c := all[0], all[1], all[2]
	head := a.ok("PUT /files/instructions.md", "Last.").Get("revision").String()
	for _, r := range all {
		r.await("revision", head)
		contains(t, r.Say("Hi").Text, "Last.")
		equal(t, r.get("/files", `items.#(path%"docs/*")#|#`), fmt.Sprint(len(all)*each))
	}

	statuses := func(do func(i int, r runtime) casttest.Response) map[int]int {
		var mu sync.Mutex
		counts := map[int]int{}
		together(t, all, func(i int, r runtime) {
			status := do(i, r).Status
			mu.Lock()
			defer mu.Unlock()
			counts[status]++
		})
		return counts
	}
	equal(t, statuses(func(i int, r runtime) casttest.Response {
		return r.Admin.Do("PATCH", "/admin/agent", object{"description": fmt.Sprint(i)}, "If-Match", `"`+head+`"`)
	}), map[int]int{http.StatusOK: 1, http.StatusPreconditionFailed: 2})
	equal(t, b.ok("POST /undo", object{}).Get("revision").String(), head)
	c.ok("POST /redo", object{})
	equal(t, statuses(func(_ int, r runtime) casttest.Response {
		return r.Admin.Do("POST", "/admin/releases", object{"version": "2.0"})
	}), map[int]int{http.StatusCreated: 1, http.StatusConflict: 2})
	for _, r := range all {
		r.await("version", "2.0")
	}
}

func TestAReplicaThatCannotServeTheHeadStops(t *testing.T) {
	r := replicas(t, 1, casttest.Options{Binary: true})[0]
	r.Start()
	// As from a later version: a revision whose agent.yaml this one cannot read.
	for _, statement := range []string{
		`INSERT INTO blobs VALUES ('h', 'from_the_future: true')`,
		`INSERT INTO revisions VALUES ('next', '', 0, '{"agent.yaml": {"hash": "h"}}')`,
		`INSERT INTO snapshots VALUES (2, 'edit', 'next', '', 'admin', '', 1, 2, 2)`,
		`DO $$ BEGIN PERFORM pg_notify(name, E'head\nnext') FROM channel; END $$`,
	} {
		dbtest.Exec(t, r.Env["DATABASE_URL"], statement)
	}
	casttest.Eventually(t, "it has stopped", func() bool { return strings.Contains(r.Output(), "cannot serve revision next") })
	r.Kill()
	contains(t, r.Output(), "draining", "from_the_future")
	if r.TryStart() == nil {
		t.Fatal("it started on the head that it cannot serve")
	}
}
