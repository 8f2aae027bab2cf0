package notes

import (
	"bytes"
	"slices"
	"testing"
)

func sameNotes(a, b []Note) bool {
	return slices.EqualFunc(a, b, func(a, b Note) bool { return a.Category == b.Category && a.Text == b.Text && a.Shared == b.Shared })
}

// FuzzNote checks that no text or category changes its own note, or another, on the way through notes.md.
func FuzzNote(f *testing.F) {
	f.Add("people", "[Shared] <!-- x", false)
	f.Add("", `\[shared] - # a`, true)
	f.Fuzz(func(t *testing.T, category, text string, shared bool) {
		note := Note{Category: oneLine(category), Text: oneLine(text), Shared: shared, seq: 3}
		if note.Text == "" {
			return
		}
		all := []Note{{Category: note.Category, Text: "first", seq: 1}, {Category: "m", Text: "second", seq: 2}}
		before := render(all, 1)
		all = append(all, note)
		file := render(all, 2)
		if got, edition := parse(string(file)); edition != 2 || !sameNotes(got, all) {
			t.Fatalf("got %+v of edition %d from\n%s", got, edition, file)
		}
		if added, ok := renderInto(before, revision{previous: 1, edition: 2, added: &note}); ok && !bytes.Equal(added, file) {
			t.Fatalf("adding it gives\n%s\nand not\n%s", added, file)
		}
	})
}

// FuzzNotesFile checks that whatever a person types is read the same once Cast has written it out again.
func FuzzNotesFile(f *testing.F) {
	f.Add("# Notes\r\nplain\r\n## A\n* [shared] one\n---\n<!-- two\n-->\n+ \\[shared]\n")
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := parse(text)
		for i := range all {
			all[i].seq = int64(i)
		}
		file := render(all, 1)
		if again, edition := parse(string(file)); edition != 1 || !sameNotes(again, all) {
			t.Fatalf("got %+v, and then %+v from\n%s", all, again, file)
		}
	})
}
