package engine_test

import (
	"net/http"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
)

func TestAPassiveServerTakesADecisionAndLeavesTheWork(t *testing.T) {
	dbtest.SQLiteOnly(t, "cast starts passive servers on SQLite only")
	agent := ct.Start(t, ct.Options{
		Config: "tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}", Workspace: map[string]string{}, Script: ct.Obedient,
	})
	task := agent.Say(appendLine)
	agent.Env["CAST_PASSIVE"] = "true"
	agent.Restart()

	approval := agent.Admin.Must(http.StatusOK, "GET", "/admin/approvals", nil).Get("items.0.id").Str
	agent.Admin.Must(http.StatusOK, "POST", "/admin/approvals/"+approval, ct.Object{"approved": true})
	agent.Must(http.StatusConflict, "POST", "/query", ct.Object{"prompt": "next", "session": task.Context})
	ct.Equal(t, "another conversation", agent.Say("hello").State, "completed")
	agent.Stop()
	ct.Equal(t, "effects", readFile(agent, "effects"), "")

	delete(agent.Env, "CAST_PASSIVE")
	agent.Start()
	ct.Equal(t, "the run", agent.Await(task.ID).State, "completed")
	ct.Equal(t, "effects", readFile(agent, "effects"), "ran\n")
}
