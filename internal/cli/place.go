package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/internal/address"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/local"
)

// defaultAgent is the one that cast-runtime serves when it is told of no other.
const defaultAgent = "default"

// namedCommand makes a command whose first argument is AGENT, or [AGENT] if the default agent will do. The
// name is empty when the agent is given otherwise: by --url, a chat, or CAST_AGENT_PATH, as in the image.
func (a *app) namedCommand(use, short string, run func(ctx context.Context, name string, args []string) error) *cobra.Command {
	words := strings.Fields(use)[1:]
	cmd := command(use, short, nil)
	cmd.ValidArgsFunction = a.completeAgent
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var name string
		switch _, most := arity(words[1:]); {
		case a.url != "" && len(args) > most:
			return usagef("%q is one argument too many: --url stands in place of AGENT", args[0])
		case a.url != "" || a.bound != nil:
		case os.Getenv("CAST_AGENT_PATH") != "" && (len(args) == 0 || len(args) <= most && !a.isLocal(args[0])):
		case len(args) > 0 && args[0] != "":
			name, args = args[0], args[1:]
		case len(args) == 0 && words[0] == "[AGENT]":
			name = defaultAgent
		default:
			return usagef("AGENT is missing. %s", a.hintAgents())
		}
		if err := checkArity(words[1:], args); err != nil {
			return err
		}
		return ran(run(cmd.Context(), name, args))
	}
	return cmd
}

func (a *app) completeAgent(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || a.url != "" {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if isPath(typed) {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	names, _ := a.agentNames() // a shell has no place for an error
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) agentNames() ([]string, error) {
	h, err := a.home()
	if err != nil {
		return nil, err
	}
	return h.Agents()
}

func (a *app) hintAgents() string {
	switch names, _ := a.agentNames(); {
	case len(names) == 0:
		return "Make one with: cast dev NAME"
	case len(names) > 8:
		return "See them all with: cast list"
	default:
		return "You have: " + strings.Join(names, ", ")
	}
}

func isPath(name string) bool { return strings.Contains(name, "/") || name == "." || name == ".." }

// place returns where a local agent is, or would be.
func (a *app) place(name string) (local.Agent, error) {
	h, err := a.home()
	if err != nil {
		return local.Agent{}, err
	}
	dir, data := filepath.Join(h.AgentsDir(), name), ""
	switch {
	case name == "" && a.bound != nil && a.bound.local != nil:
		return *a.bound.local, nil
	case name == "" && (a.bound != nil || a.url != ""):
		return local.Agent{}, errors.New("this command is only for an agent on this machine")
	case name == "":
		dir, data = os.Getenv("CAST_AGENT_PATH"), os.Getenv("CAST_DATA_PATH")
	case isPath(name):
		dir = name
	}
	return placeAt(h, dir, data)
}

func placeAt(h *home.Home, dir, data string) (agent local.Agent, err error) {
	if agent.Dir, err = filepath.Abs(dir); err != nil {
		return agent, err
	}
	agent.Environ = func() ([]string, error) { return h.Environ(dir) }
	agent.DataDir, err = filepath.Abs(cmp.Or(data, filepath.Join(dir, ".cast")))
	return agent, err
}

var errNoAgent = errors.New("there is no agent")

// existing is [app.place] for an agent that has been made.
func (a *app) existing(name string) (local.Agent, error) {
	agent, err := a.place(name)
	switch {
	case err != nil || home.IsAgent(agent.Dir):
		return agent, err
	case name == "" && isServed(agent): // a replica's agent is in PostgreSQL, and its folder stays empty
		return agent, nil
	case name == "" || isPath(name):
		return agent, fmt.Errorf("%w in %s: it has no agent.yaml", errNoAgent, agent.Dir)
	}
	return agent, fmt.Errorf("%w named %q. %s", errNoAgent, name, a.hintAgents())
}

func isServed(agent local.Agent) bool {
	_, err := address.Read(agent.DataDir)
	return err == nil
}

func (a *app) isLocal(name string) bool {
	agent, err := a.place(name)
	return err == nil && home.IsAgent(agent.Dir)
}

// owned returns an agent whose folder is Cast's to move or remove, which that of a path is not.
func (a *app) owned(name string) (local.Agent, error) {
	if name == "" || isPath(name) {
		return local.Agent{}, usagef("this takes the name of an agent that cast list shows")
	}
	return a.existing(name)
}
