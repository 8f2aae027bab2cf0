package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/address"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/local"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/wording"
)

func (a *app) deleteCommand() *cobra.Command {
	return a.forcible(a.namedCommand("delete AGENT", "Delete an agent, with its history and memory", func(ctx context.Context, name string, _ []string) error {
		agent, err := a.owned(name)
		if err != nil {
			return err
		}
		if err := a.checkUndeployed(ctx, name, agent); err != nil {
			return err
		}
		if err := a.Confirm(ctx, "Delete %s, with its sessions, memory, releases and backups?", ui.Bold(name)); err != nil {
			return err
		}
		if err := a.stopLocal(ctx, agent); err != nil && !errors.Is(err, address.ErrStopped) {
			return err
		}
		if err := agent.WhileStopped(ctx, func() error { return removeAgent(agent.Dir) }); err != nil {
			return err
		}
		return a.Done(map[string]string{"name": name}, "Deleted %s.", ui.Bold(name))
	}))
}

// checkUndeployed guards the only record of an agent's deployments, without which they would run on, and cost, unseen.
func (a *app) checkUndeployed(ctx context.Context, name string, agent local.Agent) error {
	if !home.HasRun(agent.Dir) {
		return nil
	}
	var deployments []client.Deployment
	if err := a.with(ctx, name, func(t *target) (err error) {
		deployments, err = recorded(ctx, t)
		return err
	}); err != nil {
		return fmt.Errorf("%w\n%s may have deployments, of which only it keeps the record. Mend that first or, if it has none, remove %s yourself", err, name, agent.Dir)
	}
	if len(deployments) > 0 {
		return fmt.Errorf("%s has %s, of which only it keeps the record. First: cast shutdown %s", name, wording.Count(len(deployments), "deployment"), name)
	}
	return nil
}

// removeAgent removes only the link to a folder that is kept elsewhere.
func removeAgent(dir string) error {
	if _, err := os.Readlink(dir); err == nil {
		return os.Remove(dir)
	}
	return folder.Remove(dir)
}
