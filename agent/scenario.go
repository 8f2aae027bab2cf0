package agent

import (
	"path"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// Every YAML file under ScenarioFolder is a scenario, except those under FixtureFolder.
const (
	ScenarioFolder = "tests/"
	FixtureFolder  = ScenarioFolder + "fixtures/"
)

// Scenario is a conversation to try the agent with, and what must come of it.
type Scenario struct {
	// Name is File without its folder and extension.
	Name, File string
	// Problems are why it cannot be run.
	Problems []Problem

	Description string            `yaml:"description" aka:"name title" doc:"What it checks, for its readers."`
	Workspace   string            `yaml:"workspace" aka:"fixtures" doc:"A folder of the agent's whose files the workspace starts with, like tests/fixtures/repo."`
	Files       map[string]string `yaml:"files" doc:"Further files for the workspace: the text of each, by its path."`
	JudgeModel  string            `yaml:"judge_model" doc:"The model that judges answers, if not the agent's own."`
	World
	Turns []Turn `yaml:"turns,required" aka:"steps messages conversation" doc:"a list like [{say: Hello, expect: {contains: [Hi]}}]"`

	// mentions are the places that name a tool.
	mentions []mention
}

// World says what happens to tool calls, in a whole scenario or in one turn.
type World struct {
	Stubs   []Stub   `yaml:"stubs" aka:"stub mocks" doc:"Results that stand in for tools."`
	Run     []string `yaml:"run" aka:"allow execute" doc:"Tools that really run, although they have side effects."`
	Approve []string `yaml:"approve" doc:"Tools whose calls are approved when they ask. Others are denied."`
}

// Turn is one message of a scenario.
type Turn struct {
	Say    string   `yaml:"say,required" aka:"user prompt input message" doc:"the user's message"`
	Attach []string `yaml:"attach" doc:"Files of the agent's to send with the message."`
	World
	Expect Expect `yaml:"expect" aka:"assert expected" doc:"What must be true once the agent has answered."`
}

// Expect is what must be true of a turn, besides that its run completes.
type Expect struct {
	Contains      []string  `yaml:"contains" aka:"includes text" doc:"Texts that the answer has, in any case."`
	NeverContains []string  `yaml:"never_contains" aka:"not_contains excludes" doc:"Texts that it does not have, in any case."`
	Matches       []string  `yaml:"matches" aka:"regex regexp pattern" doc:"Regular expressions that it matches."`
	NeverMatches  []string  `yaml:"never_matches" aka:"not_matches" doc:"Regular expressions that it does not match."`
	Schema        jsonx.Raw `yaml:"schema" aka:"json_schema output_schema" doc:"A JSON Schema that it matches, or the name of a file that holds one."`
	Calls         []Call    `yaml:"calls" aka:"tools tool_calls" doc:"Calls that the model makes and the permissions do not refuse."`
	NeverCalls    []Call    `yaml:"never_calls" aka:"not_calls" doc:"Calls that the model does not even attempt."`
	Asks          []Call    `yaml:"asks" doc:"Calls that wait for an approval."`
	MaxCost       *float64  `yaml:"max_cost" aka:"cost" min:"0" doc:"US dollars that the turn may cost."`
	MaxTokens     int       `yaml:"max_tokens,positive" aka:"tokens" doc:"Tokens that it may use, in and out."`
	Judge         string    `yaml:"judge" aka:"rubric" doc:"A statement about the answer, which a model must find true."`
}

// Call picks out calls of one tool.
type Call struct {
	Tool     string            `yaml:"tool,short,required" aka:"name" doc:"the tool's name"`
	With     jsonx.Raw         `yaml:"with" aka:"arguments args input" doc:"Arguments that the call has. It may have others."`
	Matching map[string]string `yaml:"matching" doc:"A regular expression for each of some arguments."`
}

// Stub is the result of the calls that it picks out.
type Stub struct {
	Call
	Result jsonx.Raw `yaml:"result" aka:"returns output response" doc:"Text, or any other value, which the model gets as JSON."`
	Error  string    `yaml:"error" doc:"The text of a failure, in place of a result."`
}

func isScenario(name string) bool {
	return strings.HasPrefix(name, ScenarioFolder) && !strings.HasPrefix(name, FixtureFolder) && isYAML(name)
}

// Scenarios returns the definition's scenarios in order of name. [Load] leaves them unread, so a broken one
// stops a release but not the agent. The caller must not change them.
func (def *Definition) Scenarios() []*Scenario {
	s := def.scenarios
	s.read.Do(func() {
		var parsed int
		for _, name := range def.Tree.Paths() {
			if isScenario(name) {
				s.all = append(s.all, def.Tree.scenario(name, &parsed))
			}
		}
	})
	return s.all
}

type scenarios struct {
	read sync.Once
	all  []*Scenario
}

// scenario reads one file. parsed is the YAML that has been read for all of them.
func (t Tree) scenario(file string, parsed *int) *Scenario {
	s := &Scenario{File: file, Name: strings.TrimSuffix(strings.TrimPrefix(file, ScenarioFolder), path.Ext(file))}
	r := report{parsed: *parsed}
	if d := r.open(t, file, s); d != nil {
		s.check(d)
	}
	s.Problems, *parsed = r.problems, r.parsed
	return s
}

// ScenarioYAML writes a scenario that is given as JSON.
func ScenarioYAML(scenario jsonx.Raw) ([]byte, error) {
	node, err := parsePatch(scenario)
	var data []byte
	if err == nil {
		data, err = patchYAML("", nil, node)
	}
	if err != nil { // its words are about patching a file
		return nil, fault.New(fault.Invalid, "the scenario would be larger than 1 MiB or deeper than %d levels, the limits for a YAML file", maxYAMLDepth)
	}
	return data, nil
}

// scenario lists the tools that a check really runs. They run with nobody watching, so any edit of such a
// scenario counts.
func (r reach) scenario(s *Scenario, file File) {
	run := append([]string(nil), s.Run...)
	for _, turn := range s.Turns {
		run = append(run, turn.Run...)
	}
	for _, tool := range run {
		r[Grant{"scenario", s.File, "really runs " + tool + ", and is new or changed"}] = string(file.Data)
	}
	r.model(s.JudgeModel)
}
