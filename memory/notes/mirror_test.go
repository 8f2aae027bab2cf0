package notes

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/cast-runtime/cast/internal/dbtest"
)

func (f *fixture) file() string {
	f.t.Helper()
	data, err := os.ReadFile(f.mirror.path)
	must(f.t, err)
	return string(data)
}

func (f *fixture) save(text string) {
	f.t.Helper()
	must(f.t, os.MkdirAll(filepath.Dir(f.mirror.path), 0o755))
	must(f.t, os.WriteFile(f.mirror.path, []byte(text), 0o600))
}

func TestHandEditsCount(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas have no notes.md")
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, saved := range map[string]func(string) string{
		"plain":   func(text string) string { return text },
		"windows": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", " \r\n") },
		"utf-16":  utf16,
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.add(Owner(), "likes tea", "lives in Bern", "opens at nine", "has a cat")
			f.add(ScopeOf("shop", ""), "not the owner's")
			edit := strings.NewReplacer("- has a cat\n", "", "Bern", "Genève", "- opens", "* [Shared] opens")
			f.save(saved(edit.Replace(f.file()) + "the key is " + knownSecret + "\n\n---\n## Ann\n- likes tea\n<!--\n- hidden\n-->"))
			if name != "plain" {
				f.restart()
			}
			f.holds(Owner().Holds(), "likes tea", "lives in Genève", "opens at nine (shared)", "the key is [secret]", "Ann: likes tea")
			f.holds(ScopeOf("shop", "").Sees(), "not the owner's", "opens at nine (shared)")
			if file := f.file(); strings.Contains(file, knownSecret) || strings.Contains(file, "not the owner's") {
				t.Errorf("notes.md = %s", file)
			}

			f.save(strings.Replace(f.file(), "- [shared] ", "- ", 1))
			f.holds(ScopeOf("shop", "").Sees(), "not the owner's")
		})
	}
}

func TestOnlyAnEditDeletes(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas have no notes.md")
	another := start(t)
	for name, spoil := range map[string]func(f *fixture, old string){
		"missing":      func(f *fixture, _ string) { must(f.t, os.RemoveAll(filepath.Dir(f.mirror.path))) },
		"emptied":      func(f *fixture, _ string) { f.save("") },
		"cut short":    func(f *fixture, _ string) { f.save(strings.Split(f.file(), "- kept")[0]) },
		"open comment": func(f *fixture, _ string) { f.save(strings.Replace(f.file(), "- kept", "<!-- kept", 1)) },
		"stale":        func(f *fixture, old string) { f.save(old) },
		"fresh folder": func(f *fixture, _ string) { f.dir = f.t.TempDir() },
		"another database's": func(f *fixture, _ string) {
			another.add(Owner(), "kept")
			f.save(another.file())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			forgotten := f.add(Owner(), "kept", "forgotten")
			old := f.file()
			must(t, f.Remove(t.Context(), InRun, View{}, forgotten.ID))
			f.add(Owner(), "newer")
			current := f.file()
			spoil(f, old)
			f.restart()
			f.holds(View{}, "kept", "newer")
			if f.file() != current {
				t.Errorf("notes.md = %s, want %s", f.file(), current)
			}
		})
	}
}

func TestAFileThatCannotBeUsedIsLeftAlone(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas have no notes.md")
	t.Run("read-only", func(t *testing.T) {
		f := start(t)
		const text = "# Memory\n\n- my favorite fruit is quince\nI work nights.\n"
		f.save(text)
		must(t, os.Chmod(f.mirror.path, 0o444))
		nights := f.add(Owner(), "newer", "I work nights.")
		must(t, f.Remove(t.Context(), InRun, View{}, nights.ID))
		f.restart()
		f.holds(View{}, "my favorite fruit is quince", "newer")
		if f.file() != text {
			t.Errorf("notes.md = %s", f.file())
		}
	})
	// A folder that was cloned can have links to anywhere.
	for _, name := range []string{"notes.md", editionFile, ".cast-tmp-notes"} {
		t.Run(name+" as a link", func(t *testing.T) {
			f, private := start(t), filepath.Join(t.TempDir(), ".profile")
			must(t, os.WriteFile(private, []byte("private"), 0o600))
			must(t, os.Mkdir(filepath.Dir(f.mirror.path), 0o755))
			must(t, os.Symlink(private, filepath.Join(filepath.Dir(f.mirror.path), name)))
			f.add(Owner(), "newer")
			f.holds(View{}, "newer")
			if data, err := os.ReadFile(private); string(data) != "private" {
				t.Errorf("the file that it leads to has %q, %v", data, err)
			}
		})
	}
	t.Run("Latin-1", func(t *testing.T) {
		f := start(t)
		f.add(Owner(), "café")
		text := strings.Replace(f.file(), "é", "\xe9", 1)
		f.save(text)
		f.add(Owner(), "newer")
		f.holds(View{}, "café", "newer")
		if f.file() != text {
			t.Errorf("notes.md = %s", f.file())
		}
	})
}

