package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/termtext"
)

func (a *app) cloneCommand() *cobra.Command {
	var source client.GitSource
	cmd := command("clone SOURCE [NAME]", "Copy an agent from a git repository or a folder", func(ctx context.Context, args []string) error {
		name := optional(args, 1)
		if dir, err := filepath.Abs(filepath.Join(args[0], source.Folder)); err == nil && isSandcaster(dir) {
			name = cmp.Or(name, strings.Join(strings.Fields(filepath.Base(dir)), "-")) // the project has none
			a.Notef("Converting sandcaster.json. The top of the new agent.yaml will say what differs.")
		}
		if err := a.checkFree(name); err != nil {
			return err
		}
		var imported client.Outcome
		dir, err := a.create(ctx, func(t *target) (_ string, err error) {
			if imported, err = a.importFrom(ctx, t, args[0], source); err != nil {
				return "", err
			}
			name = cmp.Or(name, strings.Join(strings.Fields(imported.Name), "-"))
			if err := a.checkFree(name); err != nil {
				return "", fmt.Errorf("%w. Give it after the source: cast clone SOURCE NAME", err)
			}
			return name, a.review(ctx, name, imported.Permissions)
		})
		if err != nil {
			return err
		}
		result := map[string]any{"name": name, "path": dir, "permissions": imported.Permissions}
		return a.Done(result, "Cloned %s into %s. Start it with: cast dev %s", ui.Bold(name), dir, name)
	})
	cmd.Example = "  cast clone acme/support\n  cast clone https://example.com/acme/support.git my-support\n  cast clone ./support"
	sourceFlags(cmd, &source)
	return a.forcible(cmd)
}

func (a *app) importFrom(ctx context.Context, t *target, from string, source client.GitSource) (outcome client.Outcome, err error) {
	if dir := filepath.Join(from, source.Folder); source.Ref == "" && (isFile(filepath.Join(dir, "agent.yaml")) || isSandcaster(dir)) {
		packed, err := a.packFolder(dir)
		if err != nil {
			return outcome, err
		}
		return t.ImportAgent(ctx, bytes.NewReader(packed), nil)
	}
	if isLocalPath(from) && source.Ref == "" && !isFile(filepath.Join(from, "HEAD")) { // which a bare repository has
		return outcome, fmt.Errorf("there is no agent.yaml in %s", filepath.Join(from, source.Folder))
	}
	if source, err = a.locate(ctx, from, source); err != nil {
		return outcome, err
	}
	defer a.Progress("Fetching %s", from)()
	return t.GitImport(ctx, source, nil)
}

// isSandcaster reports whether a folder has a project that the server will convert.
func isSandcaster(dir string) bool {
	return isFile(filepath.Join(dir, "sandcaster.json")) && !isFile(filepath.Join(dir, "agent.yaml"))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isLocalPath tells a path from GitHub's owner/name, and from an address.
func isLocalPath(text string) bool {
	_, err := os.Stat(text)
	return err == nil || strings.HasPrefix(text, ".") || filepath.IsAbs(text)
}

// review shows what a stranger's agent can do, and asks if any of it reaches past the agent's workspace.
func (a *app) review(ctx context.Context, name string, grants []client.Grant) error {
	if len(grants) > 0 {
		a.Notef("%s", ui.Yellow("Beyond what a new agent can do, in "+name+":"))
	}
	for _, grant := range grants {
		a.Notef("  %s", termtext.Line(grant.Subject+" "+grant.Detail))
	}
	contained := []string{"tool", "level", "limit", "memory", "provider", "repository"}
	if !slices.ContainsFunc(grants, func(g client.Grant) bool { return !slices.Contains(contained, g.Kind) }) {
		return nil
	}
	return a.Confirm(ctx, "Do you trust it with that?")
}
