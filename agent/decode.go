package agent

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// decode fills v from node, which is the value of the field f at the path at. It goes on past a
// problem, so that one report has them all.
func (d *document) decode(node *yaml.Node, v reflect.Value, at string, f field) {
	if d.full() {
		return
	}
	node = resolve(node)
	switch {
	case v.Type() == rawType:
		v.SetBytes(appendJSON(nil, node))
	case v.Type() == wordsType && node.Kind == yaml.ScalarNode:
		split, fix := splitWords(node.Value)
		if fix != "" {
			d.fail(at, "cannot be run as it is written", fix)
		}
		v.Set(reflect.ValueOf(split))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(node, v.Elem(), at, f)
	case v.Kind() == reflect.Struct:
		d.decodeStruct(node, v, at)
	case v.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		d.decodeList(node, v, at, f)
	case v.Kind() == reflect.Map && node.Kind == yaml.MappingNode:
		d.decodeMap(node, v, at, f)
	case v.Kind() == reflect.Slice:
		d.mismatch(node, at, "a list", "write it like "+f.key+": [a, b]")
	case v.Kind() == reflect.Map:
		d.mismatch(node, at, "a mapping", "write it like "+f.key+": {name: value}, with a space after each colon")
	case node.Kind == yaml.ScalarNode:
		d.decodeScalar(node.Value, v, at, f)
	default:
		d.mismatch(node, at, "a single value", `put quotes around text that has ": " in it or starts with a bracket`)
	}
}

// mismatch reports a value of the wrong shape. An empty list or mapping stands for nothing, as null does.
func (d *document) mismatch(node *yaml.Node, at, want, fix string) {
	got := "a single value"
	switch node.Kind {
	case yaml.SequenceNode:
		got = "a list"
	case yaml.MappingNode:
		got = "a mapping"
	}
	if !isEmpty(node) || want == "a single value" {
		d.fail(at, "must be "+want+", not "+got, fix)
	}
}

func isEmpty(node *yaml.Node) bool {
	node = resolve(node)
	return isNull(node) || node.Kind != yaml.ScalarNode && len(node.Content) == 0
}

func (d *document) decodeList(node *yaml.Node, v reflect.Value, at string, f field) {
	v.Set(reflect.MakeSlice(v.Type(), len(node.Content), len(node.Content)))
	for i, element := range node.Content {
		d.lines[item(at, i)] = element.Line
		if isNull(element) {
			d.fail(item(at, i), "is empty", "fill it in, or remove it")
		}
		d.decode(element, v.Index(i), item(at, i), f)
	}
}

func (d *document) decodeMap(node *yaml.Node, v reflect.Value, at string, f field) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range d.members(node, at) {
		d.lines[join(at, p.name)] = p.key.Line
		if isNull(p.value) {
			d.fail(join(at, p.name), "has no value", "give it one after a colon and a space, or remove it")
		}
		element := reflect.New(v.Type().Elem()).Elem()
		d.decode(p.value, element, join(at, p.name), f)
		v.SetMapIndex(reflect.ValueOf(p.name), element)
	}
}

// members refuses a repeated key, since the later would silently undo the earlier.
func (d *document) members(node *yaml.Node, at string) []pair {
	return members(node, func(first, second pair) {
		name := join(at, second.name)
		d.lines[name] = second.key.Line
		message := fmt.Sprintf("is also set on line %d", first.key.Line)
		if name == "version" { // Cast Agent lets the last one win, and nothing is lost by it
			d.note(name, message, "the last one counts")
		} else {
			d.fail(name, message, "keep one of them")
		}
	})
}

func (d *document) decodeStruct(node *yaml.Node, v reflect.Value, at string) {
	fields := fieldsOf(v.Type())
	given := make([]*yaml.Node, len(fields))
	short := slices.IndexFunc(fields, func(f field) bool { return f.is("short") })
	switch {
	case node.Kind == yaml.MappingNode:
		for _, p := range d.members(node, at) {
			i := slices.IndexFunc(fields, func(f field) bool { return f.key == p.name })
			if i < 0 || !isNull(p.value) {
				d.lines[join(at, p.name)] = p.key.Line
			}
			if i >= 0 {
				given[i] = p.value
			} else if !d.full() && !strings.HasPrefix(p.name, "x-") { // a place for anchors, as in Compose files
				d.fail(join(at, p.name), "is not a known key", d.keyFix(v.Type(), at, p.name))
			}
		}
	case node.Kind == yaml.ScalarNode && short >= 0:
		given[short] = node
	default:
		d.lines[at] = cmp.Or(d.lines[at], node.Line)
		d.mismatch(node, at, "a mapping", "put its values under these keys: "+strings.Join(keysOf(fields), ", "))
	}
	for i, f := range fields {
		d.decodeField(given[i], v.FieldByIndex(f.Index), join(at, f.key), f)
	}
}

