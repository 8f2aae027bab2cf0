package control_test

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestMain(m *testing.M) { casttest.Main(m) }

type object = casttest.Object

// runtime is a server under test, whose model answers with its instructions.
type runtime struct {
	*casttest.Agent
	t testing.TB
}

func prepare(t testing.TB, options casttest.Options) runtime {
	if options.Script == nil {
		options.Script = func(r *fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: r.System} }
	}
	return runtime{casttest.Prepare(t, options), t}
}

func start(t testing.TB, options casttest.Options) runtime {
	r := prepare(t, options)
	r.Start()
	return r
}

// apart is the environment of a server whose data is not in the agent's folder.
func apart(t testing.TB) map[string]string { return map[string]string{"CAST_DATA_PATH": t.TempDir()} }

func (r runtime) must(status int, route string, body any, headers ...string) casttest.Response {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	return r.Admin.Must(status, method, "/admin"+path, body, headers...)
}

func (r runtime) ok(route string, body any, headers ...string) casttest.Response {
	r.t.Helper()
	return r.must(http.StatusOK, route, body, headers...)
}

func (r runtime) get(path, field string) string {
	r.t.Helper()
	return r.ok("GET "+path, nil).Get(field).String()
}

func (r runtime) file(name string) string {
	r.t.Helper()
	return r.ok("GET /files/"+name, nil).Body
}

func (r runtime) onDisk(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return string(data)
}

func (r runtime) save(name, text string) {
	r.t.Helper()
	casttest.WriteFiles(r.t, r.Dir, map[string]string{name: text})
}

func (r runtime) folder() agent.Tree {
	r.t.Helper()
	tree, err := agent.ReadDir(r.Dir)
	check(r.t, err)
	return tree
}

// inStep fails unless the folder shows the head, if it is a checkout.
func (r runtime) inStep() {
	r.t.Helper()
	if !dbtest.OnPostgres() {
		equal(r.t, r.folder().Revision(), r.get("/agent", "revision"))
	}
}

// needsCheckout skips a test where the folder is not kept in step with the head.
func needsCheckout(t testing.TB) {
	t.Helper()
	dbtest.SQLiteOnly(t, "the folder is a checkout only on SQLite")
}

// live is a file of the head, which the folder has too if it is a checkout.
func (r runtime) live(name string) string {
	r.t.Helper()
	r.inStep()
	return r.file(name)
}

// edit changes a file in the folder if that is a checkout, and else through the API.
func (r runtime) edit(name, text string) {
	r.t.Helper()
	if dbtest.OnPostgres() {
		r.ok("PUT /files/"+name, text)
	} else {
		r.save(name, text)
	}
}

func (r runtime) await(field, value string) {
	r.t.Helper()
	casttest.Eventually(r.t, field+" is "+value, func() bool { return r.get("/agent", field) == value })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in: %s", part, text)
		}
	}
}
