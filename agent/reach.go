package agent

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/cast-runtime/cast/internal/spec"
)

// reach is all that a definition can get at, apart from its tools' levels. A grant's value is the part
// of it that is compared but not shown, since it may be a secret that was written out.
type reach map[Grant]string

func (def *Definition) reach() reach {
	r := reach{}
	for _, server := range def.MCP {
		r.command("MCP server "+server.Name, server.Command)
		r.request("MCP server "+server.Name, "", server.URL, server.Headers)
		r.references("MCP server "+server.Name, server.OAuth.ClientID, server.OAuth.ClientSecret)
		if server.Command != nil && server.Online(def.Config.Sandbox.Network) {
			r[Grant{"network", "MCP server " + server.Name, "can use the network"}] = ""
		}
	}
	for _, tool := range def.Custom {
		r.command("tool "+tool.Name, tool.Command)
		if tool.Request != nil {
			r.request("tool "+tool.Name, tool.Request.Method, tool.Request.URL, tool.Request.Headers)
		}
	}
	for _, provider := range def.Providers {
		r.request("provider "+provider.Name, "", provider.BaseURL, provider.Headers)
		r.references("provider "+provider.Name, provider.APIKey)
	}
	for name, remote := range def.Config.Tools.GitRemotes {
		r[Grant{"url", "git remote " + name, "takes pushes at " + withoutPassword(remote.URL)}] = remote.HostKey
		r.references("git remote "+name, remote.URL, remote.User, remote.Token, remote.Key, remote.HostKey)
	}
	if address := def.Config.Repository.URL; address != "" {
		r[Grant{"repository", "the definition", "is said to be kept at " + withoutPassword(address)}] = ""
	}
	brain := def.Config.Brain
	for _, model := range append([]string{brain.Model, def.Memory.ReflectionModel}, brain.Fallbacks...) {
		r.model(model)
	}
	r.subAgents(def.Config.Agents)
	r.branching(def.Branching)
	for _, scenario := range def.Scenarios() {
		r.scenario(scenario, def.Tree[scenario.File])
	}
	r.sandbox(def.Config.Sandbox)
	r.composite(def.Config.Composite)
	r.triggers(&def.Config)
	r.chat(def.Config.Chat)
	if def.Memory.Enabled {
		r[Grant{"memory", "the agent", "keeps notes between sessions"}] = ""
	}
	return r
}

func (r reach) model(model string) {
	if model == "" || model == "echo" {
		return
	}
	prefix, _, _ := strings.Cut(model, "/")
	provider := spec.BuiltInProvider(model)
	for grant := range r { // which has the added providers by now
		if grant.Subject == "provider "+prefix {
			provider = prefix
		}
	}
	r[Grant{"provider", "the agent", "sends conversations to " + provider}] = ""
}

func (r reach) command(subject string, command *spec.Command) {
	if command == nil {
		return
	}
	r[Grant{"command", subject, "runs " + shellquote.Join(command.Args...)}] = ""
	r.references(subject, command.Args...)
	for name, value := range command.Env { // a variable such as NODE_OPTIONS changes what is run
		r[Grant{"command", subject, "runs with a new value of " + name}] = value
		r.references(subject, value)
	}
	r.paths(subject, command.Paths)
}

func (r reach) request(subject, method, address string, headers map[string]string) {
	if address == "" {
		return
	}
	r[Grant{"url", subject, "calls " + strings.TrimSpace(method+" "+withoutPassword(address))}] = ""
	r.references(subject, address)
	r.references(subject, slices.Collect(maps.Values(headers))...)
}

// withoutPassword is for grants, which end up in the logs of CI. It cannot use net/url, which refuses an
// address with a reference for its host.
func withoutPassword(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	at := strings.LastIndex(rest[:strings.IndexAny(rest+"/", "/?#")], "@")
	if at < 0 || strings.Contains(rest[:at], "${") { // a reference is no secret, and its value could change the host
		return address
	}
	if user, _, hasPassword := strings.Cut(rest[:at], ":"); hasPassword {
		return scheme + "://" + user + ":xxxxx" + rest[at:]
	}
	if scheme == "ssh" {
		return address
	}
	return scheme + "://xxxxx" + rest[at:] // a lone user is a token
}

func (r reach) references(subject string, texts ...string) {
	for _, name := range spec.References(strings.Join(texts, " ")) {
		r[Grant{"reference", subject, "is given ${" + name + "}"}] = ""
	}
}

func (r reach) paths(subject string, paths spec.Paths) {
	for _, folder := range slices.Concat(paths.Read, paths.Write) {
		r[Grant{"path", subject, "can read " + folder}] = ""
	}
	for _, folder := range paths.Write {
		r[Grant{"path", subject, "can write to " + folder}] = ""
	}
}

// runFiles finds the files that may be run: those with a run bit, those in a skill's scripts, those that
// a command names, and, since scripts import their neighbours, those of the same kind beside or below one.
func (def *Definition) runFiles() map[string]bool {
	type family struct{ folder, ext string }
	named, families := map[string]bool{}, map[family]bool{}
	for _, command := range def.commands() {
		for word := range strings.FieldsFuncSeq(strings.Join(command.Args, " "), func(r rune) bool { return strings.ContainsRune(" \t\n=;\"'", r) }) {
			named[path.Clean(word)] = true
		}
		for _, arg := range command.Args {
			named[path.Clean(arg)] = true
		}
	}
	for name := range named {
		if _, ok := def.Tree[name]; ok {
			families[family{path.Dir(name), path.Ext(name)}] = true
		}
	}
	for _, skill := range def.Skills {
		named[path.Join(skill.Path, "scripts")] = true
	}
	files := map[string]bool{}
	for name, file := range def.Tree {
		run := file.Executable || families[family{".", path.Ext(name)}]
		for at := name; at != "." && !run; at = path.Dir(at) {
			run = named[at] || families[family{at, path.Ext(name)}]
		}
		if run {
			files[name] = true
		}
	}
	return files
}

func (def *Definition) commands() []*spec.Command {
	var commands []*spec.Command
	for _, server := range def.MCP {
		commands = append(commands, server.Command)
	}
	for _, tool := range def.Custom {
		commands = append(commands, tool.Command)
	}
	return slices.DeleteFunc(commands, func(c *spec.Command) bool { return c == nil })
}
