package docker_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
)

func TestMain(m *testing.M) { ct.Main(m) }

func TestLifecycle(t *testing.T) { deploytest.Run(t, subject) }

// The rest tests what the lifecycle does on any host, where the fake daemon is the quickest.

const deployments = "/admin/deployments/"

// deployed returns a deployment of release 1.1 that has data.
func deployed(t *testing.T) (*deploytest.Rig, string) {
	t.Parallel()
	r := deploytest.NewRig(t, subject)
	id := r.Deploy()
	r.Remember(id)
	return r, id
}

// intercept stands between the server and the runtime, for the requests that it returns true for.
func intercept(r *deploytest.Rig, handle func(w http.ResponseWriter, request *http.Request, runtime http.Handler) bool) {
	edge := func(w http.ResponseWriter, request *http.Request, runtime http.Handler) {
		if handle == nil || !handle(w, request, runtime) {
			runtime.ServeHTTP(w, request)
		}
	}
	r.Fake.(*fakeDaemon).edge.Store(&edge)
}

func restartWith(r *deploytest.Rig, name, value string) {
	r.Source.Env[name] = value
	r.Source.Restart()
}

func TestBadRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	r := deploytest.NewRig(t, subject)
	before := r.Held()
	refused := func(body ct.Object, want string) {
		t.Helper()
		ct.Contains(t, "the refusal", r.Source.Admin.Must(422, "POST", "/admin/deployments", body).Get("detail").Str, want)
	}
	refused(ct.Object{"provider": "heroku"}, "is not one of")
	refused(ct.Object{"provider": "docker", "release": "9.9"}, "release: there is no release")
	refused(ct.Object{"provider": "docker", "name": "../x"}, "name")
	for name, value := range map[string]string{"size": "big", "port": "70000", "bind": "all", "cpus": "NaN", "memory_mb": "1g"} {
		refused(ct.Object{"provider": "docker", "options": ct.Object{name: value}}, name)
	}
	restartWith(r, "CAST_RUNTIME_BINARY", filepath.Join(r.Source.Dir, "agent.yaml"))
	restartWith(r, "CAST_IMAGE", "not-built:latest")
	refused(ct.Object{"provider": "docker"}, "static cast-runtime for linux/amd64")
	delete(r.Source.Env, "LOOKUP_KEY")
	r.Source.Restart()
	refused(ct.Object{"provider": "docker"}, "${LOOKUP_KEY}")
	ct.Equal(t, "what the host has", r.Held(), before)
	ct.Equal(t, "records", r.Source.Admin.Must(200, "GET", "/admin/deployments", nil).Get("items.#").Int(), 0)
}

func TestAReleaseThatDoesNotComeUpIsUndone(t *testing.T) {
	r, id := deployed(t)
	_, admin := r.Connect(id)
	edited := admin.Must(200, "PUT", "/admin/files/instructions.md", "Edited there.\n").Get("revision").Str
	r.Release("1.2")
	intercept(r, func(w http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		stale := strings.HasSuffix(request.URL.Path, "agent-card.json")
		if stale {
			_, _ = w.Write([]byte(`{"version":"1.1"}`))
		}
		return stale
	})
	failed := r.Expect("running", r.Act(id, "upgrade", nil))
	ct.Contains(t, "the error", failed.Get("error").Str, "1.2 did not come up", "1.1 is serving as before")
	ct.Equal(t, "the release", failed.Get("release").Str, "1.1")
	ct.Equal(t, "the revision there", admin.Must(200, "GET", "/admin/agent", nil).Get("revision").Str, edited)
}

func TestAnUpgradeThatLosesTouchIsUnknown(t *testing.T) {
	r, id := deployed(t)
	r.Release("1.2")
	var cut atomic.Bool
	intercept(r, func(w http.ResponseWriter, request *http.Request, runtime http.Handler) bool {
		if strings.HasSuffix(request.URL.Path, "/restore") {
			runtime.ServeHTTP(httptest.NewRecorder(), request)
			cut.Store(true)
		}
		if cut.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		return cut.Load()
	})
	r.Expect("unknown", r.Act(id, "upgrade", nil))
	r.Expect("unknown", r.Live(id))
	intercept(r, nil)
	r.Succeed("running", r.Act(id, "upgrade", ct.Object{"release": "1.1"}))
	r.Serves(id, "1.1")
}

