package engine_test

import (
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// restartDamaged puts text in place of the first row of each run that meets a condition.
func restartDamaged(t *testing.T, agent *ct.Agent, text, condition string, args ...any) {
	t.Helper()
	agent.Stop()
	database, err := db.Open(agent.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	err = database.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE journal SET entries = ? WHERE seq = 0 AND run_id IN (SELECT id FROM runs WHERE `+condition+`)`, append([]any{text}, args...)...)
	})
	if database.Close(); err != nil {
		t.Fatal(err)
	}
	agent.Start()
}

func TestADamagedRunStopsOnlyItsOwnSession(t *testing.T) {
	dbtest.SQLiteOnly(t, "it changes the database's file")
	for _, text := range []string{`[{"kind`, `[]`, `[{}]`} {
		t.Run(text, func(t *testing.T) {
			agent := ct.Start(t, ct.Options{
				Config: "tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}", Workspace: map[string]string{}, Script: ct.Obedient,
			})
			damaged, sound := agent.Say(appendLine), agent.Say(appendLine)
			restartDamaged(t, agent, text, "id = ?", damaged.ID)
			ct.Contains(t, "the log", agent.Output(), "cannot take up a run", damaged.ID)

			approvals := agent.Admin.Must(200, "GET", "/admin/approvals", nil)
			ct.Equal(t, "approvals", approvals.Get("items.#").Int(), 1)
			agent.Admin.Must(200, "POST", "/admin/approvals/"+approvals.Get("items.0.id").Str, ct.Object{"approved": true})
			ct.Equal(t, "the other run", agent.Await(sound.ID).State, "completed")
			for _, path := range []string{"/admin/sessions", "/admin/runs", "/admin/backup"} {
				agent.Admin.Must(200, "GET", path, nil)
			}

			ct.Contains(t, "the tasks", agent.Must(200, "GET", "/a2a/tasks", nil).Body, sound.ID)

			next := ct.Object{"prompt": "next", "session": damaged.Context}
			ct.Contains(t, "a message", agent.Must(500, "POST", "/query", next).Body, "is damaged")
			agent.Admin.Must(204, "DELETE", "/admin/sessions/"+damaged.Context, nil)
			agent.Must(200, "POST", "/query", next)
		})
	}
}

func TestARunAfterADamagedOneFails(t *testing.T) {
	dbtest.SQLiteOnly(t, "it changes the database's file")
	agent := ct.Start(t, ct.Options{
		Config: "tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}", Workspace: map[string]string{}, Script: ct.Obedient,
	})
	first := agent.Say("Hello")
	waiting := agent.Send(ct.Message{Text: appendLine, Context: first.Context})
	ct.Equal(t, "the run", waiting.State, "input-required")

	agent.Env["CAST_PASSIVE"] = "true"
	restartDamaged(t, agent, "?", "id = ?", first.ID)
	agent.Must(409, "POST", "/runs/"+waiting.ID+"/cancel", nil)

	agent.Stop()
	delete(agent.Env, "CAST_PASSIVE")
	agent.Start()
	ct.Equal(t, "the run afterwards", agent.Task(waiting.ID).State, "failed")
	ct.Contains(t, "the reason", agent.Task(waiting.ID).JSON.Raw, "damaged")
	ct.Equal(t, "approvals", agent.Admin.Must(200, "GET", "/admin/approvals", nil).Get("items.#").Int(), 0)
}

func TestARunWhoseChildIsDamagedFails(t *testing.T) {
	dbtest.SQLiteOnly(t, "it changes the database's file")
	agent := ct.Start(t, ct.Options{
		Config:    "tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}\nagents: {helper: {description: Helps, tools: [bash]}}",
		Workspace: map[string]string{},
		Script: func(r *fakemodel.Request) fakemodel.Reply {
			switch r.Last().Text {
			case "delegate":
				return fakemodel.Use("helper", `{"task":"work"}`)
			case "work":
				return fakemodel.Use("bash", `{"command":"true"}`)
			}
			return fakemodel.Reply{Text: "Hello."}
		},
	})
	task := agent.Say("delegate")
	ct.Equal(t, "the run", task.State, "input-required")
	restartDamaged(t, agent, "?", "turn IS NULL")
	ct.Eventually(t, "the run fails", func() bool { return agent.Task(task.ID).State == "failed" })
	ct.Contains(t, "the reason", agent.Task(task.ID).JSON.Raw, "damaged")
	ct.Equal(t, "the next turn", agent.Send(ct.Message{Text: "next", Context: task.Context}).State, "completed")
}
