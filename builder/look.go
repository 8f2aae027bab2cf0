package builder

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/tools"
)

// The most of each that a tool lists.
const (
	listedFiles   = 300
	listedChanges = 5
	listedModels  = 40
)

// looking makes a tool that changes nothing.
func looking[A any](name, description string, run func(context.Context, *tools.Scope, A) (tools.Result, error)) *tools.Tool {
	tool := tools.New(name, description, run)
	tool.Repeatable = true
	return tool
}

func (b *Agent) describe(ctx context.Context, _ *tools.Scope, _ struct{}) (tools.Result, error) {
	state := b.Control.State()
	history, _, err := b.Control.Snapshots(ctx, "", listedChanges)
	if err != nil {
		return tools.Result{}, fault.Of(err)
	}
	var changes []string
	for _, s := range history {
		changes = append(changes, s.Author+": "+s.Summary)
	}
	text := "agent.yaml:\n" + string(state.Tree[agent.ConfigFile].Data) + section("Files", first(listedFiles, state.Tree.Paths())) +
		section("Notices", state.Notices) + section("Latest changes, the newest first", changes)
	if state.Rejected != nil {
		text += "\nThe agent's folder has edits that are not live, because:\n" + state.Rejected.Error()
	}
	return tools.Result{Text: text}, nil
}

type readArguments struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitzero" jsonschema:"First line to show"`
	Column int    `json:"column,omitzero"`
}

func (b *Agent) readFile(_ context.Context, scope *tools.Scope, arguments readArguments) (tools.Result, error) {
	file, found := b.Control.State().Tree[arguments.Path]
	if !found {
		return tools.Result{}, fmt.Errorf("the agent has no file %q: describe_agent lists them", arguments.Path)
	}
	return scope.Present(arguments.Path, file.Data, arguments.Offset, arguments.Column)
}

type modelArguments struct {
	Search string `json:"search,omitzero" jsonschema:"Only the models whose id has this text"`
}

func (b *Agent) listModels(ctx context.Context, _ *tools.Scope, arguments modelArguments) (tools.Result, error) {
	parts := []string{"A good default here is " + b.SuggestedModel() + ".\n"}
	for _, provider := range b.Control.Engine.Providers.List(ctx, b.Control.State().Providers) {
		if provider.Ready && (provider.HasKey || provider.Live) {
			parts = append(parts, section(provider.Title, first(listedModels, slices.DeleteFunc(provider.Models, func(id string) bool {
				return !strings.Contains(strings.ToLower(id), strings.ToLower(arguments.Search))
			}))))
		}
	}
	return tools.Result{Text: strings.Join(parts, "")}, nil
}

// section is a list under a heading, or nothing if it is empty.
func section(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "\n" + heading + ":\n- " + strings.Join(items, "\n- ") + "\n"
}

func first(most int, items []string) []string {
	if len(items) <= most {
		return items
	}
	return append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
}
