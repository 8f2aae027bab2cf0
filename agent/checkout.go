package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/cast-runtime/cast/internal/durable"
	"github.com/cast-runtime/cast/internal/owner"
)

// ErrEdited says that a checkout did all but the files that somebody else had changed.
var ErrEdited = errors.New("files in the agent's folder were edited meanwhile")

// Checkout takes a folder that holds the tree from to the tree to. Each file is replaced whole, and all
// are on the disk when it returns. After a crash, the same call finishes the work. It touches only the
// files in which the trees differ, and never one that is [Private] or that either tree ignores. A file
// that is as neither tree has it stays too, and the error is [ErrEdited].
func Checkout(dir string, from, to Tree) error {
	changed := from.Differing(to)
	arriving, err := Tree{}.Taking(to, changed).Taking(to, []string{ignoreFile}).Clean()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("make the agent's folder: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("open the agent's folder: %w", err)
	}
	defer root.Close()

	w := folderWriter{root: root, from: from, to: to, touched: map[string]bool{}, prepared: map[string]bool{}, ours: map[string]bool{}}
	w.syncs.SetLimit(syncsAtOnce)
	wasIgnored, isIgnored := from.Ignored(), to.Ignored()
	for _, name := range changed { // removals first, since a file may give way to a folder
		if _, stays := to[name]; !stays && checkSpelling(name) == nil && !isIgnored(name) {
			if err := w.remove(name); err != nil {
				return fmt.Errorf("remove %s: %w", name, err)
			}
		}
	}
	var stopped error
	for _, name := range changed {
		if _, arrives := arriving[name]; !arrives {
			continue
		}
		if wasIgnored(name) && w.exists(name) {
			continue // no snapshot has this file's bytes, so they stay, and will count as an edit
		}
		if err := w.draft(name); err != nil {
			stopped = fmt.Errorf("write %s: %w", name, err)
			break
		}
	}
	// The drafts from before a failure are placed all the same.
	if err := cmp.Or(stopped, w.placeDrafts(), w.syncFolders()); err != nil || !w.spared {
		return err
	}
	return ErrEdited
}

// syncsAtOnce is how many files wait for the disk together. A file system serves them with one flush.
const syncsAtOnce = 64

// folderWriter writes each file as a draft beside its place, syncs the drafts side by side, and then renames them.
type folderWriter struct {
	root     *os.Root
	from, to Tree
	spared   bool
	// touched holds the folders that are known to be real ones, and whose entries may have changed.
	touched map[string]bool
	drafts  []draft
	// prepared holds the folders that are ready for drafts.
	prepared map[string]bool
	// ours holds the drafts' names. No two are alike, since Tools and tools are one folder on macOS.
	ours  map[string]bool
	syncs errgroup.Group
}

// draft is the file at path, which is to become the one called name.
type draft struct{ path, name string }

func (w *folderWriter) exists(name string) bool {
	_, err := w.root.Lstat(name)
	return err == nil
}

// enter refuses a link among the folders above a file. The root would follow one into .git or .cast.
func (w *folderWriter) enter(dir string) error {
	if w.touched[dir] {
		return nil
	}
	if dir != "." {
		if err := w.enter(path.Dir(dir)); err != nil {
			return err
		}
		if info, err := w.root.Lstat(dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return invalid(dir, "is a link, and nothing is written through one", "replace it with a folder")
		}
	}
	w.touched[dir] = true
	return nil
}

// spare reports whether a file is somebody's edit. It is asked at the last moment before the file goes.
func (w *folderWriter) spare(name string) bool {
	info, err := w.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	found := Tree{}
	if data, err := w.root.ReadFile(name); err == nil {
		found[name] = File{Data: data, Executable: info.Mode()&0o100 != 0}
		if found.Agrees(w.from, name) || found.Agrees(w.to, name) {
			return false
		}
	}
	w.spared = true
	return true
}

func (w *folderWriter) remove(name string) error {
	if err := w.enter(path.Dir(name)); err != nil {
		return err
	}
	info, err := w.root.Lstat(name)
	if err == nil && !info.IsDir() && !w.spare(name) {
		err = w.root.Remove(name)
	}
	if err != nil && !isAbsent(err) {
		return err
	}
	for dir := path.Dir(name); dir != "." && dir != memoryFolder; dir = path.Dir(dir) {
		if info, err := w.root.Lstat(dir); err == nil && (!info.IsDir() || w.root.Remove(dir) != nil) {
			break // it holds something else
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// draft writes a file under a draft's name, and starts its sync.
func (w *folderWriter) draft(name string) error {
	dir, file := path.Dir(name), w.to[name]
	if !w.prepared[dir] {
		if err := w.prepareFolder(dir); err != nil {
			return err
		}
		w.prepared[dir] = true
	}
	mode := fs.FileMode(0o644)
	if info, err := w.root.Lstat(name); err == nil && info.Mode().IsRegular() {
		mode = info.Mode().Perm() &^ 0o111 // who may read it is the operator's choice
	} else if err == nil && info.IsDir() && w.root.Remove(name) != nil {
		return invalid(name, "is a folder that holds ignored files", "move them away, so that a file can take its place")
	}
	if file.Executable {
		mode |= mode&0o444>>2 | 0o100
	}
	temp := path.Join(dir, tempPrefix+"-"+strconv.Itoa(rand.Int()))
	f, err := w.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(file.Data)
	if err = errors.Join(err, f.Chmod(mode)); err != nil {
		return errors.Join(err, f.Close(), w.root.Remove(temp))
	}
	owner.Inherit(w.root, temp, name)
	w.drafts = append(w.drafts, draft{temp, name})
	w.ours[path.Base(temp)] = true
	w.syncs.Go(func() error { return errors.Join(f.Sync(), f.Close()) })
	return nil
}

// prepareFolder makes a folder, or clears it of the drafts that a crash left.
func (w *folderWriter) prepareFolder(dir string) error {
	err := w.enter(dir)
	if err == nil {
		err = w.makeFolder(dir)
	}
	if err != nil {
		return err
	}
	folder, err := w.root.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	for _, name := range names {
		if isDraft(name) && !w.ours[name] {
			err = errors.Join(err, w.root.Remove(path.Join(dir, name)))
		}
	}
	return err
}

// isDraft passes over the files that others are writing, such as the notes.
func isDraft(name string) bool {
	return name == tempPrefix || strings.TrimRight(name, "0123456789") == tempPrefix+"-"
}

// placeDrafts renames the drafts once all are on the disk. After a failure it removes the rest.
func (w *folderWriter) placeDrafts() error {
	err := w.syncs.Wait()
	for _, d := range w.drafts {
		if err == nil && !w.spare(d.name) {
			if err = w.root.Rename(d.path, d.name); err == nil {
				continue
			}
		}
		_ = w.root.Remove(d.path) // or else the next checkout does
	}
	return err
}

func (w *folderWriter) makeFolder(dir string) error {
	if info, err := w.root.Lstat(dir); dir == "." || err == nil && info.IsDir() {
		return nil
	}
	if err := w.makeFolder(path.Dir(dir)); err != nil {
		return err
	}
	if err := w.root.Mkdir(dir, 0o755); err != nil {
		return err
	}
	owner.Inherit(w.root, dir, dir)
	return nil
}

func (w *folderWriter) syncFolders() error {
	for dir := range w.touched {
		w.syncs.Go(func() error {
			if err := durable.SyncDirIn(w.root, dir); err != nil && !isAbsent(err) {
				return fmt.Errorf("sync %s: %w", dir, err)
			}
			return nil
		})
	}
	return w.syncs.Wait()
}
