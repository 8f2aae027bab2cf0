package agent

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// litter is what editors, interpreters and file systems leave in a folder. These rules come before
// those of .castignore, which can therefore take one back.
const litter = ".DS_Store\n._*\n*.sw[nop]\n*~\n.#*\n\\#*#\n__pycache__/\n.venv/\n/.cast-runtime/\n/lost+found/\n"

const maxIgnoreRules = 1000

// ignoreRules are the lines of .castignore, which mean what they would in a .gitignore.
type ignoreRules []IgnoreRule

// IgnoreRule is one line of a .castignore or a .gitignore.
type IgnoreRule struct {
	// Negated takes back what an earlier rule ignores.
	Negated           bool
	pattern           string
	dirOnly, anchored bool
}

// ParseIgnoreRule reads a line that is neither blank nor a comment.
func ParseIgnoreRule(line string) (rule IgnoreRule) {
	line, rule.Negated = strings.CutPrefix(strings.TrimSpace(line), "!")
	line, rule.dirOnly = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // git matches what is inside the folder, and doublestar the folder too
	}
	rule.pattern = strings.ReplaceAll(strings.ReplaceAll(line, "{", `\{`), "}", `\}`) // git has no {a,b}
	return rule
}

// Matches reports whether the rule names this very file or folder, by its path from the rule's own folder.
func (rule IgnoreRule) Matches(name string, isDir bool) bool {
	if !rule.anchored {
		name = path.Base(name)
	}
	return (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.pattern, name)
}

func parseIgnore(data []byte) (ignoreRules, error) {
	text, bad := decodeText(ignoreFile, data)
	if bad != nil {
		return nil, bad
	}
	var rules ignoreRules
	for line := range strings.Lines(litter + text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if len(rules) == maxIgnoreRules {
			return nil, invalid(ignoreFile, fmt.Sprintf("has more than %d rules", maxIgnoreRules), "name folders or use patterns")
		}
		rules = append(rules, ParseIgnoreRule(line))
	}
	return rules, nil
}

// match reports whether the rules ignore this very file or folder, whatever they say of its parents.
func (rules ignoreRules) match(name string, isDir bool) bool {
	if name == ConfigFile || name == ignoreFile {
		return false
	}
	for _, rule := range slices.Backward(rules) {
		if rule.Matches(name, isDir) {
			return !rule.Negated
		}
	}
	return false
}

// leavesOut reports whether the file is no part of the definition.
func (rules ignoreRules) leavesOut(name string) bool {
	if Private(name) || rules.match(name, false) {
		return true
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if rules.match(dir, true) {
			return true
		}
	}
	return false
}

// Ignored returns a test for the paths that this tree leaves out: the [Private] ones, and those that
// its .castignore names.
func (t Tree) Ignored() func(name string) bool {
	rules, _ := parseIgnore(t[ignoreFile].Data) // rules that cannot be read ignore nothing, and Clean reports them
	return rules.leavesOut
}
