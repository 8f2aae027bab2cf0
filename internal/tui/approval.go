package tui

import (
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/wording"
)

// settle is how long the keyboard must rest, with an approval on the screen, before a key can answer it.
const settle = 500 * time.Millisecond

// approval is the dialog for a call that waits.
type approval struct {
	event.Event
	// restless is when the dialog was first drawn, or the last key that was not meant for it.
	restless time.Time
	approve  bool
	sent     bool
	trouble  string

	lines               []string
	width, offset, page int
}

func (m *model) approvalKey(a *approval, key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case name == "up", name == "down", name == "pgup", name == "pgdown", name == "home", name == "end":
		a.offset += map[string]int{"up": -1, "down": 1, "pgup": -a.page, "pgdown": a.page, "home": -len(a.lines), "end": len(a.lines)}[name]
	case name != "left" && name != "right" && name != "tab" && name != "enter":
		m.composer.update(key) // the person is still writing
		a.unsettle(m.now())
	case a.restless.IsZero() || m.now().Sub(a.restless) < settle:
		a.unsettle(m.now())
	case a.sent:
	case name == "enter":
		return m.decide(a)
	default:
		a.approve = name == "right" || name == "tab" && !a.approve
	}
	return nil
}

func (a *approval) unsettle(now time.Time) { a.restless, a.approve = now, false }

func (m *model) decide(a *approval) tea.Cmd {
	a.sent, a.trouble = true, ""
	approved := a.approve
	return func() tea.Msg {
		err := m.Chat.Decide(m.ctx, a.Approval, approved, "")
		return update(func() tea.Cmd {
			if err != nil { // or else the run's own event closes the dialog
				a.sent, a.approve, a.trouble = false, false, err.Error()
			}
			return nil
		})
	}
}

func (a *approval) view(width, height, others int) []string {
	inner := width - boxMargin
	if a.width != width {
		a.width, a.lines = width, renderArguments(a.Arguments, inner)
		if a.Reason != "" {
			a.lines = append(append(wrap(a.Reason, inner, plain), ""), a.lines...)
		}
	}
	var trouble []string
	if a.trouble != "" {
		trouble = wrap(a.trouble, inner, red)
	}
	a.page = max(1, min(len(a.lines), height-6-len(trouble)))
	a.offset = max(0, min(a.offset, len(a.lines)-a.page))
	end := min(a.offset+a.page, len(a.lines))

	var queue, more string
	if others > 0 {
		queue = dim(fmt.Sprintf("%d more waiting", others))
	}
	if end < len(a.lines) {
		more = bold("↓ " + wording.Count(len(a.lines)-end, "more line") + "  ")
	}
	if a.offset > 0 {
		more += bold("↑ " + wording.Count(a.offset, "line") + " above")
	}
	what := a.Tool
	if a.Agent != "" {
		what += " for the sub-agent " + a.Agent
	}
	lines := append([]string{spread(bold("Allow "+reveal(what)+"?"), queue, inner), ""}, a.lines[a.offset:end]...)
	lines = append(append(lines, more), trouble...)
	buttons := button("Deny", !a.approve) + "  " + button("Approve", a.approve)
	return box(append(lines, buttons+dim("   ←→ choose · enter confirm · esc stop the run")), width)
}

func button(label string, chosen bool) string {
	if chosen {
		return inverse(bold("[ " + label + " ]"))
	}
	return "  " + label + "  "
}
