package agent

import (
	"bytes"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

const byteOrderMark = "\ufeff"

// Patch returns the tree with a JSON merge patch (RFC 7396) applied to agent.yaml. Only the lines that
// must change do. The result has not been validated.
func (t Tree) Patch(patch jsonx.Raw) (Tree, error) {
	changes, err := parsePatch(patch)
	if err != nil {
		return nil, err
	}
	return t.patch(changes)
}

func (t Tree) patch(changes *yaml.Node) (Tree, error) {
	file := t[ConfigFile]
	data, err := patchYAML(ConfigFile, file.Data, changes)
	if err != nil {
		return nil, err
	}
	file.Data = data
	return t.Taking(Tree{ConfigFile: file}, []string{ConfigFile}), nil
}

func parsePatch(patch jsonx.Raw) (*yaml.Node, error) {
	if len(patch) > maxYAMLSize {
		return nil, fault.New(fault.TooLarge, "the patch is larger than 1 MiB; put long text in a file of its own")
	}
	if !patch.IsValid() || patch.Kind() != '{' {
		return nil, fault.New(fault.Invalid, `the patch must be a JSON object with no repeated keys, like {"brain": {"model": "echo"}}`)
	}
	changes, err := readJSON(jsontext.NewDecoder(bytes.NewReader(patch)))
	if err != nil {
		return nil, err
	}
	if budget := maxExpandedSize; !fits(changes, 0, &budget) {
		return nil, fault.New(fault.Invalid, "the patch nests deeper than %d levels, or has too many values", maxYAMLDepth)
	}
	retag(changes, reflect.TypeFor[Config]())
	return changes, nil
}

// patchYAML applies a patch to one file. The name is for errors.
func patchYAML(name string, data []byte, changes *yaml.Node) ([]byte, error) {
	before, err := parseMapping(name, data)
	if err != nil {
		return nil, err
	}
	want := mergePatch(before, changes)
	if same(before, want) {
		return data, nil
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // parseMapping has done the same
	mark := ""
	if bytes.HasPrefix(data, []byte(byteOrderMark)) {
		mark = byteOrderMark
	}
	for _, tidy := range []bool{true, false} {
		patched := []byte(mark + rewrite(string(decoded), before, want, tidy))
		if len(patched) > maxYAMLSize {
			return nil, invalid(name, "would be larger than 1 MiB, the limit for a YAML file", "move long text to a file of its own")
		}
		if after, err := parseMapping(name, patched); err == nil && same(after, want) {
			return patched, nil
		}
	}
	return nil, invalid(name, "is written in a form that this change cannot be fitted into", "make the change in the file itself")
}

func parseMapping(name string, data []byte) (*yaml.Node, error) {
	node, bad := new(report).parseFile(name, data)
	switch {
	case bad != nil:
		return nil, bad
	case isNull(node):
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case node.Kind != yaml.MappingNode:
		return nil, invalid(name, "is not a mapping, so it cannot be patched", "replace the whole file")
	}
	retag(node, reflect.TypeFor[Config]())
	return node, nil
}

// mergePatch is the algorithm of RFC 7396. The target is nil when there is none.
func mergePatch(target, patch *yaml.Node) *yaml.Node {
	if patch.Kind != yaml.MappingNode {
		return patch
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	changes := byName(patch)
	put := func(p pair, old *yaml.Node) {
		if change := changes[p.name]; change == nil {
			merged.Content = append(merged.Content, p.key, old)
		} else if !isNull(change) {
			merged.Content = append(merged.Content, p.key, mergePatch(old, change))
		}
	}
	if target != nil && resolve(target).Kind == yaml.MappingNode {
		for _, p := range members(target, nil) {
			put(p, p.value)
			delete(changes, p.name)
		}
	}
	for _, p := range members(patch, nil) {
		if changes[p.name] != nil {
			put(p, nil)
		}
	}
	return merged
}

// rewrite edits text, which parses as root, to parse as want. With tidy it writes text of several lines
// as a block, leaves the blocks that are there, and adds no line break at the end of the file. A block
// can then swallow a comment, or gain or lose a line break, so there is a plain try after the tidy one.
func rewrite(text string, root, want *yaml.Node, tidy bool) string {
	newline := "\n"
	if i := strings.IndexAny(text, "\r\n"); i >= 0 {
		newline = text[i : i+breakLength(text[i:])]
	}
	unfinished := text != "" && !strings.ContainsAny(text[len(text)-1:], "\r\n")
	if unfinished {
		text += newline
	}
	e := editor{source: newSource(text), newline: newline, tidy: tidy, changed: map[*yaml.Node]bool{}}
	e.style = style{step: indentStep(root), blocks: tidy}
	if root.Line == 0 { // the file holds only comments
		e.copyTo(len(text))
		e.write(e.style.members(want, 0))
	} else {
		e.editCollection(root, want)
	}
	e.copyTo(len(text))
	if unfinished && tidy {
		return strings.TrimSuffix(e.out.String(), newline)
	}
	return e.out.String()
}

// indentStep is how far the file indents one level.
func indentStep(root *yaml.Node) int {
	for i := 1; i < len(root.Content); i += 2 {
		if value := root.Content[i]; value.Kind == yaml.MappingNode && !isFlow(value) {
			return max(value.Content[0].Column-root.Content[i-1].Column, 1)
		}
	}
	return 2
}
