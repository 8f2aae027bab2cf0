package admin_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"database/sql"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cast-runtime/cast/agent"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

const withFiles = "tools: {builtin: [read, write, bash]}\n"

// startFresh starts a runtime on an empty folder, as a new container would.
func startFresh(t *testing.T, options ct.Options) *ct.Agent {
	fresh := ct.Prepare(t, options)
	for _, name := range []string{"agent.yaml", "instructions.md"} {
		if err := os.Remove(filepath.Join(fresh.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	fresh.Start()
	return fresh
}

func takeBackup(a *ct.Agent) string { return a.Admin.Must(200, "GET", "/admin/backup", nil).Body }

func revisionOf(a *ct.Agent) string {
	return a.Admin.Must(200, "GET", "/admin/agent", nil).Get("revision").Str
}

// checkFolder fails unless the agent's folder shows a revision. Replicas do not use theirs.
func checkFolder(a *ct.Agent, revision string) {
	a.T.Helper()
	if onDisk, _ := agent.ReadDir(a.Dir); !dbtest.OnPostgres() {
		ct.Equal(a.T, "the folder", onDisk.Revision(), revision)
	}
}

type archived struct {
	tar.Header
	data []byte
}

func unpackBackup(t testing.TB, backup string) (files []archived) {
	plain, err := gzip.NewReader(strings.NewReader(backup))
	if err != nil {
		t.Fatal(err)
	}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if err != nil {
			return files
		}
		data, _ := io.ReadAll(archive)
		files = append(files, archived{*header, data})
	}
}

func packBackup(files ...archived) string {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, file := range files {
		file.Size = int64(len(file.data))
		_ = archive.WriteHeader(&file.Header)
		_, _ = archive.Write(file.data)
	}
	_, _ = archive.Close(), compressed.Close()
	return packed.String()
}

// alterBackup runs SQL on a backup's database.
func alterBackup(t *testing.T, backup, script string) string {
	files, path := unpackBackup(t, backup), filepath.Join(t.TempDir(), "cast.db")
	_ = os.WriteFile(path, files[0].data, 0o600)
	database, _ := sql.Open("sqlite3", path)
	if _, err := database.Exec(script); err != nil {
		t.Fatal(err)
	}
	_ = database.Close()
	files[0].data, _ = os.ReadFile(path)
	return packBackup(files...)
}

func TestABackupMovesTheWholeAgent(t *testing.T) {
	source := ct.Start(t, ct.Options{Config: withFiles, Script: ct.Obedient})
	source.Admin.Must(200, "PUT", "/admin/files/instructions.md", "You have been edited.")
	source.Admin.Must(204, "PUT", "/admin/secrets/CRM_KEY", "the-crm-key-0123")
	source.Say("remember: the door code is teal")
	_, customer := mint(source, "customer", "chat")
	first := customer.Say(`bash {"command":"echo kept > a.txt; ln -s a.txt b.txt; mkfifo pipe; printf 'echo ran' > run; chmod +x run"}`)
	backup := takeBackup(source)

	key, _ := os.ReadFile(filepath.Join(source.DataDir, "secret.key"))
	if dbtest.OnPostgres() {
		key = []byte(ct.SecretKey)
	}
	for _, file := range unpackBackup(t, backup) {
		ct.Lacks(t, file.Name, string(file.data), string(key[:64]), "the-crm-key-0123", customer.Token, ct.AdminToken, ct.AuthToken, ct.ModelKey)
	}

	target := startFresh(t, ct.Options{Script: ct.Obedient, Env: map[string]string{"CAST_SECRET_KEY": strings.Repeat("7a", 32)}})
	report := target.Admin.Must(200, "PUT", "/admin/backup", backup)
	ct.Equal(t, "unreadable", report.Get("unreadable_secrets").Raw, `["CRM_KEY"]`)
	ct.Equal(t, "reported revision", report.Get("revision").Str, revisionOf(source))
	for range 2 {
		ct.Equal(t, "revision", revisionOf(target), revisionOf(source))
		checkFolder(target, revisionOf(source))
		for _, path := range []string{"/admin/snapshots", "/admin/tokens", "/admin/runs/" + first.ID} {
			ct.Equal(t, path, target.Admin.Must(200, "GET", path, nil).Body, source.Admin.Must(200, "GET", path, nil).Body)
		}
		next := target.As(customer.Token).Send(ct.Message{Text: `bash {"command":"cat b.txt; ./run"}`, Context: first.Context})
		ct.Contains(t, "the workspace", next.Text, "kept\nran")
		target.Restart()
	}
	target.Say("What is the door code?")
	ct.Contains(t, "memory", lastRequest(target).LastUser(), "teal")
	ct.Equal(t, "audit", auditOf(target, "backup.restore").Get("#.actor").Raw, `["admin"]`)
	target.Admin.Must(200, "POST", "/admin/undo", nil)

	sameKey := startFresh(t, ct.Options{Env: map[string]string{"CAST_SECRET_KEY": string(key)}})
	ct.Equal(t, "with the key", sameKey.Admin.Must(200, "PUT", "/admin/backup", backup).Get("unreadable_secrets").Raw, "[]")
}

func TestARestoreDestroysNothingUnlessForced(t *testing.T) {
	source := ct.Start(t, ct.Options{})
	kept := source.Send(ct.Message{Text: "from the source", Context: "shared-id"})
	backup := takeBackup(source)

	for what, use := range map[string]func(*ct.Agent){
		"sessions":  func(a *ct.Agent) { a.Say("hi") },
		"secrets":   func(a *ct.Agent) { a.Admin.Must(204, "PUT", "/admin/secrets/A", "b") },
		"snapshots": func(a *ct.Agent) { a.Admin.Must(200, "PUT", "/admin/files/instructions.md", "Mine.") },
		"notes": func(a *ct.Agent) {
			if ct.WriteFiles(t, a.Dir, map[string]string{"memory/notes.md": "- Mine.\n"}); dbtest.OnPostgres() {
				a.Admin.Must(201, "POST", "/admin/memory", ct.Object{"text": "Mine."})
			}
		},
	} {
		target := startFresh(t, ct.Options{})
		use(target)
		ct.Contains(t, "refusal", target.Admin.Must(409, "PUT", "/admin/backup", backup).Body, what, "force=true")
	}

	target := ct.Start(t, ct.Options{Config: withFiles, Script: ct.Obedient, Files: map[string]string{"own.txt": "mine"}})
	own := revisionOf(target)
	target.Say("remember: the old secret is mauve")
	old := target.Send(ct.Message{Text: `write {"path":"old.txt","content":"old"}`, Context: "shared-id"})
	_, reader := mint(target, "reader", "read")
	stream := reader.Open("GET", "/admin/logs?follow=true", nil)
	target.Admin.Must(200, "PUT", "/admin/backup?force=true", backup)

	for range ct.Events(stream) { // it ends
	}
	reader.Must(401, "GET", "/admin/runs", nil)
	target.Admin.Must(404, "GET", "/admin/runs/"+old.ID, nil)
	ct.Equal(t, "the source's task", target.Task(kept.ID).State, "completed")
	target.Send(ct.Message{Text: "What is the old secret?", Context: "shared-id"})
	ct.Equal(t, "history", historyOf(target), "from the source|Hello.|What is the old secret?")
	ct.Equal(t, "workspaces", len(workspaces(target)), 0)
	checkFolder(target, revisionOf(source))
	if dbtest.OnPostgres() { // the folder still has it
		return
	}
	ct.Equal(t, "the replaced definition", target.Admin.Must(200, "GET", "/admin/snapshots", nil).Get(`items.#(kind=="aside").revision`).Str, own)
}

func TestRestoringAnEarlierStateOfTheSameAgent(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	id, leaked := mint(a, "ci", "read")
	_, kept := mint(a, "ci", "read")
	before, backup := revisionOf(a), takeBackup(a)
	a.Admin.Must(200, "PUT", "/admin/files/instructions.md", "Later.")
	a.Admin.Must(204, "DELETE", "/admin/tokens/"+id, nil)
	for range 2 {
		a.Admin.Must(200, "PUT", "/admin/backup?force=true", backup)
		a.As(leaked.Token).Must(401, "GET", "/admin/agent", nil)
		a.As(kept.Token).Must(200, "GET", "/admin/agent", nil)
	}
	a.Restart()
	ct.Equal(t, "revision", revisionOf(a), before)
}

func TestRunsInFlightAreNotRepeatedByARestore(t *testing.T) {
	gate := make(chan struct{})
	source := ct.Start(t, ct.Options{Config: withFiles + "harness: {permissions: {write: ask}}", Script: func(r *fakemodel.Request) fakemodel.Reply {
		if strings.HasPrefix(r.LastUser(), "bash") {
			<-gate
		}
		return ct.Obedient(r)
	}})
	parked := source.Say(`write {"path":"a","content":"b"}`)
	working := source.Submit(ct.Message{Text: `bash {"command":"echo paid"}`})
	backup := takeBackup(source)
	close(gate)

	target := startFresh(t, ct.Options{Script: ct.Obedient})
	ct.Contains(t, "report", target.Admin.Must(200, "PUT", "/admin/backup", backup).Get("interrupted_runs").Raw, parked.ID, working.ID)
	ct.Equal(t, "approvals", target.Admin.Must(200, "GET", "/admin/approvals", nil).Get("items").Raw, "[]")
	ct.Equal(t, "model calls", len(target.Model.Requests()), 0)
	for _, task := range []ct.Task{parked, working} {
		ct.Contains(t, "status", target.Task(task.ID).Status, "restored from a backup")
		ct.Equal(t, "the next turn", target.Send(ct.Message{Text: "Well?", Context: task.Context}).State, "completed")
	}
}

func TestABadBackupChangesNothing(t *testing.T) {
	a := ct.Start(t, ct.Options{Config: withFiles, Script: ct.Obedient})
	backup := takeBackup(a)
	database := unpackBackup(t, backup)[0]
	task := a.Say(`write {"path":"a","content":"still here"}`)
	entry := func(kind byte, name, link string) archived {
		return archived{Header: tar.Header{Typeflag: kind, Name: name, Linkname: link, Mode: 0o700}}
	}
	outside := t.TempDir()
	for name, c := range map[string]struct{ archive, want string }{
		"empty":            {"", "not a whole"},
		"text":             {"hello, this is no archive", "not a whole"},
		"cut short":        {backup[:len(backup)/2], "not a whole"},
		"with no checksum": {backup[:len(backup)-4], "not a whole"},
		"a release":        {packBackup(entry(tar.TypeReg, "agent.yaml", "")), "does not begin"},
		"no database":      {packBackup(archived{database.Header, bytes.Repeat([]byte("x"), 4096)}), "cannot be opened"},
		"newer":            {alterBackup(t, backup, `INSERT INTO migrations VALUES ('999_future.sql')`), "newer Cast"},
		"no agent":         {alterBackup(t, backup, `DELETE FROM snapshots`), "no agent"},
		"a token file":     {packBackup(database, entry(tar.TypeReg, "admin.token", "")), "outside"},
		"dots":             {packBackup(database, entry(tar.TypeReg, "workspaces/../../../x", "")), "outside"},
		"a linked folder":  {packBackup(database, entry(tar.TypeSymlink, "workspaces/a", outside)), "not a folder"},
		"a hard link":      {packBackup(database, entry(tar.TypeLink, "workspaces/a", "cast.db")), "not a file"},
		"through a link": {packBackup(database, entry(tar.TypeDir, "workspaces/a", ""),
			entry(tar.TypeSymlink, "workspaces/a/b", outside), entry(tar.TypeReg, "workspaces/a/b/c", "")), "not a whole"},
	} {
		ct.Contains(t, name, a.Admin.Must(422, "PUT", "/admin/backup?force=true", c.archive).Body, c.want)
	}
	// This one fails only in the transaction, once the server has stopped.
	orphan := alterBackup(t, backup, `INSERT INTO journal VALUES ('no such run', 0, '[]')`)
	ct.Contains(t, "a broken reference", a.Admin.Must(422, "PUT", "/admin/backup?force=true", orphan).Body, "nothing was changed")

	ct.Contains(t, "the session", a.Send(ct.Message{Text: `read {"path":"a"}`, Context: task.Context}).Text, "still here")
	for _, dir := range []string{outside, filepath.Join(a.DataDir, "scratch"), filepath.Join(sharedDir(a), "scratch")} {
		left, _ := os.ReadDir(dir)
		ct.Equal(t, "files in "+dir, len(left), 0)
	}
}

func TestAWorkspaceWithoutItsSessionIsNotRestored(t *testing.T) {
	source := ct.Start(t, ct.Options{Config: withFiles, Script: ct.Obedient})
	source.Say(`write {"path":"a","content":"private"}`)
	early := alterBackup(t, takeBackup(source), `DELETE FROM journal; DELETE FROM run_files; DELETE FROM runs; DELETE FROM sessions`)
	target := startFresh(t, ct.Options{})
	target.Admin.Must(200, "PUT", "/admin/backup", early)
	ct.Equal(t, "workspaces", len(workspaces(target)), 0)
}

func TestAnOlderBackupIsMigrated(t *testing.T) {
	source := ct.Start(t, ct.Options{})
	task := source.Say("hi")
	older := alterBackup(t, takeBackup(source), `DROP TABLE tokens; DELETE FROM migrations WHERE name = '020_tokens.sql'`)
	target := startFresh(t, ct.Options{})
	target.Admin.Must(200, "PUT", "/admin/backup", older)
	ct.Equal(t, "task", target.Task(task.ID).Text, "Hello.")
	mint(target, "new", "chat")
}

func TestABackupUnderLoadHasEveryAcknowledgedTask(t *testing.T) {
	source := ct.Start(t, ct.Options{})
	var (
		mu      sync.Mutex
		acked   = map[string]bool{}
		clients sync.WaitGroup
	)
	soFar := func() map[string]bool {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(acked)
	}
	for range 4 {
		clients.Go(func() {
			for range 25 {
				id := source.Say("hi").ID
				mu.Lock()
				acked[id] = true
				mu.Unlock()
			}
		})
	}
	ct.Eventually(t, "there is load", func() bool { return len(soFar()) >= 20 })
	before, backup := soFar(), takeBackup(source)
	clients.Wait()

	target := startFresh(t, ct.Options{})
	target.Admin.Must(200, "PUT", "/admin/backup", backup)
	for id := range before {
		ct.Equal(t, "answer", target.Task(id).Text, "Hello.")
	}
}

func TestAKillDuringARestoreLeavesOneAgentWhole(t *testing.T) {
	const look = `bash {"command":"cat who"}`
	backups := map[string]string{}
	for _, who := range []string{"first", "second"} {
		source := ct.Start(t, ct.Options{Config: withFiles, Script: ct.Obedient, Files: map[string]string{"instructions.md": who, who: ""}})
		source.Send(ct.Message{Text: `write {"path":"who","content":"` + who + `"}`, Context: "s"})
		backups[who] = takeBackup(source)
	}
	a := ct.Start(t, ct.Options{Binary: true, Script: ct.Obedient})
	began := time.Now()
	a.Admin.Must(200, "PUT", "/admin/backup", backups["first"])
	took, who, random := time.Since(began), "first", rand.New(rand.NewPCG(3, 4))
	for range 12 {
		other := map[string]string{"first": "second", "second": "first"}[who]
		request, _ := http.NewRequest(http.MethodPut, a.URL+"/admin/backup?force=true", strings.NewReader(backups[other]))
		request.Header.Set("Authorization", "Bearer "+ct.AdminToken)
		acknowledged := make(chan bool)
		go func() {
			response, err := http.DefaultClient.Do(request)
			acknowledged <- err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		}()
		time.Sleep(time.Duration(random.Int64N(int64(took)))) // the moment of the kill
		a.Kill()
		a.Start()

		who = a.Admin.Must(200, "GET", "/admin/files/instructions.md", nil).Body
		if <-acknowledged {
			ct.Equal(t, "after an acknowledged restore", who, other)
		}
		checkFolder(a, revisionOf(a))
		ct.Equal(t, "files", a.Admin.Must(200, "GET", "/admin/files", nil).Get("items.#").Int(), 3)
		ct.Contains(t, "the workspace", a.Send(ct.Message{Text: look, Context: "s"}).Text, who)
		ct.Contains(t, "the history", lastRequest(a).Messages[0].Text, who)
	}
}
