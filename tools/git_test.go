package tools_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cast-runtime/cast/internal/spec"
)

// git runs the real program in the workspace, to set a scene or to judge what the tools did.
func (w *workspace) git(arguments ...string) string {
	w.t.Helper()
	check(os.MkdirAll(w.dir, 0o755))
	command := exec.Command("git", arguments...)
	command.Dir = w.dir
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=A", "GIT_COMMITTER_NAME=A", "EMAIL=a@example.com")
	output, err := command.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func (w *workspace) commit(name, content string) {
	w.t.Helper()
	w.put(name, content)
	w.git("add", name)
	w.git("commit", "-m", "Change "+name)
}

func TestGitTools(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.fails("git_status", args{}, "git_add")
	w.put("a.txt", "one\ntwo\n")
	w.put("dir/b.txt", "b\n")
	w.put(".gitignore", ".env\n")
	w.put(".env", "private")
	w.gives("git_add", args{"paths": []string{"."}}, "Made a new repository.\nStaged .gitignore\nStaged a.txt\nStaged dir/b.txt\n")
	w.gives("git_log", args{}, "There are no commits yet.\n")
	w.gives("git_diff", args{"staged": true, "paths": []string{"dir"}}, "--- /dev/null\n+++ b/dir/b.txt\n@@ -0,0 +1 @@\n+b\n")
	w.says("git_commit", args{"message": "First\n\nBecause."}, " First\n")
	w.fails("git_commit", args{"message": "Again"}, "nothing is staged")
	w.gives("git_status", args{}, "On branch main\nNothing has changed.\n")

	w.put("a.txt", "one\nthree\n")
	w.put("new", "")
	w.put("local", "")
	w.put(".git/info/exclude", "local\n")
	check(os.RemoveAll(w.path("dir")))
	w.gives("git_status", args{}, "On branch main\n"+w.git("status", "--short"))
	w.gives("git_diff", args{}, "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n--- a/dir/b.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n")
	w.fails("git_add", args{"paths": []string{"typo"}}, "there is no typo")
	w.gives("git_add", args{"paths": []string{"dir", "*.txt", ".env"}}, ".env is unchanged or ignored.\nStaged a.txt\nStaged dir/b.txt\n")
	w.git("config", "user.name", "Ada")
	w.says("git_commit", args{"message": "Second"}, "Second")
	w.says("git_log", args{"count": 1}, "Ada: Second\n")
	if got := w.git("fsck", "--strict") + w.git("status", "--short") + w.git("log", "--format=%s") + w.git("ls-files"); got != "?? new\nSecond\nFirst\n.gitignore\na.txt\n" {
		t.Errorf("git says:\n%s", got)
	}

	w.git("clone", "--depth=1", "file://"+w.dir, "shallow")
	w.says("git_log", args{"repo": "shallow"}, "Second")
	w.fails("git_status", args{"repo": ".."}, "in the workspace")
	// A repository inside another is not a heap of new files.
	w.gives("git_add", args{"paths": []string{"."}}, "Staged new\n")
}

func TestGitCommitLeavesAMergeAlone(t *testing.T) {
	w := newWorkspace(t)
	w.git("init", "-b", "main")
	w.commit("a", "a")
	w.git("switch", "-c", "side")
	w.commit("b", "b")
	w.git("switch", "main")
	w.git("merge", "--no-ff", "--no-commit", "side")
	w.fails("git_commit", args{"message": "Merge"}, "merge is under way")
}

func TestGitToolsWorkWhereGitHasBeenUsed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.git("init", "-b", "main")
	w.commit("a", "a")
	w.git("config", "branch.main.merge", "refs/pull/1/head") // as gh pr checkout leaves it
	w.git("worktree", "add", "linked")
	w.git("-c", "protocol.file.allow=always", "submodule", "add", w.dir, "inner")
	w.says("git_status", args{}, "A  inner")
	for _, repo := range []string{"linked", "inner"} {
		w.put(repo+"/b", "b")
		w.gives("git_add", args{"repo": repo, "paths": []string{"b"}}, "Staged b\n")
		w.says("git_commit", args{"repo": repo, "message": "In " + repo}, "Committed")
		if got := w.git("-C", repo, "log", "--format=%s"); got != "In "+repo+"\nChange a\n" {
			t.Errorf("git says:\n%s", got)
		}
	}
}

