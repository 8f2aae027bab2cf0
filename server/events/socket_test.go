package events_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

type socket struct {
	t    testing.TB
	conn *websocket.Conn
}

func dial(c casttest.Client, path string, header http.Header) (socket, int) {
	conn, response, err := websocket.Dial(c.T.Context(), c.URL+path, &websocket.DialOptions{
		HTTPHeader: header, HTTPClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	})
	if response == nil {
		c.T.Fatal(err)
	}
	if conn != nil {
		conn.SetReadLimit(-1)
		c.T.Cleanup(func() { _ = conn.CloseNow() })
	}
	return socket{c.T, conn}, response.StatusCode
}

// connect opens a socket as a browser would.
func connect(c casttest.Client) socket {
	c.T.Helper()
	s, _ := dial(c, "/ws", http.Header{"Origin": {c.URL}})
	s.send(object{"type": "auth", "token": c.Token})
	s.until("ready")
	return s
}

func (s socket) send(command object) {
	s.t.Helper()
	if err := wsjson.Write(s.t.Context(), s.conn, command); err != nil {
		s.t.Fatal(err)
	}
}

// read returns the events up to one of the type, or up to the socket's end.
func (s socket) read(kind string) (got story, _ error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer cancel()
	for got == nil || got.last().Get("type").Str != kind {
		_, data, err := s.conn.Read(ctx)
		if err != nil {
			return got, err
		}
		got = append(got, gjson.ParseBytes(data))
	}
	return got, nil
}

func (s socket) until(kind string) story {
	s.t.Helper()
	got, err := s.read(kind)
	if err != nil {
		s.t.Fatalf("waiting for %s after %v: %v", kind, got, err)
	}
	return got
}

// closes checks the error that the server sends last, and the code with which it then closes.
func (s socket) closes(status int64, code websocket.StatusCode) {
	s.t.Helper()
	got, err := s.read("never")
	casttest.Equal(s.t, "status", got.first("error").Get("status").Int(), status)
	casttest.Equal(s.t, "close code", websocket.CloseStatus(err), code)
}

func (s story) of(ref string) (own story) {
	for _, e := range s {
		if e.Get("ref").Str == ref {
			own = append(own, e)
		}
	}
	return own
}

func TestASocketCarriesSeveralRuns(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Config: asking, Script: casttest.Obedient})
	s := connect(a.Admin)
	s.send(object{"type": "query", "ref": "approved", "prompt": writeCall})
	approved := s.until("approval")
	s.send(object{"type": "query", "ref": "canceled", "prompt": writeCall})
	canceled := s.until("approval")
	s.send(object{"type": "query", "ref": "plain", "prompt": "Hello"})
	casttest.Equal(t, "a run beside those that wait", s.until("result").of("plain").types(), "start text result")

	s.send(object{"type": "decide", "ref": "decision", "approval": approved.last().Get("approval").Str, "approved": true})
	s.send(object{"type": "cancel", "ref": "cancel", "run": canceled.run()})
	var rest story
	for strings.Count(rest.types(), " result")+strings.Count(rest.types(), "ok") < 4 {
		_, data, err := s.conn.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		rest = append(rest, gjson.ParseBytes(data))
	}
	casttest.Equal(t, "the approved run", rest.of("approved").types(), "decision tool_result text file result")
	casttest.Equal(t, "the canceled run", rest.of("canceled").last().Get("state").Str, "canceled")
	casttest.Equal(t, "answers", rest.of("decision").types()+" "+rest.of("cancel").types(), "ok ok")
}

func TestASocketResumesWhereAStreamStopped(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Config: writer, Script: busy})
	before := readUntil(a.Open(http.MethodPost, "/query", object{"prompt": "Go"}), "tool_use")
	s, _ := dial(a.Client, "/ws", http.Header{"Authorization": {"Bearer " + a.Token}})
	s.send(object{"type": "follow", "run": before.run(), "after": before.last().Get("id").Str})
	after := s.until("result")
	casttest.Equal(t, "events", after.types(), "ready tool_use tool_result tool_result text file file result")
	s.send(object{"type": "follow", "run": before.run(), "after": after.last().Get("id").Str})
	casttest.Equal(t, "after the end", s.until("ok").types(), "ok")
}

