package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "key")
	if err := errors.Join(os.WriteFile(path, []byte("first"), 0o644), WriteFile(path, []byte("second"))); err != nil {
		t.Fatal(err)
	}
	err := Write(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, "thi")
		return io.ErrUnexpectedEOF
	})
	if kept, _ := os.ReadFile(path); !errors.Is(err, io.ErrUnexpectedEOF) || string(kept) != "second" {
		t.Errorf("a failed write gave %v and left %q", err, kept)
	}
	if info, _ := os.Stat(path); info.Mode() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestAFailureNamesTheFileAndNotItsDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "key")
	if err := WriteFile(path, nil); err == nil || err.Error() != "write "+path+": no such file or directory" {
		t.Errorf("got %v", err)
	}
}
