package engine_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
	"github.com/cast-runtime/cast/internal/web"
)

// balance returns an administrator whose requests go to each replica in turn.
func balance(t *testing.T, replicas []*ct.Agent) ct.Client {
	var requests atomic.Int64
	front := httptest.NewServer(&httputil.ReverseProxy{Transport: web.Relaying(nil), Rewrite: func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(replicas[int(requests.Add(1))%len(replicas)].URL)
		r.SetURL(target)
	}})
	t.Cleanup(front.Close)
	return ct.Client{T: t, URL: front.URL, Token: ct.AdminToken}
}

func TestEveryDoorWorksBehindABalancer(t *testing.T) {
	shop := mcptest.StartShop(t, mcptest.Catalog(20)...)
	c := balance(t, ct.StartReplicas(t, 2, ct.Options{
		Script: ct.Obedient, Files: map[string]string{"mcp/shop.yaml": "url: " + shop.URL},
		Config: "tools: {builtin: [bash], mcp: [{server: shop}]}\nharness: {permissions: {bash: ask, create_issue_0: ask}}",
	}))
	approve := func(id string) { c.Must(200, "POST", "/admin/approvals/"+id, ct.Object{"approved": true}) }
	// readUntil leaves a stream at an event.
	readUntil := func(kind, method, path string, body any, headers ...string) gjson.Result {
		for event := range ct.Events(c.Open(method, path, body, headers...)) {
			if event.Get("type").Str == kind {
				return event
			}
		}
		t.Fatalf("%s had no event %s", path, kind)
		return gjson.Result{}
	}

	// An upload, worked on in a later turn whose stream is resumed, and the artifact.
	first := c.Send(ct.Message{Text: "Here", Parts: []ct.Object{{"file": ct.Object{"name": "a.txt", "bytes": "aGk="}}}})
	second := c.Send(ct.Message{Text: `bash {"command":"cat $(find . -name a.txt) > b.txt"}`, Context: first.Context})
	events := "/runs/" + second.ID + "/events"
	asked := readUntil("approval", "GET", events, nil)
	approve(asked.Get("approval").Str)
	for range 2 {
		file := readUntil("file", "GET", events, nil, "Last-Event-ID", asked.Get("id").Str)
		ct.Equal(t, "the artifact", c.Must(200, "GET", file.Get("file.url").Str, nil).Body, "hi")
	}

	// A query that is left, and then followed and approved through a socket.
	asked = readUntil("approval", "POST", "/query", ct.Object{"prompt": appendLine})
	socket, _, err := websocket.Dial(t.Context(), c.URL+"/ws", nil) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal(err)
	}
	defer socket.CloseNow() //nolint:errcheck // the test is over
	for _, command := range []ct.Object{
		{"type": "auth", "token": c.Token},
		{"type": "follow", "run": asked.Get("run").Str, "after": asked.Get("id").Str},
		{"type": "decide", "approval": asked.Get("approval").Str, "approved": true},
	} {
		ct.Equal(t, "sending a command", wsjson.Write(t.Context(), socket, command), nil)
	}
	var event struct{ Type, Text string }
	for event.Type != "result" {
		if err := wsjson.Read(t.Context(), socket, &event); err != nil || event.Type == "error" || event.Type == "reset" {
			t.Fatal(event, err)
		}
	}
	ct.Equal(t, "the socket's answer", event.Text, "done")

	var chat []ct.Object
	for _, turn := range [][2]string{{appendLine, "Approval needed"}, {"approve", "done"}, {"Thanks", "Nothing to do"}} {
		chat = append(chat, ct.Object{"role": "user", "content": turn[0]})
		answer := c.Must(200, "POST", "/v1/chat/completions", ct.Object{"model": "tester", "messages": chat}).Get("choices.0.message.content").Str
		ct.Contains(t, "OpenAI's answer", answer, turn[1])
		chat = append(chat, ct.Object{"role": "assistant", "content": answer})
	}

	callTool := func(name string, arguments ct.Object) gjson.Result {
		call := ct.Call("tools/call", ct.Object{"name": name, "arguments": arguments})
		body := c.Must(200, "POST", "/mcp", call, "Accept", "application/json, text/event-stream").Body
		return gjson.Get(body[strings.Index(body, "{"):], "result.structuredContent")
	}
	waiting := callTool("ask", ct.Object{"message": appendLine})
	approve(waiting.Get("approvals.0").Str)
	ct.Equal(t, "MCP's answer", callTool("wait", ct.Object{"run": waiting.Get("run").Str}).Get("text").Str, "done")

	call := c.Must(202, "POST", "/admin/gateway/actions/mcp:shop:create_issue_0/call", ct.Object{"arguments": ct.Object{"issue_id": "7"}})
	approve(call.Get("approval").Str)
	for range 2 {
		ct.Equal(t, "the gateway's call", c.Must(200, "GET", "/admin/gateway/calls/"+call.Get("run").Str+"?wait=30", nil).Get("state").Str, "completed")
	}
	ct.Equal(t, "calls that arrived", shop.Calls.Load(), 1)
}
