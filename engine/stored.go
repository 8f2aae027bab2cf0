package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// LocalWriter names a tool with which an agent changes files on the server's own disk, or nothing if it has none.
// Replicas of such an agent need a shared volume.
func LocalWriter(definition *agent.Definition, lookup func(string) string) string {
	if spec.ChooseSandbox(definition.Config.Sandbox.Provider, lookup) != spec.LocalSandbox {
		return ""
	}
	var writers []string
	for _, name := range definition.Config.Tools.Builtin {
		if tool, found := tools.Builtin(name); found && !tool.Repeatable {
			writers = append(writers, name)
		}
	}
	for _, custom := range definition.Custom {
		if custom.Command != nil {
			writers = append(writers, custom.Name)
		}
	}
	if definition.Config.Composite != nil {
		writers = append(writers, "transfer_files")
	}
	for _, name := range writers {
		if definition.Permission(name, false) != agent.Deny {
			return name
		}
	}
	return ""
}

// checkPlace refuses a revision whose commands would find another disk at each turn.
func (e *Engine) checkPlace(definition *agent.Definition) error {
	if e.Sandboxes == nil || !e.Sandboxes.Stored || e.live().Workspace != "" {
		return nil
	}
	if tool := LocalWriter(definition, e.Sandboxes.Lookup); tool != "" {
		return &agent.Invalid{Problems: []agent.Problem{{
			File: agent.ConfigFile, Field: "sandbox.provider",
			Message: "the tool " + tool + " writes files, which would stay on one replica",
			Fix:     "set CAST_SHARED_PATH to a volume that all replicas mount, or choose a remote sandbox: docker, e2b, vercel or cloudflare",
		}}}
	}
	return nil
}

// saveFiles comes before the journal says that files were written. A cancel does not stop it.
func (r *Run) saveFiles() error {
	e := r.engine
	if !e.Sandboxes.Stored {
		return nil
	}
	return e.Sandboxes.Save(e.stopping, r.Session, r.fence)
}

// fence is what keeps a replica that has lost the run from touching its files and machines.
func (r *Run) fence() db.Statement {
	if r.engine.trial != nil { // whose journal is elsewhere
		return db.Statement{}
	}
	return r.log.Fence()
}

// withFilesSaved tells the model if what a call wrote may not last.
func (r *Run) withFilesSaved(result tools.Result) tools.Result {
	if err := r.saveFiles(); err != nil {
		r.engine.Log.Error("cannot save a workspace", "run", r.ID, "error", err)
		reason := err.Error()
		if f, ok := errors.AsType[*fault.Error](err); ok {
			reason = f.Message
		}
		result.Text, result.Failed = result.Text+"\n[The changes to the workspace have not been saved: "+reason+".]", true
	}
	return result
}

// SettleFiles clears away the last start's copies or, if replicas have been given a volume, moves the workspaces onto
// it. It comes before [Engine.Recover].
func (e *Engine) SettleFiles(ctx context.Context) error {
	pool := e.Sandboxes
	if pool.Stored {
		return folder.Remove(e.places())
	} else if !pool.DB.Shared() {
		return nil
	}
	lease, err := pool.DB.Lock(ctx, "workspaces")
	if err != nil {
		return err
	}
	defer lease.Release()
	return WorkspacesToDisk(ctx, pool.DB, pool.Dir)
}

// WorkspacesToDisk moves the workspaces that a database has to their folders under dir.
func WorkspacesToDisk(ctx context.Context, database *db.DB, dir string) error {
	names, err := sandbox.StoredNames(ctx, database, "")
	for _, name := range slices.DeleteFunc(names, isForeign) {
		if err := sandbox.MoveOut(ctx, database, dir, name); err != nil {
			return err
		}
	}
	return err
}

// WorkspacesToDatabase moves the sessions' workspaces under dir into a database.
func WorkspacesToDatabase(ctx context.Context, database *db.DB, dir string) error {
	entries, err := os.ReadDir(filepath.Join(dir, Workspaces))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := sandbox.MoveIn(ctx, database, dir, path.Join(Workspaces, entry.Name())); err != nil {
			return err
		}
	}
	return os.Remove(filepath.Join(dir, Workspaces))
}

// isForeign keeps a name in a backup from leading anywhere but to a workspace.
func isForeign(name string) bool {
	return !fs.ValidPath(name) || !slices.ContainsFunc([]string{Workspaces + "/*", branches + "/*/*/workspace", spawns + "/*/work"}, func(pattern string) bool {
		fits, _ := path.Match(pattern, name) // the pattern is valid
		return fits
	})
}
