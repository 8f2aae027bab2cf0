package engine

import (
	"context"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
)

// Transcript returns a session and its messages so far, for a person to read. Unless last is 0, they are those of
// that many turns, from the end.
func (e *Engine) Transcript(ctx context.Context, caller access.Principal, id string, last int) (s memory.Session, lines []memory.Line, err error) {
	if s, err = e.FindSession(ctx, caller, id); err != nil {
		return s, nil, err
	}
	runs, err := e.Journal.LastRuns(ctx, id, last)
	for _, run := range runs {
		said := run.Lines()
		if said == nil { // its turn has not come, or never did
			said = []memory.Line{{Role: chat.User, Text: run.Request().Message.Text, Run: run.ID, At: run.Request().Time()}}
		}
		lines = append(lines, said...)
	}
	return s, lines, err
}

// Export returns a session and its finished turns, for [Engine.CreateSession] on any server. The notes that
// a tool recalled are left out, since whoever gets it may have no right to them.
func (e *Engine) Export(ctx context.Context, caller access.Principal, id string) (s memory.Session, lines []memory.Line, err error) {
	if s, err = e.FindSession(ctx, caller, id); err != nil {
		return s, nil, err
	}
	lines, err = e.Journal.Export(ctx, id)
	stripRecalled(lines)
	return s, lines, err
}

// ExportChildren returns the transcripts of the child runs of a session that [Engine.Export] has returned.
func (e *Engine) ExportChildren(ctx context.Context, s memory.Session) ([]memory.ChildLines, error) {
	children, err := e.Journal.ExportChildren(ctx, s.ID)
	for _, child := range children {
		stripRecalled(child.Messages)
	}
	return children, err
}

func stripRecalled(lines []memory.Line) {
	for i, line := range lines {
		if line.Role == chat.Tool {
			lines[i].Text = notes.Strip(&chat.Message{Role: line.Role, Text: line.Text})
		}
	}
}
