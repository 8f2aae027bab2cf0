package providers

import (
	"testing"

	"github.com/cast-runtime/cast/internal/spec"
)

func TestTheDefinitionKnowsWhereAModelGoes(t *testing.T) {
	models := []string{"sonnet", "gpt5", "gpt5mini", "anthropic/claude", "openai/gpt", "gemini-2.5-pro"}
	for _, s := range services {
		models = append(models, s.name+"/a/b")
	}
	for _, model := range models {
		if s, _, err := route(model, nil); err != nil || s.name != spec.BuiltInProvider(model) {
			t.Errorf("%s is said to go to %s, and goes to %v (%v)", model, spec.BuiltInProvider(model), s, err)
		}
	}
}
