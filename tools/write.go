package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cast-runtime/cast/internal/wording"
	"github.com/cast-runtime/cast/tools/sandbox"
)

const (
	writeDescription = "Make or replace a file in the workspace, and the folders above it. " +
		"The user is sent the files that you make or change."
	editDescription = "Replace a piece of text in a workspace file."
)

type writeArguments struct {
	Path    string `json:"path" jsonschema:"Relative to the workspace"`
	Content string `json:"content"`
}

func write(ctx context.Context, scope *Scope, a writeArguments) (Result, error) {
	if strings.HasSuffix(a.Path, "/") {
		return Result{}, fmt.Errorf("%s names a folder; write a file in it, and the folder is made too", a.Path)
	}
	if err := scope.checkWritable(ctx, a.Path); err != nil {
		return Result{}, err
	}
	if err := scope.Sandbox.Write(ctx, a.Path, []byte(a.Content)); err != nil {
		return Result{}, err
	}
	return Result{Text: fmt.Sprintf("Wrote %d bytes to %s.", len(a.Content), a.Path)}, nil
}

func (s *Scope) checkWritable(ctx context.Context, name string) error {
	if _, err := s.provided(ctx, name); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is one of the agent's own files, which can only be read", name)
	}
	return nil
}

type editArguments struct {
	Path string `json:"path"                 jsonschema:"Relative to the workspace"`
	Old  string `json:"old_string"           jsonschema:"The exact text, with enough around it to be found only once"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all,omitzero" jsonschema:"Replace it wherever it is found"`
}

func edit(ctx context.Context, scope *Scope, a editArguments) (Result, error) {
	if a.Old == "" {
		return Result{}, errors.New("old_string is empty; to make a file, use write")
	}
	if err := scope.checkWritable(ctx, a.Path); err != nil {
		return Result{}, err
	}
	data, err := scope.Sandbox.Read(ctx, a.Path)
	if err != nil {
		return Result{}, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return Result{}, fmt.Errorf("%s is binary or UTF-16, and edit works on UTF-8 text", a.Path)
	}
	data, count, err := replace(string(data), a)
	if err != nil {
		return Result{}, err
	}
	if err := scope.Sandbox.Write(ctx, a.Path, data); err != nil {
		return Result{}, err
	}
	return Result{Text: fmt.Sprintf("Changed %s in %s.", a.Path, wording.Count(count, "place"))}, nil
}

// replace takes LF and CRLF to be the same, as a model cannot see which a file has. New lines end as the
// line that they replace did, and every other byte stays as it was.
func replace(text string, a editArguments) (_ []byte, count int, _ error) {
	plain, old := toLF(text), toLF(a.Old)
	lf := toLF(a.New)
	crlf := strings.ReplaceAll(lf, "\n", "\r\n")

	switch count = strings.Count(plain, old); {
	case count == 0:
		return nil, 0, fmt.Errorf("old_string is not in %s; read the file, and copy the text with its spaces", a.Path)
	case !a.All && strings.Index(plain, old) != strings.LastIndex(plain, old):
		return nil, 0, fmt.Errorf("old_string is in %s more than once; add the text around it, or set replace_all", a.Path)
	case len(text)+count*(len(lf)-len(old)) > sandbox.MaxFile:
		return nil, 0, &fs.PathError{Op: "write", Path: a.Path, Err: sandbox.ErrTooLarge}
	}

	out := make([]byte, 0, len(text))
	at, lineEnd, lastEnd := 0, -1, strings.LastIndexByte(text, '\n')
	for range count {
		before, after, _ := strings.Cut(plain, old)
		start := advance(text, at, len(before))
		if from := min(start, lastEnd); from > lineEnd { // a last line with no ending goes by the one before
			lineEnd = from + strings.IndexByte(text[from:], '\n')
		}
		replacement := lf
		if strings.HasSuffix(text[:lineEnd+1], "\r\n") {
			replacement = crlf
		}
		out = append(append(out, text[at:start]...), replacement...)
		at, plain = advance(text, start, len(old)), after
	}
	return append(out, text[at:]...), count, nil
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// advance moves an index on by n bytes, counting CRLF as one.
func advance(text string, i, n int) int {
	for ; n > 0; n-- {
		if strings.HasPrefix(text[i:], "\r\n") {
			i++
		}
		i++
	}
	return i
}
