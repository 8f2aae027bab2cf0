package tui

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

const asksToWrite = "tools: {builtin: [read, write]}\nharness: {permissions: {write: ask}}\n"

func TestAChatIsShownAndResumed(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{
		Config: "version: 1.10\n" + asksToWrite, Workspace: map[string]string{"a.txt": "first\nsecond\n"},
		Script: func(r *fakemodel.Request) fakemodel.Reply {
			reply := fakemodel.Reply{Chunks: []string{"It has **two", "** lines."}}
			if len(r.Results()) == 0 {
				reply = fakemodel.Use("read", `{"path":"a.txt"}`)
				reply.Thinking = "Better look."
			}
			reply.Usage = fakemodel.Usage{Input: 10, Output: 5, Cost: 0.002}
			return reply
		},
	})
	term := chatWith(t, agent, Options{Opening: "How long is it?"})
	term.sees("v1.10 · $0.0040")
	term.rests()
	casttest.Contains(t, "the screen", term.text(), "❯ How long is it?", "Thinking  Better look.", "✓ read  a.txt", "It has two lines.", "test/model")
	casttest.Lacks(t, "a folded call", term.text(), "second")

	again := chatWith(t, agent, Options{Session: term.Session})
	again.sees("v1.10 · $0.0040")
	again.rests()
	casttest.Contains(t, "the resumed screen", again.text(), "❯ How long is it?", "✓ read  a.txt", "It has two lines.")
	again.handle(tea.KeyPressMsg{Code: 'o', Mod: tea.ModCtrl})
	casttest.Contains(t, "an unfolded call", again.text(), "second")
	again.press(tea.KeyUp)
	casttest.Equal(t, "the recalled message", again.composer.Value(), "How long is it?")
}

func TestOnlyADeliberateAnswerApproves(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{Config: asksToWrite, Workspace: map[string]string{"x": ""}, Script: casttest.Obedient})
	term := chatWith(t, agent, Options{})
	term.enters(`write {"path":"one","content":"1"}` + "\n" + `write {"path":"two","content":"2"}`)
	term.sees("1 more waiting")

	for range 5 { // typing that never pauses, however long it lasts
		term.clock = term.clock.Add(settle / 2)
		term.press(tea.KeyRight, tea.KeyEnter, tea.KeyTab, tea.KeyEnter)
	}
	term.clock = term.clock.Add(settle)
	term.types("y")
	term.press(tea.KeyTab, tea.KeyEnter)
	casttest.Equal(t, "whether it is answered", term.approval().sent, false)
	casttest.Contains(t, "the dialog", term.text(), "[ Deny ]")

	first := term.approval()
	term.clock = term.clock.Add(settle)
	term.press(tea.KeyRight, tea.KeyEnter)
	term.until("the second question", func() bool { return term.approval() != first })
	term.press(tea.KeyRight, tea.KeyEnter)
	casttest.Equal(t, "whether the same keys answer the next", term.approval().sent, false)
	term.clock = term.clock.Add(settle)
	term.press(tea.KeyEnter)
	term.rests()

	_, one := os.Stat(filepath.Join(agent.Workspace, "one"))
	_, two := os.Stat(filepath.Join(agent.Workspace, "two"))
	if one != nil || two == nil {
		t.Errorf("the approved file: %v; the denied one: %v", one, two)
	}
	casttest.Contains(t, "the screen", term.text(), "denied", "❯ y")
}

func TestAnApprovalShowsAllOfItsArguments(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{Config: asksToWrite, Script: casttest.Obedient})
	term := chatWith(t, agent, Options{})
	term.enters(`write {"path":"a\u202etxt.sh","content":"\u200b\r` + strings.Repeat(`line\n`, 60) + `the end\udb40\udc41"}`)
	term.sees("Allow write?")
	casttest.Contains(t, "the dialog", term.text(), "│ a<U+202E>txt.sh", "<U+200B><U+000D>line", "more lines")
	term.press(tea.KeyEnd)
	casttest.Contains(t, "its end", term.text(), "the end<U+E0041>", "lines above")

	waiting := chatWith(t, agent, Options{Session: term.Session})
	waiting.sees("Allow write?")
	waiting.press(tea.KeyEscape)
	waiting.rests()
	term.sees("Stopped.")
	casttest.Lacks(t, "the screen", term.text(), "Allow write?")
}

func TestAnApprovalNamesTheSubAgentThatAsks(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{Config: asksToWrite + "agents: {scribe: {description: Writes., tools: [write]}}", Script: casttest.Obedient})
	term := chatWith(t, agent, Options{})
	term.enters(`scribe {"task":"write {\"path\":\"a\",\"content\":\"b\"}"}`)
	term.sees("Allow write for the sub-agent scribe?")
}

