// Package checks tries a revision before it ships: with its scenarios, and by replaying real sessions. Each
// scenario and each session gets an [engine.Trial] of its own.
package checks

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/verdict"
)

// sideBySide is how many trials of one check are under way at a time.
const sideBySide = 32

// Plan says what to check. The zero plan is every scenario, and no replay.
type Plan struct {
	// Only names the scenarios to run, or their files, if not all.
	Only          []string
	SkipScenarios bool
	// Recent is how many of the latest sessions to replay, and Sessions are the ids of any others.
	Recent   int
	Sessions []string
}

// Replays reports whether the plan has a replay.
func (p Plan) Replays() bool { return p.Recent > 0 || len(p.Sessions) > 0 }

// Includes reports whether the plan runs a scenario.
func (p Plan) Includes(s *agent.Scenario) bool {
	return !p.SkipScenarios && (len(p.Only) == 0 || slices.ContainsFunc(p.Only, func(name string) bool { return isNamed(s, name) }))
}

func isNamed(s *agent.Scenario, name string) bool { return s.Name == name || s.File == name }

// Run checks a definition, which need not be stored. Whatever is wrong with the agent or a scenario is in the
// report. An error means that the checks could not be finished.
func Run(ctx context.Context, e *engine.Engine, definition *agent.Definition, plan Plan) (*verdict.Report, error) {
	began := time.Now()
	scenarios, err := plan.scenarios(definition)
	if err != nil {
		return nil, err
	}
	sessions, err := plan.sessions(ctx, e.Journal)
	if err != nil {
		return nil, err
	}
	report := &verdict.Report{Revision: definition.Revision, Scenarios: make([]verdict.Scenario, len(scenarios))}
	if plan.Replays() {
		report.Replay = make([]verdict.Session, len(sessions))
	}
	if len(scenarios)+len(sessions) > 0 {
		c := &checker{engine: e, definition: definition}
		if err := c.fill(ctx, report, scenarios, sessions); err != nil {
			return nil, err
		}
	}
	// A session with no turn to replay would pass for one that is the same.
	report.Replay = slices.DeleteFunc(report.Replay, func(s verdict.Session) bool { return len(s.Turns) == 0 })
	for i := range report.Scenarios {
		report.Usage.Add(report.Scenarios[i].Usage)
	}
	for i := range report.Replay {
		report.Usage.Add(report.Replay[i].After)
	}
	report.Passed, report.Seconds = report.Failed() == 0, seconds(began)
	return report, nil
}

// checker checks one definition.
type checker struct {
	engine     *engine.Engine
	definition *agent.Definition
	tools      map[string]chat.ToolSpec
}

func (c *checker) fill(ctx context.Context, report *verdict.Report, scenarios []*agent.Scenario, sessions []string) error {
	// This trial also keeps the revision's MCP servers up from the first scenario to the last.
	first, err := c.engine.Try(ctx, c.definition)
	if err != nil {
		return err
	}
	defer first.Close()
	if c.tools, err = first.Tools(ctx); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	try := func(use func(*engine.Trial) error) {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			trial, err := c.engine.Try(ctx, c.definition)
			if err != nil {
				return err
			}
			defer trial.Close()
			return use(trial)
		})
	}
	for i, scenario := range scenarios {
		try(func(trial *engine.Trial) (err error) {
			report.Scenarios[i], err = c.play(ctx, trial, scenario)
			return err
		})
	}
	for i, session := range sessions {
		try(func(trial *engine.Trial) (err error) {
			report.Replay[i], err = c.replay(ctx, trial, session)
			return err
		})
	}
	return group.Wait()
}

func (p Plan) scenarios(definition *agent.Definition) ([]*agent.Scenario, error) {
	if p.SkipScenarios {
		return nil, nil
	}
	all := definition.Scenarios()
	for _, name := range p.Only {
		if !slices.ContainsFunc(all, func(s *agent.Scenario) bool { return isNamed(s, name) }) {
			return nil, fault.New(fault.Invalid, "scenarios: there is none named %.100q; %s", name, choices(all))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(s *agent.Scenario) bool { return !p.Includes(s) }), nil
}

func choices(all []*agent.Scenario) string {
	if len(all) == 0 {
		return "add it under " + agent.ScenarioFolder
	}
	var names []string
	for _, s := range all {
		names = append(names, s.Name)
	}
	return "the agent has " + verdict.Excerpt(strings.Join(names, ", "))
}

func seconds(since time.Time) float64 { return float64(time.Since(since).Milliseconds()) / 1000 }
