package backup

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/cast-runtime/cast/control/tokens"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/memory/notes"
)

const restoreAction = "backup.restore"

// Report says what came of a restore.
type Report struct {
	Revision          string   `json:"revision" doc:"The revision that now answers."`
	UnreadableSecrets []string `json:"unreadable_secrets" doc:"Stored under another CAST_SECRET_KEY: set each again."`
	InterruptedRuns   []string `json:"interrupted_runs" doc:"In flight when the backup was made, and now failed."`
}

// CheckUnused refuses to go on if the agent has data of its own, which a restore would destroy.
func CheckUnused(ctx context.Context, q db.Querier) error {
	// Rows in any other table, present or future, count as data.
	filledAtStart := map[db.Table]int{
		"snapshots": 1, "audit": math.MaxInt, "blobs": math.MaxInt, "revisions": math.MaxInt, "folder": 1,
		"mcp_names": math.MaxInt, "mcp_logins": math.MaxInt,
	}
	for _, table := range db.Tables() {
		if used, err := table.Exceeds(ctx, q, filledAtStart[table]); err != nil {
			return err
		} else if used {
			return fault.New(fault.Conflict, "this agent has its own %s, which a restore would destroy: back it up, and add ?force=true",
				strings.ReplaceAll(string(table), "_", " "))
		}
	}
	return nil
}

// Commit replaces the whole of a database, in one transaction, which cuts off all else that uses it. That is the
// moment of the restore: [Archiver.Finish] brings the files into line with whichever database it finds.
func (s *Staged) Commit(ctx context.Context, into *db.DB, actor string, force bool) error {
	err := into.Write(func(tx *db.Tx) error {
		if err := tx.Exclude(); err != nil {
			return err
		}
		if !force {
			if err := CheckUnused(ctx, tx); err != nil {
				return err
			}
		}
		if err := tokens.KeepRevoked(ctx, tx, func() error { return tx.Replace(ctx, s.DB) }); err != nil {
			return err
		}
		if s.lease.Err() != nil {
			return fault.New(fault.Unavailable, "the database was out of reach during the restore; nothing was changed")
		}
		return audit.Record(tx, audit.Event{Actor: actor, Action: restoreAction, Target: filepath.Base(s.dir)})
	})
	if fault.Is(err, fault.Internal) { // trouble with the disk has a kind of its own
		return &fault.Error{Kind: fault.Invalid, Message: "the backup's database is damaged; nothing was changed", Cause: err}
	}
	return err
}

// Finish completes a restore that was committed, and removes what any other left behind. It runs at each
// start, before anything uses the files, and can be repeated after a crash.
func (a *Archiver) Finish(ctx context.Context) error {
	entries, err := os.ReadDir(filepath.Join(a.SharedDir, scratch))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if err := a.settle(ctx, entry.Name()); err != nil {
			return err
		}
	}
	return folder.Remove(filepath.Join(a.DataDir, scratch))
}

// settle leaves alone a restore that another replica is still preparing, and waits for one that is placing its files.
func (a *Archiver) settle(ctx context.Context, name string) error {
	lease, err := a.DB.TryLock(name)
	if err != nil {
		return err
	}
	committed, _, err := audit.List(ctx, a.DB, audit.Filter{Action: restoreAction, Target: name, Limit: 1})
	if lease == nil && committed != nil {
		lease, err = a.DB.Lock(ctx, name)
	}
	if lease == nil {
		return err
	}
	defer lease.Release()
	dir := filepath.Join(a.SharedDir, scratch, name)
	if committed != nil {
		err = a.placeFiles(filepath.Join(dir, engine.Workspaces))
	}
	if err != nil {
		return err
	}
	return folder.Remove(dir)
}

// placeFiles removes the files of the agent that was replaced. Moving the workspaces in comes last, and
// marks the work as done.
func (a *Archiver) placeFiles(staged string) error {
	if _, err := os.Stat(staged); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	workspaces := filepath.Join(a.SharedDir, engine.Workspaces)
	replaced := []string{workspaces, filepath.Join(a.SharedDir, engine.Homes)}
	if !a.DB.Shared() {
		// The old notes file would be taken for an edit of the restored notes. It is written again from them.
		replaced = append(replaced, filepath.Join(a.AgentDir, notes.File))
	}
	for _, old := range replaced {
		if err := folder.Remove(old); err != nil {
			return err
		}
	}
	return os.Rename(staged, workspaces)
}
