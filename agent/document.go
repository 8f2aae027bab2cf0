package agent

import (
	"fmt"
	"path"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is one YAML file of a tree. It remembers where each field was, so that checks made after
// decoding can name the line.
type document struct {
	*report
	tree   Tree
	name   string
	root   reflect.Type
	lines  map[string]int
	failed map[string]bool
}

// open decodes a file into the struct that into points to. It returns nil if the file is so broken
// that there is nothing to check.
func (r *report) open(tree Tree, name string, into any) *document {
	node, bad := r.parseFile(name, tree[name].Data)
	if bad != nil {
		r.add(bad.Problems...)
		return nil
	}
	value := reflect.ValueOf(into).Elem()
	d := &document{report: r, tree: tree, name: name, root: value.Type(), lines: map[string]int{}, failed: map[string]bool{}}
	d.decode(node, value, "", field{})
	if d.failed[""] {
		return nil
	}
	return d
}

func (r *report) parseFile(name string, data []byte) (*yaml.Node, *Invalid) {
	text, bad := decodeText(name, data)
	if bad != nil {
		return nil, bad
	}
	return r.parseYAML(name, text)
}

// fail records a problem, unless the field or one around it has one already: the first is the cause.
func (d *document) fail(at, message, fix string) {
	for around := at; around != ""; around = parent(around) {
		if d.failed[around] {
			return
		}
	}
	d.failed[at] = true
	d.add(d.problem(at, message, fix))
}

func (d *document) note(at, message, fix string) { d.notice(d.problem(at, message, fix)) }

func (d *document) problem(at, message, fix string) Problem {
	around := at
	for around != "" && d.lines[around] == 0 {
		around = parent(around)
	}
	return Problem{File: d.name, Line: d.lines[around], Field: shorten(at), Message: message, Fix: fix}
}

func (d *document) has(at string) bool { return d.lines[at] > 0 }

func parent(at string) string { return at[:max(strings.LastIndexAny(at, ".["), 0)] }

func item(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

// file returns the tree's name for the file that a field refers to, or reports that there is none.
func (d *document) file(at, written string) (string, bool) {
	name := path.Clean(written)
	if _, ok := d.tree[name]; ok {
		return name, true
	}
	fix := "add the file, and see that " + ignoreFile + " does not leave it out"
	if CheckPath(name) != nil {
		fix = "name a file inside the agent's folder, with / between folders"
	} else if near := nearest(name, d.tree.Paths()); near != "" {
		fix = didYouMean(near)
	}
	d.fail(at, quote(written)+" is not one of the agent's files", fix)
	return "", false
}
