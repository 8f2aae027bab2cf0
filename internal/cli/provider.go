package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/netguard"
)

// provider is a model provider as this machine is set up for it.
type provider struct {
	client.Provider
	// BaseURL is empty for the provider's own.
	BaseURL string `json:"base_url,omitzero"`
	// Active says that the builder's model is one of its.
	Active bool `json:"active"`
}

// onMachine calls use on a server that has this machine's keys, and no agent's.
func (a *app) onMachine(ctx context.Context, use func(*home.Home, *target) error) error {
	if a.url != "" {
		return usagef("this is about this machine's keys; for a server's, use cast secret")
	}
	h, err := a.home()
	if err != nil {
		return err
	}
	return a.scratch(ctx, "", func(t *target) error { return use(h, t) }, nil)
}

func (a *app) providers(ctx context.Context) (providers []provider, _ error) {
	err := a.onMachine(ctx, func(h *home.Home, t *target) error {
		defer a.Progress("Asking the providers for their models")()
		listed, err := all(func(cursor string) (client.ProviderPage, error) {
			return t.ListProviders(ctx, &client.ListProvidersOptions{Cursor: cursor})
		})
		for _, p := range listed {
			providers = append(providers, provider{p, h.BaseURL(p.Name), strings.HasPrefix(h.Defaults.BuilderModel, p.Name+"/")})
		}
		return err
	})
	return providers, err
}

func (a *app) findProvider(ctx context.Context, name string) (provider, error) {
	providers, err := a.providers(ctx)
	var names []string
	for _, p := range providers {
		if names = append(names, p.Name); p.Name == name || p.Name == name+"-api" {
			return p, nil
		}
	}
	return provider{}, cmp.Or(err, fmt.Errorf("there is no provider %q: choose one of %s", name, strings.Join(names, ", ")))
}

func (a *app) providerCommand() *cobra.Command {
	cmd := command("provider [NAME]", "List the model providers, store a key, or switch the builder to one", func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			return a.switchProvider(ctx, args[0])
		}
		providers, err := a.providers(ctx)
		if err != nil {
			return err
		}
		return showList(a, providers, "", "NAME STATE KEY ADDRESS", func(p provider) []any {
			return []any{ui.Bold(p.Name), p.state(), p.KeyVariable, p.BaseURL}
		})
	})
	cmd.Aliases = []string{"providers"}
	cmd.AddCommand(a.enableProviderCommand(), a.forcible(command("disable NAME", "Forget a provider's key and address", a.disableProvider)))
	return cmd
}

func (p provider) state() ui.Styled {
	switch {
	case !p.Ready:
		return ui.Dim("no key")
	case !p.Live:
		return ui.Yellow("no answer")
	case p.Active:
		return ui.Green("active")
	}
	return ui.Green("ready")
}

func (a *app) switchProvider(ctx context.Context, name string) error {
	p, err := a.findProvider(ctx, name)
	switch {
	case err != nil:
		return err
	case !p.Ready:
		return fmt.Errorf("%s has no key. Store one with: cast provider enable %s", p.Title, p.Name)
	case p.Active:
		return a.showModel(ctx)
	case len(p.Models) == 0:
		return fmt.Errorf("%s lists no models: name one with cast model %s/MODEL", p.Title, p.Name)
	case !p.Live:
		a.Warnf("%s did not list its models, so it may lack this one.", p.Title)
	}
	return a.setModel(ctx, p.Models[0])
}

func (a *app) enableProviderCommand() *cobra.Command {
	var token, address string
	var cmd *cobra.Command
	cmd = command("enable NAME [KEY]", "Store a provider's key for all agents on this machine", func(ctx context.Context, args []string) error {
		if token != "-" || len(args) > 1 && args[1] != "-" { // --token can stand alone, so a value after it is an argument
			token = cmp.Or(optional(args, 1), token)
			a.Warnf("a key on the command line shows in process lists and your shell's history. Next time, use --token -.")
		}
		if err := checkBaseURL(address); err != nil {
			return err
		}
		p, err := a.findProvider(ctx, args[0])
		if err != nil {
			return err
		}
		wantsKey := cmd.Flags().Changed("token") || len(args) > 1 || !p.Ready || p.HasKey && address == ""
		if !wantsKey {
			token = ""
		} else if token == "-" {
			if token, err = a.readSecret(ctx, "The key for "+p.Title); err != nil {
				return err
			}
		}
		return a.enable(p, strings.TrimSpace(token), address)
	})
	cmd.Example = "  cast provider enable openrouter\n  pass show openai | cast provider enable openai-api --token -"
	cmd.Flags().StringVar(&token, "token", "-", "the `key`, or - to read it from standard input")
	cmd.Flags().Lookup("token").NoOptDefVal = "-"
	cmd.Flags().StringVar(&address, "url", "", "call this `address` in place of the provider's own")
	return cmd
}

// checkBaseURL refuses an address at which the key could be overheard.
func checkBaseURL(address string) error {
	if address == "" {
		return nil
	}
	if u, err := url.Parse(address); err == nil && netguard.Secure(u) && u.User == nil && u.RawQuery == "" {
		return nil
	}
	return usagef("--url must be https, or http on this machine, with no user and no query")
}

func (a *app) enable(p provider, key, address string) error {
	h, err := a.home()
	if err != nil {
		return err
	}
	if strings.ContainsAny(key, " \t\n") {
		return errors.New("the key has spaces or several lines: give only the key itself")
	}
	if address != "" {
		if err := h.Set(address, "providers", p.Name, "base_url"); err != nil {
			return err
		}
	}
	result := map[string]string{"name": p.Name}
	if key == "" {
		return a.Done(result, "Enabled %s.", ui.Bold(p.Name))
	}
	if result["stored_in"], err = h.StoreKey(p.Name, key); err != nil {
		return err
	}
	if os.Getenv(p.KeyVariable) != "" {
		a.Warnf("%s is set, and wins over the stored key.", p.KeyVariable)
	}
	a.Notef("%s", ui.Dim("An agent that is running gets the key when you start it again."))
	return a.Done(result, "Enabled %s. The key is in %s.", ui.Bold(p.Name), result["stored_in"])
}

func (a *app) disableProvider(ctx context.Context, args []string) error {
	p, err := a.findProvider(ctx, args[0])
	if err != nil {
		return err
	}
	h, err := a.home()
	if err != nil {
		return err
	}
	if err := a.Confirm(ctx, "Forget the stored key of %s?", ui.Bold(p.Name)); err != nil {
		return err
	}
	hadKey, keyErr := h.DeleteKey(p.Name)
	hadURL, err := h.DeleteBaseURL(p.Name)
	if err := errors.Join(keyErr, err); err != nil {
		return err
	}
	if !hadKey && !hadURL {
		return fmt.Errorf("nothing is stored for %s: any key that it has comes from %s or config.yaml", p.Name, p.KeyVariable)
	}
	return a.Done(map[string]string{"name": p.Name}, "Forgot what was stored for %s.", ui.Bold(p.Name))
}
