package agent

import (
	"bytes"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// ConfigJSON is agent.yaml as it is written, with no defaults filled in: what a patch applies to.
func (def *Definition) ConfigJSON() jsonx.Raw {
	node, _ := new(report).parseFile(ConfigFile, def.Tree[ConfigFile].Data) // Load has parsed it
	retag(node, reflect.TypeFor[Config]())
	return appendJSON(nil, node)
}

// retag marks each scalar as what [Load] takes it for, so that a version of 1.10 is text in JSON too.
func retag(node *yaml.Node, t reflect.Type) {
	switch node = resolve(node); {
	case t == rawType || isNull(node):
	case t.Kind() == reflect.Pointer:
		retag(node, t.Elem())
	case node.Kind == yaml.ScalarNode && t.Kind() == reflect.String:
		node.Tag = "!!str"
	case node.Kind == yaml.ScalarNode && t.Kind() == reflect.Bool:
		if _, ok := parseBool(node.Value); ok {
			node.Tag = "!!bool"
		}
	case node.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice:
		for _, element := range node.Content {
			retag(element, t.Elem())
		}
	case node.Kind == yaml.MappingNode && t.Kind() == reflect.Map:
		for _, p := range members(node, nil) {
			retag(p.value, t.Elem())
		}
	case node.Kind == yaml.MappingNode && t.Kind() == reflect.Struct:
		values := byName(node)
		for _, f := range fieldsOf(t) {
			if value := values[f.key]; value != nil {
				retag(value, f.Type)
			}
		}
	}
}

func byName(mapping *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for _, p := range members(mapping, nil) {
		values[p.name] = p.value
	}
	return values
}

// same reports whether two values are equal as JSON.
func same(a, b *yaml.Node) bool {
	switch a, b = resolve(a), resolve(b); {
	case a == b:
		return true
	case a.Kind != b.Kind:
		return false
	case a.Kind == yaml.MappingNode:
		return maps.EqualFunc(byName(a), byName(b), same)
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, same)
	}
	return bytes.Equal(appendScalar(nil, a), appendScalar(nil, b))
}

// readJSON reads the next value, keeping the order of members and the digits of numbers.
func readJSON(decoder *jsontext.Decoder) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()} // with no tag, its text gives its type
	switch token.Kind() {
	case '"':
		node.Tag = "!!str"
		return node, nil
	case '{':
		node = &yaml.Node{Kind: yaml.MappingNode}
	case '[':
		node = &yaml.Node{Kind: yaml.SequenceNode}
	default:
		return node, nil
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		child, err := readJSON(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = decoder.ReadToken()
	return node, err
}

// appendJSON writes a value as JSON, in the order that it was written.
func appendJSON(dst []byte, node *yaml.Node) []byte {
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		dst = append(dst, '{')
		for i, p := range members(node, nil) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(append(jsonx.AppendString(dst, p.name), ':'), p.value)
		}
		return append(dst, '}')
	case yaml.SequenceNode:
		dst = append(dst, '[')
		for i, item := range node.Content {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, item)
		}
		return append(dst, ']')
	default:
		return appendScalar(dst, node)
	}
}

func appendScalar(dst []byte, node *yaml.Node) []byte {
	switch node.ShortTag() {
	case "!!null":
		return append(dst, "null"...)
	case "!!bool":
		value, _ := parseBool(node.Value)
		return strconv.AppendBool(dst, value)
	case "!!int", "!!float":
		var number float64
		if node.Decode(&number) != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			break
		}
		if jsonx.Raw(node.Value).IsValid() {
			return append(dst, node.Value...)
		}
		return strconv.AppendFloat(dst, number, 'f', -1, 64)
	}
	return jsonx.AppendString(dst, node.Value)
}
