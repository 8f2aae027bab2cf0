package openai

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/termtext"
	"github.com/cast-runtime/cast/memory"
)

// The protocol has no way to ask for an approval. So the answer ends with a notice, which names the run and
// how far it had got, and the client's next message can answer that.
const (
	noticeOpening = "**Approval needed**\n\n"
	noticeClosing = `Reply "approve" or "deny". If it is decided elsewhere, reply "continue". (Run `
)

func notice(run memory.Run) string {
	var text strings.Builder
	text.WriteString(noticeOpening)
	for _, a := range run.Approvals() {
		// On one indented line the arguments are shown as they are, whatever Markdown they hold.
		arguments := a.Call.Arguments.Clone()
		_ = arguments.Compact() // they have been parsed
		fmt.Fprintf(&text, "    %s %s\n", a.Call.Name, termtext.JSON(arguments))
		if a.Reason != "" {
			fmt.Fprintf(&text, "    (%s)\n", termtext.Line(a.Reason))
		}
	}
	fmt.Fprintf(&text, "\n%s%s, step %d)", noticeClosing, run.ID, len(run.Entries))
	return text.String()
}

// cutNotice returns an answer without its notice, and what that says of the run.
func cutNotice(answer string) (before, place string, found bool) {
	text, closed := strings.CutSuffix(strings.TrimSpace(answer), ")")
	if !closed {
		return answer, "", false
	}
	opening, closing := strings.LastIndex(text, noticeOpening), strings.LastIndex(text, noticeClosing)
	if opening < 0 || closing < opening {
		return answer, "", false
	}
	return strings.TrimSuffix(text[:opening], memory.ReplyGap), text[closing+len(noticeClosing):], true
}

// wordOf returns the word with which a message answers a notice, if it does.
func wordOf(m *message) string {
	switch word := strings.ToLower(strings.Trim(m.Content.text, " \t\r\n.!\"")); word {
	case "approve", "deny", "continue":
		return word
	}
	return ""
}

// wait is a run that stopped for approvals, and what the client had been told of it by then.
type wait struct {
	run  *engine.Run
	told memory.Run
}

// findWait returns the wait that the history's last answer gives notice of, if there is one.
func (d *Door) findWait(ctx context.Context, h *history) (*wait, error) {
	_, place, found := cutNotice(h.answer())
	if !found {
		return nil, nil
	}
	id, step, _ := strings.Cut(place, ", step ")
	r, err := d.Engine.FindOwn(ctx, access.From(ctx), id)
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	run := r.Snapshot()
	if n, _ := strconv.Atoi(step); run.Request().Request.Thread == h.asked && n > 0 && n <= len(run.Entries) {
		return &wait{r, run.Until(n)}, nil
	}
	return nil, nil
}

// obey decides the calls that the notice showed, and no later ones, if they still wait.
func (d *Door) obey(ctx context.Context, w *wait, word string) error {
	decision := engine.Decision{Caller: access.From(ctx), Approved: word == "approve"}
	shown := w.told.Approvals()
	for _, waiting := range w.run.Snapshot().Approvals() {
		if slices.ContainsFunc(shown, func(a memory.Approval) bool { return a.ID == waiting.ID }) {
			decision.Approvals = append(decision.Approvals, waiting.ID)
		}
	}
	if word == "continue" || decision.Approvals == nil {
		return nil
	}
	decided, err := d.Engine.Decide(ctx, decision)
	if err == nil {
		w.run = decided
	}
	return err
}
