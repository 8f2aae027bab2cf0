package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/browsertest"
	ct "github.com/cast-runtime/cast/internal/casttest"
)

// message is what a user sends. Each door's act approves what asks, and returns the answer and the text of any
// file that the run has made.
type message struct {
	text, session string
	attachment    []byte
	// streamed asks for a stream, at a door that gives the choice.
	streamed bool
	// asks says that the run will ask for an approval, and makes how many files it will make.
	asks  bool
	makes int
}

const attachedName = "data.bin"

// sending has the way of each door that can carry the message.
func sending(m message) ways {
	all := ways{}
	for d, chat := range map[door]func(*server, message) act{
		rpc: chatRPC, rest: chatREST, api: chatQuery, socket: chatSocket, openAI: chatOpenAI,
		mcp: chatMCP, cli: chatCLI, console: chatConsole, goSDK: chatGo, tsSDK: chatTS,
	} {
		all[d] = func(s *server) act { return chat(s, m) }
	}
	if m.attachment != nil || m.asks || m.makes > 0 {
		delete(all, mcp)
	}
	if m.makes > 0 {
		delete(all, openAI)
	}
	if m.makes > 1 {
		delete(all, console) // it takes a click for each
	}
	return all
}

func chatRPC(s *server, m message) act {
	return chatA2A(s, m, "result.", func(params ct.Object) (string, any) {
		if m.streamed {
			return "/", ct.Call("SendStreamingMessage", params)
		}
		return "/", ct.Call("SendMessage", params)
	})
}

func chatREST(s *server, m message) act {
	return chatA2A(s, m, "", func(params ct.Object) (string, any) {
		if m.streamed {
			return "/a2a/message:stream", params
		}
		return "/a2a/message:send", params
	})
}

// chatA2A speaks version 1.0. A binding frames the parameters, and has its results under root.
func chatA2A(s *server, m message, root string, frame func(params ct.Object) (path string, body any)) act {
	sent := ct.Message{Text: m.text, Context: m.session}
	if m.attachment != nil {
		sent.Parts = []ct.Object{{"filename": attachedName, "raw": m.attachment}}
	}
	path, body := frame(sent.Params())
	data := encode(body)
	return func() string {
		var told strings.Builder
		if m.streamed {
			for event := range ct.Events(s.Open("POST", path, data)) {
				told.WriteString(event.Get(root + "artifactUpdate.artifact.parts.0.text").Str)
			}
			return told.String()
		}
		task := s.Must(200, "POST", path, data).Get(root + "task")
		if m.asks {
			path, body := frame(ct.Message{Text: "approve", Task: task.Get("id").Str}.Params())
			task = s.Must(200, "POST", path, body).Get(root + "task")
		}
		for _, part := range task.Get("artifacts.#.parts|@flatten").Array() {
			file, err := base64.StdEncoding.DecodeString(part.Get("raw").Str)
			s.t.check(err)
			told.WriteString(part.Get("text").Str)
			told.Write(file)
		}
		return told.String()
	}
}

func (m message) query() client.Query {
	q := client.Query{Prompt: m.text, Session: m.session}
	if m.attachment != nil {
		q.Files = []client.Upload{{Name: attachedName, Data: m.attachment}}
	}
	return q
}

// hear takes one event of /query or /ws.
func (s *server) hear(event gjson.Result, told *strings.Builder, approve func(id string)) {
	switch event.Get("type").Str {
	case "text":
		told.WriteString(event.Get("text").Str)
	case "approval":
		approve(event.Get("approval").Str)
	case "file":
		told.WriteString(s.Must(200, "GET", event.Get("file.url").Str, nil).Body)
	case "error":
		s.t.Fatal(event.Raw)
	}
}

func chatQuery(s *server, m message) act {
	data := encode(m.query())
	return func() string {
		var told strings.Builder
		for event := range ct.Events(s.Open("POST", "/query", data)) {
			s.hear(event, &told, func(id string) { s.Must(204, "POST", "/approvals/"+id, ct.Object{"approved": true}) })
		}
		return told.String()
	}
}

