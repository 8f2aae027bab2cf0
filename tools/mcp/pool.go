// Package mcp keeps the agent's MCP servers running and turns what they offer into tools.
//
// A [Pool] holds the servers of every revision in use. A revision acquires a [Set] of them and later
// releases it, so a server that an edit did not touch keeps running.
package mcp

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools/confine"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

// Options are a pool's parts.
type Options struct {
	Launcher *confine.Launcher
	// DB remembers which tool each name was given to.
	DB *db.DB
	// HomeDir holds a lasting home folder for each server that is a command.
	HomeDir string
	// Resolve is asked again whenever tools are, so that a changed secret restarts its servers.
	Resolve spec.Resolver
	// Logins, if set, are used for the servers that have an address and no token.
	Logins *oauth.Logins
	// AllowNetworks can open a metadata address, which no server may be at otherwise.
	AllowNetworks []netip.Prefix
	// Masker hides secrets in a server's status, resources and prompts. The engine masks its tools.
	Masker *secrets.Masker
	Log    *slog.Logger
}

// Pool is the running servers. It is safe for concurrent use.
type Pool struct {
	options Options
	names   *names
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	servers map[identity]*server
}

// NewPool makes a pool, which costs nothing until it has servers.
func NewPool(options Options) *Pool {
	p := &Pool{options: options, names: &names{db: options.DB}, servers: map[identity]*server{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Close stops every server, and waits until they are gone.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.running.Wait()
	return nil
}

// acquire returns the server that runs as planned, which it starts if there is none.
func (p *Pool) acquire(plan plan) *server {
	id := plan.identity()
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[id]
	if s == nil {
		ctx, stop := context.WithCancel(p.ctx)
		s = newServer(&p.options, plan, id, stop)
		p.servers[id] = s
		if ctx.Err() == nil {
			p.running.Go(func() { s.run(ctx) })
		} else {
			s.fail(errStopped)
		}
	}
	s.holders++
	return s
}

// hold keeps a server that the caller's set has acquired running, until a matching release.
func (p *Pool) hold(s *server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.holders++
}

func (p *Pool) release(s *server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.holders--; s.holders == 0 {
		delete(p.servers, s.id)
		s.stop()
	}
}
