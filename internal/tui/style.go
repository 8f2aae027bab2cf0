package tui

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/cast-runtime/cast/internal/termtext"
)

// The looks use only the terminal's own palette, which suits its background, so there is no need to ask
// what that is. No meaning rests on colour alone.
func bold(text string) string    { return ansi.Style{}.Bold().Styled(text) }
func dim(text string) string     { return ansi.Style{}.Faint().Styled(text) }
func inverse(text string) string { return ansi.Style{}.Reverse(true).Styled(text) }
func accent(text string) string  { return ansi.Style{}.ForegroundColor(ansi.Magenta).Styled(text) }
func green(text string) string   { return ansi.Style{}.ForegroundColor(ansi.Green).Styled(text) }
func red(text string) string     { return ansi.Style{}.ForegroundColor(ansi.Red).Styled(text) }
func plain(text string) string   { return text }

// clean makes a stranger's text safe, and its width known.
func clean(text string) string { return strings.ReplaceAll(termtext.Clean(text), "\t", "    ") }

// oneLine shortens a stranger's text to a line, at a cost that does not grow with the text.
func oneLine(text string, width int) string {
	return fit(termtext.Line(text[:min(len(text), 8*max(width, 1))]), width)
}

func fit(line string, width int) string { return ansi.Truncate(line, max(width, 1), "…") }

func pad(line string, width int) string {
	return line + strings.Repeat(" ", max(0, width-ansi.StringWidth(line)))
}

// wrap breaks a stranger's text into lines, each in the look.
func wrap(text string, width int, look func(string) string) []string {
	lines := hardwrap(ansi.Wrap(clean(text), max(width, 1), ""), width) // Wrap can leave a hyphen past the edge
	for i, line := range lines {
		lines[i] = look(line)
	}
	return lines
}

// hang puts first before the first line, and rest before the others.
func hang(first, rest string, lines []string) []string {
	for i := range lines {
		lines[i], first = first+lines[i], rest
	}
	return lines
}

// spread sets left and right at the ends of a line. Left gives way.
func spread(left, right string, width int) string {
	room := width - ansi.StringWidth(right)
	return pad(fit(left, room-2), room) + right
}

// boxMargin is how much narrower a box is inside.
const boxMargin = 4

func box(lines []string, width int) []string {
	for i, line := range lines {
		lines[i] = pad(fit(line, width-boxMargin), width-boxMargin)
	}
	frame := lipgloss.NewStyle().Border(lipgloss.RoundedBorder()).BorderForeground(lipgloss.Magenta).Padding(0, 1)
	return strings.Split(frame.Render(strings.Join(lines, "\n")), "\n")
}

func size(bytes int) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
