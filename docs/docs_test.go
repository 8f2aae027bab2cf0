// Package docs holds the manual against the product. The cast commands in it are checked in internal/cli.
package docs

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/server"
)

var (
	block = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// fileName is the comment that opens a YAML example of any file but agent.yaml.
	fileName = regexp.MustCompile(`^# (\S+\.yaml)\n`)
)

// manual returns each page's text by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../docs/*/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

func TestEachSettingIsListed(t *testing.T) {
	page, names := manual(t)["../docs/settings.md"], providers.Variables()
	for field := range reflect.TypeFor[server.Config]().Fields() {
		if name := field.Tag.Get("env"); name != "" {
			names = append(names, name)
		}
		row := "(?m)^\\| .*`" + field.Tag.Get("env") + "`.*`" + regexp.QuoteMeta(field.Tag.Get("envDefault")) + "`"
		if field.Tag.Get("envDefault") != "" && !regexp.MustCompile(row).MatchString(page) {
			t.Errorf("settings.md lacks the default of %s", field.Tag)
		}
	}
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("settings.md lacks %s", name)
		}
	}
}

type example struct{ page, text string }

func examples(t *testing.T, language string) (found []example) {
	for path, text := range manual(t) {
		for _, match := range block.FindAllStringSubmatch(text, -1) {
			if match[1] == language {
				found = append(found, example{path, match[2]})
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("there are no examples in %s", language)
	}
	return found
}

func TestJSONExamplesParse(t *testing.T) {
	for _, e := range examples(t, "json") {
		if !json.Valid([]byte(e.text)) {
			t.Errorf("%s: this is not JSON:\n%s", e.page, e.text)
		}
	}
}

// Each example is loaded as an edit of one agent, which has the files that the examples name.
func TestYAMLExamplesLoad(t *testing.T) {
	base := agent.Starter("echo")
	for _, name := range []string{"agents/scanner.md", "servers/notes/main.py", "tools/lookup.py"} {
		base[name] = agent.File{Data: []byte("Text.\n")}
	}
	for _, name := range []string{"mcp/github.yaml", "mcp/notes.yaml", "mcp/tickets.yaml"} {
		base[name] = agent.File{Data: []byte("url: https://example.com/mcp\n")}
	}
	base["tools/lookup.yaml"] = agent.File{Data: []byte("{name: lookup_order, description: Finds one., command: [echo]}\n")}
	base[agent.ConfigFile] = agent.File{Data: []byte("brain: {model: echo}\ntools: {mcp: [notes, tickets], custom: [tools/lookup.yaml]}\n")}
	before, err := agent.Load(base)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range examples(t, "yaml") {
		name, text := agent.ConfigFile, e.text
		if match := fileName.FindStringSubmatch(text); match != nil {
			name = match[1]
		} else if !strings.Contains(text, "brain:") {
			text += "brain: {model: echo}\n"
		}
		if err := load(t, before, name, text); err != nil {
			t.Errorf("%s: %v, in:\n%s", e.page, err, e.text)
		}
	}
}

func load(t *testing.T, before *agent.Definition, name, text string) error {
	if name == "~/.cast/config.yaml" {
		t.Setenv("CAST_HOME", t.TempDir())
		if err := os.WriteFile(filepath.Join(os.Getenv("CAST_HOME"), "config.yaml"), []byte(text), 0o600); err != nil {
			return err
		}
		_, err := home.Open(nil)
		return err
	}
	tree := maps.Clone(before.Tree)
	tree[name] = agent.File{Data: []byte(text)}
	_, err := before.Revise(tree)
	return err
}
