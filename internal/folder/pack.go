package folder

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

// Pack writes the files, folders and links in dir, with prefix before their names. It leaves out sockets,
// pipes and what vanishes as it goes, and returns the names of what it had no permission to read.
func Pack(ctx context.Context, archive *tar.Writer, prefix, dir string) (unreadable []string, _ error) {
	root, err := os.OpenRoot(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, fs.ErrPermission):
		return []string{"."}, nil
	case err != nil:
		return nil, err
	}
	defer root.Close()
	p := &packer{ctx: ctx, archive: archive, prefix: prefix, root: root, buffer: make([]byte, 32<<10)}
	err = p.add(".")
	return p.unreadable, err
}

type packer struct {
	ctx        context.Context
	archive    *tar.Writer
	prefix     string
	root       *os.Root
	buffer     []byte
	unreadable []string
}

func (p *packer) add(name string) error {
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	info, err := p.root.Lstat(name)
	switch {
	case err != nil:
		return p.skip(name, err)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := p.root.Readlink(name)
		if err != nil {
			return p.skip(name, err)
		}
		return p.begin(name, info, &tar.Header{Typeflag: tar.TypeSymlink, Linkname: target})
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil
	}

	// It may since have been replaced by a pipe, which must not block.
	file, err := p.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return p.skip(name, err)
	}
	defer file.Close()
	opened, err := file.Stat()
	switch {
	case err != nil:
		return err
	case opened.IsDir():
		return p.addFolder(name, opened, file)
	case opened.Mode().IsRegular():
		return p.addFile(name, opened, file)
	}
	return nil
}

func (p *packer) skip(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		p.unreadable = append(p.unreadable, name)
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR):
		return err
	}
	return nil
}

func (p *packer) begin(name string, info fs.FileInfo, header *tar.Header) error {
	header.Name, header.Mode, header.ModTime = p.prefix+name, int64(info.Mode().Perm()), info.ModTime()
	return p.archive.WriteHeader(header)
}

func (p *packer) addFolder(name string, info fs.FileInfo, folder *os.File) error {
	children, err := folder.Readdirnames(0)
	if err != nil {
		return p.skip(name, err)
	}
	_ = folder.Close() // or a deep tree would hold a descriptor for each level
	if err := p.begin(name, info, &tar.Header{Typeflag: tar.TypeDir}); err != nil {
		return err
	}
	slices.Sort(children)
	for _, child := range children {
		if err := p.add(path.Join(name, child)); err != nil {
			return err
		}
	}
	return nil
}

// addFile writes as many bytes as the header says, even if the file grows or shrinks meanwhile.
func (p *packer) addFile(name string, info fs.FileInfo, file *os.File) error {
	if err := p.begin(name, info, &tar.Header{Typeflag: tar.TypeReg, Size: info.Size()}); err != nil {
		return err
	}
	_, err := io.CopyBuffer(p.archive, io.LimitReader(io.MultiReader(file, zeros{}), info.Size()), p.buffer)
	return err
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
