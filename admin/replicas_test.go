package admin_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// everywhere waits until each replica answers a GET with a text, and logs how long that took.
func everywhere(all []*ct.Agent, path, text string) {
	t, began := all[0].T, time.Now()
	t.Helper()
	for _, replica := range all {
		ct.Eventually(t, path+" has "+text, func() bool { return strings.Contains(replica.Admin.Do("GET", path, nil).Body, text) })
	}
	t.Logf("%s was the same everywhere after %v", path, time.Since(began).Round(time.Millisecond))
}

func TestTokensAndSecretsReachEveryReplica(t *testing.T) {
	all := ct.StartReplicas(t, 3, ct.Options{})
	a, b, c := all[0], all[1], all[2]
	id, reader := mint(a, "reader", "read")
	stream := b.As(reader.Token).Open("GET", "/admin/logs?follow=true", nil)
	ct.Equal(t, "the status", stream.StatusCode, 200)
	everywhere(all, "/admin/tokens", id)
	c.Admin.Must(204, "DELETE", "/admin/tokens/"+id, nil)
	for range ct.Events(stream) { // it ends
	}
	everywhere(all, "/admin/tokens", `"items":[]`)
	reader.Must(401, "GET", "/admin/agent", nil)

	// This one comes with no news at all.
	dbtest.Exec(t, a.Env["DATABASE_URL"], `INSERT INTO tokens VALUES ('quick', sha256('cast_quick'), 'quick', 'read', 1, 0)`)
	b.As("cast_quick").Must(200, "GET", "/admin/agent", nil)

	a.Admin.Must(204, "PUT", "/admin/secrets/OPENROUTER_API_KEY", "a-stored-key-0123")
	everywhere(all, "/admin/secrets", "OPENROUTER_API_KEY")
	c.Say("Hi")
	ct.Contains(t, "the model's key", lastRequest(c).Header.Get("Authorization"), "a-stored-key-0123")
	b.Admin.Must(204, "DELETE", "/admin/secrets/OPENROUTER_API_KEY", nil)
	everywhere(all, "/admin/secrets", `"items":[]`)

	a.Admin.Must(201, "POST", "/admin/memory", ct.Object{"text": "The door code is teal."})
	everywhere(all, "/admin/memory", "teal")
	a.Admin.Must(200, "PUT", "/admin/files/instructions.md", "Edited.")
	everywhere(all, "/admin/files/instructions.md", "Edited.")
}

func TestMadeUpTokensShareTheirReads(t *testing.T) {
	a := ct.StartReplicas(t, 1, ct.Options{})[0]
	url := a.Env["DATABASE_URL"]
	dbtest.Exec(t, url, `CREATE EXTENSION IF NOT EXISTS pg_stat_statements`)
	reads := func() (n int) {
		dbtest.Exec(t, url, `SELECT COALESCE(SUM(calls), 0)::int FROM pg_stat_statements WHERE query LIKE 'SELECT id, hash, %FROM tokens'`, &n)
		return n
	}
	before, began := reads(), time.Now()
	var clients sync.WaitGroup
	for i := range 100 {
		clients.Go(func() { a.As(fmt.Sprint("cast_", i)).Must(401, "GET", "/admin/agent", nil) })
	}
	clients.Wait()
	if n, allowed := reads()-before, 2+int(time.Since(began)/(100*time.Millisecond)); n == 0 || n > allowed {
		t.Errorf("%d reads, of %d that the time allows", n, allowed)
	}
}

func TestAReplicaWithAnotherKeyIsRefused(t *testing.T) {
	all := ct.StartReplicas(t, 2, ct.Options{})
	a, b := all[0], all[1]
	b.Stop()
	b.Env["CAST_SECRET_KEY"] = strings.Repeat("7a", 32)
	ct.Contains(t, "the refusal", fmt.Sprint(b.TryStart()), "CAST_SECRET_KEY differs", "the same key")
	a.Stop()
	b.Start()
}

