// Package openai is the door for OpenAI's clients and the chat front ends that are built on them. To them
// the agent is a model, whose tools run out of sight.
package openai

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

const jsonType = "application/json"

// Door serves the Chat Completions API.
type Door struct {
	Engine *engine.Engine
	Log    *slog.Logger

	resent resent
	recent recent
}

// Routes lists the door's endpoints.
func (d *Door) Routes() []web.Route {
	return []web.Route{
		d.route(http.MethodPost, "/v1/chat/completions", d.complete),
		d.route(http.MethodGet, "/v1/models", d.listModels),
		d.route(http.MethodGet, "/v1/models/:id", d.getModel),
	}
}

// route checks the chat scope itself, so that a refusal too has OpenAI's shape.
func (d *Door) route(method, path string, handle echo.HandlerFunc) web.Route {
	return web.Route{Method: method, Path: path, Scope: access.Public, Handle: func(c *echo.Context) error {
		err := web.Authorize(c.Request().Context(), access.Chat)
		if err == nil {
			err = handle(c)
		}
		if err != nil {
			return d.refusalOf(c.Request(), err).write(c.Response())
		}
		return nil
	}}
}

func (d *Door) model() model {
	return model{ID: d.Engine.Definition().Config.Name, Object: "model", OwnedBy: "cast"}
}

func (d *Door) listModels(c *echo.Context) error {
	return web.WriteJSON(c.Response(), http.StatusOK, jsonType, map[string]any{"object": "list", "data": []model{d.model()}})
}

// getModel answers to any name, as complete does, since many clients have one built in.
func (d *Door) getModel(c *echo.Context) error {
	return web.WriteJSON(c.Response(), http.StatusOK, jsonType, d.model())
}

func (d *Door) complete(c *echo.Context) error {
	a, err := d.accept(c.Request())
	if err != nil {
		return err
	}
	if a.streams {
		err = d.stream(c, a)
	} else {
		err = a.send(c)
	}
	if err == nil {
		return nil
	}
	f := d.refusalOf(c.Request(), err)
	f.ran = true
	return f
}

// accept hands a request to the engine. The answer that is awaited holds nothing of its history.
func (d *Door) accept(r *http.Request) (*answer, error) {
	ctx, caller := r.Context(), access.From(r.Context())
	key, err := web.Guard(r, web.IdempotencyKey)
	if err != nil {
		return nil, err
	}
	in, err := d.resent.read(caller.Name, r)
	if err != nil {
		return nil, err
	}
	schema, err := in.check()
	if err != nil {
		return nil, err
	}
	h, err := readHistory(in.User, in.Messages.all)
	if err != nil {
		return nil, err
	}
	a := &answer{recent: &d.recent, model: d.model().ID, streams: in.Stream, withUsage: in.StreamOptions.IncludeUsage}

	earlier := h.earlier()
	waited, err := d.findWait(ctx, h)
	if err != nil {
		return nil, err
	}
	if waited != nil {
		if word := wordOf(h.last()); word != "" {
			err := d.obey(ctx, waited, word)
			a.run, a.from = waited.run, waited.told
			return a, err
		}
		earlier.Place.Session, earlier.Place.Turn = waited.run.Session, waited.run.Turn
	} else if earlier != nil {
		earlier.Likely = d.recent.find(caller.Name, earlier.Asked, earlier.Answer)
	}
	parts, err := h.parts()
	if err != nil {
		return nil, err
	}
	a.run, err = d.Engine.Submit(ctx, engine.Request{
		Caller: caller, User: in.User, Parts: parts, Key: key,
		Earlier: earlier, Thread: h.whole, Instructions: h.instructions, OutputSchema: schema,
	})
	if err == nil {
		a.from = a.run.Snapshot().Until(1)
	}
	return a, err
}

// check refuses what no answer of the agent could honour, and returns the output schema if there is one.
func (r *request) check() (schema jsonx.Raw, _ error) {
	if r.N > 1 {
		return nil, fault.New(fault.Invalid, "n must be 1: each answer is a run of the agent, whose tools have effects")
	}
	for _, choice := range []any{r.ToolChoice, r.FunctionCall} {
		if choice != nil && choice != "auto" && choice != "none" {
			return nil, fault.New(fault.Invalid, "the agent calls only its own tools, so it cannot be made to call yours: leave tool_choice out, or use response_format to get JSON")
		}
	}
	switch format := &r.ResponseFormat; {
	case format.Type == "" || format.Type == "text":
		return nil, nil
	case format.Type == "json_object":
		return jsonx.Raw(`{"type":"object"}`), nil
	case format.Type == "json_schema" && format.JSONSchema.Schema.Kind() == '{':
		return format.JSONSchema.Schema, nil
	}
	return nil, fault.New(fault.Invalid, "response_format.type must be text, json_object, or json_schema with json_schema.schema")
}