func TestAnUpgradeOutlivesAKillAndHoldsOffOtherActions(t *testing.T) {
	r, id := deployed(t)
	r.Release("1.2")
	swapped := make(chan struct{})
	intercept(r, func(_ http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		held := strings.HasSuffix(request.URL.Path, "agent-card.json")
		if held {
			close(swapped)
			<-request.Context().Done()
		}
		return held
	})
	accepted := r.Source.Admin.Do("POST", deployments+id+"/upgrade", nil)
	<-swapped
	r.Source.Admin.Must(409, "POST", deployments+id+"/stop", nil)
	r.Source.Admin.Must(409, "DELETE", deployments+id, nil)
	r.Source.Kill()
	intercept(r, nil)
	r.Source.Start()
	r.Succeed("running", r.Settle(accepted))
	r.Serves(id, "1.2")
	ct.Contains(t, "the events", r.Source.Admin.Must(200, "GET", deployments+id+"/events", nil).Body, "uploading release 1.2", "going on")
}

func TestAWakingRuntimeIsWaitedFor(t *testing.T) {
	r, id := deployed(t)
	r.Release("1.2")
	var requests atomic.Int32
	intercept(r, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		asleep := requests.Add(1) < 3
		if asleep {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return asleep
	})
	r.Succeed("running", r.Act(id, "upgrade", nil))
	r.Serves(id, "1.2")
}

func TestARuntimeThatExits(t *testing.T) {
	r, id := deployed(t)
	whole := r.Held()
	restartWith(r, "CAST_IMAGE", brokenImage)
	failed := r.Expect("running", r.Act(id, "replace", nil))
	ct.Contains(t, "the error", failed.Get("error").Str, "exited with code 1", "CAST_MAX_RUNS", "previous runtime is serving again")
	r.Serves(id, "1.1")
	r.Expect("failed", r.Settle(r.Source.Admin.Do("POST", "/admin/deployments", ct.Object{"provider": "docker", "name": "second"})))
	ct.Equal(t, "what the host has", r.Held(), whole)
}

func TestNoShutdownWithoutAWholeBackup(t *testing.T) {
	r, id := deployed(t)
	intercept(r, func(w http.ResponseWriter, request *http.Request, runtime http.Handler) bool {
		cut := request.URL.Path == "/admin/backup"
		if cut {
			whole := httptest.NewRecorder()
			runtime.ServeHTTP(whole, request)
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()-4])
		}
		return cut
	})
	ct.Contains(t, "the refusal", r.Source.Admin.Must(409, "DELETE", deployments+id, nil).Body, "whole backup", "force=true")
	r.Serves(id, "1.1")
	r.Succeed("stopped", r.Act(id, "stop", nil))
	r.Source.Admin.Must(409, "DELETE", deployments+id, nil)
	r.Expect("stopped", r.Live(id))
	left, _ := os.ReadDir(filepath.Join(r.Source.DataDir, "backups"))
	ct.Equal(t, "files left", len(left), 0)
	r.Source.Admin.Must(200, "DELETE", deployments+id+"?force=true", nil)
	ct.Equal(t, "what the host has", r.Held(), "volume")
}

func TestADeploymentCanBeRemovedWithoutItsKey(t *testing.T) {
	r, id := deployed(t)
	restartWith(r, "CAST_SECRET_KEY", strings.Repeat("ab", 32))
	ct.Contains(t, "the detail", r.Expect("unknown", r.Live(id)).Get("detail").Str, "CAST_SECRET_KEY")
	r.Source.Admin.Must(409, "GET", deployments+id+"/connection", nil)
	r.Source.Admin.Must(409, "DELETE", deployments+id, nil)
	r.Source.Admin.Must(200, "DELETE", deployments+id+"?force=true", nil)
	ct.Equal(t, "what the host has", r.Held(), "volume")
}

