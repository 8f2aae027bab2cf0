package engine

import (
	"maps"
	"slices"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools"
)

// tightened returns the scope for calls made now: without the network, the folders and the git remotes
// that the head has taken away since the run began, and without what a shell or a branch must not have.
func (r *Run) tightened(scope *tools.Scope) *tools.Scope {
	head := r.agent.head()
	blind, inBranch := r.agent.showsSecrets() || head.showsSecrets(), r.host().link.Branch > 0
	if head == r.agent && !blind && !inBranch {
		return scope
	}
	place, narrow := r.place(), *scope
	place.Blind = blind
	place.Spec.Network = place.Spec.Network && head.Config.Sandbox.Network
	place.Opened = place.Opened.Common(head.Config.Sandbox.Paths)
	narrow.Sandbox = r.engine.Sandboxes.Open(place)
	if inBranch {
		narrow.Sandbox = r.offline(narrow.Sandbox, place)
	}
	if scope.Spawned != nil {
		narrow.Spawned = new(*scope.Spawned)
		narrow.Spawned.Base = place
	}
	narrow.Remotes = maps.Clone(scope.Remotes)
	maps.DeleteFunc(narrow.Remotes, func(name string, remote spec.GitRemote) bool {
		return head.Config.Tools.GitRemotes[name].URL != remote.URL
	})
	return &narrow
}

// showsSecrets reports whether a program is given a secret among its arguments, which any process can read.
func (a *Agent) showsSecrets() bool {
	shows := func(command *spec.Command) bool {
		return command != nil && slices.ContainsFunc(command.Args, func(arg string) bool { return len(spec.References(arg)) > 0 })
	}
	return slices.ContainsFunc(a.MCP, func(server spec.MCPServer) bool { return shows(server.Command) }) ||
		slices.ContainsFunc(a.Custom, func(tool spec.CustomTool) bool { return shows(tool.Command) })
}

// outreaches reports whether a custom tool or an MCP server of a's can reach what the same one of the
// head's cannot. Its calls are then denied, since a server that is running cannot be confined further.
func (a *Agent) outreaches(head *Agent, tool *tools.Tool) bool {
	if head == a {
		return false
	}
	paths, network := a.reachOf(tool)
	allowed, online := head.reachOf(tool)
	return network && !online || !paths.Within(allowed)
}

// reachOf is what a tool's own file opens to its process.
func (a *Agent) reachOf(tool *tools.Tool) (paths spec.Paths, network bool) {
	for _, server := range a.MCP {
		if server.Name == tool.Server && server.Command != nil {
			return server.Command.Paths, server.Online(a.Config.Sandbox.Network)
		}
	}
	for _, custom := range a.Custom {
		if custom.Name == tool.Name && custom.Command != nil {
			return custom.Command.Paths, false
		}
	}
	return spec.Paths{}, false
}