func TestABadCommandLeavesTheSocketOpen(t *testing.T) {
	a := casttest.Start(t, casttest.Options{})
	s := connect(a.Client)
	for status, command := range map[string]object{
		`[422,"a"]`: {"ref": "a", "type": "dance"},
		`[422,"b"]`: {"ref": "b", "type": "query", "promt": "Hi"},
		`[404,"c"]`: {"ref": "c", "type": "follow", "run": "none"},
		`[404,"d"]`: {"ref": "d", "type": "cancel", "run": "none"},
		`[403,"e"]`: {"ref": "e", "type": "decide", "approval": "none.1", "approved": true},
	} {
		s.send(command)
		casttest.Equal(t, "refusal", s.until("error").last().Get("[status,ref]").Raw, status)
	}
	s.send(object{"type": "query", "prompt": "Hi"})
	casttest.Equal(t, "answer", s.until("result").text(), "Hello.")
}

func TestAFullSocketCanStillEndItsRuns(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Config: asking, Script: casttest.Obedient})
	for _, command := range []string{"decide", "cancel"} {
		s := connect(a.Admin)
		s.send(object{"type": "query", "prompt": writeCall})
		asked := s.until("approval")
		for range 256 {
			s.send(object{"type": "follow", "run": asked.run()})
		}
		casttest.Equal(t, "the 257th", s.until("error").last().Get("status").Int(), 429)
		s.send(object{"type": command, "run": asked.run(), "approval": asked.last().Get("approval").Str, "approved": false})
		casttest.Lacks(t, command, s.until("ok").types(), "error")
	}
}

func TestWhoMayOpenASocket(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Env: map[string]string{"CAST_PUBLIC_URL": "https://agent.example"}})
	for origin, want := range map[string]int{"https://agent.example": 101, a.URL: 101, "https://other.example": 403, "http://127.0.0.1:1": 403, "null": 403} {
		_, status := dial(a.Client, "/ws", http.Header{"Origin": {origin}, "Authorization": {"Bearer " + a.Token}})
		casttest.Equal(t, origin, status, want)
	}
	for token, want := range map[string]int{casttest.MetricsToken: 403, "wrong": 401} {
		_, status := dial(a.Client, "/ws", http.Header{"Authorization": {"Bearer " + token}})
		casttest.Equal(t, "in a header", status, want)
		s, _ := dial(a.Client, "/ws", nil)
		s.send(object{"type": "auth", "token": token})
		s.closes(int64(want), websocket.StatusPolicyViolation)
	}
	a.As("").Must(401, http.MethodGet, "/ws", nil)

	s, _ := dial(a.Client, "/ws?token="+a.Token+"&access_token="+a.Token, nil)
	s.send(object{"type": "query", "prompt": "Hi"})
	s.closes(401, websocket.StatusPolicyViolation)

	s, _ = dial(a.Client, "/ws", nil)
	s.send(object{"type": "auth", "token": a.Token, "ref": strings.Repeat("a", 5000)})
	s.closes(0, websocket.StatusMessageTooBig)
}

func TestASocketEndsWithItsTokenOrItsServer(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Script: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Wait", Stall: true} }})
	guest, id := mint(a, "guest", "chat")
	s, idle := connect(guest), connect(a.Client)
	s.send(object{"type": "query", "prompt": "Hi"})
	run := s.until("text").run()
	a.Admin.Must(204, http.MethodDelete, "/admin/tokens/"+id, nil)
	s.closes(401, websocket.StatusPolicyViolation)
	casttest.Equal(t, "the run", a.Admin.Task(run).State, "working")

	closed := make(chan struct{})
	go func() {
		defer close(closed)
		idle.closes(503, websocket.StatusGoingAway)
	}()
	a.Stop()
	<-closed
}

func TestAStalledSocketHoldsNobodyUp(t *testing.T) {
	long := strings.Repeat("word ", 20_000)
	a := casttest.Start(t, casttest.Options{Script: fakemodel.Say(long)})
	stalled := connect(a.Client)
	stalled.send(object{"type": "query", "prompt": "Hi", "session": "s"})
	run := stalled.until("start").run()
	for range 100 { // more than the connection's buffers hold
		stalled.send(object{"type": "follow", "run": run})
	}
	s := connect(a.Client)
	s.send(object{"type": "query", "prompt": "Hi", "session": "s"})
	casttest.Equal(t, "the session's next answer", s.until("result").text() == long, true)
}
