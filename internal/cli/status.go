package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/wording"
)

type agentStatus struct {
	Name        string             `json:"name"`
	Version     string             `json:"version"`
	State       string             `json:"state"`
	URL         string             `json:"url,omitzero"`
	Revision    string             `json:"revision"`
	Folder      client.FolderState `json:"folder"`
	Approvals   int                `json:"approvals"`
	Deployments []registered       `json:"deployments"`
}

func (a *app) statusCommand() *cobra.Command {
	return a.namedCommand("status AGENT", "Show whether an agent runs, here and where it is deployed", func(ctx context.Context, name string, _ []string) error {
		if a.isDeployment(name) {
			return a.withDeployment(ctx, name, "", func(owner *target, d client.Deployment) error { return a.deploymentStatus(ctx, owner, d.ID) })
		}
		return a.with(ctx, name, func(t *target) error { return a.agentStatus(ctx, t) })
	})
}

func (a *app) agentStatus(ctx context.Context, t *target) error {
	agent, err := t.GetAgent(ctx)
	if err != nil {
		return err
	}
	approvals, err := items(t.ListApprovals(ctx))
	if err != nil {
		return err
	}
	s := agentStatus{agent.Name, agent.Version, "running", t.URL, agent.Revision, agent.Folder, len(approvals), nil}
	if t.stopped() {
		s.State, s.URL = "stopped", ""
	} else {
		a.warnOfFolder(agent)
	}
	if s.Deployments, err = a.liveDeployments(ctx, t); err != nil {
		return err
	}
	return a.Result(s, func() {
		a.Printf("%s %s\n", ui.Bold(s.Name), s.Version)
		waiting := ""
		if s.Approvals > 0 {
			waiting = fmt.Sprintf("%s: see %s", wording.Count(s.Approvals, "call"), t.hint("approvals"))
		}
		a.showFields("State", state(s.State), "Address", s.URL, "Revision", shortHash(s.Revision), "Waiting", waiting)
		if len(s.Deployments) > 0 {
			a.Printf("\n")
			_ = a.showDeployments(s.Deployments) // only JSON can fail
		}
	})
}

func (a *app) deploymentStatus(ctx context.Context, owner *target, id string) error {
	stop := a.Progress("Asking the host")
	d, err := owner.GetDeployment(ctx, id, nil)
	if stop(); err != nil {
		return err
	}
	return a.Result(registered{owner.name, d}, func() {
		a.Printf("%s on %s\n", ui.Bold(owner.name), where(d))
		a.showFields("State", state(d.State), "Host says", d.Detail, "Last error", d.Error, "Address", d.URL,
			"Release", releaseOf(d), "Updated", ago(d.UpdatedAt), "Id", d.ID)
	})
}

// showFields prints pairs of a label and a value, leaving out the empty ones.
func (a *app) showFields(pairs ...any) {
	var rows [][]any
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			rows = append(rows, []any{ui.Dim(fmt.Sprint(pair[0])), pair[1]})
		}
	}
	a.Table("", rows)
}
