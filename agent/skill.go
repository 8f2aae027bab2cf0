package agent

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	skillFile = "SKILL.md"
	// maxSkillDescription is the Agent Skills limit, in characters. Descriptions are in every prompt.
	maxSkillDescription = 1024
)

// Skill is a folder with a SKILL.md.
type Skill struct {
	Name        string
	Description string
	// Path is the folder, within the tree.
	Path string
	// Body is the text of SKILL.md after its front matter.
	Body string
}

// loadSkills reads the skills that agent.yaml lists, and then the others directly under skills/.
func (def *Definition) loadSkills(d *document) {
	folders, names := map[string]bool{}, map[string]string{}
	add := func(folder, name string) {
		if folders[folder] {
			return
		}
		folders[folder] = true
		skill, ok := d.readSkill(def.Tree, folder)
		if !ok {
			return
		}
		skill.Name = cmp.Or(name, skill.Name)
		if other, taken := names[skill.Name]; taken {
			d.add(Problem{File: path.Join(folder, skillFile), Field: "name", Message: quote(skill.Name) + " is also the name of " + other, Fix: "rename one of them"})
		}
		names[skill.Name] = folder
		def.Skills = append(def.Skills, skill)
	}
	for i, entry := range def.Config.Skills {
		if entry.Name == "" && entry.Path == "" {
			d.fail(item("skills", i), "names no skill", "write it like {name: triage, path: skills/triage}")
		} else if name, ok := d.file(item("skills", i), path.Join(entry.folder(def.Tree), skillFile)); ok {
			add(path.Dir(name), entry.Name)
		}
	}
	for _, name := range def.Tree.Paths() {
		if path.Base(name) == skillFile && path.Dir(path.Dir(name)) == "skills" {
			add(path.Dir(name), "")
		}
	}
}

// folder reads the entry's path as a folder, as a SKILL.md, or as a name under skills/.
func (e SkillEntry) folder(tree Tree) string {
	folder := path.Clean(strings.TrimSuffix(cmp.Or(e.Path, e.Name), skillFile))
	if _, ok := tree[path.Join(folder, skillFile)]; !ok && !strings.Contains(folder, "/") {
		return path.Join("skills", folder)
	}
	return folder
}

// readSkill is lenient, since skills are other people's files. It reads only the name and the
// description: in particular, allowed-tools grants nothing.
func (r *report) readSkill(tree Tree, folder string) (Skill, bool) {
	name := path.Join(folder, skillFile)
	text, bad := decodeText(name, tree[name].Data)
	var front map[string]string
	if bad == nil {
		front, text, bad = r.frontMatter(name, text)
	}
	if bad != nil {
		r.add(bad.Problems...)
		return Skill{}, false
	}
	skill := Skill{Name: cmp.Or(front["name"], path.Base(folder)), Description: front["description"], Path: folder, Body: strings.TrimSpace(text)}
	if skill.Description == "" {
		first, _, _ := strings.Cut(skill.Body, "\n")
		skill.Description = strings.TrimLeft(first, "# ")
		r.notice(Problem{File: name, Message: "has no description, so its first line stands in", Fix: "add one between two --- lines at the top"})
	}
	if cut := fmt.Sprintf("%.*s", maxSkillDescription, skill.Description); cut != skill.Description {
		skill.Description = cut
		r.notice(Problem{File: name, Field: "description", Message: "is cut to 1024 characters"})
	}
	return skill, true
}

// frontMatter splits the YAML between two --- lines from the rest. Each value comes back on one line.
func (r *report) frontMatter(name, text string) (front map[string]string, body string, bad *Invalid) {
	var fences, start, end int
	for line := range strings.Lines(text) {
		if start, end = end, end+len(line); strings.TrimRight(line, " \t\n") == "---" {
			fences++
		}
		if fences == 2 || fences == 0 && strings.TrimSpace(line) != "" {
			break
		}
	}
	switch fences {
	case 0:
		return nil, text, nil
	case 1:
		return nil, "", invalid(name, "has front matter that never ends", "add a --- line after the name and the description")
	}
	head := text[:start]
	node, bad := r.parseYAML(name, head)
	if bad != nil && bad.Problems[0].Line > 0 { // a slip in one place, and not a limit
		node, _ = r.parseYAML(name, asBlocks(head))
	}
	if node == nil {
		return nil, "", bad
	}
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return nil, "", invalid(name, "has front matter that is not a mapping", "write name: and description: on lines of their own")
	}
	front = map[string]string{}
	for _, p := range members(node, nil) {
		if !isNull(p.value) {
			front[p.name] = strings.Join(strings.Fields(resolve(p.value).Value), " ")
		}
	}
	return front, text[end:], nil
}

// asBlocks rewrites each top-level value that is not quoted as a block, in which any text is valid.
// Many published skills have a bare ": " in their description.
func asBlocks(head string) string {
	var text strings.Builder
	for line := range strings.Lines(head) {
		key, value, _ := strings.Cut(line, ": ")
		if value = strings.TrimSpace(value); validName(key) && value != "" && !strings.ContainsAny(value[:1], `"'|>`) {
			line = key + ": >-\n " + value + "\n"
		}
		text.WriteString(line)
	}
	return text.String()
}
