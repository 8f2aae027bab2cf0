package soak

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/address"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/mcptest"
)

// The window is small, so that the long sessions are compacted again and again.
const config = `  context_window: 16000
  price: {input: 1, output: 4}
tools:
  builtin: [read, write, glob, bash]
  mcp: [local, remote]
agents:
  helper: {description: Helps.}
harness:
  permissions: {glob: ask, greet: always-allow, whoami: always-allow}
`

// soak is the server under load, and what surrounds it.
type soak struct {
	*ct.Agent
	pid       int
	model     *model
	localMCP  string
	remoteMCP *httptest.Server
	// remoteDown makes the remote MCP server drop every request.
	remoteDown atomic.Bool
	transport  *http.Transport
	// longAnswer is a run whose events are more than a connection's buffers hold.
	longAnswer string

	ledger    ledger
	coreShare float64
}

func start(t *testing.T) *soak {
	s := &soak{model: &model{release: make(chan struct{})}, transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	t.Cleanup(s.transport.CloseIdleConnections)

	remote := mcptest.Remote()
	s.remoteMCP = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.remoteDown.Load() {
			panic(http.ErrAbortHandler)
		}
		remote.ServeHTTP(w, r)
	}))
	t.Cleanup(s.remoteMCP.Close)
	s.localMCP = fmt.Sprintf("command: [%q]\n", mcptest.Program(t, mcptest.Everything))

	s.Agent = ct.Start(t, ct.Options{
		Binary: true, Config: config,
		Files: map[string]string{"mcp/local.yaml": s.localMCP, "mcp/remote.yaml": "url: " + s.remoteMCP.URL},
		Env: map[string]string{
			"OPENROUTER_BASE_URL": fakemodel.Start(t, s.model.reply, fakemodel.Forgetful()).URL,
			"CAST_LOG_LEVEL":      "error", // the faults would fill the log of a failed soak with warnings
		},
	})
	server, err := address.Read(s.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	s.pid = server.PID
	return s
}

// model does what the first word of a message says. Unless that is a tool's name, its answer is the message.
type model struct {
	// failed has the messages whose first call has failed, until their second.
	failed sync.Map
	// release ends the replies that were told to hold.
	release chan struct{}
}

// faults are the ways in which a call fails that are worth another try.
var faults = map[string]fakemodel.Reply{
	"overloaded": {Status: http.StatusServiceUnavailable},
	"limited":    {Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "1"}},
	"cut":        {Text: "Let me", Cut: true},
	"broken":     {Text: "Let me", Error: "the provider fell over"},
	"silent":     {Text: "Let me", Stall: true},
}

func (m *model) reply(r *fakemodel.Request) fakemodel.Reply {
	message := r.LastUser()
	verb, _, _ := strings.Cut(message, " ")
	if fault, ok := faults[verb]; ok {
		if _, again := m.failed.LoadAndDelete(message); !again {
			m.failed.Store(message, true)
			return fault
		}
		return fakemodel.Reply{Text: message}
	}
	switch verb {
	case "say":
		return fakemodel.Reply{Text: message}
	case "drip":
		return fakemodel.Reply{Chunks: strings.SplitAfter(message, " "), BeforeChunk: func(int) { time.Sleep(10 * time.Millisecond) }}
	case "hold":
		return fakemodel.Reply{Chunks: strings.SplitAfterN(message, " ", 2), BeforeChunk: func(chunk int) {
			if chunk > 0 {
				select {
				case <-m.release:
				case <-r.Context.Done():
				}
			}
		}}
	case "flood":
		return fakemodel.Reply{Text: flood()}
	case "stall":
		return fakemodel.Reply{Text: "Let me", Stall: true}
	case "down":
		return faults["overloaded"]
	case "refuse":
		return fakemodel.Reply{Status: http.StatusBadRequest}
	}
	return ct.Obedient(r) // which also has an answer when it is asked for a summary
}

func flood() string { return strings.Repeat("word ", 600_000) }
