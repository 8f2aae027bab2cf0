package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/event"
)

// apply shows an event, whether it happens now or is replayed.
func (m *model) apply(e event.Event) {
	t := &m.transcript
	switch e.Type {
	case event.Start:
		m.begin(e)
	case event.Text:
		t.extend(replied, e.Run, e.Text)
	case event.Thinking:
		t.extend(thought, e.Run, e.Text)
	case event.ToolUse:
		t.add(&block{kind: called, run: e.Run, id: e.Call, tool: e.Tool, arguments: e.Arguments})
	case event.Approval:
		if m.call(e).progress = waiting; e.Pending {
			m.approvals = append(m.approvals, &approval{Event: e})
		}
	case event.Decision:
		if b := m.call(e); e.Approved {
			b.progress = underWay
		} else {
			b.progress = denied
		}
		m.approvals = slices.DeleteFunc(m.approvals, func(a *approval) bool { return a.Approval == e.Approval })
	case event.ToolResult:
		b := m.call(e)
		if b.text = e.Text; !e.Failed {
			b.progress = succeeded
		} else if b.progress != denied {
			b.progress = failed
		}
	case event.ChildStart, event.ChildProgress, event.ChildEnd, event.BranchSelected:
		m.showChild(e)
	case event.File:
		if e.File != nil {
			m.artifacts = append(m.artifacts, *e.File)
			t.add(&block{kind: noted, run: e.Run, tight: t.last(e.Run).kind == noted, text: "↓ " + e.File.Name + "  " + size(e.File.Size) + " · /files saves it"})
		}
	case event.Error:
		t.add(&block{kind: troubled, run: e.Run, text: e.Message})
	case event.Reset:
		t.drop(func(b *block) bool { return b.run == e.Run })
		m.approvals = nil
	case event.Result:
		m.finish(e)
	}
}

func (m *model) begin(e event.Event) {
	s, b := m.stream, m.stream.shown
	if b == nil {
		b = m.transcript.add(&block{kind: asked, text: e.Text})
		m.composer.remember(e.Text)
	}
	for _, file := range e.Files {
		b.text = strings.TrimLeft(b.text+"\n+ "+file.Name, "\n")
	}
	b.changed()
	b.run, s.run, s.query, s.shown, m.Session = e.Run, e.Run, nil, nil, e.Session
}

// call returns the block of the event's call, to be changed. An id can be used again, so the newest counts.
func (m *model) call(e event.Event) *block {
	for _, b := range slices.Backward(m.transcript.blocks) {
		if b.kind == called && b.run == e.Run && b.id == e.Call {
			b.changed()
			return b
		}
	}
	return m.transcript.add(&block{kind: called, run: e.Run, id: e.Call, tool: e.Tool, arguments: e.Arguments})
}

func (m *model) finish(e event.Event) {
	for _, b := range m.transcript.ofRun(e.Run) {
		if b.kind != replied && b.progress <= waiting {
			b.progress = abandoned
			b.changed()
		}
	}
	if e.State == "canceled" {
		m.transcript.add(&block{kind: noted, run: e.Run, text: "Stopped."})
	}
	// The builder's reason says what was applied. That of a failure has come as an error.
	if e.Reason != "" && (e.State == "completed" || e.State == "canceled" && m.Place == Builder) {
		m.transcript.add(&block{kind: noted, run: e.Run, text: e.Reason})
	}
	if len(e.LeftOut) > 0 {
		m.transcript.add(&block{kind: noted, run: e.Run, text: "Too many or too large to keep: " + strings.Join(e.LeftOut, ", ")})
	}
	if u := e.Usage; u != nil {
		m.usage.InputTokens += u.InputTokens
		m.usage.OutputTokens += u.OutputTokens
		m.usage.Cost += u.Cost
		m.usage.Unpriced = m.usage.Unpriced || u.Unpriced
	}
	m.about.Model = cmp.Or(e.Model, m.about.Model)
	m.approvals, m.stream.run, m.stream.stopping = nil, "", false
}
