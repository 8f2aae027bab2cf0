// Package web is the HTTP plumbing that the doors share.
package web

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// Route is one endpoint of a door. The server refuses a route that declares no scope.
type Route struct {
	Method, Path string
	Scope        access.Scope
	// Handle finds the caller in the request's context. An error that it returns becomes a problem.
	Handle echo.HandlerFunc
}

// MaxBody is the size of the largest request body.
const MaxBody = 32 << 20

// ReadBody is [ReadJSON] with a buffer of its own.
func ReadBody(r *http.Request) ([]byte, error) { return ReadJSON(new(bytes.Buffer), r) }

// ReadJSON returns a body that is trimmed, and safe to decode. It is good until the buffer is used again.
func ReadJSON(buffer *bytes.Buffer, r *http.Request) ([]byte, error) {
	body, err := readInto(buffer, r, MaxBody)
	body = Trim(body)
	if err := jsonx.Bounded(body); err != nil {
		return nil, fault.New(fault.TooLarge, "the request has %v", err)
	}
	return body, err
}

// Trim drops the spaces around JSON, and the byte order mark with which Windows saves a file.
func Trim(body []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))) }

// ReadUpTo returns a body of any kind. One that says it is too large is refused unread.
func ReadUpTo(r *http.Request, limit int64) ([]byte, error) {
	return readInto(new(bytes.Buffer), r, limit)
}

func readInto(body *bytes.Buffer, r *http.Request, limit int64) ([]byte, error) {
	body.Reset()
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= limit {
		body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
		_, err = body.ReadFrom(http.MaxBytesReader(nil, r.Body, limit))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, fault.New(fault.TooLarge, "the request is larger than %d MiB", limit>>20)
	}
	if err != nil {
		return nil, &fault.Error{Kind: fault.Invalid, Message: "the request's body was cut off", Cause: err}
	}
	return body.Bytes(), nil
}

// IdempotencyKey is the header that makes a request safe to repeat.
const IdempotencyKey = "Idempotency-Key"

// Guard returns a header that protects a change, or "" if there is none. An empty one, as an unset variable leaves it,
// is an error, since its sender counts on the protection.
func Guard(r *http.Request, name string) (string, error) {
	switch values := r.Header.Values(name); {
	case len(values) == 0:
		return "", nil
	case values[0] == "":
		return "", fault.New(fault.Invalid, "%s: is empty; give it a value, or leave it out", name)
	default:
		return values[0], nil
	}
}

// WriteJSON sends a whole response.
func WriteJSON(w http.ResponseWriter, status int, mediaType string, value any) error {
	body, err := jsonx.Marshal(value)
	if err != nil {
		return err
	}
	body = append(body, '\n')
	header := w.Header()
	header.Set("Content-Type", mediaType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	Advise(header, status)
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has left is nobody's fault
	return nil
}

// Advise sets the headers that tell a client what to do about a status.
func Advise(header http.Header, status int) {
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	case status == http.StatusUnauthorized && header.Get("WWW-Authenticate") == "": // a door may have more to say
		header.Set("WWW-Authenticate", "Bearer")
	}
}

// PathValue returns a parameter of the route, without the escapes that the router leaves when a path has an unusual
// one, such as %2F.
func PathValue(c *echo.Context, name string) string {
	value := c.Param(name)
	if c.Request().URL.RawPath != "" {
		value, _ = url.PathUnescape(value) // the server has already refused a malformed escape
	}
	return value
}

// Status is the HTTP status for a kind of fault.
func Status(kind fault.Kind) int {
	return [...]int{
		fault.Internal:        http.StatusInternalServerError,
		fault.Invalid:         http.StatusUnprocessableEntity,
		fault.NotFound:        http.StatusNotFound,
		fault.Unauthenticated: http.StatusUnauthorized,
		fault.Forbidden:       http.StatusForbidden,
		fault.Conflict:        http.StatusConflict,
		fault.Stale:           http.StatusPreconditionFailed,
		fault.TooLarge:        http.StatusRequestEntityTooLarge,
		fault.Busy:            http.StatusTooManyRequests,
		fault.Unavailable:     http.StatusServiceUnavailable,
	}[kind]
}

// Disclose returns what the client may be told of err, and logs what it may not.
func Disclose(log *slog.Logger, r *http.Request, err error) *fault.Error {
	if errors.Is(err, context.Canceled) && r.Context().Err() != nil {
		err = context.Cause(r.Context()) // such as that the token has been revoked
	}
	f := fault.Of(err)
	if f.Cause != nil && r.Context().Err() == nil {
		log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", f.Cause)
	}
	return f
}

// BaseURL is the address at which the client reached the server, with no slash at the end. public, the
// operator's word on that, wins when it is set.
func BaseURL(r *http.Request, public string) string {
	if public != "" {
		return strings.TrimRight(public, "/")
	}
	if r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
