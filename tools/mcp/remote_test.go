package mcp_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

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
				_, _ = io.WriteString(w, events)
				_ = http.NewResponseController(w).Flush()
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
			_, _ = io.WriteString(w, events)
		}
	}))
	t.Cleanup(web.Close)
	t.Cleanup(web.CloseClientConnections)
	return spec.MCPServer{Name: "it", URL: web.URL, Transport: transport}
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
