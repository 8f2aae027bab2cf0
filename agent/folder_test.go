package agent

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderOf writes files as they are, whether or not they belong in a definition.
func folderOf(t testing.TB, tree Tree) string {
	dir := t.TempDir()
	for name, file := range tree {
		mode := map[bool]os.FileMode{false: 0o644, true: 0o755}[file.Executable]
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), file.Data, mode))
	}
	return dir
}

func mustRead(t testing.TB, dir string) Tree {
	t.Helper()
	tree, err := ReadDir(dir)
	must(t, err)
	return tree
}

func textOf(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func TestReadDirAndCleanLeaveOutTheSameFiles(t *testing.T) {
	kept := []string{".castignore", ".env.example", "agent.yaml", "docs/build/a", "keep.log", "memory/config.yaml", "out/keep", "run.sh", "src/app.env.js", "tools/memory/a"}
	all := files(ignoreFile, byteOrderMark+"*.log\r\n!keep.log\r\n/build/\r\n!build/x\r\nout/**\r\n!out/keep\r\n*.yaml\r\n!memory/*\r\n!.env\r\n", "run.sh", "#!")
	for _, name := range append([]string{
		".cast/db", ".git/HEAD", "skills/a/.git/HEAD", ".env", ".env.local", "tools/prod.env", "app.envoy.env", ".envrc", ".ENV", "memory/notes.md", "memory/memory.db-wal",
		"a.log", "docs/b.log", "build/x", "out/y", ".DS_Store", ".agent.yaml.swp", "agent.yaml~", "tools/__pycache__/a.pyc",
	}, kept...) {
		if _, ok := all[name]; !ok {
			all[name] = File{Data: []byte(name)}
		}
	}
	read := mustRead(t, folderOf(t, all))
	equal(t, read.Paths(), kept)
	clean, err := all.Clean()
	must(t, err)
	equal(t, read, clean)
	equal(t, mustRead(t, filepath.Join(t.TempDir(), "absent")), Tree{})
}

func TestRevisionCoversPathsBytesAndRunBits(t *testing.T) {
	seen := map[string]bool{}
	for _, tree := range []Tree{{}, files("a", ""), files("a", "b"), files("ab", ""), files("a", "", "b", ""), {"a": {Executable: true}}} {
		seen[tree.Revision()] = true
	}
	equal(t, len(seen), 6)
}

func TestReadDirFollowsOnlyLinksToItsOwnFiles(t *testing.T) {
	outside := folderOf(t, files("secret", "x"))
	for _, target := range []string{outside + "/secret", "../" + filepath.Base(outside) + "/secret", ".env", ".cast/key", "a.log", "docs", "gone", "link"} {
		dir := folderOf(t, files(".env", "x", ".cast/key", "x", "a.log", "x", "docs/a", "x", ignoreFile, "*.log"))
		must(t, os.Symlink(target, filepath.Join(dir, "link")))
		_, err := ReadDir(dir)
		refused(t, err, "link: is a link", ignoreFile)
	}

	dir := folderOf(t, files("AGENTS.md", "Help."))
	must(t, os.Symlink("AGENTS.md", filepath.Join(dir, "instructions.md")))
	equal(t, mustRead(t, dir), files("AGENTS.md", "Help.", "instructions.md", "Help."))

	configMap := folderOf(t, files("..2026_01/agent.yaml", brain, "..2026_01/mcp/a.yaml", "a"))
	for link, target := range map[string]string{"..data": "..2026_01", ConfigFile: "..data/agent.yaml", "mcp": "..data/mcp"} {
		must(t, os.Symlink(target, filepath.Join(configMap, link)))
	}
	equal(t, mustRead(t, configMap), files(ConfigFile, brain, "mcp/a.yaml", "a"))
}

func TestLimitsAndBadPaths(t *testing.T) {
	dir := folderOf(t, files("big", ""))
	must(t, os.Truncate(filepath.Join(dir, "big"), MaxFileSize+1))
	_, err := ReadDir(dir)
	refused(t, err, "big: is larger than 32 MiB")

	many := Tree{}
	for i := range MaxFiles + 1 {
		many[fmt.Sprint(i)] = File{}
	}
	_, err = many.Clean()
	refused(t, err, "10000 files")

	tree := files("a/b", "", ignoreFile, "*.log")
	for _, name := range []string{"", ".", "..", "../x", "/x", "a//b", "a/../b", `a\b`, "a\nb", "\xff", ".git/config", "x/.Git/y", ".cast", ".env", "memory/notes.md", "memory", "x.log", "a", "A/B", "a/b/c"} {
		_, err := tree.With(name, File{})
		refused(t, err)
	}
}

func TestCheckoutLeavesEverythingElseAlone(t *testing.T) {
	from := files("old/a", "1", "same", "1", "private", "1", "draft.txt", "1", ignoreFile, "*.log")
	to := files("new/a", "#!", "same", "1", "private", "2", "mine.log", "old", ignoreFile, "*.txt")
	dir := folderOf(t, files(".env", "k", "memory/notes.md", "n", "mine.log", "mine", "unsaved", "u"))
	must(t, Checkout(dir, nil, from))
	must(t, os.Chmod(filepath.Join(dir, "private"), 0o600))
	must(t, Checkout(dir, from, to))

	equal(t, mustRead(t, dir), files("new/a", "#!", "same", "1", "private", "2", "mine.log", "mine", "unsaved", "u", ignoreFile, "*.txt"))
	equal(t, textOf(t, dir, ".env")+textOf(t, dir, "memory/notes.md")+textOf(t, dir, "draft.txt"), "kn1")
	info, err := os.Stat(filepath.Join(dir, "private"))
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
	if _, err := os.Stat(filepath.Join(dir, "old")); err == nil {
		t.Error("an emptied folder stayed")
	}
}

func TestCheckoutWritesThroughNoLink(t *testing.T) {
	dir := folderOf(t, files(".git/config", "safe"))
	must(t, os.Symlink(".git", filepath.Join(dir, "docs")))
	must(t, os.Symlink(".git/config", filepath.Join(dir, "file")))
	refused(t, Checkout(dir, nil, files("docs/config", "x")), "is a link")
	refused(t, Checkout(dir, files("docs/config", "x"), nil), "is a link")
	must(t, Checkout(dir, nil, files("file", "x", ".git/config", "x")))
	equal(t, textOf(t, dir, ".git/config"), "safe")
}

func randomTree(random *rand.Rand) Tree {
	tree := Tree{}
	for range random.IntN(6) {
		name := []string{"a", "b", "a/a", "a/b", "b/a", "a/a/a", "é f"}[random.IntN(7)]
		if next, err := tree.With(name, File{Data: fmt.Appendln(nil, random.IntN(2)), Executable: random.IntN(2) == 0}); err == nil {
			tree = next
		}
	}
	return tree
}

func TestCheckoutFinishesAfterACrash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		from, to := randomTree(random), randomTree(random)
		// A crash leaves some removals done, or all of them and some writes.
		halfway := from.Without("")
		changes := Changes(from, to)
		steps := random.IntN(len(changes) + 1)
		for _, removing := range []bool{true, false} {
			for _, change := range changes {
				if steps > 0 && removing == (change.Kind == "removed") {
					steps--
					if halfway[change.Path] = to[change.Path]; removing {
						delete(halfway, change.Path)
					}
				}
			}
		}
		halfway[tempPrefix] = File{Data: []byte("half a file")}
		dir := folderOf(t, halfway)
		must(t, Checkout(dir, from, to))
		equal(t, mustRead(t, dir), to)
	}
}

func TestCheckoutTakesAwayTheDraftsThatACrashLeft(t *testing.T) {
	dir := folderOf(t, files(tempPrefix, "half", tempPrefix+"-7", "half", tempPrefix+"-notes", "not ours"))
	must(t, Checkout(dir, nil, files("a", "1", "b", "2")))
	entries, err := os.ReadDir(dir)
	must(t, err)
	equal(t, len(entries), 3)
	equal(t, mustRead(t, dir), files("a", "1", "b", "2"))
}

// Where case counts for nothing, Tools/a and tools/b have a checkout come to one folder twice.
func TestDraftsStayApartInAFolderThatIsPreparedTwice(t *testing.T) {
	dir, to := t.TempDir(), files("tools/a", "1", "tools/b", "2")
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	w := folderWriter{root: root, to: to, touched: map[string]bool{}, ours: map[string]bool{}}
	for name := range to {
		w.prepared = map[string]bool{}
		must(t, w.draft(name))
	}
	must(t, w.placeDrafts())
	equal(t, mustRead(t, dir), to)
}
