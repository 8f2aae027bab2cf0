package agent

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
)

// Pack returns the definition's files as a tar.gz. The same files give the same bytes.
func Pack(tree Tree) ([]byte, error) {
	tree, err := tree.Clean()
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, name := range tree.Paths() {
		file := tree[name]
		header := &tar.Header{Name: name, Size: int64(len(file.Data)), Mode: 0o644, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		if file.Executable {
			header.Mode = 0o755
		}
		if err = archive.WriteHeader(header); err == nil {
			_, err = archive.Write(file.Data)
		}
		if err != nil {
			return nil, fmt.Errorf("pack %s: %w", name, err)
		}
	}
	err = errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes(), err
}

// Unpack reads a definition from a tar.gz, which may wrap it in one folder. It refuses links, paths
// that leave the folder, [Private] files and anything past the limits. The result has not been validated.
func Unpack(archive io.Reader) (Tree, error) {
	tree, err := readTar(archive)
	if err != nil {
		return nil, err
	}
	tree = tree.unwrapped()
	for _, name := range tree.Paths() {
		if Private(name) {
			return nil, invalid(name, "cannot be in a definition's archive", "pack it again without state, git data, .env files and memory")
		}
	}
	return tree.Clean()
}

// UnpackFolder is [Unpack] for a whole folder as someone packed it: [Private] files are left out.
func UnpackFolder(archive io.Reader) (Tree, error) {
	tree, err := readTar(archive)
	if err != nil {
		return nil, err
	}
	return tree.unwrapped().Clean()
}

// unwrapped takes a definition out of the one folder that it is in, if it is.
func (t Tree) unwrapped() Tree {
	for _, name := range t.Paths() {
		if top, rest, _ := strings.Cut(name, "/"); rest == ConfigFile {
			if !Private(name) && len(t.Without(top).Without("._"+top)) == 0 {
				return t.Under(top)
			}
			break
		}
	}
	return t
}

// unpacker gathers an archive's files.
type unpacker struct {
	tree  Tree
	quota Quota
}

func (u *unpacker) add(name string, info fs.FileInfo, content io.Reader) error {
	name = strings.TrimPrefix(name, "./")
	if info.IsDir() {
		if name = strings.TrimSuffix(name, "/"); name == "" || name == "." {
			return nil
		}
		return checkSpelling(name)
	}
	if err := checkSpelling(name); err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return invalid(name, "is a link or a device, which an archive cannot hold", "pack a copy of the file")
	}
	if _, repeated := u.tree[name]; repeated {
		return invalid(name, "is in the archive twice", "pack it once")
	}
	if err := u.quota.Add(name, info.Size()); err != nil {
		return err
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(content, data); err != nil {
		return damaged(err)
	}
	if _, err := content.Read(make([]byte, 1)); !errors.Is(err, io.EOF) { // at which a zip's checksum is compared
		return damaged(err)
	}
	u.tree[name] = File{Data: data, Executable: info.Mode()&0o100 != 0}
	return nil
}

func damaged(cause error) error {
	return &fault.Error{Kind: fault.Invalid, Message: "the archive is damaged, cut short or not a tar.gz; send it whole, as binary data", Cause: cause}
}

func readTar(packed io.Reader) (Tree, error) {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return nil, damaged(err)
	}
	return readPlainTar(unzipped)
}

func readPlainTar(unzipped io.Reader) (_ Tree, err error) {
	const headerRoom = 4096 // for each file: its header, its long name and its folder's
	stream := &io.LimitedReader{R: unzipped, N: MaxTreeSize + MaxFiles*headerRoom}
	u := unpacker{tree: Tree{}}
	for archive := tar.NewReader(stream); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err != nil || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if header.Typeflag == tar.TypeLink { // which would pass for an empty file
			header.Typeflag = tar.TypeSymlink
		}
		if err := u.add(header.Name, header.FileInfo(), archive); err != nil {
			return nil, err
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, stream) // the checksum comes last
	}
	if stream.N == 0 {
		return nil, fault.New(fault.TooLarge, "the archive unpacks to more than %d MiB", MaxTreeSize>>20)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return u.tree, nil
}

func readZip(packed []byte) (Tree, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, damaged(err)
	}
	u := unpacker{tree: Tree{}}
	for _, file := range archive.File {
		content, err := file.Open()
		if err != nil {
			return nil, damaged(err)
		}
		// Windows PowerShell writes backslashes.
		err = u.add(strings.ReplaceAll(file.Name, `\`, "/"), file.FileInfo(), content)
		if err := errors.Join(err, content.Close()); err != nil {
			return nil, err
		}
	}
	return u.tree, nil
}
