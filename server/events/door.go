// Package events is the door for Cast's own event stream: POST /query with server-sent events, and /ws.
// Both carry the vocabulary of package event.
package events

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/memory"
)

// Door serves one agent's events. A server can have several, each under a prefix of its own.
type Door struct {
	Engine *engine.Engine
	Log    *slog.Logger
	// Prefix goes before each path, and Scope is what each takes.
	Prefix string
	Scope  access.Scope
	// ToBuilder sends queries to the builder in place of the agent.
	ToBuilder bool
	// PublicURL, if set, is an origin whose pages may open a socket, as the request's own host always is.
	PublicURL string
	// Admit does for a token that comes over a socket what the server does for one in a header: the context
	// has its holder, and ends with the token.
	Admit func(ctx context.Context, token string) (_ context.Context, release func())

	sockets sockets
}

// Routes lists the door's endpoints.
func (d *Door) Routes() []web.Route {
	return []web.Route{
		{Method: http.MethodPost, Path: d.Prefix + "/query", Scope: d.Scope, Handle: d.serveQuery},
		{Method: http.MethodGet, Path: d.Prefix + "/runs/:id/events", Scope: d.Scope, Handle: d.serveRun},
		{Method: http.MethodPost, Path: d.Prefix + "/runs/:id/cancel", Scope: d.Scope, Handle: d.serveCancel},
		{Method: http.MethodGet, Path: d.Prefix + "/runs/:id/files/:hash", Scope: d.Scope, Handle: d.serveFile},
		{Method: http.MethodPost, Path: d.Prefix + "/approvals/:id", Scope: d.Scope, Handle: d.serveDecision},
		{Method: http.MethodGet, Path: d.Prefix + "/sessions/:id/events", Scope: d.Scope, Handle: d.serveSession},
		// A browser cannot set a header here, so the socket checks the scope itself.
		{Method: http.MethodGet, Path: d.Prefix + "/ws", Scope: access.Public, Handle: d.serveSocket},
	}
}

// decode refuses a member that it does not know, since a misspelt limit must not be taken for none.
func decode(data []byte, into any) error {
	if err := jsonx.UnmarshalStrict(data, into); err != nil {
		return fault.New(fault.Invalid, "the request cannot be read: %s", jsonx.Explain(err))
	}
	return nil
}

// query starts a run. With the key of an earlier one it goes on telling that, after the event with the id.
func (d *Door) query(ctx context.Context, q *event.Query, key, after string) (*teller, error) {
	from, err := parsePosition(after)
	if err != nil {
		return nil, err
	}
	if after != "" && key == "" {
		return nil, fault.New(fault.Invalid, "this would start a new run: to go on after an event, follow its run, or repeat the first request's idempotency key")
	}
	request := engine.Request{
		Caller: access.From(ctx), Session: q.Session, User: q.User, Key: key, ToBuilder: d.ToBuilder,
		Limits: memory.Limits{
			Tools: q.AllowedTools, MaxTurns: q.MaxTurns, Timeout: nanoseconds(q.Timeout),
			Branches: q.Branches, Evaluator: q.Evaluator, Composite: memory.CompositeLimits(q.Composite),
		},
	}
	if q.OutputSchema.Kind() != 'n' {
		request.OutputSchema = q.OutputSchema
	}
	if q.Prompt != "" {
		request.Parts = []memory.Part{{Text: q.Prompt}}
	}
	for _, file := range q.Files {
		if file.Data == nil {
			file.Data = []byte(file.Text)
		} else if file.Text != "" {
			return nil, fault.New(fault.Invalid, "the file %.100q has both text and data: give it one", file.Name)
		}
		upload := chat.NewFile(file.Name, cmp.Or(file.MediaType, http.DetectContentType(file.Data)), file.Data)
		request.Parts = append(request.Parts, memory.Part{File: &upload})
	}
	r, err := d.Engine.Submit(ctx, request)
	if err != nil {
		return nil, err
	}
	return d.newTeller(r, from)
}

// nanoseconds neither overflows nor rounds a limit down to none.
func nanoseconds(seconds float64) int64 {
	return int64(math.Ceil(max(min(seconds, 1e9), -1) * float64(time.Second)))
}

// follow tells a run after the event with the id, or from its start.
func (d *Door) follow(ctx context.Context, run, after string) (*teller, error) {
	from, err := parsePosition(after)
	if err != nil {
		return nil, err
	}
	r, err := d.Engine.FindOutline(ctx, access.From(ctx), run)
	if err != nil {
		return nil, err
	}
	return d.newTeller(r, from)
}

func (d *Door) cancel(ctx context.Context, run string) error {
	_, err := d.Engine.Cancel(ctx, access.From(ctx), run)
	return err
}

func (d *Door) decide(ctx context.Context, approval string, verdict event.Verdict) error {
	if verdict.Approved == nil {
		return fault.New(fault.Invalid, `say "approved": true or "approved": false`)
	}
	_, err := d.Engine.Decide(ctx, engine.Decision{
		Caller: access.From(ctx), Approvals: []string{approval}, Approved: *verdict.Approved, Reason: verdict.Reason,
	})
	return err
}

// refusal is the event for a fault that is the request's or the server's, and not the run's.
func (d *Door) refusal(r *http.Request, err error) event.Event {
	told := web.Disclose(d.Log, r, err)
	return event.Event{Type: event.Error, Status: web.Status(told.Kind), Message: told.Message}
}

func encode(e *event.Event) []byte {
	data, _ := jsonx.Marshal(e) // an event holds only strings, finite numbers and JSON that has been parsed
	return data
}
