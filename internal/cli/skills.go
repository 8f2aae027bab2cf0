package cli

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

func (a *app) skillsCommand() *cobra.Command {
	return a.listFamily("skills", "List, add and remove an agent's skills", "List the skills", a.listSkills,
		a.addSkillCommand(), a.agentCommand("remove AGENT NAME", "Remove a skill; undo brings it back", a.removeSkill))
}

func skillsOf(ctx context.Context, t *target) ([]client.Skill, error) {
	return all(func(cursor string) (client.SkillPage, error) {
		return t.ListSkills(ctx, &client.ListSkillsOptions{Cursor: cursor})
	})
}

func (a *app) listSkills(ctx context.Context, t *target, _ []string) error {
	skills, err := skillsOf(ctx, t)
	if err != nil {
		return err
	}
	return showList(a, skills, "No skills yet. Add one with: "+t.hint("skills add")+" SOURCE", "NAME DESCRIPTION", func(s client.Skill) []any {
		return []any{ui.Bold(s.Name), s.Description}
	})
}

func (a *app) addSkillCommand() *cobra.Command {
	var source client.GitSource
	var github, skill string
	var dryRun bool
	cmd := a.agentCommand("add AGENT [SOURCE]", "Add a skill from a repository, a folder or a file", func(ctx context.Context, t *target, args []string) error {
		from := optional(args, 0)
		if (from == "") == (github == "") {
			return usagef("give either SOURCE or --github")
		}
		if from != "" && isLocalPath(from) && source.Ref == "" {
			content, err := a.readSkill(filepath.Join(from, source.Folder))
			if err != nil {
				return err
			}
			outcome, err := t.UploadSkill(ctx, bytes.NewReader(content), &client.UploadSkillOptions{Skill: skill, DryRun: dryRun})
			return a.showOutcome(outcome, err, "Added the skill.")
		}
		source, err := a.locate(ctx, cmp.Or(from, github), source)
		if err != nil {
			return err
		}
		stop := a.Progress("Fetching %s", source.URL)
		outcome, err := t.AddSkill(ctx, client.SkillRequest{
			URL: source.URL, Ref: source.Ref, Folder: source.Folder, Credentials: source.Credentials, Skill: skill,
		}, &client.AddSkillOptions{DryRun: dryRun})
		stop()
		return a.showOutcome(outcome, err, "Added the skill.")
	})
	cmd.Flags().StringVar(&github, "github", "", "take it from GitHub's `owner/name`")
	cmd.Flags().StringVar(&skill, "skill", "", "the skill's `name`, if the source has several")
	sourceFlags(cmd, &source)
	return dryRunFlag(cmd, &dryRun)
}

func (a *app) readSkill(path string) ([]byte, error) {
	if isFile(path) {
		return os.ReadFile(path)
	}
	return a.packFolder(path)
}

func (a *app) removeSkill(ctx context.Context, t *target, args []string) error {
	outcome, err := t.RemoveSkill(ctx, args[0], nil)
	return a.showOutcome(outcome, err, "Removed the skill "+args[0]+".")
}
