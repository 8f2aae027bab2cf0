package soak

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cast-runtime/cast/client"
	ct "github.com/cast-runtime/cast/internal/casttest"
)

func meetFault(g *guest) {
	text := g.message(oneOf(g, "cut", "overloaded", "limited", "broken"), 20)
	g.query(client.Query{Prompt: text}, answers(text), nil)
}

func meetFailure(g *guest) {
	g.query(client.Query{Prompt: g.message(oneOf(g, "refuse", "down"), 20)}, fails, nil)
}

func timeOut(g *guest) {
	g.query(client.Query{Prompt: g.message("stall", 20), Timeout: oneOf(g, 0.1, 1.5)}, fails, nil)
}

// outwaitSilence leaves a run to the server, which gives up on the call after three minutes and makes another.
func outwaitSilence(g *guest) {
	text := g.message("silent", 20)
	g.ledger.record(g.web.Submit(ct.Message{Text: text}).ID, answers(text))
}

// killMCP also sees that the server has come back from the last time.
func killMCP(g *guest) {
	ct.Eventually(g.t, "the local MCP server answers", func() bool {
		return g.query(client.Query{Prompt: `greet {"name": "Ada"}`}, answers(""), nil).Text == "Hi Ada" || !g.pause(time.Second)
	})
	servers, err := g.api.ListGatewayServers(g.t.Context())
	g.must(err)
	for _, server := range servers.Items {
		if slices.Contains(descendants(g.pid), int(server.Pid)) {
			_ = syscall.Kill(int(server.Pid), syscall.SIGKILL) // an edit may have just ended it
		}
	}
}

func cutMCP(g *guest) {
	ct.Eventually(g.t, "the remote MCP server answers", func() bool {
		return strings.HasPrefix(g.query(client.Query{Prompt: "whoami {}"}, answers(""), nil).Text, "you are") || !g.pause(time.Second)
	})
	g.remoteDown.Store(true)
	defer g.remoteDown.Store(false)
	g.remoteMCP.CloseClientConnections()
	g.pause(3 * time.Second)
}

// vanish hangs up as soon as it has the run's id, or in the middle of the answer.
func vanish(g *guest) {
	text, at := g.message("drip", 20), oneOf(g, client.EventStart, client.EventText)
	g.query(client.Query{Prompt: text}, answers(text), func(e client.Event) bool { return e.Type != at })
}

func readSlowly(g *guest) {
	text := g.message("drip", 50)
	g.query(client.Query{Prompt: text}, answers(text), func(client.Event) bool {
		time.Sleep(150 * time.Millisecond)
		return true
	})
}

// sendHalf resets its connection in the middle of a body.
func sendHalf(g *guest) {
	conn := g.dial("POST /query", "Content-Length: 1000\r\n\r\n{\"prompt\": ")
	time.Sleep(20 * time.Millisecond)
	g.must(errors.Join(conn.SetLinger(0), conn.Close()))
}

func (s *soak) storeLongAnswer(t *testing.T) {
	s.longAnswer = s.guest(t.Context(), t, 0).query(client.Query{Prompt: "flood me"}, answers(flood()), nil).Run
}

// neverRead asks for the long answer, and expects to have been dropped when it looks after more than a minute.
func neverRead(g *guest) {
	conn := g.dial("GET /runs/"+g.longAnswer+"/events", "\r\n")
	defer conn.Close()
	if !g.pause(70 * time.Second) {
		return
	}
	g.must(conn.SetReadDeadline(time.Now().Add(20 * time.Second)))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	g.must(err)
	if n, err := io.Copy(io.Discard, response.Body); !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, syscall.ECONNRESET) {
		g.t.Errorf("a stream that was not read for 70 seconds was kept: %d bytes, and then %v", n, err)
	}
}

// dial sends the start of a request on a connection of its own.
func (g *guest) dial(request, rest string) *net.TCPConn {
	host := strings.TrimPrefix(g.URL, "http://")
	conn, err := net.Dial("tcp", host)
	g.must(err)
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%s", request, host, ct.AdminToken, rest)
	g.must(err)
	return conn.(*net.TCPConn)
}
