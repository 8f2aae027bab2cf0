package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/cast-runtime/cast/internal/jsonx"
)

var errExited = errors.New("it closed its output")

// stdio is the transport to a command, with a message on each line. mcp-go's own reads a line of any length,
// goes over each answer four times, and cannot leave a write that is stuck.
type stdio struct {
	connection *connection
	outgoing   chan []byte
	// waiting has a chan answer for the id of each request that is under way.
	waiting  sync.Map
	onNotice atomic.Pointer[func(protocol.JSONRPCNotification)]
	onAsk    atomic.Pointer[transport.RequestHandler]
}

// newStdio loses the connection if either file fails, or if the server leaves its input unread for longer than limit.
func newStdio(c *connection, requests *os.File, answers io.Reader, limit time.Duration) *stdio {
	s := &stdio{connection: c, outgoing: make(chan []byte)}
	go func() { c.lose(s.write(requests, limit)) }()
	go func() { c.lose(s.read(answers)) }()
	return s
}

func (s *stdio) write(to *os.File, limit time.Duration) error {
	for {
		select {
		case <-s.connection.alive.Done():
			return nil
		case line := <-s.outgoing:
			_ = to.SetWriteDeadline(time.Now().Add(limit)) // on a closed pipe the write fails too
			if _, err := to.Write(line); errors.Is(err, os.ErrDeadlineExceeded) {
				return errors.New("it stopped reading its input")
			} else if err != nil {
				return err
			}
		}
	}
}

func (s *stdio) read(from io.Reader) error {
	for output := bufio.NewReaderSize(from, 16<<10); ; {
		line, err := readLine(output)
		if errors.Is(err, transport.ErrMessageTooLarge) {
			return err
		}
		for _, message := range unbatch(screen(line)) {
			s.take(message)
		}
		if err != nil {
			return errExited
		}
	}
}

// take passes over a line that is no message, since many servers also print to their output.
func (s *stdio) take(line []byte) {
	var message struct {
		ID     protocol.RequestId            `json:"id"`
		Method string                        `json:"method"`
		Params jsonx.Raw                     `json:"params"`
		Result jsonx.Raw                     `json:"result"`
		Error  *protocol.JSONRPCErrorDetails `json:"error"`
	}
	switch err := jsonx.Unmarshal(line, &message); {
	case err != nil:
	case message.Method == "":
		if waiter, found := s.waiting.LoadAndDelete(message.ID.String()); found {
			waiter.(chan answer) <- answer{response: &transport.JSONRPCResponse{ID: message.ID, Result: json.RawMessage(message.Result), Error: message.Error}}
		}
	case message.ID.IsNil():
		var notice protocol.JSONRPCNotification
		if handle := s.onNotice.Load(); handle != nil && json.Unmarshal(line, &notice) == nil {
			(*handle)(notice)
		}
	case s.connection.answering.Acquire(s.connection.alive, 1) == nil:
		go s.reply(transport.JSONRPCRequest{ID: message.ID, Method: message.Method, Params: json.RawMessage(message.Params)})
	}
}

// reply answers a request of the server's, and gives up the turn that was taken for it.
func (s *stdio) reply(request transport.JSONRPCRequest) {
	defer s.connection.answering.Release(1)
	var response *transport.JSONRPCResponse
	err := errors.New("the client has not started")
	if handle := s.onAsk.Load(); handle != nil {
		response, err = (*handle)(s.connection.alive, request)
	}
	if err != nil {
		response = transport.NewJSONRPCErrorResponse(request.ID, protocol.INTERNAL_ERROR, err.Error(), nil)
	}
	_ = s.send(s.connection.alive, response) // fails only once the connection is lost
}

func (s *stdio) send(ctx context.Context, message any) error {
	line, err := json.Marshal(message) // which mcp-go's types are written for
	if err != nil {
		return err
	}
	select {
	case s.outgoing <- append(line, '\n'):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.connection.alive.Done():
		return context.Cause(s.connection.alive)
	}
}

func (s *stdio) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	id, answered := request.ID.String(), make(chan answer, 1)
	s.waiting.Store(id, answered)
	defer s.waiting.Delete(id)
	if err := s.send(ctx, request); err != nil {
		return nil, err
	}
	return s.connection.await(ctx, answered)
}

func (s *stdio) SendNotification(ctx context.Context, notice protocol.JSONRPCNotification) error {
	return s.send(ctx, notice)
}

func (s *stdio) SetNotificationHandler(handle func(protocol.JSONRPCNotification)) {
	s.onNotice.Store(&handle)
}

func (s *stdio) SetRequestHandler(handle transport.RequestHandler) { s.onAsk.Store(&handle) }

// The connection starts and stops the process, and there is no session.

func (*stdio) Start(context.Context) error { return nil }
func (*stdio) Close() error                { return nil }
func (*stdio) GetSessionId() string        { return "" }
