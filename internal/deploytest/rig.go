package deploytest

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/casttest"
)

// Secret is the value of the one secret that the rig's agent refers to.
const Secret = "forwarded-secret-0123456789"

// Rig is a server with the release 1.1 to deploy, and a fake to deploy it to. A host's own tests use it
// for what is particular to that host.
type Rig struct {
	*World
	Fake   Fake
	Source *casttest.Agent

	subject Subject
	// foreign is what the fake held at the start.
	foreign string
}

// NewRig starts both.
func NewRig(t testing.TB, subject Subject) *Rig {
	t.Helper()
	w := NewWorld(t, subject.Start)
	w.Env["LOOKUP_KEY"], w.Env["GOMAXPROCS"] = Secret, "1"
	r := &Rig{World: w, Fake: w.fake, subject: subject}
	r.foreign = r.Held()
	r.Source = casttest.Prepare(t, casttest.Options{Binary: true, Env: w.Env, Files: map[string]string{
		"agent.yaml": "name: tester\nbrain: {model: echo}\ntools: {custom: [tools/lookup.yaml]}\n",
		"tools/lookup.yaml": "name: lookup\ndescription: Looks up.\n" +
			"request: {url: 'http://127.0.0.1:1/', headers: {X-Key: '${LOOKUP_KEY}'}}\n",
	}})
	r.Source.Transport = &w.transport
	r.Source.Start()
	r.Release("1.1")
	return r
}

// StandIn writes a file that passes for a static linux/amd64 program, and returns its path.
func StandIn(t testing.TB) string {
	t.Helper()
	header, path := make([]byte, 64), filepath.Join(t.TempDir(), "cast-runtime")
	copy(header, "\x7fELF")
	header[18] = 62
	if err := os.WriteFile(path, header, 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// Held describes all that the fake holds.
func (r *Rig) Held() string {
	return strings.Join(slices.Sorted(slices.Values(r.Fake.Resources())), ", ")
}

// Release cuts a release.
func (r *Rig) Release(version string) {
	r.T.Helper()
	r.Source.Admin.Must(http.StatusCreated, http.MethodPost, "/admin/releases", casttest.Object{"version": version})
}

// Request asks for the newest release to be deployed, and does not wait.
func (r *Rig) Request() casttest.Response {
	r.T.Helper()
	return r.Source.Admin.Do(http.MethodPost, "/admin/deployments", casttest.Object{"provider": r.subject.Provider, "options": r.subject.Options})
}

// Deploy deploys the newest release, which must come up, and returns the deployment's id.
func (r *Rig) Deploy() string {
	r.T.Helper()
	return r.Succeed("running", r.Settle(r.Request())).Get("id").Str
}

// Act does one of upgrade, stop, start and replace, and returns the deployment once that has ended.
func (r *Rig) Act(id, action string, body any) gjson.Result {
	r.T.Helper()
	return r.Settle(r.Source.Admin.Do(http.MethodPost, "/admin/deployments/"+id+"/"+action, body))
}

// Settle waits for the end of the action that a request began, and returns the deployment as recorded.
// It makes no call to the platform.
func (r *Rig) Settle(accepted casttest.Response) (deployment gjson.Result) {
	r.T.Helper()
	if accepted.Status != http.StatusAccepted {
		r.T.Fatalf("status %d, want 202: %s", accepted.Status, accepted.Body)
	}
	return r.await(accepted.Get("id").Str)
}

func (r *Rig) await(id string) gjson.Result {
	r.T.Helper()
	for range casttest.Events(r.Source.Admin.Open(http.MethodGet, "/admin/deployments/"+id+"/events?follow=true", nil)) {
	}
	return r.Source.Admin.Must(http.StatusOK, http.MethodGet, "/admin/deployments/"+id+"?live=false", nil).Get("@this")
}

// Live returns a deployment, with the state that its host reports.
func (r *Rig) Live(id string) gjson.Result {
	r.T.Helper()
	return r.Source.Admin.Must(http.StatusOK, http.MethodGet, "/admin/deployments/"+id, nil).Get("@this")
}

// Expect ends the test unless the deployment is in the state.
func (r *Rig) Expect(state string, deployment gjson.Result) gjson.Result {
	r.T.Helper()
	if deployment.Get("state").Str != state {
		r.T.Fatalf("the deployment is not %s: %s", state, deployment.Raw)
	}
	return deployment
}

// Succeed is Expect for an action that must have gone without an error.
func (r *Rig) Succeed(state string, deployment gjson.Result) gjson.Result {
	r.T.Helper()
	if deployment.Get("error").Exists() {
		r.T.Fatalf("the action failed: %s", deployment.Raw)
	}
	return r.Expect(state, deployment)
}

// Connect returns clients of the deployed agent, with its chat token and its admin token.
func (r *Rig) Connect(id string) (chat, admin casttest.Client) {
	r.T.Helper()
	connection := r.Source.Admin.Must(http.StatusOK, http.MethodGet, "/admin/deployments/"+id+"/connection", nil)
	chat = casttest.Client{T: r.T, URL: connection.Get("url").Str, Token: connection.Get("token").Str, Transport: &r.transport}
	return chat, chat.As(connection.Get("admin_token").Str)
}

// Shutdown removes a deployment, which must leave the fake as it was at the start.
func (r *Rig) Shutdown(id string) gjson.Result {
	r.T.Helper()
	removed := r.Expect("removed", r.Source.Admin.Must(http.StatusOK, http.MethodDelete, "/admin/deployments/"+id, nil).Get("@this"))
	casttest.Equal(r.T, "what is left on the host", r.Held(), r.foreign)
	return removed
}
