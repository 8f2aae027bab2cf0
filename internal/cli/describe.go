package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

func (a *app) describeCommand() *cobra.Command {
	return a.agentCommand("describe AGENT", "Show an agent's settings", func(ctx context.Context, t *target, _ []string) error {
		agent, err := t.GetAgent(ctx)
		if err != nil {
			return err
		}
		var config yaml.Node // which, unlike a map, keeps the order
		if err := yaml.Unmarshal(agent.Config, &config); err != nil || len(config.Content) == 0 {
			return cmp.Or(err, errors.New("the server sent no settings"))
		}
		skills, err := skillsOf(ctx, t)
		if err != nil {
			return err
		}
		if !t.stopped() { // for which every command warns
			a.warnOfFolder(agent)
		}
		for _, notice := range agent.Notices {
			a.Notef("%s %s", ui.Dim("Note:"), notice)
		}
		return a.Result(agent, func() {
			a.Printf("%s %s\n", ui.Bold(agent.Name), agent.Version)
			rows := settingRows(config.Content[0], "")
			for i, skill := range skills {
				rows = append(rows, []any{labelOnce("Skills", i), skill.Name})
			}
			rows = append(rows, []any{ui.Dim("Revision"), shortHash(agent.Revision)})
			if t.local != nil {
				rows = append(rows, []any{ui.Dim("Folder"), t.local.Dir})
			}
			a.Table("", rows)
		})
	})
}

func (a *app) warnOfFolder(agent client.Agent) {
	if agent.Folder.State == "invalid" {
		a.Warnf("the folder of %s has edits that are not valid, so the agent stays at its last good revision.", agent.Name)
	}
	for _, e := range agent.Folder.Errors {
		text := e.File
		if e.Line > 0 {
			text += fmt.Sprint(":", e.Line)
		}
		if text += ": " + strings.TrimSpace(e.Field+" "+e.Message); e.Fix != "" {
			text += "; " + e.Fix
		}
		a.Notef("  %s", text)
	}
}

func labelOnce(label string, row int) ui.Styled {
	if row > 0 {
		label = ""
	}
	return ui.Dim(label)
}

// settingRows gives each setting a row, whether or not this program has heard of it.
func settingRows(mapping *yaml.Node, section string) (rows [][]any) {
	labels := map[string]string{"builtin": "Tools", "mcp": "MCP servers", "custom": "Custom tools", "instructions_file": "Instructions"}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0].Value, pair[1]
		switch {
		case key == "" || section == "" && slices.Contains([]string{"name", "version", "skills"}, key):
			continue
		case section == "" && slices.Contains([]string{"brain", "harness", "tools"}, key):
			rows = append(rows, settingRows(value, key)...)
			continue
		}
		label, lines := cmp.Or(labels[key], strings.ToUpper(key[:1])+strings.ReplaceAll(key[1:], "_", " ")), []*yaml.Node{value}
		if key == "principles" {
			lines = value.Content
		}
		for i, line := range lines {
			if text := inline(line); text != "" {
				rows = append(rows, []any{labelOnce(label, i), text})
			}
		}
	}
	return rows
}

// inline writes a value on one line. An entry of a list goes by its name, if it has one.
func inline(node *yaml.Node) string {
	var parts []string
	switch {
	case node.Tag == "!!null":
	case node.Kind == yaml.ScalarNode:
		return node.Value
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			var named struct{ Server, Path, Name string }
			_ = item.Decode(&named) // it need not be a mapping
			parts = append(parts, cmp.Or(named.Server, named.Path, named.Name, inline(item)))
		}
	default:
		for pair := range slices.Chunk(node.Content, 2) {
			if text := inline(pair[1]); pair[1].Kind == yaml.ScalarNode {
				parts = append(parts, pair[0].Value+": "+text)
			} else if text != "" {
				parts = append(parts, fmt.Sprintf("%s (%s)", pair[0].Value, text))
			}
		}
	}
	return strings.Join(parts, ", ")
}
