package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/wording"
)

// showChild keeps one line up to date for each sub-agent and branch.
func (m *model) showChild(e event.Event) {
	id, stands := cmp.Or(e.Child, e.Call), "working"
	switch {
	case e.Type == event.BranchSelected:
		stands = "wins"
	case e.Type == event.ChildEnd:
		stands = e.State + " · " + wording.Count(e.Turns, "turn")
	case e.Turns > 0:
		stands = fmt.Sprintf("turn %d · %s", e.Turns, strings.Join(e.Tools, ", "))
	case e.Reason != "": // a remote agent is held up
		stands = ""
	}
	text := "↳ " + cmp.Or(e.Agent, fmt.Sprint("branch ", e.Branch)) + "  " + strings.Trim(stands+" · "+e.Reason, " ·")
	for _, b := range slices.Backward(m.transcript.ofRun(e.Run)) {
		if b.kind == noted && b.id == id {
			b.text = text
			b.changed()
			return
		}
	}
	last := m.transcript.last(e.Run).kind
	m.transcript.add(&block{kind: noted, run: e.Run, id: id, tight: last == noted || last == called, text: text})
}
