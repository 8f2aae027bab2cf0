package control_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/casttest"
)

const spaced = "description: first\n\n\n\nversion: \"1.0\"\n"

func (r runtime) replaceInConfig(old, text string) {
	r.t.Helper()
	r.save("agent.yaml", strings.Replace(r.onDisk("agent.yaml"), old, text, 1))
}

// keep copies the folder, and returns the way to put the copy in its place.
func (r runtime) keep() (putBack func()) {
	kept := r.t.TempDir()
	check(r.t, os.CopyFS(kept, os.DirFS(r.Dir)))
	return func() {
		check(r.t, os.RemoveAll(r.Dir))
		check(r.t, os.CopyFS(r.Dir, os.DirFS(kept)))
	}
}

func TestEditsOnDiskGoLiveUnlessBroken(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{})
	r.save("instructions.md", "From the disk.")
	r.await("snapshot", "2")
	contains(t, r.Say("Hi").Text, "From the disk.")
	equal(t, r.get("/snapshots", "items.0.[author,summary]"), `["disk","Edit instructions.md"]`)

	r.save("agent.yaml", casttest.Definition+"model: echo\n")
	r.await("folder.state", "invalid")
	equal(t, r.get("/agent", "folder.errors.0.[file,line,field]"), `["agent.yaml",4,"model"]`)
	contains(t, r.Output(), "agent.yaml:4: model")
	contains(t, r.Say("Hi").Text, "From the disk.")
	r.must(http.StatusUnprocessableEntity, "POST /releases", object{"version": "1.0"})

	r.ok("PUT /files/other", "The broken file is its author's to mend.")
	contains(t, r.onDisk("agent.yaml"), "model: echo")
	r.Stop()
	contains(t, r.TryStart().Error(), r.Dir, "agent.yaml:4: model: is not a known key; it belongs at brain.model")
	r.replaceInConfig("model: echo", "description: mended")
	r.Start()
	equal(t, r.get("/agent", "config.description"), "mended")
	contains(t, r.file("other"), "to mend")
	r.inStep()
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	needsCheckout(t)
	r := prepare(t, casttest.Options{})
	for _, text := range []string{"one", "two", "six"} { // as unpacking a release over the folder does
		r.save("instructions.md", text)
		check(t, os.Chtimes(filepath.Join(r.Dir, "instructions.md"), time.Unix(1e9, 0), time.Unix(1e9, 0)))
		if text == "one" {
			r.Start()
		}
		casttest.Eventually(t, "the edit is live", func() bool { return r.file("instructions.md") == text })
	}
}

func TestBrokenEditsAreKeptBeforeTheyAreReplaced(t *testing.T) {
	needsCheckout(t)
	for route, want := range map[string]string{"POST /undo": "second", "PATCH /agent": "third"} {
		r := start(t, casttest.Options{Config: spaced})
		r.ok("PATCH /agent", object{"description": "second"})
		r.save("agent.yaml", "an hour's work: [")
		body := map[string]any{"PATCH /agent": object{"description": "third"}}[route]
		equal(t, r.ok(route, body).Get("config.description").Str, want)
		r.inStep()
		equal(t, r.get("/agent", "folder.state"), "current")
		equal(t, r.file("agent.yaml?at="+r.get("/snapshots", `items.#(kind=="aside").id`)), "an hour's work: [")
		equal(t, r.get("/snapshots", "items.#.[id,previous]"), "[[4,2],[3,2],[2,1],[1]]") // the third is the aside
	}
}

func TestUndoDoesNotPassOverAnEditThatCannotBeRead(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{Config: spaced})
	r.ok("PATCH /agent", object{"description": "second"})
	r.save(".castignore", strings.Repeat("a rule\n", 2000))
	contains(t, r.must(http.StatusUnprocessableEntity, "POST /undo", nil).Body, ".castignore")
	equal(t, r.get("/agent", "config.description"), "second")
}

func TestUndoSnapshotsTheDiskFirst(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{})
	r.save("new.md", "Saved a moment ago.")
	r.ok("POST /undo", nil)
	equal(t, r.onDisk("new.md"), "")
	r.ok("POST /redo", nil)
	equal(t, r.onDisk("new.md"), "Saved a moment ago.")
}

func TestAnOldFolderNeverOverwritesTheHead(t *testing.T) {
	needsCheckout(t)
	remove := func(names ...string) func(runtime) {
		return func(r runtime) {
			for _, name := range names {
				check(r.t, os.RemoveAll(filepath.Join(r.Dir, name)))
			}
		}
	}
	for name, c := range map[string]struct {
		then           func(runtime)
		version, aside string
	}{
		"stale":             {then: remove()},
		"with no marker":    {then: remove(".cast")},
		"emptied":           {then: remove("agent.yaml", "instructions.md")},
		"gone":              {then: remove("")},
		"edited elsewhere":  {then: func(r runtime) { r.replaceInConfig("1.0", "2.0") }, version: "2.0"},
		"edited in the way": {then: func(r runtime) { r.replaceInConfig("first", "rival") }, aside: "rival"},
		"half checked out":  {then: func(r runtime) { r.save("new.md", "new") }},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, casttest.Options{Config: spaced, Env: apart(t)})
			r.ok("PUT /files/instructions.md", "Old.")
			putBack := r.keep()
			r.ok("PATCH /agent", object{"description": "second"})
			r.save("new.md", "new")
			r.must(http.StatusCreated, "POST /snapshots", nil)
			r.Stop()
			putBack()
			c.then(r)
			r.Start()
			equal(t, r.get("/agent", "config.description"), "second")
			equal(t, r.get("/agent", "version") == "2.0", c.version != "")
			equal(t, r.file("new.md"), "new")
			r.inStep()
			if c.aside != "" {
				contains(t, r.file("agent.yaml?at="+r.get("/snapshots", `items.#(kind=="aside").id`)), c.aside)
			}
		})
	}
}

