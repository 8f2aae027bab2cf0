package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// original is the number of the copy that no branch touches, against which the winner's changes are found.
const original = 0

func (e *Engine) branchings() string { return filepath.Join(e.places(), branches) }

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
	// Once the run is stored, no other replica takes its copies for leftovers.
	if err := r.insist(); err != nil || !r.isStillHere() {
		return cmp.Or[error](err, errMoved)
	}
	r.removeBranchFolders() // a crash may have left some
	workspace, _ := r.folders()
	copies := make([]string, count+1)
	for i := range copies {
		copies[i], _ = r.branchFolders(i)
	}
	pool := r.engine.Sandboxes
	if err := pool.Fetch(ctx, r.Session, append(copies, workspace)...); err != nil {
		return err
	}
	if files, err := os.ReadDir(workspace); errors.Is(err, fs.ErrNotExist) || err == nil && len(files) == 0 {
		return nil
	}
	base := copies[original]
	if _, err := folder.Copy(ctx, workspace, base); err != nil {
		return err
	}
	errs := make([]error, count)
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() { _, errs[i] = folder.Copy(ctx, base, copies[i+1]) })
	}
	all.Wait()
	// A file that a power cut emptied would pass for the winner's work.
	if err := errors.Join(errors.Join(errs...), folder.Sync(base)); err != nil {
		return err
	}
	pool.Changed(r.Session, copies...)
	return r.saveFiles()
}

// mergeBranch makes a branch's changes in the run's own workspace.
func (r *Run) mergeBranch(number int) error {
	base, _ := r.branchFolders(original)
	own, _ := r.branchFolders(number)
	workspace, _ := r.folders()
	pool := r.engine.Sandboxes
	if err := pool.Fetch(r.engine.stopping, r.Session, base, own, workspace); err != nil {
		return cmp.Or(context.Cause(r.engine.stopping), err)
	}
	if !r.isStillHere() {
		return errMoved
	}
	if _, err := os.Stat(own); errors.Is(err, fs.ErrNotExist) { // it had no files, and made none
		return nil
	}
	sandbox.ClockPasses(began(r.Snapshot()))
	err := folder.Merge(base, own, workspace)
	pool.Changed(r.Session, workspace)
	if err := r.saveFiles(); err != nil {
		return cmp.Or(context.Cause(r.engine.stopping), err)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok && !filepath.IsAbs(cause.Path) {
		return failure("branch %d won, but only some of its files could be kept: %s: %v", number, r.engine.Secrets.Masker.Mask(cause.Path), cause.Err)
	}
	return err
}

// endSandbox removes the machine of a branch that has ended. Its files are in its folder.
func (r *Run) endSandbox() {
	e := r.engine
	if !r.isStillHere() {
		return
	}
	if err := e.Sandboxes.End(e.stopping, r.Session, r.place().Name); err != nil && e.stopping.Err() == nil {
		e.Log.Warn("cannot remove a branch's sandbox", "run", r.ID, "error", err)
	}
}

func (r *Run) removeBranchFolders() { r.engine.removeBranching(r.Session, r.ID) }

func (e *Engine) removeBranching(session, run string) {
	if err := e.Sandboxes.Remove(session, filepath.Join(e.branchings(), run)); err != nil {
		e.Log.Warn("cannot remove the copies of a run's branches", "run", run, "error", err)
	}
}

// clearBranchings removes the copies of runs that ended just before a crash. The journal decides, since a run that
// is not here may be another replica's.
func (e *Engine) clearBranchings() {
	var left []string
	dirs, _ := os.ReadDir(e.branchings()) // there is none until a run has branched
	for _, dir := range dirs {
		left = append(left, dir.Name())
	}
	if e.Sandboxes.Stored {
		names, _ := sandbox.StoredNames(e.stopping, e.Sandboxes.DB, branches+"/") // the next start tries again
		for _, name := range slices.DeleteFunc(names, isForeign) {
			left = append(left, strings.Split(name, "/")[1])
		}
	}
	for _, id := range slices.Compact(left) {
		if run, found, err := e.Journal.Outline(e.stopping, id); err == nil && (!found || run.State().Finished()) {
			e.removeBranching(run.Session, id)
		}
	}
}
