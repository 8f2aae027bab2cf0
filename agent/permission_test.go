package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/jsonx"
)

func withPermissions(levels, servers string) Tree {
	return agentWith(brain+"tools: {builtin: [bash, git_push], mcp: ["+servers+"]}\nharness: {permissions: {"+levels+"}}\n", "mcp/s.yaml", "command: s")
}

func TestPermission(t *testing.T) {
	for levels, want := range map[string][]Level{ // bash, git_push, recall, write (not listed), an MCP tool
		``:                                   {Allow, Ask, Allow, Deny, Deny},
		`"*": always-allow`:                  {Allow, Ask, Allow, Deny, Allow},
		`"*": ask`:                           {Ask, Ask, Ask, Deny, Ask},
		`"*": deny, bash: ask, mcp: ask`:     {Ask, Deny, Deny, Deny, Ask},
		`mcp: deny, search: always-allow`:    {Allow, Ask, Allow, Deny, Allow},
		`git_push: always-allow, write: ask`: {Allow, Allow, Allow, Deny, Deny},
	} {
		def := mustLoad(t, withPermissions(levels, "s"))
		got := []Level{def.Permission("bash", false), def.Permission("git_push", false), def.Permission("recall", false), def.Permission("write", false), def.Permission("search", true)}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", levels, got, want)
		}
	}
}

func TestAMisspeltPermissionNeverLeavesAToolAllowed(t *testing.T) {
	for _, c := range []struct{ levels, servers, want string }{
		{"bsah: deny", "", `did you mean "bash"?`},
		{"shell: ask", "", "leaves bash at always-allow"},
		{"git_*: deny", "", "cannot be a tool's name"},
		{"Bash: deny", "s", "leaves bash at always-allow"},
		{"rememberr: ask", "s", "leaves remember at always-allow"},
		{`"*": always-allow, mpc: deny`, "s", "leaves mcp at always-allow"},
		{"git_*: deny", "s", "cannot be a tool's name"},
	} {
		_, err := Load(withPermissions(c.levels, c.servers))
		refused(t, err, c.want)
	}
	mustLoad(t, withPermissions("write: deny, run: ask, create_issue: deny, mcp: deny", ""))
	def := mustLoad(t, withPermissions("bash: ask, hash: deny, search: ask, serch: deny", "s"))
	equal(t, def.UnmatchedPermissions([]string{"hash", "search"}), []string{"serch"})
}

