package engine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestListedSessionsGetTopics(t *testing.T) {
	var calls atomic.Int32
	answer := make(chan struct{})
	agent := ct.Start(t, ct.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
		if !strings.Contains(r.System, "topic") {
			return fakemodel.Reply{Text: "Hello."}
		}
		calls.Add(1)
		select {
		case <-answer:
		case <-r.Context.Done():
		}
		if r.LastUser() == "pie 0" {
			return fakemodel.Reply{Status: 400, Error: "no"}
		}
		return fakemodel.Reply{Text: "\"About " + r.LastUser() + ".\"\nI hope that helps."}
	}})
	for i := range 4 {
		agent.Say(fmt.Sprint("pie\n", i))
	}
	listed := func(field string) string {
		return agent.Admin.Must(200, "GET", "/admin/sessions", nil).Get("items.#." + field).Raw
	}
	ct.Equal(t, "calls before a list", calls.Load(), 0)
	ct.Eventually(t, "two calls wait", func() bool {
		ct.Equal(t, "titles meanwhile", listed("title"), `["pie 3","pie 2","pie 1","pie 0"]`)
		return calls.Load() >= 2
	})
	ct.Equal(t, "calls at once", calls.Load(), 2)

	close(answer)
	const topics = `["About pie 3","About pie 2","About pie 1","pie 0"]`
	ct.Eventually(t, "the topics come", func() bool { return listed("topic") == topics })
	agent.Restart()
	ct.Equal(t, "titles", listed("title"), topics)
	ct.Equal(t, "calls in all", calls.Load(), 4)
}

func TestALateTopicIsNotGivenToAnotherSessionWithTheSameID(t *testing.T) {
	answer := make(chan struct{})
	agent := ct.Start(t, ct.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
		if strings.Contains(r.System, "topic") {
			select {
			case <-answer:
			case <-r.Context.Done():
			}
		}
		return fakemodel.Reply{Text: "About " + r.LastUser()}
	}})
	topic := func() string { return adminGet(agent, "/sessions").Get("items.0.topic").Str }
	mustAnswer(agent, "s", "the first")
	topic()
	awaitRequests(t, agent, 2)
	agent.Admin.Must(204, "DELETE", "/admin/sessions/s", nil)
	mustAnswer(agent, "s", "the second")
	close(answer)
	ct.Eventually(t, "there is a topic", func() bool { return topic() != "" })
	ct.Equal(t, "the topic", topic(), "About the second")
}
