package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/termtext"
)

func (a *app) approvalsCommand() *cobra.Command {
	return a.listFamily("approvals", "List, approve and deny the calls that wait", "List the calls that wait", a.listApprovals,
		a.decideCommand("approve AGENT ID", "Let a call run", true), a.decideCommand("deny AGENT ID", "Refuse a call", false))
}

// listApprovals is no table, since the arguments must be seen whole.
func (a *app) listApprovals(ctx context.Context, t *target, _ []string) error {
	approvals, err := items(t.ListApprovals(ctx))
	if err != nil {
		return err
	}
	return a.Result(approvals, func() {
		if len(approvals) == 0 {
			a.Notef("No call is waiting.")
		}
		for _, call := range approvals {
			a.Printf("%s  %s\n  %s %s\n", call.ID, ui.Dim("for "+call.Owner+", "+ago(call.AskedAt)), ui.Bold(call.Tool), termtext.JSON(call.Arguments))
			if call.Reason != "" {
				a.Printf("  %s\n", ui.Yellow(call.Reason))
			}
		}
	})
}

func (a *app) decideCommand(use, short string, approved bool) *cobra.Command {
	decision := client.Decision{Approved: approved}
	cmd := a.agentCommand(use, short, func(ctx context.Context, t *target, args []string) error {
		decided, err := t.DecideApproval(ctx, args[0], decision)
		if err != nil {
			return err
		}
		if t.stopped() {
			a.Notef("The run goes on when you start the agent: %s", t.hint("dev"))
		}
		if approved {
			return a.Done(decided, "Approved.")
		}
		return a.Done(decided, "Denied.")
	})
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "the `text` for the audit log and, with a denial, for the model")
	return cmd
}
