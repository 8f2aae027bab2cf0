package sandbox_test

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func spawn(name string) string { return call("spawn_sandbox", object{"name": name}) }

func execIn(name, command string) string {
	return call("exec_in", object{"sandbox": name, "command": command})
}

func transfer(from, to string, paths ...string) string {
	return call("transfer_files", object{"from": from, "to": to, "paths": paths})
}

const then = "then\n"

// inSteps is an obedient model that waits for the calls before each "then". A step can also be to fail.
func inSteps(r *fakemodel.Request) fakemodel.Reply {
	steps, done := strings.Split(r.LastUser(), then), 0
	var results []string
	for _, m := range r.Messages {
		switch m.Role {
		case "user":
			done, results = 0, nil
		case "assistant":
			done++
		case "tool":
			results = append(results, strings.TrimSpace(m.Text))
		}
	}
	switch {
	case done == len(steps):
		return fakemodel.Reply{Text: strings.Join(results, "\n")}
	case steps[done] == "fail":
		return fakemodel.Reply{Status: http.StatusBadRequest}
	}
	return casttest.Obedient(&fakemodel.Request{Messages: []fakemodel.Message{{Role: "user", Text: steps[done]}}})
}

func TestSpawnedSandboxes(t *testing.T) {
	each(t, all, func(t *testing.T, b *backend) {
		c := b.start(t, "", casttest.Options{Config: asking + "composite: {}\n", Script: inSteps})
		task := c.do(spawn("build") + call("write", object{"path": "src/[id].txt", "content": "source"}) +
			call("write", object{"path": "private", "content": ""}) + transfer("primary", "build", "src") + then +
			execIn("build", "ls; mkdir out; tr a-z A-Z < src/* > out/a.up; exit 2") + transfer("build", "primary", "**/*.up", "../x", "none"))
		casttest.Contains(t, "results", task.Text, "Started build on "+b.name, "Copied 1 file to build.\nsrc/[id].txt", "\nsrc\n[Exit code 2.]",
			"Copied 1 file to primary.\nout/a.up\nNot copied:\n../x is not a path within the workspace\nno file matches none")
		c.gives(call("read", object{"path": "out/a.up"}), "SOURCE")
		casttest.Equal(t, "machines after success", b.count(t), 0)

		casttest.Equal(t, "state", c.do(spawn("build")+then+"fail").State, "failed")
		casttest.Equal(t, "machines after failure", b.count(t), 0)

		c.TaskCall("tasks/cancel", object{"id": c.do(spawn("build") + needsApproval).ID})
		casttest.Equal(t, "machines after a cancel", b.count(t), 0)

		waiting := c.do(spawn("build") + then + execIn("build", "echo kept > a") + then + needsApproval + then + execIn("build", "cat a"))
		c.Stop()
		casttest.Equal(t, "machines after a stop", b.count(t), 0)
		c.Start()
		casttest.Equal(t, "the file outlasted the stop", strings.HasSuffix(c.approve(waiting).Text, "\nkept"), true)
		left, _ := os.ReadDir(filepath.Join(cmp.Or(c.Env["CAST_SHARED_PATH"], c.DataDir), "spawns"))
		casttest.Equal(t, "machines and folders left", b.count(t)+len(left), 0)
	})
}

func TestClosingTheNetworkReachesARunsSpawns(t *testing.T) {
	t.Parallel()
	c := open(t, "e2b").start(t, "", casttest.Options{Config: asking + "composite: {}\n", Script: inSteps})
	waiting := c.do(spawn("a") + needsApproval + then + execIn("a", "true"))
	c.Admin.Must(200, http.MethodPatch, "/admin/agent", object{"sandbox": object{"network": false}})
	casttest.Contains(t, "the command", c.approve(waiting).Text, "settings changed")
}

func TestGuardRails(t *testing.T) {
	t.Parallel()
	cloud := open(t, "e2b")
	c := open(t, "local").start(t, "", casttest.Options{
		Config: shell + "composite: {max_sandboxes: 2, max_total_spawns: 4, allowed_providers: [local, e2b], allowed_templates: [gpu]}\n",
		Script: inSteps, Env: cloud.env,
	})
	casttest.Equal(t, "started side by side", strings.Count(c.do(spawn("a")+spawn("b")+spawn("c")+spawn("d")).Text, "Started"), 2)
	c.says(spawn("primary")+spawn("../a")+execIn("primary", "true")+execIn("a", "true")+call("kill_sandbox", object{"name": "primary"})+
		call("spawn_sandbox", object{"name": "a", "provider": "docker"})+call("spawn_sandbox", object{"name": "a", "template": "any"}),
		`already a sandbox named "primary"`, "name must be", "bash runs commands in primary", `no sandbox named "a"`, "primary cannot be killed",
		`provider "docker" is not allowed`, `template "any" is not allowed`)

	inCloud := call("spawn_sandbox", object{"name": "a", "provider": "e2b", "template": "gpu"})
	cloud.cloud.Refuse(func(r *http.Request) int {
		return map[string]int{http.MethodPost: http.StatusPaymentRequired}[r.Method]
	})
	c.says(inCloud, "could not be started", "402")
	cloud.cloud.Refuse(nil)
	c.says(inCloud+then+spawn("a")+then+call("list_sandboxes", nil)+call("exec_in", object{"sandbox": "a", "command": "sleep 9", "timeout": 50})+
		call("kill_sandbox", object{"name": "a"})+then+spawn("a")+then+spawn("b"),
		"Started a on e2b.\nthere is already", "primary: local\na: e2b gpu\n", "after 50ms", "Ended a.\nStarted a on local.\nthis session has spawned 4")

	c.session = "sizes"
	c.says(spawn("a")+bash("truncate -s 26M big; truncate -s 20M x y z")+transfer("primary", "a", "*"),
		"Copied 2 files", "big is larger than 25 MiB", "z would take this call past 50 MiB")

	query := func(prompt string, rails object) string {
		return c.Must(200, http.MethodPost, "/query", object{"prompt": prompt, "composite": rails}).Body
	}
	casttest.Contains(t, "tightened", query(spawn("a")+then+spawn("b")+inCloud, object{"maxSandboxes": 1, "allowed_providers": []string{"local"}}),
		"at most 1 can be", "is not allowed; these are: local")
	casttest.Contains(t, "widened", query(call("list_sandboxes", nil), object{"max_sandboxes": 9, "max_total_spawns": 9, "allowed_providers": []string{"docker", "e2b"}}),
		"2 at once and 4 in this session. Providers: e2b.")

	c.Admin.Must(200, http.MethodPatch, "/admin/agent", object{"harness": object{"permissions": object{"bash": "ask"}}})
	casttest.Equal(t, "exec_in when bash asks", c.do(execIn("a", "true")).State, "input-required")
}