func TestOnlyWhatTheReleaseNeedsIsSent(t *testing.T) {
	r, id := deployed(t)
	r.Source.Env["ANTHROPIC_API_KEY"], r.Source.Env["UNRELATED"] = "unused-key-0123456789", "unrelated-0123456789"
	restartWith(r, "OLLAMA_BASE_URL", r.Source.Model.URL)
	r.Source.Admin.Must(200, "PUT", "/admin/files/agent.yaml", "name: tester\nversion: 1.1\ndescription: Mentions ${UNRELATED}.\n"+
		"brain: {model: openrouter/test/model, fallbacks: [ollama/qwen3]}\n")
	r.Release("1.2")
	ct.Contains(t, "the refusal", r.Source.Admin.Must(409, "POST", deployments+id+"/upgrade", nil).Body, "_BASE_URL", "deploy it instead")
	r.Deploy()
	r.Serves(id, "1.2")
	_, admin := r.Connect(id)
	ct.Equal(t, "the secrets", admin.Must(200, "GET", "/admin/secrets", nil).Get("items.#.name").Raw, `["LOOKUP_KEY","OPENROUTER_API_KEY"]`)
	daemon := r.Fake.(*fakeDaemon)
	daemon.mu.Lock()
	defer daemon.mu.Unlock()
	for _, c := range daemon.containers {
		env := strings.Join(c.Env, " ")
		ct.Contains(t, "the environment", env, "OLLAMA_BASE_URL=http://host.docker.internal:")
		ct.Lacks(t, "the environment", env, "KEY", "TOKEN", "127.0.0.1")
	}
}

func TestASandboxCloudsKeyIsSent(t *testing.T) {
	t.Parallel()
	r := deploytest.NewRig(t, subject)
	r.Source.Env["VERCEL_TOKEN"] = "unused-key-0123456789"
	for version, step := range [][2]string{{"docker", "no Docker daemon"}, {"e2b", "need E2B_API_KEY"}} {
		r.Source.Admin.Must(200, "PUT", "/admin/files/agent.yaml", ct.Definition+"sandbox: "+step[0]+"\n")
		r.Release("2." + strconv.Itoa(version))
		ct.Contains(t, "the refusal", r.Source.Admin.Must(422, "POST", "/admin/deployments", ct.Object{"provider": "docker"}).Body, step[1])
	}
	restartWith(r, "E2B_API_KEY", "sandbox-key-0123456789")
	_, admin := r.Connect(r.Deploy())
	ct.Equal(t, "the secrets", admin.Must(200, "GET", "/admin/secrets", nil).Get("items.#.name").Raw, `["E2B_API_KEY","OPENROUTER_API_KEY"]`)
}

func TestWhoGetsTheTokens(t *testing.T) {
	r, id := deployed(t)
	as := func(scope string) ct.Client {
		return r.Source.As(r.Source.Admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": "ci", "scopes": []string{scope}}).Get("token").Str)
	}
	chat, admin := r.Connect(id)
	connection := as("deploy").Must(200, "GET", deployments+id+"/connection", nil).Body
	ct.Contains(t, "the connection", connection, chat.Token)
	ct.Lacks(t, "the connection", connection, admin.Token)
	reader := as("read")
	for _, path := range []string{"", "/events", "/logs"} {
		ct.Lacks(t, path, reader.Must(200, "GET", deployments+id+path, nil).Body, chat.Token, admin.Token, deploytest.Secret)
	}
	ct.Contains(t, "the audit list", reader.Must(200, "GET", "/admin/audit", nil).Get("items.#.action").Raw,
		"deployment.deploy", "deployment.outcome", "deployment.connect")
	r.Source.Stop()
	files, _ := filepath.Glob(filepath.Join(r.Source.DataDir, "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		ct.Equal(t, file+" has a token", strings.Contains(string(content), chat.Token), false)
	}
}
