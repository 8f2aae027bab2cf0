package agent

import (
	"fmt"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// MaxBranches is the most branches that one run can have.
const MaxBranches = 10

// What starts the branches. The third trigger, confidence, adds to Explicit.
const (
	Always   = "always"
	Explicit = "explicit"
)

// What picks the winner.
const (
	ByJudge    = "llm-judge"
	BySchema   = "schema"
	ByCriteria = "custom"
)

// The tools by which the model starts branches.
const (
	BranchTool     = "branch"
	ConfidenceTool = "report_confidence"
)

// Branching has a run try several ways at once, and keep the best.
type Branching struct {
	Enabled   bool      `yaml:"enabled" default:"true" doc:"Whether the rest applies."`
	Trigger   string    `yaml:"trigger" enum:"always explicit confidence" default:"explicit" doc:"Branch for every message, when the model asks to, or also when it reports low confidence."`
	Count     int       `yaml:"count" aka:"max_branches" min:"2" max:"10" default:"3" doc:"How many branches a run has, or at most when the model asks for them."`
	Threshold float64   `yaml:"confidence_threshold" aka:"threshold" min:"0" max:"1" default:"0.5" doc:"Confidence below this starts the branches."`
	Evaluator Evaluator `yaml:"evaluator" aka:"judge" doc:"What picks the winner."`
	Branches  []Branch  `yaml:"branches" doc:"What differs in the first branch, the second and so on."`
}

// Evaluator picks the winner among branches.
type Evaluator struct {
	Type   string    `yaml:"type,short" enum:"llm-judge schema custom" default:"llm-judge" doc:"A model's judgement, a JSON Schema, or a model that goes by your prompt."`
	Model  string    `yaml:"model" doc:"The model that judges, if not the agent's own."`
	Prompt string    `yaml:"prompt" aka:"criteria" doc:"What the custom judge goes by, or the name of a file that says it."`
	Schema jsonx.Raw `yaml:"schema" doc:"The JSON Schema for the schema evaluator, or the name of its file, if not the output schema."`
}

// Branch is what one branch has of its own.
type Branch struct {
	Model   string `yaml:"model,short" doc:"Its model, if not the agent's own."`
	Sandbox string `yaml:"sandbox" aka:"sandboxProvider" enum:"local docker e2b vercel cloudflare auto" doc:"Its sandbox's provider, if not the agent's own."`
}

// Branch returns the settings of a branch, counting from 1. Those of any other number are empty.
func (def *Definition) Branch(number int) Branch {
	if number < 1 || number > len(def.Branching.Branches) {
		return Branch{}
	}
	return def.Branching.Branches[number-1]
}

// BranchTools names the tools that the trigger gives the model.
func (def *Definition) BranchTools() []string {
	switch b := def.Config.Branching; {
	case b == nil || !b.Enabled || b.Trigger == Always:
		return nil
	case b.Trigger == Explicit:
		return []string{BranchTool}
	}
	return []string{BranchTool, ConfidenceTool}
}

func (def *Definition) loadBranching(d *document) {
	if def.Config.Branching == nil {
		return
	}
	b := *def.Config.Branching
	const at = "branching.evaluator"
	judge := &b.Evaluator
	if judge.Model != "" {
		d.checkModel(at+".model", judge.Model)
	}
	if judge.Prompt != "" {
		judge.Prompt = d.textOrFile(at+".prompt", judge.Prompt)
	} else if judge.Type == ByCriteria {
		d.fail(at+".prompt", "is missing", "say what makes one answer better than another")
	}
	if judge.Schema = d.schema(at+".schema", judge.Schema); judge.Type == BySchema && judge.Schema == nil && def.OutputSchema == nil {
		d.fail(at+".schema", "is missing", "give one here, or as brain.output_schema")
	}
	if len(b.Branches) > b.Count {
		d.fail("branching.branches", fmt.Sprintf("has %d entries, and count is %d", len(b.Branches), b.Count), "raise branching.count")
	}
	for i, branch := range b.Branches {
		at := item("branching.branches", i)
		if branch.Model != "" {
			d.checkModel(at+".model", branch.Model)
		}
		if branch.Sandbox != "" {
			def.checkSandboxProvider(d, at+".sandbox", branch.Sandbox)
		}
	}
	def.Branching = b
}

func (r reach) branching(b Branching) {
	r.model(b.Evaluator.Model)
	for _, branch := range b.Branches {
		r.model(branch.Model)
		r.sandboxProvider(branch.Sandbox)
	}
}

// moreBranches is a raised limit, since each branch has the turns of a whole run.
func moreBranches(from, to Branching) []Grant {
	if !to.Enabled || from.Enabled && to.Count <= from.Count && (to.Trigger != Always || from.Trigger == Always) {
		return nil
	}
	return []Grant{{"limit", "branching", fmt.Sprintf("lets a run have %d branches, with the trigger %s", to.Count, to.Trigger)}}
}
