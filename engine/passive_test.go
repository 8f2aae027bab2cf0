package engine_test

import (
	"net/http"
	"strings"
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

func TestAPassiveServerStartsBesideAnInvalidEditAndRunsNothing(t *testing.T) {
	dbtest.SQLiteOnly(t, "cast starts passive servers on SQLite only")
	for file, text := range map[string]string{
		"agent.yaml":  ct.Definition + "modal: echo\n",
		".castignore": strings.Repeat("a\n", 1001), // with which the folder cannot even be read
	} {
		t.Run(file, func(t *testing.T) {
			agent := ct.Start(t, ct.Options{Files: map[string]string{".castignore": "a\n"}})
			head := agent.Admin.Must(http.StatusOK, "PATCH", "/admin/agent", ct.Object{"description": "Good."}).Get("revision").Str
			good := agent.Admin.Must(http.StatusOK, "GET", "/admin/files/"+file, nil).Body
			agent.Stop()
			ct.WriteFiles(t, agent.Dir, map[string]string{file: text})
			agent.Env["CAST_PASSIVE"] = "true"
			agent.Start()

			state := func(path string) string {
				return agent.Admin.Must(http.StatusOK, "GET", "/admin/agent", nil).Get(path).Str
			}
			ct.Equal(t, "the revision", state("revision"), head)
			ct.Contains(t, "a message", agent.Must(http.StatusUnprocessableEntity, "POST", "/query", ct.Object{"prompt": "Hi"}).Body, file)
			ct.Equal(t, "calls to the model", len(agent.Model.Requests()), 0)

			ct.WriteFiles(t, agent.Dir, map[string]string{file: good})
			ct.Eventually(t, "the folder is mended", func() bool { return state("folder.state") == "current" })
			ct.Equal(t, "the revision afterwards", state("revision"), head)
			ct.Equal(t, "a run", agent.Say("Hi").State, "completed")
		})
	}
}
