package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/version"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

// relistTime is how often tools are listed unprompted, for servers that announce no changes.
const relistTime = 5 * time.Minute

// way is one way to reach a server.
type way struct {
	transport string
	// legacy skips the question of whether the server speaks the stateless protocol. Some older
	// servers exit when asked, and others never answer.
	legacy bool
}

// connection is a client of one server, from its start until it is lost. It cannot be restarted.
type connection struct {
	*client.Client
	way way
	pid int
	// alive ends when the connection is lost, with the reason as its cause.
	alive context.Context
	lose  context.CancelCauseFunc
	// doubts asks for the tools to be listed again, which also tests the connection.
	doubts chan struct{}
	// requests counts those that wait for an answer.
	requests atomic.Int64
	// answering has a turn for each of the [maxAnswering] requests of the server's that can be under way.
	answering *semaphore.Weighted
	// shutDown frees what the transport runs on. For a command that had exited, it says how.
	shutDown func() error
}

// ways lists what to try, starting with what worked last.
func (s *server) ways() []way {
	var all []way
	switch {
	case s.plan.Command != nil:
		all = []way{{"stdio", false}, {"stdio", true}}
	case s.plan.Transport == "sse":
		all = []way{{"sse", true}}
	case s.plan.Transport == "http":
		all = []way{{"http", false}, {"http", true}}
	default:
		all = []way{{"http", false}, {"http", true}, {"sse", true}}
	}
	if i := slices.Index(all, s.worked); i > 0 {
		return slices.Concat(all[i:], all[:i])
	}
	return all
}

func (s *server) connect(ctx context.Context) (*connection, error) {
	deadline := time.Now().Add(startTime)
	var failure error
	for _, way := range s.ways() {
		c, err := s.open(ctx, way, deadline)
		if err == nil {
			if s.worked = way; !protocol.IsModernProtocol(c.ProtocolVersion()) {
				s.worked.legacy = true
			}
			return c, nil
		}
		if errors.Is(err, oauth.ErrNeeded) {
			return nil, oauth.ErrNeeded
		}
		if failure == nil || errors.Is(failure, transport.ErrLegacySSEServer) {
			failure = err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			break
		}
	}
	return nil, failure
}

func (s *server) open(ctx context.Context, way way, deadline time.Time) (*connection, error) {
	c := &connection{way: way, doubts: make(chan struct{}, 1), answering: semaphore.NewWeighted(maxAnswering)}
	c.alive, c.lose = context.WithCancelCause(ctx)
	defer time.AfterFunc(time.Until(deadline), func() { c.lose(fmt.Errorf("it did not start within %s", startTime)) }).Stop()

	dial := s.dialRemote
	if s.plan.Command != nil {
		dial = s.startCommand
	}
	wire, err := dial(c)
	if err != nil {
		c.lose(err)
		return nil, err
	}
	var options []client.ClientOption
	if way.legacy {
		options = append(options, client.WithProtocolVersion(protocol.LATEST_LEGACY_PROTOCOL_VERSION))
	}
	c.Client = client.NewClient(wire, options...)
	if err := c.greet(); err != nil {
		defer c.close()
		return nil, c.explain(err)
	}
	return c, nil
}

func (c *connection) greet() error {
	c.OnNotification(func(notification protocol.JSONRPCNotification) {
		if notification.Method == protocol.MethodNotificationToolsListChanged ||
			notification.Method == protocol.MethodNotificationSubscriptionsAcknowledged { // changes before it went unheard
			c.doubt()
		}
	})
	if err := c.Start(c.alive); err != nil {
		return err
	}
	var hello protocol.InitializeRequest
	hello.Params.ClientInfo = protocol.Implementation{Name: "cast", Version: version.String()}
	if _, err := c.Initialize(c.alive, hello); err != nil {
		return err
	}
	if tools := c.GetServerCapabilities().Tools; tools != nil && tools.ListChanged && protocol.IsModernProtocol(c.ProtocolVersion()) {
		go c.listen()
	}
	return nil
}

// listen asks for news of changes, which the stateless protocol sends only on request.
func (c *connection) listen() {
	for pause := firstPause; ; pause = min(2*pause, longPause) {
		began := time.Now()
		_ = c.Listen(c.alive, protocol.SubscriptionFilter{ToolsListChanged: true}) // the next listing shows if it matters
		if time.Since(began) > longPause {
			pause = firstPause
		}
		c.doubt()
		if !clock.Pause(c.alive, pause) {
			return
		}
	}
}

func (c *connection) doubt() {
	select {
	case c.doubts <- struct{}{}:
	default:
	}
}

// awaitDoubt returns nil when it is time to list the tools again, or else why the connection is lost.
func (c *connection) awaitDoubt() error {
	select {
	case <-c.alive.Done():
	case <-time.After(relistPause): // a burst of changes costs one listing
	}
	select {
	case <-c.alive.Done():
	case <-c.doubts:
	case <-time.After(relistTime):
	}
	return context.Cause(c.alive)
}

// suspect takes note of a request that got no answer. Over HTTP that may be the one request's fault.
func (c *connection) suspect(err error) {
	if c.way.transport == "stdio" || errors.Is(err, transport.ErrSessionTerminated) {
		c.lose(err)
	}
	c.doubt()
}

// explain ends the connection after an error, and returns the most telling reason.
func (c *connection) explain(err error) error {
	c.lose(err)
	return cmp.Or(c.shutDown(), context.Cause(c.alive))
}

func (c *connection) close() {
	c.lose(errStopped)
	_ = c.shutDown() // explain has reported it
	_ = c.Close()    // nothing more is wanted of the server
}
