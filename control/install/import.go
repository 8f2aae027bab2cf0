package install

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/mcpimport"
	"github.com/cast-runtime/cast/internal/spec"
)

const (
	maxImports  = 200
	maxSettings = 2 << 20
)

// Imported is what became of one server of another program's.
type Imported struct {
	Server  string      `json:"server"`
	Skipped string      `json:"skipped,omitempty" doc:"Why it was left out, if it was."`
	Secrets []SecretUse `json:"secrets"`
	Notes   []string    `json:"notes"`
}

// Import adds the servers in a program's settings, disabled. One that cannot be used does not stop the others.
func (i *Installer) Import(ctx context.Context, terms control.Terms, program string, file []byte) ([]Imported, control.Outcome, error) {
	if len(file) > maxSettings {
		return nil, control.Outcome{}, fault.New(fault.TooLarge, "the file is larger than %d MiB; send only its servers, as cast mcp import does", maxSettings>>20)
	}
	entries, err := mcpimport.Read(file)
	switch {
	case err != nil:
		return nil, control.Outcome{}, err
	case len(entries) == 0:
		return nil, control.Outcome{}, fault.New(fault.Invalid, "the file has no MCP servers under mcpServers, servers or mcp_servers")
	case len(entries) > maxImports:
		return nil, control.Outcome{}, fault.New(fault.TooLarge, "the file has more than %d MCP servers", maxImports)
	}
	turn, err := i.takeTurn(ctx)
	if err != nil {
		return nil, control.Outcome{}, err
	}
	defer turn.Release()
	head, taken, all := i.Control.State().Definition, map[string]bool{}, addition{files: map[string][]byte{}, values: map[string]string{}}
	if all.leftovers, err = i.leftovers(ctx, head); err != nil {
		return nil, control.Outcome{}, err
	}
	var results []Imported
	for _, written := range slices.Sorted(maps.Keys(entries)) {
		result := Imported{Server: agent.MCPName(written)}
		switch name := result.Server; {
		case name == "":
			result.Server, result.Skipped = line(written), "its name needs a Latin letter or a digit"
		case head.HasMCPServer(name) || all.files[name] != nil:
			result.Skipped = "the agent already has a server of that name"
		case len(entries[written]) > maxServer:
			result.Skipped = fmt.Sprintf("it is larger than %d KiB", maxServer>>10)
		default:
			result = i.convert(head, entries[written], program, i.newKeeper(head, name, taken), all)
		}
		results = append(results, result)
	}
	outcome, err := i.add(ctx, terms, "mcp.import", "Import MCP servers: "+line(strings.Join(slices.Sorted(maps.Keys(all.files)), ", ")), all)
	return results, outcome, err
}

func (i *Installer) convert(head *agent.Definition, entry jsonx.Raw, program string, kept *keeper, into addition) Imported {
	server, notes, err := mcpimport.Convert(entry, program, kept)
	var file []byte
	if server.Name = kept.server; err == nil {
		file, server, err = agent.NewMCPFile(server, "Imported from another program's settings.", false)
	}
	if err != nil {
		return Imported{Server: kept.server, Skipped: line(err.Error())}
	}
	result := Imported{Server: kept.server, Secrets: kept.uses(file), Notes: append(notes, cautions(server.Command, kept)...)}
	if obstacle := i.obstacle(head, server.Command); obstacle != "" {
		result.Notes = append(result.Notes, line(obstacle))
	}
	if len(into.files) == 0 { // once is enough
		result.Notes = append(result.Notes, withdrawal(into.leftovers)...)
	}
	into.files[kept.server] = file
	maps.Copy(into.values, kept.values)
	return result
}

// cautions says how confinement bears on a command's arguments.
func cautions(command *spec.Command, kept *keeper) (notes []string) {
	if command == nil {
		return nil
	}
	if slices.ContainsFunc(spec.References(strings.Join(command.Args, " ")), func(name string) bool { return kept.states[name] == "stored" }) {
		notes = append(notes, "it takes a secret as an argument, which other processes can see; use env if the server allows")
	}
	if slices.ContainsFunc(command.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "/") || strings.HasPrefix(arg, "${HOME}") }) {
		notes = append(notes, "it is confined, so open the folders that its arguments name under paths in its file")
	}
	return notes
}
