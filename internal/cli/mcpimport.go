package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/mcpimport"
	"github.com/cast-runtime/cast/internal/wording"
)

// importedFile is what came of one file.
type importedFile struct {
	File    string                  `json:"file"`
	Servers []client.ImportedServer `json:"servers"`
}

func (a *app) importCommand() *cobra.Command {
	var options client.ImportServersOptions
	var only []string
	cmd := a.agentCommand("import AGENT [FILE...]", "Add the MCP servers of Claude, Cursor, VS Code, Codex, Gemini and Windsurf, disabled",
		func(ctx context.Context, t *target, files []string) error {
			return a.importServers(ctx, t, files, only, options)
		})
	cmd.Flags().StringVar(&options.From, "from", "", "only this `program`'s: claude, cursor, vscode, codex, gemini or windsurf")
	cmd.Flags().StringSliceVar(&only, "only", nil, "only the servers of these `names`")
	return a.forcible(dryRunFlag(cmd, &options.DryRun))
}

// foundServers are the servers of one file. Only they are sent, since such a file may hold much else that is private.
type foundServers struct {
	mcpimport.Place
	servers mcpimport.Entries
}

func (a *app) importServers(ctx context.Context, t *target, files, only []string, options client.ImportServersOptions) error {
	found, err := a.findSettings(files, only, options.From)
	if err != nil {
		return err
	}
	if t.local == nil && len(files) == 0 {
		if err := a.Confirm(ctx, "Send the servers in %s on this machine, with their secrets, to %s?", wording.Count(len(found), "file"), t.name); err != nil {
			return err
		}
	}
	var results []importedFile
	for _, file := range found {
		body, err := jsonx.Marshal(map[string]mcpimport.Entries{"mcpServers": file.servers})
		if err != nil {
			return err
		}
		options.From = file.Program
		report, err := t.ImportServers(ctx, bytes.NewReader(body), &options)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
		if results = append(results, importedFile{file.Path, report.Servers}); !a.JSON {
			a.showImport(t, file.Path, report)
		}
	}
	return a.Result(results, func() {
		if options.DryRun {
			a.Notef("This was a dry run: nothing was changed.")
			return
		}
		a.Notef("Imported servers are disabled, and their tools denied. Start one with `%s NAME`, and permit it with `%s --permission mcp:NAME=ask`.",
			t.hint("mcp enable"), t.hint("update"))
	})
}

func (a *app) findSettings(files, only []string, from string) (found []foundServers, _ error) {
	var places []mcpimport.Place
	for _, file := range files {
		places = append(places, mcpimport.Place{Program: cmp.Or(from, mcpimport.ProgramOf(file)), Path: file})
	}
	if len(files) == 0 {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		config, _ := os.UserConfigDir() // it fails only with no home
		places = slices.DeleteFunc(mcpimport.Places(".", home, config), func(p mcpimport.Place) bool { return from != "" && p.Program != from })
		// In the home folder, a program's file for the project is also its file for the user.
		places = slices.CompactFunc(places, func(a, b mcpimport.Place) bool { return sameFile(a.Path, b.Path) })
	}
	for _, place := range places {
		var servers mcpimport.Entries
		saved, err := os.ReadFile(place.Path)
		if err == nil {
			servers, err = mcpimport.Read(saved)
		}
		switch {
		case err != nil && len(files) > 0:
			return nil, fmt.Errorf("%s: %w", place.Path, err)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			a.Warnf("%s was passed over: %s", place.Path, err)
		}
		maps.DeleteFunc(servers, func(name string, _ jsonx.Raw) bool { return len(only) > 0 && !slices.Contains(only, name) })
		if len(servers) > 0 {
			found = append(found, foundServers{place, servers})
		}
	}
	if len(found) == 0 {
		return nil, errors.New("no MCP servers were found: name the file that has them, and check --from and --only")
	}
	return found, nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second) // false if either is missing
}

func (a *app) showImport(t *target, file string, report client.ImportReport) {
	a.Printf("%s\n", ui.Bold(file))
	for _, server := range report.Servers {
		if server.Skipped != "" {
			a.Printf("%s %s: %s\n", ui.Yellow("skipped"), server.Server, server.Skipped)
			continue
		}
		a.Printf("%s %s\n", ui.Green("✓"), server.Server)
		for _, secret := range server.Secrets {
			a.Printf("  secret %s (%s)\n", secret.Name, secret.State)
		}
		for _, note := range server.Notes {
			a.Printf("  %s\n", ui.Yellow(note))
		}
		a.noteUnset(t, server.Secrets)
	}
	if report.Outcome.DryRun {
		a.showChanges(report.Outcome.Changes)
	}
}
