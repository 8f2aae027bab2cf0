package agent

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

func patched(before, patch string) (string, error) {
	tree, err := Tree{ConfigFile: {Data: []byte(before)}}.Patch(jsonx.Raw(patch))
	return string(tree[ConfigFile].Data), err
}

func TestPatchChangesOnlyWhatItMust(t *testing.T) {
	for _, c := range []struct{ name, before, patch, want string }{
		{"a value keeps its comment and spacing", "# top\n\nname:   a   # why\n\nversion: 1.10\n", `{"name":"b"}`, "# top\n\nname:   b   # why\n\nversion: 1.10\n"},
		{"quotes stay", "name: 'a'\ndescription: \"b\"\n", `{"name":"it's","description":"é\"x"}`, "name: 'it''s'\ndescription: \"é\\\"x\"\n"},
		{"a version stays text", "version: 1.9\n", `{"version":1.10}`, "version: \"1.10\"\n"},
		{"the same version is no change", "version: 1.10\nsandbox: {network: no}\n", `{"version":"1.10","sandbox":{"network":false}}`, "version: 1.10\nsandbox: {network: no}\n"},
		{"1.1 is not 1.10", "version: 1.10\n", `{"version":"1.1"}`, "version: \"1.1\"\n"},
		{"BOM and CRLF", "\ufeffname: é\r\nbrain:\r\n  model: a\r\n", `{"name":"x","brain":{"thinking":"low"}}`, "\ufeffname: x\r\nbrain:\r\n  model: a\r\n  thinking: low\r\n"},
		{"no final line break", "name: a", `{"description":"b"}`, "name: a\ndescription: b"},
		{"new sections follow the indentation", "brain:\n    model: a\n", `{"harness":{"limits":{"max_turns":5},"principles":["Be kind"]}}`, "brain:\n    model: a\nharness:\n    limits:\n        max_turns: 5\n    principles:\n        - Be kind\n"},
		{"removal", "name: a\n# about\ndescription: |\n  x\n\n  y\nversion: 1.0\n", `{"description":null}`, "name: a\n# about\nversion: 1.0\n"},
		{"the last member", "harness:\n  permissions: # who\n    # careful\n    bash: ask\n", `{"harness":{"permissions":{"bash":null}}}`, "harness:\n  permissions: {} # who\n    # careful\n"},
		{"a null gets members", "harness: # later\nname: a\n", `{"harness":{"permissions":{"*":"ask"}}}`, "harness: # later\n  permissions:\n    \"*\": ask\nname: a\n"},
		{"flow list", "tools:\n  builtin: [read, glob]  # few\n", `{"tools":{"builtin":["glob","bash"]}}`, "tools:\n  builtin: [glob, bash]  # few\n"},
		{"flow mapping", "harness: { permissions: {} }\n", `{"harness":{"permissions":{"bash":"ask"},"principles":["a, b"]}}`, "harness: { permissions: {bash: ask}, principles: [\"a, b\"] }\n"},
		{"flow list of many lines", "skills: [\n  a, # one\n  b, # two\n  c # three\n]\n", `{"skills":["a","c","d"]}`, "skills: [\n  a, # one\n  c, # three\n  d\n]\n"},
		{"block list", "skills:\n- a # one\n- b # two\n- c # three\n", `{"skills":["z","a","c"]}`, "skills:\n- z\n- a # one\n- c # three\n"},
		{"an item's member", "skills:\n  - name: a # one\n    path: b\n", `{"skills":[{"path":"c","name":"a"},{"name":"d","path":"e"}]}`, "skills:\n  - name: a # one\n    path: c\n  - name: d\n    path: e\n"},
		{"several lines of text", "description: a # note\nname: b\n", `{"description":"x\n\ny\n"}`, "description: | # note\n  x\n\n  y\nname: b\n"},
		{"text that would swallow a comment", "description: a\n  # note\n", `{"description":"x\ny"}`, "description: \"x\\ny\"\n  # note\n"},
		{"anchors stay", "name: &n a\ndescription: *n\nversion: 1.0\n", `{"version":"2.0"}`, "name: &n a\ndescription: *n\nversion: \"2.0\"\n"},
		{"an alias keeps its value", "name: &n a\ndescription: *n\n", `{"name":"b"}`, "name: &n b\ndescription: a\n"},
		{"a merged key is overridden", "x-a: &a {bash: ask}\nharness:\n  permissions:\n    <<: *a\n", `{"harness":{"permissions":{"bash":"deny"}}}`, "x-a: &a {bash: ask}\nharness:\n  permissions:\n    <<: *a\n    bash: deny\n"},
		{"the later version", "version: 1.0\nversion: 1.1\n", `{"version":"2.0"}`, "version: 1.0\nversion: \"2.0\"\n"},
		{"only comments", "# nothing yet\n", `{"name":"a"}`, "# nothing yet\nname: a\n"},
		{"JSON", "{\n  \"name\": \"a\"\n}\n", `{"version":"1.0"}`, "{\n  \"name\": \"a\",\n  \"version\": \"1.0\"\n}\n"},
		{"a pair as an item", "skills: [path: a, b]\n", `{"skills":[{"path":"a","name":"c"},"b"]}`, "skills: [{path: a, name: c}, b]\n"},
		{"text stays text", "name: a\n", `{"name":"x\nharness: {}","description":"no"}`, "name: |-\n  x\n  harness: {}\ndescription: \"no\"\n"},
	} {
		if got, err := patched(c.before, c.patch); err != nil || got != c.want {
			t.Errorf("%s:\n got %q, %v\nwant %q", c.name, got, err, c.want)
		}
	}
}

