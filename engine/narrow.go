package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/tools"
)

func (r *Run) limits() *memory.Limits { return &r.Snapshot().Request().Request.Limits }

// allows reports whether the request lets the run use a tool, and for a child its entry. The agent's permissions
// apply as well.
func (r *Run) allows(tool string) bool {
	limits := r.limits()
	switch {
	case limits.Branches > 0 && slices.Contains(r.agent.BranchTools(), tool):
		return false
	case r.parent != nil:
		return r.inherits(tool)
	}
	return limits.Tools == nil || slices.Contains(limits.Tools, tool) || r.agent.toolset.Load().leadsTo(tool, limits.Tools)
}

// modelFor returns the agent's model, held to the request's schema and offered only the tools that it allows.
func (r *Run) modelFor(b *brain, run memory.Run) (providers.Model, error) {
	config, request := b.config, run.Request().Request
	narrowed := r.parent == nil && (request.Limits.Tools != nil || request.Limits.Branches > 0) // a child's brain already is
	if request.OutputSchema == nil && !narrowed {
		return b.model, nil
	}
	if request.OutputSchema != nil {
		config.OutputSchema = request.OutputSchema
	}
	config.Tools = slices.DeleteFunc(slices.Clone(config.Tools), func(tool chat.ToolSpec) bool { return !r.allows(tool.Name) })
	return r.engine.Providers.Model(config)
}

// maxTurns returns the lower of the agent's limit and the request's, and where it was set.
func (r *Run) maxTurns() (limit int, setting string) {
	return narrower("max_turns", r.agent.Config.Harness.Limits.MaxTurns, r.limits().MaxTurns)
}

// timeout is like maxTurns.
func (r *Run) timeout() (limit time.Duration, setting string) {
	return narrower("timeout", r.agent.Config.Harness.Limits.Timeout, time.Duration(r.limits().Timeout))
}

func narrower[T int | time.Duration](name string, agent, request T) (T, string) {
	if request > 0 && request < agent {
		return request, "the request's " + name
	}
	return agent, "harness.limits." + name
}

// inherits reports whether a child may use a tool: its parent may, and its entry has it, in the head too.
func (r *Run) inherits(name string) bool {
	if !r.parent.allows(name) {
		return false
	}
	set := r.agent.toolset.Load()
	if isSearchTool(name) {
		return slices.ContainsFunc(slices.Collect(maps.Keys(set.hidden)), r.inherits)
	}
	tool := set.byName[name]
	mcp := tool != nil && tool.Origin == tools.FromMCP
	return r.link.Agent == "" || r.agent.Has(r.link.Agent, name, mcp) && r.engine.Definition().Has(r.link.Agent, name, mcp)
}
