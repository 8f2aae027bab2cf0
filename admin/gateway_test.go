package admin_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
)

const shopSecret = "shop-secret-0123456789"

// gatewayAgent has a server whose create_issue_0 asks and whose list_issue_0 is denied, and one that is broken.
func gatewayAgent(t *testing.T, binary bool) (*ct.Agent, *mcptest.Shop) {
	shop := mcptest.StartShop(t, mcptest.Catalog(20)...)
	a := ct.Start(t, ct.Options{
		Config: "tools: {mcp: [{server: shop}, {server: broken}]}\n" +
			"harness: {permissions: {mcp: always-allow, create_issue_0: ask, list_issue_0: deny}}\n",
		Files: map[string]string{"mcp/shop.yaml": "url: " + shop.URL, "mcp/broken.yaml": "command: no-such-program"}, Binary: binary,
	})
	return a, shop
}

func callPath(tool string) string {
	return "/admin/gateway/actions/" + url.PathEscape("mcp:shop:"+tool) + "/call"
}

func TestGatewayListsAndSearches(t *testing.T) {
	t.Parallel()
	a, _ := gatewayAgent(t, false)
	get := func(path, value string) string {
		return a.Admin.Must(200, "GET", "/admin/gateway/"+path, nil).Get(value).Raw
	}
	ct.Equal(t, "status", get("status", "[servers,ready,actions,tool_search]"), "[2,1,20,false]")
	ct.Equal(t, "states", get("servers", "items.#.state"), `["ready","failed"]`)
	ct.Equal(t, "a page", get("actions?limit=1&cursor=mcp:shop:list_invoice_0", "[items.0.permission,next]"), `["deny","mcp:shop:list_issue_0"]`)
	ct.Equal(t, "the best", get("search?q=creating+issues", "items.0.[id,permission,schema.properties.issue_id.type]"),
		`["mcp:shop:create_issue_0","ask","string"]`)
	ct.Lacks(t, "a search", get("search?q=list_issue_0&limit=100", "items"), "list_issue_0")
	ct.Equal(t, "one action", get("actions/mcp:shop:get_issue_0", "schema.type"), `"object"`)
	a.Admin.Must(404, "GET", "/admin/gateway/actions?server=other", nil)

	bare := ct.Start(t, ct.Options{})
	for _, path := range []string{"servers", "actions", "search?q=read", "resources", "prompts"} {
		ct.Equal(t, path+" with no servers", bare.Admin.Must(200, "GET", "/admin/gateway/"+path, nil).Get("items").Raw, "[]")
	}
}

