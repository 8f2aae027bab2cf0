// Package mcpimport reads the MCP servers out of other programs' settings.
package mcpimport

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// Entries are servers by name, each as its program's settings have it.
type Entries map[string]jsonx.Raw

// Read returns the servers in a file of JSON or TOML, and nothing else of it. Its errors quote none of the file.
func Read(saved []byte) (Entries, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the file is not text; save it as UTF-8")
	}
	document := withoutExtras(text)
	if start := bytes.TrimSpace(document); len(start) == 0 {
		return Entries{}, nil
	} else if start[0] == '`' {
		return nil, fault.New(fault.Invalid, "the file starts with a fence of Markdown; remove the ``` lines that were copied with it")
	} else if start[0] != '{' {
		if document, err = fromTOML(text); err != nil {
			return nil, err
		}
	}
	var root Entries
	if err := jsonx.Unmarshal(document, &root); err != nil {
		offset := len(document)
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			offset = min(offset, int(syntax.ByteOffset))
		}
		return nil, fault.New(fault.Invalid, "line %d of the file is not valid JSON: look there for a missing comma, quote or brace",
			1+bytes.Count(document[:offset], []byte("\n")))
	}
	return root.servers(), nil
}

// extras takes a string or a comment that is never closed as far as it goes, so that no text is searched twice.
var extras = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"?|//[^\r\n]*|(?s:/\*.*?(?:\*/|$))|[,}\]\x{a0}]`)
})

// withoutExtras blanks the comments and trailing commas that editors allow in JSON. Lines keep their numbers.
func withoutExtras(text []byte) []byte {
	plain, comma := bytes.Clone(text), -1
	for _, at := range extras().FindAllIndex(text, -1) {
		switch token := plain[at[0]:at[1]]; token[0] {
		case '"':
			comma = -1
		case ',':
			comma = at[0]
		case '}', ']':
			if comma >= 0 && len(bytes.TrimSpace(plain[comma+1:at[0]])) == 0 {
				plain[comma] = ' '
			}
			comma = -1
		default: // a comment, or the hard space of a web page
			for i, b := range token {
				if b != '\n' {
					token[i] = ' '
				}
			}
		}
	}
	return plain
}

func fromTOML(text []byte) ([]byte, error) {
	var file struct {
		Servers map[string]any `toml:"mcp_servers" json:"mcpServers"`
	}
	err := toml.Unmarshal(text, &file)
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return nil, fault.New(fault.Invalid, "the file is not a JSON object, and line %d is not valid TOML", line)
	}
	if err == nil {
		text, err = jsonx.Marshal(file)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "the file is neither a JSON object nor valid TOML")
	}
	return text, nil
}

func (e Entries) member(name string) (object Entries) {
	_ = jsonx.Unmarshal(e[name], &object) // what is not an object has no servers
	return object
}

func (e Entries) servers() Entries {
	lists := []Entries{
		e.member("mcpServers"), e.member("mcp_servers"), e.member("servers"),
		e.member("mcp").member("servers"), // VS Code's settings.json
	}
	projects := e.member("projects") // Claude Code's, by folder
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		lists = append(lists, projects.member(folder).member("mcpServers"))
	}
	all := merge(lists)
	if len(all) == 0 {
		for name, raw := range e {
			if entry := e.member(name); entry["command"] != nil && entry["type"].String() != `"command"` || entry["url"] != nil {
				all[name] = raw
			}
		}
	}
	return all
}

// merge joins lists of servers. One that differs from all earlier ones of its name gets a number.
func merge(lists []Entries) Entries {
	all, seen, clashes := Entries{}, map[[2]string]bool{}, map[string]int{}
	for _, list := range lists {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			server, free := [2]string{name, string(jsonx.Sorted(list[name]))}, name
			if seen[server] {
				continue
			}
			for all[free] != nil {
				clashes[name]++
				free = name + "-" + strconv.Itoa(1+clashes[name])
			}
			all[free], seen[server] = list[name], true
		}
	}
	return all
}
