package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/jsonx"
)

func (a *app) modelCommand() *cobra.Command {
	cmd := command("model [MODEL]", "Show or set the builder's model", func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			return a.setModel(ctx, args[0])
		}
		return a.showModel(ctx)
	})
	cmd.Long = cmd.Short + ".\nAn agent's own is set by: cast update AGENT --model MODEL"
	return cmd
}

func (a *app) showModel(ctx context.Context) error {
	providers, err := a.providers(ctx)
	if err != nil {
		return err
	}
	h, err := a.home()
	if err != nil {
		return err
	}
	var models []string
	for _, p := range providers {
		if p.Active || p.Live || p.HasKey {
			models = append(models, p.Models...)
		}
	}
	return a.Result(map[string]any{"model": h.Defaults.BuilderModel, "models": models}, func() {
		for _, model := range models {
			a.Printf("  %s\n", model)
		}
		a.Printf("The builder's model: %s\n", ui.Bold(cmp.Or(h.Defaults.BuilderModel, "not set")))
		if len(models) == 0 {
			a.Notef("No provider has a key. Store one with: cast provider enable openrouter")
		}
	})
}

// setModel has a server judge the name, as it would an agent's.
func (a *app) setModel(ctx context.Context, model string) error {
	return a.onMachine(ctx, func(h *home.Home, t *target) error {
		patch := append(jsonx.AppendString([]byte(`{"brain":{"model":`), model), "}}"...)
		if _, err := t.PatchAgent(ctx, patch, &client.PatchAgentOptions{DryRun: true}); err != nil {
			return err
		}
		if err := h.Set(model, "defaults", "builder_model"); err != nil {
			return err
		}
		a.Notef("%s", ui.Dim("An agent that is running gets it when you start it again."))
		return a.Done(map[string]string{"model": model}, "The builder's model is now %s.", ui.Bold(model))
	})
}
