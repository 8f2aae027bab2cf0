package server

import (
	"context"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools/sandbox"
	"github.com/cast-runtime/cast/tools/sandbox/cloudflare"
	"github.com/cast-runtime/cast/tools/sandbox/docker"
	"github.com/cast-runtime/cast/tools/sandbox/e2b"
	"github.com/cast-runtime/cast/tools/sandbox/vercel"
)

func (s *Server) openSandboxes() *sandbox.Pool {
	lookup := s.vault.Lookup
	pool := sandbox.NewPool(sandbox.PoolOptions{
		DB: s.db, Dir: s.config.SharedPath, Stored: s.config.storesWorkspaces(), Lookup: lookup, Log: s.log, Max: s.config.MaxSandboxes,
		Busy: func(session string) bool { return s.engine.InUse(session) },
		BusyAnywhere: func(ctx context.Context, session string) (bool, error) {
			runs, err := s.engine.Journal.UnfinishedIn(ctx, session)
			return runs != nil, err
		},
		Providers: map[string]sandbox.Provider{
			spec.DockerSandbox: &docker.Provider{Lookup: lookup},
			"e2b":              &e2b.Provider{Lookup: lookup},
			"vercel":           vercel.Provider{Lookup: lookup},
			"cloudflare":       cloudflare.Provider{Lookup: lookup},
		},
	})
	s.onClose(func(context.Context) { pool.Close() })
	return pool
}
