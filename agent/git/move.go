package git

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
)

// Apply validates a definition, and makes it the agent's. If it fails, the branch and the index stay as
// they were. If the process dies after it, running the same operation again finishes the work.
type Apply func(next agent.Tree) error

// move takes the definition and the index from the current commit to another. The caller moves the branch.
func (r *Repo) move(work agent.Tree, target plumbing.Hash, apply Apply) error {
	s, err := r.state(work)
	if err != nil {
		return err
	}
	all, err := r.objects().listCommit(target)
	if err != nil {
		return err
	}
	wanted, err := r.objects().plain(all)
	if err != nil {
		return err
	}
	names := differing(s.committed, wanted)
	arriving, err := r.objects().load(wanted, names)
	if err != nil {
		return err
	}
	next, err := overlay(work, s.committed, arriving, names)
	if err != nil {
		return err
	}
	if err := apply(next); err != nil {
		return err
	}

	wasIgnored, isIgnored := work.Ignored(), next.Ignored()
	ignored := slices.DeleteFunc(names, func(name string) bool { return !wasIgnored(name) && !isIgnored(name) })
	if err := r.updateIgnored(s.committed, arriving, ignored); err != nil {
		return err
	}
	return r.moveIndex(s.index, all)
}

// overlay gives the named files their arriving versions, unless that would lose an edit.
func overlay(work agent.Tree, committed listing, arriving agent.Tree, names []string) (agent.Tree, error) {
	next, working, wanted, ignored := agent.Tree{}, listTree(work), listTree(arriving), work.Ignored()
	maps.Copy(next, work)
	var edited []string
	for _, name := range names {
		if !ignored(name) && working[name] != committed[name] && working[name] != wanted[name] {
			edited = append(edited, name)
		}
		delete(next, name)
	}
	if len(edited) > 0 {
		return nil, fault.New(fault.Conflict, "this would overwrite changes to %s that are not committed; commit or undo them first", some(edited))
	}
	maps.Copy(next, arriving)
	return next.Clean()
}

// updateIgnored keeps the files that git tracks and .castignore leaves out, such as a README, in step
// with the branch. One that was edited stays as it is.
func (r *Repo) updateIgnored(committed listing, arriving agent.Tree, names []string) error {
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	from, to := agent.Tree{}, agent.Tree{}
	for _, name := range names {
		data, err := root.ReadFile(name)
		old := agent.File{Data: data, Executable: committed[name].mode == filemode.Executable}
		if err == nil && entryOf(old) == committed[name] {
			from[name] = old
		} else if !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if file, ok := arriving[name]; ok {
			to[name] = file
		}
	}
	if err := agent.Checkout(r.dir, from, to); !errors.Is(err, agent.ErrEdited) {
		return err
	}
	return nil
}

// moveIndex gives the index what changes between the current commit and the target, and so keeps
// whatever else is staged.
func (r *Repo) moveIndex(index, target listing) error {
	_, commit, err := r.head()
	if err != nil {
		return err
	}
	current, err := r.objects().listCommit(commit)
	if err != nil {
		return err
	}
	for _, name := range differing(current, target) {
		if !agent.Private(name) {
			index.set(name, target[name])
		}
	}
	return r.writeIndex(index)
}

// some names the first few.
func some(names []string) string {
	const most = 5
	text := strings.Trim(fmt.Sprintf("%q", names[:min(len(names), most)]), "[]")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