func (d *document) decodeField(node *yaml.Node, v reflect.Value, at string, f field) {
	switch {
	case node != nil && !isBlank(resolve(node), v.Type()):
		if f.is("inert") && !isEmpty(node) {
			d.note(at, "has no effect here", "")
		}
		d.decode(node, v, at, f)
		if v.Kind() == reflect.String {
			v.SetString(strings.TrimSpace(v.String()))
		}
	case f.is("required") && !d.failed[""]:
		d.fail(at, "is missing", "add it: "+f.Tag.Get("doc"))
	case v.Kind() == reflect.Struct:
		d.decodeStruct(&yaml.Node{Kind: yaml.MappingNode}, v, at)
	case f.Tag.Get("default") != "":
		d.decodeScalar(f.Tag.Get("default"), v, at, f)
	}
}

// isBlank reports whether a value is as good as a missing key. A section such as composite is turned on
// by being there, which {} does and an empty list must not.
func isBlank(node *yaml.Node, t reflect.Type) bool {
	switch {
	case isNull(node):
		return true
	case node.Kind == yaml.ScalarNode:
		return t.Kind() == reflect.String && strings.TrimSpace(node.Value) == ""
	}
	return node.Kind == yaml.SequenceNode && isEmpty(node) && t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct
}

// keyFix says what an unknown key in the struct t was probably meant to be.
func (d *document) keyFix(t reflect.Type, at, name string) string {
	if d.name == ConfigFile && join(at, name) == "memory" {
		return "memory is set in " + memoryFile
	}
	found := findKey(t, name)
	if found != "" && !strings.Contains(found, ".") {
		return didYouMean(found)
	}
	if found = findKey(d.root, name); found != "" {
		return "it belongs at " + found
	}
	return suggest(name, keysOf(fieldsOf(t)))
}

func (d *document) decodeScalar(text string, v reflect.Value, at string, f field) {
	switch {
	case v.Kind() == reflect.String:
		if choices := f.list("enum"); len(choices) > 0 && !slices.Contains(choices, text) {
			d.fail(at, quote(text)+" is not allowed", suggest(text, choices))
		}
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		value, ok := parseBool(text)
		v.SetBool(value)
		if !ok {
			d.fail(at, quote(text)+" is neither true nor false", "write true or false")
		}
	case v.Type() == durationType:
		duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || duration <= 0 {
			d.fail(at, quote(text)+" is not a length of time", "write a number above 0 and its unit, like 90s, 10m or 1h30m")
		}
		v.SetInt(int64(duration))
	default:
		d.decodeNumber(text, v, at, f)
	}
}

func (d *document) decodeNumber(text string, v reflect.Value, at string, f field) {
	const exact = 1 << 53
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	least, most := f.bound("min"), f.bound("max")
	switch {
	case err != nil || math.IsNaN(number) || math.Abs(number) > exact:
		d.fail(at, quote(text)+" is not a number", "write digits alone, with a point for decimals, like 20000 or 0.5")
	case v.CanInt() && (strings.Contains(text, ".") && !strings.HasSuffix(text, ".0") || number != math.Trunc(number)):
		d.fail(at, quote(text)+" is not a whole number", "write digits alone, like 20000") // 20.000 may mean either
	case f.is("positive") && number <= 0:
		d.fail(at, "must be above 0", "raise it, or remove the key")
	case least != nil && number < *least:
		d.fail(at, "must be at least "+f.Tag.Get("min"), "raise it")
	case most != nil && number > *most:
		d.fail(at, "must be at most "+f.Tag.Get("max"), "lower it")
	case v.CanInt():
		v.SetInt(int64(number))
	default:
		v.SetFloat(number)
	}
}

// parseBool takes YAML 1.1's words too, as Cast Agent does.
func parseBool(text string) (value, ok bool) {
	word := strings.ToLower(text)
	value = word == "true" || word == "yes" || word == "on"
	return value, value || word == "false" || word == "no" || word == "off"
}
