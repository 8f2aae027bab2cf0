package schema_test

import (
	"fmt"
	"slices"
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

func TestCommonPatternsFitInALargeSchemaAndALongAnswer(t *testing.T) {
	for pattern, text := range map[string]string{
		`^[A-Za-z0-9._%+-]{1,64}@[A-Za-z0-9.-]{1,255}\.[A-Za-z]{2,63}$`:                         "ada.lovelace@example.com",
		`^[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`:             "123e4567-e89b-42d3-a456-426614174000",
		`^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T(\d\d:){2}\d\d(\.\d{1,9})?(Z|[+-]\d{4})$`: "2026-02-28T12:00:00.123Z",
		`^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\w-]+(\.[\w-]+)*)?(\+[\w-]+(\.[\w-]+)*)?$`:          "1.10.0-rc.1+build.5",
		`^[a-z][a-z0-9-]{0,254}$`: strings.Repeat("a", 255),
		`^[\s\S]{1,255}$`:         strings.Repeat("a", 255),
	} {
		fields, row := make([]string, 100), map[string]any{}
		for i := range fields {
			fields[i], row[fmt.Sprint(i)] = fmt.Sprintf(`"%d":{"pattern":%q}`, i, pattern), text
		}
		compiled, err := schema.Compile([]byte(`{"items":{"properties":{` + strings.Join(fields, ",") + `}}}`))
		if err == nil {
			err = compiled.Validate(slices.Repeat([]any{row}, 30))
		}
		if err != nil {
			t.Errorf("%s: %.200v", pattern, err)
		}
	}
}

func TestALargePatternCountsAsWork(t *testing.T) {
	large, long := strings.Repeat(".{0,1000}", 20), strings.Repeat("a", 10_000)
	for raw, value := range map[string]any{
		`{"pattern":"^` + large + `"}`:               long,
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
