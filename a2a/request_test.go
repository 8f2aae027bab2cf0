package a2a_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
)

func send(message string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":` + message + `}}`
}

func TestHandTypedMessages(t *testing.T) {
	agent := reader(t, nil)
	for message, want := range map[string]string{
		`{"role":"user","parts":[{"text":"hi"}]}`:                                               "hi",
		`{"role":"user","parts":[{"type":"text","text":"héllo 世界"}],"metadata":null}`:           "héllo 世界",
		`{"role":"ROLE_USER","message_id":"m","parts":[{"text":"a"},{"data":{"n":1e400}}]}`:     "a\n\n{\"n\":1e400}",
		`{"role":"user","parts":[{"text":"","data":{"n":1}}]}`:                                  `{"n":1}`,
		`{"role":"user","parts":[{"file":{"uri":"https://example.com/a.pdf","name":"a.pdf"}}]}`: "Linked file: a.pdf https://example.com/a.pdf",
	} {
		response := agent.Must(200, "POST", "/", send(message), "Content-Type", "application/x-www-form-urlencoded")
		ct.Equal(t, message, response.Get("result.artifacts.0.parts.0.text").Str, "You began with: "+want)
	}
}

func TestHandTypedRequests(t *testing.T) {
	agent := reader(t, nil)
	saved := agent.Must(200, "POST", "/", "\ufeff"+send(`{"role":"user","parts":[{"text":"hi"}]}`)+"\r\n")
	ct.Equal(t, "a file from Windows", saved.Get("result.status.state").Str, "completed")
	for query, want := range map[string]bool{"include_artifacts=true": true, "includeArtifacts=True": true, "includeArtifacts=false": false} {
		ct.Equal(t, query, agent.Must(200, "GET", "/a2a/tasks?"+query, nil).Get("tasks.0.artifacts").Exists(), want)
	}
	agent.Must(400, "GET", "/a2a/tasks?includeArtifacts=maybe", nil)
}

func TestFilePartsComeBackAsSent(t *testing.T) {
	agent := reader(t, nil)
	task := agent.Send(ct.Message{Parts: []object{
		{"raw": "-_-_\n_w", "filename": "a.bin", "mediaType": "application/x-test"},
		{"file": object{"bytes": "", "name": "empty.txt"}},
	}})
	agent.Restart()
	parts := agent.Task(task.ID).JSON.Get("history.0.parts")
	ct.Equal(t, "file", parts.Get("0.file").Raw, `{"bytes":"+/+//w==","name":"a.bin","mimeType":"application/x-test"}`)
	ct.Equal(t, "empty file", parts.Get("1.file.bytes").Raw, `""`)
}

func TestALargeFileIsNotCopiedOrSentBack(t *testing.T) {
	dbtest.SQLiteOnly(t, "PostgreSQL's driver makes copies of its own")
	const size = 6 << 20
	agent, encoded := reader(t, nil), strings.Repeat("AAAA", size/3)
	agent.Say("hi")
	body := []byte(send(`{"role":"user","parts":[{"file":{"name":"a.bin","bytes":"` + encoded + `"}}]}`))
	var task gjson.Result
	// The body and the file make seven thirds, and under the race detector each is allocated twice.
	if copies := ct.Allocated(func() { task = agent.Must(200, "POST", "/", body).Get("result") }) / size; copies > 4 {
		t.Errorf("the server allocated %d times the file's size", copies)
	}
	ct.Equal(t, "the state", task.Get("status.state").Str, "completed")
	ct.Equal(t, "a history in the answer", task.Get("history").Exists(), false)
	ct.Equal(t, "the file in a later one", agent.Task(task.Get("id").Str).JSON.Get("history.0.parts.0.file.bytes").Str == encoded, true)

	params := ct.Message{Text: strings.Repeat("a", 70_000)}.Params()
	params["configuration"] = object{"historyLength": 2}
	ct.Equal(t, "a history that was asked for", len(agent.TaskCall("message/send", params).JSON.Get("history.0.parts.0.text").Str), 70_000)
}