func TestPermissionDiff(t *testing.T) {
	base := fullAgent()
	base["tools/lib/util.sh"] = File{Data: []byte("a")}
	from := mustLoad(t, base)
	for _, c := range []struct {
		patch, file, text string
		want              []string
	}{
		{patch: `{"description":"x","tools":{"builtin":["read"]},"harness":{"permissions":{"create_issue":"ask"},"limits":{"max_turns":3,"cost_per_day":1}}}`},
		{file: "instructions.md", text: "New."},
		{patch: `{"tools":{"builtin":["read","git_push"]}}`, want: []string{"tool git_push is new, at ask"}},
		{patch: `{"harness":{"permissions":{"bash":null,"mcp":"ask"}}}`, want: []string{"any MCP tool with no entry goes from deny to ask", "tool bash goes from ask to always-allow"}},
		{patch: `{"harness":{"permissions":{"delete_repo":"ask"}}}`, want: []string{"MCP tool delete_repo goes from deny to ask"}},
		{patch: `{"harness":{"limits":{"timeout":null,"cost_per_run":null}}}`, want: []string{"harness.limits.cost_per_run was 0.5, and is lifted", "harness.limits.timeout goes from 1m30s to 10m0s"}},
		{patch: `{"sandbox":{"network":null,"paths":{"write":["/srv/docs"]}}}`, want: []string{"MCP server github can use the network", "the sandbox can use the network", "the sandbox can write to /srv/docs"}},
		{patch: `{"providers":{"acme":{"base_url":"https://example.org"}},"brain":{"fallbacks":["xai/grok"]}}`, want: []string{"provider acme calls https://example.org", "the agent sends conversations to xai"}},
		{patch: `{"tools":{"git_remotes":{"origin":{"url":"https://example.org/a","token":"${T}"}}}}`, want: []string{"git remote origin is given ${T}", "git remote origin takes pushes at https://example.org/a"}},
		{patch: `{"repository":{"url":"https://ada:hunter2@example.org/a"}}`, want: []string{"the definition is said to be kept at https://ada:xxxxx@example.org/a"}},
		{patch: `{"repository":{"url":"https://hunter2@example.org/a"}}`, want: []string{"the definition is said to be kept at https://xxxxx@example.org/a"}},
		{patch: `{"providers":{"acme":{"base_url":"https://ada:hunter2@${HOST}/a@b"}}}`, want: []string{"provider acme is given ${HOST}", "provider acme calls https://ada:xxxxx@${HOST}/a@b"}},
		{patch: `{"providers":{"acme":{"base_url":"https://${T}@example.org"}}}`, want: []string{"provider acme is given ${T}", "provider acme calls https://${T}@example.org"}},
		{patch: `{"brain":{"price":{"input":0,"output":0}},"sandbox":{"cpus":8}}`, want: []string{"brain.price changes what the limits on cost count", "sandbox.cpus goes from 1 to 8"}},
		{file: "mcp/docs.yaml", text: "url: https://example.com/mcp\nauth: {token: '${GITHUB_TOKEN}'}", want: []string{"MCP server docs is given ${GITHUB_TOKEN}"}},
		{file: "mcp/github.yaml", text: "command: other\nenv: {TOKEN: hunter2}", want: []string{"MCP server github runs other", "MCP server github runs with a new value of TOKEN"}},
		{file: "tools/lookup.sh", text: "#!/bin/bash\n", want: []string{"tools/lookup.sh can be run, and is new or changed"}},
		{file: "tools/lib/util.sh", text: "b", want: []string{"tools/lib/util.sh can be run, and is new or changed"}},
		{file: "skills/triage/scripts/a.py", text: "b", want: []string{"skills/triage/scripts/a.py can be run, and is new or changed"}},
	} {
		tree, err := base.Patch(jsonx.Raw(c.patch))
		if c.file != "" {
			tree, err = base.With(c.file, files(c.file, c.text)[c.file])
		}
		equal(t, err, nil)
		var got []string
		for _, grant := range PermissionDiff(from, mustLoad(t, tree)) {
			got = append(got, grant.String())
		}
		equal(t, strings.Join(got, "\n"), strings.Join(c.want, "\n"))
	}
}

func TestPermissionDiffNamesWhoGetsTheConversation(t *testing.T) {
	const lab = "providers: {lab: {base_url: 'https://example.org'}}\n"
	with := func(model, more string) *Definition {
		return mustLoad(t, agentWith("brain: {model: "+model+"}\n"+more))
	}
	equal(t, len(PermissionDiff(with("sonnet", ""), with("openai/gpt", ""))), 0)
	equal(t, fmt.Sprint(PermissionDiff(with("sonnet", lab), with("lab/qwen", lab))), "[the agent sends conversations to lab]")
	equal(t, fmt.Sprint(PermissionDiff(with("lab/qwen", lab), with("lab/qwen", ""))), "[the agent sends conversations to openrouter]")
}

func TestPermissionDiffOfASubAgentsTools(t *testing.T) {
	with := func(tools string) *Definition {
		return mustLoad(t, agentWith(brain+"tools: {builtin: [read, bash]}\nagents: {scout: {description: Looks, tools: "+tools+"}}\n"))
	}
	equal(t, PermissionDiff(with("[read]"), with("[read, bash]")), []Grant{{"tool", "sub-agent scout", "can use bash"}})
	equal(t, slices.Contains(PermissionDiff(with("[read]"), with("null")), Grant{"tool", "sub-agent scout", "can use bash"}), true)
	equal(t, len(PermissionDiff(with("null"), with("[read]"))), 0)
}

func TestASecretAmongArgumentsIsPointedOut(t *testing.T) {
	def := mustLoad(t, agentWith(brain+"tools: {mcp: [s]}\n", "mcp/s.yaml", "command: s --key ${KEY}"))
	equal(t, strings.Contains(fmt.Sprint(def.Notices), "every other command can see"), true)
}
