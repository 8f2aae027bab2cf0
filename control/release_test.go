package control_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/verdict"
	"github.com/cast-runtime/cast/providers"
)

func (r runtime) cut(version string) casttest.Response {
	r.t.Helper()
	return r.must(http.StatusCreated, "POST /releases", object{"version": version, "message": "Ship it"})
}

func TestReleases(t *testing.T) {
	r := start(t, casttest.Options{Config: "version: 1.2 # by hand\n", Files: map[string]string{
		".env": "KEY=1", "memory/notes.md": "- a note\n", ".castignore": "*.log\n", "run.log": "x",
	}})
	r.must(http.StatusUnprocessableEntity, "POST /releases", object{"version": "1.1"})
	r.cut("1.9")
	r.ok("PATCH /agent?summary=Allow+bash", `{"tools":{"builtin":["bash"]}}`)
	r.ok("PUT /files/mistake", "x")
	r.ok("POST /undo", nil)
	release := r.must(http.StatusCreated, "POST /releases", `{"version": 1.10}`)
	equal(t, release.Get("version").Raw, `"1.10"`)
	equal(t, release.Get("changelog").Raw, `["Allow bash"]`)
	contains(t, release.Get("permissions.0.subject").Str, "bash")
	contains(t, r.live("agent.yaml"), "1.10", " # by hand\n")
	equal(t, r.get("/releases?limit=1", "[items.0.version,next]"), `["1.10","1.10"]`)
	equal(t, r.get("/releases?cursor=1.10", "items.#.version"), `["1.9"]`)
	equal(t, r.get("/diff?from=1.9&to=1.10", "permissions"), release.Get("permissions").Raw)
	r.must(http.StatusConflict, "POST /releases", object{"version": "1.10.0"})

	archive := r.ok("GET /releases/1.10/archive", nil).Body
	equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(archive))), release.Get("checksum").Str)
	tree, err := agent.Unpack(strings.NewReader(archive))
	check(t, err)
	equal(t, tree.Paths(), []string{".castignore", "agent.yaml", "instructions.md"})

	r.ok("POST /undo", object{"steps": 2})
	equal(t, r.cut("2.0").Get("changelog").Raw, `["Undo 1 edit of release 1.10"]`)
	r.ok("PUT /files/pasted", "key: "+casttest.ModelKey)
	contains(t, r.must(http.StatusUnprocessableEntity, "POST /releases", object{"version": "2.1"}).Body, "pasted")
	equal(t, r.get("/agent", "version"), "2.0")

	other := start(t, casttest.Options{})
	other.must(http.StatusUnprocessableEntity, "PUT /releases/1.11/archive", archive)
	other.must(http.StatusUnprocessableEntity, "PUT /releases/1.10/archive", archive[:len(archive)-5])
	for range 2 {
		equal(t, other.ok("PUT /releases/1.10/archive", archive).Get("checksum").Str, release.Get("checksum").Str)
	}
	other.must(http.StatusConflict, "PUT /releases/1.10/archive", r.ok("GET /releases/1.9/archive", nil).Body)
	other.must(http.StatusNotFound, "POST /releases/1.9/restore", nil)
	equal(t, other.get("/agent", "version"), "1.0")
	equal(t, other.ok("POST /releases/1.10/restore", nil).Get("revision").Str, release.Get("revision").Str)
}

// parts are what a control needs, with no server around it.
func parts(t testing.TB) control.Options {
	database, err := db.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { check(t, database.Close()) })
	vault, err := secrets.Open(t.Context(), secrets.Options{DB: database, Masker: &secrets.Masker{}})
	check(t, err)
	log, models := slog.New(slog.DiscardHandler), providers.NewRegistry(providers.Options{Lookup: vault.Lookup})
	return control.Options{DB: database, Log: log, Dir: t.TempDir(), Engine: engine.New(engine.Options{Secrets: vault, Log: log, Providers: models})}
}

func TestTheGateDecidesAndEditsGoOnMeanwhile(t *testing.T) {
	ctx, options := t.Context(), parts(t)
	var c *control.Control
	options.Gate = func(ctx context.Context, cut control.Cut, candidate *agent.Definition) (*verdict.Report, error) {
		if cut.Message == "bad" {
			return nil, fault.New(fault.Invalid, "a scenario failed")
		}
		_, err := c.Apply(ctx, control.Terms{}, control.PutFile("late", nil, nil))
		return &verdict.Report{Revision: candidate.Revision}, err
	}
	c, err := control.Open(ctx, options, agent.Starter(providers.Echo))
	check(t, err)
	defer c.Close()

	_, err = c.Cut(ctx, control.Cut{Version: "1.0", Message: "bad"})
	equal(t, fault.Is(err, fault.Invalid), true)
	equal(t, c.State().Snapshot.ID, 1)
	_, err = c.Cut(ctx, control.Cut{Version: "1.0"})
	check(t, err)
	release, err := c.Release(ctx, "1.0")
	check(t, err)
	equal(t, release.Report.Revision, release.Revision)
	diff, err := c.Diff(ctx, "1.0", "head")
	check(t, err)
	equal(t, len(diff.Changes), 1)
	equal(t, diff.Changes[0].Path, "late")
}
