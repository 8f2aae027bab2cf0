package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// These bound the list of one server, which could otherwise go on for ever.
const (
	maxTools     = 10_000
	maxListBytes = 32 << 20
)

// bounded fails once the pages that it has passed to read are too large together.
func bounded(read reader) reader {
	size := 0
	return func(page json.RawMessage) (json.RawMessage, error) {
		if size += len(page); size > maxListBytes {
			return nil, fmt.Errorf("its list is larger than %d MiB", maxListBytes>>20)
		}
		return read(page)
	}
}

// listing is a server's tools, under its own names and in their order.
type listing struct {
	tools   []chat.ToolSpec
	skipped []string
}

func (l *listing) equal(other *listing) bool { return reflect.DeepEqual(l, other) }

func (c *connection) list() (*listing, error) {
	ctx, cancel := context.WithTimeout(c.alive, listTime)
	defer cancel()
	l := &listing{}
	_, err := c.ListTools(reading(ctx, bounded(l.addPage)), protocol.ListToolsRequest{})
	if err != nil && !errors.Is(err, protocol.ErrMethodNotFound) { // a server need not have tools
		return nil, err
	}
	slices.SortStableFunc(l.tools, func(a, b chat.ToolSpec) int { return cmp.Compare(a.Name, b.Name) })
	l.tools = slices.CompactFunc(l.tools, func(a, b chat.ToolSpec) bool { return a.Name == b.Name })
	return l, nil
}

type page struct {
	Tools      []jsonx.Raw `json:"tools"`
	NextCursor string      `json:"nextCursor,omitempty"`
}

type listedTool struct {
	Name        string    `json:"name"`
	Title       string    `json:"title,omitempty"`
	Description string    `json:"description,omitempty"`
	Schema      jsonx.Raw `json:"inputSchema"`
}

// addPage leaves the client only the tools that it must know: those with arguments to send as headers.
func (l *listing) addPage(result json.RawMessage) (json.RawMessage, error) {
	var all, known page
	if err := jsonx.Unmarshal(result, &all); err != nil {
		return nil, err
	}
	if len(l.tools)+len(l.skipped)+len(all.Tools) > maxTools {
		return nil, fmt.Errorf("it has more than %d tools", maxTools)
	}
	for _, raw := range all.Tools {
		tool, err := readTool(raw)
		if err != nil {
			l.skipped = append(l.skipped, fmt.Sprintf("%q: %v", tool.Name, err))
			continue
		}
		l.tools = append(l.tools, chat.ToolSpec{Name: tool.Name, Description: cmp.Or(tool.Description, tool.Title), Schema: tool.Schema})
		if bytes.Contains(tool.Schema, []byte("x-mcp-header")) {
			if raw, err = jsonx.Marshal(tool); err != nil {
				return nil, err
			}
			known.Tools = append(known.Tools, raw)
		}
	}
	known.NextCursor = all.NextCursor
	return jsonx.Marshal(known)
}

func readTool(raw jsonx.Raw) (tool listedTool, err error) {
	if err := jsonx.Unmarshal(raw, &tool); err != nil {
		return tool, err
	}
	if tool.Name == "" {
		return tool, errors.New("it has no name")
	}
	tool.Schema, err = objectSchema(tool.Schema)
	return tool, err
}

// objectSchema returns a valid schema of an object. It mends the slips that servers make at the root,
// and keeps the bytes of the rest.
func objectSchema(raw jsonx.Raw) (jsonx.Raw, error) {
	var root map[string]json.RawMessage
	if len(raw) > 0 && jsonx.Unmarshal(raw, &root) != nil {
		return nil, errors.New("its schema is not a JSON object")
	}
	if root == nil {
		root = map[string]json.RawMessage{}
	}
	switch kind := string(root["type"]); {
	case kind == "", kind == `""`, kind == "null", bytes.Contains(root["type"], []byte(`"object"`)):
		root["type"] = json.RawMessage(`"object"`)
	default:
		return nil, fmt.Errorf("its arguments have the type %s, and must be an object", kind)
	}
	if !bytes.HasPrefix(root["properties"], []byte("{")) {
		root["properties"] = json.RawMessage("{}")
	}
	if !bytes.HasPrefix(root["required"], []byte("[")) {
		delete(root, "required")
	}
	schema, err := json.Marshal(root) // this one sorts the keys, so equal schemas have equal bytes
	if err == nil {
		err = new(jsonschema.Schema).UnmarshalJSON(schema)
	}
	if err != nil {
		return nil, fmt.Errorf("its schema is not valid: %w", err)
	}
	return schema, nil
}
