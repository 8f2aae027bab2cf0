package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

const (
	// startTime is long because npx and uvx first download the server. A run or a call waits only patience.
	startTime   = 2 * time.Minute
	patience    = 20 * time.Second
	callTime    = 2 * time.Minute
	listTime    = time.Minute
	firstPause  = 100 * time.Millisecond
	longPause   = time.Minute
	relistPause = 100 * time.Millisecond
)

var errStopped = errors.New("it was stopped")

// server keeps one MCP server connected, for as long as any set has it.
type server struct {
	options *Options
	log     *slog.Logger
	plan    plan
	id      identity
	stop    context.CancelFunc
	holders int // guarded by the pool's lock
	born    time.Time

	// Only run uses these. worked is the last way in which the server could be reached.
	worked       way
	export       string
	removeExport func()

	current  atomic.Pointer[view]
	changing sync.Mutex
}

// view is a server at one moment. It never changes.
type view struct {
	state      State
	since      time.Time
	problem    string
	connection *connection // only when ready
	listing    *listing
	// first says that no start has ended yet, well or badly.
	first bool
	// stale is closed when there is a newer view.
	stale chan struct{}
}

func newServer(options *Options, plan plan, id identity, stop context.CancelFunc) *server {
	s := &server{options: options, log: options.Log.With("server", plan.Name), plan: plan, id: id, stop: stop, born: time.Now()}
	s.current.Store(&view{state: Starting, since: s.born, listing: &listing{}, first: true, stale: make(chan struct{})})
	return s
}

func (s *server) view() *view { return s.current.Load() }

// publish replaces the view. A listing that says the same as the last one is not a change.
func (s *server) publish(next view) {
	s.changing.Lock()
	defer s.changing.Unlock()
	last := s.view()
	if next.listing == nil || next.listing.equal(last.listing) {
		next.listing = last.listing
	} else {
		for _, reason := range next.listing.skipped {
			s.log.Warn("an MCP tool is skipped", "reason", reason)
		}
	}
	if next.since, next.stale = time.Now(), make(chan struct{}); next.state == last.state {
		next.since = last.since
	}
	s.current.Store(&next)
	close(last.stale)
}

// fail withdraws the server's tools.
func (s *server) fail(err error) {
	problem := s.describe(err)
	if problem != s.view().problem && !errors.Is(err, errStopped) {
		s.log.Warn("an MCP server is skipped", "error", problem)
	}
	s.publish(view{state: Failed, problem: problem, listing: &listing{}})
}

// describe leaves out the address, which can hold a secret in a form that masking would miss.
func (s *server) describe(err error) string {
	return s.options.Masker.Mask(netguard.WithoutURL(err).Error())
}

// run starts the server again whenever it goes away, more slowly the more often that happens.
func (s *server) run(ctx context.Context) {
	if s.plan.err != nil {
		s.fail(s.plan.err)
		return
	}
	defer func() {
		s.fail(errStopped)
		if s.export != "" {
			s.removeExport()
		}
	}()
	for pause := firstPause; ; pause = min(2*pause, longPause) {
		if s.serve(ctx) > longPause {
			pause = firstPause
		}
		if !clock.Pause(ctx, pause) {
			return
		}
	}
}

// serve is the life of one connection. It returns how long the server was ready.
func (s *server) serve(ctx context.Context) time.Duration {
	c, err := s.connect(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.fail(err)
		}
		return 0
	}
	defer c.close()
	began := time.Now()
	err = s.follow(c)
	switch {
	case ctx.Err() != nil:
	case s.view().connection != c:
		s.fail(fmt.Errorf("list its tools: %w", c.explain(err)))
	default:
		// Its tools stay listed, so that a quick restart does not change the model's prompt.
		problem := s.describe(c.explain(err))
		s.log.Warn("an MCP server went away, and will be started again", "error", problem)
		s.publish(view{state: Starting, problem: problem})
	}
	return time.Since(began)
}

// follow keeps the list of tools up to date until the connection is lost.
func (s *server) follow(c *connection) error {
	for {
		switch listing, err := c.list(); {
		case err == nil:
			if s.view().connection != c {
				s.log.Info("an MCP server is ready", "tools", len(listing.tools), "protocol", c.ProtocolVersion())
			}
			s.publish(view{state: Ready, connection: c, listing: listing})
		case c.requests.Load() > 0: // it may only be busy, and a restart would cut that work short
			c.doubt()
		default:
			return err
		}
		if err := c.awaitDoubt(); err != nil {
			return err
		}
	}
}

// awaited reports whether a run should wait for the server.
func (s *server) awaited() bool { return s.view().first && time.Since(s.born) < patience }

func (s *server) awaitFirstStart(ctx context.Context) error {
	_, err := s.await(ctx, patience-time.Since(s.born), func(v *view) bool { return !v.first })
	return err
}

// await returns the first view that is good enough, or the latest one when the time is up.
func (s *server) await(ctx context.Context, limit time.Duration, enough func(*view) bool) (*view, error) {
	v := s.view()
	if enough(v) {
		return v, nil
	}
	timeUp := time.After(limit)
	for ; !enough(v); v = s.view() {
		select {
		case <-v.stale:
		case <-timeUp:
			return v, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return v, nil
}

func (v *view) usable() bool { return v.state == Ready && v.connection.alive.Err() == nil }

// use sends a request at most once: one that got no answer may still have taken effect.
func (s *server) use(ctx context.Context, request func(context.Context, *client.Client) error) error {
	v, err := s.await(ctx, patience, func(v *view) bool { return v.usable() || v.state == Failed })
	if err != nil {
		return err
	}
	if !v.usable() {
		return fault.New(fault.Unavailable, "the MCP server %s is not running, so nothing was sent to it: %s",
			s.plan.Name, cmp.Or(v.problem, "it is still starting"))
	}
	limited, cancel := context.WithTimeout(ctx, s.plan.callTime())
	defer cancel()
	v.connection.requests.Add(1)
	err = request(limited, v.connection.Client)
	v.connection.requests.Add(-1)
	switch _, unanswered := errors.AsType[*transport.Error](err); {
	case errors.Is(err, oauth.ErrNeeded):
		return fault.New(fault.Unavailable, "the MCP server %s turned the call away: %s", s.plan.Name, oauth.ErrNeeded)
	case errors.Is(err, jsonx.ErrTooMany): // the server is well, so it is not started again
		return fault.New(fault.Unavailable, "the answer of the MCP server %s has %v; the call may have taken effect", s.plan.Name, jsonx.ErrTooMany)
	case !unanswered:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case limited.Err() != nil:
		v.connection.doubt()
		return fault.New(fault.Unavailable, "the MCP server %s did not answer within %s; the call may have taken effect",
			s.plan.Name, s.plan.callTime())
	}
	v.connection.suspect(err)
	return fault.New(fault.Unavailable, "the MCP server %s did not answer (%s); the call may have taken effect", s.plan.Name, s.describe(err))
}

func (p *plan) callTime() time.Duration { return cmp.Or(p.Timeout, callTime) }
