package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

// cleanUpTimeout is how long a canceled action is waited for. A second Ctrl-C ends the wait.
const cleanUpTimeout = 5 * time.Minute

func (a *app) deployCommand() *cobra.Command {
	var request client.DeployRequest
	var size, region string
	cmd := a.agentCommand("deploy AGENT", "Deploy a release", func(ctx context.Context, t *target, _ []string) error {
		h, err := a.home()
		if err != nil {
			return err
		}
		t = t.introduced(ctx)
		request.Provider = cmp.Or(request.Provider, h.Defaults.DeploymentProvider, "docker")
		options := map[string]string{"size": size, "region": region}
		maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
		maps.Copy(options, request.Options)
		if request.Options = options; request.Release == "" {
			if request.Release, err = a.releaseToDeploy(ctx, t, request.Provider); err != nil {
				return err
			}
		}
		d, err := a.act(ctx, t, func(ctx context.Context) (client.Deployment, error) { return t.Deploy(ctx, request) })
		if err != nil {
			return err
		}
		chat := "cast connect " + short(d.ID)
		if t.local == nil || isPath(t.arg) { // an id alone is looked for only among the named agents
			chat = t.hint("connect") + " --deployment " + short(d.ID)
		}
		return a.Result(d, func() {
			a.Printf("%s Deployed %s %s to %s, as %s.\n", ui.Green("✓"), ui.Bold(t.name), d.Release, where(d), ui.Bold(short(d.ID)))
			a.Table("", [][]any{{ui.Dim("Address"), d.URL}, {ui.Dim("Chat"), chat}})
		})
	})
	flags := cmd.Flags()
	flags.StringVarP(&request.Provider, "provider", "p", "", "the `host`, such as docker or fly (default: that of config.yaml, or docker)")
	flags.StringVar(&request.Release, "release", "", "the release's `version` (default: the highest)")
	flags.StringVar(&request.Name, "name", "", "a `name`, such as staging, for a further deployment on one host")
	flags.StringVar(&size, "size", "", "the machine's `size`, in the host's words")
	flags.StringVar(&region, "region", "", "the host's `region`")
	flags.StringToStringVar(&request.Options, "option", nil, "another of the host's options, as `name=value`")
	return cmd
}

// releaseToDeploy returns the highest release, which it first cuts for an agent that has none.
func (a *app) releaseToDeploy(ctx context.Context, t *target, provider string) (string, error) {
	releases, err := items(t.ListReleases(ctx, &client.ListReleasesOptions{Limit: 1}))
	if err != nil {
		return "", err
	}
	agent, err := t.GetAgent(ctx)
	if len(releases) > 0 {
		if err == nil && agent.Revision != releases[0].Revision { // a token that can only deploy cannot tell
			a.Warnf("%s differs from release %s, which is what goes out. To ship it as it is, first: %s VERSION", t.name, releases[0].Version, t.hint("release"))
		}
		return releases[0].Version, nil
	}
	hosts, hostsErr := items(t.ListHosts(ctx))
	if err := cmp.Or(err, hostsErr); err != nil || !slices.ContainsFunc(hosts, func(h client.Host) bool { return h.Name == provider }) {
		return "", err // the server will say what is wrong with the provider, and nothing is cut in vain
	}
	release, err := a.cut(ctx, t, client.ReleaseRequest{Version: agent.Version, Message: "The first deployment"}, "")
	if err == nil {
		a.Notef("Cut the first release, %s.", ui.Bold(release.Version))
	}
	return release.Version, err
}

