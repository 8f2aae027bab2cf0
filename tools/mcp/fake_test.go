package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/cast-runtime/cast/internal/spec"
)

// fake is an older HTTP server that says what the official SDK would refuse to say.
type fake struct {
	spec.MCPServer
	mu    sync.Mutex
	tools []string // one to a page
	down  bool
	calls []string
	// answer gives a call's result. It may use the response in some other way and return "".
	answer func(w http.ResponseWriter, r *http.Request, arguments json.RawMessage) string
	// others are the results of further methods.
	others map[string]string
}

func newFake(t testing.TB, name string, tools ...string) *fake {
	f := &fake{tools: tools}
	f.answer = func(http.ResponseWriter, *http.Request, json.RawMessage) string { return text("from " + name) }
	web := httptest.NewServer(f)
	t.Cleanup(web.Close)
	f.MCPServer = spec.MCPServer{Name: name, URL: web.URL}
	return f
}

func named(name string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
}

func text(said string) string { return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, said) }

func (f *fake) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name, Cursor string
			Arguments    json.RawMessage
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	f.mu.Lock()
	down, tools, answer := f.down, f.tools, f.answer
	if request.Method == "tools/call" {
		f.calls = append(f.calls, request.Params.Name)
	}
	f.mu.Unlock()

	var result string
	switch method := request.Method; {
	case down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case method == "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"resources":{}},"serverInfo":{"name":"fake","version":"1"}}`
	case method == "notifications/initialized":
		w.WriteHeader(http.StatusAccepted)
	case method == "tools/list" && len(request.Params.Cursor) == len(tools):
		result = `{"tools":[]}`
	case method == "tools/list":
		page := len(request.Params.Cursor)
		result = fmt.Sprintf(`{"tools":[%s],"nextCursor":%q}`, tools[page], strings.Repeat("x", page+1))
	case method == "tools/call":
		result = answer(w, r, request.Params.Arguments)
	case f.others[method] != "":
		result = f.others[method]
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
	if result != "" {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
	}
}
