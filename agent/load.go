package agent

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

// Definition is a tree that has been validated, in the form that a run needs. It is never changed.
type Definition struct {
	Revision string
	Tree     Tree
	Config   Config
	// Prompt is the instructions, followed by the principles.
	Prompt string
	Skills []Skill
	MCP    []spec.MCPServer
	// MCPListed has the servers that are disabled or skipped too.
	MCPListed []MCPListing
	Custom    []spec.CustomTool
	Providers []spec.Provider
	// OutputSchema is brain.output_schema, read from its file if it names one.
	OutputSchema jsonx.Raw
	// Branching is that of agent.yaml, with the files that it names read. It is empty where there is none.
	Branching Branching
	Memory    MemoryConfig
	// Notices are for the operator to be told once: what has no effect, and what was skipped.
	Notices []string

	// tools are the names of all but the MCP tools.
	tools []string
	// skipped is what is wrong with the MCP servers that were left out.
	skipped   []Problem
	scenarios *scenarios
}

// Load validates a tree, once it is [Tree.Clean]. It fails with an [*Invalid] that lists every problem.
// An MCP server whose file is broken does not keep the agent from serving: it is left out, with a notice.
func Load(tree Tree) (*Definition, error) {
	tree, err := tree.Clean()
	if err != nil {
		return nil, err
	}
	if _, ok := tree[ConfigFile]; !ok {
		return nil, invalid(ConfigFile, "is missing", cmp.Or(renameFix(tree), "add it at the top of the agent's folder"))
	}
	def := &Definition{Tree: tree, scenarios: &scenarios{}}
	var r report
	if d := r.open(tree, ConfigFile, &def.Config); d != nil {
		def.loadBrain(d)
		def.loadProviders(d)
		def.loadBuiltins(d)
		def.checkRemotes(d)
		def.loadCustomTools(d)
		def.loadMCPServers(d)
		def.loadSkills(d)
		def.loadSubAgents(d)
		def.loadBranching(d)
		def.checkSandbox(d)
		def.loadTriggers(d)
		def.checkChat(d)
		def.checkPermissions(d)
	}
	def.loadMemory(&r)
	if err := r.err(); err != nil {
		return nil, err
	}
	def.Revision, def.Notices = tree.Revision(), r.notices
	return def, nil
}

// Revise loads an edit of def. Unlike [Load], it also refuses to break an MCP server's file or a scenario:
// whoever makes the edit is there to mend it.
func (def *Definition) Revise(tree Tree) (*Definition, error) {
	next, err := Load(tree)
	if err != nil {
		return nil, err
	}
	var r report
	for _, p := range next.skipped {
		if !slices.ContainsFunc(def.skipped, func(old Problem) bool { return old.File == p.File && old.Message == p.Message }) {
			r.add(p)
		}
	}
	for _, name := range def.Tree.Differing(next.Tree) {
		if _, kept := next.Tree[name]; kept && isScenario(name) {
			r.add(next.Tree.scenario(name, &r.parsed).Problems...)
		}
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return next, nil
}

func renameFix(tree Tree) string {
	if near := nearest(ConfigFile, tree.Paths()); near != "" {
		return "rename " + near + " to " + ConfigFile
	}
	return ""
}

func (def *Definition) loadBrain(d *document) {
	brain := def.Config.Brain
	d.checkModel("brain.model", brain.Model)
	for i, model := range brain.Fallbacks {
		d.checkModel(item("brain.fallbacks", i), model)
	}
	// A cache price that is left out must not read as free, or the cost limits would undercount.
	if price := brain.Price; price != nil && !d.has("brain.price.cache_read") {
		price.CacheRead = price.Input
	}
	if price := brain.Price; price != nil && !d.has("brain.price.cache_write") {
		price.CacheWrite = price.Input
	}
	def.Prompt = prompt(d.instructions(brain.InstructionsFile), def.Config.Harness.Principles)
	def.OutputSchema = d.schema("brain.output_schema", brain.OutputSchema)
}

// instructions may be missing altogether, unless agent.yaml names their file.
func (d *document) instructions(written string) string {
	const at = "brain.instructions_file"
	if _, ok := d.tree[written]; !ok && !d.has(at) {
		d.note("", "there is no "+written+", so the agent has no instructions", "")
		return ""
	}
	return d.text(at, written)
}

// text reads the file that a field names.
func (d *document) text(at, written string) string {
	name, ok := d.file(at, written)
	if !ok {
		return ""
	}
	text, bad := decodeText(name, d.tree[name].Data)
	if bad != nil {
		d.add(bad.Problems...)
	}
	return text
}

func prompt(instructions string, principles []string) string {
	var text strings.Builder
	text.WriteString(strings.TrimSpace(instructions))
	if len(principles) > 0 {
		text.WriteString("\n\n## Principles\n")
	}
	for _, principle := range principles {
		text.WriteString("\n- " + strings.TrimSpace(principle))
	}
	return strings.TrimSpace(text.String())
}

func (def *Definition) loadProviders(d *document) {
	for _, name := range slices.Sorted(maps.Keys(def.Config.Providers)) {
		at, provider := join("providers", name), def.Config.Providers[name]
		d.checkName(at, name)
		d.checkURL(at+".base_url", provider.BaseURL)
		d.checkSecret(at+".api_key", provider.APIKey)
		d.checkHeaders(at+".headers", provider.Headers)
		def.Providers = append(def.Providers, spec.Provider{Name: name, BaseURL: provider.BaseURL, APIKey: provider.APIKey, Headers: provider.Headers})
	}
}

func (def *Definition) loadBuiltins(d *document) {
	var names []string
	for i, name := range def.Config.Tools.Builtin {
		if !slices.Contains(spec.Builtins, name) {
			d.fail(item("tools.builtin", i), quote(name)+" is not a built-in tool", suggest(name, spec.Builtins))
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	def.Config.Tools.Builtin = names
}

func (def *Definition) loadMemory(r *report) {
	var file memoryDocument
	if d := r.open(def.Tree, memoryFile, &file); d != nil && file.Memory.ReflectionModel != "" {
		d.checkModel("memory.reflection_model", file.Memory.ReflectionModel)
	}
	_, present := def.Tree[memoryFile]
	def.Memory = file.Memory
	def.Memory.Reflect = present && def.Memory.Enabled
}
