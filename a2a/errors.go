package a2a

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/web"
)

// code is an error of the specification, as each transport names it.
type code struct {
	rpc    int
	http   int
	status string
	reason string
}

var (
	parseError           = code{-32700, http.StatusBadRequest, "INVALID_ARGUMENT", "PARSE_ERROR"}
	invalidRequest       = code{-32600, http.StatusBadRequest, "INVALID_ARGUMENT", "INVALID_REQUEST"}
	methodNotFound       = code{-32601, http.StatusNotFound, "NOT_FOUND", "METHOD_NOT_FOUND"}
	invalidParams        = code{-32602, http.StatusBadRequest, "INVALID_ARGUMENT", "INVALID_PARAMS"}
	internalError        = code{-32603, http.StatusInternalServerError, "INTERNAL", "INTERNAL_ERROR"}
	taskNotFound         = code{-32001, http.StatusNotFound, "NOT_FOUND", "TASK_NOT_FOUND"}
	taskNotCancelable    = code{-32002, http.StatusBadRequest, "FAILED_PRECONDITION", "TASK_NOT_CANCELABLE"}
	unsupportedOperation = code{-32004, http.StatusBadRequest, "FAILED_PRECONDITION", "UNSUPPORTED_OPERATION"}
	noExtendedCard       = code{-32007, http.StatusBadRequest, "FAILED_PRECONDITION", "EXTENDED_AGENT_CARD_NOT_CONFIGURED"}
	versionNotSupported  = code{-32009, http.StatusBadRequest, "FAILED_PRECONDITION", "VERSION_NOT_SUPPORTED"}

	// The specification leaves these to HTTP, so JSON-RPC gives them their status too.
	forbidden   = code{-32000, http.StatusForbidden, "PERMISSION_DENIED", "UNAUTHORIZED"}
	tooLarge    = code{-32000, http.StatusRequestEntityTooLarge, "INVALID_ARGUMENT", "INVALID_REQUEST"}
	busy        = code{-32000, http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "SERVER_ERROR"}
	unavailable = code{-32000, http.StatusServiceUnavailable, "UNAVAILABLE", "SERVER_ERROR"}
)

// rpcStatus is the HTTP status of a JSON-RPC response with this error.
func (c code) rpcStatus() int {
	if c.rpc == -32000 {
		return c.http
	}
	return http.StatusOK
}

// refusal is an error as the client gets it.
type refusal struct {
	code
	message string
}

func (c code) because(format string, args ...any) error {
	return &refusal{c, fmt.Sprintf(format, args...)}
}

func (r *refusal) Error() string { return r.message }

func (d *Door) refusalOf(r *http.Request, err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	f := web.Disclose(d.Log, r, err)
	return &refusal{[...]code{
		fault.Internal:        internalError,
		fault.Invalid:         invalidParams,
		fault.NotFound:        taskNotFound,
		fault.Unauthenticated: forbidden,
		fault.Forbidden:       forbidden,
		fault.Conflict:        unsupportedOperation,
		fault.Stale:           unsupportedOperation,
		fault.TooLarge:        tooLarge,
		fault.Busy:            busy,
		fault.Unavailable:     unavailable,
	}[f.Kind], f.Message}
}

// errorInfo is the google.rpc.ErrorInfo by which 1.0 names an error.
type errorInfo struct {
	Type   string `json:"@type"`
	Reason string `json:"reason"`
	Domain string `json:"domain"`
}

func (r *refusal) details() []errorInfo {
	return []errorInfo{{"type.googleapis.com/google.rpc.ErrorInfo", r.reason, "a2a-protocol.org"}}
}
