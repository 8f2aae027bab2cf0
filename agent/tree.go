// Package agent is an agent's definition as files: it reads, validates, patches, compares and packs
// them. Nearly everything is a pure function over a [Tree]; only [Folder] and [Checkout] touch a disk.
package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// The files that have a fixed name.
const (
	ConfigFile   = "agent.yaml"
	ignoreFile   = ".castignore"
	memoryFolder = "memory"
	memoryFile   = memoryFolder + "/config.yaml"
)

// The limits on a definition.
const (
	MaxFileSize = 32 << 20
	MaxTreeSize = 256 << 20
	MaxFiles    = 10_000
)

// File is one file of a definition. Its Data is shared between trees, and never changed.
type File struct {
	Data       []byte
	Executable bool
}

// Equal reports whether the two have the same bytes and run bit.
func (f File) Equal(other File) bool {
	return f.Executable == other.Executable && bytes.Equal(f.Data, other.Data)
}

// Tree holds files by their slash-separated paths. Functions that edit one return a copy.
type Tree map[string]File

// Paths lists the files in order.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Revision hashes the paths, bytes and run bits.
func (t Tree) Revision() string {
	hash := sha256.New()
	for _, name := range t.Paths() {
		file := t[name]
		_, _ = fmt.Fprintf(hash, "%s\x00%t\x00%d\x00", name, file.Executable, len(file.Data)) // a hash cannot fail
		hash.Write(file.Data)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Equal reports whether the two have the same files.
func (t Tree) Equal(other Tree) bool { return maps.EqualFunc(t, other, File.Equal) }

// Agrees reports whether the two have the same file under a name, or both have none.
func (t Tree) Agrees(other Tree, name string) bool {
	a, here := t[name]
	b, there := other[name]
	return here == there && a.Equal(b)
}

// Taking returns the tree with the named files as they are in source, which may not have them.
func (t Tree) Taking(source Tree, names []string) Tree {
	next := make(Tree, len(t))
	maps.Copy(next, t)
	for _, name := range names {
		if file, ok := source[name]; ok {
			next[name] = file
		} else {
			delete(next, name)
		}
	}
	return next
}

// Differing lists the names on which the two do not agree, in order.
func (t Tree) Differing(other Tree) []string {
	var names []string
	for name, file := range t {
		if theirs, ok := other[name]; !ok || !file.Equal(theirs) {
			names = append(names, name)
		}
	}
	for name := range other {
		if _, ok := t[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// With is [Tree.WithAll] for one file.
func (t Tree) With(name string, file File) (Tree, error) { return t.WithAll(Tree{name: file}) }

// WithAll returns the tree with some files added or replaced. It fails with an [*Invalid] if one of them
// would be no part of the definition.
func (t Tree) WithAll(files Tree) (Tree, error) {
	names := files.Paths()
	for _, name := range names {
		if err := CheckPath(name); err != nil {
			return nil, err
		}
	}
	next, err := t.Taking(files, names).Clean()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, kept := next[name]; !kept {
			return nil, invalid(name, "is ignored, so it cannot be part of the definition", "choose another path, or add !"+name+" to "+ignoreFile)
		}
	}
	return next, nil
}

// Under returns the files in a folder, by their paths within it.
func (t Tree) Under(folder string) Tree {
	inside := Tree{}
	for name, file := range t {
		if name, ok := strings.CutPrefix(name, folder+"/"); ok {
			inside[name] = file
		}
	}
	return inside
}

// Without returns the tree with no file or folder of that name.
func (t Tree) Without(name string) Tree {
	next := make(Tree, len(t))
	for other, file := range t {
		if rest, ok := strings.CutPrefix(other, name); !ok || rest != "" && rest[0] != '/' {
			next[other] = file
		}
	}
	return next
}

// Clean returns the files that belong to the definition: those that [ReadDir] would find if t were a
// folder. It fails with an [*Invalid] if no folder could hold them, or if they are past a limit.
func (t Tree) Clean() (Tree, error) {
	rules, err := parseIgnore(t[ignoreFile].Data)
	if err != nil {
		return nil, err
	}
	clean := make(Tree, len(t))
	var quota Quota
	for _, name := range t.Paths() {
		if err := checkSpelling(name); err != nil {
			return nil, err
		}
		if rules.leavesOut(name) {
			continue
		}
		if err := cmp.Or(checkPlace(name), quota.Add(name, int64(len(t[name].Data)))); err != nil {
			return nil, err
		}
		clean[name] = t[name]
	}
	if err := clean.checkClashes(); err != nil {
		return nil, err
	}
	return clean, nil
}

// checkClashes finds two paths that one folder cannot hold. Case counts for nothing on macOS, and a
// definition must mean the same everywhere.
func (t Tree) checkClashes() error {
	names := t.Paths()
	folded := make(map[string]string, len(t))
	for _, name := range names {
		if other, ok := folded[strings.ToLower(name)]; ok {
			return invalid(name, "differs from "+other+" only by case", "rename one of them")
		}
		folded[strings.ToLower(name)] = name
	}
	for _, name := range names {
		for dir := path.Dir(strings.ToLower(name)); dir != "."; dir = path.Dir(dir) {
			if other, ok := folded[dir]; ok {
				return invalid(name, "lies under "+other+", which is a file", "rename one of them")
			}
		}
	}
	return nil
}

// Quota holds a tree to the limits while it is gathered, before each file is read.
type Quota struct {
	files int
	size  int64
}

// Add counts one file, and fails with an [*Invalid] if that passes a limit.
func (q *Quota) Add(name string, size int64) error {
	const fix = "remove what the agent does not need, or list it in " + ignoreFile
	q.files++
	q.size += size
	switch {
	case size > MaxFileSize || size < 0:
		return invalid(name, fmt.Sprintf("is larger than %d MiB, the limit for one file", MaxFileSize>>20), fix)
	case q.size > MaxTreeSize:
		return invalid(name, fmt.Sprintf("takes the definition past its limit of %d MiB", MaxTreeSize>>20), fix)
	case q.files > MaxFiles:
		return invalid(name, fmt.Sprintf("takes the definition past its limit of %d files", MaxFiles), fix)
	}
	return nil
}
