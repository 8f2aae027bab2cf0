package db

import (
	"context"
	"net"
	"testing"
	"time"
)

func TestASilentLineIsCut(t *testing.T) {
	all := &lines{silence: time.Millisecond, dialer: func(context.Context, string, string) (net.Conn, error) {
		near, _ := net.Pipe()
		return near, nil
	}}
	for _, use := range []func(net.Conn, []byte) (int, error){net.Conn.Read, net.Conn.Write} {
		conn, _ := all.dial(t.Context(), "", "")
		if _, err := use(conn, []byte{0}); err == nil {
			t.Error("it did not fail")
		}
	}
	for range all.open.Range {
		t.Error("a line that was cut is remembered")
	}
}
