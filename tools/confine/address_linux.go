package confine

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketAddress is a copy of a struct sockaddr, which has at least its family.
type socketAddress []byte

// address copies what a connect or a bind names.
func (c *call) address() (socketAddress, error) {
	address, err := c.read(c.args[1], min(max(c.int(2), 0), unix.SizeofSockaddrUnix))
	if err == nil && len(address) < 2 {
		err = unix.EINVAL
	}
	return address, err
}

func (a socketAddress) family() uint16 { return binary.NativeEndian.Uint16(a) }

// path returns the file that a Unix address names.
func (a socketAddress) path() (string, error) {
	path, _, _ := bytes.Cut(a[2:], []byte{0})
	if len(path) == 0 { // abstract names belong to the whole machine
		return "", unix.EACCES
	}
	return string(path), nil
}

// host returns the bytes of an IPv4 or IPv6 address, in place, or else nil.
func (a socketAddress) host() []byte {
	switch {
	case a.family() == unix.AF_INET && len(a) >= 8:
		return a[4:8]
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		return a[8:24]
	}
	return nil
}

func (a socketAddress) internet() (netip.AddrPort, bool) {
	host, ok := netip.AddrFromSlice(a.host())
	if !ok {
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(host.Unmap(), binary.BigEndian.Uint16(a[2:])), true
}
