package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/schema"
)

func TestUnusableSchemasAreRefused(t *testing.T) {
	doubling := `{"$ref":"#/$defs/0","$defs":{`
	for i := range 40 {
		doubling += fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]},`, i, i+1)
	}
	deep := strings.Repeat(`{"not":`, 65) + "{}" + strings.Repeat("}", 65)
	repeats := strings.Repeat(".{0,1000}", 51)
	for raw, want := range map[string]string{
		deep: "nests deeper",
		`{"items":{"pattern":"` + repeats + `"}}`:      "use maxLength",
		`{"patternProperties":{"` + repeats + `":{}}}`: "use maxLength",
		`"object"`:     "JSON object",
		`{"type":3}`:   "wrong kind of value",
		`{"$ref":"#"}`: "back to itself",
		`{"properties":{"a":{"anyOf":[{"not":{"$ref":"#/properties/a"}}]}}}`: "back to itself",
		`{"$ref":"other.json"}`:                     "into the schema itself",
		`{"$ref":"#/$defs/missing"}`:                "into the schema itself",
		`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`: "use $ref",
		`{"items":{"$id":"urn:inner","$ref":"#"}}`:  "only at its root",
		doubling + `"40":{"type":"string"}}}`:       "subschemas apply",
	} {
		if _, err := schema.Compile([]byte(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", raw, err, want)
		}
	}
}

func TestRecursiveSchemaOfAnOlderDraft(t *testing.T) {
	tree, err := schema.Compile([]byte(`{"$schema":"http://json-schema.org/draft-04/schema","type":"array","items":{"$ref":"#"}}`))
	if err != nil {
		t.Fatal(err)
	}
	if err := tree.Validate([]any{[]any{[]any{}}}); err != nil {
		t.Error(err)
	}
	if tree.Validate([]any{[]any{1.0}}) == nil {
		t.Error("a number passed for an array")
	}
}

func TestValidationIsBounded(t *testing.T) {
	forked, err := schema.Compile([]byte(`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if err := forked.Validate(make([]any, 20_000)); err != nil {
		t.Errorf("a long value: %v", err)
	}
	var deep any
	for range 60 {
		deep = []any{deep}
	}
	if err := forked.Validate(deep); err == nil || !strings.Contains(err.Error(), "too deeply nested") {
		t.Errorf("a value of 2^60 steps: %v", err)
	}
}

func TestALargePatternCountsAsWork(t *testing.T) {
	large, long := strings.Repeat(".{0,1000}", 20), strings.Repeat("a", 10_000)
	for raw, value := range map[string]any{
		`{"pattern":"` + large + `"}`:                long,
		`{"patternProperties":{"` + large + `":{}}}`: map[string]any{long: nil},
	} {
		compiled, err := schema.Compile([]byte(raw))
		if err != nil {
			t.Fatal(err)
		}
		if err := compiled.Validate(value); err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("%.30s: got %.80v", raw, err)
		}
	}
	usual, err := schema.Compile([]byte(`{"pattern":"^[A-Za-z0-9+/]*={0,2}$"}`))
	if err != nil {
		t.Fatal(err)
	}
	if err := usual.Validate(strings.Repeat(long, 100)); err != nil {
		t.Errorf("a megabyte of base64: %.80v", err)
	}
}
