package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// settings is agent.yaml, or a merge patch of it.
type settings map[string]any

func (s settings) get(at ...string) (value any) {
	value = map[string]any(s)
	for _, key := range at {
		inner, _ := value.(map[string]any)
		value = inner[key]
	}
	return value
}

func (s settings) set(value any, at ...string) {
	for _, key := range at[:len(at)-1] {
		if s[key] == nil {
			s[key] = settings{}
		}
		s = s[key].(settings)
	}
	s[at[len(at)-1]] = value
}

// setter is a flag that sets a value in agent.yaml, or a pair of flags that edit a list there.
type setter struct{ name, at, usage string }

func valueFlags() []setter {
	return []setter{
		{"model", "brain.model", "the `model`, such as sonnet or ollama/qwen3"},
		{"description", "description", "the `text` that says what the agent does"},
		{"version", "version", "the `version` in agent.yaml"},
		{"thinking", "brain.thinking", "the `level` of reasoning: none, low, medium or high"},
		{"python-version", "runtime.python_version", "Cast Agent's Python `version`, which has no effect here"},
	}
}

func listFlags() []setter {
	return []setter{
		{"tool", "tools.builtin", "a built-in `tool`"},
		{"principle", "harness.principles", "a short `rule` for the agent"},
		{"requirement", "runtime.requirements", "a Python `package` of Cast Agent's, which has no effect here"},
	}
}

func (a *app) updateCommand() *cobra.Command {
	var dryRun bool
	var cmd *cobra.Command
	cmd = a.agentCommand("update AGENT", "Change an agent's settings or instructions", func(ctx context.Context, t *target, _ []string) error {
		instructions, hasInstructions, err := a.newInstructions(ctx, cmd.Flags())
		if err != nil {
			return err
		}
		agent, err := t.GetAgent(ctx)
		if err != nil {
			return err
		}
		var config settings
		if err := jsonx.Unmarshal(agent.Config, &config); err != nil {
			return err
		}
		patch, err := patchFrom(cmd.Flags(), config)
		if err != nil {
			return err
		}
		var edit client.EditRequest
		if hasInstructions {
			file, _ := config.get("brain", "instructions_file").(string)
			edit.Files = map[string]string{path.Clean(cmp.Or(file, "instructions.md")): instructions}
		}
		if len(patch) > 0 {
			edit.Patch, _ = jsonx.Marshal(patch) // it holds only what was decoded, and text
		} else if !hasInstructions {
			return usagef("give a flag that says what to change, such as --model")
		}
		// A list is replaced whole, so it must still be the one that was read.
		outcome, err := t.EditAgent(ctx, edit, &client.EditAgentOptions{DryRun: dryRun, IfMatch: agent.Revision})
		for _, notice := range outcome.Notices {
			if !slices.Contains(agent.Notices, notice) {
				a.Warnf("%s", notice)
			}
		}
		return a.showOutcome(outcome, err, "Updated "+agent.Name+".")
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, s := range valueFlags() {
		flags.String(s.name, "", s.usage)
	}
	flags.String("instructions", "", "take the instructions from this `file`, or - for standard input")
	flags.String("instructions-text", "", "the instructions, as `text`")
	cmd.MarkFlagsMutuallyExclusive("instructions", "instructions-text")
	for _, s := range listFlags() {
		flags.StringArray("add-"+s.name, nil, "add "+s.usage)
		flags.StringArray("remove-"+s.name, nil, "remove "+s.usage)
	}
	flags.StringSlice("permission", nil, "set `tool=level`: always-allow, ask or deny")
	return dryRunFlag(cmd, &dryRun)
}

func (a *app) newInstructions(ctx context.Context, flags *pflag.FlagSet) (text string, given bool, err error) {
	if flag := flags.Lookup("instructions-text"); flag.Changed {
		return strings.TrimRight(flag.Value.String(), "\n") + "\n", true, nil
	}
	flag := flags.Lookup("instructions")
	if !flag.Changed {
		return "", false, nil
	}
	saved, err := a.readFile(ctx, flag.Value.String())
	if text = home.Text(saved); err == nil && !utf8.ValidString(text) {
		err = fmt.Errorf("%s is not UTF-8 text: save it as that", flag.Value)
	}
	return text, true, err
}

func patchFrom(flags *pflag.FlagSet, config settings) (settings, error) {
	if python := flags.Lookup("python-version"); python.Changed && !slices.Contains([]string{"3.11", "3.12"}, python.Value.String()) {
		return nil, usagef("--python-version takes 3.11 or 3.12, the versions that Cast Agent runs")
	}
	patch := settings{}
	for _, s := range valueFlags() {
		if flag := flags.Lookup(s.name); flag.Changed {
			patch.set(flag.Value.String(), strings.Split(s.at, ".")...)
		}
	}
	for _, s := range listFlags() {
		at, added, removed := strings.Split(s.at, "."), repeated(flags, "add-"+s.name), repeated(flags, "remove-"+s.name)
		list, err := editList(config.get(at...), added, removed)
		if err != nil {
			return nil, fmt.Errorf("%s %w", s.at, err)
		}
		if len(added)+len(removed) > 0 {
			patch.set(list, at...)
		}
	}
	for _, tool := range repeated(flags, "remove-tool") { // an entry for a tool that is gone would be invalid
		if config.get("harness", "permissions", tool) != nil && !slices.Contains(repeated(flags, "add-tool"), tool) {
			patch.set(nil, "harness", "permissions", tool)
		}
	}
	for _, permission := range repeated(flags, "permission") {
		tool, level, found := strings.Cut(permission, "=")
		if !found {
			return nil, usagef("--permission takes TOOL=LEVEL, such as bash=ask")
		}
		patch.set(strings.TrimSpace(level), "harness", "permissions", strings.TrimSpace(tool))
	}
	return patch, nil
}

func repeated(flags *pflag.FlagSet, name string) []string {
	values := flags.Lookup(name).Value.(pflag.SliceValue).GetSlice()
	if strings.HasSuffix(name, "-tool") { // no tool's name has a comma, though a principle may
		return strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " "))
	}
	return values
}

func editList(written any, added, removed []string) ([]any, error) {
	list, isList := written.([]any)
	if !isList && written != nil {
		list = []any{written}
	}
	for _, item := range removed {
		at := slices.Index(list, any(item))
		if at < 0 {
			return nil, fmt.Errorf("has no %q to remove", item)
		}
		list = slices.Delete(list, at, at+1)
	}
	for _, item := range added {
		if !slices.Contains(list, any(item)) {
			list = append(list, item)
		}
	}
	return list, nil
}
