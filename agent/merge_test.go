package agent

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMergeKeepsBothSidesOrNamesTheConflict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(edits map[int]string) Tree {
		var lines strings.Builder
		for i := range 8 {
			fmt.Fprintf(&lines, "line %d%s\n", i, edits[i])
		}
		return files("f", lines.String())
	}
	for range 200 {
		a, b := random.IntN(8), random.IntN(8)
		ours, theirs := text(map[int]string{a: " ours"}), text(map[int]string{b: " theirs"})
		merged, conflicts := Merge(text(nil), ours, theirs)
		if a == b {
			equal(t, conflicts, []string{"f"})
			equal(t, merged, ours)
			continue
		}
		equal(t, merged, text(map[int]string{a: " ours", b: " theirs"}))
		again, _ := Merge(text(nil), merged, theirs) // as after a crash
		equal(t, again, merged)
	}
	base, theirs := files("f", "a\n-\nb\n-\n"), files("f", "theirs\n-\nB\n-\nd\n")
	merged, _ := Merge(base, files("f", "ours\n-\nb\n-\nc\n"), theirs)
	equal(t, merged, files("f", "ours\n-\nB\n-\nc\nd\n"))
	again, _ := Merge(base, merged, theirs)
	equal(t, again, merged)

	_, conflicts := Merge(files("gone", "1", "kept", "1"), files("kept", "2", "new", "1"), files("gone", "2", "new", "2"))
	equal(t, conflicts, []string{"gone", "kept", "new"})
}

func TestMergeKeepsLastLinesApart(t *testing.T) {
	for _, c := range []struct{ name, base, ours, theirs, want string }{
		{"both add a line with no end", "a\n", "a\nb", "a\nc", "a\nb\nc"},
		{"one does", "a\n", "a\nb", "a\nc\n", "a\nb\nc"},
		{"both add to a file that has none", "a", "a\nb", "a\nc", "a\nb\nc"},
		{"one ends the file", "a\n-\nb", "A\n-\nb", "a\n-\nb\n", "A\n-\nb\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			merged, conflicts := Merge(files("f", c.base), files("f", c.ours), files("f", c.theirs))
			equal(t, conflicts, nil)
			equal(t, string(merged["f"].Data), c.want)
		})
	}
}

func TestCheckoutSparesAFileThatWasEditedMeanwhile(t *testing.T) {
	dir := t.TempDir()
	must(t, Checkout(dir, nil, files("changed", "mine", "removed", "mine", "added", "mine", "other", "1")))
	err := Checkout(dir, files("changed", "1", "removed", "1", "other", "1"), files("changed", "2", "added", "2", "other", "2"))
	equal(t, errors.Is(err, ErrEdited), true)
	found, err := ReadDir(dir)
	must(t, err)
	equal(t, found, files("changed", "mine", "removed", "mine", "added", "mine", "other", "2"))
}
