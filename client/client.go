// Package client talks to a Cast runtime over HTTP.
package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// EdgeHeader carries the token where a host's edge keeps Authorization for its own.
const EdgeHeader = "X-Cast-Authorization"

// Client is one runtime and one token. It is safe for concurrent use.
type Client struct {
	// URL is the runtime's address, such as http://127.0.0.1:8080.
	URL   string
	Token string
	// Header carries the token; Authorization when empty.
	Header string
	// Transport is [http.DefaultTransport] when nil. No redirect is followed, so the token goes nowhere else.
	Transport http.RoundTripper
	// WakeTimeout is how long a host's edge may answer 503 while the runtime wakes; a minute when zero.
	WakeTimeout time.Duration
	// ResumeTimeout is how long a run's broken stream is tried again; a minute when zero.
	ResumeTimeout time.Duration
}

// call returns the JSON answer to a request.
func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	var body bytes.Buffer
	if err := c.copy(ctx, r, &body); err != nil {
		return answer, err
	}
	if err := jsonx.Unmarshal(body.Bytes(), &answer); err != nil {
		return answer, fmt.Errorf("the answer to %s %s is not Cast's: %s", r.method, r.path, jsonx.Explain(err))
	}
	return answer, nil
}

func (c *Client) copy(ctx context.Context, r request, to io.Writer) error {
	response, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(to, response.Body)
	return err
}

// open returns a successful response unread, or else a [*Problem] or the transport's error.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	deadline := time.Now().Add(cmp.Or(c.WakeTimeout, time.Minute))
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		response, err := c.send(ctx, r)
		if err != nil || response.StatusCode < http.StatusMultipleChoices || slices.Contains(r.answers, response.StatusCode) {
			return response, err
		}
		// An edge's 503 means that the request went no further. The runtime's own can follow work.
		problem, own := readProblem(response)
		if own || problem.Status != http.StatusServiceUnavailable || time.Until(deadline) < pause {
			return nil, problem
		}
		if !clock.Pause(ctx, pause) {
			return nil, ctx.Err()
		}
	}
}

func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, strings.TrimRight(c.URL, "/")+r.path, nil)
	if err = cmp.Or(r.err, err); err != nil {
		return nil, err
	}
	if r.header != nil {
		out.Header = r.header.Clone()
	}
	if r.body != nil && r.body.Size() > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(r.body, 0, r.body.Size())), nil }
		out.Body, _ = out.GetBody()
		out.ContentLength = r.body.Size()
	}
	if c.Token != "" {
		out.Header.Set(cmp.Or(c.Header, "Authorization"), "Bearer "+c.Token)
	}
	return cmp.Or(c.Transport, http.DefaultTransport).RoundTrip(out)
}
