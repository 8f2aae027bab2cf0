package admin

import (
	"context"
	"net/http"
	"slices"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

// callbackPath is where a browser comes back from logging in. Its proof is the state that the link had.
const callbackPath = "/admin/gateway/oauth/callback"

func (d *Door) registerLogins(a *api) {
	named[oauth.Status](a, "Login")
	route(a, access.Read, "GET /admin/gateway/logins", "listLogins", "List the logins to MCP servers, with a link for each that is needed", d.listLogins)
	route(a, access.Read, "GET /admin/gateway/logins/{server}", "getLogin", "Read how the login to an MCP server stands", d.getLogin)
	route(a, access.Admin, "POST /admin/gateway/logins/{server}", "beginLogin", "Make a new link for logging in to an MCP server", d.beginLogin)
	route(a, access.Admin, "DELETE /admin/gateway/logins/{server}", "clearLogin", "Forget the login to an MCP server", d.clearLogin)
}

type byServer struct {
	Server string `path:"server"`
	Exchange
}

func (d *Door) listLogins(ctx context.Context, in *struct{ Exchange }) (*answer[page[oauth.Status]], error) {
	if _, err := d.Engine.Servers(ctx); err != nil { // a server has to be tried before it can ask for a login
		return nil, err
	}
	var all []oauth.Status
	for _, written := range d.Control.State().MCP {
		login, server, err := d.Engine.MCP.Login(written)
		if err != nil {
			continue
		}
		status, err := loginStatus(ctx, login, server)
		if err != nil {
			return nil, err
		}
		if caller := access.From(ctx); status.State == oauth.Needed && status.Link == "" && caller.Can(access.Admin) {
			if status.Link, err = login.Begin(ctx, caller.Name, server, d.callback(in.request)); err != nil {
				status.Error = web.Disclose(d.Log, in.request, err).Message
			}
		}
		all = append(all, status)
	}
	return list(all, "", nil)
}

// loginStatus keeps the link from all but admins: whoever follows it chooses the account that the agent acts as.
func loginStatus(ctx context.Context, login *oauth.Login, server spec.MCPServer) (oauth.Status, error) {
	status, err := login.Status(ctx, server.URL)
	if !access.From(ctx).Can(access.Admin) {
		status.Link = ""
	}
	return status, err
}

func (d *Door) callback(r *http.Request) string { return web.BaseURL(r, d.PublicURL) + callbackPath }

func (d *Door) findLogin(name string) (*oauth.Login, spec.MCPServer, error) {
	servers := d.Control.State().MCP
	i := slices.IndexFunc(servers, func(server spec.MCPServer) bool { return server.Name == name })
	if i < 0 {
		return nil, spec.MCPServer{}, fault.New(fault.NotFound, "the agent has no enabled MCP server named %q", name)
	}
	return d.Engine.MCP.Login(servers[i])
}

func (d *Door) getLogin(ctx context.Context, in *byServer) (*answer[oauth.Status], error) {
	login, server, err := d.findLogin(in.Server)
	if err != nil {
		return nil, err
	}
	return reply(loginStatus(ctx, login, server))
}

func (d *Door) beginLogin(ctx context.Context, in *byServer) (*answer[oauth.Status], error) {
	login, server, err := d.findLogin(in.Server)
	if err == nil {
		_, err = login.Begin(ctx, access.From(ctx).Name, server, d.callback(in.request))
	}
	if err != nil {
		return nil, err
	}
	return reply(loginStatus(ctx, login, server))
}

func (d *Door) clearLogin(ctx context.Context, in *byServer) (*nothing, error) {
	return nil, d.Engine.MCP.Logins().For(in.Server).Clear(ctx, access.From(ctx).Name)
}

// finishLogin answers a browser, in plain text since it may quote the authorization server.
func (d *Door) finishLogin(c *echo.Context) error {
	c.Response().Header().Set("X-Content-Type-Options", "nosniff")
	c.Response().Header().Set("Cache-Control", "no-store")
	server, err := d.Engine.MCP.Logins().Finish(c.Request().Context(), c.Request().URL.Query())
	if err != nil {
		return c.String(http.StatusBadRequest, "Cast: "+web.Disclose(d.Log, c.Request(), err).Message+"\n")
	}
	return c.String(http.StatusOK, "Cast is logged in to "+server+". You can close this page.\n")
}
