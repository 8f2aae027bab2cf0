package openai_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sashabaranov/go-openai"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// witness is a model that numbers its answers, and remembers what it was last shown.
type witness struct {
	mu      sync.Mutex
	calls   int
	request *fakemodel.Request
}

func (w *witness) script(r *fakemodel.Request) fakemodel.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls, w.request = w.calls+1, r
	return fakemodel.Reply{Text: fmt.Sprintf("a%d\n", w.calls)}
}

func (w *witness) saw() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var texts []string
	for _, m := range w.request.Messages {
		texts = append(texts, strings.TrimSpace(m.Text))
	}
	return strings.Join(texts, " ")
}

func count(a *casttest.Agent, what string) int64 {
	return a.Admin.Must(200, http.MethodGet, "/admin/"+what+"?limit=100", nil).Get("items.#").Int()
}

func sessionOf(a *casttest.Agent, r reply) string { return a.Admin.Task(r.run).Context }

func TestAChatIsOneSession(t *testing.T) {
	var w witness
	a := casttest.Start(t, casttest.Options{Script: w.script})
	var chat []message
	for i := 1; i <= 4; i++ {
		if i == 3 {
			a.Restart()
		}
		chat = append(chat, user(fmt.Sprint("q", i)))
		chat = append(chat, assistant(strings.TrimSpace(ask(a.Client, i%2 == 0, chat...).text)))
	}
	casttest.Equal(t, "history", w.saw(), "q1 a1 q2 a2 q3 a3 q4")
	casttest.Equal(t, "sessions", count(a, "sessions"), 1)
	casttest.Equal(t, "runs", count(a, "runs"), 4)
}

func TestADeletedChatGoesOnFromTheClientsCopy(t *testing.T) {
	var w witness
	a := casttest.Start(t, casttest.Options{Script: w.script})
	deleted := sessionOf(a, ask(a.Client, false, user("q1")))
	a.Admin.Must(204, http.MethodDelete, "/admin/sessions/"+deleted, nil)
	next := ask(a.Client, false, user("q1"), assistant("a1"), user("q2"))
	casttest.Equal(t, "history", w.saw(), "q1 a1 q2")
	casttest.Equal(t, "in the deleted session", sessionOf(a, next) == deleted, false)
}

func TestAChatDoesNotGoOnInAnotherWithItsOldID(t *testing.T) {
	var w witness
	a := casttest.Start(t, casttest.Options{Script: w.script})
	stranger := a.As(a.Admin.Must(201, http.MethodPost, "/admin/tokens", casttest.Object{"name": "other", "scopes": []string{"chat"}}).Get("token").Str)
	for _, taker := range []casttest.Client{a.Client, stranger} {
		first := ask(a.Client, false, user("q1"))
		id := sessionOf(a, first)
		a.Admin.Must(204, http.MethodDelete, "/admin/sessions/"+id, nil)
		taker.Send(casttest.Message{Text: "something else", Context: id})
		ask(a.Client, false, user("q1"), assistant(first.text), user("q2"))
		casttest.Equal(t, "history", w.saw(), "q1 "+strings.TrimSpace(first.text)+" q2")
	}
}

