package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Grant is one thing that an agent can do after a change, and could not before.
type Grant struct {
	// Kind is "tool", "level", "reference", "command", "file", "path", "url", "provider", "network",
	// "sandbox", "memory", "scenario", "trigger", "limit" or "repository".
	Kind string `json:"kind"`
	// Subject is who gains it: a tool, a server or a setting.
	Subject string `json:"subject"`
	// Detail finishes the sentence that Subject starts.
	Detail string `json:"detail"`
}

func (g Grant) String() string { return printable(g.Subject + " " + g.Detail) }

// PermissionDiff lists what the agent can newly do. What it can no longer do is not listed.
func PermissionDiff(from, to *Definition) []Grant {
	grants := slices.Concat(looserLevels(from, to), widerSubAgents(from, to), raisedLimits(from.Config, to.Config),
		changedPrice(from.Config, to.Config), raisedSpawns(from.Config.Composite, to.Config.Composite), moreBranches(from.Branching, to.Branching))
	had := from.reach()
	for grant, state := range to.reach() {
		if old, ok := had[grant]; !ok || old != state {
			grants = append(grants, grant)
		}
	}
	for name := range to.runFiles() {
		if old, ok := from.Tree[name]; !ok || !old.Equal(to.Tree[name]) {
			grants = append(grants, Grant{"file", name, "can be run, and is new or changed"})
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Detail, b.Detail))
	})
	return grants
}

func looserLevels(from, to *Definition) []Grant {
	var grants []Grant
	compare := func(subject, name string, mcp bool) {
		old, level := from.Permission(name, mcp), to.Permission(name, mcp)
		for _, server := range to.MCP { // an entry can lift a tool out of its server's level
			if mcp && name != anyMCPTool && to.Config.Harness.Permissions[name] != "" {
				old = Stricter(old, from.MCPPermission(server.Name, name))
			}
		}
		switch {
		case Stricter(old, level) == level:
		case !mcp && !slices.Contains(from.tools, name):
			grants = append(grants, Grant{"tool", subject, "is new, at " + string(level)})
		default:
			grants = append(grants, Grant{"level", subject, fmt.Sprintf("goes from %s to %s", old, level)})
		}
	}
	for _, name := range to.tools {
		compare("tool "+name, name, false)
	}
	named := map[string]Level{}
	maps.Copy(named, from.Config.Harness.Permissions)
	maps.Copy(named, to.Config.Harness.Permissions)
	for name := range named {
		// A tool's own name is never an MCP tool's, but a name that it has given up can be.
		if name != anyMCPTool && name != anyTool && !strings.HasPrefix(name, serverKey("")) && !slices.Contains(to.tools, name) {
			compare("MCP tool "+name, name, true)
		}
	}
	compare("any MCP tool with no entry", anyMCPTool, true)
	return append(grants, looserServers(from, to)...)
}

// looserServers finds what the servers' own keys newly allow.
func looserServers(from, to *Definition) (grants []Grant) {
	had, has := from.Config.Harness.Permissions, to.Config.Harness.Permissions
	for _, server := range to.MCP {
		compare := func(subject, name string) {
			if old, level := from.MCPPermission(server.Name, name), to.MCPPermission(server.Name, name); Stricter(old, level) != level {
				grants = append(grants, Grant{"level", subject, fmt.Sprintf("goes from %s to %s", old, level)})
			}
		}
		if key := serverKey(server.Name); had[key] == "" && has[key] == "" {
			continue
		}
		compare("any tool of MCP server "+server.Name+" with no entry", "")
		for name := range had {
			if has[name] == "" && validName(name) && name != anyMCPTool { // it has lost its entry
				compare("MCP tool "+name+" of "+server.Name, name)
			}
		}
	}
	return grants
}

// widerSubAgents finds the tools that a sub-agent was kept from, and now has.
func widerSubAgents(from, to *Definition) []Grant {
	var grants []Grant
	for name, sub := range to.Config.Agents {
		if old, existed := from.Config.Agents[name]; !existed || old.URL != "" || sub.URL != "" {
			continue
		}
		for _, tool := range slices.Concat(from.tools, []string{anyMCPTool}, sub.Tools) {
			mcp, grant := !slices.Contains(to.tools, tool), Grant{"tool", "sub-agent " + name, "can use " + tool}
			if to.Has(name, tool, mcp) && !from.Has(name, tool, mcp) && to.Permission(tool, mcp) != Deny && !slices.Contains(grants, grant) {
				grants = append(grants, grant)
			}
		}
	}
	return grants
}

func raisedLimits(from, to Config) []Grant {
	old, limits := from.Harness.Limits, to.Harness.Limits
	return slices.Concat(
		raised("harness.limits.max_turns", old.MaxTurns, limits.MaxTurns),
		raised("harness.limits.timeout", old.Timeout, limits.Timeout),
		raised("harness.limits.cost_per_run", old.CostPerRun, limits.CostPerRun),
		raised("harness.limits.cost_per_day", old.CostPerDay, limits.CostPerDay),
		raised("harness.limits.tokens_per_run", old.TokensPerRun, limits.TokensPerRun),
		raised("sandbox.idle", from.Sandbox.Idle, to.Sandbox.Idle),
		raised("sandbox.memory_mib", from.Sandbox.MemoryMiB, to.Sandbox.MemoryMiB),
		raised("sandbox.cpus", from.Sandbox.CPUs, to.Sandbox.CPUs),
		raised("sandbox.processes", from.Sandbox.Processes, to.Sandbox.Processes),
	)
}

// changedPrice reports a price that may let more be spent within the same limit on cost.
func changedPrice(from, to Config) []Grant {
	old, price, limits := from.Brain.Price, to.Brain.Price, from.Harness.Limits
	if price == nil || old != nil && *old == *price || limits.CostPerRun+limits.CostPerDay == 0 {
		return nil
	}
	return []Grant{{"limit", "brain.price", "changes what the limits on cost count"}}
}

func raised[T int | float64 | time.Duration](subject string, from, to T) []Grant {
	switch {
	case from != 0 && to == 0:
		return []Grant{{"limit", subject, fmt.Sprintf("was %v, and is lifted", from)}}
	case from != 0 && to > from:
		return []Grant{{"limit", subject, fmt.Sprintf("goes from %v to %v", from, to)}}
	}
	return nil
}
