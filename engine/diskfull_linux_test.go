package engine_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/prereq"
)

func TestAFullDisk(t *testing.T) {
	dbtest.SQLiteOnly(t, "the disk that fills is the runtime's own")
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"); err != nil {
		prereq.Missing(t, "the right to mount a small disk: "+err.Error())
	}
	t.Cleanup(func() { _ = unix.Unmount(disk, unix.MNT_DETACH) })
	gate := make(chan struct{})
	agent := ct.Start(t, ct.Options{
		Binary: true, Config: "tools: {builtin: [bash, read]}\nharness: {permissions: {read: ask}}", Workspace: map[string]string{},
		Env: map[string]string{"CAST_DATA_PATH": filepath.Join(disk, "data")},
		Script: func(r *fakemodel.Request) fakemodel.Reply {
			if strings.HasPrefix(r.LastUser(), "bash") {
				select {
				case <-gate:
				case <-r.Context.Done():
				}
			}
			return ct.Obedient(r)
		},
	})
	begun := agent.Submit(ct.Message{Text: appendLine})
	queued := agent.Submit(ct.Message{Text: "queued", Context: begun.Context})
	parked := agent.Say(`read {"path":"effects"}`)
	following := agent.Open("POST", "/", ct.Call("tasks/resubscribe", ct.Object{"id": begun.ID}))
	filler := filepath.Join(disk, "filler")
	if os.WriteFile(filler, make([]byte, 8<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	// SQLite's log is made longer ahead of need. Renaming uses that room up, in smaller writes than any of a run's.
	for n := 0; agent.Admin.Do("PATCH", "/admin/sessions/"+parked.Context, ct.Object{"name": strconv.Itoa(n)}).Status == 200; n++ {
		if n == 10_000 {
			t.Fatal("the log did not fill")
		}
	}

	for _, method := range []string{"message/send", "message/stream"} {
		for _, session := range []string{"c", begun.Context, parked.Context} {
			refused := agent.RPC(method, ct.Message{Text: "refused", Context: session}.Params())
			ct.Equal(t, method, refused.Status, 503)
			ct.Contains(t, "the error", refused.Get("error.message").Str, "disk is full")
		}
	}
	metrics := agent.Admin.Must(200, "GET", "/metrics", nil).Body
	ct.Contains(t, "the metrics", metrics, "\ncast_storage_failures_total ")
	ct.Lacks(t, "the metrics", metrics, "\ncast_storage_failures_total 0\n")
	ct.Equal(t, "a cancel", agent.RPC("tasks/cancel", ct.Object{"id": queued.ID}).Status, 503)
	close(gate)
	var last string
	for event := range ct.Events(following) {
		last = event.Raw
	}
	ct.Contains(t, "the stream's end", last, "disk is full", "goes on")
	ct.Equal(t, "effects with no intent stored", readFile(agent, "effects"), "")

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	ct.Equal(t, "the acknowledged task", agent.Await(begun.ID).Text, "done")
	ct.Equal(t, "the canceled task", agent.Await(queued.ID).State, "canceled")
	ct.Equal(t, "the parked task", agent.Admin.Send(ct.Message{Text: "approve", Task: parked.ID}).Text, "ran\n")
	agent.Send(ct.Message{Text: "taken", Context: "c"})
	requests := agent.Model.Requests()
	ct.Lacks(t, "the next prompt", string(requests[len(requests)-1].Body), "refused")
	agent.Kill()
	agent.Start()
	ct.Equal(t, "stored tasks", agent.RPC("ListTasks", nil).Get("result.totalSize").Int(), 4)
	ct.Equal(t, "effects", readFile(agent, "effects"), "ran\n")
}
