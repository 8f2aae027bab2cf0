package openai

import (
	"errors"
	"net/http"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/web"
)

// refusal is an error as OpenAI shapes it.
type refusal struct {
	status int
	// ran says that the agent has done some work, which the client must not have it do again unasked.
	ran bool

	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    *string `json:"code"`
}

func (r *refusal) Error() string { return r.Message }

// body is what is sent, as a response or in a stream.
func (r *refusal) body() any { return map[string]*refusal{"error": r} }

// outcome is a run that gave no answer.
func outcome(status int, code, message string) *refusal {
	return &refusal{status: status, ran: true, Message: message, Type: "server_error", Code: &code}
}

func (d *Door) refusalOf(r *http.Request, err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	told := web.Disclose(d.Log, r, err)
	f := &refusal{status: web.Status(told.Kind), Message: told.Message, Type: "invalid_request_error"}
	switch told.Kind {
	case fault.Invalid:
		f.status = http.StatusBadRequest
	case fault.Unauthenticated:
		f.Code = new("invalid_api_key")
	case fault.Busy:
		f.Type, f.Code = "rate_limit_error", new("rate_limit_exceeded")
	case fault.Internal, fault.Unavailable:
		f.Type = "server_error"
	}
	return f
}

func (r *refusal) write(w http.ResponseWriter) error {
	if r.ran {
		w.Header().Set("X-Should-Retry", "false") // OpenAI's SDKs repeat a 409 or a 5xx without it
	}
	return web.WriteJSON(w, r.status, jsonType, r.body())
}
