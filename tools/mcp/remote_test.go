package mcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/spec"
)

// streaming is an older server with one tool, over either transport. It answers a call with the events that
// onCall gives, in which $ID stands for the call's id.
func streaming(t *testing.T, transport string, onCall func() string) spec.MCPServer {
	queue := make(chan string, 1)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if r.Method == http.MethodGet && transport == "sse" {
			for events := "event: endpoint\ndata: /messages\n\n"; r.Context().Err() == nil; {
				trickle(w, events)
				select {
				case events = <-queue:
				case <-r.Context().Done():
				}
			}
			return
		}
		body, _ := io.ReadAll(r.Body)
		var events string
		switch gjson.GetBytes(body, "method").Str {
		case "notifications/initialized":
		case "initialize":
			events = resultEvent(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"it","version":"1"}}`)
		case "tools/list":
			events = resultEvent(`{"tools":[` + named("do") + `]}`)
		case "tools/call":
			events = onCall()
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		if events = strings.ReplaceAll(events, "$ID", gjson.GetBytes(body, "id").Raw); transport == "sse" {
			queue <- events
		} else {
			trickle(w, events)
		}
	}))
	t.Cleanup(web.Close)
	t.Cleanup(web.CloseClientConnections)
	return spec.MCPServer{Name: "it", URL: web.URL, Transport: transport}
}

// trickle sends the start of the events a byte at a time.
func trickle(w http.ResponseWriter, events string) {
	start := min(len(events), 200)
	for _, piece := range append(strings.Split(events[:start], ""), events[start:]) {
		_, _ = io.WriteString(w, piece)
		_ = http.NewResponseController(w).Flush()
	}
}

func TestEveryFormOfEventIsRead(t *testing.T) {
	t.Parallel()
	plain := ": hello\n\nid: 1\ndata:\n\nevent: message\n" + resultEvent("\ndata\n: wait\ndata:"+text("done"))
	for _, transport := range []string{"http", "sse"} {
		answers := make(chan string, 1)
		server := streaming(t, transport, func() string { return <-answers })
		server.Timeout = 20 * time.Second
		s := newHost(t).acquire(server)
		for name, events := range map[string]string{
			"LF": plain, "CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
			"a byte order mark": "\ufeff" + resultEvent(text("done")),
			"a batch":           `data: [{"jsonrpc":"2.0","method":"notifications/message"}, {"jsonrpc":"2.0","id":$ID,"result":` + text("done") + "}]\n\n",
			"a large result":    resultEvent(`{"_meta":{"a":"` + strings.Repeat("a,", 1<<20) + `"},` + text("done")[1:]),
		} {
			answers <- events
			casttest.Equal(t, name+" over "+transport, s.call("do", `{}`).Text, "done")
		}
	}
}

func TestAFloodOfPingsIsAnsweredAFewAtATime(t *testing.T) {
	t.Parallel()
	const pings = 300
	f := newFake(t, "it", named("do"))
	var answers sync.WaitGroup
	answers.Add(pings)
	f.answer = func(w http.ResponseWriter, _ *http.Request, _ json.RawMessage) string {
		w.Header().Set("Content-Type", "text/event-stream")
		trickle(w, strings.Repeat(`data: {"jsonrpc":"2.0","id":"p","method":"ping"}`+"\n\n", pings))
		answers.Wait()
		trickle(w, strings.ReplaceAll(resultEvent(text("done")), "$ID", w.Header().Get("Id")))
		return ""
	}
	var open atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if id := gjson.GetBytes(body, "id"); id.Str != "p" {
			w.Header().Set("Id", id.Raw)
			r.Body = io.NopCloser(bytes.NewReader(body))
			f.ServeHTTP(w, r)
			return
		}
		defer answers.Done()
		defer open.Add(-1)
		if n := open.Add(1); n == 5 {
			t.Errorf("%d answers at once", n)
		}
		time.Sleep(time.Millisecond) // so that more can pile up
	}))
	t.Cleanup(web.Close)
	says(t, newHost(t).acquire(spec.MCPServer{Name: "it", URL: web.URL}).call("do", `{}`), "done")
}

func resultEvent(result string) string {
	return `data: {"jsonrpc":"2.0","id":$ID,"result":` + result + "}\n\n"
}

func TestAVeryWideEventIsNotDecoded(t *testing.T) {
	values := strings.Repeat(`{"a":0},`, 260_000)
	var events string
	for _, head := range []string{`"method":"notifications/message","params"`, `"id":"p","method":"ping","params"`} {
		events += fmt.Sprintf("data: {%s:{\"data\":[%s0]}}\n\n", head, values)
	}
	events += resultEvent(text("done"))
	for _, transport := range []string{"http", "sse"} {
		s := newHost(t).acquire(streaming(t, transport, func() string { return events }))
		if allocated := casttest.Allocated(func() { says(t, s.call("do", `{}`), "done") }); allocated > 80<<20 {
			t.Errorf("4 MB of events over %s took %d MiB", transport, allocated>>20)
		}
	}
}

func TestAnEventOfManyLinesIsJoinedOnce(t *testing.T) {
	lines := strings.Repeat("data: 0,\r\n: still here\r\n", 20_000)
	for _, transport := range []string{"http", "sse"} {
		s := newHost(t).acquire(streaming(t, transport, func() string {
			return "id: 7\nevent: message\n" + resultEvent(`{"structuredContent":[`+"\n"+lines+`data:"done"]}`)
		}))
		if allocated := casttest.Allocated(func() { says(t, s.call("do", `{}`), `"done"]`) }); allocated > 80<<20 {
			t.Errorf("20,000 lines over %s took %d MiB", transport, allocated>>20)
		}
	}
}

func TestAWideEventFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"http", "sse"} {
		answers := make(chan string, 1)
		s := newHost(t).acquire(streaming(t, transport, func() string { return <-answers }))
		since := s.status().Since
		for _, member := range []string{"result", "error"} {
			answers <- `data: {"id":$ID,"` + member + `":{"data":[` + strings.Repeat("0,", 500_000) + "0]}}\n\n"
			fails(t, s.call("do", `{}`), "500,000 JSON values")
		}
		answers <- resultEvent(text("done"))
		says(t, s.call("do", `{}`), "done")
		casttest.Equal(t, "since when it is ready", s.status().Since, since)
	}
}
