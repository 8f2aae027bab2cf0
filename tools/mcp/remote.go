package mcp

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

const maxRedirects = 10

// dialRemote makes the transport to a server that has an address.
func (s *server) dialRemote(c *connection) (transport.Interface, error) {
	pool := &http.Transport{
		DialContext: netguard.PrivateDialer(s.options.AllowNetworks).DialContext,
		Proxy:       http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32,
		IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second,
	}
	c.shutDown = func() error {
		_ = c.Close() // it ends the session, which takes a connection
		pool.CloseIdleConnections()
		return nil
	}
	web := &http.Client{Transport: &courier{pool, &s.plan, c}, CheckRedirect: sameOrigin}
	quiet := slog.New(slog.DiscardHandler) // what matters comes back as an error

	if c.way.transport == "sse" {
		wire, err := transport.NewSSE(s.plan.URL, transport.WithHTTPClient(web), transport.WithSSELogger(quiet),
			transport.WithResponseTimeout(max(s.plan.callTime(), listTime)+time.Second))
		if err != nil {
			return nil, err
		}
		wire.SetConnectionLostHandler(func(err error) { c.lose(fmt.Errorf("its event stream ended: %w", err)) })
		return webTap{tap{wire}, wire, c}, nil
	}
	// The tap hides that this transport, once told to listen, asks for the older protocol.
	wire, err := transport.NewStreamableHTTP(s.plan.URL, transport.WithHTTPBasicClient(web), transport.WithHTTPLogger(quiet),
		//nolint:staticcheck // older servers announce changes in no other way
		transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(time.Second, longPause))
	if err != nil {
		return nil, err
	}
	return webTap{tap{wire}, wire, c}, nil
}

// sameOrigin keeps the headers, which hold credentials, from going anywhere else.
func sameOrigin(request *http.Request, via []*http.Request) error {
	switch from, to := via[0].URL, request.URL; {
	case from.Scheme != to.Scheme || from.Host != to.Host:
		return fmt.Errorf("it redirects to %s://%s: if that is right, put it in the url", to.Scheme, to.Host)
	case len(via) >= maxRedirects:
		return errors.New("it redirects too often")
	}
	return nil
}

// courier adds the headers and the login to every request, screens what comes back, and watches the transport's
// stream of notifications.
type courier struct {
	http.RoundTripper
	plan       *plan
	connection *connection
}

func (c *courier) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range c.plan.Headers {
		request.Header.Set(name, value)
	}
	response, err := c.send(request)
	if err == nil {
		c.connection.screenBody(request, response)
	}
	// The stream is opened again after each break, in which the server may have changed or restarted.
	if request.Method == http.MethodGet && c.connection.way.transport == "http" {
		c.connection.doubt()
	}
	return response, err
}

func (c *courier) send(request *http.Request) (*http.Response, error) {
	if c.plan.login == nil {
		return c.RoundTripper.RoundTrip(request)
	}
	response, err := c.plan.login.Send(c.RoundTripper, c.plan.URL, request)
	if errors.Is(err, oauth.ErrNeeded) {
		c.connection.doubt() // the listing shows whether all of the server is closed, or only this request
	}
	return response, err
}