func chatSocket(s *server, m message) act {
	ctx := s.t.Context()
	conn, _, err := websocket.Dial(ctx, s.URL+"/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + s.Token}}})
	s.t.check(err)
	s.t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	send := func(command []byte) { s.t.check(conn.Write(ctx, websocket.MessageText, command)) }
	query := encode(struct {
		Type string `json:"type"`
		client.Query
	}{"query", m.query()})
	return func() string {
		var told strings.Builder
		for send(query); ; {
			_, data, err := conn.Read(ctx)
			s.t.check(err)
			event := gjson.ParseBytes(data)
			if event.Get("type").Str == "result" {
				return told.String()
			}
			s.hear(event, &told, func(id string) { send(encode(ct.Object{"type": "decide", "approval": id, "approved": true})) })
		}
	}
}

// chatOpenAI has no id for a conversation: it sends the world's history, and adds to that.
func chatOpenAI(s *server, m message) act {
	var content any = m.text
	if m.attachment != nil {
		content = []ct.Object{{"type": "text", "text": m.text}, {"type": "file", "file": ct.Object{"filename": attachedName, "file_data": m.attachment}}}
	}
	history := new([]ct.Object)
	if m.session != "" {
		history = &s.world.history
	}
	request := func(content any) []byte {
		*history = append(*history, ct.Object{"role": "user", "content": content})
		return encode(ct.Object{"messages": *history, "stream": m.streamed})
	}
	complete := func(data []byte) string {
		var told strings.Builder
		if m.streamed {
			for event := range ct.Events(s.Open("POST", "/v1/chat/completions", data)) {
				told.WriteString(event.Get("choices.0.delta.content").Str)
			}
		} else {
			told.WriteString(s.Must(200, "POST", "/v1/chat/completions", data).Get("choices.0.message.content").Str)
		}
		*history = append(*history, ct.Object{"role": "assistant", "content": told.String()})
		return told.String()
	}
	data := request(content)
	return func() string {
		told := complete(data)
		if m.asks {
			return complete(request("approve"))
		}
		return told
	}
}

func chatMCP(s *server, m message) act {
	ask := byMCP("ask", ct.Object{"message": m.text, "conversation": m.session})(s)
	return func() string { return gjson.Get(ask(), "result.structuredContent.text").Str }
}

// folder has the message's attachment as a file, and is where a file that the run makes is saved.
func (s *server) folder(m message) string {
	dir := s.t.TempDir()
	s.t.check(os.WriteFile(filepath.Join(dir, attachedName), m.attachment, 0o644))
	return dir
}

func chatCLI(s *server, m message) act {
	dir, args := s.folder(m), []string{"run", "--out", ".", "--approve", "bash"}
	if m.session != "" {
		args = append(args, "--session", m.session)
	}
	if m.attachment != nil {
		args = append(args, "--file", attachedName)
	}
	run := s.cast(dir, m.text, args...)
	return func() string { return run() + s.madeIn(dir) }
}

// madeIn is the text of the files that have been saved in a folder.
func (s *server) madeIn(dir string) string {
	paths, _ := filepath.Glob(filepath.Join(dir, "made-*.txt")) // the pattern is valid
	var made strings.Builder
	for _, path := range paths {
		data, err := os.ReadFile(path)
		s.t.check(err)
		made.Write(data)
	}
	return made.String()
}

// chatConsole times from the press of Enter.
func chatConsole(s *server, m message) act {
	dir, tab := s.folder(m), browsertest.SignedIn(s.Client, "chat/"+m.session)
	_, err := chromedp.CallBrowser(tab.Context, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	s.t.check(err)
	if m.attachment != nil {
		tab.Do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{filepath.Join(dir, attachedName)}))
		tab.See(".chip", attachedName)
	}
	tab.Eval(`(e => (e.focus(), e.value = %s, e.oninput()))(document.querySelector(".composer textarea"))`, encode(m.text))
	turn := fmt.Sprintf(".turn:nth-child(%s)", tab.Eval(`document.querySelectorAll(".turn").length + 1`))
	return func() string {
		tab.Do(chromedp.KeyEvent(kb.Enter))
		if m.asks {
			tab.ClickIn(".approval", "Approve")
		}
		tab.See(turn+" .reply footer", "")
		var made string
		if m.makes > 0 {
			tab.Eval(`document.querySelector(".reply button.file").click()`)
			ct.Eventually(s.t, "the file is saved", func() bool {
				made = s.madeIn(dir)
				return made != ""
			})
		}
		return tab.Text(turn+" .markdown") + made
	}
}

func chatGo(s *server, m message) act {
	ctx, c := s.t.Context(), s.sdk()
	return func() string {
		var told strings.Builder
		for event, err := range c.Query(ctx, m.query()) {
			switch s.t.check(err); event.Type {
			case client.EventText:
				told.WriteString(event.Text)
			case client.EventApproval:
				s.t.check(c.Decide(ctx, event.Approval, true, ""))
			case client.EventFile:
				s.t.check(c.Download(ctx, *event.File, &told))
			}
		}
		return told.String()
	}
}

func chatTS(s *server, m message) act {
	dir := s.folder(m)
	ct.WriteFiles(s.t, dir, map[string]string{"prompt": m.text})
	return s.node(fmt.Sprintf(`
		const data = readFileSync(%q);
		const query = { prompt: readFileSync(%q, "utf8"), session: %q, files: data.length ? [{ name: %q, data }] : [] };`,
		filepath.Join(dir, attachedName), filepath.Join(dir, "prompt"), m.session, attachedName), `
		let told = "";
		for await (const event of client.query(query)) {
			if (event.type === "text") told += event.text;
			if (event.type === "approval") await client.decide(event.approval, { approved: true });
			if (event.type === "file") told += await (await client.download(event.file)).text();
		}
		return told;`)
}
