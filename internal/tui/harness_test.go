package tui

import (
	"context"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/casttest"
)

func TestMain(m *testing.M) { casttest.Main(m) }

// terminal plays Bubble Tea's loop on the test's goroutine, with a clock that the test moves.
type terminal struct {
	*model
	t     testing.TB
	inbox chan tea.Msg
	clock time.Time
}

func openTerminal(t testing.TB, options Options) *terminal {
	term := &terminal{model: newModel(t.Context(), options), t: t, inbox: make(chan tea.Msg), clock: time.Unix(1, 0)}
	term.now = func() time.Time { return term.clock }
	term.post = func(msg tea.Msg) {
		select {
		case term.inbox <- msg:
		case <-term.ctx.Done():
		}
	}
	term.handle(tea.WindowSizeMsg{Width: 80, Height: 24})
	return term
}

func chatWith(t testing.TB, agent *casttest.Agent, options Options) *terminal {
	options.Agent = &client.Client{URL: agent.URL, Token: casttest.AdminToken}
	if options.Chat == nil {
		options.Chat = options.Agent
	}
	options.Place = Local
	term := openTerminal(t, options)
	term.run(term.Init())
	return term
}

func (term *terminal) run(cmd tea.Cmd) {
	if cmd != nil {
		go func() { term.post(cmd()) }()
	}
}

func (term *terminal) handle(msg tea.Msg) {
	if batch, ok := msg.(tea.BatchMsg); ok {
		for _, cmd := range batch {
			term.run(cmd)
		}
		return
	}
	_, cmd := term.Update(msg)
	term.run(cmd)
	term.View()
}

func (term *terminal) text() string { return ansi.Strip(term.View().Content) }

func (term *terminal) until(what string, done func() bool) {
	term.t.Helper()
	ctx, cancel := context.WithTimeout(term.ctx, 30*time.Second)
	defer cancel()
	for !done() {
		select {
		case msg := <-term.inbox:
			term.handle(msg)
		case <-ctx.Done():
			term.t.Fatalf("waited in vain for %s, with this screen:\n%s", what, term.text())
		}
	}
}

func (term *terminal) sees(text string) {
	term.t.Helper()
	term.until(text, func() bool { return strings.Contains(term.text(), text) })
}

func (term *terminal) rests() {
	term.t.Helper()
	term.until("rest", func() bool { return term.stream == nil && term.script == nil })
}

func (term *terminal) press(codes ...rune) {
	for _, code := range codes {
		term.handle(tea.KeyPressMsg{Code: code})
	}
}

func (term *terminal) types(text string) {
	for _, r := range text {
		term.handle(tea.KeyPressMsg{Code: r, Text: string(r)})
	}
}

func (term *terminal) enters(text string) {
	term.handle(tea.PasteMsg{Content: text})
	term.press(tea.KeyEnter)
}
