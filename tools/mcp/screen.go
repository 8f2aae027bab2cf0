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
func screenBody(request *http.Request, response *http.Response) {
	body := response.Body
	switch mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case response.StatusCode >= http.StatusMultipleChoices: // mcp-go reads only the start of these
	case mediaType == "text/event-stream", request.Method == http.MethodGet: // its older transport does not look at the type
		response.Body = &screenedBody{Closer: body, next: (&eventStream{lines: bufio.NewReader(body)}).next}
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
}

func (e *eventStream) next() (net.Buffers, error) {
	line, err := readLine(e.lines)
	text, isData := bytes.CutPrefix(bytes.TrimRight(line, "\r\n"), []byte("data:"))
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
	data := screen(e.data)
	e.data = nil
	return net.Buffers{[]byte("data:"), data, []byte("\n"), line}, err
}
