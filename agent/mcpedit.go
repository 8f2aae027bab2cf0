package agent

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

// MCPListing is one entry of tools.mcp, whether or not its server runs.
type MCPListing struct {
	Name, File string
	Disabled   bool
}

// MCPName returns a name for a server that suits a file, a permission and an action's id.
func MCPName(wanted string) string {
	words := strings.FieldsFunc(strings.ToLower(wanted), func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') })
	name := strings.Join(words, "-")
	return strings.TrimRight(name[:min(len(name), 48)], "-")
}

// NewMCPFile writes the file of a server from elsewhere. It also returns the server as Cast reads that file.
func NewMCPFile(server spec.MCPServer, description string, enabled bool) ([]byte, spec.MCPServer, error) {
	type auth struct {
		Type         string   `yaml:"type"`
		ClientID     string   `yaml:"client_id,omitempty"`
		ClientSecret string   `yaml:"client_secret,omitempty"`
		Scopes       []string `yaml:"scopes,omitempty,flow"`
	}
	file := struct {
		Description string            `yaml:"description"`
		Enabled     *bool             `yaml:"enabled,omitempty"`
		Command     []string          `yaml:"command,omitempty,flow"`
		Env         map[string]string `yaml:"env,omitempty"`
		URL         string            `yaml:"url,omitempty"`
		Transport   string            `yaml:"transport,omitempty"`
		Headers     map[string]string `yaml:"headers,omitempty"`
		Auth        *auth             `yaml:"auth,omitempty"`
	}{Description: description, URL: server.URL, Transport: server.Transport, Headers: server.Headers}
	if !enabled {
		file.Enabled = &enabled
	}
	if server.Command != nil {
		file.Command, file.Env = server.Command.Args, server.Command.Env
	}
	if login := server.OAuth; login.ClientID != "" || len(login.Scopes) > 0 {
		file.Auth = &auth{"oauth", login.ClientID, login.ClientSecret, login.Scopes}
	}
	var data bytes.Buffer
	encoder := yaml.NewEncoder(&data)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(file), encoder.Close()); err != nil {
		return nil, server, err
	}

	var found report
	var written mcpDocument
	read, name := server, mcpPath(server.Name)
	if d := found.open(Tree{name: {Data: data.Bytes()}}, name, &written); d != nil {
		read, _ = d.mcpServer(written)
		read.Name = server.Name
	}
	if len(found.problems) > 0 {
		return nil, server, fault.New(fault.Invalid, "its %s %s", cmp.Or(found.problems[0].Field, "file"), found.problems[0].Message)
	}
	return data.Bytes(), read, nil
}

func mcpPath(name string) string { return "mcp/" + name + ".yaml" }

// HasMCPServer reports whether a name is taken, by a server or by a file that would be its.
func (def *Definition) HasMCPServer(name string) bool {
	_, err := def.findMCP(name)
	_, exists := def.Tree[mcpPath(name)]
	return err == nil || exists
}

// AddMCPServers returns the tree with more servers, given their files by name. Their tools are denied,
// whatever the agent allows to MCP tools at large. The leftover permissions are withdrawn.
func (def *Definition) AddMCPServers(files map[string][]byte, leftovers []string) (Tree, error) {
	added, entries, levels := Tree{}, def.mcpEntries(), def.withdrawing(leftovers)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if def.HasMCPServer(name) {
			return nil, fault.New(fault.Conflict, "the agent already has an MCP server called %s; remove it, or choose another name", quote(name))
		}
		added[mcpPath(name)] = File{Data: files[name]}
		entry, _ := jsonx.Marshal(struct { // it is only text
			Server string `json:"server"`
			Config string `json:"config"`
		}{name, mcpPath(name)})
		entries, levels[serverKey(name)] = append(entries, entry), Deny
	}
	tree, err := def.Tree.WithAll(added)
	if err != nil {
		return nil, err
	}
	return tree.patchMCP(entries, levels)
}

