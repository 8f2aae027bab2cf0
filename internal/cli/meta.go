package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/internal/cli/meta"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/wording"
)

func (a *app) metaCommand() *cobra.Command {
	var only string
	test := command("test", "Run the builder's own scenarios, offline and in a temporary folder", func(ctx context.Context, _ []string) error {
		names := meta.Scenarios()
		if only != "" && !slices.Contains(names, only) {
			return usagef("there is no scenario named %q. There are: %s", only, strings.Join(names, ", "))
		} else if only != "" {
			names = []string{only}
		}
		return a.testBuilder(ctx, names)
	})
	test.Flags().StringVar(&only, "scenario", "", "run only the scenario of this `name`")
	return family("meta", "Test the builder", test)
}

func (a *app) testBuilder(ctx context.Context, names []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	type outcome struct {
		Name    string `json:"name"`
		Passed  bool   `json:"passed"`
		Failure string `json:"failure,omitzero"`
	}
	outcomes, failed := make([]outcome, len(names)), 0
	for i, name := range names {
		outcomes[i] = outcome{Name: name, Passed: true}
		if err := meta.Run(ctx, self, name); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			outcomes[i], failed = outcome{Name: name, Failure: err.Error()}, failed+1
		}
	}
	err = a.Result(outcomes, func() {
		for _, o := range outcomes {
			if o.Passed {
				a.Printf("%s %s\n", ui.Green("✓"), o.Name)
			} else {
				a.Printf("%s %s: %s\n", ui.Red("✗"), o.Name, o.Failure)
			}
		}
	})
	if failed > 0 {
		return errors.New(wording.Count(failed, "scenario") + " failed")
	}
	return err
}
