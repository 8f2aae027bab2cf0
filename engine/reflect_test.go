package engine_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func reflectionFiles(after string) map[string]string {
	return map[string]string{"memory/config.yaml": "memory:\n  reflection_model: openrouter/test/small\n" +
		"  categories: [Tastes]\n  max_per_category: 2\n  reflect_after: " + after}
}

// reflective notes each "likes-…" that it is told, among findings that must not be kept.
func reflective(r *fakemodel.Request) fakemodel.Reply {
	if r.Model != "test/small" {
		return fakemodel.Reply{Text: "Hello."}
	}
	findings := `{"text":"trivial","category":"tastes","relevance":0.2},{"text":"unasked","category":"gossip","relevance":1}`
	transcript, _, _ := strings.Cut(r.LastUser(), "<notes")
	for _, taste := range regexp.MustCompile(`likes-\w+`).FindAllString(transcript, -1) {
		findings += fmt.Sprintf(`,{"text":%q,"category":"tastes","relevance":0.9}`, taste)
	}
	return fakemodel.Reply{Text: "Here:\n```json\n[" + findings + "]\n```"}
}

func awaitNotes(t *testing.T, agent *ct.Agent, query, want string) {
	t.Helper()
	ct.Eventually(t, "the notes are "+want, func() bool { return noteTexts(agent, query) == want })
}

func TestAnIdleSessionIsReflectedOnOnce(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: reflective})
	agent.Say("likes-what_came_before_reflection_was_on")
	reflectAfter := func(idle string) {
		for name, text := range reflectionFiles(idle) {
			agent.Admin.Must(200, "PUT", "/admin/files/"+name, text)
		}
	}
	reflectAfter("1h")
	session := agent.Say("remember: likes-quince").Context
	agent.Send(ct.Message{Text: "likes-tea likes-jam", Context: session})
	ann := asUser("ann", "likes-rum")
	ann.Context = session
	agent.Send(ann)
	ct.Equal(t, "calls before the session is idle", len(agent.Model.Requests()), 4)

	agent.Restart()
	reflectAfter("20ms")
	awaitNotes(t, agent, "?principal=owner", "likes-jam|likes-tea|likes-quince")
	ct.Equal(t, "Ann's notes", noteTexts(agent, "?user=ann"), "likes-rum")
	ct.Contains(t, "the metrics", agent.Admin.Must(200, "GET", "/metrics", nil).Body,
		`cast_model_call_duration_seconds_count{model="openrouter/test/small",outcome="ok"} 2`)

	agent.Restart()
	agent.Send(ct.Message{Text: "likes-figs", Context: session})
	awaitNotes(t, agent, "?principal=owner", "likes-figs|likes-jam|likes-quince")
	ct.Equal(t, "calls in all", len(agent.Model.Requests()), 8)
}

func TestAFailedReflectionIsTriedAgain(t *testing.T) {
	var tries atomic.Int32
	agent := ct.Start(t, ct.Options{Files: reflectionFiles("10ms"), Script: func(r *fakemodel.Request) fakemodel.Reply {
		if r.Model == "test/small" && tries.Add(1) < 3 {
			return fakemodel.Reply{Text: "I would rather not."}
		}
		return reflective(r)
	}})
	agent.Say("likes-tea")
	awaitNotes(t, agent, "", "likes-tea")
}
