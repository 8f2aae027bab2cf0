package agent

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// FuzzLoad puts a text in the place of one of a full agent's files. It is refused with a reason, or means the same
// when Windows has saved it.
func FuzzLoad(f *testing.F) {
	full := fullAgent()
	full["tests/a.yaml"] = File{Data: []byte("turns:\n- say: Hi\n  stubs: [{tool: read, result: {a: 1}}]\n  expect: {calls: [read], matches: [^H]}\n")}
	names := full.Paths()
	for i, name := range names {
		f.Add(uint8(i), string(full[name].Data))
	}
	f.Fuzz(func(t *testing.T, file uint8, text string) {
		name := names[int(file)%len(names)]
		load := func(text string) (any, error) {
			def, err := Load(full.Taking(Tree{name: {Data: []byte(text), Executable: full[name].Executable}}, []string{name}))
			if err != nil {
				return nil, err
			}
			if !def.ConfigJSON().IsValid() {
				t.Fatalf("its JSON is %s", def.ConfigJSON())
			}
			return []any{def.Config, def.Prompt, def.Skills, def.MCP, def.Custom, def.Memory, def.Notices, def.Scenarios()}, nil
		}
		plain, err := load(text)
		if err != nil && !fault.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		if saved, savedErr := load("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")); !reflect.DeepEqual(plain, saved) || (err == nil) != (savedErr == nil) {
			t.Fatalf("got %+v and %v, but from Windows %+v and %v", plain, err, saved, savedErr)
		}
	})
}

// FuzzPatch holds an edit of the text against a merge of the values.
func FuzzPatch(f *testing.F) {
	f.Add(string(fullAgent()[ConfigFile].Data), `{"tools":{"builtin":["bash"],"mcp":null},"brain":{"price":{"input":2}}}`)
	f.Add("? a\n: &x !!str b\nc: {d, e: , <<: {f: *x}}\ng: |+\n h\n\n", `{"a":[1],"c":{"d":1,"e":{},"f":null},"i":"j\nk"}`)
	f.Add("a: # one\r\n- 'b'\r\n-   c: [d,\r\n     e]\r\n", `{"a":["b",{"c":["d"]}],"f":{"g":"é"}}`)
	f.Fuzz(func(t *testing.T, config, patch string) {
		after, err := patched(config, patch)
		if err != nil {
			if fault.Is(err, fault.Internal) {
				t.Fatal(err)
			}
			return
		}
		value := func(node *yaml.Node, err error) (decoded any) {
			must(t, err)
			if jsonx.Unmarshal(appendJSON(nil, node), &decoded) != nil {
				t.Skip("it has a number that no float holds")
			}
			return decoded
		}
		want := mergeValues(value(parseMapping(ConfigFile, []byte(config))), value(parsePatch(jsonx.Raw(patch))))
		if got := value(parseMapping(ConfigFile, []byte(after))); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v, from\n%s", got, want, after)
		}
		if again, err := patched(after, patch); again != after {
			t.Fatalf("patching twice made %q of %q: %v", again, after, err)
		}
	})
}

// FuzzScenarioYAML checks that any text that is saved in a scenario is read back.
func FuzzScenarioYAML(f *testing.F) {
	for _, seed := range []string{"a: b", " l1\n\tl2\n\n", "- 'x' # \"y\"", "null", "\u2028\x7f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		key := fmt.Sprintf("%.100s", text) // YAML has no room for a long one
		want := map[string]any{"turns": []any{map[string]any{"say": text, "attach": []any{text}}}, "files": map[string]any{key: text}}
		given, _ := jsonx.Marshal(want)
		written, err := ScenarioYAML(given)
		must(t, err)
		if got := valueOf(t, string(written)); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q from\n%s", got, written)
		}
	})
}

// FuzzSkill checks that a description is read as the library wrote it, and that the body is kept whatever it holds.
func FuzzSkill(f *testing.F) {
	f.Add("Use it: when asked", "# Title\n---\nname: other\n---\n")
	f.Add("one\n---\n'two'", "")
	f.Fuzz(func(t *testing.T, description, body string) {
		want := strings.Join(strings.Fields(description), " ")
		if !isText(description+" "+body) || want == "" || len(want) > maxSkillDescription {
			return
		}
		front, err := yaml.Marshal(map[string]any{"name": "a", "description": &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: description}})
		must(t, err)
		var r report
		skill, _ := r.readSkill(files("s/SKILL.md", "---\n"+string(front)+"---\n"+body), "s")
		must(t, r.err())
		equal(t, skill, Skill{Name: "a", Description: want, Path: "s", Body: strings.TrimSpace(unixLines(body))})
	})
}
