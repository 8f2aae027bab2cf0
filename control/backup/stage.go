package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/memory"
)

// MaxSize is the size of the largest archive that can be restored.
const MaxSize = folder.MaxBytes

// Staged is a backup that has been unpacked beside the agent, brought up to date and checked.
type Staged struct {
	DB *db.DB
	// Interrupted lists the runs that were in flight when the backup was made.
	Interrupted []string
	// dir has the database, and files the workspaces, on the volume where they are to be. The two have one name.
	dir, files string
	// lease is on that name, and keeps the start of another replica from clearing files away.
	lease *db.Lease
}

// Stage reads an archive, and changes nothing of the agent. The caller closes or discards the result.
func (a *Archiver) Stage(ctx context.Context, archive io.Reader) (_ *Staged, err error) {
	name := "restore-" + ids.New()
	s := &Staged{dir: filepath.Join(a.DataDir, scratch, name), files: filepath.Join(a.SharedDir, scratch, name)}
	if s.lease, err = a.DB.Lock(ctx, name); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(s.dir, 0o700), os.MkdirAll(s.files, 0o700)); err != nil {
		s.Discard()
		return nil, err
	}
	if err = s.unpack(ctx, archive); err == nil {
		err = s.open(ctx)
	}
	if err == nil {
		err = s.settleWorkspaces(ctx, a.Stored)
	}
	if err != nil {
		s.Discard()
		return nil, explain(err)
	}
	return s, nil
}

// Close leaves the files for [Archiver.Finish].
func (s *Staged) Close() error {
	s.lease.Release()
	return s.DB.Close()
}

// Discard removes what was unpacked.
func (s *Staged) Discard() {
	if s.DB != nil {
		_ = s.DB.Close() // nothing in it is wanted
	}
	_, _ = folder.Remove(s.dir), folder.Remove(s.files) // or else the next start does
	s.lease.Release()
}

func explain(err error) error {
	switch _, isFault := errors.AsType[*fault.Error](err); {
	case isFault, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, syscall.ENOSPC):
		return fault.New(fault.Unavailable, "the server's disk has no room for the backup; nothing was changed")
	}
	if onDisk, ok := errors.AsType[*fs.PathError](err); ok {
		err = onDisk.Err // without the server's paths
	}
	return fault.New(fault.Invalid, "this is not a whole Cast backup (%v): send the file from GET /admin/backup as it is, with curl's -T or --data-binary", err)
}

func (s *Staged) unpack(ctx context.Context, compressed io.Reader) error {
	plain, err := gzip.NewReader(compressed)
	if err != nil {
		return err
	}
	archive := tar.NewReader(plain)
	header, err := archive.Next()
	if err != nil {
		return err
	}
	if header.Name != db.FileName || header.Size == 0 || header.Size > MaxSize {
		return errors.New("it does not begin with " + db.FileName)
	}
	file, err := os.Create(filepath.Join(s.dir, db.FileName))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, archive)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := s.unpackWorkspaces(ctx, archive); err != nil {
		return err
	}
	// The checksum comes last, after any padding.
	if _, err = io.CopyN(io.Discard, plain, 1<<20); errors.Is(err, io.EOF) {
		return nil
	}
	return errors.Join(errors.New("it does not end where it should"), err)
}

func (s *Staged) unpackWorkspaces(ctx context.Context, archive *tar.Reader) error {
	dir := filepath.Join(s.files, engine.Workspaces)
	if err := folder.Unpack(ctx, archive, engine.Workspaces+"/", dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() { // a link would hand a session whatever it leads to
			return errors.New("one of its workspaces is not a folder")
		}
	}
	if err != nil || len(entries) == 0 {
		return err
	}
	return folder.Sync(dir)
}

func (s *Staged) open(ctx context.Context) (err error) {
	if s.DB, err = db.Open(s.dir); errors.Is(err, db.ErrNewer) {
		return fault.New(fault.Invalid, "a newer Cast made this backup: restore it onto that version or a later one")
	} else if err != nil {
		return errors.New("its database cannot be opened")
	}
	s.Interrupted, err = engine.EndUnfinished(ctx, memory.NewJournal(s.DB))
	return err
}

// settleWorkspaces puts them where this set-up keeps them, so that no replica finds a session without its files.
func (s *Staged) settleWorkspaces(ctx context.Context, stored bool) error {
	if !stored {
		if err := engine.WorkspacesToDisk(ctx, s.DB, s.files); err != nil {
			return err
		}
	}
	if err := s.dropStrays(ctx); err != nil || !stored {
		return err
	}
	return engine.WorkspacesToDatabase(ctx, s.DB, s.files)
}

// dropStrays removes the workspaces of sessions that began after the database was copied. They would pass
// to whoever next chose the same id.
func (s *Staged) dropStrays(ctx context.Context) error {
	sessions, err := db.All(ctx, s.DB, db.Column[string], `SELECT id FROM sessions`)
	if err != nil {
		return err
	}
	owned := make(map[string]bool, len(sessions))
	for _, id := range sessions {
		owned[engine.FolderName(id)] = true
	}
	dir := filepath.Join(s.files, engine.Workspaces)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !owned[entry.Name()] {
			err = errors.Join(err, folder.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
