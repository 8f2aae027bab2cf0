package engine

import (
	"sync/atomic"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/tools"
)

// Agent is a revision made ready to run. It lives for as long as it is the head or a run has it.
type Agent struct {
	*agent.Definition
	engine  *Engine
	toolset atomic.Pointer[toolset]
	holders atomic.Int64
	export  export
	servers servers
	// builder is set on the one agent that is not a revision.
	builder Builder
}

// Prepare does all that can fail in taking up a revision, and changes nothing. The caller hands the
// result to [Engine.Use], or releases it.
func (e *Engine) Prepare(definition *agent.Definition) (*Agent, error) {
	if err := e.checkPlace(definition); err != nil {
		return nil, err
	}
	return (&Agent{Definition: definition, engine: e}).prepare()
}

func (a *Agent) prepare() (*Agent, error) {
	a.holders.Store(1)
	set, err := a.newToolset(nil)
	if err != nil {
		return nil, err
	}
	a.toolset.Store(set)
	return a, nil
}

// Use makes a the revision that new runs get. Runs in flight keep theirs.
func (e *Engine) Use(a *Agent) {
	if !e.Passive { // else the first run starts them
		a.startServers() // before the last revision lets go of those that both have
	}
	e.mu.Lock()
	previous := e.head.Swap(a)
	e.mu.Unlock()
	if previous != nil {
		previous.Release()
	}
	if e.Revised != nil {
		e.Revised()
	}
}

// hold keeps a alive until a matching Release. The caller already holds a, or holds e.mu while a is the head.
func (a *Agent) hold() *Agent {
	a.holders.Add(1)
	return a
}

// Release lets go of the agent.
func (a *Agent) Release() {
	if a.holders.Add(-1) == 0 {
		a.closeTools()
	}
}

// permission is the level for a call made now. A run keeps its revision, but whatever the head has
// tightened since applies at once.
func (a *Agent) permission(tool *tools.Tool) agent.Level {
	head := a.head()
	if a.outreaches(head, tool) {
		return agent.Deny
	}
	return agent.Stricter(a.level(tool), head.level(tool))
}

// level is what this revision alone says. A tool that it does not have is denied.
func (a *Agent) level(tool *tools.Tool) agent.Level {
	if isSearchTool(tool.Name) { // the permission is that of the tool which they lead to
		return agent.Allow
	}
	if !a.has(tool) {
		return agent.Deny
	}
	return a.entry(tool)
}

// entry is the level that the permissions give a tool. A clash that puts a server's name in front of
// an MCP tool's does not free the tool from a limit set on its plain name.
func (a *Agent) entry(tool *tools.Tool) agent.Level {
	if a.builder != nil {
		return agent.Allow
	}
	if tool.Origin != tools.FromMCP {
		return a.Permission(tool.Name, false)
	}
	level, entries := a.MCPPermission(tool.Server, tool.Name), a.Config.Harness.Permissions
	if limit := entries[tool.Plain]; limit != "" && entries[tool.Name] == "" {
		return agent.Stricter(level, limit)
	}
	return level
}