func TestPatchRefusesBadInput(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100)
	for _, patch := range []string{``, `[]`, `null`, `{"a":`, `{"a":1,"a":2}`, `{} {}`, deep} {
		if _, err := patched("name: a\n", patch); !fault.Is(err, fault.Invalid) {
			t.Errorf("%.20s: got %v", patch, err)
		}
	}
	for _, before := range []string{"- a\n", "a: [\n"} {
		if _, err := patched(before, `{"a":1}`); !fault.Is(err, fault.Invalid) {
			t.Errorf("%q: got %v", before, err)
		}
	}
}

// writer makes random YAML in the many ways that people write it.
type writer struct {
	*rand.Rand
	anchors, mappings []string
	count             int
}

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) comment() string {
	w.count++
	return w.pick("", "", fmt.Sprintf("  # c%d, 'é ]", w.count))
}

func (w *writer) keys() []string {
	var keys []string
	for _, i := range w.Perm(5)[:1+w.IntN(4)] {
		keys = append(keys, string(rune('a'+i)))
	}
	return keys
}

// anchored may give a value an anchor, which only later values can use.
func (w *writer) anchored(isMapping bool, value func() string) string {
	if w.IntN(6) > 0 {
		return value()
	}
	w.count++
	name := fmt.Sprint("n", w.count)
	text := " &" + name + value()
	w.anchors = append(w.anchors, name)
	if isMapping {
		w.mappings = append(w.mappings, name)
	}
	return text
}

func (w *writer) flow(depth int, pad string) string {
	kind := w.IntN(7)
	if kind == 0 && len(w.anchors) > 0 {
		return " *" + w.pick(w.anchors...)
	}
	if kind < 5 || depth == 0 {
		return w.anchored(false, func() string {
			return " " + w.pick("x", "two words", "日本語", "1", "0.5", "true", "null", "~", `"q\"# "`, "'it''s'", `""`, "!!str 1", "[]", "{}", "a#b")
		})
	}
	return w.anchored(kind == 5, func() string {
		var text strings.Builder
		lines, keys := w.IntN(3) == 0, w.keys()
		for i, key := range keys {
			if lines {
				text.WriteString(w.comment() + "\n" + pad + "  ")
			}
			if kind == 5 {
				text.WriteString(w.pick("", " ") + key + ":")
			}
			text.WriteString(w.flow(depth-1, pad+"  "))
			if i < len(keys)-1 || w.IntN(4) == 0 {
				text.WriteString(",")
			}
		}
		if lines && w.IntN(2) == 0 {
			text.WriteString(w.comment() + "\n" + pad + " ")
		}
		if kind == 5 {
			return " {" + text.String() + "}"
		}
		return " [" + text.String() + "]"
	})
}

// block writes what follows a colon or a dash.
func (w *writer) block(depth int, pad string, isItem bool) string {
	inner := pad + w.pick("  ", "    ")
	switch kind := w.IntN(10); {
	case kind < 2 && depth > 0 && isItem:
		return " " + strings.TrimLeft(w.mapping(depth-1, pad+"  ", false), " ")
	case kind < 3 && depth > 0:
		return w.anchored(true, func() string { return w.comment() + "\n" + w.mapping(depth-1, inner, true) })
	case kind < 5 && depth > 0:
		if !isItem && w.IntN(2) == 0 {
			inner = pad
		}
		return w.anchored(false, func() string {
			text := w.comment() + "\n"
			for range 1 + w.IntN(3) {
				text += inner + "-" + w.block(depth-1, inner, true)
			}
			return text
		})
	case kind == 5:
		return w.pick(
			w.comment()+"\n",
			" "+w.pick("|", ">-", "|+")+w.comment()+"\n"+inner+"one # two\n\n"+inner+" three\n"+w.pick("", "\n"),
			" one\n"+inner+"two\n",
			"\n"+inner+"'one\n"+inner+"two'\n",
		)
	}
	return w.flow(depth, pad) + w.comment() + "\n"
}

