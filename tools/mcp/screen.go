package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// Every message from a server is bounded here, on each transport, before anything decodes it. mcp-go bounds
// only the bytes, and JSON can decode to a hundred times its size.

const maxMessage = int(transport.DefaultMaxMessageBytes)

// maxAnswering is how many of a server's own requests, such as pings, are answered at once. Its further messages
// wait to be read, so a flood holds up only that server. Few are needed, and each can be as large as any message.
const maxAnswering = 4

// codeTooWide is the error code of the answer that [screen] gives in a server's place.
const codeTooWide = -31_999

// screen returns a message as it is, unless it has too many values. An answer then becomes an error, so that
// only its own request fails, and of any other message nothing is left.
func screen(message []byte) []byte {
	if jsonx.Bounded(message) == nil {
		return message
	}
	var head struct {
		ID     *int64 `json:"id"`
		Method string `json:"method"`
	}
	if jsonx.Unmarshal(message, &head) != nil || head.ID == nil || head.Method != "" {
		return nil
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"error":{"code":%d,"message":%q}}`, *head.ID, codeTooWide, jsonx.ErrTooMany)
}

// unbatch returns the messages of a batch, which the protocol of 2025-03-26 allows, or else the one message.
func unbatch(screened jsonx.Raw) []jsonx.Raw {
	if screened.Kind() != '[' {
		return []jsonx.Raw{screened}
	}
	var batch []jsonx.Raw
	_ = jsonx.Unmarshal(screened, &batch) // what is not JSON is no message
	return batch
}

// readLine returns a line with its ending, which is good until the next read. A [bufio.Scanner] would search a
// long line again after each read, and keep its buffer for good.
func readLine(from *bufio.Reader) ([]byte, error) {
	var start []byte
	for {
		switch piece, err := from.ReadSlice('\n'); {
		case len(start)+len(piece) >= maxMessage:
			return nil, transport.ErrMessageTooLarge
		case errors.Is(err, bufio.ErrBufferFull):
			start = append(start, piece...)
		case start != nil:
			return append(start, piece...), err
		default:
			return piece, err
		}
	}
}

// screenBody makes a response's body one whose messages are screened.
func (c *connection) screenBody(request *http.Request, response *http.Response) {
	body := response.Body
	switch mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case response.StatusCode >= http.StatusMultipleChoices: // mcp-go reads only the start of these
	case mediaType == "text/event-stream", request.Method == http.MethodGet: // its older transport does not look at the type
		events := &eventStream{lines: bufio.NewReader(&lineFeeds{Reader: body})}
		response.Body = &screenedBody{Closer: body, next: func() (net.Buffers, error) {
			if err := c.answering.Acquire(request.Context(), 1); err != nil {
				return nil, err
			}
			c.answering.Release(1) // [webTap.SetRequestHandler] takes the turn, if this is a request
			return events.next()
		}}
	default:
		response.Body = &screenedBody{Closer: body, next: func() (net.Buffers, error) { return wholeMessage(body) }}
	}
}

// screenedBody reads as all that next gives, up to its first error.
type screenedBody struct {
	io.Closer
	next   func() (net.Buffers, error)
	unread net.Buffers
	err    error
}

func (b *screenedBody) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.unread, b.err = b.next()
	}
	n, _ := b.unread.Read(p) // its only error is that these pieces are used up
	return n, nil
}

func wholeMessage(body io.Reader) (net.Buffers, error) {
	switch message, err := io.ReadAll(io.LimitReader(body, int64(maxMessage))); {
	case err != nil:
		return nil, err
	case len(message) == maxMessage:
		return nil, transport.ErrMessageTooLarge
	default:
		return net.Buffers{screen(message)}, io.EOF
	}
}

// eventStream passes on server-sent events with the data of each on one line, since mcp-go would copy all of
// an event for each further line. JSON needs no space where a line can end.
type eventStream struct {
	lines *bufio.Reader
	data  []byte
	// batched is the rest of a batch. Each of its messages becomes an event.
	batched []jsonx.Raw
}

func (e *eventStream) next() (net.Buffers, error) {
	if len(e.batched) > 0 {
		return e.event(e.batched, []byte("\n")), nil
	}
	line, err := readLine(e.lines)
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	text, isData := bytes.CutPrefix(bytes.TrimSuffix(line, []byte("\n")), []byte("data:"))
	switch {
	case err != nil:
		line = nil // a line with no end does not count
	case isData:
		if e.data = append(e.data, text...); len(e.data) >= maxMessage {
			return nil, transport.ErrMessageTooLarge
		}
		return nil, nil
	case len(text) > 0:
		return net.Buffers{line}, nil
	}
	return e.event(unbatch(screen(e.data)), line), err
}

// event passes on the first of the messages, and keeps the rest.
func (e *eventStream) event(messages []jsonx.Raw, end []byte) net.Buffers {
	var first jsonx.Raw
	if e.data, e.batched = nil, nil; len(messages) > 0 {
		first, e.batched = messages[0], messages[1:]
		messages[0] = nil // an idle stream should not hold on to it
	}
	return net.Buffers{[]byte("data:"), first, []byte("\n"), end}
}

// lineFeeds ends every line with LF. An event stream's may also end with CR or CRLF.
type lineFeeds struct {
	io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}
