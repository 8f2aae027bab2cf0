package netguard

import (
	"net"
	"net/url"
)

// Loopback reports whether a host's name or address is this machine's own. It looks nothing up.
func Loopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Secure reports whether nobody on the way could read or change a request to an address: it is https, or http on loopback.
func Secure(u *url.URL) bool {
	return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && Loopback(u.Hostname()))
}
