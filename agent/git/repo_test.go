package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/prereq"
)

const echoConfig = "brain: {model: echo}\n"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func refused(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if !fault.Is(err, kind) || !strings.Contains(fault.Of(err).Message, text) {
		t.Errorf("got %v, want a fault of kind %d that says %q", err, kind, text)
	}
}

// folder is an agent's folder, worked on both through this package and with the git command.
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T, pairs ...string) folder {
	if _, err := exec.LookPath("git"); err != nil {
		prereq.Missing(t, "the git command is not installed")
	}
	// Neither Cast nor git is to see the settings of whoever runs the tests.
	for name, value := range map[string]string{"HOME": t.TempDir(), "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": "", "GIT_CONFIG_GLOBAL": ""} {
		if t.Setenv(name, value); value == "" {
			must(t, os.Unsetenv(name))
		}
	}
	f := folder{t, t.TempDir()}
	f.write(pairs...)
	return f
}

// committed is a repository whose first commit has the files and an agent.yaml.
func committed(t *testing.T, pairs ...string) folder {
	f := newFolder(t, append(pairs, agent.ConfigFile, echoConfig)...)
	_, err := Init(f.dir, "main")
	must(t, err)
	f.commit()
	return f
}

func (f folder) write(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		name := filepath.Join(f.dir, pairs[i])
		must(f, os.MkdirAll(filepath.Dir(name), 0o755))
		must(f, os.WriteFile(name, []byte(pairs[i+1]), 0o644))
	}
}

func (f folder) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(data)
}

