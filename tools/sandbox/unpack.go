package sandbox

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// maxGoneList bounds the names of what one command has removed.
const maxGoneList = 128 << 20

// unpack applies the other side's changes to the server's folder. The model controls a machine, so the archive is
// trusted with nothing: it stays within the folder, and within the workspace's limits.
func (t *tracked) unpack(packed io.Reader) error {
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return fileError("open", "the workspace", err)
	}
	defer root.Close()
	zip, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	defer func() { ClockPasses(time.Now()) }() // or the next change to one of these files could have the same stamp
	archive := tar.NewReader(zip)
	if _, err := archive.Next(); err != nil {
		return err
	}
	gone, err := io.ReadAll(io.LimitReader(archive, maxGoneList))
	if err != nil {
		return err
	}
	t.remove(root, strings.Split(string(gone), "\x00"))

	room, buffer := int64(maxWorkspace), make([]byte, 32<<10)
	for _, e := range t.known {
		room -= e.Size
	}
	// A file that grows may come before the one that makes room for it.
	for room += maxWorkspace; ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, inside := strings.CutPrefix(path.Clean(header.Name), workFolder+"/")
		if !inside || !filepath.IsLocal(name) {
			return fileError("save", header.Name, ErrOutside)
		}
		_, known := t.known[name]
		if room -= header.Size; room < 0 || !known && len(t.known) >= maxEntries {
			return errWorkspaceFull
		}
		if err := place(root, name, header, archive, buffer); errors.Is(err, ErrGone) {
			return err
		} else if err != nil {
			return fileError("save", name, err)
		}
		if info, err := root.Lstat(name); err == nil {
			t.known[name] = stamp(entry(name, info))
			if t.origins != nil && !header.ChangeTime.IsZero() {
				t.origins[name] = origin{changed(info), header.ChangeTime}
			}
		}
	}
}

// remove spares what has changed on the server meanwhile, and the folders that hold it.
func (t *tracked) remove(root *os.Root, sorted []string) {
	for _, name := range slices.Backward(sorted) {
		name = strings.TrimPrefix(name, workFolder+"/")
		if info, err := root.Lstat(name); err == nil && stamp(entry(name, info)) == t.known[name] {
			_ = root.Remove(name) // what stays is sent again
		}
		delete(t.known, name)
	}
}

// place replaces a file in one step, so that no reader finds half of it.
func place(root *os.Root, name string, header *tar.Header, content io.Reader, buffer []byte) error {
	mode, isDir := fs.FileMode(header.Mode&0o777), header.Typeflag == tar.TypeDir
	if old, err := root.Lstat(name); err == nil && old.IsDir() != isDir {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	} else if err != nil && root.MkdirAll(path.Dir(name), 0o755) != nil {
		return err
	}
	draft := path.Join(path.Dir(name), ".cast-"+rand.Text())
	var err error
	switch header.Typeflag {
	case tar.TypeDir:
		return cmp.Or(root.MkdirAll(name, 0o700), root.Chmod(name, mode|0o700))
	case tar.TypeSymlink:
		err = root.Symlink(header.Linkname, draft)
	case tar.TypeReg:
		var file *os.File
		if file, err = root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer)
			err = cmp.Or(err, file.Chmod(mode|0o400), file.Close(), root.Chtimes(draft, header.ModTime, header.ModTime))
		}
	default:
		return nil
	}
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}
