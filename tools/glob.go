package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cast-runtime/cast/tools/sandbox"
)

const globDescription = "List the workspace's files and folders whose paths match a pattern."

const (
	maxPaths = 1000
	noMatch  = "[Nothing matches.]"
)

type globArguments struct {
	Pattern string `json:"pattern" jsonschema:"Such as *, **/*.go or src/*.{js,ts}; ** crosses folders"`
}

func glob(ctx context.Context, scope *Scope, a globArguments) (Result, error) {
	if err := checkPattern(a.Pattern); err != nil {
		return Result{}, err
	}
	base, pattern := doublestar.SplitPattern(path.Clean(a.Pattern))
	var paths []string
	var prefix string // base, as the sandbox spells it
	err := scope.Sandbox.Walk(ctx, base, func(e sandbox.Entry) error {
		if e.Path == base { // a file, where the pattern has a folder
			return nil
		}
		if prefix == "" {
			prefix = path.Dir(e.Path) + "/"
		}
		name := strings.TrimPrefix(e.Path, prefix)
		if doublestar.MatchUnvalidated(pattern, name) {
			if e.Mode.IsDir() {
				e.Path += "/"
			}
			paths = append(paths, e.Path)
		}
		switch {
		case len(paths) > maxPaths:
			paths[maxPaths] = fmt.Sprintf("[Only the first %d are shown. Narrow the pattern.]", maxPaths)
			return fs.SkipAll
		case path.Base(name) == ".git",
			!strings.Contains(pattern, "**") && strings.Count(name, "/") >= strings.Count(pattern, "/"):
			return skip(e)
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Result{}, err
	}
	if len(paths) == 0 {
		return Result{Text: noMatch}, nil
	}
	return Result{Text: strings.Join(paths, "\n")}, nil
}

// checkPattern also bounds the alternatives, since the time to match doubles with each group of them.
func checkPattern(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("the pattern %q has a bracket or brace that is not closed", pattern)
	}
	if strings.Count(pattern, "{") > 4 || len(pattern) > 1024 {
		return errors.New("a pattern can have at most 4 groups in braces and 1024 characters")
	}
	return nil
}

// skip leaves out what is under an entry.
func skip(e sandbox.Entry) error {
	if e.Mode.IsDir() {
		return fs.SkipDir
	}
	return nil
}