func TestAListIsCountedOnce(t *testing.T) {
	agent := reader(t, nil)
	for range 3 {
		agent.Say("hi")
	}
	for token, pages := "", 1; ; pages++ {
		page := agent.Must(200, "GET", "/a2a/tasks?pageSize=1&pageToken="+token, nil)
		ct.Equal(t, "the total", page.Get("totalSize").Int(), 3)
		agent.Say("one more")
		if token = page.Get("nextPageToken").Str; token == "" {
			ct.Equal(t, "pages", pages, 3)
			return
		}
	}
}

func TestMalformedRequests(t *testing.T) {
	agent := reader(t, nil)
	done := agent.Say("hi")
	rpc := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
	}
	for body, want := range map[string]int64{
		``:                                    -32700,
		`{"jsonrpc":"2.0",`:                   -32700,
		strings.Repeat("[", 1<<20):            -32600,
		`[]`:                                  -32600,
		`null`:                                -32600,
		`{"id":1,"method":"message/send"}`:    -32600,
		`{"jsonrpc":"2.0","id":1,"method":7}`: -32600,
		`{"jsonrpc":"2.0","id":{},"method":"GetTask"}`: -32600,
		rpc("tasks/send", `{}`):                        -32601,
		rpc("message/send", `[]`):                      -32602,
		rpc("message/send", `{"configuration":{"pushNotificationConfig":{"url":"x"}}}`): -32602,
		send(`{"role":"agent","parts":[{"text":"hi"}]}`):                                -32602,
		send(`{"role":"user","parts":[]}`):                                              -32602,
		send(`{"role":"user","parts":[{"text":" "}]}`):                                  -32602,
		send(`{"role":"user","parts":[{"text":1}]}`):                                    -32602,
		send(`{"role":"user","parts":[{"kind":"text"}]}`):                               -32602,
		send(`{"role":"user","parts":[{"raw":5}]}`):                                     -32602,
		send(`{"role":"user","parts":[{"raw":"%%%"}]}`):                                 -32602,
		send(`{"role":"user","contextId":"a\u0000","parts":[{"text":"hi"}]}`):           -32602,
		send(`{"role":"user","taskId":"none","parts":[{"text":"hi"}]}`):                 -32001,
		send(`{"role":"user","taskId":"` + done.ID + `","parts":[{"text":"hi"}]}`):      -32004,
		rpc("tasks/get", `{}`):                                                          -32602,
		rpc("tasks/get", `{"id":"`+done.ID+`","historyLength":-1}`):                     -32602,
		rpc("ListTasks", `{"pageSize":101}`):                                            -32602,
		rpc("ListTasks", `{"status":"sleepy"}`):                                         -32602,
		rpc("ListTasks", `{"pageToken":"x"}`):                                           -32602,
		rpc("GetExtendedAgentCard", `{}`):                                               -32004,
		rpc("agent/getAuthenticatedExtendedCard", `{}`):                                 -32007,
		send(`{"role":"user","parts":[{"text":"see","file":{"bytes":"aGk="}}]}`):        -32602,
	} {
		response := agent.Must(200, "POST", "/", body)
		if code := response.Get("error.code").Int(); code != want && (len(body) < 1<<20 || code != -32700) {
			t.Errorf("%.100s: got %.300s, want code %d", body, response.Body, want)
		}
		ct.Lacks(t, "the error", response.Body, "Go ", "jsontext", "a2a.")
	}
	ct.Equal(t, "model calls", len(agent.Model.Requests()), 1)
}

func TestVersionsAndIDs(t *testing.T) {
	agent := reader(t, nil)
	for version, want := range map[string]int64{"1.0": 0, "1.0.1": 0, "0.3.0": 0, "0.2": 0, "1.01": -32009, "2.0": -32009} {
		ct.Equal(t, version, agent.RPC("ListTasks", nil, "A2A-Version", version).Get("error.code").Int(), want)
	}
	response := agent.Must(200, "POST", "/", `{"jsonrpc":"2.0","id":9007199254740993,"method":"ListTasks"}`)
	ct.Equal(t, "id", response.Get("id").Raw, "9007199254740993")
	ct.Equal(t, "tasks", response.Get("result.tasks").Raw, "[]")
}

