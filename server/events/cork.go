package events

import (
	"bufio"
	"net"
	"net/http"
	"sync/atomic"
)

// cork lets several frames leave in one packet, where the WebSocket library would flush each.
type cork struct {
	out *bufio.Writer
	// shut holds frames back. They go out with the first that is written once it is open.
	shut atomic.Bool
}

func (c *cork) Write(frame []byte) (int, error) {
	n, err := c.out.Write(frame)
	if err == nil && !c.shut.Load() {
		err = c.out.Flush()
	}
	return n, err
}

// corked is a response whose connection, once taken over, is written to through a cork.
type corked struct {
	http.ResponseWriter
	cork *cork
}

func (c corked) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(c.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	c.cork.out = buffers.Writer
	return conn, bufio.NewReadWriter(buffers.Reader, bufio.NewWriter(c.cork)), nil
}
