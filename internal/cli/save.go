package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/cast-runtime/cast/internal/durable"
)

// safePath turns the name that a model chose into one that stays in a folder, hides nothing there (a
// .git/hooks or a .envrc would be run), and cannot pass for a flag.
func safePath(name string) string {
	var parts []string
	for _, part := range strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		part = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) || strings.ContainsRune(" ._-+,=@()", r) {
				return r
			}
			return '_'
		}, strings.TrimSpace(part))
		if strings.Trim(part, ".") == "" {
			continue
		}
		if part[0] == '.' || part[0] == '-' {
			part = "_" + part
		}
		const longest = 200 // of 255, leaving room for a number
		parts = append(parts, strings.ToValidUTF8(part[max(0, len(part)-longest):], "_"))
	}
	if parts == nil {
		return "file"
	}
	return path.Join(parts...)
}

// saveNew writes a file in dir under a safe name that is not in use, and returns its path.
func saveNew(dir, name string, write func(io.Writer) error) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	name = safePath(name)
	if root.MkdirAll(path.Dir(name), 0o755) != nil { // a file or a link is in the way
		name = path.Base(name)
	}
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s-%d%s", stem, n, extension)
			continue
		} else if err != nil {
			return "", err
		}
		if err := errors.Join(write(file), file.Close()); err != nil {
			return "", errors.Join(err, root.Remove(name))
		}
		return filepath.Join(dir, name), nil
	}
}

// saveAs writes the file that a person named, whole or not at all, and for them alone to read. - is standard output.
func (a *app) saveAs(name string, write func(io.Writer) error) error {
	if name == "-" {
		return write(a.Out)
	}
	switch info, err := os.Stat(name); {
	case err != nil:
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file: name one, or - for standard output", name)
	case !a.Force:
		return fmt.Errorf("%s exists: choose another name, or add --force to replace it", name)
	}
	return durable.Write(name, write)
}
