// Package durable writes files that appear whole or not at all, and last through a power cut.
//
// It goes by paths, so it is not for a folder in which an agent's commands can plant links.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write makes or replaces a file, which only its owner can read. If write fails, nothing has changed.
func Write(path string, write func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".cast-tmp")
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)} // the draft's name would only puzzle
	}
	defer os.Remove(draft.Name()) // gone already, unless this fails
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	return Place(draft, path)
}

// WriteFile is [Write] for content that is at hand.
func WriteFile(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Place closes a finished draft and moves it to path. It is for callers that choose their draft's name or mode.
func Place(draft *os.File, path string) error {
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names in a folder last, unless it cannot be read or its file system has no such call.
func SyncDir(path string) error { return syncDir(os.Open(path)) }

// SyncDirIn is [SyncDir] for a folder under a root, out of which no link leads.
func SyncDirIn(root *os.Root, name string) error { return syncDir(root.Open(name)) }

func syncDir(dir *os.File, err error) error {
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
