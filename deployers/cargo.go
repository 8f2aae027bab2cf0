package deployers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/providers"
)

// cargo is a release with all that it needs from this server, and no more.
type cargo struct {
	control.Release
	agent   string
	archive []byte
	servers []spec.MCPServer
	// secrets go through the runtime's admin API, and so are never seen by its host.
	secrets map[string]string
	// settings are the addresses that a runtime takes only from its environment. An empty one is unset.
	settings map[string]string
}

func (a *action) pack(ctx context.Context, version string) (*cargo, error) {
	m, to := a.m, a.host.Provider
	if version == "" {
		highest, _, err := m.Control.Releases(ctx, "", 1)
		if err != nil || len(highest) == 0 {
			return nil, cmp.Or[error](err, fault.New(fault.Invalid, "release: there is none yet; cut one with POST /admin/releases"))
		}
		version = highest[0].Version
	}
	release, archive, err := m.Control.Archive(ctx, version)
	if fault.Is(err, fault.NotFound) {
		return nil, fault.New(fault.Invalid, "release: %s", err)
	} else if err != nil {
		return nil, err
	}
	definition, err := m.Control.Revision(ctx, release.Revision)
	if err != nil {
		return nil, err
	}
	if to.Admit != nil {
		if err := to.Admit(a.Options, Needs{Writer: engine.LocalWriter(definition, m.Vault.Lookup)}); err != nil {
			return nil, err
		}
	}
	c := &cargo{release, definition.Config.Name, archive, definition.MCP, map[string]string{}, map[string]string{}}
	wanted := wantsOf(definition)
	for _, model := range wanted.models {
		if err := c.addModel(m.Vault.Lookup, model, definition, to); err != nil {
			return nil, err
		}
	}
	for _, provider := range wanted.sandboxes {
		if err := c.addSandbox(m.Vault.Lookup, spec.ChooseSandbox(provider, m.Vault.Lookup), to); err != nil {
			return nil, err
		}
	}
	for _, name := range wanted.references {
		if slices.Contains([]string{"HOME", "PATH", "PORT"}, name) { // each machine has its own
			continue
		}
		if c.secrets[name], err = m.Vault.Resolve(name); err != nil {
			return nil, fault.New(fault.Invalid, "release: it refers to ${%s}, but %v", name, err)
		}
		if strings.TrimSpace(c.secrets[name]) == "" {
			return nil, fault.New(fault.Invalid, "release: it refers to ${%s}, which is empty: give it a value", name)
		}
	}
	return c, nil
}

func (c *cargo) addModel(lookup Settings, model string, definition *agent.Definition, to Provider) error {
	needs := providers.NeedsOf(model, definition.Providers)
	if needs.KeyVariable == "" {
		return nil
	}
	key, address := lookup(needs.KeyVariable), cmp.Or(lookup(needs.URLVariable), needs.LocalURL)
	switch local := needs.LocalURL != ""; {
	case local && !to.Local && !strings.HasPrefix(address, "https://"):
		return fault.New(fault.Invalid, "release: %s is served on this machine, which %s cannot reach: choose another model, or set %s to an https address",
			model, to.Name, needs.URLVariable)
	case key != "":
		c.secrets[needs.KeyVariable] = key
	case !local && model == definition.Config.Brain.Model:
		return fault.New(fault.Invalid, "release: %s needs a key: set %s in the environment or as a secret", model, needs.KeyVariable)
	}
	c.settings[needs.URLVariable] = address
	return nil
}

func (c *cargo) addSandbox(lookup Settings, provider string, to Provider) error {
	if provider == spec.DockerSandbox {
		return fault.New(fault.Invalid, "release: it uses docker sandboxes, and a runtime on %s is given no Docker daemon: choose local or a cloud", to.Name)
	}
	for _, cloud := range spec.SandboxClouds() {
		if cloud.Name != provider {
			continue
		}
		if missing := cloud.Missing(lookup); len(missing) > 0 {
			return fault.New(fault.Invalid, "release: its %s sandboxes need %s to be set", provider, strings.Join(missing, " and "))
		}
		for _, name := range slices.Concat(cloud.Account, cloud.Addresses) {
			c.settings[name] = lookup(name)
		}
		c.secrets[cloud.Key] = lookup(cloud.Key)
	}
	return nil
}

// wants are the models, the sandbox providers and the ${NAME} references of a definition.
type wants struct{ models, sandboxes, references []string }

func wantsOf(definition *agent.Definition) (w wants) {
	parts := []any{definition.ConfigJSON()}
	for _, server := range definition.MCP {
		parts = append(parts, server.Command, server.URL, server.Headers, server.OAuth)
	}
	for _, tool := range definition.Custom {
		parts = append(parts, tool.Command, tool.Request)
	}
	// As plain JSON, a key that agent.yaml gains later is searched like the rest.
	var all any
	data, _ := jsonx.Marshal(parts) // these hold only JSON and text
	_ = jsonx.Unmarshal(data, &all)
	w.search(all)
	w.models, w.sandboxes = modelsOf(definition), definition.SandboxProviders()
	slices.Sort(w.references)
	return w
}

func modelsOf(definition *agent.Definition) []string {
	brain := definition.Config.Brain
	models := append([]string{brain.Model, definition.Memory.ReflectionModel, definition.Branching.Evaluator.Model}, brain.Fallbacks...)
	for _, branch := range definition.Branching.Branches {
		models = append(models, branch.Model)
	}
	for _, sub := range definition.Config.Agents {
		models = append(models, sub.Model)
	}
	slices.Sort(models[1:])
	return slices.DeleteFunc(models, func(model string) bool { return model == "" })
}

func (w *wants) search(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if !isForTheModel(key, member) {
				w.search(member)
			}
		}
	case []any:
		for _, item := range value {
			w.search(item)
		}
	case string:
		w.references = append(w.references, spec.References(value)...)
	}
}

// isForTheModel picks out prose and schemas, in which nothing is expanded. An object under the key "prompt"
// is neither: it is a sub-agent or a provider of that name.
func isForTheModel(key string, value any) bool {
	if _, isObject := value.(map[string]any); isObject {
		return key == "output_schema" || key == "schema"
	}
	return slices.Contains([]string{"description", "principles", "instructions", "prompt"}, key)
}
