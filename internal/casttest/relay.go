package casttest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/cast-runtime/cast/internal/web"
)

// Relay is a poor network in front of a server. It keeps its address when the server is restarted.
type Relay struct {
	URL    string
	target atomic.Pointer[url.URL]
}

// NewRelay returns a relay to target that breaks each event stream in the middle of its second event.
func NewRelay(t testing.TB, target string) *Relay {
	r := &Relay{}
	r.PointAt(target)
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(p *httputil.ProxyRequest) { p.SetURL(r.target.Load()) },
		Transport:    web.Relaying(&http.Transport{DisableKeepAlives: true}),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		ModifyResponse: func(response *http.Response) error {
			if response.Header.Get("Content-Type") == "text/event-stream" {
				response.Body = &breaking{ReadCloser: response.Body}
			}
			return nil
		},
	})
	t.Cleanup(front.Close)
	r.URL = front.URL
	return r
}

// PointAt sends the requests from now on to another address.
func (r *Relay) PointAt(target string) {
	parsed, _ := url.Parse(target)
	r.target.Store(parsed)
}

type breaking struct {
	io.ReadCloser
	passed []byte
}

func (b *breaking) Read(p []byte) (int, error) {
	// A reset has no id to go on from, so it does not count.
	if bytes.Count(b.passed, []byte(`"id":`)) == 2 {
		return 0, io.EOF
	}
	n, err := b.ReadCloser.Read(p[:1])
	b.passed = append(b.passed, p[:n]...)
	return n, err
}
