// Package engine is the run loop: model, permission, tool, journal. Every door sends its messages
// here, and who may see or do what in a run is decided here.
package engine

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/telemetry"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/tools/confine"
	"github.com/cast-runtime/cast/tools/mcp"
	"github.com/cast-runtime/cast/tools/remote"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// Options are an engine's parts and settings.
type Options struct {
	Journal   *memory.Journal
	Notes     *notes.Store
	Providers *providers.Registry
	Launcher  *confine.Launcher
	MCP       *mcp.Pool
	Sandboxes *sandbox.Pool
	Secrets   *secrets.Vault
	Telemetry *telemetry.Telemetry
	Log       *slog.Logger
	// Builder is set before [Engine.Recover].
	Builder Builder

	// DataDir holds each session's workspace, unless Workspace names one folder for all.
	DataDir   string
	Workspace string
	// AllowNetworks are the private addresses that web_fetch may reach.
	AllowNetworks []netip.Prefix
	// MaxRuns caps the runs that are working or queued. Those that wait for an approval do not count.
	MaxRuns int
	// ApprovalWait is how long a call waits before it is denied. Zero means 24 hours.
	ApprovalWait time.Duration
	// Passive leaves the last process's unfinished runs, reflection and topics to the next engine, and starts no
	// MCP server until a run needs it.
	Passive bool
	// Refuse, if set, says why the agent must not be run just now. The builder still can be.
	Refuse func() error
	// Settled, if set, is called when a run has finished or begun to wait for an approval, which for a child its
	// root does. It must not block.
	Settled func(memory.Run)
	// Busy, if set, is told when the first run begins to work and when the last one stops. It must not block.
	Busy func(bool)
	// Revised, if set, is called when [Engine.Definition] has changed.
	Revised func()
}

// Engine runs an agent. It is safe for concurrent use.
type Engine struct {
	Options
	head  atomic.Pointer[Agent]
	web   *http.Client // web_fetch's
	peers *http.Client // for remote agents

	// stopping ends when a drain runs out of time; every run's context descends from it.
	stopping context.Context
	stop     context.CancelCauseFunc
	// keys makes requests with one idempotency key take turns.
	keys [64]sync.Mutex
	// suspect is held by the run that is being tried alone: see [Run.resume].
	suspect chan struct{}
	ledger  *ledger
	// trial is set on the engine that a [Trial] runs on.
	trial *Trial
	// asides are the goroutines of [Engine.aside].
	asides sync.WaitGroup
	naming naming
	// loadRevision is what [Engine.Recover] was given.
	loadRevision func(ctx context.Context, revision string) (*agent.Definition, error)
	// stopSweeping and stopHearing end what [Engine.joinReplicas] began.
	stopSweeping, stopHearing func()

	mu       sync.Mutex
	runs     map[string]*Run // the unfinished ones
	children map[string]*Run // the runs below those
	sessions map[string]*session
	// refused are the runs that may have been stored although their clients were told that they were not.
	refused  map[string]bool
	idle     list.List // of *session, the least recently used first
	idleSize int
	parked   int
	working  int // goroutines
	draining bool
	quiet    signal // fires when working drops to zero
}

// errStopped is the cause with which a drain interrupts the runs that are left.
var errStopped = errors.New("the server is stopping")

// New returns an engine with no agent yet: call [Engine.Use], then [Engine.Recover].
func New(options Options) *Engine {
	options.ApprovalWait = cmp.Or(options.ApprovalWait, 24*time.Hour)
	e := &Engine{
		Options:  options,
		web:      netguard.Client(options.AllowNetworks),
		ledger:   &ledger{journal: options.Journal},
		suspect:  make(chan struct{}, 1),
		runs:     map[string]*Run{},
		peers:    remote.NewClient(),
		children: map[string]*Run{},
		sessions: map[string]*session{},
		refused:  map[string]bool{},

		stopSweeping: func() {},
		stopHearing:  func() {},
	}
	e.stopping, e.stop = context.WithCancelCause(context.Background())
	e.clearLeftovers()
	return e
}

// Definition is the revision that new runs get.
func (e *Engine) Definition() *agent.Definition { return e.head.Load().Definition }

// Draining reports whether the engine has stopped taking messages.
func (e *Engine) Draining() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.draining
}

// Drain refuses new messages and lets runs finish until ctx ends. It then interrupts the rest, which
// go on at the next start or on another replica, and returns once nothing is running.
func (e *Engine) Drain(ctx context.Context) {
	e.mu.Lock()
	drained := e.draining
	e.draining = true
	e.mu.Unlock()
	if drained {
		return
	}
	e.stopSweeping()
	e.awaitQuiet(ctx)
	e.stopHearing()
	e.stop(errStopped)
	e.awaitQuiet(context.Background())
	e.asides.Wait()

	for _, r := range e.unfinished() {
		r.abandon()
	}
	if head := e.head.Load(); head != nil {
		head.Release()
	}
	e.web.CloseIdleConnections()
	e.peers.CloseIdleConnections()
}

func (e *Engine) awaitQuiet(ctx context.Context) {
	e.mu.Lock()
	if e.working == 0 {
		e.mu.Unlock()
		return
	}
	quiet := e.quiet.next()
	e.mu.Unlock()
	select {
	case <-quiet:
	case <-ctx.Done():
	}
}

// launch gives r a goroutine. The caller holds e.mu.
func (e *Engine) launch(r *Run) {
	if !r.onHold() {
		e.spawn(func() { r.work(r.ctx) })
	}
}

// spawn starts work that a drain waits for. The caller holds e.mu.
func (e *Engine) spawn(work func()) {
	if e.stopping.Err() != nil {
		return
	}
	if e.working++; e.working == 1 && e.Busy != nil {
		e.Busy(true)
	}
	go func() {
		work()
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.working--; e.working == 0 {
			e.quiet.fire()
			if e.Busy != nil {
				e.Busy(false)
			}
		}
	}()
}

func (e *Engine) unfinished() []*Run {
	e.mu.Lock()
	defer e.mu.Unlock()
	runs := make([]*Run, 0, len(e.runs))
	for _, r := range e.runs {
		runs = append(runs, r)
	}
	return runs
}

// signal wakes any number of waiters, and costs nothing while there are none. A lock of its owner's guards it.
type signal struct{ waiting chan struct{} }

// next returns a channel that the next fire closes.
func (s *signal) next() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) fire() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
