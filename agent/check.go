package agent

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/net/http/httpguts"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/schema"
	"github.com/cast-runtime/cast/internal/spec"
)

// validName reports whether every provider takes name as a tool's.
func validName(name string) bool {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, odd) && (name[0] == '_' || unicode.IsLetter(rune(name[0])))
}

func (d *document) checkName(at, name string) {
	if !validName(name) {
		d.fail(at, quote(name)+" is not a usable name", "use up to 64 letters, digits, _ and -, starting with a letter")
	}
}

func (d *document) checkModel(at, model string) {
	if model == "" || strings.ContainsFunc(model, func(r rune) bool { return r <= ' ' || r > '~' }) {
		d.fail(at, quote(model)+" is not a model's id", "write it with no spaces or curly quotes, like openrouter/minimax/minimax-m2.5")
	}
}

// checkReferences finds what looks like a reference and would be sent as it is, such as ${env:KEY}.
func (d *document) checkReferences(at, text string) {
	if count := strings.Count(text, "${"); count > 0 && count != len(spec.References(text)) {
		d.fail(at, "has a ${ that is not a reference", "write ${NAME}, with only letters, digits and _ in the name")
	}
}

func (d *document) checkSecret(at, text string) {
	d.checkReferences(at, text)
	if text != "" && !strings.Contains(text, "${") {
		d.note(at, "is written out, so it goes into every snapshot and release", "store it as a secret, and write ${NAME}")
	}
}

// checkURL never quotes the address, which may hold a password.
func (d *document) checkURL(at, address string) {
	d.checkReferences(at, address)
	if strings.HasPrefix(address, "${") {
		return
	}
	filled, _ := spec.Expand(address, func(string) (string, error) { return "0", nil }) // 0 fits a host, a port or a path
	u, err := url.Parse(filled)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		d.fail(at, "is not an http or https address", "write it like https://example.com/path")
	}
}

func (d *document) checkHeaders(at string, headers map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		headers[name] = strings.TrimSpace(headers[name])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(headers[name]) {
			d.fail(join(at, name), "is not a valid header", "write a name with no spaces, and a value on one line")
		}
		d.checkReferences(join(at, name), headers[name])
	}
}

func (d *document) checkPaths(at string, paths *spec.Paths) {
	check := func(at string, folders []string) {
		for i, folder := range folders {
			if !path.IsAbs(folder) || strings.Contains(folder, "${") {
				d.fail(item(at, i), quote(folder)+" is not an absolute path", "write it out from /, like /srv/reports")
			}
			folders[i] = path.Clean(folder)
		}
	}
	check(at+".read", paths.Read)
	check(at+".write", paths.Write)
}

// schema returns the JSON Schema that a field holds, or that is in the JSON or YAML file that it names.
func (d *document) schema(at string, value jsonx.Raw) jsonx.Raw {
	if len(value) == 0 {
		return nil
	}
	if written := ""; jsonx.Unmarshal(value, &written) == nil {
		name, ok := d.file(at, written)
		if !ok {
			return nil
		}
		var bad *Invalid
		if value, bad = d.fileAsJSON(name, d.tree[name].Data); bad != nil {
			d.add(bad.Problems...)
			return nil
		}
	}
	const fix = "write one like {type: object, properties: {city: {type: string}}}"
	if value.Kind() != '{' {
		d.fail(at, "is not a JSON Schema", fix)
		return nil
	}
	compiled, err := schema.Compile(value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		keyword := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		d.fail(at, "has the wrong kind of value ("+wrong.Value+") under "+quote(keyword), "write numbers without quotes, and required as a list beside properties")
		return nil
	}
	if err != nil {
		d.fail(at, "is not a usable JSON Schema: "+err.Error(), fix)
		return nil
	}
	d.checkTypes(at, compiled.Schema())
	return value
}

// checkTypes finds a type such as str, which the validator takes and then matches to nothing.
func (d *document) checkTypes(at string, schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, name := range append([]string{schema.Type}, schema.Types...) {
		if name != "" && !slices.Contains(types, name) {
			d.fail(at, quote(name)+" is not a JSON Schema type", suggest(name, types))
		}
	}
	inner := slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf, schema.PrefixItems, []*jsonschema.Schema{schema.Items, schema.AdditionalProperties})
	for _, named := range []map[string]*jsonschema.Schema{schema.Properties, schema.Defs, schema.Definitions} {
		inner = slices.AppendSeq(inner, maps.Values(named))
	}
	for _, sub := range inner {
		d.checkTypes(at, sub)
	}
}

func (r *report) fileAsJSON(name string, data []byte) (jsonx.Raw, *Invalid) {
	// JSON has escapes that the YAML parser lacks, such as \/ and surrogate pairs.
	if text, bad := decodeText(name, data); bad == nil && len(text) <= maxYAMLSize && r.parsed <= maxTotalSize {
		if value := jsonx.Raw(text); value.Compact() == nil {
			r.parsed += len(text)
			return value, nil
		}
	}
	node, bad := r.parseFile(name, data)
	if bad != nil {
		return nil, bad
	}
	return appendJSON(nil, node), nil
}
