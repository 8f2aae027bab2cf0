package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/mcptest"
)

const modern, legacy = "2026-07-28", "2025-11-25"

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Close = true
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func overHTTP(a *ct.Agent, token string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: a.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}
}

func overStdio(a *ct.Agent, token string) mcp.Transport {
	cmd := exec.Command(ct.Program(a.T, "cast"), "mcp", "serve", "--url", a.URL)
	cmd.Env = []string{"CAST_TOKEN=" + token, "HOME=" + a.T.TempDir(), "CAST_KEYCHAIN=off"}
	return &mcp.CommandTransport{Command: cmd}
}

// session is the official SDK's client.
type session struct {
	*mcp.ClientSession
	t        *testing.T
	progress chan string
}

func connect(t *testing.T, transport mcp.Transport, version string) *session {
	t.Helper()
	s := &session{t: t, progress: make(chan string, 100)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, n *mcp.ProgressNotificationClientRequest) { s.progress <- n.Params.Message },
	})
	var err error
	if s.ClientSession, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	ct.Equal(t, "the protocol", s.InitializeResult().ProtocolVersion, version)
	return s
}

func (s *session) json(value any, err error) gjson.Result {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	data, _ := json.Marshal(value)
	return gjson.ParseBytes(data)
}

func (s *session) call(tool, arguments string, values ...any) gjson.Result {
	s.t.Helper()
	return s.json(s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(arguments, values...))}))
}

func (s *session) tools() gjson.Result { return s.json(s.ListTools(s.t.Context(), nil)).Get("tools") }

func shopAgent(t *testing.T) *ct.Agent {
	shop := mcptest.StartShop(t, mcptest.Catalog(120)...)
	shop.AddPrompt(&mcp.Prompt{Name: "greet"}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Hi " + r.Params.Arguments["name"]}}}}, nil
	})
	shop.AddResource(&mcp.Resource{Name: "hours", URI: "shop:hours"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "9 to 5"}}}, nil
	})
	return ct.Start(t, ct.Options{
		Config: "description: Keeps shop.\ntools: {mcp: [{server: shop}]}\nharness: {permissions: {mcp: always-allow, create_issue_0: ask, list_issue_0: deny}}",
		Files:  map[string]string{"mcp/shop.yaml": "url: " + shop.URL}, Script: ct.Obedient,
	})
}

func TestTheOfficialClient(t *testing.T) {
	t.Parallel()
	a := shopAgent(t)
	for name, transport := range map[string]func(*ct.Agent, string) mcp.Transport{"http": overHTTP, "stdio": overStdio} {
		for _, version := range []string{modern, legacy} {
			t.Run(name+" "+version, func(t *testing.T) {
				s := connect(t, transport(a, ct.AdminToken), version)
				ct.Equal(t, "tools", s.tools().Get("#").Int(), 14)
				asks(t, a, s)
				usesTheGateway(t, a, s)
				if _, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "nothing"}); err == nil {
					t.Error("an unknown tool is no error")
				}
			})
		}
	}
}

func approve(a *ct.Agent, id string) {
	a.Admin.Must(200, "POST", "/admin/approvals/"+id, ct.Object{"approved": true})
}

func asks(t *testing.T, a *ct.Agent, s *session) {
	ct.Equal(t, "what ask is for", s.tools().Get(`#(name=="ask").description`).Str, "Ask the agent tester. Keeps shop.")
	params := &mcp.CallToolParams{Name: "ask", Arguments: ct.Object{"message": `call_tool {"name":"get_issue_0"}`}}
	params.SetProgressToken("p")
	first := s.json(s.CallTool(t.Context(), params))
	conversation := first.Get("structuredContent.conversation").Str
	ct.Contains(t, "the answer", first.Get("content.0.text").Str, "get_issue_0 did it", conversation)
	ct.Equal(t, "progress", <-s.progress+", "+<-s.progress, "Working, Calling get_issue_0")

	waiting := s.call("ask", `{"message":"create_issue_0 {}","conversation":%q}`, conversation).Get("structuredContent")
	ct.Equal(t, "the second turn", waiting.Get("[conversation,state]").Raw, fmt.Sprintf(`[%q,"input-required"]`, conversation))
	approve(a, waiting.Get("approvals.0").Str)
	ct.Contains(t, "after the approval", s.call("wait", `{"run":%q}`, waiting.Get("run").Str).Raw, "create_issue_0 did it")
	ct.Contains(t, "an empty message", s.call("ask", `{"message":" "}`).Raw, `"isError":true`, "the message is empty")
}

