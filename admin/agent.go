package admin

import (
	"context"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/providers"
)

func (d *Door) registerAgent(a *api) {
	named[agentView](a, "Agent")
	named[outcomeView](a, "Outcome")
	named[folderView](a, "FolderState")
	named[agent.Change](a, "FileChange")
	named[providers.Listing](a, "Provider")
	route(a, access.Read, "GET /admin/agent", "getAgent", "Read the agent's name, version and settings", d.getAgent)
	route(a, access.Admin, "PATCH /admin/agent", "patchAgent", "Change agent.yaml with a JSON merge patch", d.patchAgent)
	route(a, access.Read, "GET /admin/agent/schema", "getAgentSchema", "Get the JSON Schema of agent.yaml", getSchema)
	route(a, access.Read, "GET /admin/providers", "listProviders", "List the model providers, with their models", d.listProviders)
}

// Head is what every answer about the agent says.
type Head struct {
	Name     string    `json:"name"`
	Version  string    `json:"version"`
	Revision string    `json:"revision" doc:"The hash of the definition's files."`
	Config   jsonx.Raw `json:"config" doc:"agent.yaml as it is written, with no defaults filled in."`
	Notices  []string  `json:"notices" doc:"What has no effect, and what was skipped."`
	Snapshot int       `json:"snapshot" doc:"The id of the snapshot that is live."`
	Undoable int       `json:"undoable" doc:"How many steps undo can go back."`
	Redoable int       `json:"redoable" doc:"How many steps redo can go forward."`
}

func headOf(definition *agent.Definition, s control.Snapshot) Head {
	return Head{
		definition.Config.Name, definition.Config.Version, definition.Revision, definition.ConfigJSON(), definition.Notices,
		s.ID, s.Undoable(), s.Redoable(),
	}
}

type agentView struct {
	Head
	Folder folderView `json:"folder"`
}

type folderView struct {
	State  string  `json:"state" enum:"current,invalid,behind" doc:"Invalid: it has edits that are not live. Behind: it differs from the head, and cannot be written."`
	Errors []cause `json:"errors,omitzero" doc:"What is wrong with its edits."`
}

// tagged is an output about one revision.
type tagged[T any] struct {
	ETag string `header:"ETag" doc:"The revision that is live, for If-Match."`
	Body T
}

func (d *Door) getAgent(context.Context, *nothing) (*tagged[agentView], error) {
	state, folder := d.Control.State(), folderView{State: "current"}
	if state.Rejected != nil {
		folder = folderView{"invalid", causes(state.Rejected.Problems)}
	} else if state.Behind {
		folder.State = "behind"
	}
	return &tagged[agentView]{strconv.Quote(state.Revision), agentView{headOf(state.Definition, state.Snapshot), folder}}, nil
}

// Conditional is embedded in the input of an operation that acts on the head.
type Conditional struct {
	IfMatch string `header:"If-Match" doc:"Go ahead only if this revision is live; 412 otherwise."`
}

// revisions takes a bare revision too, as jq prints one, and the weak tag that a compressing proxy makes.
func (c Conditional) revisions() (all []string) {
	if c.IfMatch == "" || c.IfMatch == "*" {
		return nil
	}
	for tag := range strings.SplitSeq(c.IfMatch, ",") {
		all = append(all, strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`))
	}
	return all
}

// Changing is embedded in the input of an operation that changes the definition.
type Changing struct {
	Conditional
	DryRun  bool   `query:"dry_run" doc:"Check the change and return its diff, without making it."`
	Summary string `query:"summary" maxLength:"500" doc:"A line for the history and the changelog."`
}

func (c Changing) terms() control.Terms {
	return control.Terms{IfMatch: c.revisions(), DryRun: c.DryRun, Summary: c.Summary}
}

type outcomeView struct {
	Head
	DryRun      bool           `json:"dry_run"`
	Changes     []agent.Change `json:"changes" doc:"The files that differ. In a dry run each has its diff."`
	Permissions []agent.Grant  `json:"permissions" doc:"What the agent can newly do."`
}

// changed is the output of an operation that changes the definition.
type changed = tagged[outcomeView]

// report turns a change's results into a handler's.
func (c Changing) report(outcome control.Outcome, err error) (*changed, error) {
	if err != nil {
		return nil, err
	}
	live, compare := outcome.After, agent.Changes
	if c.DryRun {
		live, compare = outcome.Before, agent.Diff
	}
	return &changed{strconv.Quote(live.Revision), outcomeView{
		headOf(outcome.After, outcome.Snapshot), c.DryRun,
		compare(outcome.Before.Tree, outcome.After.Tree), agent.PermissionDiff(outcome.Before, outcome.After),
	}}, nil
}

func (d *Door) apply(ctx context.Context, c Changing, change control.Change) (*changed, error) {
	return c.report(d.Control.Apply(ctx, c.terms(), change))
}

func (d *Door) patchAgent(ctx context.Context, in *struct {
	Changing
	Body jsonx.Raw `doc:"The members to set. null removes one, and a list replaces the whole list."`
}) (*changed, error) {
	return d.apply(ctx, in.Changing, control.Patch(in.Body))
}

func getSchema(context.Context, *nothing) (*answer[jsonx.Raw], error) {
	return reply(agent.Schema(), nil)
}

func (d *Door) listProviders(ctx context.Context, in *Paging) (*answer[page[providers.Listing]], error) {
	return pageOf(d.Engine.Providers.List(ctx, d.Engine.Definition().Providers), *in, func(p providers.Listing) string { return p.Name })
}
