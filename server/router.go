package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/a2a"
	"github.com/cast-runtime/cast/admin"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/address"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/server/console"
	"github.com/cast-runtime/cast/server/events"
	"github.com/cast-runtime/cast/server/mcp"
	"github.com/cast-runtime/cast/server/openai"
)

// routes lists every endpoint.
func (s *Server) routes() []web.Route {
	agentDoor := &a2a.Door{Engine: s.engine, Pusher: s.pusher, Log: s.log, PublicURL: s.config.PublicURL}
	eventDoor := &events.Door{Engine: s.engine, Log: s.log, Scope: access.Chat, PublicURL: s.config.PublicURL, Admit: s.admit}
	s.onClose(eventDoor.Close)
	builderDoor := &events.Door{
		Engine: s.engine, Log: s.log, Scope: access.Admin, PublicURL: s.config.PublicURL, Admit: s.admit, Prefix: "/admin/builder", ToBuilder: true,
	}
	s.onClose(builderDoor.Close)
	openAIDoor := &openai.Door{Engine: s.engine, Log: s.log}
	mcpDoor := &mcp.Door{Engine: s.engine, Log: s.log, PublicURL: s.config.PublicURL, Issuer: s.issuer, Installer: s.installer}
	return slices.Concat([]web.Route{
		{Method: http.MethodGet, Path: "/health", Scope: access.Public, Handle: s.health},
		{Method: http.MethodGet, Path: "/ready", Scope: access.Public, Handle: s.ready},
		{Method: http.MethodGet, Path: "/whoami", Scope: access.Public, Handle: whoami},
		{Method: http.MethodGet, Path: "/metrics", Scope: access.Metrics, Handle: echo.WrapHandler(s.telemetry.Handler())},
	}, agentDoor.Routes(), eventDoor.Routes(), builderDoor.Routes(), openAIDoor.Routes(), mcpDoor.Routes(), s.triggers.Routes(), s.bots.Routes(), s.admin.Routes(), console.Routes())
}

func (s *Server) router() http.Handler {
	s.admin = &admin.Door{
		Control:  s.control,
		Engine:   s.engine,
		Builder:  s.builder,
		DB:       s.db,
		Tokens:   s.tokens,
		Logs:     &s.recent,
		Archiver: s.archiver,
		Restore:  s.restore,
		Freeze:   s.freeze,
		Log:      s.log,

		Installer:   s.installer,
		Deployments: s.deployments,
		Triggers:    s.triggers,
		PublicURL:   s.config.PublicURL,
	}
	router := echo.NewWithConfig(echo.Config{Logger: s.log, HTTPErrorHandler: s.writeProblem})
	router.Use(s.observe)
	for _, route := range s.routes() {
		router.Add(route.Method, route.Path, s.guard(route))
	}
	return router
}

// observe measures and logs a request, and turns its error or panic into a response. If the response has begun,
// it breaks the connection, which is the only way left to say that the answer is not whole.
func (s *Server) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) (err error) {
		r, route := c.Request(), c.Path()
		if route == admin.Mount {
			route = s.admin.Pattern(r)
		}
		ctx, span := s.telemetry.Request(r, route)
		ctx, release := s.admit(ctx, web.Bearer(r))
		defer release()
		setContext(ctx, c)
		defer func() {
			if p := recover(); p != nil {
				err = panicked(p)
			}
			broken := err != nil && begun(c)
			if err != nil {
				s.writeProblem(c, err)
				err = nil
			}
			_, status := echo.ResolveResponseStatus(c.Response(), nil)
			span.End(status)
			s.log.LogAttrs(ctx, slog.LevelDebug, "request",
				slog.String("method", r.Method), slog.String("path", r.URL.Path), slog.Int("status", status))
			if broken {
				panic(http.ErrAbortHandler)
			}
		}()
		if err := s.refusal(r.Method, route); err != nil {
			return err
		}
		return next(c)
	}
}

func panicked(value any) error {
	if err, ok := value.(error); ok && errors.Is(err, http.ErrAbortHandler) { // a handler's way of giving up, and no bug
		return err
	}
	return fmt.Errorf("panic: %v\n%s", value, debug.Stack())
}

func begun(c *echo.Context) bool {
	response, _ := echo.UnwrapResponse(c.Response())
	return response != nil && response.Committed
}

// setContext is not inlined, since a copy of the request would then stay on the stack of every open stream.
//
//go:noinline
func setContext(ctx context.Context, c *echo.Context) { c.SetRequest(c.Request().WithContext(ctx)) }

// guard lets through only callers with the route's scope.
func (s *Server) guard(route web.Route) echo.HandlerFunc {
	if route.Scope == access.Public {
		return route.Handle
	}
	return func(c *echo.Context) error {
		if err := web.Authorize(c.Request().Context(), route.Scope); err != nil {
			return err
		}
		return route.Handle(c)
	}
}

// problem is an error as RFC 9457 shapes it.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
}

func (s *Server) writeProblem(c *echo.Context, err error) {
	var p problem
	if p.Status = echo.StatusCode(err); p.Status == 0 {
		told := web.Disclose(s.log, c.Request(), err)
		p.Status, p.Detail = web.Status(told.Kind), told.Message
	} else if errors.Is(err, echo.ErrMethodNotAllowed) && c.Request().URL.Path == "/" {
		p.Detail = "POST an A2A message here; the agent's card is at /.well-known/agent-card.json"
	}
	if begun(c) {
		return
	}
	p.Title = cmp.Or(http.StatusText(p.Status), "Error")
	_ = web.WriteJSON(c.Response(), p.Status, "application/problem+json", p) // a problem always encodes
}

func (s *Server) health(c *echo.Context) error {
	address.Prove(c.Response(), c.Request(), s.localToken)
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

func (s *Server) ready(c *echo.Context) error {
	if s.engine.Draining() {
		return fault.New(fault.Unavailable, "the server is shutting down")
	}
	if s.frozen { // a host that got an error here would stop passing on the requests for the backup and the thaw
		return c.JSON(http.StatusOK, map[string]string{"status": "frozen"})
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "ready"})
}
