package deployers

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/durable"
	"github.com/cast-runtime/cast/internal/fault"
)

func (a *action) remove(ctx context.Context) (State, error) {
	if a.holdsData() && a.Backup == "" {
		if err := a.rescue(ctx); err != nil && (!a.Intent.Force || ctx.Err() != nil) {
			return a.Intent.From, err
		} else if err != nil {
			a.report("going on, as forced: %s", a.m.explain(a.record, err).Message)
		}
	}
	if err := a.destroy(ctx, func(Resource) bool { return true }); err != nil {
		return Failed, a.and(err, "it stays on record: DELETE it again")
	}
	if a.Left = a.leftBehind(); a.Left != "" {
		a.report("%s", a.Left)
	}
	return Removed, nil
}

// rescue saves the data and stops the runtime. The backup then stays good, however many tries the removal takes.
func (a *action) rescue(ctx context.Context) error {
	if a.sealed != nil {
		return errOtherKey
	}
	path, err := a.backUp(ctx, a.current())
	if err != nil {
		a.reprieve()
		return fault.New(fault.Conflict, "nothing was removed, since the data could not be saved (%s): add ?force=true to remove it all the same",
			a.m.explain(a.record, err).Message)
	}
	if err := a.host.Stop(ctx, a.current()); err != nil && !a.Intent.Force {
		a.reprieve()
		return a.and(errors.Join(err, os.Remove(path)), "nothing was removed: DELETE it again")
	}
	a.Backup = path
	return a.save()
}

// reprieve leaves a runtime that is not to be removed after all as it was. The registry shows whether it did.
func (a *action) reprieve() {
	if a.Intent.From != Stopped {
		_ = a.askOnce(a.tenure, func(ctx context.Context, runtime remote) error { return runtime.revive(ctx) })
		return
	}
	ctx, cancel := context.WithTimeout(a.tenure, settleTimeout)
	defer cancel()
	_ = a.host.Stop(ctx, a.current())
}

// backUp stores a checked backup of a runtime, which it starts if need be, and returns the file's path. It
// leaves the runtime frozen, so that the backup has all that the runtime will ever have acknowledged.
func (a *action) backUp(ctx context.Context, site *Site) (path string, _ error) {
	runtime, err := a.wake(ctx, site)
	if err != nil {
		return "", err
	}
	defer runtime.close()
	a.report("freezing the agent, and saving a backup")
	// A freeze that was abandoned could take effect after the thaw that follows a cancellation.
	freezing, cancel := context.WithTimeout(a.tenure, settleTimeout)
	defer cancel()
	if err := runtime.Freeze(freezing); err != nil {
		return "", blame("be frozen", err)
	}
	if err := os.MkdirAll(a.m.BackupDir, 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(filepath.Join(a.m.BackupDir, site.Name+".partial"), os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name()) // gone already, unless this fails
	defer file.Close()
	if err := runtime.DownloadBackup(ctx, file); err != nil {
		return "", blame("give a backup", err)
	}
	if err := verify(io.NewSectionReader(file, 0, 1<<62)); err != nil {
		return "", blame("give a whole backup", err)
	}
	path = filepath.Join(a.m.BackupDir, site.Name+time.Now().UTC().Format("-20060102-150405")+".tar.gz")
	if err := durable.Place(file, path); err != nil {
		return "", err
	}
	return path, durable.SyncDir(filepath.Dir(a.m.BackupDir)) // the folder may be new too
}

// verify reads a backup to its checksum, and wants a database at its start.
func verify(backup io.Reader) error {
	plain, err := gzip.NewReader(backup)
	if err != nil {
		return err
	}
	if first, err := tar.NewReader(plain).Next(); err != nil || first.Name != db.FileName || first.Size == 0 {
		return errors.New("it has no database")
	}
	_, err = io.Copy(io.Discard, plain)
	return err
}
