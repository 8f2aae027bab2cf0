package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/address"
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
		var deployments []client.Deployment
		if err := a.with(ctx, name, func(t *target) (err error) {
			deployments, err = recorded(ctx, t)
			return err
		}); err != nil {
			a.Warnf("%s does not start, so any deployments of it stay on their hosts, with no record here.", name)
		}
		if len(deployments) > 0 {
			return fmt.Errorf("%s has %s, of which only it keeps the record. First: cast shutdown %s", name, wording.Count(len(deployments), "deployment"), name)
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

// removeAgent removes only the link to a folder that is kept elsewhere.
func removeAgent(dir string) error {
	if _, err := os.Readlink(dir); err == nil {
		return os.Remove(dir)
	}
	return folder.Remove(dir)
}
