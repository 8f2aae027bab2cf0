// Package a2a is the door for the Agent2Agent protocol: JSON-RPC in versions 0.2, 0.3 and 1.0 on one
// URL, and 1.0 REST. A context is a session and a task is a run.
//
// Each operation is written once. A transport picks the operation and frames its result, and a dialect
// spells the values.
package a2a

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// Door serves A2A.
type Door struct {
	Engine *engine.Engine
	Pusher *Pusher
	Log    *slog.Logger
	// PublicURL is the address on the card. When it is empty, the request's is used.
	PublicURL string
}

// Routes lists the door's endpoints.
func (d *Door) Routes() []web.Route {
	return append(d.restRoutes(),
		web.Route{Method: http.MethodPost, Path: "/", Scope: access.Chat, Handle: d.serveRPC},
		web.Route{Method: http.MethodGet, Path: "/.well-known/agent-card.json", Scope: access.Public, Handle: d.serveCard},
		web.Route{Method: http.MethodGet, Path: "/.well-known/agent.json", Scope: access.Public, Handle: d.serveCard},
	)
}

// operation returns the value to send back, or a [*stream].
type operation func(*Door, *call) (any, error)

// call is one request, whatever its transport.
type call struct {
	ctx     context.Context
	http    *http.Request
	caller  access.Principal
	dialect dialect
	params  jsonx.Raw
}

func (d *Door) perform(c *echo.Context, op operation, dialect dialect, params jsonx.Raw) (any, error) {
	r := c.Request()
	if err := checkVersion(c); err != nil {
		return nil, err
	}
	return op(d, &call{r.Context(), r, access.From(r.Context()), dialect, params})
}

// decode reads parameters, of which there may be none.
func decode(params jsonx.Raw, into any) error {
	if firstGiven(params) == nil {
		return nil
	}
	if err := jsonx.UnmarshalLoose(params, into); err != nil {
		if jsonx.IsSyntax(err) {
			return parseError.because("%s", jsonx.Explain(err))
		}
		return invalidParams.because("in the parameters, %s", jsonx.Explain(err))
	}
	return nil
}

// checkVersion refuses a version that we do not speak. The method's name, not this, picks the dialect,
// since people leave the header out or copy it from an example of the other generation.
func checkVersion(c *echo.Context) error {
	version := c.Request().Header.Get("A2a-Version")
	if version == "" && c.Request().URL.RawQuery != "" {
		version = c.QueryParam("A2A-Version")
	}
	for _, known := range [...]string{"1.0", "0.3", "0.2"} {
		if rest, found := strings.CutPrefix(version, known); version == "" || found && (rest == "" || rest[0] == '.') {
			return nil
		}
	}
	return versionNotSupported.because("A2A version %.20q is not supported: use 1.0, 0.3 or 0.2", version)
}
