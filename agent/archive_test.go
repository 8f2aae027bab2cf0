package agent

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/fault"
)

func tarOf(t *testing.T, headers ...tar.Header) *bytes.Buffer {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, header := range headers {
		must(t, archive.WriteHeader(&header))
	}
	_ = archive.Close() // it objects when a header promises content
	must(t, zipper.Close())
	return &packed
}

func TestPackIsReproducibleAndUnpackUndoesIt(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		tree := randomTree(random)
		tree[strings.Repeat("long/", 40)+"名"] = File{Data: []byte{0, 1}}
		packed, err := Pack(tree)
		must(t, err)
		unpacked, err := Unpack(bytes.NewReader(packed))
		must(t, err)
		equal(t, unpacked, tree)

		tree[".env"], tree["memory/notes.md"] = File{}, File{}
		again, err := Pack(tree)
		must(t, err)
		equal(t, again, packed)
	}
}

func TestUnpackTakesWhatTarAndGitMake(t *testing.T) {
	for _, top := range []string{"./", "support/"} {
		tree, err := Unpack(tarOf(t,
			tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "a commit"}},
			tar.Header{Name: top, Typeflag: tar.TypeDir}, tar.Header{Name: top + ConfigFile}, tar.Header{Name: top + "._agent.yaml"}))
		must(t, err)
		equal(t, tree.Paths(), []string{ConfigFile})
	}
}

func TestUnpackRefuses(t *testing.T) {
	for want, headers := range map[string][]tar.Header{
		"../x: is not a path":      {{Name: "../x"}},
		"/x: is not a path":        {{Name: "/x"}},
		"a: is a link":             {{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "b"}},
		"b: is a link":             {{Name: "b", Typeflag: tar.TypeLink, Linkname: "a"}},
		"c: is a link or a device": {{Name: "c", Typeflag: tar.TypeFifo}},
		".git/config: cannot be":   {{Name: ".git/config"}},
		".cast/x: cannot be":       {{Name: "./.cast/x"}},
		".git/agent.yaml":          {{Name: ".git/agent.yaml"}},
		"memory/notes.md: cannot":  {{Name: "a/agent.yaml"}, {Name: "a/memory/notes.md"}},
		"twice":                    {{Name: "a"}, {Name: "./a"}},
		"which is a file":          {{Name: "a"}, {Name: "a/b"}},
		"larger than 32 MiB":       {{Name: "a", Size: 1 << 40}},
		"cut short":                {{Name: "a", Size: 10}},
	} {
		_, err := Unpack(tarOf(t, headers...))
		refused(t, err, want)
	}
	packed, err := Pack(fullAgent())
	must(t, err)
	for _, data := range [][]byte{nil, []byte("text"), packed[:len(packed)-2]} {
		_, err := Unpack(bytes.NewReader(data))
		refused(t, err, "damaged")
	}
}

func TestDiff(t *testing.T) {
	to := files("a", "1\n3\n", "bin", "\x00", "same", "")
	to["run"] = File{Executable: true, Data: []byte("x")}
	equal(t, Diff(files("a", "1\n2\n", "gone", "x\n", "run", "x", "same", ""), to), []Change{
		{"a", "modified", "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n"},
		{"bin", "added", "diff --git a/bin b/bin\nnew file mode 100644\nBinary files /dev/null and b/bin differ\n"},
		{"gone", "removed", "diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"},
		{"run", "modified", "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n"},
	})
}

func TestVersions(t *testing.T) {
	var last Version
	for _, text := range []string{"0.0.1", "0.1", "1.9", "1.9.1", "1.10", "10.0"} {
		version, err := ParseVersion(text)
		must(t, err)
		equal(t, slices.Compare(version[:], last[:]), 1)
		last = version
	}
	equal(t, last, Version{10, 0, 0})
	for _, text := range []string{"", "1", "v1.0", "1.0.0.0", "1.01", "1.-1", "1.+1", "1.0-beta", " 1.0", "1.99999999999", "../1.0"} {
		_, err := ParseVersion(text)
		refused(t, err, "is not a version")
	}
}

func skillText(name string) string {
	return "---\nname: " + name + "\ndescription: Does it.\n---\nSteps.\n"
}

func TestAddSkill(t *testing.T) {
	def := mustLoad(t, fullAgent())
	source := files("README.md", "", "all/pdf/SKILL.md", skillText("pdf"), "all/pdf/scripts/a.sh", "#!", "all/pdf/.env", "k", "all/x/SKILL.md", skillText("triage"))
	for _, choice := range []string{"", "other"} {
		_, _, err := def.AddSkill(source, choice)
		refused(t, err, "pdf (all/pdf), triage (all/x)")
		if several, ok := errors.AsType[*SkillChoice](err); !ok || len(several.Skills) != 2 {
			t.Errorf("got %v", err)
		}
	}
	for _, choice := range []string{"pdf", "all/pdf/"} {
		tree, skill, err := def.AddSkill(source, choice)
		must(t, err)
		equal(t, Changes(def.Tree, tree), []Change{{Path: "skills/pdf/SKILL.md", Kind: "added"}, {Path: "skills/pdf/scripts/a.sh", Kind: "added"}})
		equal(t, mustLoad(t, tree).Skills[1], skill)
	}
	_, _, err := def.AddSkill(source, "triage")
	equal(t, fault.Of(err).Kind, fault.Conflict)
	for text, want := range map[string]string{skillText("../tools"): "cannot name a folder", "No name.": "does not name the skill", "---\nname: a\n": "never ends"} {
		_, _, err := def.AddSkill(files(skillFile, text), "")
		refused(t, err, want)
	}
	tree, _, err := def.AddSkill(files(skillFile, "No name."), "given")
	must(t, err)
	equal(t, mustLoad(t, tree).Skills[1].Name, "given")
}

func TestSkillUploads(t *testing.T) {
	tarred, err := Pack(files("pdf/SKILL.md", skillText("pdf")))
	must(t, err)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	entry, err := archive.Create(`pdf\SKILL.md`)
	must(t, err)
	_, err = entry.Write([]byte(skillText("pdf")))
	must(t, errors.Join(err, archive.Close()))

	for _, upload := range [][]byte{tarred, zipped.Bytes(), []byte(skillText("pdf"))} {
		source, err := UnpackSkills(upload)
		must(t, err)
		tree, _, err := mustLoad(t, Starter("echo")).AddSkill(source, "")
		must(t, err)
		equal(t, mustLoad(t, tree).Skills, []Skill{{"pdf", "Does it.", "skills/pdf", "Steps."}})
	}
}

func TestRemoveSkill(t *testing.T) {
	def := mustLoad(t, agentWith(brain+"skills:\n  - a # first\n  - {path: docs} # second\n",
		"skills/a/SKILL.md", skillText("a"), "skills/a/x", "", "skills/ab/SKILL.md", skillText("ab"), "docs/SKILL.md", skillText("d")))
	tree, err := def.RemoveSkill("a")
	must(t, err)
	equal(t, string(tree[ConfigFile].Data), brain+"skills:\n  - {path: docs} # second\n")
	equal(t, tree.Paths(), []string{ConfigFile, "docs/SKILL.md", "instructions.md", "skills/ab/SKILL.md"})
	tree, err = def.RemoveSkill("ab")
	must(t, err)
	equal(t, Changes(def.Tree, tree), []Change{{Path: "skills/ab/SKILL.md", Kind: "removed"}})
	_, err = def.RemoveSkill("none")
	equal(t, fault.Of(err).Kind, fault.NotFound)
}
