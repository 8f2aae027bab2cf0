package server_test

import (
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestAFrozenAgentServesOnlyBackupsAndItsRunsGoOnAfterAThaw(t *testing.T) {
	var calls atomic.Int32
	a := ct.Start(t, ct.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Stall: calls.Add(1) == 1, Chunks: []string{"Done."}}
	}})
	task := a.Submit(ct.Message{Text: "Take your time."})
	ct.Eventually(t, "the model is asked", func() bool { return calls.Load() == 1 })
	a.Must(403, "PUT", "/admin/freeze", nil)
	for range 2 {
		a.Admin.Must(204, "PUT", "/admin/freeze", nil)
	}
	ct.Equal(t, "the status", a.Must(200, "GET", "/ready", nil).Get("status").Str, "frozen")
	backup := a.Admin.Must(200, "GET", "/admin/backup", nil).Body
	a.Admin.Must(503, "PUT", "/admin/backup?force=true", backup)
	a.Must(503, "POST", "/query", ct.Object{"prompt": "Hello."})
	a.Must(503, "GET", "/ws", nil)
	ct.Equal(t, "calls to the model", calls.Load(), 1)

	a.Admin.Must(204, "DELETE", "/admin/freeze", nil)
	ct.Eventually(t, "the run has ended", func() bool { return a.Task(task.ID).State == "completed" })
	ct.Contains(t, "the audit list", a.Admin.Must(200, "GET", "/admin/audit", nil).Body, "agent.freeze", "agent.thaw")
}

func TestAnInvalidEditSurvivesAFreezeAndAThaw(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas take no edits from the folder")
	a := ct.Start(t, ct.Options{})
	ct.WriteFiles(t, a.Dir, map[string]string{"agent.yaml": ct.Definition + "modal: echo\n"})
	a.Admin.Must(204, "PUT", "/admin/freeze", nil)
	a.Admin.Must(204, "DELETE", "/admin/freeze", nil)
	ct.Equal(t, "the folder", a.Admin.Must(200, "GET", "/admin/agent", nil).Get("folder.state").Str, "invalid")
	ct.Equal(t, "the last good revision's run", a.Say("Hi").State, "completed")
}