func TestEscStopsAReplyAndKeepsWhatWasToFollow(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "Once upon", Stall: true}
	}})
	term := chatWith(t, agent, Options{})
	term.enters("A story")
	term.sees("Once upon")
	term.enters("And a poem")
	term.sees("Next: And a poem")
	term.press(tea.KeyEscape)
	term.sees("Stopped.")
	term.rests()
	casttest.Equal(t, "the composer", term.composer.Value(), "And a poem")
}

// moving follows a server to the port that it has after a restart.
type moving struct{ address atomic.Value }

func (m *moving) RoundTrip(r *http.Request) (*http.Response, error) {
	address, _ := url.Parse(m.address.Load().(string))
	r = r.Clone(r.Context())
	r.URL.Host = address.Host
	return http.DefaultTransport.RoundTrip(r)
}

func TestAReplyOutlivesARestartAndAResize(t *testing.T) {
	var restarted atomic.Bool
	agent := casttest.Start(t, casttest.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		if restarted.Load() {
			return fakemodel.Reply{Text: "Other words, to the end."}
		}
		return fakemodel.Reply{Text: "A first try", Stall: true}
	}})
	server := &moving{}
	server.address.Store(agent.URL)
	term := chatWith(t, agent, Options{Chat: &client.Client{URL: agent.URL, Token: casttest.AdminToken, Transport: server}})
	term.enters("Go")
	term.sees("A first try")
	agent.Stop()
	term.sees("Reconnecting")
	term.handle(tea.WindowSizeMsg{Width: 40, Height: 12})
	restarted.Store(true)
	agent.Start()
	server.address.Store(agent.URL)
	term.sees("Other words, to the end.")
	casttest.Lacks(t, "the screen", term.text(), "A first try")
	casttest.Equal(t, "how often the message shows", strings.Count(term.text(), "❯ Go"), 1)
}

func TestARefusedMessageIsNotLost(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{})
	term := chatWith(t, agent, Options{Chat: &client.Client{URL: agent.URL, Token: "a-revoked-token"}})
	term.enters("Long and careful")
	term.sees("✗ ")
	casttest.Equal(t, "the composer", term.composer.Value(), "Long and careful")
}

func TestAPasteArrivesAsItWas(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{})
	term := chatWith(t, agent, Options{})
	for _, pasted := range []string{"one\r\ntwo", "all:\n\tmake it", strings.Repeat("x\n", 12_000) + "end"} {
		term.types("See ")
		term.enters(pasted)
		term.rests()
		requests := agent.Model.Requests()
		if want := "See " + strings.ReplaceAll(pasted, "\r", ""); requests[len(requests)-1].LastUser() != want {
			t.Errorf("the model did not get %.40q", want)
		}
	}
}

func TestARecalledMessageKeepsItsPastes(t *testing.T) {
	term := openTerminal(t, Options{})
	term.paste("all:\n\tmake it")
	term.paste(strings.Repeat("\nmore", 5))
	term.paste(strings.Repeat("\nmore", 5))
	sent := term.composer.take()
	term.press(tea.KeyUp)
	casttest.Equal(t, "the message", term.composer.take(), sent)
}

func TestFilesGoBothWays(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{Config: "tools: {builtin: [read, write]}\n", Script: func(r *fakemodel.Request) fakemodel.Reply {
		if len(r.Results()) == 0 {
			return fakemodel.Use("write", `{"path":"out.txt","content":"made"}`)
		}
		return fakemodel.Reply{Text: "Done."}
	}})
	dir, saved := t.TempDir(), map[string]string{}
	casttest.WriteFiles(t, dir, map[string]string{"my notes.txt": "given", "wrong.txt": "private"})
	term := chatWith(t, agent, Options{Transcripts: dir, Save: func(_, name string, write func(io.Writer) error) (string, error) {
		var content strings.Builder
		err := write(&content)
		saved[name] = content.String()
		return name, err
	}})
	term.enters("/attach " + dir)
	term.rests()
	casttest.Contains(t, "the error", term.transcript.last("").text, "is not a file")
	term.enters("/attach " + filepath.Join(dir, "wrong.txt"))
	term.rests()
	term.handle(tea.KeyPressMsg{Code: 'c', Mod: tea.ModCtrl})
	term.enters("/attach " + filepath.Join(dir, "my notes.txt"))
	term.rests()
	term.enters("Here")
	term.rests()
	casttest.Contains(t, "the prompt", agent.Model.Requests()[0].LastUser(), "notes.txt")
	casttest.Lacks(t, "the prompt", agent.Model.Requests()[0].LastUser(), "wrong.txt")
	term.enters("/files")
	term.sees("Save in the current folder")
	term.types("out")
	term.press(tea.KeyEnter)
	term.rests()
	casttest.Equal(t, "the saved file", saved["out.txt"], "made")
	term.enters("/save chat.txt")
	term.rests()
	casttest.Contains(t, "the saved conversation", saved["chat.txt"], "You:\nHere", "[write {", "tester:\nDone.")
}