func TestABackupGoesToPostgresAndBack(t *testing.T) {
	dbtest.Once(t)
	options := ct.Options{Config: withFiles, Script: ct.Obedient, Env: map[string]string{"CAST_SECRET_KEY": ct.SecretKey}}
	source := ct.Start(t, options)
	source.Admin.Must(200, "PUT", "/admin/files/logo.bin", "\x00\xff")
	source.Admin.Must(201, "POST", "/admin/releases", ct.Object{"version": "1.1"})
	source.Admin.Must(204, "PUT", "/admin/secrets/CRM_KEY", "the-crm-key-0123")
	source.Admin.Must(204, "POST", "/admin/triggers/pause", nil)
	source.Say("remember: the door code is teal")
	_, customer := mint(source, "customer", "chat")
	first := customer.Say(`bash {"command":"printf 'é\\0' > bytes; echo first > trail; ln -s trail link"}`)

	move := func(from *ct.Agent, to []*ct.Agent, stop string) {
		t.Helper()
		ct.Eventually(t, "the sessions have their topics", func() bool {
			return !from.Admin.Must(200, "GET", "/admin/sessions", nil).Get(`items.#(topic=="")`).Exists()
		})
		report := to[0].Admin.Must(200, "PUT", "/admin/backup", takeBackup(from))
		ct.Equal(t, "unreadable", report.Get("unreadable_secrets").Raw, "[]")
		everywhere(to, "/admin/agent", revisionOf(from))
		last := to[len(to)-1]
		for _, path := range []string{
			"snapshots", "files/logo.bin", "releases", "releases/1.1/archive", "secrets", "tokens", "memory", "memory?q=door", "triggers",
			"sessions", "sessions/" + first.Context, "runs", "runs/" + first.ID, "usage", "audit?action=token.create",
		} {
			ct.Equal(t, path, last.Admin.Must(200, "GET", "/admin/"+path, nil).Body, from.Admin.Must(200, "GET", "/admin/"+path, nil).Body)
		}
		moved := last.As(customer.Token)
		ct.Equal(t, "the task, with its files", moved.Task(first.ID).JSON.Raw, customer.Task(first.ID).JSON.Raw)
		moved.Send(ct.Message{Text: `bash {"command":"echo ` + stop + ` >> link"}`, Context: first.Context})
		last.Admin.Must(200, "PUT", "/admin/files/instructions.md", "Edited on "+stop)
		last.Admin.Must(201, "POST", "/admin/memory", ct.Object{"text": "It has been on " + stop})
	}
	options.Config = ""
	replicas := ct.StartReplicas(t, 3, options)
	move(source, replicas, "PostgreSQL")
	everywhere(replicas, "/admin/files/instructions.md", "PostgreSQL")
	back := startFresh(t, options)
	move(replicas[1], []*ct.Agent{back}, "SQLite")

	trail := back.As(customer.Token).Send(ct.Message{Text: `read {"path":"trail"}`, Context: first.Context})
	ct.Contains(t, "the workspace", trail.Text, "first", "PostgreSQL", "SQLite")
	notes, _ := os.ReadFile(filepath.Join(back.Dir, "memory/notes.md"))
	ct.Contains(t, "notes.md", string(notes), "teal", "PostgreSQL")
	back.Admin.Must(200, "POST", "/admin/undo", ct.Object{"steps": 2})
	ct.Equal(t, "the revision", revisionOf(back), revisionOf(source))
}

func TestARestoreCutsOffAReplicaThatMissesIt(t *testing.T) {
	answer := make(chan struct{})
	all := ct.StartReplicas(t, 2, ct.Options{Binary: true, Script: func(r *fakemodel.Request) fakemodel.Reply {
		if r.LastUser() == "late" {
			<-answer
		}
		return fakemodel.Reply{Text: "Hello."}
	}})
	a, b := all[0], all[1]
	b.Send(ct.Message{Text: "kept", Context: "s"})
	revision, backup := revisionOf(a), takeBackup(a)
	b.Admin.Must(200, "PUT", "/admin/files/instructions.md", "Later.")
	_, later := mint(b, "later", "read")
	b.Send(ct.Message{Text: "dropped", Context: "s"})
	late := b.Submit(ct.Message{Text: "late", Context: "s"})
	ct.Eventually(t, "the model is asked", func() bool { return lastRequest(b).LastUser() == "late" })

	thaw := b.Freeze()
	// Its listener is cut too, so that the news never comes.
	dbtest.Exec(t, a.Env["DATABASE_URL"], `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE (query = '-- ping' OR query LIKE '%FROM era')
		AND application_name = (SELECT 'cast-' || replica FROM runs WHERE id = '`+late.ID+`')`, new(int))
	a.Admin.Must(200, "PUT", "/admin/backup?force=true", backup)
	close(answer)
	thaw()
	everywhere(all, "/admin/agent", revision)
	later.Must(401, "GET", "/admin/agent", nil)
	b.Admin.Must(404, "GET", "/admin/runs/"+late.ID, nil)
	b.Send(ct.Message{Text: "next", Context: "s"})
	ct.Equal(t, "history", historyOf(b), "kept|Hello.|next")
}

