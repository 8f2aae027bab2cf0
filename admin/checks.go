package admin

import (
	"context"

	"github.com/cast-runtime/cast/builder/checks"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/verdict"
)

func (d *Door) registerChecks(a *api) {
	route(a, access.Admin, "POST /admin/checks", "runChecks", "Run the agent's scenarios, and replay real sessions", d.runChecks)
	route(a, access.Admin, "POST /admin/checks/text", "runChecksAsText", "Run the checks, and report for a person",
		d.runChecksAs(textType+"; charset=utf-8", "checks.txt", (*verdict.Report).Text), produces(textType))
	route(a, access.Admin, "POST /admin/checks/junit", "runChecksAsJUnit", "Run the checks, and report as JUnit XML",
		d.runChecksAs(junitType, "checks.xml", (*verdict.Report).JUnit), produces(junitType))
	route(a, access.Admin, "POST /admin/sessions/{id}/scenario", "saveScenario", "Save a session as a scenario", d.saveScenario)
}

// nameReport comes before any operation, since every problem can carry a report.
func nameReport(a *api) {
	named[chat.Usage](a, "CheckUsage")
	named[verdict.Report](a, "CheckReport")
	named[verdict.Scenario](a, "ScenarioResult")
	named[verdict.Turn](a, "CheckedTurn")
	named[verdict.Call](a, "CheckedCall")
	named[verdict.Session](a, "ReplayedSession")
	named[verdict.Replayed](a, "ReplayedTurn")
}

type checksRequest struct {
	Scenarios     []string `json:"scenarios,omitzero" maxItems:"1000" doc:"The names of the scenarios to run. The default is all."`
	SkipScenarios bool     `json:"skip_scenarios,omitzero" doc:"Only replay."`
	Replay        bool     `json:"replay,omitzero" doc:"Replay the 10 latest sessions, unless recent or sessions says which."`
	Recent        int      `json:"recent,omitzero" minimum:"0" maximum:"100" doc:"Replay this many of the latest sessions."`
	Sessions      []string `json:"sessions,omitzero" maxItems:"100" doc:"Replay the sessions with these ids."`
}

func (r *checksRequest) plan() checks.Plan {
	plan := checks.Plan{Only: r.Scenarios, SkipScenarios: r.SkipScenarios, Recent: r.Recent, Sessions: r.Sessions}
	if (r.Replay || r.SkipScenarios) && !plan.Replays() {
		plan.Recent = checks.RecentSessions
	}
	return plan
}

type checksInput struct {
	At
	Body checksRequest
}

func (d *Door) runChecks(ctx context.Context, in *checksInput) (*answer[*verdict.Report], error) {
	definition, err := d.Control.Candidate(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	return reply(checks.Run(ctx, d.Engine, definition, in.Body.plan()))
}

func (d *Door) runChecksAs(mediaType, name string, write func(*verdict.Report) string) func(context.Context, *checksInput) (*download, error) {
	return func(ctx context.Context, in *checksInput) (*download, error) {
		report, err := d.runChecks(ctx, in)
		if err != nil {
			return nil, err
		}
		return d.bytes(mediaType, name, report.Body.Revision, []byte(write(report.Body))), nil
	}
}

type scenarioRequest struct {
	Name string `json:"name" minLength:"1" maxLength:"200" doc:"The scenario is written to tests/NAME.yaml."`
}

func (d *Door) saveScenario(ctx context.Context, in *struct {
	ID string `path:"id"`
	Changing
	Body scenarioRequest
}) (*changed, error) {
	change, err := checks.Save(ctx, d.Engine, access.From(ctx), in.ID, in.Body.Name)
	if err != nil {
		return nil, err
	}
	return d.apply(ctx, in.Changing, change)
}
