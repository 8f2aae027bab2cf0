package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/event"
)

type (
	// Query is a message for the agent. Its limits can only narrow the agent's own.
	Query = event.Query
	// Upload is a file that is sent with a query.
	Upload = event.Upload
	// Composite tightens the guard rails on the sandboxes that a run can spawn.
	Composite = event.Composite
	// Event is one thing that happened in a run. docs/streaming.md says which fields each type has.
	Event = event.Event
	// EventType says what an event tells.
	EventType = event.Type
	// EventUsage is what the model calls that an event tells of have consumed.
	EventUsage = event.Usage
	// Artifact is a file that the server keeps with a run.
	Artifact = event.Artifact
)

// The types of event.
const (
	EventStart      = event.Start
	EventText       = event.Text
	EventThinking   = event.Thinking
	EventToolUse    = event.ToolUse
	EventToolResult = event.ToolResult
	EventApproval   = event.Approval
	EventDecision   = event.Decision
	EventFile       = event.File
	// These tell of sub-agents and branches.
	EventChildStart     = event.ChildStart
	EventChildProgress  = event.ChildProgress
	EventChildEnd       = event.ChildEnd
	EventBranchSelected = event.BranchSelected
	// EventError says why the run failed. Its result follows.
	EventError  = event.Error
	EventResult = event.Result
	// EventReset takes back all that was told of the run, which is then told again.
	EventReset = event.Reset
)

const (
	// firstPatience is how long a query's first connection is tried. A wrong address should fail soon.
	firstPatience = time.Second
	// A connection that lasts for steady has worked, even if the run had nothing to tell.
	steady = 5 * time.Second
)

// Builder returns a client whose Query, Follow, Replay, Cancel and Decide go to the builder in place of the
// agent. They take the admin scope. Its other methods are of no use.
func (c *Client) Builder() *Client {
	builder := *c
	builder.URL = strings.TrimRight(c.URL, "/") + "/admin/builder"
	return &builder
}

// Query starts a run and yields its events up to its result, reconnecting where it left off if the stream
// breaks. Leaving the loop or ending ctx only hangs up: [Client.Cancel] stops the run.
func (c *Client) Query(ctx context.Context, q Query) iter.Seq2[Event, error] {
	return c.resume(ctx, request{method: http.MethodPost, path: "/query"}.withJSON(q).withHeader("Idempotency-Key", rand.Text()))
}

// Follow is [Client.Query] for a run that exists. It starts after the event with the id, or at the beginning.
func (c *Client) Follow(ctx context.Context, run, after string) iter.Seq2[Event, error] {
	return c.resume(ctx, follow(run, after))
}

func follow(run, after string) request {
	return request{method: http.MethodGet, path: "/runs/" + url.PathEscape(run) + "/events"}.withHeader("Last-Event-ID", after)
}

// Replay yields the events of a session's runs as they stand, or of the last few unless that is 0. A run that
// lacks its result can be followed.
func (c *Client) Replay(ctx context.Context, session string, last int) iter.Seq2[Event, error] {
	return c.told(ctx, request{method: http.MethodGet, path: "/sessions/" + url.PathEscape(session) + "/events"}.withQuery("last", last))
}

// Cancel returns once the run has stopped.
func (c *Client) Cancel(ctx context.Context, run string) error {
	return c.copy(ctx, request{method: http.MethodPost, path: "/runs/" + url.PathEscape(run) + "/cancel"}, io.Discard)
}

// Decide answers an approval event. Approving takes the approve scope; the model is told a denial's reason.
func (c *Client) Decide(ctx context.Context, approval string, approved bool, reason string) error {
	r := request{method: http.MethodPost, path: "/approvals/" + url.PathEscape(approval)}
	return c.copy(ctx, r.withJSON(event.Verdict{Approved: &approved, Reason: reason}), io.Discard)
}

// Download writes the file of a file event.
func (c *Client) Download(ctx context.Context, file Artifact, to io.Writer) error {
	// Without the slash the address could become that of another host, which would get the token.
	return c.copy(ctx, request{method: http.MethodGet, path: "/" + strings.TrimPrefix(file.URL, "/")}, to)
}

// told yields one connection's events, and turns the server's word that it broke off into an error.
func (c *Client) told(ctx context.Context, r request) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for e, err := range stream[Event](ctx, c, r) {
			if e.Status != 0 {
				e, err = Event{}, &Problem{Status: e.Status, Detail: e.Message}
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// resume sends first, which is safe to repeat, and then follows its run over as many connections as it takes.
func (c *Client) resume(ctx context.Context, first request) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var brokeAt time.Time
		for r := first; ; {
			opened, failure := time.Now(), io.ErrUnexpectedEOF
			for e, err := range c.told(ctx, r) {
				if err != nil {
					failure = err
				} else if r, brokeAt = follow(e.Run, e.ID), (time.Time{}); !yield(e, nil) || e.Type == EventResult {
					return
				}
			}
			if errors.Is(failure, errNoMore) {
				return
			}
			if brokeAt.IsZero() || time.Since(opened) > steady {
				brokeAt = time.Now()
			}
			if err := c.pause(ctx, r, failure, time.Since(brokeAt)); err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}

// pause waits before r is tried again, or returns why it is not to be.
func (c *Client) pause(ctx context.Context, r request, failure error, down time.Duration) error {
	patience := cmp.Or(c.ResumeTimeout, time.Minute)
	if r.method == http.MethodPost {
		patience = min(patience, firstPatience)
	}
	if refusal, ok := errors.AsType[*Problem](failure); ok && refusal.Status < http.StatusBadGateway || r.err != nil || down >= patience {
		return failure
	}
	clock.Pause(ctx, min(25*time.Millisecond+down, 2*time.Second))
	return ctx.Err()
}
