package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/internal/termtext"
)

// Plan is all that an install would do. It holds no secret value.
type Plan struct {
	ID       string            `json:"id,omitempty" doc:"Confirms exactly this plan. There is none while an input that is not secret is missing."`
	Listing  Listing           `json:"listing"`
	Option   string            `json:"option"`
	Server   string            `json:"server"`
	Command  []string          `json:"command,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	URL      string            `json:"url,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Inputs   []Input           `json:"inputs"`
	Secrets  []SecretUse       `json:"secrets"`
	Warnings []string          `json:"warnings"`

	file      []byte
	values    map[string]string
	leftovers []string
	blocked   bool
}

// Plan changes nothing.
func (i *Installer) Plan(ctx context.Context, request Request) (*Plan, error) {
	e, err := i.Registry.entry(ctx, request.Name, cmp.Or(request.Version, "latest"))
	if err != nil {
		return nil, err
	}
	return i.plan(ctx, e, request)
}

// Install makes the plan again, and carries it out only if it is still the one that has the id.
func (i *Installer) Install(ctx context.Context, terms control.Terms, request Request, id string) (control.Outcome, error) {
	e, err := i.Registry.entry(ctx, request.Name, cmp.Or(request.Version, "latest"))
	if err != nil {
		return control.Outcome{}, err
	}
	turn, err := i.takeTurn(ctx)
	if err != nil {
		return control.Outcome{}, err
	}
	defer turn.Release()
	plan, err := i.plan(ctx, e, request)
	switch {
	case err != nil:
		return control.Outcome{}, err
	case plan.ID == "":
		return control.Outcome{}, fault.New(fault.Invalid, "values: give %s", strings.Join(plan.lacking(), ", "))
	case plan.ID != id:
		return control.Outcome{}, fault.New(fault.Stale, "plan: this is not the plan that was shown, since the entry, the request or the agent differs; look at it again")
	case i.leadsInward(ctx, plan.URL):
		return control.Outcome{}, fault.New(fault.Invalid, "%s cannot be installed (%s: its host was looked up, and %s)", plan.Listing.Name, plan.Option, netguard.ErrPrivate)
	}
	summary := fmt.Sprintf("Install the MCP server %s: %s %s", plan.Server, plan.Listing.Name, plan.Listing.Version)
	return i.add(ctx, terms, "mcp.install", summary, addition{map[string][]byte{plan.Server: plan.file}, plan.values, plan.leftovers})
}

func (i *Installer) plan(ctx context.Context, e *entry, request Request) (*Plan, error) {
	head, name := i.Control.State().Definition, cmp.Or(request.Server, nameFor(e.Server.Name))
	if name == "" || name != agent.MCPName(name) {
		return nil, fault.New(fault.Invalid, "server: give it a name of up to 48 lower-case letters, digits, hyphens and underscores")
	} else if head.HasMCPServer(name) {
		return nil, fault.New(fault.Conflict, "server: the agent already has an MCP server called %q; remove it, or choose another name", name)
	}
	plan, err := i.choose(head, e, name, request)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(request.Values)) {
		if !slices.ContainsFunc(plan.Inputs, func(in Input) bool { return in.Name == key }) {
			return nil, fault.New(fault.Invalid, "values: the %s option has no input called %.100q; its plan lists them", plan.Option, key)
		}
	}
	if plan.Listing.Deprecated {
		plan.Warnings = append(plan.Warnings, "its publisher has marked it as deprecated")
	}
	if plan.leftovers, err = i.leftovers(ctx, head); err != nil {
		return nil, err
	}
	plan.Warnings = append(plan.Warnings, withdrawal(plan.leftovers)...)
	if len(plan.lacking()) == 0 {
		shown, _ := jsonx.Marshal(plan) // it is only text
		plan.ID = fmt.Sprintf("%.16x", sha256.Sum256(append(jsonx.Sorted(shown), plan.file...)))
	}
	return plan, nil
}

