package tui

import (
	"cmp"
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// update is a message that changes the model, on the loop's goroutine.
type update func() tea.Cmd

type model struct {
	Options
	ctx  context.Context
	post func(tea.Msg)
	now  func() time.Time

	width, height int
	transcript    transcript
	composer      *composer
	completion    int
	selection     *selection
	flash         string // a hint that lasts until the next key
	ticking       bool

	about     about
	usage     event.Usage
	stream    *stream
	approvals []*approval
	attached  []event.Upload
	queue     []event.Query
	artifacts []event.Artifact

	ordered []order
	script  *script
	dialog  *dialog
	next    []string
}

// about is what the status line says of the agent.
type about struct{ Name, Version, Model string }

func newModel(ctx context.Context, options Options) *model {
	return &model{
		Options: options, ctx: ctx, now: time.Now, about: about{Name: options.Name},
		composer: newComposer("Write a message, or / for commands"),
	}
}

func (m *model) Init() tea.Cmd {
	if m.open(m.Session); m.Opening != "" {
		m.queue = append(m.queue, event.Query{Prompt: m.Opening})
	}
	return m.refresh
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case update:
		cmd = msg()
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.composer.MaxHeight = max(1, min(8, m.height/3))
		m.composer.SetWidth(m.width)
	case tea.KeyPressMsg:
		cmd = m.key(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.MouseMsg:
		cmd = m.mouse(msg)
	}
	if m.script == nil && len(m.ordered) > 0 {
		m.carryOut(m.ordered[0])
		m.ordered = m.ordered[1:]
	}
	if m.stream == nil && len(m.queue) > 0 {
		m.send(m.queue[0])
		m.queue = m.queue[1:]
	}
	return m, tea.Batch(cmd, m.tick())
}

// tick keeps the spinner turning. At rest, nothing runs.
func (m *model) tick() tea.Cmd {
	if what, _ := m.awaited(); what == "" || m.ticking {
		return nil
	}
	m.ticking = true
	return tea.Tick(frame, func(time.Time) tea.Msg {
		return update(func() tea.Cmd { m.ticking = false; return nil })
	})
}

func (m *model) approval() *approval {
	if len(m.approvals) == 0 {
		return nil
	}
	return m.approvals[0]
}

func (m *model) paste(text string) {
	if a := m.approval(); a != nil {
		a.unsettle(m.now())
	}
	if m.dialog != nil {
		m.dialog.field.paste(text)
		m.dialog.cursor = 0
	} else {
		m.composer.paste(text)
	}
}

func (m *model) key(key tea.KeyPressMsg) tea.Cmd {
	name, a, warned := key.String(), m.approval(), m.flash == quitHint
	m.flash = ""
	if a != nil && (m.dialog != nil || m.cramped()) {
		a.unsettle(time.Time{}) // it is not on the screen
	}
	switch {
	case m.dialog != nil:
		if answer, done := m.dialog.key(key); done {
			m.dialog.answered <- answer
			m.dialog = nil
		}
	case name == "ctrl+c" && warned, name == "ctrl+d" && m.composer.Value() == "":
		return tea.Quit
	case name == "ctrl+c" && a == nil && m.composer.Value() != "", name == "esc" && a == nil && len(m.completions()) > 0:
		m.composer.take()
	case name == "ctrl+c" && a == nil && len(m.attached) > 0:
		m.attached = nil
	case name == "ctrl+c":
		m.flash = quitHint
		return m.interrupt()
	case name == "esc":
		return m.interrupt()
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+o":
		m.transcript.toggleAll()
	case a != nil && !m.cramped():
		return m.approvalKey(a, key)
	case name == "pgup":
		m.transcript.scroll(-max(1, m.transcript.height-2))
	case name == "pgdown":
		m.transcript.scroll(max(1, m.transcript.height-2))
	case name == "ctrl+home":
		m.transcript.moveTo(place{})
	case name == "ctrl+end":
		m.transcript.top = nil
	default:
		m.write(key)
	}
	return nil
}

const quitHint = "ctrl+c again to leave"

func (m *model) write(key tea.KeyPressMsg) {
	name, matches := key.String(), m.completions()
	switch {
	case len(matches) > 0 && name == "up":
		m.completion = (m.completion + len(matches) - 1) % len(matches)
	case len(matches) > 0 && name == "down":
		m.completion = (m.completion + 1) % len(matches)
	case len(matches) > 0 && (name == "tab" || name == "enter"):
		m.composer.SetValue("/" + matches[m.completion].value + " ")
		if m.completion = 0; name == "enter" {
			m.submit()
		}
	case name == "enter":
		m.submit()
	case name == "up" && m.composer.recall(1), name == "down" && m.composer.recall(-1):
	default:
		m.composer.update(key)
		m.completion = 0
	}
}

func (m *model) submit() {
	written := m.composer.Value()
	if isBlank(written) && len(m.attached) == 0 {
		return
	}
	m.transcript.top = nil
	// A path such as /etc/hosts starts a message.
	if first, _, _ := strings.Cut(written, " "); strings.LastIndex(first, "/") == 0 {
		m.command(first[1:])
		return
	}
	m.queue = append(m.queue, event.Query{Prompt: m.composer.take(), Files: m.attached})
	m.attached = nil
}

func (m *model) say(k kind, text string) {
	if text = strings.TrimRight(text, "\n"); text != "" {
		m.transcript.add(&block{kind: k, text: text})
	}
}

// refresh reads what the status line shows. A token that can only chat gets what is on the card.
func (m *model) refresh() tea.Msg {
	var config struct {
		Brain struct {
			Model string `json:"model"`
		} `json:"brain"`
	}
	agent, err := m.Agent.GetAgent(m.ctx)
	if err != nil || jsonx.Unmarshal(agent.Config, &config) != nil {
		card, err := m.Agent.Card(m.ctx)
		if err != nil {
			return nil // the next message will say what is wrong
		}
		agent.Name, agent.Version = card.Name, card.Version
	}
	return update(func() tea.Cmd {
		m.about.Name, m.about.Version = cmp.Or(m.Name, agent.Name), agent.Version
		if m.Place != Builder {
			m.about.Model = cmp.Or(config.Brain.Model, m.about.Model)
		}
		return nil
	})
}
