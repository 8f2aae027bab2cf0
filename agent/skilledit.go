package agent

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cast-runtime/cast/internal/fault"
)

// UnpackSkills reads an upload for [Definition.AddSkill]: a tar, a tar.gz, a zip, or one SKILL.md.
func UnpackSkills(upload []byte) (Tree, error) {
	switch {
	case bytes.HasPrefix(upload, []byte("\x1f\x8b")):
		return readTar(bytes.NewReader(upload))
	case bytes.HasPrefix(upload, []byte("PK\x03\x04")):
		return readZip(upload)
	case len(upload) > 512 && bytes.HasPrefix(upload[257:], []byte("ustar")) && bytes.IndexByte(upload[:512], 0) >= 0:
		return readPlainTar(bytes.NewReader(upload))
	}
	return Tree{skillFile: {Data: upload}}, nil
}

// SkillChoice is the error for a source with several skills, when the caller has not picked out one.
// It is a [fault.Invalid].
type SkillChoice struct {
	Skills []Skill
}

func (e *SkillChoice) Error() string {
	choices := make([]string, len(e.Skills))
	for i, skill := range e.Skills {
		choices[i] = shorten(skill.Name) + " (" + skill.Path + ")"
	}
	return printable("choose one of the source's skills, by its name or its path: " + strings.Join(choices, ", "))
}

func (e *SkillChoice) Unwrap() error { return fault.New(fault.Invalid, "%s", e.Error()) }

// AddSkill returns the tree with one skill of source, a repository or an upload, copied to
// skills/NAME. The choice is that skill's name or folder, and can be empty if there is only one. It also
// names a skill that has neither a name nor a folder.
func (def *Definition) AddSkill(source Tree, choice string) (Tree, Skill, error) {
	skill, err := chooseSkill(source, choice)
	if err != nil {
		return nil, Skill{}, err
	}
	if skill.Name == "." {
		return nil, Skill{}, invalid(skillFile, "does not name the skill", "start it with name: and description: between two --- lines, or give the name as skill")
	}
	files := source
	if skill.Path != "." {
		files = source.Under(skill.Path)
	}
	skill.Path = "skills/" + skill.Name
	if strings.Contains(skill.Name, "/") || strings.HasPrefix(skill.Name, ".") || CheckPath(skill.Path) != nil {
		return nil, Skill{}, invalid(skillFile, quote(skill.Name)+" cannot name a folder", "give the skill a name of lower-case letters, digits and hyphens")
	}
	if _, taken := def.skill(skill.Name); taken || len(def.Tree.Under(skill.Path)) > 0 {
		return nil, Skill{}, fault.New(fault.Conflict, "the agent already has a skill called %s; remove it first", quote(skill.Name))
	}
	tree := maps.Clone(def.Tree)
	for name, file := range files {
		tree[skill.Path+"/"+name] = file
	}
	tree, err = tree.With(path.Join(skill.Path, skillFile), files[skillFile])
	return tree, skill, err
}

func chooseSkill(source Tree, choice string) (Skill, error) {
	var all, chosen []Skill
	var broken report
	for _, name := range source.Paths() {
		if path.Base(name) != skillFile || strings.Contains("/"+name, "/node_modules/") {
			continue
		}
		if skill, ok := broken.readSkill(source, path.Dir(name)); ok {
			if skill.Name == "." && choice != "" {
				skill.Name = choice
			}
			all = append(all, skill)
			if choice == "" || choice == skill.Name || path.Clean(choice) == skill.Path {
				chosen = append(chosen, skill)
			}
		}
	}
	switch {
	case len(chosen) == 1 && (choice != "" || broken.err() == nil):
		return chosen[0], nil
	case len(chosen) == 0 && broken.err() != nil:
		return Skill{}, broken.err()
	case len(all) == 0:
		return Skill{}, fault.New(fault.Invalid, "the source has no %s", skillFile)
	}
	return Skill{}, &SkillChoice{Skills: all}
}

func (def *Definition) skill(name string) (Skill, bool) {
	i := slices.IndexFunc(def.Skills, func(s Skill) bool { return s.Name == name })
	if i < 0 {
		return Skill{}, false
	}
	return def.Skills[i], true
}

// RemoveSkill returns the tree without a skill's entry in agent.yaml, and without its folder if that
// is under skills/. A folder elsewhere may hold more than the skill, and stays.
func (def *Definition) RemoveSkill(name string) (Tree, error) {
	skill, ok := def.skill(name)
	if !ok {
		return nil, fault.New(fault.NotFound, "the agent has no skill called %s", quote(name))
	}
	tree := def.Tree
	if strings.HasPrefix(skill.Path, "skills/") {
		tree = tree.Without(skill.Path)
	}
	config, err := parseMapping(ConfigFile, tree[ConfigFile].Data)
	if err != nil || len(def.Config.Skills) == 0 {
		return tree, err
	}
	kept := &yaml.Node{Kind: yaml.SequenceNode}
	for i, entry := range resolve(byName(config)["skills"]).Content {
		if def.Config.Skills[i].folder(def.Tree) != skill.Path {
			kept.Content = append(kept.Content, entry)
		}
	}
	return tree.patch(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "skills"}, kept}})
}