// Leftovers lists the permissions that a new MCP tool would get by having their name, given the names that are taken.
func (def *Definition) Leftovers(taken []string) []string {
	levels := maps.Clone(def.Config.Harness.Permissions)
	for _, name := range slices.Concat(taken, def.ReservedNames()) {
		delete(levels, name)
	}
	maps.DeleteFunc(levels, func(name string, level Level) bool { return level == Deny || !validName(name) })
	return slices.Sorted(maps.Keys(levels))
}

// withdrawing returns the changes after which some permissions permit nothing. An ask becomes a deny, since it
// may be all that holds back a tool which no server has listed yet.
func (def *Definition) withdrawing(names []string) map[string]any {
	levels := map[string]any{}
	for _, name := range names {
		if levels[name] = Deny; def.Config.Harness.Permissions[name] == Allow {
			levels[name] = nil
		}
	}
	return levels
}

// RemoveMCPServer returns the tree without a server, its file and its level, and with its tools' permissions withdrawn.
func (def *Definition) RemoveMCPServer(name string, permissions []string) (Tree, error) {
	i, err := def.findMCP(name)
	if err != nil {
		return nil, err
	}
	tree, file := def.Tree, def.MCPListed[i].File
	shared := slices.ContainsFunc(def.MCPListed, func(other MCPListing) bool { return other.File == file && other.Name != name })
	if _, exists := tree[file]; exists && !shared && file != ConfigFile {
		tree = tree.Without(file)
	}
	levels := def.withdrawing(permissions)
	if def.Config.Harness.Permissions[serverKey(name)] != "" {
		levels[serverKey(name)] = nil
	}
	return tree.patchMCP(slices.Delete(def.mcpEntries(), i, i+1), levels)
}

// SwitchMCPServer returns the tree with a server enabled or disabled.
func (def *Definition) SwitchMCPServer(name string, enabled bool) (Tree, error) {
	i, err := def.findMCP(name)
	if err != nil {
		return nil, err
	}
	listed, patch := def.MCPListed[i], `{"enabled": false}`
	file, exists := def.Tree[listed.File]
	if !exists {
		return nil, fault.New(fault.Conflict, "the file of the MCP server %s is missing", quote(name))
	}
	if enabled {
		patch = `{"enabled": null}`
	}
	changes, err := parsePatch(jsonx.Raw(patch))
	if err == nil {
		file.Data, err = patchYAML(listed.File, file.Data, changes)
	}
	return def.Tree.Taking(Tree{listed.File: file}, []string{listed.File}), err
}

func (def *Definition) findMCP(name string) (int, error) {
	i := slices.IndexFunc(def.MCPListed, func(listed MCPListing) bool { return listed.Name == name })
	if i < 0 {
		return 0, fault.New(fault.NotFound, "the agent has no MCP server named %s", quote(name))
	}
	return i, nil
}

// mcpEntries returns tools.mcp as it is written.
func (def *Definition) mcpEntries() []jsonx.Raw {
	var config struct {
		Tools struct {
			MCP []jsonx.Raw `json:"mcp"`
		} `json:"tools"`
	}
	_ = jsonx.Unmarshal(def.ConfigJSON(), &config) // only what is empty can have another shape
	return config.Tools.MCP
}

func (t Tree) patchMCP(entries []jsonx.Raw, levels map[string]any) (Tree, error) {
	var changes struct {
		Tools struct {
			MCP []jsonx.Raw `json:"mcp"`
		} `json:"tools"`
		Harness map[string]jsonx.Raw `json:"harness,omitempty"`
	}
	if changes.Tools.MCP = entries; len(levels) > 0 {
		permissions, _ := jsonx.Marshal(levels) // they are only text
		changes.Harness = map[string]jsonx.Raw{"permissions": jsonx.Sorted(permissions)}
	}
	patch, err := jsonx.Marshal(changes)
	if err != nil {
		return nil, err
	}
	return t.Patch(patch)
}
