// Package netguard keeps requests to addresses that a model or a client chose off the server's own networks,
// and tells which addresses are safe for a secret.
package netguard

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
)

// ErrPrivate is the cause of every refusal of an address.
var ErrPrivate = errors.New("the address is not on the public internet, and CAST_ALLOW_NETWORKS does not list it")

const maxRedirects = 10

// CheckURL refuses, without a look-up, a URL that [Client] is sure to refuse. Its error is fit to show.
func CheckURL(raw string, allowed []netip.Prefix) error {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("the URL must start with http:// or https:// and name a host")
	}
	host := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		if Permits(netip.IPv6Loopback(), allowed) {
			return nil
		}
		host = "127.0.0.1"
	}
	if address, err := netip.ParseAddr(host); err == nil && !Permits(address, allowed) {
		return ErrPrivate
	}
	return nil
}

// Dialer checks each address just before it connects, which no answer from DNS can get around.
func Dialer(allowed []netip.Prefix) *net.Dialer {
	return dialer(func(to netip.Addr) bool { return Permits(to, allowed) })
}

// PrivateDialer is [Dialer] for a server that the operator chose. That may be on a private network, but whatever
// its name resolves to, it is at a cloud's metadata address only if allowed lists that.
func PrivateDialer(allowed []netip.Prefix) *net.Dialer {
	return dialer(func(to netip.Addr) bool { return !Within(to, known().metadata) || Permits(to, allowed) })
}

func dialer(permits func(netip.Addr) bool) *net.Dialer {
	return &net.Dialer{
		Timeout: 10 * time.Second,
		Control: func(_, address string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(address); err != nil || !permits(to.Addr()) {
				return ErrPrivate
			}
			return nil
		},
	}
}

// Client returns an HTTP client that connects only where [Permits] says, after redirects too. It uses no
// proxy, since a proxy would connect unchecked. A request's context sets its time limit.
func Client(allowed []netip.Prefix) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext:            Dialer(allowed).DialContext,
			ForceAttemptHTTP2:      true,
			TLSHandshakeTimeout:    10 * time.Second,
			MaxIdleConns:           64,
			IdleConnTimeout:        30 * time.Second,
			MaxResponseHeaderBytes: 256 << 10,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("more than %d redirects", maxRedirects)
			}
			return CheckURL(next.URL.String(), allowed)
		},
	}
}

// Courier is [Client] for deliveries. It follows no redirect, which would carry a result or a token to a host that
// nobody has named.
func Courier(allowed []netip.Prefix) *http.Client {
	client := Client(allowed)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

// WithoutURL returns the cause of an HTTP client's error, without the address that it quotes, which can hold a secret.
// Any other error is returned as it is.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
