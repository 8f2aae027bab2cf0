package a2a

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

func operationNamed(method string) operation {
	switch method {
	case "SendMessage", "message/send":
		return (*Door).send
	case "SendStreamingMessage", "message/stream":
		return (*Door).sendStreaming
	case "GetTask", "tasks/get":
		return (*Door).getTask
	case "ListTasks", "tasks/list":
		return (*Door).listTasks
	case "CancelTask", "tasks/cancel":
		return (*Door).cancelTask
	case "SubscribeToTask", "tasks/resubscribe":
		return (*Door).subscribe
	case "CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set":
		return (*Door).setPush
	case "GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get":
		return (*Door).getPush
	case "ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list":
		return (*Door).listPush
	case "DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete":
		return (*Door).deletePush
	case "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard":
		return (*Door).extendedCard
	}
	return nil
}

type rpcRequest struct {
	Version string `json:"jsonrpc"`
	// ID stays raw, so that a large number comes back exactly. A request without one is still answered.
	ID     jsonx.Raw  `json:"id"`
	Method string     `json:"method"`
	Params jsonx.Span `json:"params"`
}

type rpcResponse struct {
	Version string    `json:"jsonrpc"`
	ID      jsonx.Raw `json:"id"`
	Result  any       `json:"result,omitzero"`
	Error   *rpcError `json:"error,omitzero"`
}

type rpcError struct {
	Code    int         `json:"code"`
	Message string      `json:"message"`
	Data    []errorInfo `json:"data,omitempty"`
}

func (d *Door) serveRPC(c *echo.Context) error {
	var (
		request rpcRequest
		result  any
	)
	op, params, err := request.read(c.Request())
	if err == nil {
		result, err = d.perform(c, op, request.dialect(), params)
	}
	if s, streams := result.(*stream); streams && err == nil {
		d.serveStream(c, s, &request)
		return nil
	}
	if err == nil {
		return writeResult(c.Response(), echo.MIMEApplicationJSON, result, request.result(result))
	}

	refused := d.refusalOf(c.Request(), err)
	if refused.rpcStatus() == http.StatusOK && c.Request().Header.Get("Accept") == "text/event-stream" {
		// A client that asked only for events reads anything else as a stream with none.
		events := web.NewEventStream(c.Response())
		addEvent(events, request.failure(refused))
		_ = events.Flush()
		return nil
	}
	return web.WriteJSON(c.Response(), refused.rpcStatus(), echo.MIMEApplicationJSON, request.failure(refused))
}

// read takes the body as JSON whatever its Content-Type, because curl calls it a form.
func (r *rpcRequest) read(from *http.Request) (_ operation, params jsonx.Raw, _ error) {
	body, err := web.ReadBody(from)
	if err != nil {
		return nil, nil, err
	}
	err = jsonx.Unmarshal(body, r)
	kind := r.ID.Kind()
	validID := len(r.ID) == 0 || kind == '"' || kind == '0' || kind == 'n'
	if !validID || jsonx.IsSyntax(err) {
		r.ID = nil
	}
	switch {
	case jsonx.IsSyntax(err):
		return nil, nil, parseError.because("%s", jsonx.Explain(err))
	case err != nil:
		return nil, nil, invalidRequest.because("send one JSON-RPC request, as an object: %s", jsonx.Explain(err))
	case !validID:
		return nil, nil, invalidRequest.because(`"id" must be a string or a number`)
	case r.Version != "2.0" || r.Method == "":
		return nil, nil, invalidRequest.because(`a request needs "jsonrpc": "2.0" and a "method", such as "message/send"`)
	}
	op := operationNamed(r.Method)
	if op == nil {
		return nil, nil, methodNotFound.because(`there is no method %.80q: to send a message, use "message/send" or "SendMessage"`, r.Method)
	}
	return op, r.Params.In(body), nil
}

func (r *rpcRequest) dialect() dialect {
	if strings.Contains(r.Method, "/") {
		return v0
	}
	return v1
}

func (r *rpcRequest) result(value any) any {
	return &rpcResponse{Version: "2.0", ID: r.ID, Result: value}
}

func (r *rpcRequest) failure(refused *refusal) any {
	failure := &rpcError{Code: refused.rpc, Message: refused.message}
	if r.dialect() == v1 && r.Method != "" {
		failure.Data = refused.details()
	}
	return &rpcResponse{Version: "2.0", ID: r.ID, Error: failure}
}
