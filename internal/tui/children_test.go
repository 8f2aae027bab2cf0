package tui

import (
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
)

func TestASubAgentsProgressIsShown(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{Config: asksToWrite + "agents: {scribe: {description: Writes}}\n", Script: casttest.Obedient})
	term := chatWith(t, agent, Options{})
	term.enters(`scribe {"task": "write {\"path\": \"a\", \"content\": \"1\"}"}`)
	term.sees("↳ scribe  turn 1 · write")

	term.until("the question", func() bool { return len(term.approvals) > 0 })
	agent.Admin.Must(200, "POST", "/admin/approvals/"+term.approvals[0].Approval, `{"approved": true}`)
	term.sees("↳ scribe  completed · 2 turns")
	casttest.Equal(t, "its lines", strings.Count(term.text(), "↳"), 1)
}
