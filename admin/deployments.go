package admin

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/web"
)

// relayPath, with a deployment's id after it, leads to an agent that its host keeps private.
const relayPath = "/deployments/"

func (d *Door) registerDeployments(a *api) {
	named[deployers.Request](a, "DeployRequest")
	named[deployers.Event](a, "DeploymentEvent")
	named[hostView](a, "Host")
	const one = "/admin/deployments/{id}"
	deploy, accepted, m := orScope(access.Deploy), status(http.StatusAccepted), d.Deployments
	route(a, access.Read, "GET /admin/deployments/providers", "listHosts", "List where a release can be deployed, with the options", d.listHosts, deploy)
	route(a, access.Read, "GET /admin/deployments", "listDeployments", "List the deployments, the newest first", d.listDeployments, deploy)
	route(a, access.Deploy, "POST /admin/deployments", "deploy", "Deploy a release", d.deploy, accepted, versionIn("release"))
	route(a, access.Read, "GET "+one, "getDeployment", "Read a deployment", d.getDeployment, deploy)
	route(a, access.Deploy, "DELETE "+one, "removeDeployment", "Save a deployment's data, and remove it", d.removeDeployment)
	route(a, access.Deploy, "POST "+one+"/upgrade", "upgradeDeployment", "Swap to another release, higher or lower", d.upgradeDeployment, accepted, versionIn("release"))
	route(a, access.Deploy, "POST "+one+"/replace", "replaceDeployment", "Replace the runtime, and keep the data", onDeployment(m.Replace), accepted)
	route(a, access.Deploy, "POST "+one+"/stop", "stopDeployment", "Stop a deployment, and keep the data", onDeployment(m.Stop), accepted)
	route(a, access.Deploy, "POST "+one+"/start", "startDeployment", "Start a stopped deployment", onDeployment(m.Start), accepted)
	route(a, access.Deploy, "POST "+one+"/cancel", "cancelDeployment", "Cancel the action under way", onDeployment(m.Cancel), accepted)
	route(a, access.Read, "GET "+one+"/events", "listDeploymentEvents", "Read the steps of the last action, or follow them", d.listDeploymentEvents, deploy)
	route(a, access.Read, "GET "+one+"/logs", "listDeploymentLogs", "Read the last lines that the runtime printed", d.listDeploymentLogs, deploy)
	route(a, access.Deploy, "GET "+one+"/connection", "getConnection", "Get a deployment's address and token", d.getConnection, reveals)
}

type deployment = answer[deployers.Deployment]

func onDeployment(act func(context.Context, string) (deployers.Deployment, error)) func(context.Context, *byID) (*deployment, error) {
	return func(ctx context.Context, in *byID) (*deployment, error) { return reply(act(ctx, in.ID)) }
}

type hostView struct {
	Name    string            `json:"name" doc:"The provider to deploy to."`
	Options map[string]string `json:"options" doc:"With their defaults."`
}

func (d *Door) listHosts(context.Context, *nothing) (*answer[page[hostView]], error) {
	var all []hostView
	for _, p := range d.Deployments.Providers {
		all = append(all, hostView{p.Name, p.Options})
	}
	return list(all, "", nil)
}

// Liveness is embedded in the input of an operation that reads the registry.
type Liveness struct {
	Live bool `query:"live" default:"true" doc:"Ask the host for the state, and the runtime for its revision. Otherwise give the record."`
}

func (d *Door) listDeployments(ctx context.Context, in *Liveness) (*answer[page[deployers.Deployment]], error) {
	all, err := d.Deployments.List(ctx, in.Live)
	return list(all, "", err)
}

func (d *Door) deploy(ctx context.Context, in *struct{ Body deployers.Request }) (*deployment, error) {
	return reply(d.Deployments.Deploy(ctx, in.Body))
}

func (d *Door) getDeployment(ctx context.Context, in *struct {
	ID string `path:"id"`
	Liveness
},
) (*deployment, error) {
	return reply(d.Deployments.Get(ctx, in.ID, in.Live))
}

func (d *Door) removeDeployment(ctx context.Context, in *struct {
	ID    string `path:"id"`
	Force bool   `query:"force" doc:"Remove it even if its data cannot be saved."`
},
) (*deployment, error) {
	return reply(d.Deployments.Remove(ctx, in.ID, in.Force))
}

type upgradeRequest struct {
	Release string `json:"release,omitzero" doc:"The highest when left out."`
}

func (d *Door) upgradeDeployment(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Body upgradeRequest
},
) (*deployment, error) {
	return reply(d.Deployments.Upgrade(ctx, in.ID, in.Body.Release))
}

func (d *Door) listDeploymentEvents(ctx context.Context, in *struct {
	ID     string `path:"id"`
	Follow bool   `query:"follow" doc:"Answer with server-sent events, until the action has ended."`
},
) (*pageOrEvents[deployers.Event], error) {
	var past []deployers.Event
	err := d.Deployments.Events(ctx, in.ID, false, func(events ...deployers.Event) error {
		past = events
		return nil
	})
	if !in.Follow {
		return asPage(past), err
	}
	return asEvents(follow(func(ctx context.Context, send func(...deployers.Event) error) {
		_ = d.Deployments.Events(ctx, in.ID, true, send) // the client has left, or the deployment is gone
	})), err
}

func (d *Door) listDeploymentLogs(ctx context.Context, in *struct {
	ID    string `path:"id"`
	Limit int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"How many lines to return."`
},
) (*answer[page[string]], error) {
	lines, err := d.Deployments.Logs(ctx, in.ID, in.Limit)
	return list(lines, "", err)
}

func (d *Door) getConnection(ctx context.Context, in *struct {
	ID string `path:"id"`
	Exchange
},
) (*answer[deployers.Connection], error) {
	return reply(d.Deployments.Connection(ctx, in.ID, d.relayURL(in.request, in.ID)))
}

func (d *Door) relayURL(r *http.Request, id string) string {
	return web.BaseURL(r, d.PublicURL) + relayPath + id
}

// relay's proof is the deployment's own token.
func (d *Door) relay(c *echo.Context) error {
	r := c.Request()
	id, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), relayPath), "/")
	return d.Deployments.Relay(c.Response(), r, id, "/"+path, web.Bearer(r), d.relayURL(r, id))
}
