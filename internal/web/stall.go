package web

import (
	"errors"
	"net"
	"os"
	"time"
)

// StallLimit is how long a client may leave a response, a stream or a socket unread before it is dropped.
const StallLimit = time.Minute

// stallChecks is how often within that time a write that waits looks at whether it has got further. The first
// looks find room in the kernel's buffers though nobody reads, so they have to come soon.
const stallChecks = 60

// DropStalled returns a listener on whose connections a write fails once it has got no further for [StallLimit].
// Unlike [net/http.Server.WriteTimeout], that cuts neither a slow download nor a long wait for an answer.
func DropStalled(listener net.Listener) net.Listener { return stallListener{listener} }

type stallListener struct{ net.Listener }

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &stallConn{conn}
	c.setCheck()
	return c, nil
}

// stallConn always has a write deadline, which is moved only when a write runs into it. So the usual write
// touches neither the clock nor a timer.
type stallConn struct{ net.Conn }

func (c *stallConn) setCheck() {
	_ = c.Conn.SetWriteDeadline(time.Now().Add(StallLimit / stallChecks)) // fails only on a closed connection
}

// SetWriteDeadline does nothing, since net/http calls it after each response to take the deadline away.
func (c *stallConn) SetWriteDeadline(time.Time) error { return nil }

// SetDeadline likewise leaves writes alone, since net/http calls it as a connection is hijacked.
func (c *stallConn) SetDeadline(at time.Time) error { return c.SetReadDeadline(at) }

func (c *stallConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		return c.writeRest(p, n, err)
	}
	return n, nil
}

// writeRest goes on with a write that has failed after n bytes, if that was for the deadline.
func (c *stallConn) writeRest(p []byte, n int, err error) (int, error) {
	for idle := 0; errors.Is(err, os.ErrDeadlineExceeded) && idle < stallChecks; {
		c.setCheck()
		var more int
		if more, err = c.Conn.Write(p[n:]); more > 0 {
			n, idle = n+more, 0
		} else {
			idle++
		}
	}
	return n, err
}

// CloseWrite is how net/http lets a refusal arrive before it hangs up on the rest of a large request.
func (c *stallConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
