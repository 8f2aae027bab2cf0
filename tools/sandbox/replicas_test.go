package sandbox_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// replicas starts one session's view of two replicas, which share a volume only if asked to.
func (b *backend) replicas(t *testing.T, sandbox string, volume bool, options casttest.Options) (first, second chat) {
	dbtest.Once(t)
	if options.Database = dbtest.Common(t).NewURL(t); !volume {
		options.Env = map[string]string{"CAST_SHARED_PATH": ""}
	}
	first = b.start(t, sandbox, options)
	return first, first.another()
}

func (c chat) another() chat {
	c.Agent = c.AddReplica()
	return c
}

func names(task casttest.Task) string {
	return task.JSON.Get("artifacts.#.parts.0.file.name").Raw
}

func TestAWorkspaceFollowsItsSession(t *testing.T) {
	t.Parallel()
	for name, provider := range map[string]string{"local, on a volume": "local", "remote, on a volume": "e2b", "remote": "e2b"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := open(t, provider).replicas(t, "", strings.HasSuffix(name, "volume"), casttest.Options{Config: shell})
			a.do(bash(leaveMarks + "; mkdir d; echo old > d/gone; printf '#!/bin/sh\\necho ran' > run; chmod +x run; ln -s a link"))
			moved := b.do(bash("cat link ~/mark; ./run; rm -r d; echo new > d"))
			casttest.Equal(t, "on the other replica", strings.TrimSpace(moved.Text), "file\nhome\nran")
			casttest.Equal(t, "its artifacts", names(moved), `["d"]`)
			b.do(call("write", object{"path": "a", "content": "edited\n"}))
			a.gives(bash(readMarks+"; cat d"), "edited\nhome\nnew")
			if provider != "local" {
				a.has(1)
			}

			fork := a
			fork.session = b.Admin.Must(201, http.MethodPost, "/admin/sessions/chat/fork", object{}).Get("id").Str
			b.Admin.Must(204, http.MethodDelete, "/admin/sessions/chat", nil)
			a.has(0)
			a.gives(bash("ls"), "[No output.]")
			fork.gives(call("read", object{"path": "d"}), "new")
		})
	}
}

func TestAnUploadIsReadOnAnotherReplica(t *testing.T) {
	t.Parallel()
	a, b := open(t, "local").replicas(t, "", false, casttest.Options{Config: "tools: {builtin: [read]}\n"})
	read := call("read", object{"path": "note.txt"})
	a.Send(casttest.Message{Context: a.session, Text: "Keep this.", Parts: []object{{"raw": []byte("uploaded"), "filename": "note.txt"}}})
	b.gives(read, "uploaded")

	refusal := a.Admin.Must(422, http.MethodPatch, "/admin/agent", object{"tools": object{"builtin": []string{"read", "write"}}})
	casttest.Contains(t, "the refusal", refusal.Body, "write", "CAST_SHARED_PATH", "remote sandbox")

	// The fix that it names keeps the files.
	a.Stop()
	b.Stop()
	a.Env["CAST_SHARED_PATH"] = t.TempDir()
	a.Start()
	a.Admin.Must(200, http.MethodPatch, "/admin/agent", object{"tools": object{"builtin": []string{"read", "write"}}})
	a.another().gives(read, "uploaded")
}

func TestASetUpThatWouldLoseFilesIsRefused(t *testing.T) {
	t.Parallel()
	dbtest.Once(t)
	a := casttest.Prepare(t, casttest.Options{Config: shell, Database: dbtest.Common(t).NewURL(t)})
	volume := a.Env["CAST_SHARED_PATH"]
	refused := func(a *casttest.Agent, env map[string]string, pieces ...string) {
		t.Helper()
		before := maps.Clone(a.Env)
		maps.Copy(a.Env, env)
		err := a.TryStart()
		if a.Env = before; err == nil {
			t.Fatalf("it started with %v", env)
		}
		casttest.Contains(t, "the refusal", err.Error(), pieces...)
	}
	refused(a, map[string]string{"CAST_SHARED_PATH": ""}, "the tool write", "CAST_SHARED_PATH", "remote sandbox")

	workspace := t.TempDir()
	a.Env["CAST_WORKSPACE"] = workspace
	a.Start()
	b := a.AddReplica()
	b.Stop()
	refused(b, map[string]string{"CAST_SHARED_PATH": t.TempDir()}, "CAST_SHARED_PATH is not the folder", "ReadWriteMany")
	refused(b, map[string]string{"CAST_SHARED_PATH": ""}, "keep files in CAST_SHARED_PATH")
	refused(b, map[string]string{"CAST_WORKSPACE": t.TempDir()}, "CAST_WORKSPACE is not the folder")
	refused(b, map[string]string{"CAST_WORKSPACE": filepath.Join(volume, "all")}, "overlap")

	// A tool that clears the workspace keeps no replica out.
	if err := os.RemoveAll(workspace); err != nil {
		t.Fatal(err)
	}
	b.Start()
}

