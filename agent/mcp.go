package agent

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

// mcpDocument is mcp/NAME.yaml.
type mcpDocument struct {
	Server      string `yaml:"server" aka:"name" doc:"The server's name, unless agent.yaml gives one."`
	Description string `yaml:"description" doc:"A note for readers of this file."`
	Enabled     *bool  `yaml:"enabled" doc:"With false the server is not started."`
	process
	Network   *bool             `yaml:"network" doc:"Whether the command can use the network, in place of sandbox.network."`
	URL       string            `yaml:"url" doc:"The address of a remote server."`
	Headers   map[string]string `yaml:"headers" doc:"Headers for each request. A value can refer to a secret as ${NAME}."`
	Auth      mcpAuth           `yaml:"auth" doc:"How Cast signs in to a remote server."`
	Transport string            `yaml:"transport" aka:"type" enum:"stdio http sse" doc:"For a remote server, http and then sse are tried unless this names one."`
	Timeout   time.Duration     `yaml:"timeout" doc:"How long one call may take."`

	Version jsonx.Raw `yaml:"version,inert"`
	Scopes  jsonx.Raw `yaml:"scopes,inert"`
}

type mcpAuth struct {
	Type  string `yaml:"type" enum:"none bearer oauth" doc:"It is bearer when there is a token."`
	Token string `yaml:"token" aka:"bearer" doc:"A reference to the bearer token, like ${GITHUB_TOKEN}."`

	ClientID     string   `yaml:"client_id" doc:"For oauth, a client that is registered already. Without one Cast registers its own."`
	ClientSecret string   `yaml:"client_secret" doc:"A reference to that client's secret, if it has one."`
	Scopes       []string `yaml:"scopes" doc:"For oauth, the scopes to ask for, in place of those that the server names."`

	CredentialsPath jsonx.Raw `yaml:"credentials_path,inert"`
}

func (def *Definition) loadMCPServers(d *document) {
	seen := map[string]bool{}
	for i, entry := range def.Config.Tools.MCP {
		at := item("tools.mcp", i)
		if entry.Config == "" && isYAML(entry.Server) {
			entry = MCPEntry{Config: entry.Server}
		}
		if entry == (MCPEntry{}) {
			d.fail(at, "names no server", "write it like {server: github, config: mcp/github.yaml}")
		}
		if d.failed[at] || d.full() {
			continue
		}
		server, listed, ok := def.loadMCPServer(d, at, entry)
		if def.MCPListed = append(def.MCPListed, listed); !ok {
			continue
		}
		if seen[server.Name] {
			d.fail(at, "there is already a server called "+quote(server.Name), "rename or remove one of them")
		}
		if seen[server.Name] = true; !listed.Disabled {
			def.MCP = append(def.MCP, server)
		}
	}
}

// loadMCPServer reads one server's file. Its problems go on a report of their own, since they cost the
// agent only that server.
func (def *Definition) loadMCPServer(config *document, at string, entry MCPEntry) (server spec.MCPServer, listed MCPListing, ok bool) {
	own := report{parsed: config.parsed}
	apart := *config
	apart.report = &own
	var file mcpDocument
	written := cmp.Or(entry.Config, mcpPath(entry.Server))
	name, found := apart.file(at, written)
	if found {
		if d := own.open(def.Tree, name, &file); d != nil {
			server, ok = d.mcpServer(file)
		}
	}
	server.Name = cmp.Or(entry.Server, file.Server, strings.TrimSuffix(path.Base(written), path.Ext(written)))
	listed = MCPListing{server.Name, name, file.Enabled != nil && !*file.Enabled}
	config.notices, config.parsed = append(config.notices, own.notices...), own.parsed
	for _, p := range own.problems {
		def.skipped = append(def.skipped, p)
		p.Message += ", so this MCP server is skipped"
		config.notice(p)
	}
	return server, listed, ok && len(own.problems) == 0
}

func (d *document) mcpServer(file mcpDocument) (spec.MCPServer, bool) {
	server := spec.MCPServer{Command: d.command(file.process), Network: file.Network, Timeout: file.Timeout}
	switch {
	case server.Command != nil && file.URL != "":
		d.fail("url", "cannot go with a command", "keep one of them")
	case server.Command != nil:
		d.refuse("is for a server with a url", "headers", "auth.token", "auth.client_id", "auth.client_secret")
		if file.Auth.Type == "oauth" {
			d.note("auth.type", "oauth has no effect on a command", "")
		}
		if file.Transport != "" && file.Transport != "stdio" {
			d.refuse("is for a server with a url", "transport")
		}
	case file.URL != "":
		d.refuse("is for a server with a command", "args", "env", "paths", "network")
		if file.Transport == "stdio" {
			d.refuse("is for a server with a command", "transport")
		}
		d.checkURL("url", file.URL)
		d.checkHeaders("headers", file.Headers)
		server.URL, server.Transport, server.Headers = file.URL, file.Transport, d.withToken(file.Headers, file.Auth)
		d.checkReferences("auth.client_id", file.Auth.ClientID)
		d.checkSecret("auth.client_secret", file.Auth.ClientSecret)
		server.OAuth = spec.OAuth{ClientID: file.Auth.ClientID, ClientSecret: file.Auth.ClientSecret, Scopes: file.Auth.Scopes}
	case file.Auth.Type == "oauth": // the stub that Cast Agent's builder writes, and its runtime skips
		d.note("", "has no command or url, so this MCP server is skipped", "")
		return server, false
	case len(d.problems) == 0:
		d.fail("", "has no command or url", "add the command that starts the server, or its address")
	}
	return server, true
}

func (d *document) withToken(headers map[string]string, auth mcpAuth) map[string]string {
	if auth.Token == "" {
		if auth.Type == "bearer" {
			d.fail("auth.token", "is missing", "refer to a secret, like ${GITHUB_TOKEN}")
		}
		return headers
	}
	d.checkSecret("auth.token", auth.Token)
	all := map[string]string{"Authorization": "Bearer " + strings.TrimPrefix(auth.Token, "Bearer ")}
	for name, value := range headers {
		if strings.EqualFold(name, "Authorization") {
			d.fail("auth.token", "cannot go with an Authorization header", "keep one of them")
		}
		all[name] = value
	}
	return all
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}
