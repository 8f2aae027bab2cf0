package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/providers"
)

// brain is an agent's model, with the prompt and the tools' schemas already encoded.
type brain struct {
	model providers.Model
	// config has the prompt and the tools, and nothing of an output schema.
	config providers.Config
	// window is the most tokens that the model takes, and overhead what the prompt and tools use of them.
	window, overhead int
}

func (a *Agent) newBrain(config providers.Config, outputSchema jsonx.Raw) (b brain, err error) {
	b = brain{config: config, window: a.engine.Providers.Window(config)}
	if config.Model == a.Config.Brain.Model {
		b.window = cmp.Or(a.Config.Brain.ContextWindow, b.window)
	}
	if outputSchema != nil {
		config.OutputSchema = outputSchema
		config.System += "\n\n" + demand(outputSchema)
	}
	b.overhead = textTokens(config.System)
	for _, tool := range config.Tools {
		b.overhead += framing + textTokens(tool.Name+tool.Description+string(tool.Schema))
	}
	b.model, err = a.engine.Providers.Model(config)
	return b, err
}

// brainIn returns the run's brain, given its agent's tools as they are now.
func (r *Run) brainIn(set *toolset) *brain {
	if r.brain != nil {
		return r.brain
	}
	return &set.brain
}

// prepareChild makes the child's brain.
func (r *Run) prepareChild(ctx context.Context) error {
	set, err := r.agent.tools(ctx)
	if err != nil {
		return err
	}
	a, config, schema := r.agent, set.config, r.agent.OutputSchema
	config.Tools = slices.DeleteFunc(slices.Clone(config.Tools), func(tool chat.ToolSpec) bool { return !r.allows(tool.Name) })
	if sub, is := a.Config.Agents[r.link.Agent]; is {
		config.System, schema = sub.Prompt, nil
		if r.allows(ReadSkillTool) {
			config.System = a.withSkills(sub.Prompt)
		}
	}
	b, err := a.newBrain(withModel(config, r.ownModel()), schema)
	r.brain = &b
	return err
}

// ownModel is the model that agent.yaml gives a child in place of the agent's, if any.
func (r *Run) ownModel() string {
	return cmp.Or(r.agent.Config.Agents[r.link.Agent].Model, r.agent.Branch(r.link.Branch).Model)
}

// withModel leaves out what was said of the agent's own model, if another is named.
func withModel(config providers.Config, model string) providers.Config {
	if model != "" && model != config.Model {
		config.Model, config.Fallbacks, config.Price = model, nil, nil
	}
	return config
}