func TestOversizedBodies(t *testing.T) {
	agent := reader(t, nil)
	for name, head := range map[string]string{
		"declared, and never sent": "Content-Length: 40000000\r\n\r\n",
		"chunked":                  "Transfer-Encoding: chunked\r\n\r\n2100000\r\n" + strings.Repeat(" ", 33<<20),
	} {
		conn := must(net.Dial("tcp", strings.TrimPrefix(agent.URL, "http://")))(t)
		go io.WriteString(conn, "POST / HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer "+ct.AuthToken+"\r\n"+head) //nolint:errcheck // the server hangs up
		response := must(http.ReadResponse(bufio.NewReader(conn), nil))(t)
		ct.Equal(t, name, response.StatusCode, 413)
		conn.Close()
	}
}

func TestSessionIDInMetadata(t *testing.T) {
	agent := reader(t, nil)
	ct.Equal(t, "context", agent.Send(ct.Message{Text: "one", Metadata: object{"sessionId": 42}}).Context, "42")
	params := ct.Message{Text: "two"}.Params()
	params["metadata"] = object{"sessionId": "42"}
	ct.Equal(t, "answer", agent.TaskCall("message/send", params).Text, "You began with: one")
}

func TestIdempotency(t *testing.T) {
	agent := reader(t, nil)
	params := ct.Message{Text: "hi"}.Params()
	params["message"].(object)["messageId"] = "pasted"
	if first := agent.TaskCall("message/send", params); first.ID == agent.TaskCall("message/send", params).ID {
		t.Error("a repeated messageId gave the same task")
	}

	var all sync.WaitGroup
	ids := make([]string, 8)
	for i := range ids {
		all.Go(func() { ids[i] = agent.TaskCall("message/send", params, "Idempotency-Key", "k").ID })
	}
	all.Wait()
	agent.Restart()
	again := agent.TaskCall("message/send", params, "Idempotency-Key", "k")
	ct.Equal(t, "ids", fmt.Sprint(ids), "["+strings.TrimSpace(strings.Repeat(again.ID+" ", len(ids)))+"]")
	ct.Equal(t, "answer", again.Text, "You began with: hi")
	ct.Equal(t, "model calls", len(agent.Model.Requests()), 3)

	var last string
	for event := range ct.Events(agent.Open("POST", "/", ct.Call("message/stream", params), "Idempotency-Key", "k")) {
		last = event.Get("result.status.state").Str + " " + event.Get("result.final").Raw
	}
	ct.Equal(t, "a repeated stream's end", last, "completed true")
	if agent.Admin.TaskCall("message/send", params, "Idempotency-Key", "k").ID == again.ID {
		t.Error("two callers share a key")
	}
}

func TestCard(t *testing.T) {
	agent := reader(t, nil)
	card := agent.As("").Must(200, "GET", "/.well-known/agent-card.json", nil, "X-Forwarded-Proto", "https")
	ct.Equal(t, "url", card.Get("url").Str, strings.Replace(agent.URL, "http", "https", 1)+"/")
	agent.As("").Must(304, "GET", "/.well-known/agent.json", nil, "If-None-Match", card.Header.Get("ETag"), "X-Forwarded-Proto", "https")

	agent.Env["CAST_PUBLIC_URL"] = "https://example.com/support/"
	agent.Restart()
	card = agent.Must(200, "GET", "/.well-known/agent.json", nil, "If-None-Match", card.Header.Get("ETag"))
	ct.Equal(t, "REST url", card.Get("supportedInterfaces.2.url").Str, "https://example.com/support/a2a")
}

func TestAQuestionShowsWhatWouldReorderItsText(t *testing.T) {
	agent := ct.Start(t, ct.Options{Config: "tools: {builtin: [write]}\nharness: {permissions: {write: ask}}", Script: ct.Obedient})
	task := agent.Say("write {\"path\":\"a\u202etxt.sh\",\"content\":\"\"}")
	ct.Contains(t, "the question", task.Status, `"a\u202etxt.sh"`)
}
