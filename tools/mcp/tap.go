package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// lastWords is how long an answer may still arrive after its connection is lost. A server can exit
// straight after writing one.
const lastWords = 100 * time.Millisecond

// tap sits between mcp-go's client and its transport. The client rounds large numbers and fails a
// whole result over one odd part of it, so the tap lets a caller read the bytes first.
type tap struct{ transport.Interface }

// reader takes a result, and returns what the client is to see of it.
type reader func(result json.RawMessage) (json.RawMessage, error)

type readerKey struct{}

// reading hands the results of the requests made with the context to read.
func reading(ctx context.Context, read reader) context.Context {
	return context.WithValue(ctx, readerKey{}, read)
}

func (t tap) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := t.Interface.SendRequest(ctx, request)
	return readResult(ctx, response, err)
}

func readResult(ctx context.Context, response *transport.JSONRPCResponse, err error) (*transport.JSONRPCResponse, error) {
	if errors.Is(err, transport.ErrMessageTooLarge) {
		return nil, fmt.Errorf("%w of %d MiB", err, maxMessage>>20)
	} else if err == nil && response.Error != nil && response.Error.Code == codeTooWide {
		return nil, fmt.Errorf("its answer has %w", jsonx.ErrTooMany)
	}
	if read, ok := ctx.Value(readerKey{}).(reader); ok && err == nil && response.Error == nil {
		response.Result, err = read(response.Result)
	}
	return response, err
}

type answer struct {
	response *transport.JSONRPCResponse
	err      error
}

// await returns a request's answer, unless the context or the connection ends first.
func (c *connection) await(ctx context.Context, answered <-chan answer) (*transport.JSONRPCResponse, error) {
	lost, tooLate := c.alive.Done(), (<-chan time.Time)(nil)
	for {
		select {
		case a := <-answered:
			return a.response, a.err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-lost:
			lost, tooLate = nil, time.After(lastWords)
		case <-tooLate:
			return nil, context.Cause(c.alive)
		}
	}
}

// SetRequestHandler lets the client answer an older server's pings.
func (t tap) SetRequestHandler(handler transport.RequestHandler) {
	if wire, ok := t.Interface.(transport.BidirectionalInterface); ok {
		wire.SetRequestHandler(handler)
	}
}

// webTap is a tap that the client knows to be on HTTP.
type webTap struct {
	tap
	wire       transport.HTTPConnection
	connection *connection
}

// SendRequest returns when the connection is lost, which the transport may not know.
func (t webTap) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	answered := make(chan answer, 1)
	go func() {
		response, err := t.wire.SendRequest(ctx, request)
		answered <- answer{response, err}
	}()
	response, err := t.connection.await(ctx, answered)
	return readResult(ctx, response, err)
}

// SetRequestHandler makes each request wait for a turn. The transport ends the context once it has sent the answer.
func (t webTap) SetRequestHandler(handler transport.RequestHandler) {
	t.tap.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		if err := t.connection.answering.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { t.connection.answering.Release(1) })
		return handler(ctx, request)
	})
}

func (t webTap) SetProtocolVersion(version string) { t.wire.SetProtocolVersion(version) }
