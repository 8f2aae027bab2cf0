package cli

import (
	"cmp"
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

func (a *app) triggersCommand() *cobra.Command {
	return a.listFamily("triggers", "List, pause and try an agent's schedules, webhooks and bots", "List them, and how each stands", a.listTriggers,
		a.agentCommand("pause AGENT", "Pause the schedules and bots", func(ctx context.Context, t *target, _ []string) error {
			return a.switchTriggers(ctx, t, t.PauseTriggers, "Paused the schedules and bots. Webhooks go on.")
		}),
		a.agentCommand("resume AGENT", "Resume them", func(ctx context.Context, t *target, _ []string) error {
			return a.switchTriggers(ctx, t, t.ResumeTriggers, "Resumed the schedules and bots.")
		}),
		a.runScheduleCommand())
}

func (a *app) listTriggers(ctx context.Context, t *target, _ []string) error {
	triggers, err := t.GetTriggers(ctx)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, s := range triggers.Schedules {
		next := "paused"
		if s.NextAt != nil {
			next = "next " + s.NextAt.Local().Format("2006-01-02 15:04")
		}
		rows = append(rows, []any{"schedule", ui.Bold(s.Name), next, s.Cron + " " + s.Timezone})
	}
	for _, hook := range triggers.Webhooks {
		stands := "open"
		if hook.Error != "" {
			stands = "failed"
		}
		rows = append(rows, []any{"webhook", ui.Bold(hook.Name), state(stands), cmp.Or(hook.Error, hook.Path)})
	}
	for _, bot := range triggers.Bots {
		rows = append(rows, []any{"bot", ui.Bold(bot.Platform), state(bot.State), bot.Error})
	}
	return a.Result(triggers, func() {
		if rows == nil {
			a.Notef("The agent has no schedules, webhooks or bots.")
			return
		}
		a.Table("KIND NAME STATE DETAIL", rows)
		if pause := triggers.Paused; pause != nil {
			a.Notef("Paused %s: %s. To go on: %s", ago(pause.At), pause.Reason, t.hint("triggers resume"))
		}
		a.noteIfStopped(t)
	})
}

func (a *app) switchTriggers(ctx context.Context, t *target, change func(context.Context) error, done string) error {
	if err := change(ctx); err != nil {
		return err
	}
	triggers, err := t.GetTriggers(ctx)
	if err != nil {
		return err
	}
	defer a.noteIfStopped(t)
	return a.Done(triggers, "%s", done)
}

func (a *app) noteIfStopped(t *target) {
	if t.stopped() {
		a.Notef("None of them works until you start the agent: %s", t.hint("dev"))
	}
}

// runScheduleCommand stays until the run has ended, since a stopped agent's server ends with the command.
func (a *app) runScheduleCommand() *cobra.Command {
	turn := turn{app: a}
	cmd := a.agentCommand("run AGENT SCHEDULE", "Run a schedule now, and show its answer", func(ctx context.Context, t *target, args []string) error {
		started, err := t.RunSchedule(ctx, args[0])
		if err != nil {
			return err
		}
		turn.to, turn.quiet = t, a.JSON
		result, err := turn.watch(ctx, func(ctx context.Context) iter.Seq2[client.Event, error] { return t.Follow(ctx, started.Run, "") })
		if err == nil && a.JSON {
			err = a.Result(result, nil)
		}
		if err != nil {
			return err
		}
		return turn.conclude(ctx, result)
	})
	turn.flags(cmd)
	return cmd
}
