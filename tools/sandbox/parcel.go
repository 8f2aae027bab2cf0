package sandbox

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// parcel is an archive on its way to a machine, or to the database. Its first failure is returned by close.
type parcel struct {
	*partWriter
	zip     *gzip.Writer
	archive *tar.Writer
	buffer  []byte
	err     error
	// origins, if set, has the archive say when each file changed.
	origins origins
}

func newParcel(ctx context.Context, put func(part int, data []byte) error) *parcel {
	p := &parcel{partWriter: &partWriter{ctx: ctx, put: put}, buffer: make([]byte, 32<<10)}
	p.zip, _ = gzip.NewWriterLevel(p.partWriter, gzip.BestSpeed) // the level is valid
	p.archive = tar.NewWriter(p.zip)
	return p
}

// addList adds a file that names paths in the workspace.
func (p *parcel) addList(name string, paths []string) {
	var list []byte
	for _, name := range paths {
		list = append(list, workFolder+"/"+name+"\x00"...)
	}
	p.err = cmp.Or(p.err, p.archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(list))}))
	_, err := p.archive.Write(list)
	p.err = cmp.Or(p.err, err)
}

// addFiles passes over what has gone since it was listed, or is closed to us.
func (p *parcel) addFiles(root *os.Root, prefix string, names []string) {
	for _, name := range names {
		if p.err = cmp.Or(p.err, p.ctx.Err()); p.err != nil {
			return
		}
		if err := p.add(root, name, path.Join(prefix, name)); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			p.err = err
		}
	}
}

func (p *parcel) add(root *os.Root, name, as string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: as, Typeflag: tar.TypeDir, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if info.Mode().Type() == fs.ModeSymlink {
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = root.Readlink(name)
	}
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return p.archive.WriteHeader(header)
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err = file.Stat(); err != nil { // it may have been replaced since
		return err
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if p.origins != nil {
		header.ChangeTime = p.origins.of(entry(name, info))
	}
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyBuffer(p.archive, io.LimitReader(file, header.Size), p.buffer)
	return err
}

func (p *parcel) close() error {
	if p.err = cmp.Or(p.err, p.archive.Close(), p.zip.Close()); p.err != nil {
		return p.err
	}
	return p.flush()
}

// partWriter cuts a stream into numbered parts.
type partWriter struct {
	ctx  context.Context
	put  func(part int, data []byte) error
	sent int
	held []byte
}

func (w *partWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(w.held) == MaxPart {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
		n := min(len(rest), MaxPart-len(w.held))
		w.held, rest = append(w.held, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (w *partWriter) flush() error {
	err := w.put(w.sent, w.held)
	w.sent, w.held = w.sent+1, nil
	return err
}

// partReader joins them again.
type partReader struct {
	ctx        context.Context
	get        func(part int) ([]byte, error)
	got, parts int
	held       []byte
}

func (r *partReader) Read(p []byte) (n int, err error) {
	for len(r.held) == 0 {
		if r.got == r.parts {
			return 0, io.EOF
		}
		if r.held, err = r.get(r.got); err != nil {
			return 0, err
		}
		r.got++
	}
	n = copy(p, r.held)
	r.held = r.held[n:]
	return n, r.ctx.Err()
}
