package server_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
)

const mib = 1 << 20

// TestLimits sends input past the limits of docs/limits.md to one program with little memory. Each must be refused in
// words that name the limit, and leave the agent serving and as it was.
func TestLimits(t *testing.T) {
	l := startLimited(t)
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	wide := list("{}", 5_000_000)
	huge := text(32*mib + 1)
	const tooDeep, tooWide, tooLarge = "exceeded max depth", "more than 500,000 JSON values", "larger than 32 MiB"

	type limit struct {
		name string
		try  func() string
		want []string
	}
	var limits []limit
	add := func(name string, try func() string, want ...string) { limits = append(limits, limit{name, try, want}) }

	for _, door := range [][2]string{
		{"/", message(`"parts":%s`)},
		{"/a2a/message:send", `{"message":{"role":"ROLE_USER","parts":%s}}`},
		{"/query", `{"prompt":"a","output_schema":%s}`},
		{"/v1/chat/completions", `{"tool_choice":%s}`},
		{"/admin/checks", "\ufeff\u00a0" + `{"scenarios":%s}`},
	} {
		path, form := door[0], door[1]
		add("wide JSON to "+path, l.send("POST", path, form, wide), tooWide)
		add("deep JSON to "+path, l.send("POST", path, strings.Replace(form, `"parts":%s`, `"parts":[{"data":%s}]`, 1), deep), tooDeep)
	}
	for _, path := range []string{"/", "/a2a/message:send", "/query", "/v1/chat/completions", "/mcp", "/admin/edit", "/admin/skills/upload"} {
		add("a large body to "+path, l.send("POST", path, huge), "413", tooLarge)
	}
	const mcpCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask","arguments":{"a":%s}}}`
	add("wide JSON to /mcp", l.send("POST", "/mcp", mcpCall, wide), "413", tooWide)
	add("deep JSON to /mcp", l.send("POST", "/mcp", mcpCall, deep), "400", "-32700")
	add("wide JSON to /ws", l.command(`{"type":"query","output_schema":`+wide+`}`), "413", tooWide)
	add("deep JSON to /ws", l.command(`{"type":"query","output_schema":`+deep+`}`), "422", tooDeep)
	add("a large command to /ws", l.command(huge), "StatusMessageTooBig")
	add("headers", l.send("GET", "/health?"+text(80<<10), ""), "431")
	add("parts", l.send("POST", "/", message(`"parts":%s`), list(`{"text":""}`, 240_000)), "1000 parts")
	add("a session's id", l.send("POST", "/", message(`"parts":[{"text":"a"}],"contextId":"%s"`), text(257)), "256 bytes")
	add("an output schema", l.send("POST", "/query", `{"prompt":"a","output_schema":{"title":"%s"}}`, text(64<<10)), "422", "64 KiB")
	add("a webhook's payload", l.send("POST", "/webhooks/hook", text(mib+1)), "413", "1 MiB")
	add("many mistakes", l.send("POST", "/admin/git/add", `{"paths":%s}`, list("0", 490_000)), "422", `"paths[99]","message":"expected string","fix":"see /openapi.json for what this operation takes"}]`)
	const imports = "/admin/sessions/import"
	add("a large import", l.send("POST", imports, text(64*mib+1)), "413", "64 MiB")
	add("a large turn to import", l.send("POST", imports, `{"messages":[{"role":"user","text":"%s"},{"role":"assistant","text":"%s"}]}`, text(8*mib), text(8*mib)), "413", "16 MiB")
	add("an import in Latin-1", l.send("POST", imports, "{\"topic\":\"caf\xe9\"}"), "422", "UTF-8")
	add("wide JSON to import", l.send("POST", imports, `{"messages":%s}`, wide), "413", "1000000 JSON values")
	add("deep JSON to import", l.send("POST", imports, `{"messages":%s}`, deep), "422", tooDeep)
	add("many messages to import", l.send("POST", imports, `{"messages":%s}`, list("{}", 999_000)), "413", "100000 messages")
	add("many turns to import", l.send("POST", imports, `{"messages":%s}`, list(`{"role":"user"}`, 25_001)), "413", "25000 turns")
	add("many images to import", l.send("POST", imports, `{"messages":[{"role":"user","images":%s}]}`, list(`{"data":"AA=="}`, 499_000)), "413", "16 MiB")
	add("many mistakes in an import", l.send("POST", imports, `{"messages":[{"role":"assistant","calls":%s}]}`, list("{}", 999_000)), "422", "512 calls")
	add("a page", l.send("GET", "/admin/runs?limit=1001", ""), "422", "1000")
	add("a secret", l.send("PUT", "/admin/secrets/A", `{"value":"%s"}`, text(64<<10+1)), "413", "64 KiB")
	add("a note", l.send("POST", "/admin/memory", `{"text":"%s"}`, text(8<<10+1)), "8192")
	add("settings to import", l.send("POST", "/admin/gateway/import", `{"a":%s}`, wide), "413", "2 MiB")
	add("deep settings", l.send("POST", "/admin/gateway/import", "a = "+deep), "422", "TOML")

	for _, file := range []string{"agent.yaml", "mcp/shop.yaml", "tools/t0.yaml", "memory/config.yaml", "tests/a.yaml", "skills/a/SKILL.md"} {
		form := "---\n%s\n---\n"
		add("aliases in "+file, l.send("PUT", "/admin/files/"+file, form, aliases(12)), "422", "4 MiB through its aliases")
		add("nesting in "+file, l.send("PUT", "/admin/files/"+file, form, "x-a:\n "+strings.Repeat("- ", 65)+"b"), "422", "64 levels")
		add("a large "+file, l.send("PUT", "/admin/files/"+file, form, strings.Repeat("\n", 8*mib)), "422", "1 MiB")
	}
	for _, form := range []string{"tests/%d.yaml", "skills/%d/SKILL.md"} {
		files := ct.Object{}
		for i := range 1000 {
			files[fmt.Sprintf(form, i)] = "---\n" + aliases(5) + "turns: [{say: a, stubs: [{tool: read, result: *a5}]}]\n---\n"
		}
		add("aliases across "+form, func() string { return told(l.Admin.Do("POST", "/admin/edit", ct.Object{"files": files})) }, "422", "64 MiB")
	}
	add("a deep patch", l.send("PATCH", "/admin/agent", `{"x-a":%s}`, deep[len(deep)/2-65:len(deep)/2+65]), "422", "64 levels")
	add("a large patch", l.send("PATCH", "/admin/agent", `{"description":"%s"}`, text(mib)), "413", "1 MiB")
	add("a path", l.send("PUT", "/admin/files/"+text(256), "a"), "422", "255 bytes")
	add(".castignore", l.send("PUT", "/admin/files/.castignore", strings.Repeat("a\n", 1001)), "422", "1000 rules")

	// Little follows the place of refusal, or the server would hang up while the rest is being sent.
	oneFile, allFiles, manyFiles := zeros(1, 33), zeros(9, 32), zeros(10_001, 0)
	for _, route := range []string{"POST /admin/import", "PUT /admin/releases/9.0/archive", "POST /admin/skills/upload"} {
		method, path, _ := strings.Cut(route, " ")
		add("a large file in "+path, l.send(method, path, oneFile), "422", tooLarge)
		add("large files in "+path, l.send(method, path, allFiles), "422", "256 MiB")
		add("many files in "+path, l.send(method, path, manyFiles), "422", "10000 files")
	}
	add("a large file in a zip", l.send("POST", "/admin/skills/upload", zipped(1<<30)), "422", tooLarge)
	add("a zip that understates a file", l.send("POST", "/admin/skills/upload", zipped(1)), "422", "damaged")
	add("a backup", l.send("PUT", "/admin/backup?force=true", gzipped(header("cast.db", 512), text(512), header("workspaces/a", 257<<30))), "413", "256 GiB")

	delta := func(delta string) string { return `data: {"choices":[{"delta":` + delta + "}]}\n\n" }
	add("a model's text", l.modelSends("", delta(`{"content":"`+text(mib)+`"}`)), "failed", "16 MiB")
	add("a model's line", l.modelSends("data: ", text(mib)), "failed", "16 MiB")
	add("a model's event", l.modelSends("data: {\"a\":[\n", `data: "`+text(mib)+"\",\n"), "failed", "16 MiB")
	add("a model's stream", l.modelSends("", ": "+text(mib)+"\n"), "failed", "128 MiB")
	add("a model's wide JSON", l.modelSends(`data: {"choices":`+wide+"}\n\n", ""), "failed", "500,000 JSON values")
	add("a model's calls", l.say(strings.Repeat("read {}\n", 513)), "failed", "512 tools")

	add("an MCP server's text", l.serverSends("get_issue_0 {}", `{"content":[{"type":"text","text":"`, text(mib)), "32 MiB")
	add("an MCP server's wide JSON", l.serverSends("get_issue_0 {}", `{"content":`+wide+`}}`, ""), tooWide)
	add("an MCP server's deep JSON", l.serverSends("get_issue_0 {}", `{"content":`+deep+`}}`, ""), tooDeep)
	add("an MCP server's pages", func() string {
		l.fromServer.Store(&flood{start: `{"nextCursor":"%d","resources":[{"uri":"a:b","name":"` + text(mib) + `"}]}}`})
		defer l.fromServer.Store(nil)
		return l.send("GET", "/admin/gateway/resources?server=shop", "")()
	}, "larger than 32 MiB")
	add("an image", func() string {
		l.Send(ct.Message{Text: "Look", Parts: []ct.Object{{"file": ct.Object{"name": "a.png", "bytes": deepPNG(7200)}}}})
		asked := l.Model.Requests()
		return asked[len(asked)-1].LastUser()
	}, "26 megapixels")
	add("a custom tool's response", l.serverSends("t0 {}", "", text(mib)), "10 MiB")

	first := l.Say("Hello")
	revision := l.Admin.Must(200, "GET", "/admin/agent", nil).Get("revision").Str
	for _, c := range limits {
		t.Log(c.name) // for a failure that ends the test
		got := c.try()
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %q is not in: %.500s", c.name, want, got)
			}
		}
		if l.Say("Hello").State != "completed" || l.Admin.Must(200, "GET", "/admin/agent", nil).Get("revision").Str != revision {
			t.Fatalf("%s has harmed the agent", c.name)
		}
	}
	ct.Equal(t, "the first task", l.Task(first.ID).JSON.Raw, first.JSON.Raw)
}

