package agent

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

const brain = "brain: {model: echo}\n"

// files makes a tree of names and texts. A text that starts with #! is executable.
func files(pairs ...string) Tree {
	tree := Tree{}
	for pair := range slices.Chunk(pairs, 2) {
		tree[pair[0]] = File{Data: []byte(pair[1]), Executable: strings.HasPrefix(pair[1], "#!")}
	}
	return tree
}

func agentWith(config string, pairs ...string) Tree {
	return files(append([]string{ConfigFile, config, "instructions.md", "Help."}, pairs...)...)
}

func mustLoad(t testing.TB, tree Tree) *Definition {
	t.Helper()
	def, err := Load(tree)
	if err != nil {
		t.Fatal(err)
	}
	return def
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil || fault.Of(err).Kind == fault.Internal {
		t.Errorf("got %v, want a fault that says %q", err, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(fault.Of(err).Message, part) {
			t.Errorf("%q does not say %q", fault.Of(err).Message, part)
		}
	}
}

func fullAgent() Tree {
	return files(ConfigFile, `name: support
version: 1.10
description: Répond aux clients.
repository: {url: "https://example.com/acme/support.git", branch: main}
brain:
  model: acme/large
  fallbacks: [echo]
  temperature: 0
  thinking: low
  output_schema: answer.json
  price: {input: 1, output: 2.5, cache_read: 0.1}
harness:
  permissions: {bash: ask, create_issue: always-allow, mcp: deny}
  principles: [Be concise]
  limits: {timeout: 90s, cost_per_run: 0.5}
tools:
  builtin: [read, glob, bash]
  mcp: [{server: github, config: mcp/github.yaml}, docs]
  custom: [tools/lookup.yaml, {path: tools/weather.yaml}]
skills: [{name: triage, path: skills/triage}]
sandbox: {provider: local, network: false, paths: {read: [/srv/docs/]}}
providers:
  acme: {base_url: "http://localhost:8000/v1", api_key: "${ACME_KEY}"}
`,
		"instructions.md", "Aide.\n\nSois bref.\n",
		"answer.json", `{"type": "object", "title": "a\/b"}`,
		"mcp/github.yaml", "command: npx\u00a0-y 'my server'\nargs: [--port, 80]\nenv:\n  TOKEN: ${GITHUB_TOKEN}\n",
		"mcp/docs.yaml", "url: https://example.com/mcp\nauth:\n  token: ${DOCS}\ntimeout: 5s\n",
		"tools/lookup.yaml", "name: lookup\ndescription: Finds an order.\ncommand: tools/lookup.sh\n",
		"tools/lookup.sh", "#!/bin/sh\n",
		"tools/weather.yaml", "name: weather\ndescription: Tells it.\nparameters:\n  type: object\n  properties: {city: {type: string}}\nrequest:\n  url: https://example.com/{city}?k=${KEY}\n",
		"skills/triage/SKILL.md", "---\nname: other\ndescription: >\n  Sorts\n  tickets.\n---\n\n# Steps\n",
		"skills/refund/SKILL.md", "---\ndescription: Use when: money is owed\nallowed-tools: bash\n---\nPay.\n",
		memoryFile, "memory:\n  max_per_category: 5\n",
	)
}

func TestLoadReadsEverything(t *testing.T) {
	def := mustLoad(t, fullAgent())
	equal(t, def.Notices, nil)
	equal(t, def.Config.Version, "1.10")
	equal(t, def.Prompt, "Aide.\n\nSois bref.\n\n## Principles\n\n- Be concise")
	equal(t, *def.Config.Brain.Temperature, 0)
	equal(t, *def.Config.Brain.Price, spec.Price{Input: 1, Output: 2.5, CacheRead: 0.1, CacheWrite: 1})
	equal(t, def.Config.Harness.Limits, Limits{MaxTurns: 40, Timeout: 90 * time.Second, CostPerRun: 0.5})
	equal(t, def.Config.Sandbox, Sandbox{Provider: "local", Paths: spec.Paths{Read: []string{"/srv/docs"}}, Idle: 5 * time.Minute, MemoryMiB: 2048, CPUs: 1, Processes: 512})
	equal(t, string(def.OutputSchema), `{"type":"object","title":"a\/b"}`)
	equal(t, def.Providers, []spec.Provider{{Name: "acme", BaseURL: "http://localhost:8000/v1", APIKey: "${ACME_KEY}"}})
	equal(t, def.MCP, []spec.MCPServer{
		{Name: "github", Command: &spec.Command{Args: []string{"npx", "-y", "my server", "--port", "80"}, Env: map[string]string{"TOKEN": "${GITHUB_TOKEN}"}}},
		{Name: "docs", URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": "Bearer ${DOCS}"}, Timeout: 5 * time.Second},
	})
	equal(t, def.Custom, []spec.CustomTool{
		{Name: "lookup", Description: "Finds an order.", Schema: jsonx.Raw(`{"type":"object","properties":{}}`), Command: &spec.Command{Args: []string{"tools/lookup.sh"}}},
		{
			Name: "weather", Description: "Tells it.", Schema: jsonx.Raw(`{"type":"object","properties":{"city":{"type":"string"}}}`),
			Request: &spec.Request{Method: "GET", URL: "https://example.com/{city}?k=${KEY}"},
		},
	})
	equal(t, def.Skills, []Skill{{"triage", "Sorts tickets.", "skills/triage", "# Steps"}, {"refund", "Use when: money is owed", "skills/refund", "Pay."}})
	equal(t, def.Memory, MemoryConfig{Enabled: true, Reflect: true, ReflectAfter: 5 * time.Minute, MaxPerCategory: 5, RelevanceThreshold: 0.7})
}

func TestStarterHasTheDefaults(t *testing.T) {
	def := mustLoad(t, Starter("ollama/qwen3:8b"))
	equal(t, def.Notices, nil)
	equal(t, def.Config.Brain.Model, "ollama/qwen3:8b")
	equal(t, def.Config.Tools.Builtin, []string{"read", "glob"})
	bare := mustLoad(t, agentWith(brain))
	equal(t, def.Config.Harness.Limits, bare.Config.Harness.Limits)
	equal(t, bare.Config.Sandbox, Sandbox{Provider: "local", Network: true, Idle: 5 * time.Minute, MemoryMiB: 2048, CPUs: 1, Processes: 512})
	equal(t, []bool{bare.Memory.Enabled, bare.Memory.Reflect}, []bool{true, false})
}

func TestFilesLoadHoweverTheyWereSaved(t *testing.T) {
	want := mustLoad(t, fullAgent())
	for name, save := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"BOM":              func(s string) string { return byteOrderMark + s },
		"no last newline":  func(s string) string { return strings.TrimSuffix(s, "\n") },
		"blank lines over": func(s string) string { return "\n\n" + s },
		"UTF-16": func(s string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune(byteOrderMark + s)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fullAgent()
			for path, file := range tree {
				tree[path] = File{Data: []byte(save(string(file.Data))), Executable: file.Executable}
			}
			got := mustLoad(t, tree)
			got.Tree, got.Revision = want.Tree, want.Revision
			equal(t, got, want)
		})
	}
}

