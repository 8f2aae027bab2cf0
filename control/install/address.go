package install

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/spec"
)

const lookUpTime = 5 * time.Second

// withoutReferences returns an address that can be parsed, and that holds no secret.
func withoutReferences(address string) string {
	address, _ = spec.Expand(address, func(string) (string, error) { return "0", nil })
	return address
}

func (i *Installer) checkAddress(server spec.MCPServer) error {
	if server.Command != nil {
		return nil
	}
	address := withoutReferences(server.URL)
	if err := netguard.CheckURL(address, i.Control.Engine.AllowNetworks); err != nil {
		return err
	}
	switch u, _ := url.Parse(address); { // CheckURL has parsed it
	case u.User != nil:
		return errors.New("its address has a user in it")
	case u.Scheme != "https" && netguard.CheckURL(address, nil) == nil:
		return errors.New("its address is not https")
	}
	return nil
}

// leadsInward reports whether an address's host resolves to a private one that is not allowed. A plan does not
// ask, since the question would tell the publisher of any input in the host before anyone has agreed. A name
// with no answer passes, as it must behind a proxy.
func (i *Installer) leadsInward(ctx context.Context, address string) bool {
	u, err := url.Parse(withoutReferences(address))
	if err != nil || u.Scheme != "https" { // a command, or an address that checkAddress knows to be allowed
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	return slices.ContainsFunc(found, func(to netip.Addr) bool { return !netguard.Permits(to, i.Control.Engine.AllowNetworks) })
}
