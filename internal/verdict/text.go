package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/termtext"
	"github.com/cast-runtime/cast/internal/wording"
)

// Text is the report for a person. It is safe to print on a terminal.
func (r *Report) Text() string {
	var lines []string
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if s.Passed {
			lines = append(lines, fmt.Sprintf("pass  %s (%.1fs)", s.Name, s.Seconds))
			continue
		}
		lines = append(lines, fmt.Sprintf("FAIL  %s (%.1fs)", s.Name, s.Seconds))
		lines = append(lines, indent(s.details())...)
	}
	for i := range r.Replay {
		lines = append(lines, r.Replay[i].lines()...)
	}
	if lines != nil {
		lines = append(lines, "")
	}
	return join(append(lines, r.Summary())) + "\n"
}

// Summary is the report in one line.
func (r *Report) Summary() string {
	var parts []string
	switch total, failed := len(r.Scenarios), r.Failed(); {
	case failed > 0:
		parts = append(parts, fmt.Sprintf("%d of %s failed", failed, wording.Count(total, "scenario")))
	case total > 0:
		parts = append(parts, wording.Count(total, "scenario")+" passed")
	case r.Replay == nil:
		return "There are no scenarios: add one as tests/NAME.yaml."
	}
	if r.Replay != nil {
		changed := slices.DeleteFunc(slices.Clone(r.Replay), func(s Session) bool { return len(s.Changed) == 0 })
		parts = append(parts, fmt.Sprintf("%d of %s changed", len(changed), wording.Count(len(r.Replay), "replayed session")))
	}
	return fmt.Sprintf("%s (%.1fs, %s).", strings.Join(parts, "; "), r.Seconds, spending(r.Usage))
}

// details are a scenario's failures, and what the agent did in the turn that had them.
func (s *Scenario) details() []string {
	lines := slices.Clone(s.Failures)
	if len(s.Turns) > 0 {
		last := &s.Turns[len(s.Turns)-1]
		for _, call := range last.Calls {
			lines = append(lines, "call: "+call.String()+hint(call))
		}
		if last.Answer != "" {
			lines = append(lines, "answer: "+Excerpt(last.Answer))
		}
	}
	return lines
}

func hint(call Call) string {
	switch {
	case call.Outcome == Held:
		return ": give it a stub, or list it under run"
	case call.Outcome == Denied && call.Asked:
		return ": list it under approve to let it through"
	}
	return ""
}

func (s *Session) lines() []string {
	head := "same  session " + s.ID
	if len(s.Changed) > 0 {
		head = "diff  session " + s.ID + ": " + strings.Join(s.Changed, ", ")
	}
	lines := []string{spending(s.Before) + " -> " + spending(s.After)}
	for i := range s.Turns {
		if turn := &s.Turns[i]; len(turn.Changed) > 0 {
			lines = append(lines, turn.lines()...)
		}
	}
	return append([]string{head}, indent(lines)...)
}

func (t *Replayed) lines() []string {
	lines := []string{strings.TrimSuffix(fmt.Sprintf("turn %d: %s", t.Turn, Excerpt(t.Say)), ": ")}
	pair := func(before, after string) {
		if before != after {
			lines = append(lines, "  - "+before, "  + "+after)
		}
	}
	pair(strings.TrimSuffix(t.Before.State+": "+t.Before.Reason, ": "), strings.TrimSuffix(t.After.State+": "+t.After.Reason, ": "))
	if slices.ContainsFunc(t.Changed, func(what string) bool { return what != "state" && what != "answer" }) {
		pair("calls: "+callList(t.Before.Calls), "calls: "+callList(t.After.Calls))
	}
	if before, after := t.Before.Answer, t.After.Answer; before != after {
		before, after = fromDifference(before, after)
		pair("answer: "+Excerpt(before), "answer: "+Excerpt(after))
	}
	if t.LostNotes {
		lines = append(lines, "  (the real turn had long-term notes, which a replay does not)")
	}
	return lines
}

// fromDifference drops a long beginning that two texts share, so that their excerpts show where they part.
func fromDifference(a, b string) (string, string) {
	const context = 40
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same <= 2*context {
		return a, b
	}
	return "…" + strings.ToValidUTF8(a[same-context:], ""), "…" + strings.ToValidUTF8(b[same-context:], "")
}

func callList(calls []Call) string {
	if len(calls) == 0 {
		return "none"
	}
	var texts []string
	for _, call := range calls {
		texts = append(texts, call.String())
	}
	return strings.Join(texts, ", ")
}

func (c Call) String() string {
	outcome := string(c.Outcome)
	if c.Asked {
		outcome = "asked, " + outcome
	}
	return strings.TrimSpace(c.Tool+" "+Excerpt(string(c.Arguments))) + " (" + outcome + ")"
}

const excerptBytes = 300

// Excerpt is the start of a text, on one line.
func Excerpt(text string) string {
	return strings.Join(strings.Fields(wording.Clip(text, excerptBytes)), " ")
}

func spending(u chat.Usage) string {
	tokens := wording.Count(int(u.InputTokens+u.OutputTokens), "token")
	if u.Unpriced {
		return tokens + ", cost unknown"
	}
	return fmt.Sprintf("%s, $%.4f", tokens, u.Cost)
}

func indent(lines []string) []string {
	for i := range lines {
		lines[i] = "      " + lines[i]
	}
	return lines
}

// join keeps each line one line, with nothing in it that a terminal would act on.
func join(lines []string) string {
	for i, line := range lines {
		lines[i] = termtext.Clean(strings.ReplaceAll(line, "\n", " "))
	}
	return strings.Join(lines, "\n")
}
