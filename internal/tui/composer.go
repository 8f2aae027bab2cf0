package tui

import (
	"fmt"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/cast-runtime/cast/internal/wording"
)

// composer is where the person writes.
type composer struct {
	textarea.Model
	// pastes has each label that stands for a text, and then that text.
	pastes []string
	// history has what was sent, as it was written. While back is above zero, draft waits.
	history []string
	back    int
	draft   string
}

func newComposer(placeholder string) *composer {
	c := &composer{Model: textarea.New()}
	c.Placeholder, c.ShowLineNumbers, c.DynamicHeight = placeholder, false, true
	c.MaxWidth, c.MaxHeight, c.MaxContentHeight = 0, 8, 1<<20
	c.KeyMap.InsertNewline.SetKeys("shift+enter", "alt+enter", "ctrl+j")
	c.KeyMap.Paste.SetEnabled(false) // it would go around [composer.paste]
	c.SetPromptFunc(2, func(line textarea.PromptInfo) string {
		if line.LineNumber == 0 {
			return accent("❯ ")
		}
		return "  "
	})
	look := textarea.StyleState{Placeholder: lipgloss.NewStyle().Faint(true), Selection: lipgloss.NewStyle().Reverse(true)}
	c.SetStyles(textarea.Styles{Focused: look, Blurred: look})
	c.SetVirtualCursor(false)
	c.SetHeight(1)
	c.Focus()
	return c
}

func (c *composer) update(msg tea.Msg) { c.Model, _ = c.Update(msg) }

// paste inserts text, or a label that stands for it.
func (c *composer) paste(text string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if needsLabel(text) {
		label := fmt.Sprintf("[Paste %d: %s]", len(c.pastes)/2+1, wording.Count(countLines(text), "line"))
		c.pastes, text = append(c.pastes, label, text), label
	}
	c.update(tea.PasteMsg{Content: text})
}

// needsLabel reports whether a text is long, or one that the text area would alter, as it does tabs.
func needsLabel(text string) bool {
	return countLines(text) > 8 || len(text) > 1000 || clean(text) != text
}

func countLines(text string) int { return strings.Count(strings.TrimRight(text, "\n"), "\n") + 1 }

// expand puts back the texts that labels stand for.
func (c *composer) expand(written string) string {
	return strings.NewReplacer(c.pastes...).Replace(written)
}

// take empties the composer, and returns the message.
func (c *composer) take() string {
	written := c.Value()
	c.remember(written)
	c.Reset()
	return c.expand(written)
}

func (c *composer) remember(text string) {
	if c.back = 0; !isBlank(text) && (len(c.history) == 0 || c.history[len(c.history)-1] != text) {
		c.history = append(c.history, text)
	}
}

// recall goes back or forth through the history, if the cursor can go no further that way.
func (c *composer) recall(step int) bool {
	line := c.LineInfo()
	atEdge := c.Line() == 0 && line.RowOffset == 0
	if step < 0 {
		atEdge = c.Line() == c.LineCount()-1 && line.RowOffset == line.Height-1
	}
	if !atEdge || c.back+step < 0 || c.back+step > len(c.history) {
		return false
	}
	if c.back == 0 {
		c.draft = c.Value()
	}
	c.Reset()
	if c.back += step; c.back == 0 {
		c.update(tea.PasteMsg{Content: c.draft})
		return true
	}
	written := c.history[len(c.history)-c.back]
	if needsLabel(written) {
		written = c.expand(written) // a label within a label would be sent as it is
	}
	c.paste(written)
	return true
}
