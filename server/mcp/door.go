// Package mcp is the door at which the agent is itself an MCP server. It keeps no protocol sessions: a
// conversation's id is an ordinary argument.
package mcp

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v5"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/cast-runtime/cast/control/install"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/version"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/tools"
)

const path = "/mcp"

// Door serves MCP over streamable HTTP.
type Door struct {
	Engine    *engine.Engine
	Installer *install.Installer
	Log       *slog.Logger
	// PublicURL is the server's address, if the operator has given it.
	PublicURL string
	// Issuer, if set, is the OAuth issuer whose access tokens are taken too.
	Issuer *Issuer

	once  sync.Once
	built http.Handler
}

// Routes lists the door's endpoints. It checks tokens itself, since it takes the issuer's too.
func (d *Door) Routes() []web.Route {
	return []web.Route{
		{Method: http.MethodPost, Path: path, Scope: access.Public, Handle: d.serve},
		{Method: http.MethodGet, Path: metadataPath, Scope: access.Public, Handle: d.serveMetadata},
	}
}

func (d *Door) serve(c *echo.Context) error {
	r := c.Request()
	if !web.AllowsOrigin(r, d.PublicURL) {
		return fault.New(fault.Forbidden, "a page from another origin cannot use %s", path)
	}
	ctx, release, err := d.admit(c.Response(), r)
	if err != nil {
		return err
	}
	defer release()
	body, err := web.ReadBody(r)
	if err != nil {
		return err
	}
	ctx, body = liftArguments(ctx, body)
	if isCancellation(body) {
		return c.NoContent(http.StatusAccepted)
	}
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	d.once.Do(d.build)
	d.built.ServeHTTP(c.Response(), r)
	return nil
}

// isCancellation finds the one message that must not reach mcp-go, by decoding as that does. With no sessions
// it would match the id against every caller's requests. A client cancels by hanging up.
func isCancellation(body []byte) bool {
	var message struct{ Method string }
	return json.Unmarshal(body, &message) == nil && message.Method == "notifications/cancelled"
}

// tool is one of the door's, with the scope that a caller needs to see and use it.
type tool struct {
	scope access.Scope
	*tools.Tool
}

// build waits for the first request, since reflecting on the tools' arguments would slow each start.
func (d *Door) build() {
	all, scopes := slices.Concat(d.agentTools(), d.gatewayTools(), d.registryTools()), map[string]access.Scope{}
	s := server.NewMCPServer("cast", version.String(), server.WithToolCapabilities(false), server.WithRecovery(),
		server.WithToolFilter(func(ctx context.Context, offered []protocol.Tool) (shown []protocol.Tool) {
			for _, t := range offered {
				if t.Name == askTool { // the agent may have changed since
					config := &d.Engine.Definition().Config
					t.Description = strings.TrimSpace("Ask the agent " + config.Name + ". " + config.Description)
				}
				if access.From(ctx).Can(scopes[t.Name]) {
					shown = append(shown, t)
				}
			}
			return shown
		}))
	for _, t := range all {
		scopes[t.Name] = t.scope
		described := protocol.NewToolWithRawSchema(t.Name, t.Description, json.RawMessage(t.Schema))
		described.Annotations.ReadOnlyHint = new(t.scope == access.Read || t.Name == waitTool)
		s.AddTool(described, d.handler(t.Tool))
	}
	d.built = server.NewStreamableHTTPServer(s, server.WithStateLess(true), server.WithStreamableHTTPLogger(d.Log),
		server.WithMaxRequestBodyBytes(web.MaxBody),
		// It would refuse a proxy on the same machine, and a page that rebinds a name has no token.
		server.WithDisableLocalhostProtection(true))
}

func (d *Door) handler(t *tools.Tool) server.ToolHandlerFunc {
	scope := &tools.Scope{Log: d.Log, Uncut: true}
	return func(ctx context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		result := t.Call(withProgress(ctx, request.Params.Meta), scope, argumentsOf(ctx, request))
		out := &protocol.CallToolResult{Content: []protocol.Content{protocol.NewTextContent(result.Text)}, IsError: result.Failed}
		if result.Data != nil {
			out.StructuredContent = json.RawMessage(result.Data)
		}
		for _, image := range result.Images {
			out.Content = append(out.Content, protocol.NewImageContent(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
		}
		return out, nil
	}
}

// newTool makes a tool whose arguments are described by A, as in [tools.New]. Of an error, the caller is told
// only what a fault says.
func newTool[A any](scope access.Scope, name, description string, run func(context.Context, A) (tools.Result, error)) tool {
	return tool{scope, tools.New(name, description, func(ctx context.Context, _ *tools.Scope, arguments A) (tools.Result, error) {
		result, err := run(ctx, arguments)
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return result, context.Cause(ctx)
		}
		return result, fault.Of(err)
	})}
}

// data turns a call's results into a tool's. value must encode as an object.
func data(value any, err error) (tools.Result, error) {
	if err != nil {
		return tools.Result{}, err
	}
	encoded, err := jsonx.Marshal(value)
	return tools.Result{Text: string(encoded), Data: encoded}, err
}

// items is [data] for a list.
func items[T any](all []T, err error) (tools.Result, error) {
	return data(map[string][]T{"items": all}, err)
}
