package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools/confine"
)

// LocalOptions describe a sandbox on the server's own machine.
type LocalOptions struct {
	// Dir is the absolute path of the workspace, which is made on first need.
	Dir string
	// Home is the session's home folder, which keeps programs' caches out of the workspace.
	Home string
	// Export returns the folder with the read-only copy of the agent's files.
	Export func() (string, error)

	Launcher *confine.Launcher
	// Network and Opened say what every command can reach.
	Network bool
	Opened  spec.Paths
	// Blind keeps the model's own commands from seeing processes.
	Blind bool
}

// NewLocal returns a sandbox on this machine. It holds nothing open, and touches nothing until it is used.
func NewLocal(options LocalOptions) Sandbox { return &local{options} }

type local struct{ LocalOptions }

// within calls do with the workspace and with name relative to it. The server is not confined, and
// commands can swap files for links at any moment, so every access goes through the os.Root.
func (l *local) within(op, name string, do func(root *os.Root, relative string) error) error {
	relative := name
	if filepath.IsAbs(name) {
		relative, _ = filepath.Rel(l.Dir, name) // fails only on relative paths
	}
	if relative = path.Clean(relative); !filepath.IsLocal(relative) {
		return fileError(op, name, ErrOutside)
	}
	root, err := os.OpenRoot(l.Dir)
	if err != nil {
		return fileError(op, name, err)
	}
	defer root.Close()
	return fileError(op, name, do(root, relative))
}

// fileError puts the name that the caller knows in place of the server's paths.
func fileError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		err = cause
	}
	if err.Error() == "path escapes from parent" { // os does not export this error
		err = ErrOutside
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (l *local) makeDir() error {
	return fileError("make", "the workspace", os.MkdirAll(l.Dir, 0o700))
}

func (l *local) Read(_ context.Context, name string) (data []byte, err error) {
	err = l.within("read", name, func(root *os.Root, name string) error {
		// Without O_NONBLOCK, opening a FIFO would wait for a writer.
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if err := ordinary(info); err != nil {
			return err
		}
		if info.Size() > MaxFile {
			return ErrTooLarge
		}
		data = make([]byte, info.Size())
		n, err := file.ReadAt(data, 0)
		data = data[:n]
		if errors.Is(err, io.EOF) { // it shrank meanwhile
			return nil
		}
		return err
	})
	return data, err
}

func ordinary(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return ErrFolder
	case !info.Mode().IsRegular():
		return ErrSpecial
	}
	return nil
}

func (l *local) Create(_ context.Context, name string, data []byte) error {
	if err := l.makeDir(); err != nil {
		return err
	}
	return l.within("write", name, func(root *os.Root, name string) error {
		if err := create(root, name, data); err != nil {
			return err
		}
		syncFolder(root, path.Dir(name))
		return nil
	})
}

// syncFolder makes a new name last through a power cut, on the file systems that can.
func syncFolder(root *os.Root, dir string) {
	if file, err := root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0); err == nil {
		_, _ = file.Sync(), file.Close()
	}
}

func create(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	// The journal is about to record that the file exists, which must hold after a power cut too.
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = root.Remove(name)
		if cause, ok := errors.AsType[syscall.Errno](err); ok {
			return cause
		}
	}
	return err
}

func (l *local) Write(_ context.Context, name string, data []byte) error {
	if err := l.makeDir(); err != nil {
		return err
	}
	return l.within("write", name, func(root *os.Root, name string) error {
		name, old, err := follow(root, name)
		if errors.Is(err, fs.ErrNotExist) {
			old, err = nil, nil
		} else if err == nil {
			err = ordinary(old)
		}
		if err != nil {
			return err
		}
		dir, _ := path.Split(name)
		draft := dir + ".cast-" + rand.Text()
		if err := create(root, draft, data); err != nil {
			return err
		}
		if old != nil {
			err = root.Chmod(draft, old.Mode().Perm())
		}
		if err == nil {
			err = root.Rename(draft, name)
		}
		if err != nil {
			_ = root.Remove(draft)
			return err
		}
		syncFolder(root, dir+".")
		return nil
	})
}

// follow finds the file that name is a link to, if it is one, since a rename would replace the link.
func follow(root *os.Root, name string) (string, fs.FileInfo, error) {
	for range 8 {
		info, err := root.Lstat(name)
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return name, info, err
		}
		target, err := root.Readlink(name)
		if err != nil {
			return name, nil, err
		}
		if path.IsAbs(target) {
			return name, nil, ErrOutside
		}
		dir, _ := path.Split(name)
		name = dir + target // not cleaned, as dir may hold links too
	}
	return name, nil, syscall.ELOOP
}
