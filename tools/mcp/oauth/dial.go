package oauth

import (
	"net"
	"net/netip"
	"syscall"

	"github.com/cast-runtime/cast/internal/netguard"
)

// ServerDialer connects to an MCP server. That may be on a private network, but whatever its name resolves to,
// it is at a cloud's metadata address only if allowed lists that.
func ServerDialer(allowed []netip.Prefix) *net.Dialer {
	return &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err == nil && netguard.Within(to.Addr(), netguard.Metadata()) && !netguard.Permits(to.Addr(), allowed) {
			return netguard.ErrPrivate
		}
		return err
	}}
}
