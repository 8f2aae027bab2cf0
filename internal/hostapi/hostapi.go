// Package hostapi calls the JSON APIs of the platforms that Cast runs things on.
package hostapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/version"
)

// API is one platform's API. It is a value: making one costs nothing, and its methods return copies.
type API struct {
	// Name is the platform's, for errors.
	Name string
	// URL is what paths are added to.
	URL string
	// Token is sent as a bearer token, unless Header has an Authorization. Either way no error shows it.
	Token  string
	Header http.Header
	// Transport is nil for the default one.
	Transport http.RoundTripper

	repeatable bool
}

// With returns the API with one more header.
func (a API) With(name, value string) API {
	header := http.Header{}
	maps.Copy(header, a.Header)
	header.Set(name, value)
	a.Header = header
	return a
}

// Repeatable returns the API for a POST or PATCH that does no harm when it is made twice.
func (a API) Repeatable() API {
	a.repeatable = true
	return a
}

const (
	maxAnswer = 16 << 20
	// A call gets callTimeout, and a second more for each slowUpload bytes that it sends.
	callTimeout = 3 * time.Minute
	slowUpload  = 50 << 10
)

// Do makes a call. in is nil, bytes to send as they are, or a value to send as JSON. out is nil, a
// *[]byte, or where to decode JSON to. A status from 300 up is an [*Error].
//
// A call that met a rate limit is made again when the platform says. One that got no answer, or a server's
// error, is made again only if its method is GET, HEAD, PUT or DELETE, or it is [API.Repeatable].
func (a API) Do(ctx context.Context, method, path string, in, out any) error {
	return a.retry(ctx, method, path, in, func(request *http.Request) *Error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout+time.Duration(request.ContentLength/slowUpload)*time.Second)
		defer cancel()
		response, failure := a.send(request.WithContext(ctx))
		if failure != nil {
			return failure
		}
		defer response.Body.Close()
		if err := decode(response.Body, out); err != nil {
			return a.unanswered(request, err)
		}
		return nil
	})
}

// Open is Do for an answer that is a stream, which lasts as long as ctx. The caller closes its body.
func (a API) Open(ctx context.Context, method, path string, in any) (response *http.Response, err error) {
	err = a.retry(ctx, method, path, in, func(request *http.Request) (failure *Error) {
		response, failure = a.send(request)
		return failure
	})
	return response, err
}

func decode(body io.Reader, out any) error {
	data, err := io.ReadAll(io.LimitReader(body, maxAnswer+1))
	switch raw, wantsRaw := out.(*[]byte); {
	case err != nil || out == nil:
		return err
	case len(data) > maxAnswer:
		return errors.New("the answer is too long")
	case wantsRaw:
		*raw = data
	default:
		if err := jsonx.Unmarshal(data, out); err != nil {
			return errors.New(jsonx.Explain(err))
		}
	}
	return nil
}

func (a API) retry(ctx context.Context, method, path string, in any, try func(*http.Request) *Error) (err error) {
	body, isRaw := in.([]byte)
	contentType := "application/octet-stream"
	if in != nil && !isRaw {
		contentType = "application/json"
		if body, err = jsonx.Marshal(in); err != nil {
			return err
		}
	}
	repeatable := a.repeatable || method != http.MethodPost && method != http.MethodPatch
	for attempt := 0; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(a.URL, "/")+path, bytes.NewReader(body))
		if err != nil {
			return a.Refusal(0, "its address is not a URL")
		}
		request.Header.Set("User-Agent", "cast/"+version.String())
		if in != nil {
			request.Header.Set("Content-Type", contentType)
		}
		if a.Token != "" {
			request.Header.Set("Authorization", "Bearer "+a.Token)
		}
		maps.Copy(request.Header, a.Header)
		failure := try(request)
		if failure == nil {
			return nil
		}
		if wait, again := failure.retryAfter(attempt, repeatable); !again || !clock.Pause(ctx, wait) {
			return failure
		}
	}
}

// send follows no redirect, which could take the token elsewhere or turn a POST into a GET.
func (a API) send(request *http.Request) (*http.Response, *Error) {
	response, err := cmp.Or(a.Transport, http.DefaultTransport).RoundTrip(request)
	if err != nil {
		return nil, a.unanswered(request, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, a.refused(request, response)
	}
	return response, nil
}
