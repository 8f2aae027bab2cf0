package deploytest

import (
	"io"
	"net/http/httputil"
	"net/url"

	"github.com/cast-runtime/cast/internal/web"
)

// Join copies both ways, as a tunnel does, until either end is done, and closes both.
func Join(a, b io.ReadWriteCloser) {
	pass := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from) // either end may leave
		to.Close()
	}
	go pass(a, b)
	pass(b, a)
}

// Proxy passes requests on to a host and port.
func (w *World) Proxy(address string) *httputil.ReverseProxy {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport, proxy.BufferPool = web.Relaying(&w.transport), smallBuffers{}
	return proxy
}

// smallBuffers spare the race detector the clearing of 32 KiB for each short answer.
type smallBuffers struct{}

func (smallBuffers) Get() []byte { return make([]byte, 4<<10) }
func (smallBuffers) Put([]byte)  {}
