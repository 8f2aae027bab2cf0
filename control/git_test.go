package control_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func commit(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	casttest.WriteFiles(t, dir, files)
	git(t, dir, "add", "-A")
	git(t, dir, "commit", "-m", "Theirs")
}

func TestGit(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{Files: map[string]string{".env": "KEY=1", "memory/notes.md": "- a note\n"}})
	r.must(http.StatusConflict, "GET /git/status", nil)
	r.must(http.StatusCreated, "POST /git/init", nil)
	r.ok("POST /git/add", nil)
	r.must(http.StatusCreated, "POST /git/commit", object{"message": "First"})
	equal(t, git(t, r.Dir, "ls-files"), ".gitignore\nagent.yaml\ninstructions.md")
	equal(t, git(t, r.Dir, "status", "--short"), "")

	r.must(http.StatusNoContent, "POST /git/branches", object{"name": "try/one"})
	r.save("instructions.md", "Second.\n")
	contains(t, r.get("/git/diff?path=instructions.md", "items.0.diff"), "+Second.")
	r.must(http.StatusCreated, "POST /git/commit", object{"message": "Second", "all": true})
	equal(t, r.get("/git/log?limit=1&cursor=1", "[items.#.message,next]"), `[["First"],null]`)
	r.ok("POST /git/switch", object{"name": "try/one"})
	contains(t, r.Say("Hi").Text, "You are under test.")
	r.ok("POST /git/switch", object{"name": "main"})
	r.must(http.StatusNoContent, "DELETE /git/branches/try/one", nil)
	equal(t, r.get("/git/branches", "items.#.name"), `["main"]`)

	bare, theirs := t.TempDir(), t.TempDir()
	git(t, bare, "init", "--bare", "-b", "main")
	r.ok("PUT /git/remotes/origin", object{"url": bare})
	r.must(http.StatusNoContent, "POST /git/push", nil)
	r.must(http.StatusPreconditionFailed, "POST /git/pull", nil, "If-Match", "old")
	git(t, theirs, "clone", bare, ".")
	commit(t, theirs, map[string]string{"agent.yaml": "model: echo\n", "instructions.md": "Pulled."})
	git(t, theirs, "push")
	r.must(http.StatusUnprocessableEntity, "POST /git/pull", nil)
	commit(t, theirs, map[string]string{"agent.yaml": casttest.Definition})
	git(t, theirs, "push")
	contains(t, r.ok("POST /git/pull?dry_run=true", nil).Get("changes.0.diff").Str, "+Pulled.")
	equal(t, git(t, r.Dir, "log", "-1", "--format=%s"), "Second")
	r.ok("POST /git/pull", nil)
	contains(t, r.Say("Hi").Text, "Pulled.")
	equal(t, git(t, r.Dir, "status", "--short"), "")

	other := start(t, casttest.Options{})
	equal(t, other.ok("POST /git/import", object{"url": bare}).Get("revision").Str, r.get("/agent", "revision"))
	other.inStep()
}

func TestTheGitHubTokenGoesOnlyToGitHub(t *testing.T) {
	needsCheckout(t)
	const token = "github-token-0123456789"
	passwords := make(chan string, 8)
	host := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/user/repos" && r.Header.Get("Authorization") == "Bearer "+token {
			w.WriteHeader(http.StatusCreated)
			fmt.Fprintf(w, `{"clone_url":"http://%s/ada/tester.git"}`, r.Host)
			return
		}
		_, password, _ := r.BasicAuth()
		passwords <- password
		w.WriteHeader(http.StatusUnauthorized)
	})
	github, elsewhere := httptest.NewServer(host), httptest.NewServer(host)
	defer github.Close()
	defer elsewhere.Close()
	r := start(t, casttest.Options{Env: map[string]string{"GITHUB_TOKEN": token, "GITHUB_API_URL": github.URL, "OTHER": "other-token"}})
	r.must(http.StatusCreated, "POST /git/init", nil)
	r.must(http.StatusCreated, "POST /git/github", nil)
	equal(t, r.get("/agent", "config.repository.url"), github.URL+"/ada/tester.git")
	r.must(http.StatusUnprocessableEntity, "POST /git/fetch", nil)
	equal(t, <-passwords, token)
	r.must(http.StatusUnprocessableEntity, "POST /git/import", object{"url": elsewhere.URL + "/x.git"})
	equal(t, <-passwords, "")
	r.must(http.StatusUnprocessableEntity, "POST /git/import", object{"url": elsewhere.URL + "/x.git", "credentials": object{"token": "${OTHER}"}})
	equal(t, <-passwords, "other-token")

	git(t, r.Dir, "remote", "set-url", "--push", "origin", elsewhere.URL+"/x.git")
	r.must(http.StatusCreated, "POST /git/commit", object{"message": "First", "all": true})
	r.must(http.StatusUnprocessableEntity, "POST /git/push", nil)
	equal(t, <-passwords, "")

	r.must(http.StatusNoContent, "DELETE /git/remotes/origin", nil)
	equal(t, r.get("/agent", "config.repository.url"), "")
}

func TestARepositoryStartsOnTheDefinitionsBranch(t *testing.T) {
	needsCheckout(t)
	r := start(t, casttest.Options{Config: "repository: {branch: 'no spaces'}\n"})
	r.must(http.StatusUnprocessableEntity, "POST /git/init", nil)
	r.replaceInConfig("no spaces", "trunk")
	r.must(http.StatusCreated, "POST /git/init", nil)
	equal(t, git(t, r.Dir, "branch", "--show-current"), "trunk")
}

func TestSkills(t *testing.T) {
	skill := func(name string) string {
		return "---\nname: " + name + "\ndescription: Knows " + name + "\n---\nSteps.\n"
	}
	r, repository := start(t, casttest.Options{}), t.TempDir()
	git(t, repository, "init", "-b", "main")
	commit(t, repository, map[string]string{"a/SKILL.md": skill("triage"), "b/SKILL.md": skill("refund"), "b/run": "#!/bin/sh\n"})

	equal(t, r.must(http.StatusUnprocessableEntity, "POST /skills", object{"url": repository}).Get("choices.#.name").Raw, `["triage","refund"]`)
	r.ok("POST /skills", object{"url": repository, "skill": "refund"})
	r.ok("POST /skills/upload", skill("greet"))
	r.must(http.StatusConflict, "POST /skills/upload", skill("greet"))
	equal(t, r.get("/skills", "items.#.path"), `["skills/greet","skills/refund"]`)
	contains(t, r.Say("Hi").Text, "Knows refund")

	r.ok("DELETE /skills/refund", nil)
	r.must(http.StatusNotFound, "DELETE /skills/refund", nil)
	equal(t, r.get("/files", "items.#.path"), `["agent.yaml","instructions.md","skills/greet/SKILL.md"]`)
	r.inStep()
}
