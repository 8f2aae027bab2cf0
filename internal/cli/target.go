package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/local"
	"github.com/cast-runtime/cast/internal/termtext"
)

// target is the server that a command acts on.
type target struct {
	*client.Client
	// name is what to call the agent, and arg what stands for AGENT to reach it again.
	name, arg string
	// local and runtime are nil for an agent elsewhere.
	local   *local.Agent
	runtime *local.Runtime
	// owner keeps the record of a deployment.
	owner *target
}

// agentCommand is [app.namedCommand] with the agent's server at hand, wherever it is.
func (a *app) agentCommand(use, short string, run func(ctx context.Context, t *target, args []string) error) *cobra.Command {
	return a.namedCommand(use, short, func(ctx context.Context, name string, args []string) error {
		return a.with(ctx, name, func(t *target) error { return run(ctx, t, args) })
	})
}

// with calls use on the agent's server, which it starts for that long if the agent is local and stopped.
func (a *app) with(ctx context.Context, name string, use func(*target) error) error {
	switch {
	case a.url != "":
		t, err := a.atURL()
		if err != nil {
			return err
		}
		return use(t)
	case name == "" && a.bound != nil && a.bound.local == nil:
		return use(a.bound)
	}
	agent, err := a.existing(name)
	if errors.Is(err, errNoAgent) && mayBeID(name) {
		return a.withDeployed(ctx, name, "", use)
	} else if err != nil {
		return err
	}
	return withLocal(ctx, name, agent, func(t *target) error {
		if t.stopped() {
			return a.withStopped(ctx, t, use)
		}
		return use(t)
	})
}

// withStopped tells of an edit that is not valid, and of where it went if use has replaced it. Nobody watches a
// passive server's log.
func (a *app) withStopped(ctx context.Context, t *target, use func(*target) error) error {
	began := time.Now()
	agent, err := t.GetAgent(ctx)
	if err != nil {
		return err
	}
	a.warnOfFolder(agent)
	if err := use(t); err != nil || agent.Folder.State != "invalid" {
		return err
	}
	latest, _ := items(t.ListSnapshots(ctx, &client.ListSnapshotsOptions{Limit: 2})) // the command has succeeded all the same
	for _, s := range latest {
		if s.Kind == "aside" && s.CreatedAt.After(began) {
			a.Notef("Those edits have been replaced, and are kept in snapshot %d.", s.ID)
		}
	}
	return nil
}

// stopped reports whether the agent's server is a passive one, which runs only for commands.
func (t *target) stopped() bool { return t.runtime != nil && t.runtime.Passive }

// given reports whether the agent is known without a name.
func (a *app) given() bool {
	return a.url != "" || a.bound != nil || os.Getenv("CAST_AGENT_PATH") != ""
}

// each calls use on every local agent, or on the one that is given. One that does not start is passed over,
// with a warning.
func (a *app) each(ctx context.Context, use func(*target) error) error {
	if a.given() {
		return a.with(ctx, "", use)
	}
	names, err := a.agentNames()
	for _, name := range names {
		started := false
		err := a.with(ctx, name, func(t *target) error {
			started = true
			return use(t)
		})
		if err != nil && (started || ctx.Err() != nil) {
			return err
		} else if err != nil {
			a.Warnf("%s does not start, and was passed over: see cast describe %s", name, name)
		}
	}
	return err
}

// hint is the command line that does something to t.
func (t *target) hint(command string) string {
	return strings.TrimSpace("cast " + command + " " + t.arg)
}

func withLocal(ctx context.Context, name string, agent local.Agent, use func(*target) error) (err error) {
	runtime, err := agent.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, runtime.Close()) }()
	return use(localTarget(name, agent, runtime))
}

func localTarget(name string, agent local.Agent, runtime *local.Runtime) *target {
	return &target{
		Client: &client.Client{URL: runtime.URL, Token: runtime.Token, Transport: runtime},
		name:   cmp.Or(name, filepath.Base(agent.Dir)), arg: name, local: &agent, runtime: runtime,
	}
}

func (a *app) atURL() (*target, error) {
	address, err := url.Parse(a.url)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "" {
		return nil, usagef("--url takes an address such as https://agent.example.com, with the token in CAST_TOKEN")
	}
	token := strings.TrimSpace(os.Getenv("CAST_TOKEN"))
	if token == "" {
		return nil, errors.New("set CAST_TOKEN to a token of the server at " + a.url)
	}
	return &target{Client: &client.Client{URL: a.url, Token: token}, name: address.Host, arg: "--url " + a.url}, nil
}

// introduced returns t under the name on its card, if it is known only by its address or by CAST_AGENT_PATH. That is
// for speaking of its deployments, which are in neither place.
func (t *target) introduced(ctx context.Context) *target {
	if t.local != nil && t.arg != "" || t.owner != nil {
		return t
	}
	card, _ := t.Card(ctx) // the name that it has will do, and the next request tells what is wrong
	named := *t
	named.name = cmp.Or(termtext.Line(card.Name), t.name)
	return &named
}

// visitor calls use on each of some agents.
type visitor func(use func(*target) error) error

// spanningCommand makes a command that takes [AGENT], and without it covers every local agent.
func (a *app) spanningCommand(use, short string, run func(context.Context, visitor) error) *cobra.Command {
	cmd := command(use, short, func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return run(ctx, func(use func(*target) error) error { return a.each(ctx, use) })
		}
		if a.url != "" {
			return usagef("give either AGENT or --url")
		}
		return run(ctx, func(use func(*target) error) error { return a.with(ctx, args[0], use) })
	})
	cmd.ValidArgsFunction = a.completeAgent
	return cmd
}

// listFamily makes a family whose own name, like its list command, lists.
func (a *app) listFamily(name, short, listShort string, list func(context.Context, *target, []string) error, commands ...*cobra.Command) *cobra.Command {
	parent := a.agentCommand(name+" AGENT", short, list)
	parent.AddCommand(append(commands, a.agentCommand("list AGENT", listShort, list))...)
	return parent
}
