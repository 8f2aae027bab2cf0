package server

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/footprint/pace"
	"github.com/cast-runtime/cast/internal/logring"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/web"
)

// host is what lasts as long as the process. It has one [Server] at a time, which a restore or a freeze replaces.
type host struct {
	config Config
	log    *slog.Logger
	masker secrets.Masker
	recent logring.Ring
	// localToken is the admin token in the address file.
	localToken string

	current atomic.Pointer[Server]
	// restoring is held for the whole of a restore, and changing while a server is stopped or started.
	restoring, changing sync.Mutex
	failed              chan error
}

// Run serves on listener until ctx ends, and then drains. The log goes to logs, and a few lines for a
// person to greeting.
func Run(ctx context.Context, config Config, listener net.Listener, logs, greeting io.Writer) error {
	defer listener.Close()
	h := &host{config: config, failed: make(chan error, 1), localToken: secrets.Random()}
	h.masker.Add(h.localToken)
	h.log = slog.New(slog.NewJSONHandler(h.masker.Writer(io.MultiWriter(&h.recent, logs)), &slog.HandlerOptions{Level: config.LogLevel}))
	first, err := h.start(ctx, false)
	if err != nil {
		return err
	}

	front := &http.Server{
		Handler:           h,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(h.log.Handler(), slog.LevelWarn),
	}
	go func() { h.fail(front.Serve(web.DropStalled(listener))) }()
	defer h.announce(listener.Addr())()
	first.greet(greeting, listener.Addr())

	select {
	case err = <-h.failed:
	case <-ctx.Done():
	}
	h.changing.Lock()
	defer h.changing.Unlock()
	last := h.current.Load()
	last.drain(front)
	last.close()
	return err
}

var errRestarting = fault.New(fault.Unavailable, "the agent is being restored from a backup, frozen or stopped: try again in a moment")

// retire stops a server that another is to follow. Runs that are left get no time to finish.
func (s *Server) retire() {
	s.replaced.Store(true)
	now, cancel := context.WithCancel(context.Background())
	cancel()
	s.engine.Drain(now)
	s.close()
}

// startAgain ends the process if it fails, since nothing would be serving.
func (h *host) startAgain(frozen bool) (*Server, error) {
	next, err := h.start(context.Background(), frozen)
	// A start is cut short if another replica restores a backup just then.
	for tries := 0; db.Unsure(err) && tries < 25; tries++ {
		time.Sleep(200 * time.Millisecond)
		next, err = h.start(context.Background(), frozen)
	}
	if err != nil {
		h.fail(fmt.Errorf("start again: %w", err))
	}
	return next, err
}

func (h *host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pace.Adjust()
	s := h.current.Load()
	if s.replaced.Load() && s.db.Shared() {
		s = s.successor(r)
	}
	s.handler.ServeHTTP(w, r)
}

// fail ends the process. The first error is the one that it reports.
func (h *host) fail(err error) {
	select {
	case h.failed <- err:
	default:
	}
}
