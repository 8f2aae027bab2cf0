package web

import (
	"io"
	"net/http"
)

// Relaying is the transport of a reverse proxy that passes requests on through next, or else the default one.
//
// A transport reads once more after a body's last byte, and a server closes that body as soon as the response begins.
// When the answer is quick the read can come second, and its failure would cut the response short.
func Relaying(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return relaying{next}
}

type relaying struct{ next http.RoundTripper }

func (t relaying) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.ContentLength > 0 {
		r = new(*r)
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(r.Body, r.ContentLength), r.Body}
	}
	return t.next.RoundTrip(r)
}
