package providers

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/spec"
)

func TestFailuresAreClassified(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		kind   ErrorKind
		advice string
	}{
		{401, `{"error":{"message":"Incorrect API key provided: key-of-openrouter"}}`, Unauthorized, "OPENROUTER_API_KEY"},
		{400, `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, Unauthorized, "key"},
		{400, `{"code":"Client specified an invalid argument","error":"Incorrect API key provided"}`, Unauthorized, "key"},
		{402, `{}`, NoCredit, "top it up"},
		{429, `{"error":{"code":"insufficient_quota"}}`, NoCredit, "top it up"},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, NoCredit, "top it up"},
		{429, `{"error":{"message":"Quota exceeded for input token count"}}`, RateLimited, "later"},
		{404, `{"error":{"message":"no such thing at 10.0.0.7"}}`, NoModel, "brain.model"},
		{404, `{"error":{"message":"No endpoints found that support tool use."}}`, NoModel, "cannot use tools"},
		{400, `{"error":{"message":"Invalid 'tools': array too long."}}`, Refused, "fewer tools"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"message\":\"Prompt is too long\"}"}}}`, Overflow, "too long"},
		{400, `{"error":{"code":"context_length_exceeded"}}`, Overflow, "too long"},
		{400, `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, Overflow, "too long"},
		{400, `{"error":"This model's maximum prompt length is 8"}`, Overflow, "too long"},
		{500, `{"error":{"message":"no user query found in messages"}}`, Overflow, "too long"},
		{413, `{"error":{"code":"rate_limit_exceeded","message":"Request too large"}}`, Overflow, "too long"},
		{403, `{"error":{"message":"m requires moderation. Your input was flagged"}}`, Filtered, "reword"},
		{400, `{"error":{"type":"invalid_request_error","code":"tool_use_failed"}}`, Unavailable, "later"},
		{400, `{"detail":"no"}`, Refused, "log"},
		{502, `<html>Bad gateway: invalid model at 10.0.0.7</html>`, Unavailable, "later"},
		{529, `{"type":"error","error":{"type":"overloaded_error"}}`, Unavailable, "later"},
		{200, "<!doctype html>\n<p>Welcome</p>", Misconfigured, "OPENROUTER_BASE_URL"},
		{200, `{"error":{"message":"maximum context length is 8 tokens"}}`, Overflow, "too long"},
		{200, `{"object":"error","message":"no","code":400}`, Refused, "log"},
		{200, "[{\n\"error\": {\n\"code\": 400,\n\"message\": \"API key not valid\"}\n}\n]", Unauthorized, "key"},
		{200, hi + `data: {"id":"g","error":{"code":402,"message":"no"},"choices":[{"delta":{},"finish_reason":"error"}]}`, NoCredit, "top it up"},
		{200, `error: {"message":"the request exceeds the available context size"}`, Overflow, "too long"},
		{200, strings.Replace(stopEvent, "stop", "content_filter", 1), Filtered, "reword"},
		{200, stopEvent, Unavailable, "try again"},
	} {
		r, server := serve(t, inTurn(fakemodel.Reply{Status: c.status, Raw: c.body}))
		failure := failureOf(t, modelOf(t, r, Config{Model: defaultModel}))
		equal(t, c.body, failure.Kind, c.kind)
		equal(t, "attempts at "+c.body, len(server.Requests()), map[bool]int{true: 4, false: 1}[c.kind == Unavailable || c.kind == RateLimited])
		if !strings.Contains(failure.Message, c.advice) || strings.Contains(failure.Message, ".0.0.") || strings.Contains(failure.Error(), "key-of") {
			t.Errorf("want %q, and no address or key, in: %v", c.advice, failure)
		}
	}
}

// pipes is a listener with no socket, so that a test's clock can be simulated.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

// timed completes with the default waits, on a simulated clock, and says how long that took.
func timed(t *testing.T, fallbacks []string, handle func(attempt int, w http.ResponseWriter, r *http.Request)) (took time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int32
		listener := make(pipes)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			handle(int(attempts.Add(1)), w, r)
		})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		variables := variablesFor("http://localhost/v1")
		r := NewRegistry(Options{Lookup: func(name string) string { return variables[name] }})
		defer r.Close()
		r.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			listener <- far
			return near, nil
		}
		began := time.Now()
		_, err = modelOf(t, r, Config{Model: defaultModel, Fallbacks: fallbacks}).Complete(t.Context(), []*chat.Message{user("Hi")}, func(Delta) {})
		took = time.Since(began)
		time.Sleep(2 * time.Second) // the bubble then fails if the call has left a goroutine behind
	})
	return took, err
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

func within(t *testing.T, what string, took, least time.Duration) {
	t.Helper()
	if took < least || took > least+500*time.Millisecond {
		t.Errorf("%s took %v, want just over %v", what, took, least)
	}
}

func TestRetriesObeyTheProvidersWait(t *testing.T) {
	for _, c := range []struct {
		header, value, body string
		fallbacks           []string
		wait                time.Duration
		fails               bool
	}{
		{wait: 250 * time.Millisecond},
		{header: "Retry-After", value: "soon", wait: 250 * time.Millisecond},
		{header: "Retry-After", value: "7", wait: 7 * time.Second},
		{header: "Retry-After", value: "1.5", wait: 1500 * time.Millisecond},
		{header: "Retry-After", value: "Sat, 01 Jan 2000 00:00:09 GMT", wait: 9 * time.Second},
		{header: "Retry-After-Ms", value: "2500", wait: 2500 * time.Millisecond},
		{body: `[{"error":{"details":[{"retryDelay": "34s"}]}}]`, wait: 34 * time.Second},
		{body: `{"error":{"message":"Please try again in 6.5s."}}`, wait: 6500 * time.Millisecond},
		{header: "Retry-After", value: "3600", fails: true},
		{header: "Retry-After", value: "30", fallbacks: []string{"xai/grok-4.7"}},
	} {
		took, err := timed(t, c.fallbacks, func(attempt int, w http.ResponseWriter, _ *http.Request) {
			if attempt > 1 {
				flush(w, hi+doneEvent)
				return
			}
			if c.header != "" {
				w.Header().Set(c.header, c.value)
			}
			http.Error(w, c.body, http.StatusTooManyRequests)
		})
		within(t, c.value+c.body, took, c.wait)
		equal(t, "failed", err != nil, c.fails)
	}
}

func TestOnlySilenceTimesOut(t *testing.T) {
	for name, c := range map[string]struct {
		handle func(http.ResponseWriter)
		took   time.Duration
	}{
		"no headers":            {func(http.ResponseWriter) {}, 3 * time.Minute},
		"a stall in the text":   {func(w http.ResponseWriter) { time.Sleep(time.Minute); flush(w, hi) }, 4 * time.Minute},
		"open after the finish": {func(w http.ResponseWriter) { flush(w, hi+stopEvent) }, afterFinish},
		"open after [DONE]":     {func(w http.ResponseWriter) { flush(w, hi+doneEvent) }, 0},
		"slow but steady": {func(w http.ResponseWriter) {
			for _, piece := range []string{hi, ": wait\n\n", hi, doneEvent} {
				time.Sleep(2 * time.Minute)
				flush(w, piece)
			}
		}, 8 * time.Minute},
	} {
		took, err := timed(t, nil, func(attempt int, w http.ResponseWriter, r *http.Request) {
			if attempt > 1 {
				flush(w, hi+doneEvent)
				return
			}
			c.handle(w)
			<-r.Context().Done()
		})
		within(t, name, took, c.took)
		equal(t, name, err, nil)
	}
}

func TestCancelEndsAStalledCall(t *testing.T) {
	r, server := serve(t, inTurn(fakemodel.Reply{Text: "Hi", Stall: true}))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := modelOf(t, r, Config{Model: defaultModel, Fallbacks: []string{"xai/grok-4.7"}}).Complete(ctx, []*chat.Message{user("Hi")}, func(Delta) { cancel() })
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	equal(t, "requests", len(server.Requests()), 1)
	<-server.Requests()[0].Context.Done()
}

func TestFallbacks(t *testing.T) {
	config := Config{Model: defaultModel, Fallbacks: []string{"xai/grok-4.7", "anthropic-api/claude-haiku-5-5"}}
	setUp := func(unset string, primary, others fakemodel.Reply) (Model, *fakemodel.Server) {
		server := fakemodel.Start(t, func(r *fakemodel.Request) fakemodel.Reply {
			if strings.Contains(r.Model, "minimax") {
				return primary
			}
			return others
		})
		variables := variablesFor(server.URL)
		delete(variables, unset)
		return modelOf(t, registryWith(t, variables), config), server
	}
	answer := fakemodel.Reply{Text: "Whole"}

	model, server := setUp("XAI_API_KEY", fakemodel.Reply{Text: "Hal", Cut: true}, answer)
	reply := ask(t, model, user("Hi"))
	equal(t, "who answered", reply.Provider+" "+reply.Model+" "+reply.Message.Text, "anthropic claude-haiku-5-5 Whole")
	equal(t, "requests", len(server.Requests()), 3)
	equal(t, "the fallback's key", server.Requests()[2].Header.Get("X-Api-Key"), "key-of-anthropic-api")

	model, server = setUp("OPENROUTER_API_KEY", answer, answer)
	equal(t, "without a key", failureOf(t, model).Kind, NoKey)
	equal(t, "requests", len(server.Requests()), 0)

	model, _ = setUp("", fakemodel.Reply{Status: 400, Error: "prompt is too long"}, answer)
	equal(t, "on an overflow", failureOf(t, model).Kind, Overflow)

	model, _ = setUp("", fakemodel.Reply{Status: 402}, fakemodel.Reply{Status: 500})
	equal(t, "when all fail", failureOf(t, model).Kind, NoCredit)
}

func TestRefusedPartsAreLeftOut(t *testing.T) {
	square := &chat.Message{Role: chat.User, Text: "Look", Images: []chat.File{redSquare(t)}}
	for _, c := range []struct {
		part, complaint string
		status          int
		// again is how many requests a later call takes.
		again int
	}{
		{`"temperature"`, "Unsupported parameter: 'temperature'", 400, 1},
		{`"stream_options"`, "body.stream_options: Extra inputs are not permitted", 422, 1},
		{`"reasoning_effort":"none"`, "Reasoning is mandatory for this endpoint", 400, 1},
		{`"reasoning_effort"`, "m does not support thinking", 400, 1},
		{`"response_format"`, "This response_format type is unavailable now", 400, 1},
		{`"Hi"},{"role":"user"`, "Conversation roles must alternate user/assistant", 500, 1},
		{`"image_url"`, "No endpoints found that support image input", 404, 2},
		{`"signature"`, "Invalid signature in thinking block", 400, 2},
	} {
		r, server := serve(t, func(r *fakemodel.Request) fakemodel.Reply {
			if len(r.Messages) > 1 && strings.Contains(string(r.Body), c.part) {
				return fakemodel.Reply{Status: c.status, Error: c.complaint}
			}
			return fakemodel.Reply{Thinking: "Hm", Text: "Fine"}
		})
		model := modelOf(t, r, Config{Model: "lab/m", Servers: []spec.Provider{{Name: "lab", BaseURL: server.URL}},
			Temperature: new(0.5), Thinking: "none", OutputSchema: readTool.Schema})
		history := []*chat.Message{user("Hi"), ask(t, model, user("Hi")).Message, user("Hi"), square}
		ask(t, model, history...)
		before := len(server.Requests())
		equal(t, "a request had "+c.part, before > 2, true)
		ask(t, model, history...)
		equal(t, "requests after "+c.complaint, len(server.Requests())-before, c.again)
	}
}

func TestAGatewayToClaudeGetsNoEmptyText(t *testing.T) {
	r, server := serve(t, func(r *fakemodel.Request) fakemodel.Reply {
		if strings.Contains(string(r.Body), `"content":""`) {
			return fakemodel.Reply{Status: 400, Error: "messages: text content blocks must be non-empty"}
		}
		return obedient(r)
	})
	model := modelOf(t, r, Config{Model: "lab/claude-opus-5-5", Servers: []spec.Provider{{Name: "lab", BaseURL: server.URL}}, Tools: testTools})
	says(t, converse(t, model, user(readBoth)), "quince")
}

func TestKeysDoNotFollowRedirects(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("followed, with %v", r.Header) }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	r := registryWith(t, variablesFor(server.URL))
	for _, name := range everyKind {
		equal(t, name, failureOf(t, modelOf(t, r, Config{Model: name})).Kind, Misconfigured)
	}
	for _, listing := range r.List(t.Context(), nil) {
		equal(t, listing.Name+" is live", listing.Live, false)
	}
}

func TestConnectionsAreReused(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Transfer-Encoding", "chunked")
		_, _ = io.WriteString(w, hi+doneEvent)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	model := modelOf(t, registryWith(t, variablesFor(server.URL)), Config{Model: defaultModel})
	for range 20 {
		ask(t, model, user("Hi"))
	}
	if n := connections.Load(); n > 5 { // the transport may drop one that a busy machine is slow to hand back
		t.Errorf("20 calls took %d connections", n)
	}
}
