package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
)

// collectTimeout bounds the search for a run's files, which also happens after a cancel.
const collectTimeout = time.Minute

// The folders, in CAST_SHARED_PATH, that hold each session's workspace and its commands' home.
const (
	Workspaces = "workspaces"
	Homes      = "homes"
)

// These hold the folders of branches and of spawned sandboxes.
const branches, spawns = "branches", "spawns"

// FolderName is a session's name within those. Clients choose session ids, so it is a hash.
func FolderName(session string) string {
	sum := sha256.Sum256([]byte(session))
	return hex.EncodeToString(sum[:16])
}

// places holds the folders of sessions, branches and spawned sandboxes. A trial's go with the rest of it.
func (e *Engine) places() string {
	if e.trial != nil {
		return e.DataDir
	}
	return e.Sandboxes.Folders()
}

// folders are a session's workspace and its commands' home.
func (e *Engine) folders(session string) (workspace, home string) {
	name := FolderName(session)
	if workspace = e.Workspace; workspace == "" {
		workspace = filepath.Join(e.places(), Workspaces, name)
	}
	return workspace, filepath.Join(e.places(), Homes, name)
}

func (e *Engine) removeFolders(session string) error {
	if err := e.Sandboxes.Forget(e.stopping, session); err != nil {
		return err
	}
	workspace, home := e.folders(session)
	if e.Workspace != "" {
		return folder.Remove(home)
	}
	return errors.Join(e.Sandboxes.Remove(session, workspace), folder.Remove(home))
}

// toolScope returns what the run's tools may touch.
func (r *Run) toolScope() *tools.Scope {
	if host := r.host(); host != r {
		return host.toolScope()
	}
	if r.scope != nil {
		return r.scope
	}
	e, config := r.engine, &r.agent.Config
	r.scope = &tools.Scope{
		Sandbox:  e.Sandboxes.Open(r.place()),
		Provided: r.providedFile,
		Remotes:  config.Tools.GitRemotes,
		Mask:     e.Secrets.Masker.Mask,
		Secret:   e.Secrets.Resolve,
		Web:      e.web,
		Log:      e.Log,
		Uncut:    r.direct(),
	}
	if config.Composite != nil {
		r.scope.Spawned = r.spawned()
	}
	if e.trial != nil {
		r.scope.Intercept = e.trial.intercept
	}
	for _, skill := range r.agent.Skills {
		r.scope.Skills = append(r.scope.Skills, skill.Path)
	}
	return r.scope
}

// placeUploads puts the request's files in the workspace, and returns the message that tells the model
// of them. It returns nil for a request with none.
func (r *Run) placeUploads(ctx context.Context, run memory.Run) (*chat.Message, error) {
	request := run.Request()
	var files []chat.File
	for _, part := range request.Request.Parts {
		if part.File != nil {
			files = append(files, *part.File)
		}
	}
	if files == nil {
		return nil, nil
	}
	scope := r.toolScope()
	note, images, err := tools.Receive(ctx, scope.Sandbox, files)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure("the message's files could not be saved in the workspace: %v", e.Err)
	} else if err != nil {
		return nil, err
	}
	if r.engine.Sandboxes.Stored {
		if err := cmp.Or(r.insist(), r.saveFiles()); err != nil { // the fence needs the run to be stored
			return nil, err
		}
	}
	text := strings.TrimSpace(request.Message.Text + "\n\n" + scope.Mask(note))
	return &chat.Message{Role: chat.User, Text: text, Images: images}, nil
}

// changedFiles returns the files that the run made or changed, its children's among them, and names those left out.
func (r *Run) changedFiles(run memory.Run) (files []chat.File, leftOut []string) {
	acted := run.Count(memory.Intended) + run.Count(memory.Started) + run.Count(memory.Sent)
	if acted == 0 || r.parent != nil || r.Owner == access.BuilderName || r.direct() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	files, leftOut, err := tools.Artifacts(ctx, r.toolScope(), began(run))
	if err != nil {
		r.engine.Log.Error("cannot collect a run's files", "run", r.ID, "error", err)
		return nil, []string{"all files: the workspace could not be searched"}
	}
	return files, leftOut
}

// began is when the run's turn came, which is after its uploads were saved.
func began(run memory.Run) time.Time {
	return run.Entries[slices.IndexFunc(run.Entries, func(e memory.Entry) bool { return e.Kind == memory.Began })].Time()
}
