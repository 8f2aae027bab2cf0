package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/wording"
)

type kind int

const (
	asked    kind = iota // the person's message
	replied              // a piece of the agent's
	thought              // the model's reasoning
	called               // a tool call, whose text is its result
	noted                // a word from Cast
	printed              // what a command printed
	troubled             // an error
)

type progress int

const (
	underWay progress = iota
	waiting
	succeeded
	failed
	denied
	abandoned
)

// block is one item of the transcript. It keeps its lines until it or the width changes.
type block struct {
	kind kind
	run  string
	text string
	// tight and reopen are those of the [seam] before it.
	tight  bool
	reopen string

	// These are for a call, and progress for a thought too.
	id, tool  string
	arguments jsonx.Raw
	progress  progress
	unfolded  bool

	lines []string
	width int
}

func (b *block) changed() { b.width = 0 }

func (b *block) folds() bool { return b.kind == called || b.kind == thought || b.kind == asked }

// view returns the block's lines, with the blank one above it.
func (b *block) view(width int) []string {
	if b.width != width {
		if b.lines, b.width = b.render(width-2), width; !b.tight && len(b.lines) > 0 {
			b.lines = append([]string{""}, b.lines...)
		}
	}
	return b.lines
}

func (b *block) render(width int) []string {
	switch b.kind {
	case asked:
		return hang(accent("❯ "), "  ", b.renderMessage(width))
	case replied:
		return hang("  ", "  ", renderMarkdown(b.reopen+b.text, width))
	case thought:
		return b.renderThought(width)
	case called:
		return b.renderCall(width)
	case noted:
		return hang("  ", "  ", wrap(b.text, width, dim))
	case troubled:
		return hang(red("✗ "), "  ", wrap(b.text, width, red))
	}
	return hang("  ", "  ", wrap(strings.TrimSuffix(b.text, "\n"), width, plain))
}

func (b *block) renderMessage(width int) []string {
	const most = 12
	lines := wrap(b.text, width, bold)
	if b.unfolded || len(lines) <= most+1 {
		return lines
	}
	return append(lines[:most], dim("… "+wording.Count(len(lines)-most, "more line")))
}

func (b *block) renderThought(width int) []string {
	text := strings.TrimSpace(b.text)
	switch {
	case b.unfolded:
		return append([]string{dim("▾ Thinking")}, hang(dim("  │ "), dim("  │ "), wrap(text, width-2, dim))...)
	case b.progress != underWay:
		return []string{dim("▸ Thinking  " + oneLine(text, width-10))}
	}
	// From a paragraph's start, so that the lines do not shift as it grows.
	text = text[max(strings.LastIndexByte(text, '\n')+1, len(text)-2*pieceBytes):]
	lines := wrap(text, width-2, dim)
	return append([]string{dim("▸ Thinking")}, hang(dim("  │ "), dim("  │ "), lines[max(0, len(lines)-3):])...)
}

func (b *block) renderCall(width int) []string {
	result := strings.TrimRight(b.text, "\n")
	mark, outcome := dim("○"), ""
	switch b.progress {
	case waiting:
		mark, outcome = accent("?"), "needs approval"
	case succeeded:
		if mark = green("✓"); result != "" {
			outcome = wording.Count(countLines(result), "line")
		}
	case failed:
		mark, outcome = red("✗"), "failed"
	case denied:
		mark, outcome = red("✗"), "denied"
	case abandoned:
		outcome = "no result"
	}
	title, gutter := bold(oneLine(b.tool, width/2)), dim("  │ ")
	if b.unfolded {
		lines := []string{fit(mark+" "+title+"  "+dim(outcome+" ▾"), width+2)}
		lines = append(lines, hang("  ", "  ", renderArguments(b.arguments, width))...)
		if result != "" {
			lines = append(lines, hang(gutter, gutter, wrap(result, width-2, plain))...)
		}
		return lines
	}
	outcome = dim(strings.TrimSpace(outcome + " ▸"))
	room := width - ansi.StringWidth(title+outcome) - 4
	lines := []string{fit(mark+" "+title+"  "+oneLine(gist(b.arguments), room)+"  "+outcome, width+2)}
	if b.progress == failed {
		lines = append(lines, gutter+dim(oneLine(result, width-2)))
	}
	return lines
}
