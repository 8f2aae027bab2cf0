package confine

import "net/netip"

// TakeForMetadata puts an address of the test's own in the place of the clouds' ranges, which no test may dial.
func (l *Launcher) TakeForMetadata(address netip.Addr) {
	l.host().metadata = []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}
}

// Metadata returns the ranges that a warden is told to refuse.
func (l *Launcher) Metadata() ([]netip.Prefix, error) {
	o, err := l.order(Command{Function: "any", Network: true})
	return o.Metadata, err
}