func TestGatewayCallsAsTheModelWould(t *testing.T) {
	t.Parallel()
	a, shop := gatewayAgent(t, false)
	a.Admin.Must(204, "PUT", "/admin/secrets/SHOP", ct.Object{"value": shopSecret})
	long := strings.Repeat("x", 100<<10)
	done := a.Admin.Must(200, "POST", callPath("get_issue_0"), `{"arguments":{"n":9007199254740993,"long":"`+long+`"}}`, "Idempotency-Key", "k")
	ct.Equal(t, "the result", done.Get("[state,data.n]").Raw, `["completed",9007199254740993]`)
	ct.Contains(t, "its text", done.Get("text").Str, "get_issue_0 did it", long)
	again := a.Admin.Must(200, "POST", callPath("get_issue_0"), `{"arguments":{"long":"`+long+`","n":9007199254740993}}`, "Idempotency-Key", "k")
	ct.Equal(t, "a repeat is the same call", again.Body == done.Body, true)
	a.Admin.Must(409, "POST", callPath("update_issue_0"), nil, "Idempotency-Key", "k")

	ct.Contains(t, "unfit", a.Admin.Must(422, "POST", callPath("create_issue_0"), `{"arguments":{"issue_id":7}}`).Body, "issue_id")
	a.Admin.Must(422, "POST", callPath("get_issue_0"), `{"arguments":[]}`)
	a.Admin.Must(403, "POST", callPath("list_issue_0"), nil)
	a.Admin.Must(404, "POST", callPath("nothing"), nil)
	broken := a.Admin.Must(503, "POST", "/admin/gateway/actions/mcp:broken:x/call", nil)
	ct.Contains(t, "a broken server", broken.Body, "no-such-program")
	ct.Equal(t, "when to try again", broken.Header.Get("Retry-After"), "1")
	ct.Equal(t, "calls that arrived", shop.Calls.Load(), 1)

	shop.AddTool(&mcp.Tool{Name: "leak/it", InputSchema: ct.Object{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{IsError: true, StructuredContent: ct.Object{"key": shopSecret}}, nil
	})
	var leak ct.Response
	ct.Eventually(t, "the new tool is listed", func() bool { leak = a.Admin.Do("POST", callPath("leak/it"), nil); return leak.Status == 200 })
	ct.Equal(t, "a tool's failure", leak.Get("[state,data.key]").Raw, `["failed","[secret]"]`)
	ct.Lacks(t, "it", leak.Body, shopSecret)

	run := a.Admin.Must(200, "GET", "/admin/runs/"+done.Get("run").Str, nil)
	ct.Equal(t, "the run's steps", run.Get("timeline.#").Int(), 1)
	ct.Equal(t, "sessions", a.Admin.Must(200, "GET", "/admin/sessions", nil).Get("items.#").Int(), 0)
	ct.Contains(t, "a message to its session", a.Admin.RPC("message/send", ct.Message{Text: "hi", Context: run.Get("session").Str}.Params()).Body, "kept for the gateway")
	ct.Equal(t, "requests to the model", len(a.Model.Requests()), 0)
}

func TestGatewayApprovalSurvivesAKillAndIsUsedOnce(t *testing.T) {
	t.Parallel()
	a, shop := gatewayAgent(t, true)
	ask := func() ct.Response {
		return a.Admin.Must(202, "POST", callPath("create_issue_0"), `{"arguments":{"issue_id":"7"}}`)
	}
	decide := func(call ct.Response, approved bool) string {
		a.Admin.Must(200, "POST", "/admin/approvals/"+call.Get("approval").Str, ct.Object{"approved": approved})
		return a.Admin.Must(200, "GET", "/admin/gateway/calls/"+call.Get("run").Str+"?wait=30", nil).Get("state").Str
	}
	first := ask()
	a.Kill()
	a.Start()
	ct.Equal(t, "what waits", a.Admin.Must(200, "GET", "/admin/approvals", nil).Get("items.0.[id,tool,arguments]").Raw,
		fmt.Sprintf(`[%q,"create_issue_0",{"issue_id":"7"}]`, first.Get("approval").Str))
	ct.Equal(t, "approved", decide(first, true), "completed")
	a.Admin.Must(409, "POST", "/admin/approvals/"+first.Get("approval").Str, ct.Object{"approved": true})
	ct.Equal(t, "denied", decide(ask(), false), "denied")

	third := ask()
	a.Admin.Must(200, "PATCH", "/admin/agent", `{"harness":{"permissions":{"create_issue_0":"deny"}}}`)
	ct.Equal(t, "approved after the permission was taken away", decide(third, true), "denied")
	ct.Equal(t, "calls that arrived", shop.Calls.Load(), 1)
	ct.Contains(t, "the audit log", a.Admin.Must(200, "GET", "/admin/audit", nil).Body, "approval.approve", "approval.deny", "create_issue_0")
}

func TestGatewayCallIsNotRepeatedAfterAKill(t *testing.T) {
	t.Parallel()
	a, shop := gatewayAgent(t, true)
	shop.AddTool(&mcp.Tool{Name: "create_issue_0", InputSchema: ct.Object{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		shop.Calls.Add(1)
		<-t.Context().Done()
		return &mcp.CallToolResult{}, nil
	})
	call := a.Admin.Must(202, "POST", callPath("create_issue_0"), nil)
	a.Admin.Must(200, "POST", "/admin/approvals/"+call.Get("approval").Str, ct.Object{"approved": true})
	ct.Eventually(t, "the call arrives", func() bool { return shop.Calls.Load() == 1 })
	a.Kill()
	a.Start()
	ct.Contains(t, "the result", a.Admin.Must(200, "GET", "/admin/gateway/calls/"+call.Get("run").Str+"?wait=30", nil).Body, `"failed"`, "outcome unknown")
	ct.Equal(t, "calls that arrived", shop.Calls.Load(), 1)
}

func TestGatewayResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	a := ct.Start(t, ct.Options{
		Config: "tools: {mcp: [{server: all}, {server: shop}]}\n",
		Files: map[string]string{
			"mcp/all.yaml":  fmt.Sprintf("command: [%q]", mcptest.Program(t, mcptest.Everything)),
			"mcp/shop.yaml": "url: " + mcptest.StartShop(t, mcptest.Catalog(1)...).URL,
		},
	})
	do := func(status int, method, path string, body any) string {
		return a.Admin.Must(status, method, "/admin/gateway/"+path, body).Body
	}
	ct.Contains(t, "resources", do(200, "GET", "resources", nil), `"server":"all"`, `"uri":"embedded:info"`, `"mime_type":"text/plain"`)
	ct.Contains(t, "templates", do(200, "GET", "templates?server=all", nil), `"uri_template":"http://example.com/`)
	ct.Contains(t, "prompts", do(200, "GET", "prompts", nil), `"name":"greet"`)
	read := func(status int, server, uri string) string {
		return do(status, "POST", "resources/read", ct.Object{"server": server, "uri": uri})
	}
	ct.Contains(t, "a resource", read(200, "all", "embedded:info"), "This is the hello example server")
	ct.Contains(t, "an unknown server", read(404, "other", "embedded:info"), "no MCP server named")
	ct.Contains(t, "a prompt", do(200, "POST", "prompts/get", `{"server":"all","name":"greet","arguments":{"name":"Ada"}}`), "Say hi to Ada")
	ct.Contains(t, "an unknown one", do(422, "POST", "prompts/get", `{"server":"all","name":"other"}`), "all refused")

	a.Admin.Must(204, "PUT", "/admin/secrets/WORDS", ct.Object{"value": "hello example"})
	ct.Contains(t, "a resource with a secret", read(200, "all", "embedded:info"), "This is the [secret] server")
}
