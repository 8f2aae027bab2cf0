package engine_test

import (
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
)

func TestGaugesFollowApprovalsAndServers(t *testing.T) {
	agent := ct.Start(t, ct.Options{
		Config: "tools: {builtin: [read], mcp: [shop, broken]}\nharness: {permissions: {read: ask}}\n",
		Files:  map[string]string{"mcp/shop.yaml": "url: " + mcptest.StartShop(t).URL, "mcp/broken.yaml": "command: ['false']"},
		Script: ct.Obedient,
	})
	metrics := func() string { return agent.Admin.Must(200, "GET", "/metrics", nil).Body }
	parked := agent.Say(`read {"path":"a"}`)
	ct.Eventually(t, "the run counts as waiting", func() bool { return strings.Contains(metrics(), "\ncast_runs_awaiting_approval 1\n") })
	ct.Contains(t, "the metrics", metrics(), `cast_mcp_server_up{server="shop"} 1`, `cast_mcp_server_up{server="broken"} 0`)

	agent.Admin.Send(ct.Message{Text: "approve", Task: parked.ID})
	agent.Admin.Must(200, "POST", "/admin/gateway/servers/broken/disable", nil)
	ct.Contains(t, "the metrics", metrics(), "\ncast_runs_awaiting_approval 0\n", `server="shop"`)
	ct.Lacks(t, "the metrics", metrics(), `server="broken"`)
}
