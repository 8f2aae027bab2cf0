package netguard

import (
	"net/netip"
	"slices"
	"sync"
)

type ranges struct {
	metadata, special    []netip.Prefix
	globalV6, translated netip.Prefix
}

var known = sync.OnceValue(func() ranges {
	r := ranges{globalV6: netip.MustParsePrefix("2000::/3"), translated: netip.MustParsePrefix("64:ff9b::/96")}
	r.metadata = prefixes(
		"169.254.0.0/16", "fe80::/10", // link-local, which most clouds use
		"100.100.100.200/32", "fd00:100::100:200/128", // Alibaba
		"fd00:ec2::/32",                            // AWS
		"168.63.129.16/32",                         // Azure
		"fd20:ce::254/128",                         // Google
		"fd00:a9fe:a9fe::1/128",                    // Linode
		"192.0.0.192/32", "fd00:c1::a9fe:a9fe/128", // Oracle
		"fd00:42::42/128", // Scaleway
	)
	r.special = prefixes(
		"0.0.0.0/8", "127.0.0.0/8", // this machine
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", // private
		"100.64.0.0/10",                                                // carriers and VPNs
		"192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "2001::/23", // protocols and benchmarks
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
		"224.0.0.0/3", // multicast and reserved
		"2002::/16",   // 6to4, which can wrap any IPv4 address
	)
	return r
})

// Metadata returns the ranges in which clouds serve a machine its credentials and user data.
func Metadata() []netip.Prefix { return slices.Clone(known().metadata) }

// Permits reports whether an address is public or in one of the allowed networks. A network that is wider than a
// metadata range does not open it: whoever allows a VPN's 100.64.0.0/10 does not mean Alibaba's service in there.
func Permits(address netip.Addr, allowed []netip.Prefix) bool {
	r := known()
	address = destination(address)
	for _, service := range r.metadata {
		if service.Contains(address) {
			return slices.ContainsFunc(allowed, func(p netip.Prefix) bool { return p.Contains(address) && p.Bits() >= service.Bits() })
		}
	}
	public := (address.Is4() || r.globalV6.Contains(address)) && !Within(address, r.special)
	return public || Within(address, allowed)
}

// Within reports whether an address leads into one of the ranges, in whichever form it is written.
func Within(address netip.Addr, ranges []netip.Prefix) bool {
	address = destination(address)
	return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// destination takes an IPv4 address out of the IPv6 forms that lead to it: mapped, and NAT64's.
func destination(address netip.Addr) netip.Addr {
	address = address.Unmap().WithZone("")
	if known().translated.Contains(address) {
		return netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address
}

func prefixes(texts ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		parsed[i] = netip.MustParsePrefix(text)
	}
	return parsed
}