func TestTheSharedFolderCannotBeOpenedToCommands(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("commands are confined only on Linux")
	}
	root := t.TempDir()
	casttest.WriteFiles(t, root, map[string]string{"beside": "open\n"})
	c := open(t, "local").start(t, "paths: {read: ["+root+"]}", casttest.Options{Config: shell, Env: map[string]string{"CAST_SHARED_PATH": root + "/shared"}})
	c.do(bash(leaveMarks))
	theirs := filepath.Join(root, "shared", engine.Workspaces, engine.FolderName(c.session), "a")
	c.session = "other"
	c.says(bash("cat "+root+"/beside "+theirs), "open", "Permission denied")
}

func TestNoFileIsLostWithAReplica(t *testing.T) {
	t.Parallel()
	a, b := open(t, "e2b").replicas(t, "", false, casttest.Options{Config: asking + "composite: {}\n", Binary: true, Script: inSteps})
	idle := a
	idle.session = "idle"
	idle.do(bash(leaveMarks))
	in := func(command string) string { return call("exec_in", object{"sandbox": "second", "command": command}) }
	// The large file takes more than one part.
	waiting := a.do(bash(leaveMarks+"; mkdir .cache; head -c 9000000 /dev/urandom > .cache/big; sha256sum .cache/big > sum") + spawn("second") + then +
		in("echo spawned > b") + needsApproval + then + bash(readMarks+"; sha256sum -c sum") + in("cat b"))
	a.has(3)
	a.Kill()
	b.has(2) // those of the run that waits

	done := b.approve(waiting)
	casttest.Contains(t, "the run that was taken over", done.Text, "\nfile\nhome\n.cache/big: OK", "spawned")
	casttest.Contains(t, "its artifacts", names(done), `"a"`, `"sum"`)
	idle.Agent = b.Agent
	idle.says(bash(readMarks), "This is a new sandbox", "]\nfile")
}

func TestAReplicaLeavesTheMachineOfAnothersRun(t *testing.T) {
	t.Parallel()
	a, b := open(t, "e2b").replicas(t, "idle: 400ms", false, casttest.Options{Config: asking, Script: inSteps})
	// The machine is a's, and the run that needs it next is b's.
	first := a.do(bash(leaveMarks) + needsApproval)
	next := b.Submit(casttest.Message{Context: b.session, Text: needsApproval + then + bash(readMarks)})
	casttest.Eventually(t, "the next run waits", func() bool { return b.Task(next.ID).State == "input-required" })
	casttest.Equal(t, "the first run", a.Task(first.ID).State, "canceled")

	a.another().Stop()
	time.Sleep(600 * time.Millisecond) // past its idle time
	a.Stop()
	casttest.Contains(t, "the next run", b.approve(next).Text, "\nfile\nhome")
	b.has(0)
}

func TestBranchesGoOnWithAnotherReplica(t *testing.T) {
	t.Parallel()
	for name, volume := range map[string]bool{"on a volume": true, "without one": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := asking + "branching: {trigger: always, branches: [openrouter/x/a, openrouter/x/b]}\n"
			a, b := open(t, "e2b").replicas(t, "", volume, casttest.Options{Config: config, Script: func(r *fakemodel.Request) fakemodel.Reply {
				if strings.HasPrefix(r.System, "You judge") {
					return fakemodel.Reply{Text: `{"winner": 2, "reason": "It is best.", "scores": {"1": 0.1, "2": 0.9}}`}
				}
				return inSteps(r)
			}})
			waiting := a.Send(casttest.Message{
				Context: a.session, Text: bash("echo more >> note.txt") + then + needsApproval + then + bash("echo last >> note.txt"),
				Parts: []object{{"raw": []byte("first\n"), "filename": "note.txt"}},
			})
			casttest.Equal(t, "state", waiting.State, "input-required")
			a.another().Stop() // which must not take the copies for leftovers
			a.Stop()
			for _, id := range b.Admin.Must(200, http.MethodGet, "/admin/approvals", nil).Get("items.#.id").Array() {
				b.Admin.Must(200, http.MethodPost, "/admin/approvals/"+id.Str, object{"approved": true})
			}
			if done := b.Await(waiting.ID); done.State != "completed" {
				t.Fatalf("the run did not complete: %s", done.Status)
			}
			b.Admin.Must(200, http.MethodPatch, "/admin/agent", object{"branching": nil})
			b.another().says(call("read", object{"path": "note.txt"}), "first\nmore\nlast")
		})
	}
}

