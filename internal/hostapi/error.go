package hostapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"unicode"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/wording"
)

// Error is a call that failed. It is also a fault, whose text is fit to show.
type Error struct {
	// Status is zero when there was no answer.
	Status int
	// Body is the start of the answer, for telling one refusal from another. It is not fit to show.
	Body []byte

	header http.Header
	unsure bool
	fault  *fault.Error
}

func (e *Error) Error() string { return e.fault.Message }
func (e *Error) Unwrap() error { return e.fault }

// Status returns the status that a call was refused with, or zero.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// Ignore returns nil in the place of a refusal with one of the statuses.
func Ignore(err error, statuses ...int) error {
	for _, status := range statuses {
		if Status(err) == status {
			return nil
		}
	}
	return err
}

// Unsure reports whether a call that failed may still have taken effect.
func Unsure(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.unsure
}

// Refusal makes the error for a failure that the platform reports inside a successful answer.
func (a API) Refusal(status int, message string) *Error {
	kind := fault.Unavailable
	if status >= 400 && status < 500 && status != http.StatusTooManyRequests {
		kind = fault.Invalid
	}
	return &Error{Status: status, fault: fault.New(kind, "%s: %s", a.Name, a.tidy(message))}
}

func (a API) unanswered(request *http.Request, cause error) *Error {
	e := a.Refusal(0, fmt.Sprintf("%s %s got no usable answer: %v", request.Method, request.URL.Path, cause))
	failed, ok := errors.AsType[*net.OpError](cause)
	e.unsure = !ok || failed.Op != "dial"
	return e
}

func (a API) refused(request *http.Request, response *http.Response) *Error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough
	var said struct {
		Message string `json:"message"`
		Error   string `json:"error"`
		Errors  []struct {
			Message string `json:"message"`
		} `json:"errors"`
	}
	_ = jsonx.Unmarshal(body, &said) // any other shape is shown as it is
	if len(said.Errors) > 0 {
		said.Message = said.Errors[0].Message
	}
	status := response.StatusCode
	reason := cmp.Or(said.Message, said.Error, string(body), http.StatusText(status))
	e := a.Refusal(status, fmt.Sprintf("%s %s answered %d: %s", request.Method, request.URL.Path, status, reason))
	e.Body, e.header, e.unsure = body, response.Header, status >= http.StatusInternalServerError
	return e
}

const maxMessage = 500

// tidy makes one short line without the token.
func (a API) tidy(text string) string {
	if a.Token != "" {
		text = strings.ReplaceAll(text, a.Token, "[secret]")
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	return wording.Clip(text, maxMessage)
}
