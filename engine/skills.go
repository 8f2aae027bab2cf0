package engine

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/tools"
)

const (
	// ReadSkillTool gives the model a skill, and touches nothing but the revision.
	ReadSkillTool = "read_skill"
	// listedSkillFiles is how many of a skill's other files are named with its instructions.
	listedSkillFiles = 100
)

// withSkills adds to instructions the description of each skill that the model may read.
func (a *Agent) withSkills(instructions string) string {
	if len(a.Skills) == 0 || a.Permission(ReadSkillTool, false) == agent.Deny {
		return instructions
	}
	var prompt strings.Builder
	prompt.WriteString(instructions + "\n\n## Skills\n\nWhen a task fits one of these, first get its instructions with " + ReadSkillTool + ".\n")
	for _, skill := range a.Skills {
		prompt.WriteString("\n- " + skill.Name + ": " + skill.Description)
	}
	return strings.TrimSpace(prompt.String())
}

// skillTools returns read_skill, if there are skills.
func (a *Agent) skillTools() []*tools.Tool {
	if len(a.Skills) == 0 {
		return nil
	}
	tool := tools.New(ReadSkillTool, "Read a skill's instructions, or one of its files.", a.readSkill)
	tool.Repeatable = true
	return []*tools.Tool{tool}
}

type skillArguments struct {
	Name   string `json:"name"`
	Path   string `json:"path,omitzero"   jsonschema:"A file in the skill's folder"`
	Offset int    `json:"offset,omitzero" jsonschema:"First line to show"`
	Column int    `json:"column,omitzero"`
}

func (a *Agent) readSkill(_ context.Context, scope *tools.Scope, arguments skillArguments) (tools.Result, error) {
	name, data, err := a.skillContent(arguments.Name, arguments.Path)
	if err != nil {
		return tools.Result{}, err
	}
	return scope.Present(name, data, arguments.Offset, arguments.Column)
}

// skillContent returns one of a skill's files and its path in the definition. With no file named, it is the instructions.
func (a *Agent) skillContent(skillName, file string) (name string, data []byte, err error) {
	i := slices.IndexFunc(a.Skills, func(skill agent.Skill) bool { return skill.Name == skillName })
	if i < 0 {
		return "", nil, fmt.Errorf("there is no skill named %q: use one of those under Skills", skillName)
	}
	skill := a.Skills[i]
	// Models write a path from the skill's folder, or as read and bash take it.
	file = strings.TrimPrefix(path.Clean(file), skill.Path+"/")
	name = path.Join(skill.Path, file)
	if file == "." || file == "SKILL.md" {
		return name, []byte(skill.Body + a.otherFiles(skill)), nil
	}
	found, ok := a.Tree[name]
	if !ok || !strings.HasPrefix(name, skill.Path+"/") {
		return "", nil, fmt.Errorf("the skill %s has no file %q.%s", skill.Name, file, a.otherFiles(skill))
	}
	return name, found.Data, nil
}

func (a *Agent) otherFiles(skill agent.Skill) string {
	var names []string
	for _, name := range a.Tree.Paths() {
		if name, within := strings.CutPrefix(name, skill.Path+"/"); within && name != "SKILL.md" {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	if more := len(names) - listedSkillFiles; more > 0 {
		names = append(names[:listedSkillFiles], fmt.Sprintf("and %d more", more))
	}
	return "\n\n[This skill's folder, " + skill.Path + ", also has: " + strings.Join(names, ", ") + "]"
}

// skillFile serves the skills from the revision, and no other part of the definition.
func (a *Agent) skillFile(_ context.Context, name string) ([]byte, error) {
	file, found := a.Tree[name]
	if !found || !slices.ContainsFunc(a.Skills, func(skill agent.Skill) bool { return strings.HasPrefix(name, skill.Path+"/") }) {
		return nil, fs.ErrNotExist
	}
	return file.Data, nil
}
