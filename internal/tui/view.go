package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/wording"
)

const (
	leastWidth, leastHeight = 30, 10
	// measure is the most that text is set to: longer lines are hard to read.
	measure = 120
	frame   = 100 * time.Millisecond
)

func (m *model) View() tea.View {
	lines, cursor := m.screen()
	if m.selection != nil {
		m.selection.highlight(lines, m.width)
	}
	return tea.View{Content: strings.Join(lines, "\n"), Cursor: cursor, AltScreen: true, MouseMode: tea.MouseModeCellMotion}
}

func (m *model) cramped() bool { return m.width < leastWidth || m.height < leastHeight }

func (m *model) screen() (lines []string, cursor *tea.Cursor) {
	if m.cramped() {
		return []string{fit("The window is too small.", m.width)}, nil
	}
	panel, cursor := m.panel(m.height - 2)
	m.transcript.width, m.transcript.height = min(m.width-1, measure), max(0, m.height-len(panel)-2)
	for _, r := range m.transcript.rows() {
		lines = append(lines, r.text)
	}
	lines = append(lines, m.activity())
	if cursor != nil {
		cursor.Y += len(lines)
	}
	return append(append(lines, panel...), m.status()), cursor
}

// panel is what takes the keys.
func (m *model) panel(height int) ([]string, *tea.Cursor) {
	if d := m.dialog; d != nil {
		lines, fieldAt := d.view(min(m.width, measure), height)
		return lines, offset(d.field.Cursor(), 2, fieldAt)
	}
	if a := m.approval(); a != nil {
		if a.restless.IsZero() {
			a.unsettle(m.now())
		}
		return a.view(min(m.width, measure), height, len(m.approvals)-1), nil
	}
	var lines []string
	field := strings.Split(m.composer.View(), "\n")
	if matches := m.completions(); len(matches) > 0 {
		lines = menu(matches, m.completion, m.width, min(menuRows, height-len(field)-2))
	}
	for _, file := range m.attached {
		lines = append(lines, dim("+ "+oneLine(file.Name, m.width-14)+"  "+size(len(file.Data))))
	}
	for _, o := range m.ordered {
		lines = append(lines, dim("Next: "+oneLine(o.line, m.width-6)))
	}
	for _, q := range m.queue {
		lines = append(lines, dim("Next: "+oneLine(q.Prompt, m.width-6)))
	}
	lines = lines[min(len(lines), max(0, len(lines)+len(field)+2-height)):]
	rule := []string{dim(strings.Repeat("─", m.width))}
	return slices.Concat(lines, rule, field, rule), offset(m.composer.Cursor(), 0, len(lines)+1)
}

func offset(cursor *tea.Cursor, x, y int) *tea.Cursor {
	cursor.X, cursor.Y, cursor.Blink = cursor.X+x, cursor.Y+y, true
	return cursor
}

// activity is the line that says what is being waited for.
func (m *model) activity() string {
	var left, right string
	if what, since := m.awaited(); what != "" {
		spinner, spent := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), m.now().Sub(since)
		left = accent(string(spinner[int(spent/frame)%len(spinner)])) + dim(fmt.Sprintf(" %s · %s · esc to stop", what, spent.Truncate(time.Second)))
	}
	if m.transcript.top != nil {
		right = accent("↓ ctrl+end")
	}
	return spread(left, right, m.width)
}

func (m *model) awaited() (what string, since time.Time) {
	switch s := m.stream; {
	case m.dialog != nil:
	case m.script != nil:
		return "/" + m.script.name, m.script.since
	case s == nil:
	case s.stopping:
		return "Stopping", s.since
	case s.lost.Load() && m.Place == Local:
		return "Reconnecting (/start starts the agent)", s.since
	case s.lost.Load():
		return "Reconnecting", s.since
	case m.approval() == nil:
		return "Working", s.since
	}
	return "", since
}

func (m *model) status() string {
	facts := []string{oneLine(m.about.Model, m.width/2)}
	if m.about.Version != "" {
		facts = append(facts, "v"+oneLine(m.about.Version, 12))
	}
	facts = slices.DeleteFunc(append(facts, spent(m.usage)), isBlank)
	name, hint := bold(oneLine(m.about.Name, m.width/4)), cmp.Or(m.flash, "/help")
	for ; len(facts) > 0; facts[0] = facts[0][strings.IndexByte(facts[0], '/')+1:] {
		// A model's name loses its provider before anything else is cut.
		if len(m.about.Name+strings.Join(facts, "   ")+hint)+7 <= m.width || !strings.Contains(facts[0], "/") {
			break
		}
	}
	return spread("  "+name+"  "+dim(strings.Join(facts, " · ")), dim(hint+" "), m.width)
}

// spent is the session's cost. Where a price is unknown it gives tokens, since a zero would mislead.
func spent(u event.Usage) string {
	switch tokens := int(u.InputTokens + u.OutputTokens); {
	case u.Unpriced && u.Cost == 0:
		return wording.Count(tokens, "token")
	case u.Unpriced:
		return fmt.Sprintf("over $%.4f", u.Cost)
	case u.Cost == 0 || u.Cost >= 1:
		return fmt.Sprintf("$%.2f", u.Cost)
	}
	return fmt.Sprintf("$%.4f", u.Cost)
}
