package gitauth

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/net/proxy"
)

const hangUpScheme = "cast-hang-up"

var (
	// dialers are by id, since go-git passes nothing but a proxy's address from the caller to the dial.
	dialers  sync.Map
	register sync.Once
)

// HangUp returns options that close an ssh connection when ctx ends, which it must. go-git's handshake heeds
// no context or deadline, so a silent host would hold it for ever, and a proxy is its only way to the connection.
func HangUp(ctx context.Context, address string) transport.ProxyOptions {
	if endpoint, err := transport.NewEndpoint(address); err != nil || endpoint.Protocol != "ssh" {
		return transport.ProxyOptions{}
	}
	register.Do(func() { proxy.RegisterDialerType(hangUpScheme, findDialer) })
	id := rand.Text()
	dialers.Store(id, dialer{ctx})
	context.AfterFunc(ctx, func() { dialers.Delete(id) })
	return transport.ProxyOptions{URL: hangUpScheme + "://" + id}
}

func findDialer(address *url.URL, _ proxy.Dialer) (proxy.Dialer, error) {
	if found, ok := dialers.Load(address.Host); ok {
		return found.(dialer), nil
	}
	return nil, context.Canceled
}

type dialer struct{ exchange context.Context }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	connection, err := proxy.Dial(d.exchange, network, address) // as go-git would, by ALL_PROXY if that is set
	if err == nil {
		context.AfterFunc(d.exchange, func() { _ = connection.Close() })
	}
	return connection, err
}

func (d dialer) DialContext(_ context.Context, network, address string) (net.Conn, error) {
	return d.Dial(network, address)
}
