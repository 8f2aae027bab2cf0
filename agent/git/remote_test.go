package git

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

var signedIn = Credentials{Token: "right-token"}

// serve runs git's own HTTP server on an empty repository, and returns that and its address.
func serve(t *testing.T) (folder, string) {
	top := newFolder(t)
	top.git("init", "--bare", "--initial-branch=unused", "agent.git")
	backend := &cgi.Handler{
		Path:   filepath.Join(top.git("--exec-path"), "git-http-backend"),
		Env:    []string{"GIT_PROJECT_ROOT=" + top.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ada"},
		Stderr: io.Discard,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != signedIn.Token {
			http.Error(w, "not "+token, http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body) // CGI cannot take a chunked body
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return folder{t, filepath.Join(top.dir, "agent.git")}, server.URL + "/agent.git"
}

// pair returns an agent that has been pushed, and a colleague's clone of it.
func pair(t *testing.T, pairs ...string) (ours, theirs folder, address string) {
	bare, address := serve(t)
	ours, theirs = committed(t, pairs...), newFolder(t)
	must(t, ours.repo().SetRemote("", address))
	must(t, ours.repo().Push(t.Context(), "", signedIn))
	theirs.git("clone", "--branch=main", bare.dir, ".")
	return ours, theirs, address
}

func (f folder) publish(pairs ...string) {
	f.write(pairs...)
	f.git("add", "-A", "--force")
	f.git("commit", "-m", "Theirs")
	f.git("push", "origin", "HEAD")
}

func (f folder) pull() (bool, error) {
	return f.repo().Pull(f.Context(), f.tree(), "", signedIn, Author{}, f.apply)
}

func TestPullKeepsWhatIsLocal(t *testing.T) {
	ours, theirs, _ := pair(t, "a", "1", "b", "1", "gone", "1", ".castignore", "README.md")
	ours.write("b", "mine", "memory/notes.md", "mine", ".env", "mine")
	theirs.git("rm", "gone")
	theirs.publish("a", "2", "README.md", "2", "memory/notes.md", "theirs", ".env", "theirs", ".cast/admin.token", "theirs")
	for _, want := range []bool{true, false} {
		moved, err := ours.pull()
		must(t, err)
		equal(t, moved, want)
	}
	equal(t, ours.tree().Paths(), []string{".castignore", "a", agent.ConfigFile, "b"})
	var texts []string
	for _, name := range []string{"a", "README.md", "b", "memory/notes.md", ".env", ".cast/admin.token"} {
		texts = append(texts, ours.read(name))
	}
	equal(t, texts, []string{"2", "2", "mine", "mine", "mine", ""})
	equal(t, ours.git("rev-parse", "HEAD"), theirs.git("rev-parse", "HEAD"))
	if strings.Contains(ours.read(".git/config"), signedIn.Token) {
		t.Error("the token was stored")
	}
}

func TestPullGoesOnPastAnIgnoredFileWhoseRunBitWasChanged(t *testing.T) {
	ours, theirs, _ := pair(t, ".castignore", "README.md")
	theirs.publish("README.md", "1")
	_, err := ours.pull()
	must(t, err)
	must(t, os.Chmod(filepath.Join(ours.dir, "README.md"), 0o755))
	theirs.publish("README.md", "2", "a", "2")
	_, err = ours.pull()
	must(t, err)
	equal(t, ours.read("README.md")+ours.read("a"), "12")
	equal(t, ours.git("rev-parse", "HEAD"), theirs.git("rev-parse", "HEAD"))
}

func TestAnInvalidPullChangesNothing(t *testing.T) {
	ours, theirs, _ := pair(t)
	head, before := ours.git("rev-parse", "HEAD"), ours.tree()
	theirs.publish(agent.ConfigFile, "model: echo\n", "new", "1")
	_, err := ours.pull()
	refused(t, err, fault.Invalid, "brain.model")
	equal(t, ours.tree(), before)
	equal(t, ours.git("rev-parse", "HEAD"), head)
	ours.sound("")
}

func TestPullMergesChangesToDifferentFiles(t *testing.T) {
	ours, theirs, _ := pair(t, "a", "1", "b", "1")
	theirs.publish("a", "2")
	ours.commit("b", "2")
	refused(t, ours.repo().Push(t.Context(), "", signedIn), fault.Conflict, "pull first")
	_, err := ours.pull()
	must(t, err)
	equal(t, ours.read("a")+ours.read("b"), "22")
	ours.sound("")
	must(t, ours.repo().Push(t.Context(), "", signedIn))
	equal(t, ours.git("status", "--short", "--branch"), "## main...origin/main")

	theirs.git("pull", "--ff-only")
	theirs.publish("a", "3")
	ours.commit("a", "4")
	_, err = ours.pull()
	refused(t, err, fault.Conflict, `both sides changed "a"`)
	equal(t, ours.read("a"), "4")
}

func TestSwitchToABranchOfTheRemote(t *testing.T) {
	ours, theirs, _ := pair(t)
	theirs.git("switch", "--create", "next")
	theirs.publish("a", "1")
	must(t, ours.repo().Fetch(t.Context(), "", signedIn))
	must(t, ours.repo().Switch(ours.tree(), "next", ours.apply))
	equal(t, ours.git("branch", "--show-current")+ours.read("a"), "next1")
	ours.sound("")
}

func TestAFolderThatGitCloned(t *testing.T) {
	for _, depth := range []string{"--depth=1", "--no-tags"} {
		first, theirs, address := pair(t, "a", "1")
		first.commit("a", "2")
		must(t, first.repo().Push(t.Context(), "", signedIn))
		origin := theirs.git("remote", "get-url", "origin")
		folder{t, origin}.git("symbolic-ref", "HEAD", "refs/heads/main")
		ours := newFolder(t)
		ours.git("clone", depth, "file://"+origin, ".")
		ours.git("remote", "set-url", "origin", address)
		theirs.git("pull")
		theirs.publish("a", "3")

		_, err := ours.pull()
		must(t, err)
		ours.commit("b", "1")
		must(t, ours.repo().Push(t.Context(), "", signedIn))
		ours.sound("")
		log, err := ours.repo().Log(10)
		must(t, err)
		equal(t, fmt.Sprint(len(log)), ours.git("rev-list", "--count", "HEAD"))
		equal(t, ours.read("a"), "3")
	}
}

func TestImportAndThenFollow(t *testing.T) {
	first, _, address := pair(t, "a", "1")
	tree, err := Clone(t.Context(), Source{URL: address}, signedIn)
	must(t, err)
	equal(t, tree, first.tree())

	second := newFolder(t)
	must(t, second.apply(tree))
	repo, err := Init(second.dir, "main")
	must(t, err)
	must(t, repo.SetRemote("", address))
	_, err = second.pull()
	must(t, err)
	second.sound("")
}

func TestClone(t *testing.T) {
	_, theirs, address := pair(t)
	for link, target := range map[string]string{"copy": "skills/pdf/SKILL.md", "outside": "../x", "absolute": "/agent.yaml", "secret": ".env"} {
		must(t, os.Symlink(target, filepath.Join(theirs.dir, link)))
	}
	theirs.publish("skills/pdf/SKILL.md", "1", ".env", "k")
	theirs.git("tag", "--annotate", "--message=One", "v1")
	theirs.publish("skills/pdf/SKILL.md", "2")
	theirs.git("push", "--tags")

	for _, url := range []string{address, theirs.dir} {
		tree, err := Clone(t.Context(), Source{URL: url}, signedIn)
		must(t, err)
		equal(t, tree.Paths(), []string{agent.ConfigFile, "copy", "skills/pdf/SKILL.md"})
		equal(t, string(tree["copy"].Data), "2")
	}
	tree, err := Clone(t.Context(), Source{URL: address, Ref: "v1", Folder: "skills/pdf/"}, signedIn)
	must(t, err)
	equal(t, tree, agent.Tree{"SKILL.md": {Data: []byte("1")}})

	_, empty := serve(t)
	for source, want := range map[Source]string{
		{URL: address, Ref: "none"}: "no branch or tag", {URL: address, Folder: "none"}: "no files under",
		{URL: address + "x"}: "no such repository", {URL: empty}: "no commits",
	} {
		_, err := Clone(t.Context(), source, signedIn)
		if err == nil || !strings.Contains(fault.Of(err).Message, want) {
			t.Errorf("%v: got %v, want %q", source, err, want)
		}
	}
}

func TestCredentialsAreNeverStoredOrShown(t *testing.T) {
	ours, _, address := pair(t)
	const secret = "wrong-token"
	withUser := strings.Replace(address, "://", "://"+secret+"@", 1)
	_, cloneErr := Clone(t.Context(), Source{URL: withUser}, Credentials{})
	_, plainErr := Credentials{Token: secret}.signIn("http://example.com/a.git")
	for _, err := range []error{
		cloneErr, plainErr,
		ours.repo().Push(t.Context(), "", Credentials{Token: secret}),
		ours.repo().SetRemote("other", withUser),
		ours.repo().SetRemote("other", address+"?token="+secret),
		ours.repo().SetRemote("other", "ext::"+secret+"\n"),
		ours.repo().SetRemote("other", "relative/"+secret),
	} {
		if !fault.Is(err, fault.Invalid) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v", err)
		}
	}
	ours.git("remote", "add", "typed", withUser)
	must(t, ours.repo().SetRemote("ssh", "git@example.com:acme/support.git"))
	must(t, ours.repo().RemoveRemote("origin"))
	equal(t, ours.repo().Remotes(), []Remote{{"ssh", "git@example.com:acme/support.git"}, {"typed", address}})
	refused(t, ours.repo().Push(t.Context(), "", signedIn), fault.NotFound, `no remote called "origin"`)
	equal(t, ours.git("branch", "--remotes"), "")
}

func TestParseSource(t *testing.T) {
	const url = "https://github.com/acme/skills.git"
	for text, want := range map[string]Source{
		"acme/skills":                  {URL: url},
		" github.com/acme/skills.git ": {URL: url},
		"acme/skills@v1":               {URL: url, Ref: "v1"},
		"https://github.com/acme/skills/tree/main/all/pdf/":         {url, "main", "all/pdf"},
		"https://github.com/acme/skills/blob/main/all/pdf/SKILL.md": {url, "main", "all/pdf"},
		"git@example.com:acme/skills.git":                           {URL: "git@example.com:acme/skills.git"},
		"/srv/skills":                                               {URL: "/srv/skills"},
	} {
		equal(t, ParseSource(text), want)
	}
}

// fakeGitHub has the user ada, who belongs to the organisation acme.
func fakeGitHub(t *testing.T) (address string, private map[string]bool) {
	private = map[string]bool{}
	create := func(w http.ResponseWriter, r *http.Request, owner string) {
		var wanted struct {
			Name        string `json:"name"`
			Description string `json:"description"`
			Private     bool   `json:"private"`
		}
		body, _ := io.ReadAll(r.Body)
		err := jsonx.Unmarshal(body, &wanted)
		name := owner + "/" + wanted.Name
		const failed = `{"message":"Repository creation failed.","errors":[{"resource":"Repository","code":"custom","message":%q}]}`
		if _, exists := private[name]; exists {
			http.Error(w, fmt.Sprintf(failed, "name already exists on this account"), http.StatusUnprocessableEntity)
		} else if err != nil || strings.Contains(wanted.Description, "\n") {
			http.Error(w, fmt.Sprintf(failed, "description control characters are not allowed"), http.StatusUnprocessableEntity)
		} else {
			private[name] = wanted.Private
			w.WriteHeader(http.StatusCreated)
			fmt.Fprintf(w, `{"full_name":%q,"clone_url":"https://github.com/%s.git"}`, name, name)
		}
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"login":"ada"}`) })
	routes.HandleFunc("POST /user/repos", func(w http.ResponseWriter, r *http.Request) { create(w, r, "ada") })
	routes.HandleFunc("POST /orgs/acme/repos", func(w http.ResponseWriter, r *http.Request) { create(w, r, "acme") })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+signedIn.Token || r.UserAgent() == "" {
			http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, private
}

func TestCreateOnGitHub(t *testing.T) {
	address, private := fakeGitHub(t)
	github := GitHub{API: address, Token: signedIn.Token}
	for repository, want := range map[NewRepository]string{{Name: "one", Description: "a\nb"}: "ada/one", {Name: "Ada/two"}: "ada/two", {Name: "acme/one", Public: true}: "acme/one"} {
		url, err := github.Create(t.Context(), repository)
		must(t, err)
		equal(t, url, "https://github.com/"+want+".git")
	}
	equal(t, private, map[string]bool{"ada/one": true, "ada/two": true, "acme/one": false})

	_, err := github.Create(t.Context(), NewRepository{Name: "one"})
	refused(t, err, fault.Conflict, "already has")
	_, err = github.Create(t.Context(), NewRepository{Name: "other/one"})
	refused(t, err, fault.Invalid, "check the owner")
	_, err = github.Create(t.Context(), NewRepository{Name: "../user"})
	refused(t, err, fault.Invalid, "cannot name")
	_, err = GitHub{API: address, Token: "old"}.Create(t.Context(), NewRepository{Name: "three"})
	refused(t, err, fault.Invalid, "refused the token")
}