// act starts an action on a deployment and shows its steps until it ends. Ctrl-C cancels it.
func (a *app) act(ctx context.Context, t *target, start func(context.Context) (client.Deployment, error)) (client.Deployment, error) {
	// The action is seen through, so that nothing is left half made on the host.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	d, err := start(lasting)
	if err != nil {
		return d, err
	}
	id := d.ID
	defer context.AfterFunc(ctx, func() {
		_, _ = t.CancelDeployment(lasting, id) // it may just have ended
		time.AfterFunc(cleanUpTimeout, end)
	})()
	if err := a.showSteps(lasting, t, d); err != nil {
		return d, err
	}
	if d, err = t.GetDeployment(lasting, id, &client.GetDeploymentOptions{Live: new(false)}); err != nil {
		return d, err
	}
	if d.Error != "" {
		return d, errors.Join(a.Result(d, func() {}), errors.New(d.Error))
	}
	if !slices.Contains([]string{"running", "stopped"}, d.State) {
		return d, fmt.Errorf("the deployment is %s: see cast status %s", d.State, short(id))
	}
	return d, nil
}

func (a *app) showSteps(ctx context.Context, t *target, d client.Deployment) error {
	stop := a.Progress("%s", d.State)
	defer func() { stop() }()
	for step, err := range t.FollowDeploymentEvents(ctx, d.ID) {
		if err != nil {
			return err
		}
		if stop(); step.State == d.State { // the last step is the outcome, which the caller tells
			a.Notef("%s", ui.Dim("  "+step.Message))
		}
		stop = a.Progress("%s", d.State)
	}
	return nil
}

func (a *app) upgradeCommand() *cobra.Command {
	var list, runtime bool
	cmd := a.deploymentCommand("upgrade AGENT [VERSION]", "Swap a deployment to another release, higher or lower", func(ctx context.Context, owner *target, d client.Deployment, args []string) error {
		if list {
			a.Notef("Deployed: %s", ui.Bold(releaseOf(d)))
			return a.listReleases(ctx, owner)
		}
		if runtime && len(args) > 0 {
			return usagef("--runtime keeps the release, so it takes no VERSION")
		}
		d, err := a.act(ctx, owner, func(ctx context.Context) (client.Deployment, error) {
			if runtime {
				return owner.ReplaceDeployment(ctx, d.ID)
			}
			return owner.UpgradeDeployment(ctx, d.ID, client.UpgradeRequest{Release: optional(args, 0)})
		})
		if err != nil {
			return err
		}
		return a.Done(d, "%s on %s runs release %s.", owner.name, where(d), ui.Bold(d.Release))
	})
	cmd.Flags().BoolVar(&list, "list-versions", false, "list the releases, and change nothing")
	cmd.Flags().BoolVar(&runtime, "runtime", false, "replace the runtime with this one, and keep the release")
	return cmd
}

func (a *app) startCommand() *cobra.Command {
	return a.deploymentCommand("start AGENT", "Start a deployment that was stopped", func(ctx context.Context, owner *target, d client.Deployment, _ []string) error {
		d, err := a.act(ctx, owner, func(ctx context.Context) (client.Deployment, error) { return owner.StartDeployment(ctx, d.ID) })
		if err != nil {
			return err
		}
		return a.Done(d, "Started %s on %s, at %s.", ui.Bold(owner.name), where(d), d.URL)
	})
}

func (a *app) shutdownCommand() *cobra.Command {
	var options client.RemoveDeploymentOptions
	cmd := a.deploymentCommand("shutdown AGENT", "Save a deployment's data, and remove it from its host", func(ctx context.Context, owner *target, d client.Deployment, _ []string) error {
		if err := a.Confirm(ctx, "Remove %s from %s, with its data there?", ui.Bold(owner.name), where(d)); err != nil {
			return err
		}
		stop := a.Progress("Saving its data and removing it")
		d, err := owner.RemoveDeployment(context.WithoutCancel(ctx), d.ID, &options) // not to be left half removed
		if stop(); err != nil {
			return errors.New(strings.ReplaceAll(err.Error(), "?force=true", "--discard"))
		}
		if d.Backup != "" {
			a.Notef("Its data is saved in %s.", d.Backup)
		}
		if d.Left != "" {
			a.Notef("Note that %s.", d.Left)
		}
		return a.Done(d, "Removed %s from %s.", ui.Bold(owner.name), where(d))
	})
	cmd.Flags().BoolVar(&options.Force, "discard", false, "remove it even if its data cannot be saved")
	return a.forcible(cmd)
}
