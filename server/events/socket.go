package events

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

const (
	// pingEvery keeps proxies from hanging up, and finds a peer that is gone.
	pingEvery = 25 * time.Second
	// maxTasks bounds the runs that one socket follows, with the cancels that it waits for.
	maxTasks = 256
)

// socket is a connection whose token has been accepted.
type socket struct {
	door    *Door
	conn    *websocket.Conn
	request *http.Request
	// tasks has a token for each goroutine that answers a command.
	tasks chan struct{}

	// sending is held for as long as the cork may be shut.
	sending sync.Mutex
	cork    *cork
}

// serve takes commands in the order in which they come, until the client leaves or ctx ends.
func (s *socket) serve(ctx context.Context) {
	go s.watch(ctx)
	s.conn.SetReadLimit(web.MaxBody)
	s.send("", event.Event{Type: event.Ready})
	for {
		// A read that ended with ctx would cut the connection before the client is told why.
		_, data, err := s.conn.Read(context.Background())
		if err != nil {
			return
		}
		if ctx.Err() != nil {
			continue
		}
		var command event.Command
		if err = jsonx.Bounded(data); err != nil {
			command.Ref, err = refOf(data), fault.New(fault.TooLarge, "the command has %v", err)
		} else if err = decode(data, &command); err == nil {
			err = s.obey(ctx, &command)
		} else {
			command.Ref = refOf(data)
		}
		if err != nil {
			s.finish(command.Ref, err)
		}
	}
}

// refOf finds the ref of a command that cannot be read as a whole.
func refOf(data []byte) string {
	var command struct {
		Ref string `json:"ref"`
	}
	_ = jsonx.Unmarshal(data, &command)
	return command.Ref
}

// obey refuses nothing that ends a run, even when the socket is full, since that is what makes room.
func (s *socket) obey(ctx context.Context, c *event.Command) (err error) {
	var t *teller
	ref, run, full := c.Ref, c.Run, len(s.tasks) == maxTasks
	cancel := func() { s.finish(ref, s.door.cancel(ctx, run)) }
	switch {
	case c.Type == "auth": // a proxy may have put a token in the handshake
	case c.Type == "decide":
		s.finish(ref, s.door.decide(ctx, c.Approval, c.Verdict))
	case c.Type == "cancel" && full:
		cancel()
	case c.Type == "cancel":
		s.start(cancel)
	case full:
		err = fault.New(fault.Busy, "a socket can follow %d runs at once: wait for one to end, or open another socket", maxTasks)
	case c.Type == "query":
		t, err = s.door.query(ctx, &c.Query, c.Key, c.After)
	case c.Type == "follow":
		t, err = s.door.follow(ctx, run, c.After)
	default:
		err = fault.New(fault.Invalid, "a command's type is query, follow, cancel or decide")
	}
	if t != nil && err == nil {
		s.start(func() { s.tell(ctx, ref, t) })
	}
	return err
}

func (s *socket) start(task func()) {
	s.tasks <- struct{}{}
	go func() {
		task()
		<-s.tasks
	}()
}

func (s *socket) tell(ctx context.Context, ref string, t *teller) {
	if t.done() && len(t.batch) == 0 {
		s.finish(ref, nil)
	}
	for ctx.Err() == nil && s.send(ref, t.batch...) && !t.done() {
		if err := t.advance(ctx); err != nil && ctx.Err() == nil {
			broken := s.door.refusal(s.request, err)
			broken.Run = t.run.ID
			s.send(ref, broken)
			return
		}
	}
}

// finish says how a command went that has nothing else to tell.
func (s *socket) finish(ref string, err error) {
	if err != nil {
		s.send(ref, s.door.refusal(s.request, err))
	} else {
		s.send(ref, event.Event{Type: event.OK})
	}
}

// send reports whether the socket is still open. One that is not read is closed, and until then holds
// up only its own tellers.
func (s *socket) send(ref string, events ...event.Event) bool {
	s.sending.Lock()
	defer s.sending.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), web.StallLimit)
	defer cancel()
	for i := range events {
		events[i].Ref = ref
		s.cork.shut.Store(i < len(events)-1)
		if s.conn.Write(ctx, websocket.MessageText, encode(&events[i])) != nil {
			_ = s.conn.CloseNow()
			return false
		}
	}
	return true
}

// watch pings the client until ctx ends, and then closes the socket.
func (s *socket) watch(ctx context.Context) {
	for tick := time.Tick(pingEvery); ; {
		select {
		case <-ctx.Done():
			s.close(context.Cause(ctx))
			return
		case <-tick:
		}
		wait, cancel := context.WithTimeout(ctx, web.StallLimit)
		if s.conn.Ping(wait) != nil && ctx.Err() == nil {
			_ = s.conn.CloseNow()
		}
		cancel()
	}
}

// close tells the client why, and ends the socket.
func (s *socket) close(cause error) {
	status := websocket.StatusPolicyViolation
	if fault.Is(cause, fault.Unavailable) {
		status = websocket.StatusGoingAway
	}
	if !errors.Is(cause, context.Canceled) {
		s.finish("", cause)
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.conn.Close(status, "") // the client may have left first
}
