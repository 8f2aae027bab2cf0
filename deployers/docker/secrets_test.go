package docker_test

import (
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
)

func TestEveryPartsSecretsAreSent(t *testing.T) {
	t.Parallel()
	r := deploytest.NewRig(t, subject)
	for _, name := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "BILLING", "HOOK", "UNRELATED"} {
		r.Source.Admin.Must(204, "PUT", "/admin/secrets/"+name, "value-0123456789-of-"+name)
	}
	r.Source.Admin.Must(200, "PUT", "/admin/files/agent.yaml", `name: tester
brain: {model: echo}
agents:
  description: {description: Describes., model: anthropic-api/claude-test}
  prompt: {description: "Mentions ${UNRELATED}.", url: "http://127.0.0.1:1", token: "${BILLING}"}
branching:
  branches: [openai-api/gpt-test, echo]
  evaluator: {type: custom, prompt: "Prefer an answer that names ${UNRELATED} in it."}
webhooks: [{name: hook, secret: "${HOOK}", prompt: Look.}]
`)
	r.Release("1.2")
	_, admin := r.Connect(r.Deploy())
	ct.Equal(t, "the secrets", admin.Must(200, "GET", "/admin/secrets", nil).Get("items.#.name").Raw,
		`["ANTHROPIC_API_KEY","BILLING","HOOK","OPENAI_API_KEY"]`)
}
