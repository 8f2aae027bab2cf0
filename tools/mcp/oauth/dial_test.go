package oauth_test

import (
	"net/netip"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

// Only the dialer's check is called, so no address here is dialled.
func TestAServerIsAtNoMetadataAddress(t *testing.T) {
	check := oauth.ServerDialer([]netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("169.254.1.2/32")}).Control
	for address, want := range map[string]error{
		"127.0.0.1:80": nil, "10.0.0.1:80": nil, "169.254.1.2:80": nil,
		"169.254.9.9:80": netguard.ErrPrivate, "[fe80::1%eth0]:80": netguard.ErrPrivate, "100.100.100.200:80": netguard.ErrPrivate,
	} {
		ct.Equal(t, address, check("tcp", address, nil), want)
	}
}
