package soak

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/cast-runtime/cast/client"
	ct "github.com/cast-runtime/cast/internal/casttest"
)

// visitors make about 30 runs a second between them.
var visitors = []visitor{
	{name: "A2A", clients: 3, every: time.Second, visit: chat},
	{name: "A2A stream", clients: 2, every: time.Second, visit: streamTask},
	{name: "socket", clients: 1, every: time.Second, visit: talkOnSocket},
	{name: "OpenAI", clients: 1, every: time.Second, visit: complete},
	{name: "MCP door", clients: 1, every: time.Second, visit: askOverMCP},
	{name: "long session", clients: 4, every: time.Second, visit: goOn},
	{name: "files", clients: 1, every: time.Second, visit: useFiles},
	{name: "command", clients: 1, every: 2 * time.Second, visit: runCommand},
	{name: "MCP tools", clients: 1, every: time.Second, visit: useMCP},
	{name: "sub-agent", clients: 1, every: time.Second, visit: delegate},
	{name: "approval", clients: 1, every: time.Second, visit: decide},
	{name: "cancel", clients: 1, every: time.Second, visit: cancel},
	{name: "edit and undo", clients: 1, every: 4 * time.Second, visit: editAndUndo},
	{name: "operator", clients: 1, every: 2 * time.Second, visit: lookAround},

	{name: "model fails once", clients: 2, every: 2 * time.Second, visit: meetFault},
	{name: "model fails", clients: 1, every: 4 * time.Second, visit: meetFailure},
	{name: "model stalls", clients: 1, every: 2 * time.Second, visit: timeOut},
	{name: "model falls silent", clients: 1, every: 190 * time.Second, visit: outwaitSilence, slow: true},
	// A server that lives less than a minute is restarted ever more slowly, which would hold up the other visits.
	{name: "local MCP server dies", clients: 1, every: 70 * time.Second, visit: killMCP},
	{name: "remote MCP server dies", clients: 1, every: 70 * time.Second, visit: cutMCP, slow: true},
	{name: "client vanishes", clients: 2, every: time.Second, visit: vanish},
	{name: "client gives up sending", clients: 1, every: time.Second, visit: sendHalf},
	{name: "client is slow", clients: 2, every: 3 * time.Second, visit: readSlowly, slow: true},
	{name: "client never reads", clients: 1, every: 100 * time.Second, visit: neverRead, slow: true},
}

// chat takes two turns, after which the server keeps a session in memory for as long as it has room.
func chat(g *guest) {
	var task ct.Task
	for words := range 2 {
		text := g.message("say", 20+words)
		task = g.web.Send(ct.Message{Text: text, Context: task.Context})
		g.answered(task.ID, task.State, task.Text, text)
	}
}

func streamTask(g *guest) {
	text := g.message("drip", 20)
	var id string
	for e := range ct.Events(g.web.Open(http.MethodPost, "/", ct.Call("message/stream", ct.Message{Text: text}.Params()))) {
		if id == "" {
			id = e.Get("result.id").Str
		}
	}
	task := g.web.Task(id)
	g.answered(id, task.State, task.Text, text)
}

// talkOnSocket has one run answered, and drops the socket in the middle of the next.
func talkOnSocket(g *guest) {
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, g.URL+"/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + ct.AuthToken}}})
	g.must(err)
	defer func() { _ = socket.CloseNow() }()
	text := g.message("drip", 10)
	for _, until := range []string{"result", "text"} {
		g.must(wsjson.Write(ctx, socket, ct.Object{"type": "query", "prompt": text}))
		var e struct{ Type, Run string }
		for e.Type != until {
			g.must(wsjson.Read(ctx, socket, &e))
		}
		g.ledger.record(e.Run, answers(text))
	}
}

// complete takes two turns, sending the history again as OpenAI's clients do.
func complete(g *guest) {
	var history []ct.Object
	for words := range 2 {
		text := g.message("say", 20+words)
		history = append(history, ct.Object{"role": "user", "content": text})
		reply := g.web.Must(http.StatusOK, http.MethodPost, "/v1/chat/completions", ct.Object{"messages": history})
		g.answered(strings.TrimPrefix(reply.Get("id").Str, "chatcmpl-"), "completed", reply.Get("choices.0.message.content").Str, text)
		history = append(history, ct.Object{"role": "assistant", "content": text})
	}
}

