package server

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/web"
)

// Routes lists what a server with the settings serves.
func Routes(ctx context.Context, config Config) ([]web.Route, error) {
	s, err := (&host{config: config, log: slog.New(slog.DiscardHandler)}).start(ctx, false)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.routes(), nil
}

// With returns the handler of a server that also has the route, as if a door had listed it.
func With(ctx context.Context, config Config, route web.Route) (_ http.Handler, stop func(), _ error) {
	s, err := (&host{config: config, log: slog.New(slog.DiscardHandler)}).start(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	s.handler.(*echo.Echo).Add(route.Method, route.Path, s.guard(route))
	return s.handler, s.close, nil
}
