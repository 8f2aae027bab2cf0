package engine_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/spritestest"
)

var greeting = map[string]string{"tests/greet.yaml": "turns: [{say: Hello, expect: {contains: [Hello]}}]"}

func mustPassChecks(agent *ct.Agent) {
	agent.T.Helper()
	if report := agent.Admin.Must(http.StatusOK, http.MethodPost, "/admin/checks", ct.Object{}); !report.Get("passed").Bool() {
		agent.T.Errorf("the report: %s", report.Body)
	}
}

func TestATrialsEndDoesNotLetTheMachineSleep(t *testing.T) {
	t.Parallel()
	inside := spritestest.NewInside(t)
	agent := ct.Start(t, ct.Options{Script: recital, Files: greeting, Env: map[string]string{"CAST_SPRITE_SOCKET": inside.Socket}})
	agent.Submit(ct.Message{Text: "wait"})
	ct.Eventually(t, "the run keeps the machine awake", inside.Awake)
	mustPassChecks(agent)
	time.Sleep(1200 * time.Millisecond) // the runtime reconsiders once a second
	ct.Equal(t, "awake while the run goes on", inside.Awake(), true)
}

func TestReplicasCheckAnAgentThatWritesToACommonWorkspace(t *testing.T) {
	mustPassChecks(ct.StartReplicas(t, 1, ct.Options{
		Config: "tools: {builtin: [write]}", Files: greeting, Workspace: map[string]string{}, Env: map[string]string{"CAST_SHARED_PATH": ""},
	})[0])
}

func TestAChildInATrialIsIntercepted(t *testing.T) {
	scenario := fmt.Sprintf("turns:\n  - say: %q\n    expect: {calls: [worker, bash], contains: [Not run]}\n", hand("worker", bash("echo ran")))
	agent := startCrew(t, "harness: {permissions: {bash: ask}}\n", ct.Options{Files: map[string]string{"tests/hand.yaml": scenario}})
	mustPassChecks(agent)
	ct.Equal(t, "real runs", adminGet(agent, "/runs").Get("items.#").Int(), 0)
}
