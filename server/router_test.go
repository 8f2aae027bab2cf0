package server_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/access"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/server"
)

func TestAnAnswerThatFailsHalfwayDoesNotLookWhole(t *testing.T) {
	failures := map[string]func() error{
		"error": func() error { return errors.New("the disk failed") },
		"panic": func() error { panic("a mistake") },
		"relay": func() error { panic(http.ErrAbortHandler) }, // as a reverse proxy does when its far side breaks off
	}
	config, err := server.ParseConfig([]string{"CAST_AGENT_PATH=" + t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	handler, stop, err := server.With(t.Context(), config, web.Route{Method: "GET", Path: "/fail/:how", Scope: access.Public, Handle: func(c *echo.Context) error {
		if c.QueryParam("halfway") != "" {
			_ = web.NewEventStream(c.Response()).Flush()
		}
		return failures[c.Param("how")]()
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	front := httptest.NewServer(handler)
	defer front.Close()

	client := ct.Client{T: t, URL: front.URL}
	for how := range failures {
		ct.Lacks(t, how+" at once", client.Must(500, "GET", "/fail/"+how, nil).Body, "disk", "mistake")
		response := client.Open("GET", "/fail/"+how+"?halfway=1", nil)
		_, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		ct.Equal(t, how+" halfway", err, io.ErrUnexpectedEOF)
	}
}