func TestVersionIsText(t *testing.T) {
	for written, want := range map[string]string{
		"version: 1.10": "1.10", "version: !!float 1.10": "1.10", "version: |+\n  1.4.5\n": "1.4.5", "x-v: &v 2.0\nversion: *v": "2.0",
		"version: 1.0\nversion: 1.1": "1.1", "version:": "1.0", `version: ""`: "1.0", "version: !!null x": "1.0", "version: yes": "yes",
	} {
		equal(t, mustLoad(t, agentWith(brain+written+"\n")).Config.Version, want)
	}
}

func TestCastAgentFolderLoads(t *testing.T) {
	def := mustLoad(t, agentWith(`name: mail
version: '1.0'
brain:
  model: openrouter/minimax/minimax-m2.5
  model_override: null
  instructions_file: instructions.md
harness:
  permissions: {}
  principles: null
tools:
  builtin:
  - bash
  mcp:
  - server: gmail
    config: mcp/gmail.yaml
  - files
  custom:
  - helper
  - path: tools/sort.py
runtime:
  python_version: '3.11'
  requirements: []
skills:
- name: triage
  description: Sorts mail
  path: skills/triage
  source: {type: github, repo: acme/skills}
`,
		"mcp/gmail.yaml", "server: gmail\nversion: 1.0.0\nauth:\n  type: oauth\n  credentials_path: ~/.cast/vault/mail/gmail-oauth.json\nscopes: []\n",
		"mcp/files.yaml", "command: [server]\nargs: null\nenv: {TOKEN: $TOKEN, DEBUG: true}\n",
		"skills/triage/SKILL.md", "---\nname: triage\ndescription: Sorts mail\n---\nSort.\n",
		memoryFile, "memory:\n  enabled: yes\n  categories: [learned]\n  recency_count: 3\n  reflection_model: null\n",
	))
	equal(t, def.MCP, []spec.MCPServer{{Name: "files", Command: &spec.Command{Args: []string{"server"}, Env: map[string]string{"TOKEN": "${TOKEN}", "DEBUG": "true"}}}})
	notices := strings.Join(def.Notices, "\n")
	for _, want := range []string{"agent.yaml:20: runtime: has no effect here", `"tools/sort.py" is a Python module`, `"helper" is a Python module`, "mcp/gmail.yaml: has no command or url"} {
		if strings.Count(notices, want) != 1 {
			t.Errorf("want %q once in\n%s", want, notices)
		}
	}
	if strings.Contains(notices, "model_override") {
		t.Errorf("a null needs no notice:\n%s", notices)
	}
}