func TestAReplicaThatStartsLeavesARestoreInProgressAlone(t *testing.T) {
	a := ct.StartReplicas(t, 1, ct.Options{Config: withFiles, Script: ct.Obedient})[0]
	task := a.Say(`write {"path":"a","content":"restored"}`)
	backup := takeBackup(a)
	a.Send(ct.Message{Text: `write {"path":"a","content":"later"}`, Context: task.Context})

	body, upload := io.Pipe()
	request, _ := http.NewRequest(http.MethodPut, a.URL+"/admin/backup?force=true", body)
	request.Header.Set("Authorization", "Bearer "+ct.AdminToken)
	restored := make(chan bool)
	go func() {
		response, err := http.DefaultClient.Do(request)
		restored <- err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}()
	_, _ = io.WriteString(upload, backup) // but it does not end yet
	scratch := filepath.Join(a.Env["CAST_SHARED_PATH"], "scratch")
	ct.Eventually(t, "the workspace is unpacked", func() bool {
		found, _ := filepath.Glob(scratch + "/*/workspaces/*/a")
		return found != nil
	})
	b := a.AddReplica()
	_ = upload.Close()
	ct.Equal(t, "whether it was restored", <-restored, true)
	everywhere([]*ct.Agent{b}, "/admin/audit", "backup.restore")
	ct.Contains(t, "the workspace", b.Send(ct.Message{Text: `read {"path":"a"}`, Context: task.Context}).Text, "restored")
	left, _ := os.ReadDir(scratch)
	ct.Equal(t, "what is left", len(left), 0)
}

func TestAFreezeHoldsOnEveryReplica(t *testing.T) {
	answer := make(chan struct{})
	all := ct.StartReplicas(t, 2, ct.Options{Env: map[string]string{"CAST_DRAIN_TIMEOUT": "30s"}, Script: func(*fakemodel.Request) fakemodel.Reply {
		<-answer
		return fakemodel.Reply{Text: "In time."}
	}})
	a, b := all[0], all[1]
	task := b.Submit(ct.Message{Text: "Take your time."})
	var freezing sync.WaitGroup
	freezing.Go(func() {
		a.Admin.Must(204, "PUT", "/admin/freeze", nil)
		var state string
		dbtest.Exec(t, a.Env["DATABASE_URL"], `SELECT state FROM runs`, &state)
		ct.Equal(t, "the run on the other replica", state, "completed")
	})
	everywhere(all[:1], "/ready", "frozen")
	close(answer)
	freezing.Wait()

	all = append(all, a.AddReplica())
	everywhere(all, "/ready", "frozen")
	for _, replica := range all {
		replica.Must(503, "POST", "/query", ct.Object{"prompt": "Hello."})
		takeBackup(replica)
	}
	all[2].Admin.Must(204, "DELETE", "/admin/freeze", nil)
	everywhere(all, "/ready", `"ready"`)
	ct.Equal(t, "the answer", a.Task(task.ID).Text, "In time.")
	ct.Equal(t, "freezes in the audit log", auditOf(b, "agent.freeze").Get("#").Int(), 1)
}

func TestABackupRightAfterAFreezeWaitsForAReplicaThatIsStillStarting(t *testing.T) {
	answer := make(chan struct{})
	all := ct.StartReplicas(t, 2, ct.Options{Env: map[string]string{"CAST_DRAIN_TIMEOUT": "30s"}, Script: func(*fakemodel.Request) fakemodel.Reply {
		<-answer
		return fakemodel.Reply{Text: "In time."}
	}})
	a, b := all[0], all[1]
	b.Submit(ct.Message{Text: "Take your time."})
	var freezing sync.WaitGroup
	freezing.Go(func() { a.Admin.Must(204, "PUT", "/admin/freeze", nil) })
	ct.Eventually(t, "the first is frozen", func() bool { return strings.Contains(a.Admin.Do("GET", "/admin/agent", nil).Body, "last backup") })
	starts, err := dbtest.Connect(t, a.Env["DATABASE_URL"]).Lock(t.Context(), "volumes")
	close(answer)
	if freezing.Wait(); err != nil {
		t.Fatal(err)
	}
	b.Must(200, "GET", "/health", nil)
	time.AfterFunc(200*time.Millisecond, starts.Release)
	takeBackup(b)
}

func TestOnlyLiveReplicasAreListedAsWorking(t *testing.T) {
	all := ct.StartReplicas(t, 2, ct.Options{})
	url := all[0].Env["DATABASE_URL"]
	working := func() (n int) {
		dbtest.Exec(t, url, `SELECT count(*) FROM working`, &n)
		return n
	}
	all[1].Restart()
	ct.Equal(t, "rows", working(), 2)

	// A start strikes off those that are out of touch just then.
	dbtest.Exec(t, url, `WITH struck AS (DELETE FROM working RETURNING replica)
		SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity JOIN struck ON application_name = 'cast-' || replica`, new(int))
	ct.Eventually(t, "both are listed again", func() bool { return working() == 2 })
}