func (w *writer) mapping(depth int, pad string, spaced bool) string {
	var text strings.Builder
	if len(w.mappings) > 0 && w.IntN(4) == 0 {
		text.WriteString(pad + "<<: *" + w.pick(w.mappings...) + "\n")
	}
	for _, key := range w.keys() {
		if spaced {
			text.WriteString(w.pick("", "", "", "\n", pad+"# note\n"))
		}
		spaced = true
		text.WriteString(pad + w.pick(key, key, `"`+key+`"`) + ":" + w.block(depth, pad, false))
	}
	return text.String()
}

// change makes a random value, mostly by altering old.
func (w *writer) change(old any, depth int) any {
	switch old := old.(type) {
	case map[string]any:
		if w.IntN(8) > 0 {
			patch := map[string]any{}
			for _, key := range w.keys()[:1] {
				patch[key] = w.change(old[key], depth-1)
			}
			patch[w.keys()[0]] = w.change(nil, depth-1)
			return patch
		}
	case []any:
		list := []any{}
		for _, item := range old {
			list = append(list, [][]any{{item}, {item}, {}, {w.change(item, depth-1)}, {w.change(nil, depth-1), item}}[w.IntN(5)]...)
		}
		return list
	}
	switch kind := w.IntN(6); {
	case kind == 0:
		return nil
	case kind == 1 && depth > 0:
		return w.change(map[string]any{}, depth)
	case kind == 2 && depth > 0:
		return w.change([]any{"x", 2.5}, depth)
	case kind == 3:
		return []any{true, 7, -0.25}[w.IntN(3)]
	}
	return w.pick("y", "", " pad ", "a: b", "# no", "null", "1.10", "*x", "[,]", "it's", "l1\nl2", "l1\n\n l2\n", "\t\u2028😀", "- ", "<<", "---", "${A}")
}

func mergeValues(target, patch any) any {
	changes, ok := patch.(map[string]any)
	if !ok {
		return patch
	}
	merged, ok := target.(map[string]any)
	if !ok {
		merged = map[string]any{}
	}
	for key, change := range changes {
		if merged[key] = mergeValues(merged[key], change); change == nil {
			delete(merged, key)
		}
	}
	return merged
}

// valueOf reads YAML with the library alone, into the types that JSON has.
func valueOf(t *testing.T, text string) any {
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return asJSON(t, value)
}

func TestPatchAgreesWithMergingValues(t *testing.T) {
	for seed := range uint64(1500) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 1))}
		const frame = "# first\nkept:  'as it was'  # here\n"
		before := frame + w.mapping(3, "", true)
		if w.IntN(4) == 0 {
			before = strings.TrimSuffix(before, "\n")
		}
		newline := w.pick("\n", "\n", "\r\n")
		before = strings.ReplaceAll(before, "\n", newline)

		changes, ok := w.change(valueOf(t, before), 4).(map[string]any)
		if !ok {
			continue
		}
		patch, _ := json.Marshal(changes) // which sorts the keys
		after, err := patched(before, string(patch))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s\npatch %s", seed, err, before, patch)
		}
		if want := mergeValues(valueOf(t, before), asJSON(t, changes)); !reflect.DeepEqual(valueOf(t, after), want) {
			t.Fatalf("seed %d:\n%s\npatch %s\n%s", seed, before, patch, after)
		}
		if !strings.HasPrefix(unixLines(after), frame[:len(frame)-1]) || strings.Count(after, "\n") != strings.Count(after, newline) {
			t.Fatalf("seed %d: other lines changed:\n%q", seed, after)
		}
		if again, _ := patched(after, string(patch)); again != after {
			t.Fatalf("seed %d: patching twice changed more:\n%s\n%s", seed, after, again)
		}
	}
}

func asJSON(t *testing.T, value any) (decoded any) {
	data, err := jsonx.Marshal(value)
	if err == nil {
		err = jsonx.Unmarshal(data, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}
