package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

func (a *app) runsCommand() *cobra.Command {
	var filter client.ListRunsOptions
	limit := positive(20)
	cmd := a.agentCommand("runs AGENT [RUN]", "List the latest runs, or show one's steps", func(ctx context.Context, t *target, args []string) error {
		if len(args) > 0 {
			return a.showRun(ctx, t, args[0])
		}
		runs, err := first(int(limit), func(cursor string) (client.RunPage, error) {
			filter.Cursor = cursor
			return t.ListRuns(ctx, &filter)
		})
		if err != nil {
			return err
		}
		return showList(a, runs, "No runs.", "ID WHEN STATE TOKENS COST OWNER", func(r client.Run) []any {
			return []any{r.ID, ago(r.UpdatedAt), state(r.State), r.Usage.InputTokens + r.Usage.OutputTokens, price(r.Usage), r.Owner}
		})
	})
	cmd.Flags().VarP(&limit, "count", "n", "how many to show")
	cmd.Flags().StringVar(&filter.State, "state", "", "only those in this `state`, such as failed")
	cmd.Flags().StringVar(&filter.Owner, "owner", "", "only those of this `principal`, such as schedule:digest")
	return cmd
}

func (a *app) showRun(ctx context.Context, t *target, id string) error {
	run, err := t.GetRun(ctx, id)
	if err != nil {
		return err
	}
	return a.Result(run, func() {
		a.Printf("%s  %s\n%s %s\n", state(run.State), run.Reason, ui.Bold("❯"), run.Input)
		var rows [][]any
		for _, step := range run.Timeline {
			kind, took := ui.Dim(step.Kind), ""
			if step.Failed {
				kind = ui.Red(step.Kind + " failed")
			}
			if step.DurationMS != nil {
				took = elapsed(time.Duration(*step.DurationMS) * time.Millisecond)
			}
			rows = append(rows, []any{kind, step.Tool + step.Model, took, ui.Shorten(step.Text, 200)})
		}
		a.Table("STEP NAME TOOK TEXT", rows)
		a.Printf("%s\n", run.Answer)
	})
}

func price(usage client.Usage) string {
	if usage.Cost == nil {
		return "unknown"
	}
	return dollars(*usage.Cost)
}

func (a *app) usageCommand() *cobra.Command {
	limit := positive(30)
	cmd := a.agentCommand("usage AGENT", "List tokens and cost by day (UTC)", func(ctx context.Context, t *target, _ []string) error {
		days, err := first(int(limit), func(cursor string) (client.DayUsagePage, error) {
			return t.ListUsage(ctx, &client.ListUsageOptions{Cursor: cursor})
		})
		if err != nil {
			return err
		}
		return showList(a, days, "No model has been called.", "DAY INPUT OUTPUT COST", func(day client.DayUsage) []any {
			cost := price(day.Usage)
			if day.Usage.Cost == nil && day.KnownCost > 0 {
				cost = "at least " + dollars(day.KnownCost)
			}
			return []any{day.Day, day.Usage.InputTokens, day.Usage.OutputTokens, cost}
		})
	})
	cmd.Flags().VarP(&limit, "count", "n", "how many days to show")
	return cmd
}

func (a *app) auditCommand() *cobra.Command {
	var filter client.ListAuditOptions
	limit := positive(20)
	cmd := a.agentCommand("audit AGENT", "List who changed or approved what", func(ctx context.Context, t *target, _ []string) error {
		entries, err := first(int(limit), func(cursor string) (client.AuditEntryPage, error) {
			filter.Cursor = cursor
			return t.ListAudit(ctx, &filter)
		})
		if err != nil {
			return err
		}
		return showList(a, entries, "No entries.", "WHEN BY ACTION TARGET DETAIL", func(e client.AuditEntry) []any {
			return []any{ago(e.At), e.Actor, ui.Bold(e.Action), e.Target, e.Detail}
		})
	})
	cmd.Flags().VarP(&limit, "count", "n", "how many to show")
	cmd.Flags().StringVar(&filter.Actor, "actor", "", "only what this `principal` did")
	cmd.Flags().StringVar(&filter.Action, "action", "", "only this `action`, such as token.create")
	return cmd
}
