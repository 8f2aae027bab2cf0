package agent

import (
	"fmt"
	"strings"
	"testing"
)

func TestMistakesInSubAgentsAndBranchingAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		"agents: {a: {}}": "agents.a.description: is missing",
		"tools: {builtin: [read]}\nagents: {read: {description: x}}":               "is the name of a tool",
		"tools: {builtin: [read]}\nagents: {a: {description: x, tools: [raed]}}":   `did you mean "read"`,
		"agents: {a: {description: x, tools: [bash]}}":                             "is not one of the agent's tools",
		"agents: {a: {description: x, instructions: agents/a.md}}":                 "is not one of the agent's files",
		"agents: {a: {description: x, url: example.com}}":                          "is not an http or https address",
		"agents: {a: {description: x, url: 'https://example.com', model: echo}}":   "is for a sub-agent with no url",
		"agents: {a: {description: x, token: '${T}'}}":                             "is for a sub-agent with a url",
		"branching: {count: 11}":                                                   "must be at most 10",
		"branching: {evaluator: custom}":                                           "branching.evaluator.prompt: is missing",
		"branching: {evaluator: schema}":                                           "branching.evaluator.schema: is missing",
		"branching: {count: 2, branches: [echo, echo, echo]}":                      "raise branching.count",
		"branching: {trigger: explicit}\nagents: {branch: {description: A tree.}}": "is the name of a tool",
	} {
		_, err := Load(agentWith(brain + config))
		refused(t, err, want)
	}
}

func TestASubAgentsInstructionsAreTextOrAFile(t *testing.T) {
	def := mustLoad(t, agentWith(brain+"agents: {a: {description: x, instructions: a.md}, b: {description: x, instructions: See a.md, tools: []}}", "a.md", "Scan.\n"))
	equal(t, []string{def.Config.Agents["a"].Prompt, def.Config.Agents["b"].Prompt}, []string{"Scan.", "See a.md"})
	equal(t, []bool{def.Has("a", "recall", false), def.Has("a", "b", false), def.Has("b", "recall", false)}, []bool{true, false, false})
}

func TestSubAgentsAndBranchesCountInAPermissionDiff(t *testing.T) {
	const before = brain + "tools: {builtin: [read, bash]}\nagents:\n  a: {description: x, tools: [read]}\n"
	to := mustLoad(t, agentWith(before+`  b: {description: x, url: "https://example.com", token: "${T}"}
  c: {description: x, model: openai-api/gpt}
branching: {trigger: always, branches: [{model: anthropic/claude, sandbox: e2b}]}`))
	grants := fmt.Sprint(PermissionDiff(mustLoad(t, agentWith(before)), to))
	for _, want := range []string{"tool b is new", "sub-agent b calls https://example.com", "is given ${T}", "to openai-api", "to openrouter", "to e2b", "3 branches"} {
		if !strings.Contains(grants, want) {
			t.Errorf("%s lacks %q", grants, want)
		}
	}
}
