package tools_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/sandbox"
)

func TestRead(t *testing.T) {
	w := newWorkspace(t)
	w.fails("read", args{"path": "a"}, "cannot read a: no such file")
	for content, want := range map[string]string{
		"héllo\r\n":                  "héllo\r\n",
		"\xef\xbb\xbfhéllo":          "héllo",
		"\xff\xfeh\x00\xe9\x00":      "hé",
		"\xfe\xff\x00h\x00\xe9":      "hé",
		"😀":                          "😀",
		"":                           "[The file is empty.]",
		"the key is " + secret + ".": "the key is [masked].",
	} {
		w.put("a", content)
		w.gives("read", args{"path": "a"}, want)
	}
	w.put("dir/b", numbered(5))
	w.gives("read", args{"path": w.path("dir/b"), "offset": 5}, "line 5 é\n")
	w.gives("read", args{"path": "./dir/b", "offset": 2, "limit": 1}, "line 2 é\n[Lines 2 to 2 of 5. Go on with offset 3.]")
	w.fails("read", args{"path": "dir/b", "offset": 6}, "only 5 lines")
	w.gives("read", args{"path": "dir/b", "offset": jsonx.Raw("5.0")}, "line 5 é\n")
	w.fails("read", args{"path": "dir"}, "folder")
	w.fails("write", args{"path": "new/", "content": ""}, "names a folder")
	w.put("c.zip", "PK\x03\x04\x00")
	w.fails("read", args{"path": "c.zip"}, "application/zip")
}

func TestPagesAddUpToTheFile(t *testing.T) {
	w := newWorkspace(t)
	text := numbered(9000) + strings.Repeat("é"+secret, 20_000) + "\n" + numbered(10)
	w.put("a", text)
	var got string
	for offset, column := 1, 0; ; {
		page := w.call("read", args{"path": "a", "offset": offset, "column": column}).Text
		body, note, more := strings.Cut(page, "[Line")
		if !more {
			got += page
			break
		}
		_, note, _ = strings.Cut(note, "offset")
		column = 0
		if n, _ := fmt.Sscanf(note, "%d and column %d", &offset, &column); n == 2 {
			body = strings.TrimSuffix(body, "\n")
		}
		got += body
	}
	if got != w.Mask(text) {
		t.Errorf("the pages have %d bytes, and the file %d", len(got), len(w.Mask(text)))
	}
}

func TestProvidedFilesAreReadOnly(t *testing.T) {
	w := newWorkspace(t)
	w.Provided = func(_ context.Context, name string) ([]byte, error) {
		if name == "skills/a/SKILL.md" {
			return []byte("the skill"), nil
		}
		return nil, fs.ErrNotExist
	}
	w.put("skills/a/SKILL.md", "planted")
	w.gives("read", args{"path": "./skills/a/SKILL.md"}, "the skill")
	w.fails("write", args{"path": "skills/a/SKILL.md", "content": "x"}, "can only be read")
}

func TestFileToolsStayInside(t *testing.T) {
	w := newWorkspace(t)
	w.put("../outside/file", "private")
	w.put("inside", "x")
	check(os.Symlink("../outside", w.path("up")))
	check(os.Symlink("../outside/file", w.path("relative")))
	check(os.Symlink(w.path("../outside/file"), w.path("absolute")))
	check(os.Symlink("../outside/new", w.path("dangling")))
	for _, name := range []string{"../outside/file", "a/../../outside/file", w.path("../outside/file"), "up/file", "relative", "absolute", "dangling"} {
		w.fails("read", args{"path": name}, "outside the workspace")
		w.fails("write", args{"path": name, "content": "x"}, "outside the workspace")
		w.fails("edit", args{"path": name, "old_string": "private", "new_string": "x"}, "outside the workspace")
		w.fails("grep", args{"path": name, "pattern": "private"}, "outside the workspace")
	}
	w.fails("glob", args{"pattern": "../*"}, "outside the workspace")
	w.fails("glob", args{"pattern": "up/*"}, "outside the workspace")
	w.gives("glob", args{"pattern": "**/file"}, "[Nothing matches.]")
	w.gives("grep", args{"pattern": "private"}, "[Nothing matches.]")
	if entries := must(os.ReadDir(w.path("../outside"))); len(entries) != 1 || w.get("../outside/file") != "private" {
		t.Errorf("the outside changed: %v", entries)
	}
}

func TestOddFiles(t *testing.T) {
	w := newWorkspace(t)
	w.put("huge", "")
	check(os.Truncate(w.path("huge"), sandbox.MaxFile+1))
	check(syscall.Mkfifo(w.path("fifo"), 0o600))
	check(os.Symlink("loop", w.path("loop")))
	w.fails("read", args{"path": "huge"}, "larger than 32 MiB")
	w.fails("read", args{"path": "fifo"}, "not an ordinary file")
	w.fails("read", args{"path": "fifo/a"}, "not a directory")
	w.fails("write", args{"path": "fifo", "content": "x"}, "not an ordinary file")
	w.fails("write", args{"path": "loop", "content": "x"}, "symbolic links")
	w.fails("write", args{"path": "", "content": "x"}, "folder")
	w.gives("grep", args{"pattern": "x"}, "[Nothing matches.]\n[cannot read huge: it is larger than 32 MiB]")
}

