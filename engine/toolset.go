package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/tools"
)

// toolset is an agent's tools, and its model with the prompt and their schemas already encoded.
type toolset struct {
	byName map[string]*tools.Tool
	brain
	catalog
	// generation is that of the MCP tools in it.
	generation uint64
}

// tools returns the agent's tools as they are now.
func (a *Agent) tools(ctx context.Context) (*toolset, error) {
	if len(a.MCP) == 0 {
		return a.toolset.Load(), nil
	}
	return a.followServers(ctx)
}

func (a *Agent) newToolset(fromServers []*tools.Tool) (*toolset, error) {
	all, err := a.listTools()
	if err != nil {
		return nil, err
	}
	all = append(all, fromServers...)
	set := &toolset{byName: make(map[string]*tools.Tool, len(all))}
	var offered []chat.ToolSpec
	for _, tool := range all {
		set.byName[tool.Name] = tool
		if a.entry(tool) != agent.Deny {
			offered = append(offered, tool.ToolSpec)
		}
	}
	config := a.modelConfig()
	set.catalog = newCatalog(all)
	config.Tools = a.fitPrompt(set, offered, config)
	set.brain, err = a.newBrain(config, a.OutputSchema)
	return set, err
}

// listTools returns every tool of the revision, in an order that does not vary.
func (a *Agent) listTools() ([]*tools.Tool, error) {
	var all []*tools.Tool
	for _, name := range a.Config.Tools.Builtin {
		tool, found := tools.Builtin(name)
		if !found {
			return nil, fmt.Errorf("there is no built-in tool named %s", name)
		}
		all = append(all, tool)
	}
	for _, custom := range a.Custom {
		all = append(all, tools.Custom(custom))
	}
	if a.builder != nil {
		all = append(all, a.builder.Tools()...)
	}
	return slices.Concat(all, a.compositeTools(), a.skillTools(), a.memoryTools(), a.subAgentTools(), a.branchTools()), nil
}

// has reports whether the revision has a tool, which may come from another revision.
func (a *Agent) has(tool *tools.Tool) bool {
	if tool.Origin == tools.FromMCP { // its server may still be starting
		return slices.ContainsFunc(a.MCP, func(server spec.MCPServer) bool { return server.Name == tool.Server })
	}
	own := a.toolset.Load().byName[tool.Name]
	return own != nil && own.Origin == tool.Origin
}

// closeTools frees what the tools hold, once nothing uses the revision.
func (a *Agent) closeTools() {
	a.stopServers()
	a.removeExport()
}

func (a *Agent) modelConfig() providers.Config {
	brain := &a.Config.Brain
	return providers.Config{
		Model:       brain.Model,
		Fallbacks:   brain.Fallbacks,
		Servers:     a.Providers,
		System:      a.withSkills(a.Prompt),
		Temperature: brain.Temperature,
		Thinking:    brain.Thinking,
		Price:       brain.Price,
	}
}

// CheckKey returns the error that every message will get if the head's model has no key.
func (e *Engine) CheckKey() error { return e.Providers.CheckKey(e.head.Load().modelConfig()) }

// OwnTool reports whether a tool is one that the engine supplies. In a [Trial], none reaches outside it.
func OwnTool(name string) bool {
	return Inert(name) || name == rememberTool || name == "recall" || name == "forget" || isSearchTool(name)
}

// Inert reports whether a tool of the engine's only reads the revision, and changes nothing.
func Inert(name string) bool {
	return name == ReadSkillTool || name == agent.SearchTool || name == agent.BranchTool || name == agent.ConfidenceTool
}
