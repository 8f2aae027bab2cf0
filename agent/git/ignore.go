package git

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	ignore "github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/cast-runtime/cast/agent"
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

// ignored returns a test for the files of a definition that the git command would not add. Of two rules
// the later wins, so they are read from the top down.
func (r *Repo) ignored(work agent.Tree) func(name string) bool {
	fromDisk := func(name string) []byte {
		data, _ := os.ReadFile(filepath.Join(r.dir, name)) // git too passes over one that it cannot read
		return data
	}
	var patterns []ignore.Pattern
	for _, rule := range rulesIn(fromDisk(path.Join(gogit.GitDirName, excludeFile))) {
		patterns = append(patterns, ignore.ParsePattern(rule, nil))
	}
	outOfSight, seen := work.Ignored(), map[string]bool{}
	for _, name := range work.Paths() {
		parts := strings.Split(name, "/")
		for depth := range parts {
			file := path.Join(path.Join(parts[:depth]...), gitignore)
			if seen[file] {
				continue
			}
			seen[file] = true
			data := work[file].Data
			if outOfSight(file) {
				data = fromDisk(file)
			}
			for _, rule := range rulesIn(data) {
				patterns = append(patterns, ignore.ParsePattern(rule, parts[:depth]))
			}
		}
	}
	matcher := ignore.NewMatcher(patterns)
	return func(name string) bool { return matcher.Match(strings.Split(name, "/"), false) }
}
