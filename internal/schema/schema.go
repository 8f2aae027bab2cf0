// Package schema compiles the JSON Schemas that operators, clients and MCP servers write.
package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// Compile returns a validator. It never fetches anything: a reference must point into the schema itself.
func Compile(raw jsonx.Raw) (*Validator, error) {
	var root map[string]any
	if jsonx.Unmarshal(raw, &root) != nil || root == nil {
		return nil, errors.New("it must be a JSON object")
	}
	patterns, err := checkSize(root)
	if err != nil {
		return nil, err
	}
	refs, err := checkReferences(root)
	if err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := schema.UnmarshalJSON(raw); err != nil {
		return nil, fmt.Errorf("a keyword has the wrong kind of value: %w", err)
	}
	// The validator refuses every value under a draft other than these two, however it is spelt.
	if strings.Contains(schema.Schema, "/draft-0") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = ""
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Validator{resolved, refs, patterns}, nil
}

// Validator checks values against one schema. It is safe for concurrent use.
type Validator struct {
	resolved *jsonschema.Resolved
	refs     *references
	patterns map[string]int
}

// Schema is the schema as it was read.
func (v *Validator) Schema() *jsonschema.Schema { return v.resolved.Schema() }

// Validate says how a decoded JSON value fails to match. One that would take long to check fails too.
func (v *Validator) Validate(value any) error {
	if w := (work{v.refs, v.patterns, maxSteps}); !w.fits(v.refs.root, value, 0) {
		return errors.New("the value is too large or too deeply nested to check against this schema")
	}
	return v.resolved.Validate(value)
}

// Explain words a failed validation for a model.
func Explain(err error) string {
	return strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(err.Error())
}
