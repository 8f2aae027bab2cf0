package mcp

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

// plan is all that decides how a server runs, with its references resolved.
type plan struct {
	spec.MCPServer
	network bool
	// files is a hash of the server's own files, and empty if it has none.
	files  string
	export func() (dir string, remove func(), err error)
	// login is nil for a server that takes none.
	login   *oauth.Login
	loginID string
	// err is why the server cannot start at all.
	err error
}

// identity is equal for two plans if one running server can serve both.
type identity [sha256.Size]byte

func (p plan) identity() identity {
	var command spec.Command
	p.Network = nil // an address, whose value is in p.network
	if p.Command != nil {
		command, p.Command = *p.Command, nil
	}
	return sha256.Sum256(fmt.Appendf(nil, "%#v %#v %t %x %s %v", p.MCPServer, command, p.network, p.files, p.loginID, p.err))
}

// newPlan resolves a server's references, and returns the values that it used.
func newPlan(server spec.MCPServer, revision *Revision, resolve spec.Resolver) (plan, references) {
	p, used := plan{MCPServer: server}, references{}
	expand := func(text string) string {
		expanded, err := spec.Expand(text, func(name string) (string, error) {
			value, err := resolve(name)
			used[name] = resolved{value, err == nil}
			return value, err
		})
		if err != nil && (p.err == nil || err.Error() < p.err.Error()) { // the same one in any order of a map
			p.err = err
		}
		return expanded
	}
	p.URL, p.Headers = expand(server.URL), expandValues(server.Headers, expand)
	p.OAuth.ClientID, p.OAuth.ClientSecret = expand(server.OAuth.ClientID), expand(server.OAuth.ClientSecret)
	if command := server.Command; command != nil {
		p.Command = &spec.Command{Env: expandValues(command.Env, expand), Paths: command.Paths}
		for _, argument := range command.Args {
			p.Command.Args = append(p.Command.Args, expand(argument))
		}
		p.network, p.export, p.files = server.Online(revision.Network), revision.Export, hashOwnFiles(p.Command, revision.Files)
	}
	return p, used
}

func expandValues(texts map[string]string, expand func(string) string) map[string]string {
	expanded := make(map[string]string, len(texts))
	for name, text := range texts {
		expanded[name] = expand(text)
	}
	return expanded
}

// references has what each ${NAME} of a plan resolved to.
type references map[string]resolved

type resolved struct {
	value string
	found bool
}

func (r references) changed(resolve spec.Resolver) bool {
	for name, was := range r {
		if value, err := resolve(name); was != (resolved{value, err == nil}) {
			return true
		}
	}
	return false
}

// hashOwnFiles hashes the files of the definition that a command depends on.
func hashOwnFiles(command *spec.Command, files map[string][]byte) string {
	var named []string
	for i, word := range slices.Concat(command.Args, slices.Collect(maps.Values(command.Env))) {
		if i > 0 && i < len(command.Args) && command.Args[i-1] == "-m" { // a Python module
			word = strings.ReplaceAll(word, ".", "/")
			named = append(named, word+".py")
		}
		for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune(" =:", r) }) {
			if i > 0 || strings.Contains(part, "/") { // a bare program is found on PATH
				named = append(named, path.Clean(part))
			}
		}
	}
	hash, found := sha256.New(), false
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if slices.ContainsFunc(named, func(word string) bool { return belongs(name, word, files) }) {
			_, _ = fmt.Fprintf(hash, "%s\x00%d\x00", name, len(files[name])) // a hash cannot fail
			hash.Write(files[name])
			found = true
		}
	}
	if !found {
		return ""
	}
	return string(hash.Sum(nil))
}

// belongs reports whether a file goes with a word of a command: it is in the folder that the word
// names, or it is the file named or one that this may import.
func belongs(file, word string, files map[string][]byte) bool {
	if file == word || word == "." || strings.HasPrefix(file, word+"/") {
		return true
	}
	if _, isFile := files[word]; !isFile {
		return false
	}
	// The top folder and mcp/ hold the rest of the agent too, so there only the same language counts.
	folder := path.Dir(word)
	shared := folder == "." || folder == "mcp"
	if shared && (path.Ext(file) != path.Ext(word) || path.Ext(file) == ".yaml") {
		return false
	}
	return folder == "." || strings.HasPrefix(file, folder+"/")
}
