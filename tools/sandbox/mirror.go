package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// workFolder is the workspace, in a machine's root folder.
const workFolder = "work"

// The most that a workspace on a machine can hold.
const (
	maxWorkspace = 2 << 30
	maxEntries   = 500_000
)

var errWorkspaceFull = fmt.Errorf("a workspace holds at most %d GiB and %d files, so remove some or move them to $HOME", maxWorkspace>>30, maxEntries)

// tracked is a folder on the server, of which there is a copy elsewhere.
type tracked struct {
	dir string
	// known is the folder as the other side has it.
	known map[string]Entry
	// origins is nil for a machine, whose word on time counts for nothing.
	origins origins
}

// mirror is a machine with a copy of a workspace. Each side notices its own changes, so their clocks need not
// agree. Its slot's lock is held for all but run.
type mirror struct {
	Machine
	tracked
	root string
	// list is which of the machine's two lists describes what the server has. A fetch that fails leaves it as it was.
	list int
	// lent are the folders of the agent's files that the machine has.
	lent map[string]bool
}

// newMirror sets up a machine. One that is found again starts from the server's files too.
func newMirror(ctx context.Context, machine Machine, dir string, found bool) (_ *mirror, err error) {
	m := &mirror{Machine: machine, tracked: tracked{dir: dir, known: map[string]Entry{}}, lent: map[string]bool{}}
	function := "begin"
	if found {
		function = "again"
	}
	m.root, err = m.call(ctx, function)
	if _, unfit := errors.AsType[*scriptError](err); unfit {
		err = fmt.Errorf("%w (its image needs bash, gzip, and GNU's coreutils, findutils and tar)", err)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// stamp is what tells two states of a file apart. A folder's size and time only follow its content.
func stamp(e Entry) Entry {
	if e.Mode.IsDir() {
		return Entry{Path: e.Path, Mode: e.Mode}
	}
	return e
}

// survey lists the files, folders and links under a folder.
func survey(ctx context.Context, root *os.Root, dir string) (map[string]Entry, error) {
	entries, size := map[string]Entry{}, int64(0)
	return entries, walk(ctx, root, dir, func(e Entry) error {
		if e = stamp(e); e.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 {
			entries[e.Path], size = e, size+e.Size
		}
		if size > maxWorkspace || len(entries) > maxEntries {
			return errWorkspaceFull
		}
		return nil
	})
}

// changes lists, in order, what the other side must remove and be given.
func (t *tracked) changes(now map[string]Entry) (gone, changed []string) {
	for name, was := range t.known {
		if is, there := now[name]; !there || is.Mode.Type() != was.Mode.Type() {
			gone = append(gone, name)
		}
	}
	for name, is := range now {
		if is != t.known[name] {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	slices.Sort(gone)
	return gone, changed
}

// upload returns a function that puts numbered files on the machine, which its script joins by their name.
func (m *mirror) upload(ctx context.Context, name string) func(part int, data []byte) error {
	return func(part int, data []byte) error { return m.Put(ctx, fmt.Sprintf(".cast-%s.%04d", name, part), data) }
}

// send gives the machine what has changed on the server.
func (m *mirror) send(ctx context.Context) error {
	root, err := os.OpenRoot(m.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	now, err := survey(ctx, root, ".")
	if err != nil || maps.Equal(now, m.known) {
		return err
	}
	gone, changed := m.changes(now)
	// Only the outermost go, or a folder that has become a link would lead the rest elsewhere.
	gone = slices.DeleteFunc(gone, func(name string) bool { return path.Dir(name) != "." && !now[path.Dir(name)].Mode.IsDir() })

	name := rand.Text()
	parcel := newParcel(ctx, m.upload(ctx, name))
	parcel.addList(".cast/gone", gone)
	parcel.addList(".cast/sent", changed)
	parcel.addFiles(root, workFolder, changed)
	if err := parcel.close(); err != nil {
		return err
	}
	args := []string{"take", name, strconv.Itoa(m.list)}
	if len(m.known) > 0 {
		args = append(args, "--touch") // make must see an edit as newer than the last build, by the machine's clock
	}
	if _, err := m.call(ctx, args...); err != nil {
		return err
	}
	m.known = now
	return nil
}

// fetch takes what has changed on the machine.
func (m *mirror) fetch(ctx context.Context) error {
	said, err := m.call(ctx, "give", strconv.Itoa(m.list), strconv.Itoa(1-m.list), strconv.Itoa(maxWorkspace), strconv.Itoa(MaxPart), strconv.Itoa(maxEntries))
	if err != nil {
		return err
	}
	parts, err := strconv.Atoi(said)
	if err != nil || parts > 2*maxWorkspace/MaxPart {
		return &scriptError{"it did not pack the files"}
	}
	if parts > 0 {
		get := func(part int) ([]byte, error) { return m.Get(ctx, fmt.Sprintf(".cast-out.%04d", part)) }
		if err := m.unpack(&partReader{ctx: ctx, get: get, parts: parts}); err != nil {
			return err
		}
	}
	m.list = 1 - m.list
	return nil
}

// lend copies folders of an export to the machine, once, and returns where the export is there.
func (m *mirror) lend(ctx context.Context, export string, folders []string) (string, error) {
	prefix := path.Join(".cast/agent", filepath.Base(export))
	folders = slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return m.lent[folder] })
	if len(folders) == 0 {
		return path.Join(m.root, prefix), nil
	}
	root, err := os.OpenRoot(export)
	if err != nil {
		return "", err
	}
	defer root.Close()
	name := rand.Text()
	parcel := newParcel(ctx, m.upload(ctx, name))
	for _, folder := range folders {
		entries, err := survey(ctx, root, path.Clean("./"+strings.TrimPrefix(folder, export)))
		if err != nil {
			return "", err
		}
		parcel.addFiles(root, prefix, slices.Sorted(maps.Keys(entries)))
	}
	if err := parcel.close(); err != nil {
		return "", err
	}
	if _, err := m.call(ctx, "lend", name); err != nil {
		return "", err
	}
	for _, folder := range folders {
		m.lent[folder] = true
	}
	return path.Join(m.root, prefix), nil
}
