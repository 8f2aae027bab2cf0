package agent

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/spec"
)

// Level says what happens when the model calls a tool.
type Level string

// The levels, from the loosest to the strictest.
const (
	Allow Level = "always-allow"
	Ask   Level = "ask"
	Deny  Level = "deny"
)

// Stricter returns whichever of the two levels permits less.
func Stricter(a, b Level) Level {
	if a == Deny || b == Allow {
		return a
	}
	return b
}

// The keys under harness.permissions that cover many tools.
const (
	anyMCPTool = "mcp"
	anyTool    = "*"
)

// engineTools are the tools that the engine supplies without their being listed.
var engineTools = []string{"read_skill", "remember", "recall", "forget"}

// SearchTool and CallTool stand in for the tools that a prompt has no room for. They have no permissions
// of their own.
const SearchTool, CallTool = "search_tools", "call_tool"

// Permission gives a tool's level. Its own entry comes first. With none, an MCP tool follows mcp, then
// *, and is otherwise denied. Any other tool is allowed, save that git_push asks; * can tighten that
// and never loosens it. A tool that the definition does not have is denied, so removing one stops the
// runs in flight from calling it.
func (def *Definition) Permission(name string, mcp bool) Level {
	levels := def.Config.Harness.Permissions
	switch {
	case mcp && len(def.MCP) > 0:
		return cmp.Or(levels[name], levels[anyMCPTool], levels[anyTool], Deny)
	case mcp || !slices.Contains(def.tools, name):
		return Deny
	case name == "exec_in" && def.Config.Composite != nil: // another shell is no way round a limit on the first
		return cmp.Or(levels[name], Stricter(cmp.Or(levels["bash"], Allow), cmp.Or(levels[anyTool], Allow)))
	case name == "git_push":
		return cmp.Or(levels[name], Stricter(Ask, cmp.Or(levels[anyTool], Allow)))
	}
	return cmp.Or(levels[name], levels[anyTool], Allow)
}

// ownTools lists those of Cast's own tools that the agent has.
func (def *Definition) ownTools() []string {
	names := slices.Concat(def.Config.Tools.Builtin, engineTools, def.BranchTools())
	if def.Config.Composite != nil {
		names = append(names, spec.CompositeTools...)
	}
	return names
}

// serverKey is the key under harness.permissions that covers one MCP server's tools.
func serverKey(server string) string { return anyMCPTool + ":" + server }

// MCPPermission is [Definition.Permission] for a tool of a known server, whose key comes before mcp and *.
func (def *Definition) MCPPermission(server, name string) Level {
	levels := def.Config.Harness.Permissions
	if level := levels[serverKey(server)]; level != "" && levels[name] == "" && len(def.MCP) > 0 {
		return level
	}
	return def.Permission(name, true)
}

func (def *Definition) serverKeys() (keys []string) {
	for _, listed := range def.MCPListed {
		keys = append(keys, serverKey(listed.Name))
	}
	return keys
}

// toolNames lists the tools whose names the definition alone decides.
func (def *Definition) toolNames() []string {
	names := slices.Concat(def.ownTools(), slices.Sorted(maps.Keys(def.Config.Agents)))
	for _, tool := range def.Custom {
		names = append(names, tool.Name)
	}
	return names
}

// ReservedNames lists the names that no MCP tool can have.
func (def *Definition) ReservedNames() []string {
	return slices.Concat(def.tools, []string{anyMCPTool, SearchTool, CallTool})
}

// UnmatchedPermissions lists the keys under harness.permissions that name no tool, given the names that
// the MCP servers turned out to have. Each is a slip or a leftover that [Load] could not tell from a name.
func (def *Definition) UnmatchedPermissions(mcpTools []string) []string {
	levels := maps.Clone(def.Config.Harness.Permissions)
	for _, name := range slices.Concat(def.tools, spec.Builtins, mcpTools, def.serverKeys(), []string{anyMCPTool, anyTool}) {
		delete(levels, name)
	}
	return slices.Sorted(maps.Keys(levels))
}

// checkPermissions refuses an entry that was meant to restrain a tool and misses it. Any other key may be
// an MCP tool's, or left from a tool that is gone.
func (def *Definition) checkPermissions(d *document) {
	def.tools = def.toolNames()
	tools, levels := def.Config.Tools, def.Config.Harness.Permissions
	namesUnknown := len(tools.MCP) > 0 || len(tools.Custom) > len(def.Custom)
	candidates := append(slices.Clone(def.tools), anyMCPTool)
	for _, key := range def.UnmatchedPermissions(nil) {
		if d.full() {
			return
		}
		at, near := join("harness.permissions", key), nearest(key, candidates)
		if !namesUnknown && slices.Contains(def.tools, "bash") && slices.Contains([]string{"shell", "terminal", "exec"}, key) {
			near = "bash"
		}
		meant := def.Permission(near, near == anyMCPTool)
		switch {
		case strings.HasPrefix(key, serverKey("")):
			if near := nearest(key, def.serverKeys()); near != "" && levels[near] == "" && levels[key] != Allow {
				d.fail(at, "names no MCP server of this agent", didYouMean(near))
			}
		case !validName(key) && levels[key] != Allow:
			d.fail(at, "cannot be a tool's name", `name one tool as Cast lists it, or use mcp or "*"`)
		case near != "" && levels[near] == "" && Stricter(levels[key], meant) != meant:
			d.fail(at, "looks like a slip that leaves "+near+" at "+string(meant), didYouMean(near)+" If it is another tool, give "+near+" an entry too")
		case !namesUnknown:
			d.note(at, "names no tool of this agent, so it has no effect", suggest(key, def.tools))
		}
	}
}
