// Package server wires Cast together, and starts and drains it.
package server

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/a2a"
	"github.com/cast-runtime/cast/admin"
	"github.com/cast-runtime/cast/builder"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/control/backup"
	"github.com/cast-runtime/cast/control/install"
	"github.com/cast-runtime/cast/control/tokens"
	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/duty"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/telemetry"
	"github.com/cast-runtime/cast/internal/version"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/server/bots"
	mcpdoor "github.com/cast-runtime/cast/server/mcp"
	"github.com/cast-runtime/cast/server/triggers"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/confine"
	"github.com/cast-runtime/cast/tools/mcp"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

// closeTimeout is what each part gets to finish once the runs have stopped.
const closeTimeout = time.Second

// Server is one running agent.
type Server struct {
	*host
	// config is the host's, made passive while the agent is frozen.
	config Config
	frozen bool

	db        *db.DB
	vault     *secrets.Vault
	telemetry *telemetry.Telemetry
	engine    *engine.Engine
	control   *control.Control
	builder   *builder.Agent
	installer *install.Installer
	pusher    *a2a.Pusher
	admin     *admin.Door
	tokens    *tokens.Store
	issuer    *mcpdoor.Issuer
	archiver  *backup.Archiver
	handler   http.Handler

	deployments *deployers.Manager
	roster      duty.Roster
	triggers    *triggers.Door
	bots        *bots.Bridge
	// replaced is set when a restore or a freeze stops the server.
	replaced atomic.Bool

	// closers undo what has been opened, the last first.
	closers []func(context.Context)
}

// ServeAsChild must be called first in main. Confined processes are started through the server's own
// program, and in one of those it never returns.
func ServeAsChild() { confine.Main(tools.GitFunction()) }

// start makes a server from what the data folder holds, and sends it the requests from then on.
func (h *host) start(ctx context.Context, frozen bool) (*Server, error) {
	s := &Server{host: h, config: h.config, frozen: frozen}
	s.config.Passive = s.config.Passive || frozen
	for _, step := range []func(context.Context) error{s.openStorage, s.enlist, s.checkVolumes, s.loadTokens, s.startTelemetry, s.openRoster, s.startEngine, s.startDuties, s.openDeployments} {
		if err := step(ctx); err != nil {
			s.close()
			return nil, err
		}
	}
	s.handler = s.router()
	h.current.Store(s)
	s.followOthers()
	return s, nil
}

// drain keeps the listener open while runs finish, so that /ready can say no and tasks can be read.
func (s *Server) drain(front *http.Server) {
	s.finishRuns()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if front.Shutdown(ctx) != nil {
		_ = front.Close()
	}
}

func (s *Server) finishRuns() {
	s.log.Info("draining", "timeout", s.config.DrainTimeout.String())
	if s.db.Replicas() > 1 { // a schedule or a bot could start nothing here
		s.roster.StepDown()
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.config.DrainTimeout)
	defer cancel()
	s.engine.Drain(ctx)
}

func (s *Server) onClose(closer func(context.Context)) { s.closers = append(s.closers, closer) }

func (s *Server) close() {
	for _, closer := range slices.Backward(s.closers) {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		closer(ctx)
		cancel()
	}
	s.closers = nil
}

func (s *Server) startTelemetry(ctx context.Context) (err error) {
	s.telemetry, err = telemetry.New(ctx, telemetry.Options{
		Version: version.String(), Log: s.log,
		Getenv: func(name string) string { return s.config.Env[name] },
	})
	if err == nil {
		s.onClose(func(ctx context.Context) { s.logFailure("send the last telemetry", s.telemetry.Shutdown(ctx)) })
	}
	return err
}

func (s *Server) startEngine(ctx context.Context) error {
	models := providers.NewRegistry(providers.Options{Lookup: s.vault.Lookup, Resolve: s.vault.Resolve, Log: s.log})
	s.onClose(func(context.Context) { models.Close() })
	s.pusher = a2a.NewPusher(s.db, s.vault, &s.roster, s.config.AllowNetworks, s.log)
	s.onClose(func(context.Context) { s.pusher.Close() })

	launcher := confine.New(confine.Options{
		Protected: s.config.protected(),
		Workspace: s.config.Workspace, Unconfined: s.config.Unconfined, MaxABI: s.config.LandlockABI, Log: s.log,
	})
	s.onClose(func(context.Context) { launcher.Close() })
	servers := mcp.NewPool(mcp.Options{
		Launcher: launcher, DB: s.db, HomeDir: filepath.Join(s.config.DataPath, "mcp"),
		Resolve: s.vault.Resolve, Masker: &s.masker, Log: s.log,
		Logins: &oauth.Logins{Vault: s.vault, Allow: s.config.AllowNetworks}, AllowNetworks: s.config.AllowNetworks,
	})
	s.onClose(func(context.Context) { servers.Close() })

	s.engine = engine.New(engine.Options{
		Launcher: launcher, MCP: servers, Sandboxes: s.openSandboxes(), AllowNetworks: s.config.AllowNetworks,
		Journal: memory.NewJournal(s.db), Providers: models, Secrets: s.vault, Telemetry: s.telemetry, Log: s.log,
		Notes:   notes.New(s.db, s.config.AgentPath, &s.masker, s.log),
		DataDir: s.config.DataPath, Workspace: s.config.Workspace, Revised: s.roster.Review, Refuse: s.refuseStale,
		MaxRuns: s.config.MaxRuns, ApprovalWait: s.config.ApprovalWait, Settled: s.pusher.Settled, Busy: s.stayAwake(), Passive: s.config.Passive,
	})
	s.onClose(s.engine.Drain)
	if err := s.openAgent(ctx); err != nil {
		return err
	}
	s.telemetry.Watch(s.engine.Gauges)
	s.installer = &install.Installer{Control: s.control, Registry: install.Registry{URL: s.config.RegistryURL}}
	s.builder = &builder.Agent{Control: s.control, Installer: s.installer, Model: s.config.BuilderModel, Dir: s.config.BuilderPath}
	s.engine.Builder = s.builder
	if err := s.engine.CheckKey(); err != nil {
		// The server still starts, so that the key can be stored through it.
		s.log.Error("every message will fail", "error", err)
	}
	if !s.config.Passive {
		if err := s.pusher.Resume(ctx); err != nil {
			return err
		}
	}
	if err := s.engine.SettleFiles(ctx); err != nil {
		return err
	}
	if err := s.engine.Recover(ctx, s.control.Revision); err != nil {
		return err
	}
	s.engine.Sandboxes.Recover() // now that the engine knows which sessions still need theirs
	return nil
}

func (s *Server) logFailure(what string, err error) {
	if err != nil {
		s.log.Error("cannot "+what, "error", err)
	}
}
