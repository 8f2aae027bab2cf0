package builder

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/builder/checks"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/starters"
	"github.com/cast-runtime/cast/tools"
)

type scenarioArguments struct {
	Names []string `json:"names,omitzero" jsonschema:"The scenarios to run, if not all"`
}

func (a scenarioArguments) plan() checks.Plan { return checks.Plan{Only: a.Names} }

// scenarioTool checks only the head, whose permissions have all been approved. Even so a scenario can have a tool
// really run with nobody asked, on instructions that the builder wrote, so that takes an approval too.
func (b *Agent) scenarioTool() *tools.Tool {
	tool := tools.New("run_scenarios", "Run the agent's scenarios against it as it is now, and report what fails.",
		func(ctx context.Context, _ *tools.Scope, arguments scenarioArguments) (tools.Result, error) {
			head := b.Control.State().Definition
			if err := checkApproved(ctx, sideEffects(head, arguments.plan())); err != nil {
				return tools.Result{}, err
			}
			report, err := checks.Run(ctx, b.Control.Engine, head, arguments.plan())
			if err != nil {
				return tools.Result{}, fault.Of(err)
			}
			return tools.Result{Text: report.Text()}, nil
		})
	tool.Review = review("These scenarios have side effects", func(_ context.Context, arguments scenarioArguments) []string {
		return sideEffects(b.Control.State().Definition, arguments.plan())
	})
	return tool
}

// sideEffects lists the tools that the plan would really run. It names the revision, so that an approval does not outlast that.
func sideEffects(head *agent.Definition, plan checks.Plan) (lines []string) {
	for _, s := range head.Scenarios() {
		run := s.Run
		for _, turn := range s.Turns {
			run = slices.Concat(run, turn.Run)
		}
		if len(run) > 0 && plan.Includes(s) {
			lines = append(lines, fmt.Sprintf("%q really runs %q, at revision %s", s.File, run, head.Revision))
		}
	}
	return lines
}

// lostChecks lists the scenarios and fixtures that a change removes or rewrites. They are what holds a bad
// release back, and no rule can tell a mended one from a weakened one. The builder's own drafts do not count.
func (b *Agent) lostChecks(ctx context.Context, before, after agent.Tree) (lines []string) {
	names := slices.DeleteFunc(before.Differing(after), func(name string) bool {
		file, existed := before[name]
		return !existed || !strings.HasPrefix(name, agent.ScenarioFolder) || string(file.Data) == starters.Placeholder
	})
	if len(names) == 0 {
		return nil
	}
	found, known := b.beforeDrafts(ctx)
	for _, name := range names {
		if _, inherited := found[name]; known && !inherited {
			continue
		}
		fate := "removed"
		if _, kept := after[name]; kept {
			fate = "changed"
		}
		lines = append(lines, fmt.Sprintf("%q is part of the checks, and is %s", name, fate))
	}
	return lines
}

// beforeDrafts returns the agent as it was before the builder's latest changes for the message at hand.
func (b *Agent) beforeDrafts(ctx context.Context) (_ agent.Tree, known bool) {
	const mostDrafts = 200
	history, _, _ := b.Control.Snapshots(ctx, "", mostDrafts) // without it, nothing counts as a draft
	requested := engine.Requested(ctx)
	for _, s := range history {
		if s.WentLive() && (s.Author != access.BuilderName || s.CreatedAt.Before(requested)) {
			_, tree, err := b.Control.Tree(ctx, s.Revision)
			return tree, err == nil
		}
	}
	return nil, false
}
