package folder

import (
	"archive/tar"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFolderThatCannotBeOpenedIsLeftOutAndNamed(t *testing.T) {
	dir := t.TempDir()
	if err := os.Chmod(dir, 0); err != nil {
		t.Fatal(err)
	}
	// Root reads anything, so this thread becomes nobody. It ends with the test, since it stays locked.
	runtime.LockOSThread()
	t.Cleanup(func() { _, _ = unix.Setfsuid(os.Geteuid()), os.Chmod(dir, 0o700) })
	_ = unix.Setfsuid(65534)
	unreadable, err := Pack(t.Context(), tar.NewWriter(io.Discard), "", dir)
	if err != nil || !slices.Equal(unreadable, []string{"."}) {
		t.Errorf("got %q, %v", unreadable, err)
	}
}