func TestWriteKeepsModeAndLinks(t *testing.T) {
	w := newWorkspace(t)
	w.gives("write", args{"path": "a/b/run.sh", "content": "one"}, "Wrote 3 bytes to a/b/run.sh.")
	check(os.Chmod(w.path("a/b/run.sh"), 0o750))
	check(os.Symlink("b/run.sh", w.path("a/link")))
	w.says("write", args{"path": "a/link", "content": "two"}, "Wrote")
	if mode := must(os.Stat(w.path("a/b/run.sh"))).Mode(); w.get("a/b/run.sh") != "two" || mode != 0o750 {
		t.Errorf("got %q with mode %v", w.get("a/b/run.sh"), mode)
	}
	w.gives("glob", args{"pattern": "**"}, "a/\na/b/\na/b/run.sh\na/link")
}

func TestEdit(t *testing.T) {
	w := newWorkspace(t)
	for _, c := range []struct{ before, old, new, after string }{
		{"a\nb\nc\n", "b", "x\ny", "a\nx\ny\nc\n"},
		{"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		{"a\r\nb\r\nc\r\n", "b\r\n", "", "a\r\nc\r\n"},
		{"a\r\nb", "b", "x\ny", "a\r\nx\r\ny"},
		{"a\nb\r\nc\n", "b", "x\ny", "a\nx\r\ny\r\nc\n"},
		{"\xef\xbb\xbfa \xe9", "a", "b", "\xef\xbb\xbfb \xe9"},
	} {
		w.put("f", c.before)
		w.gives("edit", args{"path": "f", "old_string": c.old, "new_string": c.new}, "Changed f in 1 place.")
		if got := w.get("f"); got != c.after {
			t.Errorf("%q: got %q, want %q", c.before, got, c.after)
		}
	}
	w.put("f", "aaa")
	w.fails("edit", args{"path": "f", "old_string": "aa", "new_string": "b"}, "more than once")
	w.fails("edit", args{"path": "f", "old_string": "z", "new_string": "b"}, "is not in f")
	w.fails("edit", args{"path": "f", "old_string": "", "new_string": "b"}, "empty")
	w.gives("edit", args{"path": "f", "old_string": "a", "new_string": "aa", "replace_all": true}, "Changed f in 3 places.")
}

func TestEditTreatsCRLFAsLF(t *testing.T) {
	w, random := newWorkspace(t), rand.New(rand.NewPCG(1, 2))
	text := func(n int) (s string) {
		for range n {
			s += string("ab\n"[random.IntN(3)])
		}
		return s
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for range 100 {
		before, old, replacement := text(20)+"\n"+text(3), text(1+random.IntN(3)), text(random.IntN(4))
		w.put("f", crlf(before))
		w.call("edit", args{"path": "f", "old_string": old, "new_string": replacement, "replace_all": true})
		if got, want := w.get("f"), crlf(strings.ReplaceAll(before, old, replacement)); got != want {
			t.Fatalf("%q to %q in %q: got %q, want %q", old, replacement, before, got, want)
		}
	}
}

func TestGlob(t *testing.T) {
	w := newWorkspace(t)
	w.gives("glob", args{"pattern": "*"}, "[Nothing matches.]")
	for _, name := range []string{"a.go", "b.txt", "src/c.go", "src/deep/d.go", "src/e.ts", ".git/f.go"} {
		w.put(name, "")
	}
	for pattern, want := range map[string]string{
		"*":                  ".git/\na.go\nb.txt\nsrc/",
		"**/*.go":            "a.go\nsrc/c.go\nsrc/deep/d.go",
		"./src/*.{go,ts}":    "src/c.go\nsrc/e.ts",
		"*/*/d.go":           "src/deep/d.go",
		"src/deep/d.go":      "src/deep/d.go",
		w.path("src/**/d.*"): "src/deep/d.go",
		"a.go/*":             "[Nothing matches.]",
		"none/*":             "[Nothing matches.]",
	} {
		w.gives("glob", args{"pattern": pattern}, want)
	}
	w.fails("glob", args{"pattern": "[a"}, "not closed")
	for i := range 1001 {
		w.put(fmt.Sprint("many/", i), "")
	}
	w.says("glob", args{"pattern": "many/*"}, "Only the first 1000")
}

func TestGrep(t *testing.T) {
	w := newWorkspace(t)
	w.put("a.txt", "one\r\nTwo\r\n")
	w.put("src/b.go", "two\n")
	w.put("binary", "two\x00")
	w.put("node_modules/c.go", "two\n")
	w.gives("grep", args{"pattern": "(?i)^two$"}, "a.txt:2:Two\nsrc/b.go:1:two")
	w.gives("grep", args{"pattern": "wo", "glob": "*.go"}, "src/b.go:1:two")
	w.gives("grep", args{"pattern": "wo", "path": "a.txt"}, "a.txt:2:Two")
	w.gives("grep", args{"pattern": "wo", "path": "node_modules"}, "node_modules/c.go:1:two")
	w.fails("grep", args{"pattern": "("}, "missing closing )")
	w.fails("grep", args{"pattern": "a", "path": "none"}, "no such file")

	w.put("long", strings.Repeat(secret, 500)+"needle"+strings.Repeat(secret, 500))
	if got := w.call("grep", args{"pattern": "needle"}).Text; len(got) > 400 || !strings.Contains(got, "]needle[") || strings.Contains(got, "s3") {
		t.Errorf("a long line: got %q", got)
	}
	w.put("many", numbered(tools.MaxText))
	w.says("grep", args{"pattern": "line"}, "many:200:line 200 é\n[Only the first 200")
}

func TestAStoppedRunWritesNothing(t *testing.T) {
	w := newWorkspace(t)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	write, _ := tools.Builtin("write")
	result := write.Call(ctx, w.Scope, jsonx.Raw(`{"path":"a","content":"x"}`))
	if _, err := os.Stat(w.path("a")); err == nil || !result.Failed {
		t.Errorf("the call gave %q", result.Text)
	}
}