func askOverMCP(g *guest) {
	text := g.message("say", 20)
	call := ct.Call("tools/call", ct.Object{"name": "ask", "arguments": ct.Object{"message": text}})
	result := g.web.Must(http.StatusOK, http.MethodPost, "/mcp", call, "Accept", "application/json, text/event-stream").Get("result")
	g.answered(result.Get("structuredContent.run").Str, result.Get("structuredContent.state").Str, result.Get("content.0.text").Str, text)
}

// goOn adds a turn to a session that lasts as long as the load.
func goOn(g *guest) {
	text := g.message("say", 100)
	g.query(client.Query{Prompt: text, Session: g.t.Name()}, answers(text), nil)
}

func useFiles(g *guest) {
	text := g.message("note", 20)
	written := g.query(client.Query{Prompt: fmt.Sprintf(`write {"path": "a.txt", "content": %q}`, text)}, answers("a.txt"), nil)
	g.query(client.Query{Prompt: `read {"path": "a.txt"}`, Session: written.Session}, answers(text), nil)
}

// runCommand leaves a process behind, which the server has to end.
func runCommand(g *guest) {
	g.query(client.Query{Prompt: `bash {"command": "sleep 600 >/dev/null 2>&1 & echo $((6 * 7))"}`}, answers("42"), nil)
}

// useMCP takes any result, since the servers may be dying.
func useMCP(g *guest) {
	g.query(client.Query{Prompt: "greet {\"name\": \"Ada\"}\nwhoami {}"}, answers(""), nil)
}

func delegate(g *guest) {
	text := g.message("say", 20)
	g.query(client.Query{Prompt: fmt.Sprintf(`helper {"task": %q}`, text)}, answers(text), nil)
}

func decide(g *guest) {
	approved := oneOf(g, true, false)
	q := client.Query{Prompt: `glob {"pattern": "**/*.txt"}`, Files: []client.Upload{{Name: "found.txt", Text: "here"}}}
	g.query(q, answers(oneOf(g, "found.txt", "not today")), func(e client.Event) bool {
		if e.Type == client.EventApproval {
			g.must(g.api.Decide(g.t.Context(), e.Approval, approved, "not today"))
		}
		return true
	})
}

// cancel stops a run in a model call, in a command, or while it waits for an approval.
func cancel(g *guest) {
	prompt := oneOf(g, "stall now", `bash {"command": "sleep 600"}`, `glob {"pattern": "*"}`)
	at, sent := oneOf(g, client.EventText, client.EventToolUse, client.EventApproval), false
	g.query(client.Query{Prompt: prompt}, isCanceled, func(e client.Event) bool {
		if e.Type == at && !sent {
			sent = true
			g.must(g.api.Cancel(g.t.Context(), e.Run))
		}
		return true
	})
}

// editAndUndo makes a revision that has not been seen before. Every third one restarts an MCP server.
func editAndUndo(g *guest) {
	path, content := "instructions.md", g.message("Remember", 200)
	if g.visits%3 == 2 {
		path, content = "mcp/local.yaml", fmt.Sprintf("%senv: {EDIT: '%d'}\n", g.localMCP, g.visits)
	}
	_, err := g.api.PutFile(g.t.Context(), path, strings.NewReader(content), nil)
	g.must(err)
	useMCP(g)
	_, err = g.api.Undo(g.t.Context(), client.StepsRequest{}, nil)
	g.must(err)
}

// lookAround asks for what an open console does, and deletes a session of its own.
func lookAround(g *guest) {
	for _, path := range []string{"/runs", "/sessions", "/approvals", "/activity?step=10&steps=6", "/logs", "/snapshots"} {
		g.web.Must(http.StatusOK, http.MethodGet, "/admin"+path, nil)
	}
	g.must(g.api.DeleteSession(g.t.Context(), g.web.Say(g.message("say", 20)).Context))
}
