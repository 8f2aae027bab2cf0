package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/address"
	"github.com/cast-runtime/cast/internal/cli/local"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/wording"
)

// owned returns an agent whose folder is Cast's to move or remove, which that of a path is not.
func (a *app) owned(name string) (local.Agent, error) {
	if name == "" || isPath(name) {
		return local.Agent{}, usagef("this takes the name of an agent that cast list shows")
	}
	return a.existing(name)
}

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

func (a *app) renameCommand() *cobra.Command {
	return a.namedCommand("rename AGENT NAME", "Rename an agent", func(ctx context.Context, name string, args []string) error {
		agent, err := a.owned(name)
		if err != nil {
			return err
		}
		h, err := a.home()
		if err != nil {
			return err
		}
		dir, err := h.NewAgentDir(args[0])
		if err != nil {
			return err
		}
		if err := agent.WhileStopped(ctx, func() error { return os.Rename(agent.Dir, dir) }); err != nil {
			return err
		}
		if err := a.with(ctx, args[0], func(t *target) error { return setName(ctx, t, args[0]) }); err != nil {
			return errors.Join(err, os.Rename(dir, agent.Dir))
		}
		return a.Done(map[string]string{"name": args[0], "path": dir}, "Renamed %s to %s.", name, ui.Bold(args[0]))
	})
}
