package control

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/agent/sandcaster"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// Patch is the change that applies a JSON merge patch to agent.yaml.
func Patch(patch jsonx.Raw) Change {
	return Change{Action: "agent.patch", Summary: "Set " + some(patchedFields(patch, "", 3)), Edit: func(head *agent.Definition) (agent.Tree, error) {
		return head.Tree.Patch(patch)
	}}
}

// patchedFields names what a patch sets, to a depth. It gives no values, which may be secrets.
func patchedFields(patch jsonx.Raw, at string, depth int) (fields []string) {
	var members map[string]jsonx.Raw
	if depth == 0 || jsonx.Unmarshal(patch, &members) != nil || len(members) == 0 {
		return []string{at}
	}
	if at != "" {
		at += "."
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		fields = append(fields, patchedFields(members[name], at+name, depth-1)...)
	}
	return fields
}

// withData returns a file with new bytes. It keeps its run bit, and a new one has it if it starts with #!.
func withData(tree agent.Tree, name string, data []byte) agent.File {
	old, exists := tree[name]
	return agent.File{Data: data, Executable: old.Executable || !exists && bytes.HasPrefix(data, []byte("#!"))}
}

// PutFile is the change that adds or replaces a file. executable, if given, sets its run bit.
func PutFile(name string, data []byte, executable *bool) Change {
	return Change{Action: "file.put", Edit: func(head *agent.Definition) (agent.Tree, error) {
		file := withData(head.Tree, name, data)
		if executable != nil {
			file.Executable = *executable
		}
		if _, exists := head.Tree[name]; exists { // its path has been checked before
			return head.Tree.Taking(agent.Tree{name: file}, []string{name}), nil
		}
		return head.Tree.With(name, file)
	}}
}

// Revise is the one change that writes some files and then patches agent.yaml.
func Revise(patch jsonx.Raw, files map[string]string) Change {
	changed := slices.Sorted(maps.Keys(files))
	if len(patch) > 0 {
		changed = slices.Concat(patchedFields(patch, "", 3), changed)
	}
	return Change{Action: "agent.edit", Summary: "Set " + some(changed), Edit: func(head *agent.Definition) (agent.Tree, error) {
		given := make(agent.Tree, len(files))
		for name, text := range files {
			given[name] = withData(head.Tree, name, []byte(text))
		}
		tree, err := head.Tree.WithAll(given)
		if err != nil || len(patch) == 0 {
			return tree, err
		}
		return tree.Patch(patch)
	}}
}

// Replace is the change that makes tree the whole definition. A Sandcaster project is converted first.
func Replace(tree agent.Tree) Change {
	return Change{Action: "agent.import", Summary: "Import an archive", Edit: func(head *agent.Definition) (agent.Tree, error) {
		return sandcaster.Convert(tree, head.Config.Brain.Model)
	}}
}

// DeleteFile is the change that removes a file, or a folder with all its files.
func DeleteFile(name string) Change {
	return Change{Action: "file.delete", Edit: func(head *agent.Definition) (agent.Tree, error) {
		if err := agent.CheckPath(name); err != nil {
			return nil, err
		}
		tree := head.Tree.Without(name)
		if len(tree) == len(head.Tree) {
			return nil, noFile(name)
		}
		return tree, nil
	}}
}

// File finds one of a tree's files.
func File(tree agent.Tree, name string) (agent.File, error) {
	if err := agent.CheckPath(name); err != nil {
		return agent.File{}, err
	}
	file, found := tree[name]
	if !found {
		return file, noFile(name)
	}
	return file, nil
}

func noFile(name string) error {
	return fault.New(fault.NotFound, "the definition has no file %q; GET /admin/files lists them", name)
}

// AddSkill copies a skill out of a repository or an upload. choice is its name or folder, if there are several.
func (c *Control) AddSkill(ctx context.Context, terms Terms, source agent.Tree, choice string) (Outcome, error) {
	return c.advance(ctx, terms, func(head *agent.Definition) (step, error) {
		tree, skill, err := head.AddSkill(source, choice)
		if err != nil {
			return step{}, err
		}
		after, err := head.Revise(tree)
		return step{after: after, action: "skill.add", snapshot: Snapshot{Kind: kindEdit, Summary: "Add the skill " + skill.Name}}, err
	})
}

// RemoveSkill is the change that takes a skill away.
func RemoveSkill(name string) Change {
	return Change{Action: "skill.remove", Summary: "Remove the skill " + name, Edit: func(head *agent.Definition) (agent.Tree, error) {
		return head.RemoveSkill(name)
	}}
}
