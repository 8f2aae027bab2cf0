package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/internal/telemetry"
	"github.com/cast-runtime/cast/internal/trouble"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// Trial is a conversation with any revision, apart from all that is real. It has an engine of its own, whose
// head is that revision and whose journal, notes and workspace are thrown away, so whatever its runs start
// stays inside it too. Only the models, the MCP servers and the day's spending are the live engine's.
//
// Its methods are called one at a time.
type Trial struct {
	engine, live *Engine
	db           *db.DB
	// session is held until the end, since its history is not that of the journal once it has been rewound.
	session *session

	mu     sync.Mutex
	script Script
	ended  []memory.Run
	// usage is that of the whole trial, and spent that of its latest turn.
	usage, spent chat.Usage
}

var errTrialStopped = fault.New(fault.Unavailable, "the server is shutting down: check again when it is back")

// live is the engine that serves real sessions.
func (e *Engine) live() *Engine {
	if e.trial != nil {
		return e.trial.live
	}
	return e
}

func (e *Engine) trials() string { return filepath.Join(e.DataDir, "trials") }

// Try starts a trial, which the caller closes.
func (e *Engine) Try(ctx context.Context, definition *agent.Definition) (*Trial, error) {
	e.mu.Lock()
	if e.draining {
		e.mu.Unlock()
		return nil, errTrialStopped
	}
	e.asides.Add(1)
	e.mu.Unlock()

	t := &Trial{live: e}
	options := e.Options
	options.DataDir, options.Workspace = filepath.Join(e.trials(), rand.Text()), ""
	options.MaxRuns, options.Settled, options.Busy, options.Revised, options.Refuse = math.MaxInt, t.settled, nil, nil, nil
	options.Log = trouble.Only(e.Log.With("trial", true), nil) // its runs would pass for real ones
	t.engine = New(options)
	t.engine.trial, t.engine.ledger = t, e.ledger
	t.engine.stopping, t.engine.stop = context.WithCancelCause(e.stopping)
	t.session = t.engine.holdSession(ids.New(), true) // nothing else has the engine yet
	if err := t.open(ctx, definition); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Trial) open(ctx context.Context, definition *agent.Definition) (err error) {
	e := t.engine
	if e.Telemetry, err = telemetry.New(ctx, telemetry.Options{}); err != nil {
		return err
	}
	if t.db, err = db.OpenScratch(e.DataDir); err != nil {
		return err
	}
	e.Journal, e.Notes = memory.NewJournal(t.db), notes.New(t.db, e.DataDir, e.Secrets.Masker, e.Log)
	a, err := e.Prepare(definition)
	if err == nil {
		e.head.Store(a) // Use would also start what runs in the background
	}
	return err
}

// Close stops the trial's runs, and removes all that it made.
func (t *Trial) Close() {
	defer t.live.asides.Done()
	t.engine.stop(errStopped)
	t.engine.Drain(t.engine.stopping)
	if err := t.engine.Sandboxes.Forget(t.live.stopping, t.session.id); err != nil && t.live.stopping.Err() == nil {
		t.engine.Log.Warn("cannot remove a trial's sandbox", "error", err)
	}
	if t.db != nil {
		_ = t.db.Close() // it is about to be removed
	}
	t.engine.removeFolder(t.engine.DataDir)
}

// Tools returns the revision's tools by name, once its MCP servers have listed theirs.
func (t *Trial) Tools(ctx context.Context) (map[string]chat.ToolSpec, error) {
	set, err := t.engine.head.Load().tools(ctx)
	if err != nil {
		return nil, err
	}
	specs := make(map[string]chat.ToolSpec, len(set.byName))
	for name, tool := range set.byName {
		specs[name] = tool.ToolSpec
	}
	return specs, nil
}

// Place puts a file in the workspace, before the first message.
func (t *Trial) Place(ctx context.Context, name string, file agent.File) error {
	workspace, _ := t.engine.folders(t.session.id)
	err := sandbox.NewLocal(sandbox.LocalOptions{Dir: workspace}).Write(ctx, name, file.Data)
	if err == nil && file.Executable {
		err = os.Chmod(filepath.Join(workspace, name), 0o700) //nolint:gosec // it is there to be run
	}
	return err
}

// Rewind replaces the conversation so far with one from a real session, less the notes in that.
func (t *Trial) Rewind(history []*chat.Message) {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	// With an owner already, it does not take the first message's user for that of all the rest.
	t.session.Owner, t.session.history = tester().Name, notes.Without(history)
}

// Consult puts one question to a model, with no tools. An empty model is the revision's own. The model's
// failure is a [fault.Invalid].
func (t *Trial) Consult(ctx context.Context, model, instructions, question string) (string, error) {
	ctx, cancel := t.untilStopped(ctx)
	defer cancel()
	answer, err := t.engine.consult(ctx, model, instructions, question)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if end, ok := errors.AsType[*ending](err); ok {
		return "", fault.New(fault.Invalid, "%s", end.reason)
	}
	if refusal, ok := errors.AsType[*providers.Error](err); ok {
		t.engine.Log.Warn("the model failed", "error", err)
		return "", fault.New(fault.Invalid, "%s", t.engine.Secrets.Masker.Mask(refusal.Message))
	}
	return answer, err
}

// untilStopped returns a context that a drain of the live engine ends too.
func (t *Trial) untilStopped(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.engine.stopping, func() { cancel(errTrialStopped) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Usage sums every model call so far.
func (t *Trial) Usage() chat.Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.usage
}

// count stores what a call cost with the live engine, since the trial's own journal does not last.
func (t *Trial) count(usage chat.Usage) {
	if err := t.live.Journal.AddUsage(usage); err != nil {
		t.engine.Log.Error("cannot count a model call", "error", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.usage.Add(usage)
	t.spent.Add(usage)
}
