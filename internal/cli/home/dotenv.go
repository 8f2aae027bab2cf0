package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cast-runtime/cast/internal/spec"
)

// Text decodes a file as editors save one: with a byte order mark, in UTF-16, or with CRLF.
func Text(saved []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), saved) // it replaces what it cannot read
	return strings.ReplaceAll(string(decoded), "\r\n", "\n")
}

// readText returns nothing for a file that is not there.
func readText(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return Text(saved), err
}

// parseDotenv reads NAME=value lines. Only ${NAME} is expanded, since a bare $ is common in passwords.
// Its errors quote nothing: any line may hold a secret.
func parseDotenv(text string, getenv func(string) string) (map[string]string, error) {
	values := map[string]string{}
	lookup := func(name string) string {
		if value := getenv(name); value != "" {
			return value
		}
		return values[name]
	}
	for rest := text; rest != ""; {
		start := len(text) - len(rest)
		line, after, _ := strings.Cut(rest, "\n")
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			rest = after
			continue
		}
		name, value, after, err := cutAssignment(rest, lookup)
		if err != nil {
			return nil, fmt.Errorf("%d: %w", 1+strings.Count(text[:start], "\n"), err)
		}
		values[name], rest = value, after
	}
	return values, nil
}

func cutAssignment(text string, lookup func(string) string) (name, value, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	left, value, found := strings.Cut(line, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !found || len(words) != 1 || strings.ContainsRune(line, 0) {
		return "", "", "", errors.New("write NAME=value, or start the line with #")
	}
	if bare := strings.TrimSpace(value); bare != "" && (bare[0] == '"' || bare[0] == '\'') {
		value, rest, err = cutQuoted(strings.TrimLeft(text[len(left)+1:], " \t"), lookup)
		return words[0], value, rest, err
	}
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return words[0], expand(strings.TrimSpace(value), lookup), rest, nil
}

// cutQuoted takes a value that may span lines. Single quotes keep it as it is written.
func cutQuoted(text string, lookup func(string) string) (value, rest string, err error) {
	quote, end := text[0], 1
	for ; end < len(text) && text[end] != quote; end++ {
		if quote == '"' && text[end] == '\\' {
			end++
		}
	}
	if end >= len(text) {
		return "", "", errors.New("the quote is never closed")
	}
	tail, rest, _ := strings.Cut(text[end+1:], "\n")
	if tail = strings.TrimSpace(tail); tail != "" && tail[0] != '#' {
		return "", "", errors.New("text follows the closing quote: put the whole value in one pair of quotes")
	}
	if value = text[1:end]; quote == '"' {
		value = expand(strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`).Replace(value), lookup)
	}
	return value, rest, nil
}

// expand replaces each ${NAME}, by nothing if it is not set.
func expand(text string, lookup func(string) string) string {
	expanded, _ := spec.Expand(text, func(name string) (string, error) { return lookup(name), nil }) // only the lookup could fail
	return expanded
}