func TestGitToolsCannotBeLedOutside(t *testing.T) {
	w := newWorkspace(t)
	w.git("init", "../other")
	w.git("-C", "../other", "commit", "--allow-empty", "-m", "Private")
	w.put(".git", "gitdir: ../other/.git\n")
	if got := w.call("git_log", args{}); !got.Failed || strings.Contains(got.Text, "Private") {
		t.Errorf("got %q", got.Text)
	}
}

// pushable returns a workspace with one commit, and beside it an empty bare repository.
func pushable(t *testing.T) *workspace {
	w := newWorkspace(t)
	w.git("init", "--bare", "../remote.git")
	w.git("init", "-b", "main")
	w.commit("a", "a")
	return w
}

func (w *workspace) pushed(branch string) {
	w.t.Helper()
	if got, want := w.git("-C", "../remote.git", "rev-parse", branch), w.git("rev-parse", "HEAD"); got != want {
		w.t.Errorf("the remote is at %s, not %s", got, want)
	}
}

func TestGitPushOverHTTPS(t *testing.T) {
	w := pushable(t)
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + w.path(".."), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=cast"},
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != secret {
			response.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(response, r)
	}))
	defer server.Close()
	roots := t.TempDir() + "/roots.pem"
	check(os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("SSL_CERT_FILE", roots)

	decoy := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the repository's own remote was used") }))
	defer decoy.Close()
	w.git("remote", "add", "origin", decoy.URL)
	w.git("config", "url."+decoy.URL+".insteadOf", server.URL)

	w.fails("git_push", args{}, "tools.git_remotes")
	url := server.URL + "/remote.git"
	w.Remotes = map[string]spec.GitRemote{
		"origin": {URL: url, Token: "${TOKEN}"}, "wrong": {URL: url, Token: "other"}, "disk": {URL: "../remote.git"},
	}
	w.fails("git_push", args{"remote": decoy.URL}, "one of: disk, origin, wrong")
	w.fails("git_push", args{"remote": "disk"}, "https or ssh")
	w.fails("git_push", args{"remote": "wrong"}, "authentication required")
	w.fails("git_push", args{"branch": "a:b"}, "name of a branch")
	w.says("git_push", args{}, "Pushed")
	w.pushed("main")
	w.says("git_push", args{}, "already at")
	w.git("commit", "--amend", "-m", "Rewritten")
	w.fails("git_push", args{}, "non-fast-forward")
	w.says("git_push", args{"branch": "other"}, "Pushed")
	w.pushed("other")
}

func TestGitPushOverSSH(t *testing.T) {
	t.Parallel()
	w := pushable(t)
	key := func(seed byte) (ed25519.PrivateKey, ssh.Signer) {
		private := ed25519.NewKeyFromSeed(append(make([]byte, 31), seed))
		return private, must(ssh.NewSignerFromKey(private))
	}
	private, client := key(1)
	_, host := key(2)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if ssh.FingerprintSHA256(offered) != ssh.FingerprintSHA256(client.PublicKey()) {
			return nil, os.ErrPermission
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			receivePack(connection, config, w.path("../remote.git"))
		}
	}()

	remote := func(host ssh.Signer) spec.GitRemote {
		return spec.GitRemote{
			URL:     fmt.Sprintf("ssh://git@%s/remote.git", listener.Addr()),
			Key:     string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))),
			HostKey: "example.com " + string(ssh.MarshalAuthorizedKey(host.PublicKey())),
		}
	}
	w.Remotes = map[string]spec.GitRemote{"origin": remote(host), "other": remote(client)}
	w.fails("git_push", args{"remote": "other"}, "host key mismatch")
	w.says("git_push", args{}, "Pushed")
	w.pushed("main")
}

// receivePack serves one ssh connection with git's own end of a push.
func receivePack(connection net.Conn, config *ssh.ServerConfig, repository string) {
	_, channels, requests, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	channel, requests, _ := (<-channels).Accept()
	defer channel.Close()
	_ = (<-requests).Reply(true, nil)
	command := exec.Command("git", "receive-pack", repository)
	command.Stdin, command.Stdout = channel, channel
	_ = command.Run()
	_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
}