func TestAChangedHistoryIsWhatTheModelSees(t *testing.T) {
	var w witness
	a := casttest.Start(t, casttest.Options{Script: w.script})
	first := ask(a.Client, false, user("q1"))
	ask(a.Client, false, user("q1"), assistant("a1"), user("q2"))
	for _, c := range []struct {
		name, want string
		chat       []message
		same       bool
	}{
		{"regenerated", "q1 a1 q2", []message{user("q1"), assistant("a1"), user("q2")}, false},
		{"the new answer kept", "q1 a1 q2 a3 q3", []message{user("q1"), assistant("a1"), user("q2"), assistant("a3"), user("q3")}, false},
		{"the old answer kept", "q1 a1 q2 a2 q3", []message{user("q1"), assistant("a1"), user("q2"), assistant("a2"), user("q3")}, true},
		{"question edited", "q1 a1 other", []message{user("q1"), assistant("a1"), user("other")}, false},
		{"answer edited", "q1 mine q2", []message{user("q1"), assistant("mine"), user("q2")}, false},
		{"start dropped", "q2 a2 q3", []message{user("q2"), assistant("a2"), user("q3")}, false},
		{"out of turn", "x y z\n\nw u\n\nv", []message{user("x"), user("y"), assistant("z"), assistant("w"), user("u"), user("v")}, false},
		{"the client's own tools", "x  42 y z", []message{
			user("x"),
			{Role: "assistant", ToolCalls: []openai.ToolCall{{ID: "c", Type: "function", Function: openai.FunctionCall{Name: "f", Arguments: "{}"}}}},
			{Role: "tool", ToolCallID: "c", Content: "42"}, assistant("y"), user("z"),
		}, false},
	} {
		got := ask(a.Client, false, c.chat...)
		casttest.Equal(t, c.name, w.saw(), c.want)
		casttest.Equal(t, c.name+": in the first session", sessionOf(a, got) == sessionOf(a, first), c.same)
	}
}

func TestAnAnswerInManyPiecesIsJoinedOnce(t *testing.T) {
	var w witness
	a := casttest.Start(t, casttest.Options{Script: w.script})
	const pieces, piece = 4000, "twenty bytes of text"
	chat := slices.Concat([]message{user("q1")}, slices.Repeat([]message{assistant(piece)}, pieces), []message{user("q2")})
	if each := casttest.Allocated(func() { ask(a.Client, false, chat...) }) / pieces; each > 16<<10 {
		t.Errorf("%d bytes were allocated for each piece", each)
	}
	casttest.Equal(t, "pieces seen", strings.Count(w.saw(), piece), pieces)
}

func TestRegeneratingKeepsToolResultsAndFiles(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Config: "tools: {builtin: [read, write]}\n", Script: casttest.Obedient})
	write := user(`write {"path":"a","content":"kept"}`)
	chat := []message{write, assistant(ask(a.Client, false, write).text), user(`read {"path":"a"}`)}
	for range 2 {
		casttest.Contains(t, "answer", ask(a.Client, false, chat...).text, "kept")
	}
}

func TestNobodyElseContinuesAChat(t *testing.T) {
	a := casttest.Start(t, casttest.Options{})
	chat := []message{user("Hi"), assistant("Hello."), user("More")}
	first := ask(a.Client, false, chat[0])
	named, err := try(a.Client, request{Messages: chat, User: "ann"})
	if err != nil {
		t.Fatal(err)
	}
	for who, got := range map[string]reply{"another user": named, "another token": ask(a.Admin, false, chat...)} {
		casttest.Equal(t, who+" is in the session", sessionOf(a, got) == sessionOf(a, first), false)
	}
	casttest.Equal(t, "user", a.Admin.Must(200, http.MethodGet, "/admin/sessions/"+sessionOf(a, named), nil).Get("user").Str, "ann")
}

func TestASystemMessageIsToldOnceAndBelowTheAgents(t *testing.T) {
	var w witness
	a := casttest.Start(t, casttest.Options{Script: w.script})
	chat := []message{system("Be a pirate."), assistant("Ahoy!")}
	for i, c := range []struct {
		instruction string
		pirates     int
	}{{"Be a pirate.", 1}, {"Be a pirate.", 1}, {"Be a poet.", 1}, {"Be a pirate.", 2}} {
		chat[0] = system(c.instruction)
		chat = append(chat, user(fmt.Sprint("q", i)))
		chat = append(chat, assistant(ask(a.Client, false, chat...).text))
		casttest.Equal(t, "times told", strings.Count(w.saw(), "Be a pirate."), c.pirates)
		a.Restart()
	}
	casttest.Contains(t, "history", w.saw(), "Be a poet.", "Ahoy!")
	casttest.Contains(t, "system prompt", w.request.System, "You are under test.")
	casttest.Lacks(t, "system prompt", w.request.System, "pirate")
	casttest.Equal(t, "sessions", count(a, "sessions"), 1)
}
