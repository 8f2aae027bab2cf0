package events

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/web"
)

// A socket gets this much time and this many bytes to show its token.
const greetingTime, greetingBytes = 5 * time.Second, 4 << 10

var errClosing = fault.New(fault.Unavailable, "the server is shutting down")

// sockets are the open ones, which the HTTP server has let go of and so does not end.
type sockets struct {
	mu     sync.Mutex
	open   map[*websocket.Conn]context.CancelCauseFunc
	closed bool
	gone   sync.WaitGroup
}

func (s *sockets) add(conn *websocket.Conn, end context.CancelCauseFunc) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		end(errClosing)
		return func() {}
	}
	if s.open == nil {
		s.open = map[*websocket.Conn]context.CancelCauseFunc{}
	}
	s.open[conn] = end
	s.gone.Add(1)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, conn)
		s.gone.Done()
	}
}

// Close ends every socket, and waits for their goodbyes until ctx ends.
func (d *Door) Close(ctx context.Context) {
	s := &d.sockets
	s.mu.Lock()
	s.closed = true
	for _, end := range s.open {
		end(errClosing)
	}
	s.mu.Unlock()

	gone := make(chan struct{})
	go func() {
		s.gone.Wait()
		close(gone)
	}()
	select {
	case <-gone:
	case <-ctx.Done():
	}
}

func (d *Door) serveSocket(c *echo.Context) error {
	r := c.Request()
	if !web.AllowsOrigin(r, d.PublicURL) {
		return fault.New(fault.Forbidden, "only a page of this server's own origin, or of CAST_PUBLIC_URL, may open a socket")
	}
	// Only a handshake that has shown no token, good or bad, may send one later.
	known, tried := access.From(r.Context()).Name != "", web.Bearer(r) != ""
	if known || tried || !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		if err := web.Authorize(r.Context(), d.Scope); err != nil {
			return err
		}
	}
	out := new(cork)
	conn, err := websocket.Accept(corked{c.Response(), out}, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // see web.AllowsOrigin
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, end := context.WithCancelCause(r.Context())
	defer d.sockets.add(conn, end)()
	defer end(nil)

	if !known {
		var release func()
		ctx, release = d.Admit(ctx, readToken(ctx, conn))
		defer release()
	}
	s := &socket{door: d, conn: conn, cork: out, request: r.WithContext(ctx), tasks: make(chan struct{}, maxTasks)}
	if err := web.Authorize(ctx, d.Scope); fault.Is(err, fault.Unauthenticated) {
		s.close(fault.New(fault.Unauthenticated, `the first message must be {"type": "auth", "token": TOKEN}, with a valid token`))
	} else if err != nil {
		s.close(err)
	} else {
		s.serve(ctx)
	}
	return nil
}

// readToken returns the token of a socket's first message, or else nothing.
func readToken(ctx context.Context, conn *websocket.Conn) string {
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	conn.SetReadLimit(greetingBytes)
	var first event.Command
	if _, data, err := conn.Read(ctx); err != nil || decode(data, &first) != nil || first.Type != "auth" {
		return ""
	}
	return first.Token
}