// nameFor passes over a last part that says nothing, as in com.notion/mcp.
func nameFor(registered string) string {
	space, name := path.Split(registered)
	if name = agent.MCPName(name); slices.Contains([]string{"mcp", "server", "mcp-server", "remote"}, name) {
		return agent.MCPName(path.Ext("." + strings.TrimSuffix(space, "/")))
	}
	return name
}

// choose returns the plan of the first option that can work here, or else of the first that is acceptable.
func (i *Installer) choose(head *agent.Definition, e *entry, name string, request Request) (chosen *Plan, _ error) {
	var refusals []string
	for _, o := range e.options() {
		if request.Option != "" && request.Option != o.name {
			continue
		}
		switch plan, err := i.draft(head, e, o, name, request); {
		case err != nil:
			refusals = append(refusals, o.name+": "+line(err.Error()))
		case !plan.blocked:
			return plan, nil
		case chosen == nil:
			chosen = plan
		}
	}
	switch options := e.listing().Options; {
	case chosen != nil:
		return chosen, nil
	case len(options) == 0:
		refusals = []string{"it lists no package and no address"}
	case len(refusals) == 0:
		return nil, fault.New(fault.Invalid, "option: choose one of %s", strings.Join(options, ", "))
	}
	return nil, fault.New(fault.Invalid, "%s cannot be installed (%s)", e.Server.Name, strings.Join(refusals, "; "))
}

func (i *Installer) draft(head *agent.Definition, e *entry, o option, name string, request Request) (plan *Plan, err error) {
	f := &form{Request: request, secrets: i.newKeeper(head, name, map[string]bool{}), filled: map[string]string{}}
	plan, server := &Plan{Listing: e.listing(), Option: o.name, Server: name}, spec.MCPServer{Name: name}
	if o.pack != nil {
		server.Command, err = f.command(*o.pack)
	} else {
		server.URL, _ = f.fill("url", field{Value: o.remote.URL, Variables: o.remote.Variables, Required: true})
		server.Headers, server.Transport = f.named(o.remote.Headers), map[string]string{"streamable-http": "http", "sse": "sse"}[o.remote.Type]
	}
	if err = cmp.Or(err, f.err); err != nil {
		return nil, err
	}
	if plan.Inputs = f.inputs; len(plan.lacking()) == 0 {
		if plan.file, server, err = agent.NewMCPFile(server, plan.Listing.Name+" "+plan.Listing.Version+", from the MCP Registry.", true); err != nil {
			return nil, err
		}
		if err := i.checkAddress(server); err != nil {
			return nil, err
		}
	}
	if plan.URL, plan.Headers = server.URL, server.Headers; server.Command != nil {
		plan.Command, plan.Env = server.Command.Args, server.Command.Env
	}
	if obstacle := i.obstacle(head, server.Command); obstacle != "" {
		plan.Warnings, plan.blocked = []string{obstacle}, true
	}
	texts := slices.Concat(plan.Command, slices.Collect(maps.Values(plan.Env)), slices.Collect(maps.Values(plan.Headers)), []string{plan.URL})
	plan.Secrets, plan.values = f.secrets.uses([]byte(strings.Join(texts, " "))), f.secrets.values
	return plan, checkTexts(slices.AppendSeq(texts, maps.Keys(plan.Headers)), f.secrets)
}

// checkTexts looks at the server as Cast has read it back, so it holds however a reference was pieced together.
func checkTexts(texts []string, kept *keeper) error {
	for _, text := range texts {
		if text != termtext.Clean(text) || strings.Contains(text, "\n") {
			return errors.New("it has a control character or a line break")
		}
		for _, name := range spec.References(text) {
			if kept.states[name] == "" {
				return fmt.Errorf("it would read ${%s}, which you have not named for it", name)
			}
		}
	}
	return nil
}

// lacking names the inputs without which there can be no file. A secret can be set later.
func (p *Plan) lacking() (names []string) {
	for _, in := range p.Inputs {
		if in.Missing && !in.Secret {
			names = append(names, in.Name)
		}
	}
	return names
}
