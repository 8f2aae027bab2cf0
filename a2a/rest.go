package a2a

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

const restPath = "/a2a"

func (d *Door) restRoutes() []web.Route {
	route := func(method, path string, op operation) web.Route {
		return web.Route{Method: method, Path: restPath + path, Scope: access.Chat, Handle: func(c *echo.Context) error {
			return d.serveREST(c, op)
		}}
	}
	const configs = "/tasks/:task/pushNotificationConfigs"
	return []web.Route{
		route(http.MethodPost, `/message\:send`, (*Door).send),
		route(http.MethodPost, `/message\:stream`, (*Door).sendStreaming),
		route(http.MethodGet, "/tasks", (*Door).listTasks),
		route(http.MethodGet, "/tasks/:task", (*Door).taskVerb),
		route(http.MethodPost, "/tasks/:task", (*Door).taskVerb),
		route(http.MethodPost, configs, (*Door).setPush),
		route(http.MethodGet, configs, (*Door).listPush),
		route(http.MethodGet, configs+"/:config", (*Door).getPush),
		route(http.MethodDelete, configs+"/:config", (*Door).deletePush),
		route(http.MethodGet, "/extendedAgentCard", (*Door).extendedCard),
	}
}

// taskVerb serves /tasks/{id} and /tasks/{id}:verb, which a router cannot tell apart.
func (d *Door) taskVerb(c *call) (any, error) {
	switch _, verb, _ := strings.Cut(c.http.URL.Path, ":"); {
	case verb == "subscribe":
		return d.subscribe(c)
	case verb == "cancel" && c.http.Method == http.MethodPost:
		return d.cancelTask(c)
	case verb == "" && c.http.Method == http.MethodGet:
		return d.getTask(c)
	}
	return nil, methodNotFound.because("a task takes GET, POST :cancel and POST :subscribe")
}

func (d *Door) serveREST(c *echo.Context, op operation) error {
	var result any
	params, err := restParams(c)
	if err == nil {
		result, err = d.perform(c, op, v1, params)
	}
	mediaType := echo.MIMEApplicationJSON
	if strings.Contains(c.Request().Header.Get("Accept"), "application/a2a+json") {
		mediaType = "application/a2a+json"
	}
	if err != nil {
		refused := d.refusalOf(c.Request(), err)
		return web.WriteJSON(c.Response(), refused.http, mediaType, rest{}.failure(refused))
	}
	if s, streams := result.(*stream); streams {
		d.serveStream(c, s, rest{})
		return nil
	}
	return writeResult(c.Response(), mediaType, result, result)
}

// restParams gathers the body, the query and the path into the parameters that JSON-RPC would have.
func restParams(c *echo.Context) (jsonx.Raw, error) {
	body, err := web.ReadBody(c.Request())
	if err != nil || strings.HasPrefix(c.Request().URL.Path, restPath+"/message:") {
		return body, err
	}
	var params map[string]any
	if err := decode(body, &params); err != nil {
		return nil, err
	}
	if params == nil {
		params = map[string]any{}
	}
	for name, values := range c.QueryParams() {
		params[name] = values[0]
	}
	task, _, _ := strings.Cut(web.PathValue(c, "task"), ":")
	if !strings.Contains(c.Path(), "pushNotificationConfigs") {
		params["id"] = task
	} else if params["taskId"] = task; c.Param("config") != "" {
		params["id"] = web.PathValue(c, "config")
	}
	return jsonx.Marshal(params)
}

// rest frames results as they are, and errors as google.rpc.Status.
type rest struct{}

func (rest) result(value any) any { return value }

func (rest) failure(refused *refusal) any {
	type status struct {
		Code    int         `json:"code"`
		Status  string      `json:"status"`
		Message string      `json:"message"`
		Details []errorInfo `json:"details"`
	}
	return map[string]status{"error": {refused.http, refused.status, refused.message, refused.details()}}
}
