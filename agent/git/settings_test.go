package git

import (
	"os"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/fault"
)

func bare(t *testing.T) folder {
	f := newFolder(t)
	f.git("init", "--bare")
	return f
}

func TestAPushGoesWhereGitWouldSendIt(t *testing.T) {
	for name, text := range map[string]string{
		"pushurl":       "[remote \"origin\"]\npushURL = PUSH",
		"pushInsteadOf": "[url \"PUSH\"]\npushInsteadOf = FETCH",
		"insteadOf":     "[remote \"origin\"]\npushurl = mine:\n[url \"PUSH\"]\ninsteadOf = mine:\ninsteadOf = other:\n[url \"/none\"]\npushInsteadOf = mine:",
		"included":      "[include]\npath = more",
	} {
		t.Run(name, func(t *testing.T) {
			fetch, push, f := bare(t), bare(t), committed(t)
			f.git("remote", "add", "origin", fetch.dir)
			fill := strings.NewReplacer("FETCH", fetch.dir, "PUSH", push.dir).Replace
			f.write(".git/config", f.read(".git/config")+fill(text), ".git/more", fill("[remote \"origin\"]\npushurl = PUSH"))
			must(t, f.repo().Push(t.Context(), "", Credentials{}))
			equal(t, fetch.git("branch")+push.git("rev-parse", "--branches"), f.git("rev-parse", "HEAD"))
			equal(t, f.git("remote", "get-url", "--all", "--push", "origin"), push.dir)
			equal(t, f.git("remote", "get-url", "--all", "origin"), fetch.dir)
			equal(t, f.repo().Remotes(), []Remote{{"origin", fetch.dir}})
		})
	}
}

func TestARemoteThatIsNotForPushing(t *testing.T) {
	remote, f := bare(t), committed(t)
	f.git("remote", "add", "origin", remote.dir)
	f.git("remote", "set-url", "--push", "origin", "DISABLED")
	refused(t, f.repo().Push(t.Context(), "", Credentials{}), fault.Conflict, "pushurl")
	equal(t, remote.git("branch"), "")
}

func TestSettingsChangeAsGitChangesThem(t *testing.T) {
	const mine = `# Why it is so.
[core]
	fileMode
[remote "origin"]
	url = /old
	fetch = +refs/heads/main:refs/remotes/origin/main
	prune
[alias]
	both = log \
[--all]
[branch "main"]
	description = Ours
[remote "upstream"]
	url = /theirs
	pushurl = DISABLED
[remote]
	pushDefault = origin
[url "/mirror/"]
	insteadOf = a:
	insteadOf = b:
`
	remote, byCast, byGit := bare(t), committed(t), committed(t)
	byCast.write(".git/config", mine)
	byGit.write(".git/config", mine)
	same := func(err error, args ...string) {
		t.Helper()
		must(t, err)
		byGit.git(args...)
		equal(t, byCast.git("config", "--local", "--list"), byGit.git("config", "--local", "--list"))
		equal(t, strings.HasPrefix(byCast.read(".git/config"), "# Why it is so.\n"), true)
	}
	const odd = `/a "b" #c\d `
	same(byCast.repo().SetRemote("new", odd), "remote", "add", "new", odd)
	same(byCast.repo().SetRemote("upstream", "/moved"), "remote", "set-url", "upstream", "/moved")
	same(byCast.repo().SetRemote("", remote.dir), "remote", "set-url", "origin", remote.dir)
	same(byCast.repo().Push(t.Context(), "", Credentials{}), "push", "--force", "--set-upstream", "origin", "main")
	same(byCast.repo().RemoveRemote("origin"), "remote", "remove", "origin")
}

func TestTheUsersOwnIgnoreRulesCountAsInGit(t *testing.T) {
	const (
		rules = "*.pem\nprivate/\n[!a].key\n"
		named = "[core]\n\texcludesFile = ~/rules\n"
		alias = "[alias]\n\tlong = \"!f() { \\\n\techo; }; f\"\n[old.style]\n\ta = b\n"
	)
	for name, files := range map[string][]string{
		"the default":     {".config/git/ignore", rules},
		"named":           {".gitconfig", alias + named, ".config/git/config", "[core]\nexcludesfile = ~/other", ".config/git/ignore", "*"},
		"in any case":     {".gitconfig", "[core]\nignoreCase = true", ".config/git/ignore", "*.PEM\nPrivate/\nB.key"},
		"in .config":      {".config/git/config", named, ".gitconfig", alias},
		"included":        {".gitconfig", "[core]\nexcludesfile = ~/other\n[include]\npath = more/config", "more/config", named},
		"for this folder": {".gitconfig", "[includeIf \"gitdir:FOLDER/\"]\npath = ~/a\n[includeIf \"gitdir:/elsewhere/\"]\npath = b", "a", named, "b", "[core]\nexcludesFile = ~/other"},
	} {
		t.Run(name, func(t *testing.T) {
			f := committed(t, gitignore, "!*.json\n!public.pem\n!docs/\n")
			home := folder{t, os.Getenv("HOME")}
			home.write("rules", rules, "other", "*")
			for i := 0; i < len(files); i += 2 {
				home.write(files[i], strings.ReplaceAll(files[i+1], "FOLDER", f.dir))
			}
			f.commit("server.pem", "k", "public.pem", "1", "private/a.json", "k", "docs/b.pem", "k", "a.key", "1", "b.key", "k")
			equal(t, f.git("ls-files"), ".gitignore\na.key\nagent.yaml\npublic.pem")
			f.sound("")
		})
	}
}
