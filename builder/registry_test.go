package builder_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
)

func TestAnInstallWaitsForAnApprovalAndTakesNoSecret(t *testing.T) {
	registry, remote, o := mcptest.StartRegistry(t), httptest.NewServer(mcptest.Remote()), options("", nil)
	t.Cleanup(remote.Close)
	registry.Publish("com.acme/docs", "1.0.0", "active",
		`"remotes": [{"type": "streamable-http", "url": "`+remote.URL+`", "headers": [{"name": "X-Key", "isSecret": true, "isRequired": true}]}]`)
	o.Env["CAST_MCP_REGISTRY_URL"], o.Env["CAST_ALLOW_NETWORKS"] = registry.URL, "127.0.0.1"
	a := casttest.Start(t, o)
	casttest.Contains(t, "the search", tell(t, a, call("search_registry", object{"q": "docs"})).results, "com.acme/docs")
	casttest.Contains(t, "the refusal", tell(t, a, call("plan_install", object{"name": "com.acme/docs", "values": object{"X-Key": "k"}})).results, "is secret")

	_, plan, _ := strings.Cut(tell(t, a, call("plan_install", object{"name": "com.acme/docs"})).results, "\n")
	waiting := tell(t, a, call("install_server", object{"summary": "Add docs", "name": "com.acme/docs", "plan": gjson.Get(plan, "id").Str}))
	casttest.Contains(t, "the question", waiting.get("reason"), "calls "+remote.URL, "${MCP_DOCS_X_KEY}")
	casttest.Equal(t, "the servers meanwhile", head(a, "config.tools.mcp"), "")
	casttest.Contains(t, "the account", decide(t, a, waiting, true).get("reason"), "Applied: Add docs", "mcp/docs.yaml")
	casttest.Equal(t, "its level", head(a, "config.harness.permissions.mcp:docs"), "deny")
}

func TestTheLogSaysWhyTheRegistryFailed(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(registry.Close)
	o := options("", nil)
	o.Env["CAST_MCP_REGISTRY_URL"] = registry.URL
	a := casttest.Start(t, o)
	results := tell(t, a, call("search_registry", object{"q": "docs"})).results
	casttest.Contains(t, "what the model is told", results, "cannot be reached")
	casttest.Lacks(t, "what the model is told", results, registry.URL)
	casttest.Contains(t, "the log", a.Admin.Must(200, "GET", "/admin/logs", nil).Body, registry.URL)
}
