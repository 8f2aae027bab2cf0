package engine

import (
	"context"
	"sync"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/mcp"
)

// servers is a revision's share of the MCP servers. A revision that is only prepared starts none.
type servers struct {
	mu  sync.Mutex
	set *mcp.Set
}

// startServers does not wait for the servers. The caller holds a.
func (a *Agent) startServers() *mcp.Set {
	a.servers.mu.Lock()
	defer a.servers.mu.Unlock()
	if a.servers.set == nil && len(a.MCP) > 0 {
		files := make(map[string][]byte, len(a.Tree))
		for name, file := range a.Tree {
			files[name] = file.Data
		}
		var disabled []string
		for _, listed := range a.MCPListed {
			if listed.Disabled {
				disabled = append(disabled, listed.Name)
			}
		}
		var permitted []string
		for name, level := range a.Config.Harness.Permissions {
			if level != agent.Deny {
				permitted = append(permitted, name)
			}
		}
		a.servers.set = a.engine.MCP.Acquire(mcp.Revision{
			Servers: a.MCP, Disabled: disabled, Reserved: a.ReservedNames(), Permitted: permitted,
			Network: a.Config.Sandbox.Network, Files: files, Export: a.newExport,
		})
	}
	return a.servers.set
}

func (a *Agent) stopServers() {
	a.servers.mu.Lock()
	defer a.servers.mu.Unlock()
	if a.servers.set != nil {
		a.servers.set.Release()
	}
}

// followServers returns the toolset, which it makes again only when the servers' tools have changed.
func (a *Agent) followServers(ctx context.Context) (*toolset, error) {
	offered, generation, err := a.startServers().Tools(ctx)
	if err != nil {
		return nil, err
	}
	a.servers.mu.Lock()
	defer a.servers.mu.Unlock()
	if set := a.toolset.Load(); set.generation >= generation {
		return set, nil
	}
	set, err := a.newToolset(offered)
	if err != nil {
		return nil, err
	}
	set.generation = generation
	a.toolset.Store(set)
	a.reportUnmatched(offered)
	return set, nil
}

// reportUnmatched finds the slips in permissions that could not be told until the servers were up.
func (a *Agent) reportUnmatched(offered []*tools.Tool) {
	var names []string
	for _, tool := range offered {
		names = append(names, tool.Name, tool.Plain)
	}
	if unmatched := a.UnmatchedPermissions(names); len(unmatched) > 0 {
		a.engine.Log.Warn("some permissions name no tool that the agent has now", "permissions", unmatched)
	}
}