func usesTheGateway(t *testing.T, a *ct.Agent, s *session) {
	for _, c := range []struct{ tool, arguments, path, want string }{
		{"status", `null`, "actions", `120`},
		{"list_servers", `{}`, "items.0.state", `"ready"`},
		{"list_actions", `{}`, "[items.#,next]", `[100,"mcp:shop:search_event_0"]`},
		{"list_actions", `{"cursor":"mcp:shop:search_event_0"}`, "[items.#,next]", `[20]`},
		{"search_actions", `{"q":"get order"}`, "items.0.[id,schema.type]", `["mcp:shop:get_order_0","object"]`},
		{"call_action", `{"id":"mcp:shop:get_order_0","arguments":{"order_id":"7"}}`, "[state,data]", `["completed",{"order_id":"7"}]`},
		{"call_action", `{"id":"mcp:shop:list_issue_0"}`, "state", `"denied"`},
		{"list_resources", `{}`, "items.0.uri", `"shop:hours"`},
		{"read_resource", `{"server":"shop","uri":"shop:hours"}`, "contents.0.text", `"9 to 5"`},
		{"list_prompts", `{"server":"shop"}`, "items.0.name", `"greet"`},
		{"get_prompt", `{"server":"shop","name":"greet","arguments":{"name":"Ada"}}`, "messages.0.content.text", `"Hi Ada"`},
	} {
		ct.Equal(t, c.tool, s.call("gateway_"+c.tool, "%s", c.arguments).Get("structuredContent."+c.path).Raw, c.want)
	}
	ct.Contains(t, "a large number", s.call("gateway_call_action", `{"id":"mcp:shop:get_order_0","arguments":{"n":9007199254740993}}`).Get("content.0.text").Str, "9007199254740993")
	ct.Contains(t, "unfit arguments", s.call("gateway_call_action", `{"id":"mcp:shop:get_order_0","arguments":{"order_id":7}}`).Raw, `"isError":true`, "order_id")
	waiting := s.call("gateway_call_action", `{"id":"mcp:shop:create_issue_0"}`).Get("structuredContent")
	approve(a, waiting.Get("approval").Str)
	ct.Contains(t, "after the approval", s.call("wait", `{"run":%q}`, waiting.Get("run").Str).Raw, "create_issue_0 did it")
}

func TestScopesDecideWhatIsOffered(t *testing.T) {
	t.Parallel()
	a := ct.Start(t, ct.Options{})
	reader := a.Admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": "reader", "scopes": []string{"chat", "read"}}).Get("token").Str
	owner, other := connect(t, overHTTP(a, ct.AuthToken), modern), connect(t, overHTTP(a, reader), legacy)
	ct.Equal(t, "for chat", owner.tools().Get("#.name").Raw, `["ask","wait"]`)
	ct.Equal(t, "with read", other.tools().Get("#").Int(), 9)
	if _, err := other.CallTool(t.Context(), &mcp.CallToolParams{Name: "gateway_call_action", Arguments: ct.Object{"id": "mcp:a:b"}}); err == nil {
		t.Error("a tool that is not offered can be called")
	}
	own := owner.call("ask", `{"message":"hi"}`).Get("structuredContent")
	ct.Contains(t, "another's conversation", other.call("ask", `{"message":"hi","conversation":%q}`, own.Get("conversation").Str).Raw, `"isError":true`)
	a.Must(403, "POST", "/mcp", ct.Call("tools/list", nil), "Origin", "https://elsewhere.example")
	a.Must(405, "GET", "/mcp", nil)
}

func TestOneCallerCannotCancelAnothersRequest(t *testing.T) {
	t.Parallel()
	var a *ct.Agent
	a = ct.Start(t, ct.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		a.Admin.Do("POST", "/mcp", ct.Object{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": ct.Object{"requestId": 1}})
		a.Admin.Do("POST", "/mcp", `{"jsonrpc": "2.0", "method": "notifications/cance\u006Cled", "params": {"requestId": 1}}`)
		return fakemodel.Reply{Text: "Still here."}
	}})
	answer := a.Must(200, "POST", "/mcp", ct.Call("tools/call", ct.Object{"name": "ask", "arguments": ct.Object{"message": "hi"}}))
	ct.Equal(t, "the answer", answer.Get("result.structuredContent.text").Str, "Still here.")
}
