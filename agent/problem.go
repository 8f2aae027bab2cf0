package agent

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/wording"
)

// Problem is one thing wrong with a definition. Line and Field are zero when it is the file as a whole.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitzero"`
	Field   string `json:"field,omitzero"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero"`
}

// String reads like a compiler's error, and is safe to print on a terminal.
func (p Problem) String() string {
	text := p.File
	if p.Line > 0 {
		text += ":" + strconv.Itoa(p.Line)
	}
	if p.Field != "" {
		text += ": " + p.Field
	}
	text += ": " + p.Message
	if p.Fix != "" {
		text += "; " + p.Fix
	}
	return printable(text)
}

// Invalid is the error for a definition that cannot be used. It is a [fault.Invalid].
type Invalid struct {
	Problems []Problem
}

func invalid(file, message, fix string) *Invalid {
	return &Invalid{Problems: []Problem{{File: file, Message: message, Fix: fix}}}
}

// Error gives one problem a line.
func (e *Invalid) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func (e *Invalid) Unwrap() error { return fault.New(fault.Invalid, "%s", e.Error()) }

// MaxProblems keeps the report on a file of nonsense short, and quick to make.
const MaxProblems = 100

// report gathers what loading finds.
type report struct {
	problems []Problem
	notices  []string
	// parsed is how much of [maxTotalSize] has been used.
	parsed int
}

func (r *report) full() bool { return len(r.problems) >= MaxProblems }

func (r *report) add(problems ...Problem) {
	if !r.full() {
		r.problems = append(r.problems, problems...)
	}
}

func (r *report) notice(p Problem) {
	if len(r.notices) < MaxProblems {
		r.notices = append(r.notices, p.String())
	}
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	return &Invalid{Problems: r.problems}
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// shorten cuts a value down for quoting in a message.
func shorten(text string) string { return wording.Clip(text, 80) }

func quote(text string) string { return strconv.Quote(shorten(text)) }

// suggest is the fix for a word that is not among the choices.
func suggest(word string, choices []string) string {
	return cmp.Or(didYouMean(nearest(word, choices)), "use one of: "+strings.Join(choices, ", "))
}

func didYouMean(choice string) string {
	if choice == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", choice)
}

// nearest returns the choice that word is most likely a slip for, or "".
func nearest(word string, choices []string) string {
	best, least := "", 2+min(len(word)/6, 2)
	for _, choice := range choices {
		if gap := len(word) - len(choice); max(gap, -gap) >= least {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

// distance counts the letters added, dropped, changed or swapped between a and b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(old[j+1], row[j], old[j]) + 1
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
