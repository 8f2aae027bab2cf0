package folder

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// FuzzUnpack checks that no link and file, in either order, put anything outside the folder.
func FuzzUnpack(f *testing.F) {
	f.Add("w/link", "..", "w/link/file")
	f.Add("w/a", "b", "w/../file")
	f.Fuzz(func(t *testing.T, link, target, file string) {
		if filepath.IsAbs(target) || bytes.Count([]byte(link+target+file), []byte("..")) > 1 {
			return // so that even a fault stays within the test's own folder
		}
		headers := []*tar.Header{{Typeflag: tar.TypeSymlink, Name: link, Linkname: target}, {Typeflag: tar.TypeReg, Name: file, Mode: 0o600}}
		for first := range headers {
			var packed bytes.Buffer
			archive := tar.NewWriter(&packed)
			if archive.WriteHeader(headers[first]) != nil || archive.WriteHeader(headers[1-first]) != nil || archive.Close() != nil {
				return
			}
			around := t.TempDir()
			err := Unpack(t.Context(), tar.NewReader(&packed), "w/", filepath.Join(around, "inside"))
			if found, _ := os.ReadDir(around); len(found) != 1 {
				t.Fatalf("it left %v: %v", found, err)
			}
		}
	})
}