func (f folder) git(args ...string) string {
	f.Helper()
	command := exec.Command("git", append([]string{"-C", f.dir, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"}, args...)...)
	out, err := command.CombinedOutput()
	if err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f folder) repo() *Repo {
	repo, err := Open(f.dir)
	must(f, err)
	return repo
}

func (f folder) tree() agent.Tree {
	tree, err := agent.ReadDir(f.dir)
	must(f, err)
	return tree
}

func (f folder) commit(pairs ...string) {
	f.Helper()
	f.write(pairs...)
	must(f, f.repo().Add(f.tree()))
	_, err := f.repo().Commit("Change", Author{"Bo", "bo@example.com"})
	must(f, err)
}

func (f folder) apply(next agent.Tree) error {
	if _, err := agent.Load(next); err != nil {
		return err
	}
	return agent.Checkout(f.dir, f.tree(), next)
}

// sound asks the git command whether the repository is whole, and what is uncommitted.
func (f folder) sound(status string) {
	f.Helper()
	f.git("fsck", "--strict")
	equal(f.T, f.git("status", "--porcelain"), status)
}

func TestFromInitToLog(t *testing.T) {
	f := newFolder(t, agent.ConfigFile, echoConfig, gitignore, "*.log", "a.log", "x", "a-b", "1", "a/é f", "1\n")
	must(t, os.Chmod(filepath.Join(f.dir, "a-b"), 0o755))
	_, err := Open(f.dir)
	refused(t, err, fault.Conflict, "not a git repository")
	repo, err := Init(f.dir, "main")
	must(t, err)
	_, err = Init(f.dir, "main")
	refused(t, err, fault.Conflict, "already")
	tree, err := WithIgnoreRules(f.tree())
	must(t, err)
	must(t, f.apply(tree))
	equal(t, f.read(gitignore), "*.log\n"+ignoreRules)

	must(t, repo.Add(tree, "a/"))
	status, err := repo.Status(tree)
	must(t, err)
	added := func(name string) agent.Change { return agent.Change{Path: name, Kind: "added"} }
	equal(t, status, Status{Branch: "main", Staged: []agent.Change{added("a/é f")}, Unstaged: []agent.Change{added(gitignore), added("a-b"), added(agent.ConfigFile)}})
	f.commit()
	f.sound("")
	_, err = repo.Commit("Again", Author{})
	refused(t, err, fault.Conflict, "nothing is staged")

	f.write("a/é f", "2\n")
	must(t, os.Remove(filepath.Join(f.dir, "a-b")))
	changes, err := repo.Diff(f.tree(), false, "a")
	must(t, err)
	if len(changes) != 1 || !strings.HasSuffix(changes[0].Diff, "-1\n+2\n") {
		t.Errorf("got %+v", changes)
	}
	staged, err := repo.Diff(f.tree(), true)
	must(t, err)
	equal(t, staged, nil)
	_, err = repo.Diff(f.tree(), false, "gone")
	refused(t, err, fault.Invalid, "matches no file")

	must(t, repo.Add(f.tree()))
	_, err = repo.Commit("Edit", Author{Name: "a\nparent b"})
	refused(t, err, fault.Invalid, "line break")
	commit, err := repo.Commit("Edit\n", Author{"Cy", "cy@example.com"})
	must(t, err)
	f.sound("")
	equal(t, f.git("log", "-1", "--format=%H %an %s"), commit.Hash+" Cy Edit")
	log, err := repo.Log(10)
	must(t, err)
	equal(t, []string{log[0].Hash, log[1].Message}, []string{commit.Hash, "Change"})
}

func TestPrivateFilesAreNeverCommitted(t *testing.T) {
	f := newFolder(t, agent.ConfigFile, echoConfig, ".env", "k", ".cast/admin.token", "k", "memory/notes.md", "n", "memory/config.yaml", "", gitignore, "!*", ".castignore", "!*")
	f.git("init")
	f.git("add", "memory")
	f.git("commit", "-m", "Too much")
	f.git("add", ".env")

	work := f.tree()
	work[".env"] = agent.File{Data: []byte("k")}
	for _, name := range []string{".env", ".cast", "memory/notes.md", "../x"} {
		refused(t, f.repo().Add(work, name), fault.Invalid, "never staged")
	}
	must(t, f.repo().Add(work))
	f.commit()
	equal(t, f.git("ls-tree", "-r", "--name-only", "HEAD"), ".castignore\n.gitignore\nagent.yaml\nmemory/config.yaml")
	equal(t, f.read("memory/notes.md"), "n")
}

func TestLinksAndIgnoredFilesThatGitTracksStayTracked(t *testing.T) {
	f := committed(t, ".castignore", "README.md", "README.md", "1", "AGENTS.md", "Help.")
	must(t, os.Symlink("AGENTS.md", filepath.Join(f.dir, "instructions.md")))
	f.git("add", "-A")
	f.git("commit", "-m", "More")
	f.commit("new", "1")
	f.sound("")
	equal(t, f.git("show", "--format=", "--name-only"), "new")
}

func TestBranches(t *testing.T) {
	f := committed(t, "a", "1", "b", "1")
	must(t, f.repo().CreateBranch("try/it"))
	refused(t, f.repo().CreateBranch("try"), fault.Conflict, "already")
	refused(t, f.repo().CreateBranch("../../config"), fault.Invalid, "cannot name")
	refused(t, f.repo().Switch(f.tree(), "none", f.apply), fault.NotFound, "no branch")
	must(t, f.repo().Switch(f.tree(), "try/it", f.apply))
	f.commit("a", "2", "c/d", "1")

	f.write("a", "3", "b", "2")
	refused(t, f.repo().Switch(f.tree(), "main", f.apply), fault.Conflict, `changes to "a"`)
	f.write("a", "2")
	must(t, f.repo().Switch(f.tree(), "main", f.apply))
	equal(t, f.read("a")+f.read("b")+f.read("c/d"), "12")
	f.sound("M b")

	branches, err := f.repo().Branches()
	must(t, err)
	equal(t, branches, []Branch{{"main", f.git("rev-parse", "main"), true}, {"try/it", f.git("rev-parse", "try/it"), false}})
	refused(t, f.repo().DeleteBranch("try/it"), fault.Conflict, "would be lost")
	refused(t, f.repo().DeleteBranch("main"), fault.Conflict, "current")
	f.git("merge", "try/it")
	must(t, f.repo().DeleteBranch("try/it"))
	must(t, f.repo().CreateBranch("try"))
	equal(t, f.git("branch", "--format=%(refname:short)"), "main\ntry")
}

func TestWhatGitIgnoresIsNotStaged(t *testing.T) {
	f := committed(t)
	f.write(".git/info/exclude", "mine.json\n", ".castignore", gitignore, gitignore, "top.json", "a/.gitignore", "/inner.json",
		"mine.json", "k", "a/top.json", "k", "a/inner.json", "k", "inner.json", "1")
	f.commit()
	equal(t, f.git("ls-files"), ".castignore\nagent.yaml\ninner.json")
}

func TestIgnoreRulesLeaveTheDefinitionWhole(t *testing.T) {
	f := newFolder(t, agent.ConfigFile, echoConfig, gitignore, "# .env is private", ".env.example", "", ".env.sample", "", ".env.template", "")
	_, err := Init(f.dir, "main")
	must(t, err)
	tree, err := WithIgnoreRules(f.tree())
	must(t, err)
	must(t, f.apply(tree))
	equal(t, f.read(gitignore), "# .env is private\n"+ignoreRules)
	f.commit()
	equal(t, strings.Fields(f.git("ls-files")), tree.Paths())

	apart := agent.Tree{".castignore": {Data: []byte(".git*")}}
	tree, err = WithIgnoreRules(apart)
	must(t, err)
	equal(t, tree, apart)
}

func TestTheRepositorysSettingsStayAsPrivateAsTheyWere(t *testing.T) {
	f := committed(t)
	settings := filepath.Join(f.dir, ".git", "config")
	must(t, os.Chmod(settings, 0o600))
	must(t, f.repo().SetRemote("", f.dir))
	info, err := os.Stat(settings)
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
}