func TestAnOldCopyIsKnownWhileTheServerRuns(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{Env: apart(t)})
	r.ok("PUT /files/instructions.md", "Old.")
	marker := r.onDisk(".cast/checkout")
	r.ok("PUT /files/instructions.md", "New.")
	r.save(".cast/checkout", marker)
	r.save("instructions.md", "Old.")
	casttest.Eventually(t, "the folder is brought up to date", func() bool { return r.onDisk("instructions.md") == "New." })
	equal(t, r.get("/agent", "snapshot"), "3")
}

func TestAnEmptiedFolderIsFilledByTheNextChange(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{Env: apart(t)})
	check(t, os.RemoveAll(r.Dir))
	r.ok("PUT /files/new.md", "new")
	equal(t, r.folder().Paths(), []string{"agent.yaml", "instructions.md", "new.md"})
}

func TestTheStarterGoesOnlyIntoAnEmptyDatabase(t *testing.T) {
	needsCheckout(t)
	r := prepare(t, casttest.Options{Env: apart(t)})
	check(t, os.RemoveAll(r.Dir))
	unblock := r.block("")
	r.Start()
	equal(t, r.get("/agent", "name"), "assistant")
	config := r.file("agent.yaml")
	r.Stop()
	unblock()
	r.save("agent.yaml", config) // as if it had died between the starter's two files
	r.Start()
	r.inStep()

	r.ok("PATCH /agent", object{"name": "mine"})
	r.Stop()
	check(t, os.RemoveAll(r.Dir))
	r.Start()
	contains(t, r.onDisk("agent.yaml"), "name: mine")
}

// block makes writes to one of the folder's directories fail, even for root.
func (r runtime) block(dir string) (unblock func()) {
	r.save(filepath.Join(dir, ".cast-tmp", "in the way"), "")
	return func() { check(r.t, os.RemoveAll(filepath.Join(r.Dir, dir, ".cast-tmp"))) }
}

func TestAFolderThatCannotBeWritten(t *testing.T) {
	needsCheckout(t)
	r := prepare(t, casttest.Options{Config: spaced, Env: apart(t), Files: map[string]string{".cast": "no marker can go here"}})
	r.block("")
	r.Start()
	r.ok("PUT /files/instructions.md", "From the API.")
	r.ok("PATCH /agent", object{"description": "patched", "version": "1.5"})
	equal(t, r.get("/agent", "folder.state"), "behind")
	for _, version := range []string{"2.0", "1.0"} { // a new mount, and then the old one again
		r.Stop()
		r.save("agent.yaml", casttest.Definition+strings.Replace(spaced, "1.0", version, 1))
		r.Start()
		equal(t, r.get("/agent", "config.[version,description]"), `["`+version+`","patched"]`)
		equal(t, r.file("instructions.md"), "From the API.")
	}
	equal(t, r.onDisk("instructions.md"), "You are under test.\n")

	r.ok("PATCH /agent", object{"sandbox": object{"network": false}})
	r.save("agent.yaml", r.onDisk("agent.yaml")+"tools: {builtin: [read]}\n") // both add to the end
	r.await("config.[sandbox.network,tools.builtin]", `[false,["read"]]`)
}

func TestAFolderThatCannotBeWrittenIsBehindOnlyWhileItDiffers(t *testing.T) {
	needsCheckout(t)
	r := prepare(t, casttest.Options{Env: apart(t), Files: map[string]string{".cast": "no marker can go here"}})
	r.block("")
	r.Start()
	casttest.Eventually(t, "the log says so", func() bool { return strings.Contains(r.Output(), "cannot write to the agent's folder") })
	is := func(state string) {
		t.Helper()
		equal(t, r.get("/agent", "folder.state"), state)
		equal(t, r.folder().Revision() == r.get("/agent", "revision"), state == "current")
	}
	is("current")
	r.ok("PUT /files/instructions.md", "From the API.")
	is("behind")
	r.Restart()
	is("behind")
	r.ok("POST /undo", nil)
	is("current")
	r.ok("POST /redo", nil)
	is("behind")
	r.save("instructions.md", "From the API.") // as a new mount would
	r.await("folder.state", "current")
	is("current")
}

func TestAFailedCheckoutIsNotMistakenForAnEdit(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{Files: map[string]string{"z/file": "0"}})
	unblock := r.block("z")
	r.ok("PUT /files/z/file", "1")
	r.ok("PUT /files/instructions.md", "1")
	unblockTop := r.block("")
	r.ok("PUT /files/instructions.md", "2")
	r.Stop()
	equal(t, r.onDisk("instructions.md")+r.onDisk("z/file"), "10")
	unblock()
	unblockTop()
	r.Start()
	equal(t, r.onDisk("instructions.md")+r.onDisk("z/file"), "21")
	equal(t, r.get("/agent", "snapshot"), "4")
}