func TestProblemsNameTheLineCauseAndFix(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for _, c := range []struct{ config, want string }{
		{"", "agent.yaml: brain.model: is missing"},
		{"- a\n", "agent.yaml:1: must be a mapping, not a list"},
		{"hello\n", "agent.yaml:1: must be a mapping"},
		{brain + "tools: [read]\n", "agent.yaml:2: tools: must be a mapping, not a list; put its values under these keys: builtin, mcp, custom"},
		{brain + "model: echo\n", "agent.yaml:2: model: is not a known key; it belongs at brain.model"},
		{brain + "permissions: {}\n", "it belongs at harness.permissions"},
		{brain + "memory: {enabled: true}\n", "memory is set in memory/config.yaml"},
		{brain + "harness:\n  limits:\n    max_trns: 3\n", `agent.yaml:4: harness.limits.max_trns: is not a known key; did you mean "max_turns"?`},
		{brain + "harness: {permissions: {bash: allow}}\n", `harness.permissions.bash: "allow" is not allowed; use one of: always-allow, ask, deny`},
		{brain + "harness: {permissions: {bash:deny}}\n", "has no value"},
		{brain + "harness: {}\nharness: {}\n", "agent.yaml:3: harness: is also set on line 2"},
		{brain + "harness: {limits: {timeout: 600}}\n", "like 90s"},
		{brain + "harness: {limits: {cost_per_day: 0}}\n", "must be above 0"},
		{brain + "harness: {limits: {cost_per_day: .nan}}\n", "is not a number"},
		{brain + "harness: {limits: {tokens_per_run: 20.000}}\n", "is not a whole number"},
		{brain + "harness:\n  principles:\n    - Note: be kind\n", "agent.yaml:4: harness.principles[0]: must be a single value"},
		{brain + "tools:\n  builtin:\n    - read\n    - bsah\n", `agent.yaml:5: tools.builtin[1]: "bsah" is not a built-in tool; did you mean "bash"?`},
		{brain + "sandbox: {provider: podman}\n", `sandbox.provider: "podman" is not allowed`},
		{brain + "sandbox: podman\n", `sandbox.provider: "podman" is not allowed`},
		{brain + "sandbox: {provider: cloudflare, network: false}\n", `sandbox.provider: cannot keep a sandbox off the network`},
		{brain + "sandbox: {provider: docker, paths: {read: [/srv]}}\n", `sandbox.provider: cannot reach the server's folders`},
		{brain + "sandbox: {network: none}\n", "neither true nor false"},
		{brain + "sandbox: {paths: {read: [~/x]}}\n", "not an absolute path"},
		{brain + "providers: {a: {base_url: 'localhost:80'}}\n", "not an http or https address"},
		{brain + "providers: {a: {base_url: 'http://a', api_key: '${env:K}'}}\n", "not a reference"},
		{brain + "skills: [gone]\n", `"skills/gone/SKILL.md" is not one of the agent's files`},
		{"brain: {model: “echo”}\n", "curly quotes"},
		{"brain: {model: echo, temperature: 3}\n", "must be at most 2"},
		{"brain: {model: echo, instructions_file: instruction.md}\n", `did you mean "instructions.md"?`},
		{"brain: {model: echo, instructions_file: ../x.md}\n", "inside the agent's folder"},
		{"brain: {model: echo, output_schema: {type: str}}\n", `"str" is not a JSON Schema type`},
		{"brain: {model: echo, output_schema: {$ref: 'https://example.com/s'}}\n", "not a usable JSON Schema"},
		{"name: a\nbrain:\n  model: echo\n\tthinking: low\n", "agent.yaml:4: is not valid YAML"},
		{"name: a\nbrain:\n  model: echo\n  thinking: low\n tools: {}\n", "agent.yaml:5: is not valid YAML"},
		{brain + "a: {b: ${C}}\n", "put a reference in quotes"},
		{brain + "harness:\n  permissions:\n    *: ask\n", `agent.yaml:4: is not valid YAML`},
		{brain + "name: caf\xe9\n", "agent.yaml:2: is not UTF-8 text"},
		{"name:\u00a0a\n" + brain, "line 1 has a no-break space"},
		{"```yaml\n" + brain + "```\n", "remove the ``` lines"},
		{"brain: {model: echo, output_schema: {properties: {a: {minimum: '1'}}}}\n", `wrong kind of value (string) under "minimum"`},
		{brain + "---\nname: a\n", "a second YAML document"},
		{brain + bomb, "through its aliases"},
		{brain + "x-a: &a [*a]\n", "nests deeper"},
		{brain + "x-a: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "nests deeper"},
		{brain + strings.Repeat("#\n", 1<<20), "larger than 1 MiB"},
	} {
		_, err := Load(agentWith(c.config))
		refused(t, err, c.want)
		if bad, ok := errors.AsType[*Invalid](err); !ok || len(bad.Problems) != 1 || bad.Problems[0].Fix == "" {
			t.Errorf("want one problem with a fix, got %v", err)
		}
	}
	_, err := Load(files("agent.yml", brain))
	refused(t, err, "rename agent.yml to agent.yaml")
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, err := Load(agentWith("nme: a\nbrain: {}\ntools: {builtin: [x], custom: [tools/a.yaml]}\n", "tools/a.yaml", "name: a\ncommand: a\n", memoryFile, "enabled: true\n"))
	refused(t, err, "nme", "brain.model", "tools.builtin[0]", "tools/a.yaml: description: is missing", "it belongs at memory.enabled")
}

func TestBadCustomTools(t *testing.T) {
	const head = "name: t\ndescription: d\n"
	for file, want := range map[string]string{
		head:                                                   "command: is missing",
		head + "command: a | b":                                "no shell reads it",
		head + "command: a 'b":                                 "close its quotes",
		head + "command: ./gone.sh":                            "not one of the agent's files",
		head + "command: ../up.sh":                             "inside the agent's folder",
		head + "command: ./instructions.md":                    "not executable",
		head + "command: a\nschema: {}":                        `did you mean "parameters"?`,
		head + "command: a\nparameters: {a: {}}":               "must describe an object",
		head + "command: a\nrequest: {url: 'http://a'}":        "cannot go with a command",
		head + "request: {url: 'https://{host}/a'}":            "choose the host",
		head + "request: {url: '${BASE}{x}'}":                  "choose the host",
		head + "request: {url: 'https://a/{id}'}":              "not one of the tool's parameters",
		head + "request: {url: 'http://a', headers: {a b: c}}": "not a valid header",
		"name: remember\ndescription: d\ncommand: a":           "is taken",
		"name: my tool\ndescription: d\ncommand: a":            "not a usable name",
	} {
		_, err := Load(agentWith(brain+"tools: {custom: [tools/t.yaml]}\n", "tools/t.yaml", file))
		refused(t, err, "tools/t.yaml", want)
	}
}

func TestBrokenMCPFileIsSkippedButNotAcceptedAsAnEdit(t *testing.T) {
	const config = brain + "tools: {mcp: [good, bad]}\n"
	sound := mustLoad(t, agentWith(config, "mcp/good.yaml", "command: a", "mcp/bad.yaml", "command: b"))
	for file, want := range map[string]string{
		"command: [":                  "not valid YAML",
		"":                            "has no command or url",
		"comand: a":                   `did you mean "command"?`,
		"command: a\nurl: http://b":   "cannot go with a command",
		"url: http://b\nenv: {A: b}":  "is for a server with a command",
		"url: ftp://b":                "not an http or https address",
		"command: a\nenv: {A: '${}'}": "not a reference",
	} {
		tree := agentWith(config, "mcp/good.yaml", "command: a", "mcp/bad.yaml", file)
		def := mustLoad(t, tree)
		if len(def.MCP) != 1 || len(def.Notices) != 1 || !strings.Contains(def.Notices[0], "is skipped") {
			t.Errorf("%q: got %+v and %q", file, def.MCP, def.Notices)
		}
		_, err := sound.Revise(tree)
		refused(t, err, "mcp/bad.yaml", want)
		tree["instructions.md"] = File{Data: []byte("Another edit.")}
		if _, err := def.Revise(tree); err != nil {
			t.Errorf("an old problem blocks a new edit: %v", err)
		}
	}
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	var schema jsonschema.Schema
	if err := schema.UnmarshalJSON(Schema()); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, tree := range []Tree{fullAgent(), Starter("echo"), agentWith(brain + "sandbox: {network: no}\nskills:\nx-a: 1\n")} {
		if err := resolved.Validate(asJSON(t, mustLoad(t, tree).ConfigJSON())); err != nil {
			t.Error(err)
		}
	}
	for _, config := range []string{"name: a", brain + "model: a", brain + "tools: {builtin: [x]}", brain + "harness: {permissions: {a: b}}", brain + "harness: {limits: {max_turns: 0}}"} {
		if resolved.Validate(valueOf(t, config)) == nil {
			t.Errorf("the schema takes %q", config)
		}
	}
}

func TestConfigJSONIsAsWritten(t *testing.T) {
	def := mustLoad(t, agentWith("version: 1.10\n"+brain+"harness: {limits: {max_turns: 1_000}}\nsandbox: {network: off}\n"))
	equal(t, string(def.ConfigJSON()), `{"version":"1.10","brain":{"model":"echo"},"harness":{"limits":{"max_turns":1000}},"sandbox":{"network":false}}`)
	tree, err := def.Tree.Patch(def.ConfigJSON())
	equal(t, err, nil)
	equal(t, tree.Revision(), def.Revision)
}

func TestAnEmptyListTurnsNoSectionOn(t *testing.T) {
	config := mustLoad(t, agentWith("brain: {model: echo, price: []}\ncomposite: []\nbranching: []\nchat: {slack: []}\n")).Config
	equal(t, config, mustLoad(t, agentWith(brain)).Config)
}

func TestSwitchingABrokenMCPServerNamesItsFile(t *testing.T) {
	def := mustLoad(t, agentWith(brain+"tools: {mcp: [s]}\n", "mcp/s.yaml", "command: ["))
	_, err := def.SwitchMCPServer("s", false)
	refused(t, err, "mcp/s.yaml:1: is not valid YAML")
}