func TestAStoredWorkspaceIsRewrittenAndBackedUp(t *testing.T) {
	t.Parallel()
	a, b := open(t, "e2b").replicas(t, "", false, casttest.Options{Config: shell})
	for range 4 {
		a.do(bash("head -c 1000000 /dev/urandom > a; sha256sum a > sum"))
		b.do(bash("head -c 1000000 /dev/urandom >> a; sha256sum a > sum"))
	}
	a.gives(bash("sha256sum -c sum"), "a: OK")
	size, _, err := db.One(t.Context(), dbtest.Connect(t, a.Env["DATABASE_URL"]), db.Column[int], `SELECT sum(length(data)) FROM workspace_parts`)
	if err != nil || size > 6e6 {
		t.Errorf("a workspace of 2 MB takes %d bytes: %v", size, err)
	}

	// The backup has the workspace, which a server on SQLite then keeps as a folder.
	backup := a.Admin.Must(200, http.MethodGet, "/admin/backup", nil).Body
	alone := a.start(t, "", casttest.Options{Config: shell})
	alone.Admin.Must(200, http.MethodPut, "/admin/backup?force=true", []byte(backup))
	alone.says(bash("sha256sum -c sum"), "a: OK")
}

func TestRestoredWorkspacesDoNotDependOnTheReplicaThatTookTheBackup(t *testing.T) {
	t.Parallel()
	a, b := open(t, "e2b").replicas(t, "", false, casttest.Options{Config: shell, Binary: true})
	alone := a.start(t, "", casttest.Options{Config: shell})
	alone.do(call("write", object{"path": "a", "content": "restored"}))
	backup := alone.Admin.Must(200, http.MethodGet, "/admin/backup", nil).Body

	// No replica starts again until the one that restores has died.
	url := a.Env["DATABASE_URL"]
	starts, err := dbtest.Connect(t, url).Lock(t.Context(), "volumes")
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, a.URL+"/admin/backup", strings.NewReader(backup))
	request.Header.Set("Authorization", "Bearer "+casttest.AdminToken)
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	casttest.Eventually(t, "the restore is committed", func() (done bool) {
		dbtest.Exec(t, url, `SELECT number > 1 FROM era`, &done)
		return done
	})
	a.Kill()
	starts.Release()
	casttest.Eventually(t, "the session is there", func() bool { return b.Admin.Do(http.MethodGet, "/admin/sessions/chat", nil).Status == 200 })
	b.says(call("read", object{"path": "a"}), "restored")
}

func TestAnAgentMovesToPostgresInItsOwnDataFolder(t *testing.T) {
	t.Parallel()
	dbtest.Once(t)
	a := open(t, "e2b").start(t, "", casttest.Options{Config: shell, Env: map[string]string{"CAST_SECRET_KEY": casttest.SecretKey}})
	backup := func() []byte { return []byte(a.Admin.Must(200, http.MethodGet, "/admin/backup", nil).Body) }
	a.do(bash("touch kept gone"))
	fromSQLite := backup()
	a.do(bash("touch later"))
	casttest.Lacks(t, "the log", a.Output(), "PUT /admin/backup")

	a.Env["DATABASE_URL"] = dbtest.Common(t).NewURL(t)
	a.Restart()
	casttest.Contains(t, "the log", a.Output(), db.FileName, "GET /admin/backup", "PUT /admin/backup")
	a.Admin.Must(200, http.MethodPut, "/admin/backup", fromSQLite)
	a.says(bash("rm gone; echo has * only"), "has kept only")
	fromPostgres := backup()

	delete(a.Env, "DATABASE_URL")
	a.Restart()
	a.says(bash("echo has * only"), "has gone kept later only")
	a.Admin.Must(200, http.MethodPut, "/admin/backup?force=true", fromPostgres)
	a.says(bash("echo has * only"), "has kept only")
}

func TestAReplicaThatWasFrozenCannotSaveOverAWorkspace(t *testing.T) {
	t.Parallel()
	a, b := open(t, "e2b").replicas(t, "", false, casttest.Options{Config: shell, Binary: true, Script: inSteps})
	url := a.Env["DATABASE_URL"]
	blocker, err := pgx.Connect(t.Context(), url)
	if err == nil {
		_, err = blocker.Exec(t.Context(), `BEGIN; LOCK TABLE workspace_parts IN EXCLUSIVE MODE`)
	}
	if err != nil {
		t.Fatal(err)
	}
	write := func(content string) string { return call("write", object{"path": "a", "content": content}) }
	task := a.Submit(casttest.Message{Context: a.session, Text: write("stale") + then + write("newer")})
	casttest.Eventually(t, "the first save is held up", func() (held bool) {
		dbtest.Exec(t, url, `SELECT count(*) > 0 FROM pg_locks WHERE relation = 'workspace_parts'::regclass AND NOT granted`, &held)
		return held
	})
	thaw := a.Freeze()
	// PostgreSQL would do this by itself, after some seconds.
	dbtest.Exec(t, url, `SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity
		WHERE application_name = (SELECT 'cast-' || replica FROM runs WHERE id = '`+task.ID+`')`, new(int))
	_ = blocker.Close(t.Context())
	casttest.Equal(t, "the run", b.Await(task.ID).State, "completed")

	thaw()
	casttest.Eventually(t, "the save is refused", func() bool { return strings.Contains(a.Output(), "cannot save a workspace") })
	casttest.Eventually(t, "it is back", func() bool { return a.Do(http.MethodGet, "/ready", nil).Status == 200 })
	for _, replica := range []chat{b, a} {
		replica.says(call("read", object{"path": "a"}), "newer")
	}
}
