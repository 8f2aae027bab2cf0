package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const readDescription = "Read a text file or an image in the workspace. A long file comes a page at a time."

// pageSize leaves room in a result for the note that says how to go on.
const pageSize = MaxText - 256

type readArguments struct {
	Path   string `json:"path"            jsonschema:"Relative to the workspace"`
	Offset int    `json:"offset,omitzero" jsonschema:"First line to show, from 1"`
	Limit  int    `json:"limit,omitzero"  jsonschema:"Most lines to show"`
	Column int    `json:"column,omitzero" jsonschema:"Bytes to skip, to go on within a very long line"`
}

func read(ctx context.Context, scope *Scope, a readArguments) (Result, error) {
	data, err := scope.provided(ctx, a.Path)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = scope.Sandbox.Read(ctx, a.Path)
	}
	if err != nil {
		return Result{}, err
	}
	return scope.present(data, a)
}

// Present shows a file that is not in the workspace as the read tool would: a page of its text, or its image.
func (s *Scope) Present(name string, data []byte, offset, column int) (Result, error) {
	return s.present(data, readArguments{Path: name, Offset: offset, Column: column})
}

func (s *Scope) present(data []byte, a readArguments) (Result, error) {
	text, ok := asText(data)
	switch {
	case !ok:
		return show(a.Path, data)
	case text == "":
		return Result{Text: "[The file is empty.]"}, nil
	case len(text) <= MaxText && a == readArguments{Path: a.Path}:
		return Result{Text: text}, nil
	}
	return page(s.mask(text), a) // masked first, or a page could end within a secret
}

func (s *Scope) provided(ctx context.Context, name string) ([]byte, error) {
	if s.Provided == nil {
		return nil, fs.ErrNotExist
	}
	return s.Provided(ctx, path.Clean(name))
}

// asText decodes UTF-8, or what a byte order mark names, and reports whether the result is text.
func asText(data []byte) (string, bool) {
	if len(data) > 0 && data[0] >= 0xEF { // how every such mark starts
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", false
	}
	return string(data), true
}

func page(text string, a readArguments) (Result, error) {
	first, total := max(a.Offset, 1), strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1
	if first > total {
		return Result{}, fmt.Errorf("%s has only %d lines", a.Path, total)
	}
	for range first - 1 {
		_, text, _ = strings.Cut(text, "\n")
	}
	line, _, _ := strings.Cut(text, "\n")
	column := boundary(line, max(a.Column, 0))
	text = text[column:]

	end, next := 0, first
	for line := range strings.Lines(text) {
		if end+len(line) > pageSize || a.Limit > 0 && next-first == a.Limit {
			break
		}
		end, next = end+len(line), next+1
	}
	switch end {
	case len(text):
		return Result{Text: text}, nil
	case 0:
		end = boundary(text, pageSize)
		return Result{Text: fmt.Sprintf("%s\n[Line %d of %d is cut. Go on with offset %d and column %d.]",
			text[:end], first, total, first, column+end)}, nil
	}
	return Result{Text: fmt.Sprintf("%s[Lines %d to %d of %d. Go on with offset %d.]", text[:end], first, next-1, total, next)}, nil
}
