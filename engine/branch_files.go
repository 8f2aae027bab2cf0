package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// original is the number of the copy that no branch touches, against which the winner's changes are found.
const original = 0

func (e *Engine) branchings() string { return filepath.Join(e.places(), "branches") }

// branchFolders are the workspace and the home of one of the run's branches.
func (r *Run) branchFolders(number int) (workspace, home string) {
	dir := filepath.Join(r.engine.branchings(), r.ID, strconv.Itoa(number))
	return filepath.Join(dir, "workspace"), filepath.Join(dir, "home")
}

// folders are the workspace and the home of a run that is its own host.
func (r *Run) folders() (workspace, home string) {
	if r.link.Branch > 0 {
		return r.parent.branchFolders(r.link.Branch)
	}
	return r.engine.folders(r.Session)
}

// copyForBranches gives each branch the same files, even if others are writing to a shared workspace.
func (r *Run) copyForBranches(ctx context.Context, count int) error {
	r.removeBranchFolders() // a crash may have left some
	workspace, _ := r.folders()
	if files, err := os.ReadDir(workspace); errors.Is(err, fs.ErrNotExist) || err == nil && len(files) == 0 {
		return nil
	}
	base, _ := r.branchFolders(original)
	if _, err := folder.Copy(ctx, workspace, base); err != nil {
		return err
	}
	errs := make([]error, count)
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() {
			own, _ := r.branchFolders(i + 1)
			_, errs[i] = folder.Copy(ctx, base, own)
		})
	}
	all.Wait()
	// A file that a power cut emptied would pass for the winner's work.
	return errors.Join(errors.Join(errs...), folder.Sync(base))
}

// mergeBranch makes a branch's changes in the run's own workspace.
func (r *Run) mergeBranch(number int) error {
	base, _ := r.branchFolders(original)
	own, _ := r.branchFolders(number)
	if _, err := os.Stat(own); errors.Is(err, fs.ErrNotExist) { // it had no files, and made none
		return nil
	}
	workspace, _ := r.folders()
	sandbox.ClockPasses(began(r.Snapshot()))
	err := folder.Merge(base, own, workspace)
	if cause, ok := errors.AsType[*fs.PathError](err); ok && !filepath.IsAbs(cause.Path) {
		return failure("branch %d won, but only some of its files could be kept: %s: %v", number, r.engine.Secrets.Masker.Mask(cause.Path), cause.Err)
	}
	return err
}

// endSandbox removes the machine of a branch that has ended. Its files are in its folder.
func (r *Run) endSandbox() {
	e := r.engine
	if err := e.Sandboxes.End(e.stopping, r.Session, r.place().Name); err != nil && e.stopping.Err() == nil {
		e.Log.Warn("cannot remove a branch's sandbox", "run", r.ID, "error", err)
	}
}

func (r *Run) removeBranchFolders() {
	r.engine.removeFolder(filepath.Join(r.engine.branchings(), r.ID))
}

// clearBranchings removes the copies of runs that ended just before a crash.
func (e *Engine) clearBranchings() {
	left, _ := os.ReadDir(e.branchings()) // there is none until a run has branched
	for _, dir := range left {
		e.mu.Lock()
		r := e.runs[dir.Name()]
		e.mu.Unlock()
		if r == nil {
			e.removeFolder(filepath.Join(e.branchings(), dir.Name()))
		}
	}
}
