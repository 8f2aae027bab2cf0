package server_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/server"
)

// hurried is a listener on whose connections the time for writing passes a thousand times as fast.
type hurried struct {
	net.Listener
	closed atomic.Bool
}

type hurriedConn struct {
	net.Conn
	from *hurried
}

func (l *hurried) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return hurriedConn{conn, l}, conn.(*net.TCPConn).SetWriteBuffer(4096)
}

func (c hurriedConn) SetWriteDeadline(at time.Time) error {
	if !at.IsZero() {
		at = time.Now().Add(time.Until(at) / 1000)
	}
	return c.Conn.SetWriteDeadline(at)
}

func (c hurriedConn) Close() error {
	c.from.closed.Store(true)
	return c.Conn.Close()
}

func TestAClientThatReadsNoResponseIsDropped(t *testing.T) {
	var environ []string
	for name, value := range ct.Prepare(t, ct.Options{}).Env {
		environ = append(environ, name+"="+value)
	}
	config, err := server.ParseConfig(environ)
	if err != nil {
		t.Fatal(err)
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener, ended := &hurried{Listener: inner}, make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { ended <- server.Run(ctx, config, listener, io.Discard, io.Discard) }()
	defer func() { cancel(); ct.Equal(t, "the server's end", <-ended, nil) }()

	conn, err := net.Dial("tcp", inner.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, strings.Repeat("GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n", 100)); err != nil {
		t.Fatal(err)
	}
	ct.Eventually(t, "the server hangs up", listener.closed.Load)
}
