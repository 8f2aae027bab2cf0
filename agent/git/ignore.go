package git

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	gogit "github.com/go-git/go-git/v5"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/gitrepo"
)

const (
	gitignore = ".gitignore"
	// excludeFile, in .git, has the rules that are not shared.
	excludeFile = "info/exclude"
)

// ignoreRules keep the git command, too, from staging what is private.
const ignoreRules = `.cast/
.env
.env.*
!.env.example
!.env.sample
!.env.template
*.env
.envrc
/memory/*
!/memory/config.yaml
__pycache__/
.venv/
.DS_Store
`

// WithIgnoreRules returns the tree with the rules that its .gitignore lacks added to the end. If
// .castignore leaves that file out, the repository's own copy of the rules has to do.
func WithIgnoreRules(tree agent.Tree) (agent.Tree, error) {
	if tree.Ignored()(gitignore) {
		return tree, nil
	}
	file := tree[gitignore]
	present := rulesIn(file.Data)
	file.Data = bytes.Clone(file.Data)
	for rule := range strings.FieldsSeq(ignoreRules) {
		if slices.Contains(present, rule) {
			continue
		}
		if len(file.Data) > 0 && !bytes.HasSuffix(file.Data, []byte("\n")) {
			file.Data = append(file.Data, '\n')
		}
		file.Data = append(file.Data, rule+"\n"...)
	}
	return tree.With(gitignore, file)
}

// rulesIn returns the lines of an ignore file that are neither blank nor comments.
func rulesIn(data []byte) (rules []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			rules = append(rules, line)
		}
	}
	return rules
}

// ignored returns a test for the files of a definition that the git command would not add.
func (r *Repo) ignored(work agent.Tree) func(name string) bool {
	all, core := r.allSettings(), gitrepo.Section{Kind: "core"}
	i := ignorer{dir: r.dir, work: work, outOfSight: work.Ignored(), anyCase: all.Get(core, "ignorecase") == "true"}
	usersRules := userFile("ignore")
	if all.Values(core, "excludesfile") != nil {
		usersRules = locate(all.Get(core, "excludesfile"), r.dir)
	}
	i.rules = map[string][]agent.IgnoreRule{"": slices.Concat(
		i.read(usersRules), i.read(filepath.Join(r.dir, gogit.GitDirName, excludeFile)), i.readFolder(""))}
	return func(name string) bool {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if i.matches(dir, true) { // no rule takes back a file in a folder that is ignored
				return true
			}
		}
		return i.matches(name, false)
	}
}

// ignorer reads each folder's rules when they are first needed.
type ignorer struct {
	dir        string
	work       agent.Tree
	outOfSight func(name string) bool
	anyCase    bool
	// rules are by folder, which is "" or ends in a slash.
	rules map[string][]agent.IgnoreRule
}

// matches goes by the last rule that names a file or folder, in the nearest folder that has one.
func (i ignorer) matches(name string, isDir bool) bool {
	for folder := name; folder != ""; {
		folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		if _, known := i.rules[folder]; !known {
			i.rules[folder] = i.readFolder(folder)
		}
		for _, rule := range slices.Backward(i.rules[folder]) {
			if rule.Matches(i.fold(name[len(folder):]), isDir) {
				return !rule.Negated
			}
		}
	}
	return false
}

func (i ignorer) readFolder(folder string) []agent.IgnoreRule {
	if i.outOfSight(folder + gitignore) {
		return i.read(filepath.Join(i.dir, folder, gitignore))
	}
	return i.parse(i.work[folder+gitignore].Data)
}

func (i ignorer) read(file string) []agent.IgnoreRule {
	data, _ := os.ReadFile(file) // git too passes over one that it cannot read
	return i.parse(data)
}

func (i ignorer) parse(data []byte) (rules []agent.IgnoreRule) {
	for _, line := range rulesIn(data) {
		rules = append(rules, agent.ParseIgnoreRule(i.fold(line)))
	}
	return rules
}

func (i ignorer) fold(text string) string {
	if i.anyCase {
		return strings.ToLower(text)
	}
	return text
}
