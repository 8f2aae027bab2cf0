package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/local"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

const usualPort = "8080"

func (a *app) devCommand() *cobra.Command {
	var headless bool
	var port uint16
	var cmd *cobra.Command
	cmd = a.namedCommand("dev [AGENT]", "Run an agent and chat with it; edits apply as you save them", func(ctx context.Context, name string, _ []string) (err error) {
		agent, err := a.placeForDev(name)
		if err != nil {
			return err
		}
		var settings []string
		if cmd.Flags().Changed("port") {
			settings = []string{"PORT=" + strconv.Itoa(int(port))}
		}
		isNew := !home.IsAgent(agent.Dir)
		if _, err := os.Lstat(agent.Dir); err != nil && name != "" && !isPath(name) {
			if err := a.createForDev(ctx, name, headless); err != nil {
				return err
			}
		}
		runtime, err := agent.Serve(ctx, func() {
			a.Notef("Waiting for another cast command to finish with the agent. To cut that short: %s", strings.TrimSpace("cast stop "+name))
		}, settings...)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, runtime.Close()) }()
		t := localTarget(name, agent, runtime)
		if isNew {
			a.Notef("Created %s in %s.", ui.Bold(t.name), agent.Dir)
		}
		a.adviseOnModel(t)
		if headless {
			return a.serveHeadless(ctx, t)
		}
		a.Notef("%s is running at %s.", ui.Bold(t.name), t.URL)
		return a.converse(ctx, t, "")
	})
	cmd.Long = cmd.Short + ".\nA name that is not in use gets a new agent, from your description if you give one."
	cmd.SuggestFor = []string{"serve"}
	cmd.Flags().BoolVar(&headless, "no-tui", false, "show the log in place of a chat, until Ctrl-C or cast stop")
	cmd.Flags().Uint16Var(&port, "port", 0, "the `port` to listen on (default: PORT, or 8080, or else any free one)")
	return cmd
}

// placeForDev returns an agent that need not exist yet, and that listens on a free port unless told otherwise.
func (a *app) placeForDev(name string) (local.Agent, error) {
	agent, err := a.existing(name)
	if errors.Is(err, errNoAgent) {
		switch entries, _ := os.ReadDir(agent.Dir); {
		case slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != ".cast" && e.Name() != ".env" }):
			return agent, errors.New(agent.Dir + " has files but no agent.yaml: add one, or choose an empty folder")
		case name == "" || isPath(name):
			err = nil
		default:
			err = home.CheckName(name)
		}
	}
	environ := agent.Environ
	agent.Environ = func() ([]string, error) {
		all, err := environ()
		return append([]string{"PORT=" + freePort()}, all...), err // the last of a name counts
	}
	return agent, err
}

func freePort() string {
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(os.Getenv("CAST_HOST"), "127.0.0.1"), usualPort))
	if err != nil {
		return "0"
	}
	_ = listener.Close()
	return usualPort
}

func (a *app) serveHeadless(ctx context.Context, t *target) error {
	if !t.runtime.Started() {
		return errors.New(t.name + " is running already, at " + t.URL)
	}
	a.Notef("%s is running at %s. Ctrl-C stops it.", ui.Bold(t.name), t.URL)
	following, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { _ = a.followLogs(following, t, 100) }) // it ends with the server
	defer follower.Wait()
	defer stop()
	return t.runtime.Wait(ctx)
}

func (a *app) adviseOnModel(t *target) {
	if glance(*t.local).Model == "echo" {
		a.Notef("%s", ui.Dim("The model echo only repeats you. For a real one: cast provider enable openrouter, then "+t.hint("update")+" --model sonnet"))
	}
}
