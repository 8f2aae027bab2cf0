package agent

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"unicode"
)

const (
	maxPathLength = 1024
	maxNameLength = 255
)

// CheckPath fails with an [*Invalid] unless name can be a file of a definition.
func CheckPath(name string) error {
	if err := cmp.Or(checkSpelling(name), checkPlace(name)); err != nil {
		return err
	}
	if Private(name) {
		return invalid(name, "is not part of the definition", "state, git data, .env files and memory are kept apart; choose another path")
	}
	return nil
}

func checkPlace(name string) error {
	if strings.EqualFold(name, memoryFolder) {
		return invalid(name, "is the name of the folder that holds the agent's notes", "choose another path")
	}
	return nil
}

func checkSpelling(name string) error {
	tooLong := func(part string) bool { return len(part) > maxNameLength }
	switch {
	case !fs.ValidPath(name) || name == ".":
		return invalid(name, "is not a path inside the agent's folder", "write it in UTF-8 from the top of the folder, without . or .., like tools/lookup.yaml")
	case strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }):
		return invalid(name, "has a backslash or a control character in its name", "rename it, and separate folders with /")
	case len(name) > maxPathLength || slices.ContainsFunc(strings.Split(name, "/"), tooLong):
		return invalid(shorten(name), "has too long a name", "keep a name to 255 bytes and a path to 1024")
	}
	return nil
}

// Private reports whether name is state, git data, an environment file or memory. No ignore file can
// bring such a file into a definition, an archive or a commit.
func Private(name string) bool {
	lower := strings.ToLower(name)
	if strings.HasPrefix(lower, memoryFolder+"/") && name != memoryFile {
		return true
	}
	for part := range strings.SplitSeq(lower, "/") {
		// Kubernetes keeps the real files of a mounted ConfigMap under names that start with two dots.
		if part == ".cast" || part == ".git" || isEnvFile(part) || strings.HasPrefix(part, "..") || strings.HasPrefix(part, tempPrefix) {
			return true
		}
	}
	return false
}

// tempPrefix starts the name of a file that is still being written.
const tempPrefix = ".cast-tmp"

// isEnvFile matches .env, prod.env, .env.local, .envrc and the copies that editors make of them.
func isEnvFile(name string) bool {
	before, after, found := strings.Cut(name, ".env")
	if !found || after == ".example" || after == ".sample" || after == ".template" {
		return false
	}
	last := name[strings.LastIndex(name, ".env"):]
	return last == ".env" || last == ".envrc" || last == ".env~" || last == ".env#" || before == "" && !unicode.IsLetter(rune(after[0]))
}
