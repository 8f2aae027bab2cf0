package web_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cast-runtime/cast/internal/web"
)

// pipes is a listener whose connections are sent to it.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestOnlyAResponseThatGetsNoFurtherIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body, written := bytes.Repeat([]byte("0123456789"), 10_000), make(chan error, 1)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(10 * web.StallLimit)
			_, err := w.Write(body)
			written <- err
		})}
		listener := make(pipes)
		go server.Serve(web.DropStalled(listener)) //nolint:errcheck // it ends when it is closed
		defer server.Close()
		near, far := net.Pipe()
		listener <- far
		ask := func() io.Reader {
			_, _ = io.WriteString(near, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
			response, err := http.ReadResponse(bufio.NewReader(near), nil)
			if err != nil {
				t.Fatal(err)
			}
			return response.Body
		}

		var got bytes.Buffer
		var err error
		for slow := ask(); err == nil; _, err = io.CopyN(&got, slow, 10_000) {
			time.Sleep(web.StallLimit - time.Second)
		}
		if !errors.Is(err, io.EOF) || <-written != nil || !bytes.Equal(got.Bytes(), body) {
			t.Fatalf("a slow reader got %d bytes of a late answer, and then: %v", got.Len(), err)
		}

		ask()
		stopped := time.Now()
		if err, waited := <-written, time.Since(stopped); err == nil || waited < web.StallLimit || waited > web.StallLimit*5/4 {
			t.Errorf("a write that nobody read ended after %v with: %v", waited, err)
		}
	})
}

func TestAHijackedConnectionThatIsNotReadIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := make(chan error, 1)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, err := http.NewResponseController(w).Hijack()
			if err == nil {
				defer conn.Close()
				_, err = io.WriteString(conn, "a relayed frame")
			}
			written <- err
		})}
		listener := make(pipes)
		go server.Serve(web.DropStalled(listener)) //nolint:errcheck // it ends when it is closed
		defer server.Close()
		near, far := net.Pipe()
		defer near.Close()
		listener <- far
		_, _ = io.WriteString(near, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")

		time.Sleep(2 * web.StallLimit)
		if len(written) == 0 {
			t.Fatal("the write still waits")
		}
		if err := <-written; !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the write ended with: %v", err)
		}
	})
}
