// Package install adds MCP servers to the agent: from the MCP Registry, and from other programs' settings.
// Either is an ordinary edit, which undo takes back.
package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/spec"
)

// maxServer bounds the settings of one new server, in bytes.
const maxServer = 64 << 10

// Installer is safe for concurrent use.
type Installer struct {
	Control  *control.Control
	Registry Registry
}

// takeTurn keeps two changes, on any replicas, from giving one name to two secrets.
func (i *Installer) takeTurn(ctx context.Context) (*db.Lease, error) {
	turn, err := i.Control.DB.Lock(ctx, "install")
	if err != nil {
		return nil, err
	}
	_, err = i.Control.Current(ctx)
	if err = errors.Join(err, i.vault().Reload(ctx)); err != nil {
		turn.Release()
		return nil, err
	}
	return turn, nil
}

func (i *Installer) vault() *secrets.Vault { return i.Control.Engine.Secrets }

// addition is servers' files by name, the secrets that go with them, and the permissions that they must not get.
type addition struct {
	files     map[string][]byte
	values    map[string]string
	leftovers []string
}

// add stores the secrets and then makes the edit, so that no server starts without them. It takes them back if
// the edit fails. The caller has the turn.
func (i *Installer) add(ctx context.Context, terms control.Terms, action, summary string, a addition) (outcome control.Outcome, err error) {
	ctx, actor := context.WithoutCancel(ctx), access.From(ctx).Name
	var stored []string
	for _, name := range slices.Sorted(maps.Keys(a.values)) {
		if err == nil && !terms.DryRun && i.vault().Lookup(name) == "" {
			if err = i.vault().Put(ctx, actor, name, a.values[name]); err == nil {
				stored = append(stored, name)
			}
		}
	}
	if err == nil {
		outcome, err = i.Control.Apply(ctx, terms, control.Change{Action: action, Summary: summary, Edit: func(head *agent.Definition) (agent.Tree, error) {
			if len(a.files) == 0 {
				return head.Tree, nil
			}
			return head.AddMCPServers(a.files, a.leftovers)
		}})
	}
	if err != nil {
		for _, name := range stored {
			err = errors.Join(err, i.vault().Delete(ctx, actor, name))
		}
	}
	return outcome, err
}

// Remove is the change that takes a server away. Its secrets stay, so that undo brings back one that works.
func (i *Installer) Remove(ctx context.Context, name string) control.Change {
	return control.Change{Action: "mcp.remove", Summary: "Remove the MCP server " + name, Edit: func(head *agent.Definition) (agent.Tree, error) {
		freed, err := i.freedBy(ctx, head, name)
		if err != nil {
			return nil, err
		}
		return head.RemoveMCPServer(name, freed)
	}}
}

// Switch is the change that enables or disables a server.
func Switch(name string, enabled bool) control.Change {
	verb := "Disable"
	if enabled {
		verb = "Enable"
	}
	return control.Change{Action: "mcp." + strings.ToLower(verb), Summary: verb + " the MCP server " + name, Edit: func(head *agent.Definition) (agent.Tree, error) {
		return head.SwitchMCPServer(name, enabled)
	}}
}

// obstacle says why a command would not start here, if it would not.
func (i *Installer) obstacle(head *agent.Definition, command *spec.Command) string {
	if command == nil || strings.Contains(command.Args[0], "${") {
		return ""
	}
	program := path.Base(command.Args[0])
	_, absent := exec.LookPath(command.Args[0])
	switch unconfinable := i.Control.Engine.Launcher.Available(); {
	case program == "docker" || program == "podman":
		return fmt.Sprintf("%s cannot work here: a server is confined, and so cannot reach a container engine's socket", program)
	case absent != nil:
		return fmt.Sprintf("%s is not installed where Cast runs, so the server will not start until it is", program)
	case unconfinable != nil:
		return "no command can start here: " + unconfinable.Error()
	case !head.Config.Sandbox.Network && slices.Contains([]string{"npx", "uvx", "dnx"}, program):
		return fmt.Sprintf("sandbox.network is false, so %s cannot download the server", program)
	}
	return ""
}
