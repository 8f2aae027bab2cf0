package git

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
)

// Status is what differs between the last commit, the index and the definition.
type Status struct {
	// Branch is empty when none is checked out, and Commit before the first.
	Branch   string         `json:"branch"`
	Commit   string         `json:"commit,omitzero"`
	Staged   []agent.Change `json:"staged"`
	Unstaged []agent.Change `json:"unstaged"`
}

// state is the three versions of the files, as plain listings.
type state struct {
	committed, staged, working listing
	// index is every entry of the index that may be committed.
	index listing
}

func (r *Repo) state(work agent.Tree) (s state, err error) {
	_, commit, err := r.head()
	if err != nil {
		return s, err
	}
	if s.committed, err = r.objects().listCommit(commit); err != nil {
		return s, err
	}
	if s.committed, err = r.objects().plain(s.committed); err != nil {
		return s, err
	}
	if s.index, err = r.readIndex(); err != nil {
		return s, err
	}
	if s.staged, err = r.objects().plain(s.index); err != nil {
		return s, err
	}
	s.working = s.listWork(work, r.ignored(work))
	return s, nil
}

// listWork is the definition as git sees it. A tracked file that .castignore leaves out is not missing,
// just out of sight; and an untracked one that git ignores is not new.
func (s state) listWork(work agent.Tree, gitIgnores func(name string) bool) listing {
	working, outOfSight := listTree(work), work.Ignored()
	maps.DeleteFunc(working, func(name string, _ entry) bool {
		_, tracked := s.staged[name]
		return outOfSight(name) || !tracked && (gitIgnores(name) || s.inSubmodule(name))
	})
	for name, e := range s.staged {
		if outOfSight(name) {
			working[name] = e
		}
	}
	return working
}

func (s state) inSubmodule(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if s.index[dir].mode == filemode.Submodule {
			return true
		}
	}
	return false
}

// Status compares the definition with the index, and the index with the last commit.
func (r *Repo) Status(work agent.Tree) (Status, error) {
	s, err := r.state(work)
	if err != nil {
		return Status{}, err
	}
	branch, commit, err := r.head()
	status := Status{Branch: shortName(branch), Staged: changes(s.committed, s.staged), Unstaged: changes(s.staged, s.working)}
	if !commit.IsZero() {
		status.Commit = commit.String()
	}
	return status, err
}

func changes(from, to listing) []agent.Change {
	var all []agent.Change
	for _, name := range differing(from, to) {
		change := agent.Change{Path: name, Kind: "modified"}
		if _, had := from[name]; !had {
			change.Kind = "added"
		} else if _, has := to[name]; !has {
			change.Kind = "removed"
		}
		all = append(all, change)
	}
	return all
}

// Add stages the named files and folders of the definition, or with no names all of it.
func (r *Repo) Add(work agent.Tree, paths ...string) error {
	s, err := r.state(work)
	if err != nil {
		return err
	}
	names, err := s.selected(differing(s.staged, s.working), paths)
	if err != nil {
		return err
	}
	for _, name := range names {
		if file, ok := work[name]; ok {
			if err := r.objects().storeBlob(file.Data); err != nil {
				return fmt.Errorf("stage %s: %w", name, err)
			}
		}
		s.index.set(name, s.working[name])
	}
	return r.writeIndex(s.index)
}

// Diff shows what is not committed in the named files and folders, or with no names in all of them.
// With onlyStaged, it shows what the next commit will hold.
func (r *Repo) Diff(work agent.Tree, onlyStaged bool, paths ...string) ([]agent.Change, error) {
	s, err := r.state(work)
	if err != nil {
		return nil, err
	}
	target := s.working
	if onlyStaged {
		target = s.staged
	}
	names, err := s.selected(differing(s.committed, target), paths)
	if err != nil {
		return nil, err
	}
	from, err := r.objects().load(s.committed, names)
	if err != nil {
		return nil, err
	}
	unstaged := func(name string) bool { return target[name] != s.staged[name] }
	to, err := r.objects().load(s.staged, slices.DeleteFunc(slices.Clone(names), unstaged))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, ok := target[name]; ok && unstaged(name) {
			to[name] = work[name]
		}
	}
	return agent.Diff(from, to), nil
}

// selected keeps the names that lie under one of the paths. It refuses a path that matches no file.
func (s state) selected(names, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return names, nil
	}
	known, chosen := map[string]bool{".": true}, map[string]bool{}
	for _, files := range []listing{s.committed, s.staged, s.working} {
		for name := range files {
			for ; !known[name]; name = path.Dir(name) {
				known[name] = true
			}
		}
	}
	for _, name := range paths {
		if chosen[path.Clean(name)] = true; !known[path.Clean(name)] {
			return nil, fault.New(fault.Invalid, "%q matches no file of the definition; state, memory, .env and ignored files are never staged", name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		for name != "." && !chosen[name] {
			name = path.Dir(name)
		}
		return !chosen[name]
	}), nil
}

// readIndex leaves out private files, so one that the git command staged or committed is dropped by the
// next commit, and stays on the disk.
func (r *Repo) readIndex() (listing, error) {
	staged, err := r.git.Storer.Index()
	if err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	files := make(listing, len(staged.Entries))
	for _, e := range staged.Entries {
		if e.Stage != 0 {
			return nil, fault.New(fault.Conflict, "%q has a merge conflict; finish or abort the merge with the git command", e.Name)
		}
		if !agent.Private(e.Name) && !e.IntentToAdd {
			files[e.Name] = entry{e.Mode, e.Hash}
		}
	}
	return files, nil
}

// writeIndex records no sizes or times, which makes the git command compare the files' content.
func (r *Repo) writeIndex(files listing) error {
	staged := &index.Index{Version: 2}
	for name, e := range files {
		staged.Entries = append(staged.Entries, &index.Entry{Name: name, Mode: e.mode, Hash: e.hash})
	}
	var data bytes.Buffer
	if err := index.NewEncoder(&data).Encode(staged); err != nil {
		return fmt.Errorf("write the index: %w", err)
	}
	return r.replace("index", data.Bytes())
}