func TestTheFileCanBeKeptElsewhere(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas have no notes.md")
	f, elsewhere := start(t), filepath.Join(t.TempDir(), "notes.md")
	f.save("- older\n")
	must(t, os.Rename(f.mirror.path, elsewhere))
	must(t, os.Symlink(elsewhere, f.mirror.path))
	f.add(Owner(), "newer")
	if data, err := os.ReadFile(elsewhere); !strings.Contains(string(data), "- older\n- newer\n") {
		t.Errorf("the file that it leads to has %q, %v", data, err)
	}
}

// Whatever a note says, it comes back from the file as the same note, and no more shared than it was.
func TestNotesSurviveTheFile(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas have no notes.md")
	f, random := start(t), rand.New(rand.NewPCG(3, 4))
	pieces := []string{"[shared]", "[SHARED]", `\`, "-", "#", "*", " ", "\n", "\r", "<!--", "-->", "a", "é", "\xff", "\u2028", "```", stamp, "sk-or-v1-", "abcd", "://a:b@"}
	text := func(most int) (text string) {
		for range random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 5000 {
		n := Note{Scope: Owner(), Text: text(6), Category: text(3), Shared: random.IntN(2) == 0}
		if f.prepare(&n) != nil {
			continue
		}
		file := string(render([]Note{n}, 7))
		if got, edition := parse(f.Scrub(file)); len(got) != 1 || got[0].ID != n.ID || got[0].Shared != n.Shared || edition != 7 {
			t.Fatalf("%+v came back as %+v, edition %d, from\n%s", n, got, edition, file)
		}
	}
}

func TestAFileWrittenAnewReplacesTheNotes(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas have no notes.md")
	f := start(t)
	f.add(Owner(), "likes tea", "lives in Bern")
	f.save("- likes tea\n- lives in Genève\n")
	f.holds(View{}, "likes tea", "lives in Genève")

	f.save("lives in Bern")
	f.restart()
	f.holds(View{}, "lives in Bern")

	f.dir = t.TempDir()
	f.restart()
	f.save("- came with the folder\n")
	f.holds(View{}, "lives in Bern", "came with the folder")

	f.save("# Notes\n")
	f.holds(View{})
}

func TestTheFileIsTheSameHoweverItWasWritten(t *testing.T) {
	dbtest.SQLiteOnly(t, "replicas have no notes.md")
	f, random := start(t), rand.New(rand.NewPCG(7, 8))
	replica := New(f.db, t.TempDir(), f.masker, f.log)
	words := []string{"", "a", "b", "Notes", guide, "## a"}
	for i := range 60 {
		n := Note{Scope: Owner(), Category: words[random.IntN(len(words))], Text: words[1+random.IntN(len(words)-1)], Shared: i%4 == 0}
		if i%7 == 0 {
			_, err := replica.Add(t.Context(), InRun, Note{Scope: Owner(), Text: strings.Repeat("r", i+1)})
			must(t, err)
			n.Text = strings.Repeat("n", i+1)
		}
		_, err := f.Add(t.Context(), InRun, n)
		must(t, err)
		want, err := f.Markdown(t.Context())
		must(t, err)
		if f.file() != string(want) {
			t.Fatalf("notes.md = %s, want %s", f.file(), want)
		}
	}
}
