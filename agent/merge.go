package agent

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Merge returns ours with the changes that theirs has made to base. Where both have changed the same lines,
// or the same file that is not text, ours stand, and the file is named among the conflicts.
func Merge(base, ours, theirs Tree) (merged Tree, conflicts []string) {
	changed := base.Differing(theirs)
	merged = ours.Taking(theirs, changed)
	for _, name := range changed {
		if ours.Agrees(base, name) || ours.Agrees(theirs, name) {
			continue
		}
		file, whole := mergeFile(name, base, ours, theirs)
		if _, ok := ours[name]; ok {
			merged[name] = file
		} else {
			delete(merged, name)
		}
		if !whole {
			conflicts = append(conflicts, name)
		}
	}
	return merged, conflicts
}

// mergeFile also reports whether the result has all that theirs changed.
func mergeFile(name string, base, ours, theirs Tree) (File, bool) {
	var texts []string
	var unended []bool
	for _, tree := range []Tree{base, ours, theirs} {
		file, ok := tree[name]
		if !ok || len(file.Data) > maxDiffSize || !isText(string(file.Data)) {
			return ours[name], false
		}
		// A last line with no end would run into one that the other side adds after it.
		text := string(file.Data)
		open := text != "" && !strings.HasSuffix(text, "\n")
		if open {
			text += "\n"
		}
		texts, unended = append(texts, text), append(unended, open)
	}
	edits, whole := mergeEdits(udiff.Lines(texts[0], texts[1]), udiff.Lines(texts[0], texts[2]))
	text, err := udiff.Apply(texts[0], edits)
	if err != nil {
		return ours[name], false
	}
	if mergeFlag(unended[0], unended[1], unended[2]) && !strings.HasSuffix("\n"+text, "\n\n") {
		text = strings.TrimSuffix(text, "\n")
	}
	return File{Data: []byte(text), Executable: mergeFlag(base[name].Executable, ours[name].Executable, theirs[name].Executable)}, whole
}

func mergeFlag(base, ours, theirs bool) bool {
	if ours == base {
		return theirs
	}
	return ours
}

// mergeEdits joins two ordered lists. Lines that both add in one place are all kept, once.
func mergeEdits(ours, theirs []udiff.Edit) (all []udiff.Edit, whole bool) {
	all, whole = slices.Clone(ours), true
	for _, edit := range theirs {
		for len(ours) > 0 && ours[0].End < edit.Start {
			ours = ours[1:]
		}
		wanted := true
		for i := 0; wanted && i < len(ours) && ours[i].Start <= edit.End; i++ {
			own := ours[i]
			if own.Start == edit.Start && own.End == edit.End && (own.New == edit.New || edit.New != "" && strings.Contains("\n"+own.New, "\n"+edit.New)) {
				wanted = false
			} else if own.Start < edit.End && edit.Start < own.End {
				wanted, whole = false, false
			}
		}
		if wanted {
			all = append(all, edit)
		}
	}
	return all, whole
}
