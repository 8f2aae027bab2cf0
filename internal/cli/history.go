package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/wording"
)

func (a *app) undoCommand() *cobra.Command {
	return a.stepCommand("undo AGENT", "Take back the last change", "Undid", func(ctx context.Context, t *target, steps int, dryRun bool) (client.Outcome, error) {
		return t.Undo(ctx, client.StepsRequest{Steps: int64(steps)}, &client.UndoOptions{DryRun: dryRun})
	})
}

func (a *app) redoCommand() *cobra.Command {
	return a.stepCommand("redo AGENT", "Make again a change that was undone", "Redid", func(ctx context.Context, t *target, steps int, dryRun bool) (client.Outcome, error) {
		return t.Redo(ctx, client.StepsRequest{Steps: int64(steps)}, &client.RedoOptions{DryRun: dryRun})
	})
}

func (a *app) stepCommand(use, short, did string, step func(context.Context, *target, int, bool) (client.Outcome, error)) *cobra.Command {
	var dryRun bool
	steps := positive(1)
	cmd := a.agentCommand(use, short, func(ctx context.Context, t *target, _ []string) error {
		outcome, err := step(ctx, t, int(steps), dryRun)
		return a.showOutcome(outcome, err, did+" "+wording.Count(int(steps), "change")+".")
	})
	cmd.Flags().Var(&steps, "steps", "how many changes")
	return dryRunFlag(cmd, &dryRun)
}

func (a *app) historyCommand() *cobra.Command {
	limit := positive(20)
	cmd := a.agentCommand("history AGENT", "List an agent's snapshots, the newest first", func(ctx context.Context, t *target, _ []string) error {
		snapshots, err := first(int(limit), func(cursor string) (client.SnapshotPage, error) {
			return t.ListSnapshots(ctx, &client.ListSnapshotsOptions{Cursor: cursor})
		})
		if err != nil {
			return err
		}
		return showList(a, snapshots, "No snapshots.", "ID WHEN BY SUMMARY", func(s client.Snapshot) []any {
			if s.Name != "" {
				s.Summary = "[" + s.Name + "] " + s.Summary
			}
			return []any{s.ID, ago(s.CreatedAt), s.Author, s.Summary}
		})
	})
	cmd.Flags().VarP(&limit, "count", "n", "how many to show")
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	cmd := a.agentCommand("diff AGENT [FROM] [TO]", "Compare two snapshots or releases", func(ctx context.Context, t *target, args []string) error {
		diff, err := t.GetDiff(ctx, &client.GetDiffOptions{From: optional(args, 0), To: optional(args, 1)})
		if err != nil {
			return err
		}
		return a.Result(diff, func() {
			if len(diff.Changes) == 0 {
				a.Notef("No file differs.")
			}
			a.showChanges(diff.Changes)
			if a.showGrants(diff.Permissions); diff.Invalid {
				a.Notef("%s", ui.Yellow("One of the two is not valid, so permissions were not compared."))
			}
		})
	})
	cmd.Long = cmd.Short + ".\nFROM and TO are a release's version or a snapshot's id. TO is the agent as it is, and FROM one undo back, unless given."
	return cmd
}
