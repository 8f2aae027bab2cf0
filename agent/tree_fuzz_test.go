package agent

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
)

// FuzzUnpack takes a zip, or a tar that it compresses. What is accepted has only safe paths, and packs to the same files.
func FuzzUnpack(f *testing.F) {
	packed, _ := Pack(files("top/agent.yaml", "name: a", "top/"+strings.Repeat("long/", 30)+"é", "b"))
	unzipped, _ := gzip.NewReader(bytes.NewReader(packed))
	plain, _ := io.ReadAll(unzipped)
	f.Add(plain)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	file, _ := archive.CreateHeader(&zip.FileHeader{Name: `a\SKILL.md`})
	_, _ = io.WriteString(file, "Help.")
	must(f, archive.Close())
	f.Add(zipped.Bytes())
	f.Fuzz(func(t *testing.T, upload []byte) {
		if !bytes.HasPrefix(upload, []byte("PK\x03\x04")) {
			var packed bytes.Buffer
			zipper, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
			_, _ = zipper.Write(upload)
			must(t, zipper.Close())
			upload = packed.Bytes()
		}
		tree, err := UnpackSkills(upload)
		if err == nil {
			tree, err = tree.unwrapped().Clean()
		}
		if err != nil {
			if fault.Is(err, fault.Internal) {
				t.Fatal(err)
			}
			return
		}
		for name := range tree {
			must(t, CheckPath(name))
		}
		packed, err := Pack(tree)
		must(t, err)
		again, err := readTar(bytes.NewReader(packed))
		must(t, err)
		equal(t, again, tree)
	})
}

// FuzzIgnore holds one rule against a regular expression that says what git means by it.
func FuzzIgnore(f *testing.F) {
	for _, rule := range []string{"*.log", "/a", "a/", "a/**", "**/b", "a/**/c.log", "?/b", "{a,b}"} {
		f.Add(rule, "a/b/c.log")
	}
	simpleRule := regexp.MustCompile(`^/?(\*\*/|(\*?[a-z{},?][a-z{},?.]*)+\*?/|\*/)*((\*?[a-z{},?.]+)+\*?/?|\*/?|[a-z]+/\*\*)$`)
	simpleName := regexp.MustCompile(`^([a-z{},][a-z{},.]*/)*[a-z{},][a-z{},.]*$`)
	wildcards := strings.NewReplacer(`\*\*/`, `([^/]+/)*`, `\*\*`, `.+`, `\*`, `[^/]*`, `\?`, `[^/]`)
	f.Fuzz(func(t *testing.T, rule, name string) {
		if !simpleRule.MatchString(rule) || !simpleName.MatchString(name) || strings.HasPrefix(rule, "./") || len(rule) > 100 || (Tree{}).Ignored()(name) || name == ConfigFile {
			return
		}
		pattern, isDir := strings.CutSuffix(rule, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		end := map[bool]string{true: "/", false: "(/|$)"}[isDir]
		want := regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(strings.TrimPrefix(pattern, "/"))) + end).MatchString(name)
		equal(t, files(ignoreFile, rule).Ignored()(name), want)
	})
}

// FuzzMerge checks that a merge with no conflict keeps every line that either side added, and makes none up.
func FuzzMerge(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nx\nb\nc\n", "a\nb\ny\n")
	f.Add("a\n", "a\nx\n", "a\ny\n")
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		merged, conflicts := Merge(files("f", base), files("f", ours), files("f", theirs))
		if conflicts != nil {
			return
		}
		lines := func(text string) map[string]bool {
			all := map[string]bool{}
			for line := range strings.Lines(text) {
				all[strings.TrimSuffix(line, "\n")] = true
			}
			return all
		}
		got, old, own, other := lines(string(merged["f"].Data)), lines(base), lines(ours), lines(theirs)
		for _, side := range []map[string]bool{got, own, other} {
			for line := range side {
				if written := own[line] || other[line]; !old[line] && got[line] != written {
					t.Fatalf("%q is lost or made up in %q", line, merged["f"].Data)
				}
			}
		}
	})
}

// FuzzVersion checks that a version has no spelling but its own.
func FuzzVersion(f *testing.F) {
	for _, seed := range []string{"1.10", "2.0.1", "01.2", "1.2.3.4", "+1.2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := ParseVersion(text)
		if spelled := fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]); err == nil && spelled != text && spelled != text+".0" {
			t.Fatalf("got %s", spelled)
		}
	})
}

// FuzzCron checks that an accepted expression always has a next time, and in UTC the one that the library gives.
func FuzzCron(f *testing.F) {
	f.Add("30 2 * * 5-7", uint32(1774742400))
	f.Add("@daily", uint32(0))
	paris, err := time.LoadLocation("Europe/Paris")
	must(f, err)
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		fields, err := parseCron(expression)
		if err != nil {
			return
		}
		now := time.Unix(int64(seconds/2), 0).UTC()
		if next := (Calendar{fields, paris}).Next(now); !next.After(now) {
			t.Fatalf("after %v comes %v", now, next)
		}
		equal(t, Calendar{fields, time.UTC}.Next(now).Unix(), fields.Next(now).Unix())
	})
}
