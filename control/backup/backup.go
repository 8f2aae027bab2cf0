// Package backup saves a whole agent as one archive, and restores it.
//
// The archive is a tar.gz of a SQLite file and the sessions' workspaces. Keys and token files are never in
// it, since nothing else in the data folder is read.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/ids"
)

// scratch, in the data folder and the shared one, holds the backups and restores that are under way.
const scratch = "scratch"

const createAction = "backup.create"

// Archiver makes and restores the backups of one agent.
type Archiver struct {
	DB *db.DB
	// SharedDir has the workspaces. It is DataDir, unless replicas share it.
	DataDir, SharedDir, AgentDir string
	// Stored says that the workspaces are in the database instead.
	Stored bool
	Log    *slog.Logger
}

// Backup is an agent as it was at one moment, waiting to be written out.
type Backup struct {
	archiver *Archiver
	database *os.File
}

// Take copies the database. All that is likely to fail does so here, before any byte has been sent.
func (a *Archiver) Take(ctx context.Context, actor string) (*Backup, error) {
	dir := filepath.Join(a.DataDir, scratch, "backup-"+ids.New())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // the file lasts for as long as it is open
	path := filepath.Join(dir, db.FileName)
	if err := a.DB.Snapshot(ctx, path); err != nil {
		return nil, err
	}
	err := a.DB.Write(func(tx *db.Tx) error { return audit.Record(tx, audit.Event{Actor: actor, Action: createAction}) })
	if err != nil {
		return nil, err
	}
	database, err := os.Open(path)
	return &Backup{a, database}, err
}

// Stream writes the archive, once. After a failure it has no end, and so cannot pass for a whole one.
func (b *Backup) Stream(ctx context.Context, w io.Writer) error {
	defer b.database.Close()
	defer context.AfterFunc(ctx, func() { _ = b.database.Close() })() // a revoked token gets no more of it
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)           // the level is a valid one
	archive := tar.NewWriter(compressed)
	info, err := b.database.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: db.FileName, Mode: 0o600, Size: info.Size(), ModTime: info.ModTime()}); err != nil {
		return err
	}
	if _, err := io.Copy(archive, b.database); err != nil {
		return err
	}
	if err := b.archiver.packWorkspaces(ctx, archive); err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// packWorkspaces takes each by itself, so that a link in one cannot lead into another.
func (a *Archiver) packWorkspaces(ctx context.Context, archive *tar.Writer) error {
	if a.Stored { // any folders are those of an agent on SQLite
		return nil
	}
	dir := filepath.Join(a.SharedDir, engine.Workspaces)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		unreadable, err := folder.Pack(ctx, archive, engine.Workspaces+"/"+entry.Name()+"/", filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if unreadable != nil {
			a.Log.Warn("the backup leaves out files that cannot be read", "workspace", entry.Name(), "files", unreadable)
		}
	}
	return nil
}
