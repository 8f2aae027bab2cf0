package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/internal/cli/ui"
)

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
