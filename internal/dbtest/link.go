package dbtest

import (
	"bytes"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
)

// Link is a network between a test and its database, which fails when told to.
type Link struct {
	// URL leads to the database through it.
	URL string
	// silences counts the calls of Silence.
	silences atomic.Int64
	trap     atomic.Pointer[trap]
}

type trap struct {
	text      []byte
	delivered bool
}

// NewLink starts a link to the database at an address that has no TLS.
func NewLink(t testing.TB, address string) *Link {
	t.Helper()
	parsed, err := url.Parse(address)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	target := parsed.Host
	parsed.Host = listener.Addr().String()
	l := &Link{URL: parsed.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client, target)
		}
	}()
	return l
}

// Silence has the connections that are open carry nothing more, and never break, as after a failover.
func (l *Link) Silence() { l.silences.Add(1) }

// LoseRequest breaks the next connection that sends the text, before the database has it.
func (l *Link) LoseRequest(text string) { l.trap.Store(&trap{[]byte(text), false}) }

// LoseAnswer breaks the next connection that sends the text, once the database has acted on it.
func (l *Link) LoseAnswer(text string) { l.trap.Store(&trap{[]byte(text), true}) }

// Sprung reports whether the loss that was last asked for has happened.
func (l *Link) Sprung() bool { return l.trap.Load() == nil }

func (l *Link) carry(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	silences := l.silences.Load()
	isSilent := func() bool { return l.silences.Load() != silences }
	var doomed atomic.Bool
	go func() {
		each(server, func(data []byte) bool { return !doomed.Load() && (isSilent() || pass(client, data)) })
		if !isSilent() {
			_ = client.Close()
		}
	}()
	each(client, func(data []byte) bool {
		if isSilent() {
			return true
		}
		if trap := l.trap.Load(); trap != nil && bytes.Contains(data, trap.text) && l.trap.CompareAndSwap(trap, nil) {
			if doomed.Store(true); !trap.delivered {
				return false
			}
		}
		return pass(server, data)
	})
}

// each gives take what comes from a connection, until that ends or take has had enough.
func each(from net.Conn, take func([]byte) bool) {
	for buffer := make([]byte, 64<<10); ; {
		if n, err := from.Read(buffer); err != nil || !take(buffer[:n]) {
			return
		}
	}
}

func pass(to net.Conn, data []byte) bool {
	_, err := to.Write(data)
	return err == nil
}