func TestLimitsLeaveRoomForTheLargestImport(t *testing.T) {
	const turn = `{"role":"user","text":"%s"},{"role":"assistant","calls":[{"id":"a","name":"read","arguments":{"a":%s}}]},` +
		`{"role":"tool","call_id":"a"},{"role":"assistant","text":"a"}`
	for _, turns := range []int{4, 25_000} {
		l := startLimited(t)
		all := list(fmt.Sprintf(turn, text(64*mib/turns-250), list("0", 20)), turns)
		ct.Contains(t, "the import", l.send("POST", "/admin/sessions/import", `{"messages":%s}`, all)(), "201", fmt.Sprintf(`"turns":%d`, turns))
		l.Stop()
	}
}

// limited is an agent whose model and tools can be made to answer without end.
type limited struct {
	*ct.Agent
	fromModel, fromServer atomic.Pointer[flood]
}

// flood is an answer that repeats a piece, if it has one, until its reader leaves.
type flood struct{ start, piece string }

func (f *flood) write(w io.Writer) {
	for _, err := io.WriteString(w, f.start); err == nil && f.piece != ""; {
		_, err = io.WriteString(w, f.piece)
	}
}

func startLimited(t *testing.T) *limited {
	l := &limited{}
	shop := mcptest.StartShop(t, mcptest.Catalog(3)...)
	shop.AddResource(&mcp.Resource{Name: "a", URI: "a:b"}, nil)
	tools := proxy(t, shop.URL, func(w http.ResponseWriter, request gjson.Result) bool {
		answer := l.fromServer.Load()
		if answer == nil || !slices.Contains([]string{"", "tools/call", "resources/list"}, request.Get("method").Str) {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":`, request.Get("id").Raw)
		(&flood{strings.Replace(answer.start, "%d", request.Get("id").Raw, 1), answer.piece}).write(w) // a cursor must not repeat
		return true
	})
	l.Agent = ct.Prepare(t, ct.Options{
		Config: "tools: {builtin: [read], mcp: [shop], custom: [tools/t0.yaml]}\nharness: {permissions: {mcp: always-allow}}\n" +
			`webhooks: [{name: hook, secret: "${HOOK}", prompt: a}]`,
		Files:  map[string]string{"mcp/shop.yaml": "url: " + tools, "tools/t0.yaml": "{name: t0, description: a, request: {method: POST, url: '" + tools + "'}}"},
		Env:    map[string]string{"HOOK": "a long secret", "CAST_LOG_LEVEL": "warn", "GOMAXPROCS": "2"}, // each thread's stack counts towards the cap
		Script: ct.Obedient, Binary: true,
	})
	l.Env["OPENROUTER_BASE_URL"] = proxy(t, strings.TrimSuffix(l.Model.URL, "/v1"), func(w http.ResponseWriter, _ gjson.Result) bool {
		answer := l.fromModel.Load()
		if answer != nil {
			answer.write(w)
		}
		return answer != nil
	}) + "/v1"
	l.Start()
	l.LimitMemory(512 * mib)
	return l
}

// proxy passes on each request that answer does not deal with.
func proxy(t *testing.T, to string, answer func(http.ResponseWriter, gjson.Result) bool) string {
	address, _ := url.Parse(to)
	forward := httputil.NewSingleHostReverseProxy(address)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); r.Method != http.MethodPost || !answer(w, gjson.ParseBytes(body)) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func told(r ct.Response) string { return fmt.Sprint(r.Status, " ", r.Body) }

// send waits for the server's word before it sends a body, as curl does, so that a refusal is not lost to a reset.
func (l *limited) send(method, path, body string, fillings ...string) func() string {
	return func() string {
		filled, client := body, l.Admin
		for _, filling := range fillings {
			filled = strings.Replace(filled, "%s", filling, 1)
		}
		client.Transport = &http.Transport{ExpectContinueTimeout: time.Minute, DisableKeepAlives: true}
		return told(client.Do(method, path, filled, "Expect", "100-continue", "Content-Type", "application/json"))
	}
}

func (l *limited) command(command string) func() string {
	return func() string {
		ctx := l.T.Context()
		conn, _, err := websocket.Dial(ctx, l.URL+"/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + l.Token}}}) //nolint:bodyclose // the socket has it
		if err != nil {
			return err.Error()
		}
		defer func() { _ = conn.CloseNow() }()
		_, _, _ = conn.Read(ctx) // ready
		_ = conn.Write(ctx, websocket.MessageText, []byte(command))
		_, answer, err := conn.Read(ctx)
		return fmt.Sprint(string(answer), err)
	}
}

func (l *limited) say(text string) func() string {
	return func() string {
		task := l.Say(text)
		return task.State + " " + task.Status + task.Text
	}
}

func (l *limited) modelSends(start, piece string) func() string {
	return l.flooding(&l.fromModel, flood{start, piece}, "Hello")
}

func (l *limited) serverSends(call, start, piece string) func() string {
	return l.flooding(&l.fromServer, flood{start, piece}, call)
}

func (l *limited) flooding(from *atomic.Pointer[flood], answer flood, text string) func() string {
	return func() string {
		from.Store(&answer)
		defer from.Store(nil)
		return l.say(text)()
	}
}

func text(size int) string { return strings.Repeat("a", size) }

func list(value string, n int) string { return "[" + strings.Repeat(value+",", n-1) + value + "]" }

func message(members string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"role":"user",` + members + `}}}`
}

// aliases is YAML whose every level holds the one before eight times.
func aliases(levels int) string {
	yaml := "x-0: &a0 " + text(32) + "\n"
	for i := range levels {
		yaml += fmt.Sprintf("x-%d: &a%[1]d\n%s", i+1, strings.Repeat(fmt.Sprintf(" - *a%d\n", i), 8))
	}
	return yaml
}

func gzipped(pieces ...string) string {
	var packed strings.Builder
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(zipper, strings.Join(pieces, ""))
	_ = zipper.Close()
	return packed.String()
}

func header(name string, size int64) string {
	var block strings.Builder
	_ = tar.NewWriter(&block).WriteHeader(&tar.Header{Name: name, Size: size, Format: tar.FormatGNU})
	return block.String()
}

// zeros is a tar.gz of files with so many MiB each. It joins gzip streams, so that one MiB is compressed only once.
func zeros(files, size int) string {
	var packed, headers strings.Builder
	content := strings.Repeat(gzipped(string(make([]byte, mib))), size)
	for i := range files {
		if headers.WriteString(header(fmt.Sprint("f", i), int64(size*mib))); size > 0 || i == files-1 {
			packed.WriteString(gzipped(headers.String()) + content)
			headers.Reset()
		}
	}
	return packed.String()
}

// zipped is a zip of a MiB that claims another size.
func zipped(claimed uint64) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	file, _ := archive.CreateRaw(&zip.FileHeader{Name: "SKILL.md", CompressedSize64: mib, UncompressedSize64: claimed})
	_, _ = io.WriteString(file, text(mib))
	_ = archive.Close()
	return packed.String()
}

// deepPNG is the start of a square image with 16 bits a channel.
func deepPNG(side uint32) []byte {
	be := binary.BigEndian
	chunk := append(be.AppendUint32(be.AppendUint32([]byte("IHDR"), side), side), 16, 6, 0, 0, 0)
	return slices.Concat([]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\x0d"), be.AppendUint32(chunk, crc32.ChecksumIEEE(chunk)), []byte("\x00\x00\x00\x02IDAT\x78\x01"))
}
