package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

var errNoDeployment = errors.New("has no deployment")

// mayBeID keeps a slip in an agent's name from starting a search through all agents.
func mayBeID(typed string) bool {
	return len(typed) >= 6 && strings.Trim(typed, "0123456789abcdef-") == ""
}

// recorded lists an agent's deployments without asking their hosts.
func recorded(ctx context.Context, t *target) ([]client.Deployment, error) {
	return items(t.ListDeployments(ctx, &client.ListDeploymentsOptions{Live: new(false)}))
}

// deploymentCommand makes a command whose AGENT is a deployment's id, or the agent that has the deployment.
func (a *app) deploymentCommand(use, short string, run func(ctx context.Context, owner *target, d client.Deployment, args []string) error) *cobra.Command {
	var which string
	cmd := a.namedCommand(use, short, func(ctx context.Context, name string, args []string) error {
		return a.withDeployment(ctx, name, which, func(owner *target, d client.Deployment) error { return run(ctx, owner, d, args) })
	})
	deploymentFlag(cmd, &which)
	return cmd
}

func deploymentFlag(cmd *cobra.Command, which *string) {
	cmd.Flags().Var((*choice)(which), "deployment", "which of the agent's deployments: its `id`, name or provider")
}

// isDeployment reports whether AGENT can only be a deployment's id.
func (a *app) isDeployment(name string) bool { return mayBeID(name) && !a.isLocal(name) }

// withDeployment calls use on a deployment, with the server that keeps its record.
func (a *app) withDeployment(ctx context.Context, name, which string, use func(owner *target, d client.Deployment) error) (err error) {
	if a.isDeployment(name) {
		which = name
		if name, err = a.ownerOf(ctx, which); err != nil {
			return err
		}
	}
	return a.with(ctx, name, func(owner *target) error {
		deployments, err := recorded(ctx, owner)
		if err != nil {
			return err
		}
		owner = owner.introduced(ctx)
		deployments = slices.DeleteFunc(deployments, func(d client.Deployment) bool {
			return which != "" && !isID(d.ID, which) && d.Name != which && d.Provider != which
		})
		switch {
		case len(deployments) == 1:
			return use(owner, deployments[0])
		case len(deployments) == 0 && which != "":
			return fmt.Errorf("%s %w %q: see %s", owner.name, errNoDeployment, which, owner.hint("registry"))
		case len(deployments) == 0:
			return fmt.Errorf("%s %w. Make one with: %s", owner.name, errNoDeployment, owner.hint("deploy"))
		}
		var choices []string
		for _, d := range deployments {
			choices = append(choices, fmt.Sprintf("%s (%s)", short(d.ID), where(d)))
		}
		return fmt.Errorf("%s has several deployments; choose one with --deployment: %s", owner.name, strings.Join(choices, ", "))
	})
}

func (a *app) ownerOf(ctx context.Context, id string) (string, error) {
	var owners []string
	err := a.each(ctx, func(t *target) error {
		deployments, err := recorded(ctx, t)
		if slices.ContainsFunc(deployments, func(d client.Deployment) bool { return isID(d.ID, id) }) {
			owners = append(owners, t.arg)
		}
		return err
	})
	switch {
	case err != nil:
		return "", err
	case len(owners) == 0:
		return "", fmt.Errorf("%w or deployment %q: see cast list and cast registry", errNoAgent, id)
	case len(owners) > 1:
		return "", fmt.Errorf("%s all have a deployment %q: name the agent, and add --deployment", strings.Join(owners, ", "), id)
	}
	return owners[0], nil
}

func where(d client.Deployment) string {
	if d.Name == "default" {
		return d.Provider
	}
	return d.Provider + "/" + d.Name
}

// withDeployed calls use on the agent that runs in a deployment. Its owner's server is let go first, so that a
// long chat does not keep cast dev from starting, unless the way leads through it.
func (a *app) withDeployed(ctx context.Context, name, which string, use func(*target) error) error {
	var direct *target
	err := a.withDeployment(ctx, name, which, func(owner *target, d client.Deployment) error {
		t, err := connect(ctx, owner, d)
		if err == nil && t.Transport != nil {
			return use(t)
		}
		direct = t
		return err
	})
	if err != nil || direct == nil {
		return err
	}
	return use(direct)
}

// connect returns the agent that runs in a deployment.
func connect(ctx context.Context, owner *target, d client.Deployment) (*target, error) {
	if d.State == "stopped" {
		return nil, fmt.Errorf("the deployment is stopped. Start it with: cast start %s", short(d.ID))
	}
	c, err := owner.GetConnection(ctx, d.ID)
	if err != nil {
		return nil, err
	}
	remote := &client.Client{URL: c.URL, Token: cmp.Or(c.AdminToken, c.Token)}
	if owner.runtime != nil && strings.HasSuffix(c.URL, "/deployments/"+d.ID) { // through the owner, whose port may pass to another
		remote.URL, remote.Transport = owner.URL+"/deployments/"+d.ID, owner.runtime.Transport()
	}
	return &target{Client: remote, name: owner.name + " on " + where(d), arg: short(d.ID), owner: owner}, nil
}

func (a *app) connectCommand() *cobra.Command {
	var which string
	cmd := a.namedCommand("connect AGENT", "Chat with a deployed agent", func(ctx context.Context, name string, _ []string) error {
		chat := func(t *target) error { return a.converse(ctx, t, "") }
		if a.url != "" && which == "" {
			return a.with(ctx, name, chat)
		}
		return a.withDeployed(ctx, name, which, chat)
	})
	deploymentFlag(cmd, &which)
	return cmd
}

// registered is a deployment in a list that spans agents.
type registered struct {
	Agent string `json:"agent"`
	client.Deployment
}

func (a *app) registryCommand() *cobra.Command {
	return a.spanningCommand("registry [AGENT]", "List deployments", func(ctx context.Context, each visitor) error {
		var deployments []registered
		err := each(func(t *target) error {
			found, err := a.liveDeployments(ctx, t)
			deployments = append(deployments, found...)
			return err
		})
		if err != nil {
			return err
		}
		return a.showDeployments(deployments)
	})
}

func (a *app) liveDeployments(ctx context.Context, t *target) (all []registered, _ error) {
	t = t.introduced(ctx)
	defer a.Progress("Asking the hosts of %s", t.name)()
	deployments, err := items(t.ListDeployments(ctx, nil))
	for _, d := range deployments {
		all = append(all, registered{t.name, d})
	}
	return all, err
}

func (a *app) showDeployments(deployments []registered) error {
	return showList(a, deployments, "No deployments. Make one with: cast deploy AGENT", "ID AGENT PROVIDER RELEASE STATE UPDATED URL", func(d registered) []any {
		return []any{ui.Bold(short(d.ID)), d.Agent, where(d.Deployment), releaseOf(d.Deployment), state(d.State), ago(d.UpdatedAt), d.URL}
	})
}

func releaseOf(d client.Deployment) string {
	if d.Drifted {
		return d.Release + " (edited)"
	}
	return d.Release
}
