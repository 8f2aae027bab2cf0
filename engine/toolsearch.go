package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/search"
)

const (
	// maxOffered tools go in a prompt. OpenAI takes 128, and models choose badly well before that.
	maxOffered = 100
	// The MCP tools in a prompt may take maxToolTokens, and a tenth of the model's window.
	maxToolTokens = 20_000
	// A model's search returns usualHits tools, unless it asks for up to maxHits.
	usualHits, maxHits = 5, 20
)

// catalog is the ways to find a toolset's tools other than by name.
type catalog struct {
	byAction map[string]*tools.Tool
	// index is made by the first search.
	index func() *search.Index
	// hidden are the tools that the model has to search for.
	hidden map[string]bool
}

func newCatalog(all []*tools.Tool) catalog {
	c := catalog{byAction: map[string]*tools.Tool{}, index: sync.OnceValue(func() *search.Index { return search.New(all) })}
	for _, tool := range all {
		if tool.Action != "" {
			c.byAction[tool.Action] = tool
		}
	}
	return c
}

// fitPrompt returns the tools to put in the prompt. If there is no room for all, the MCP tools and then the
// custom ones give way to two that search for and call them.
func (a *Agent) fitPrompt(set *toolset, offered []chat.ToolSpec, config providers.Config) []chat.ToolSpec {
	hide := func(origin tools.Origin) {
		offered = slices.DeleteFunc(offered, func(tool chat.ToolSpec) bool {
			if set.byName[tool.Name].Origin == origin {
				set.hidden[tool.Name] = true
			}
			return set.hidden[tool.Name]
		})
	}
	tokens := 0
	for _, tool := range offered {
		if set.byName[tool.Name].Origin == tools.FromMCP {
			tokens += framing + textTokens(tool.Name+tool.Description+string(tool.Schema))
		}
	}
	set.hidden = map[string]bool{}
	if len(offered) > maxOffered || tokens > min(maxToolTokens, cmp.Or(a.Config.Brain.ContextWindow, a.engine.Providers.Window(config))/10) {
		hide(tools.FromMCP)
	}
	if len(offered) > maxOffered {
		hide(tools.FromCustom)
	}
	if len(set.hidden) > 0 {
		for _, tool := range a.searchTools(set) {
			tool.Repeatable, set.byName[tool.Name] = true, tool
			offered = append(offered, tool.ToolSpec)
		}
	}
	return offered
}

func isSearchTool(name string) bool { return name == agent.SearchTool || name == agent.CallTool }

// leadsTo reports whether a tool is the model's way to one of those named.
func (c *catalog) leadsTo(tool string, names []string) bool {
	return isSearchTool(tool) && slices.ContainsFunc(names, func(name string) bool { return c.hidden[name] })
}

// searchTools are described by the definition alone, so that the prompt stays the same as tools come and go.
func (a *Agent) searchTools(set *toolset) []*tools.Tool {
	about := "You have many more tools than are listed. Search them by what they do, to get their names and schemas, " +
		"before you decide that something cannot be done."
	if len(a.MCP) > 0 {
		var servers []string
		for _, server := range a.MCP {
			servers = append(servers, server.Name)
		}
		about += " They come from: " + strings.Join(servers, ", ") + "."
	}
	return []*tools.Tool{
		tools.New(agent.SearchTool, about, set.searchTools),
		tools.New(agent.CallTool, "Call a tool that "+agent.SearchTool+" has found.", callUnknown),
	}
}

type searchArguments struct {
	Query string `json:"query"          jsonschema:"A few words, such as: create issue"`
	Limit int    `json:"limit,omitzero" jsonschema:"How many tools to return, up to 20"`
}

func (c *catalog) searchTools(ctx context.Context, _ *tools.Scope, arguments searchArguments) (tools.Result, error) {
	r := runOf(ctx)
	hits := c.index().Find(arguments.Query, min(cmp.Or(max(arguments.Limit, 0), usualHits), maxHits), func(tool *tools.Tool) bool {
		return c.hidden[tool.Name] && r.allows(tool.Name) && r.agent.permission(tool) != agent.Deny
	})
	var found []byte
	for i, hit := range hits {
		line := fmt.Appendf(nil, `{"name":%q,"description":%s,"schema":%s}`+"\n", hit.Name, jsonx.AppendString(nil, hit.Description), []byte(hit.Schema))
		if i > 0 && len(found)+len(line) > tools.MaxText { // half a schema is of no use
			break
		}
		found = append(found, line...)
	}
	return tools.Result{Text: cmp.Or(string(found), "No tool fits. Try other words.")}, nil
}

type callArguments struct {
	Name      string       `json:"name"`
	Arguments tools.Object `json:"arguments,omitzero" jsonschema:"As that tool's schema describes them"`
}

// callUnknown gets only the calls that [toolset.unwrap] could make nothing of.
func callUnknown(_ context.Context, _ *tools.Scope, arguments callArguments) (tools.Result, error) {
	return tools.Result{}, fmt.Errorf("there is no tool named %.100q: take a name from %s", arguments.Name, agent.SearchTool)
}

// unwrap turns each call through call_tool into one of the tool that it names, before the reply is stored.
// So all that judges, shows or counts a call sees the real one.
func (set *toolset) unwrap(reply *chat.Message, masker *secrets.Masker) {
	for i, call := range reply.Calls {
		if call.Name != agent.CallTool {
			continue
		}
		var inner struct {
			Name      string    `json:"name"`
			Arguments jsonx.Raw `json:"arguments"`
		}
		if jsonx.UnmarshalStrict(call.Arguments, &inner) != nil || set.byName[inner.Name] == nil || isSearchTool(inner.Name) {
			continue
		}
		var quoted string
		if inner.Arguments == nil || jsonx.Unmarshal(inner.Arguments, &quoted) == nil { // none, null, or JSON in a string
			inner.Arguments = masker.MaskJSON(jsonx.Raw(cmp.Or(quoted, "{}")))
		}
		if inner.Arguments.Compact() == nil && inner.Arguments.Kind() == '{' {
			reply.Calls[i] = chat.Call{ID: call.ID, Name: inner.Name, Arguments: inner.Arguments, Via: call.Name}
		}
	}
}
