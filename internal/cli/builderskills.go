package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

// builderSkillsCommand is cast skills, on a folder that the builders of all this machine's agents read.
func (a *app) builderSkillsCommand() *cobra.Command {
	parent := command("builder-skills", "List, add and remove the builder's skills", func(ctx context.Context, _ []string) error {
		return a.onMachine(ctx, func(_ *home.Home, t *target) error {
			builder, err := t.GetBuilder(ctx)
			if err != nil {
				return err
			}
			return showList(a, builder.Skills, "The builder's skills cannot be read: "+builder.Problem, "NAME DESCRIPTION", func(s client.Skill) []any {
				return []any{ui.Bold(s.Name), s.Description}
			})
		})
	})
	inner := newApp(a.Console)
	for _, cmd := range []*cobra.Command{inner.addSkillCommand(), inner.agentCommand("remove AGENT NAME", "Remove a skill that was added", inner.removeSkill)} {
		cmd.Use, cmd.ValidArgsFunction = strings.Replace(cmd.Use, " AGENT", "", 1), nil
		cmd.PreRunE = func(*cobra.Command, []string) error { return ran(inner.bindToBuilder(a.url)) }
		parent.AddCommand(cmd)
	}
	return parent
}

// bindToBuilder makes the builder's folder an agent, so that a server checks and records what is added to it.
func (a *app) bindToBuilder(url string) error {
	if url != "" {
		return errors.New("this is about this machine's builder; a server's reads the skills in CAST_BUILDER_PATH")
	}
	h, err := a.home()
	if err != nil {
		return err
	}
	place, err := placeAt(h, h.BuilderDir(), "")
	if a.bound = (&target{local: &place}); err != nil || home.IsAgent(place.Dir) {
		return err
	}
	const config = "# The builder reads only the skills in this folder.\nname: builder\nbrain: {model: echo}\n"
	return errors.Join(os.MkdirAll(place.Dir, 0o700), os.WriteFile(filepath.Join(place.Dir, "agent.yaml"), []byte(config), 0o644))
}
