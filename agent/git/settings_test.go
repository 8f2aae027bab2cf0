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

func TestSettingsThatGitAcceptsDoNotGetInTheWay(t *testing.T) {
	for name, text := range map[string]string{
		"rebase":           "[branch \"main\"]\nrebase = merges",
		"a pull request":   "[branch \"fix\"]\nmerge = refs/pull/1/head",
		"negative refspec": "[remote \"origin\"]\nfetch = ^refs/heads/wip/*",
		"a unit":           "[pack]\nwindow = 1k",
		"worktreeConfig":   "[extensions]\nworktreeConfig = true",
		"sha1":             "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectFormat = sha1\npreciousObjects = true",
		"dotted heading":   "[branch.main]\nremote = origin",
		"one line":         "[pull] rebase = true",
		"Latin-1":          "[alias]\nx = caf\xe9",
		"long alias":       "[alias]\nx = \"!f() { \\\n\techo \\\"a\\\"; }; f\"\ny = !echo \\\"a\\\" \\\\n",
	} {
		t.Run(name, func(t *testing.T) {
			remote, f := bare(t), committed(t)
			f.git("remote", "add", "origin", remote.dir)
			f.write(".git/config", f.read(".git/config")+text+"\n")
			f.git("status")
			f.commit("a", "1")
			must(t, f.repo().Push(t.Context(), "", Credentials{}))
			must(t, f.repo().Fetch(t.Context(), "", Credentials{}))
			equal(t, remote.git("rev-parse", "main"), f.git("rev-parse", "HEAD"))
			equal(t, strings.Contains(f.read(".git/config"), text), true)
		})
	}
}

func TestARepositoryThatWouldBeMisreadIsRefused(t *testing.T) {
	sparse, sha256 := committed(t, "docs/a", "1"), newFolder(t)
	sparse.git("sparse-checkout", "set", "other")
	sha256.git("init", "--object-format=sha256")
	for _, f := range []folder{sparse, sha256} {
		_, err := Open(f.dir)
		refused(t, err, fault.Conflict, "use the git command")
	}
	sparse.git("sparse-checkout", "disable")
	sparse.commit("a", "1")
}

func TestSettingsAreLeftAloneWhileGitChangesThem(t *testing.T) {
	f := committed(t)
	before := f.read(".git/config")
	f.write(".git/config.lock", "[core]\n")
	refused(t, f.repo().SetRemote("", "/a"), fault.Conflict, "config.lock")
	equal(t, f.read(".git/config")+f.read(".git/config.lock"), before+"[core]\n")

	f.write(".git/config.lock", lockMark) // as a crash leaves it
	must(t, f.repo().SetRemote("", "/a"))
	f.git("remote", "set-url", "origin", "/b")
}

func TestARemoteStaysWhereItsCredentialsWereChosenFor(t *testing.T) {
	first, second, f := bare(t), bare(t), committed(t)
	f.git("remote", "add", "origin", first.dir)
	repo := f.repo()
	remote, err := repo.PushRemote("")
	must(t, err)
	f.git("remote", "set-url", "origin", second.dir)
	must(t, repo.Push(t.Context(), "", Credentials{}))
	equal(t, []string{remote.URL, first.git("branch"), second.git("branch")}, []string{first.dir, "main", ""})
}
