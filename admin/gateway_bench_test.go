package admin_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cast-runtime/cast/client"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
)

// BenchmarkGateway calls one server on stdio in three ways: bare, through the least that a durable gateway could
// be, and through Cast. The status is what any request costs.
func BenchmarkGateway(b *testing.B) {
	program := mcptest.Program(b, mcptest.Everything)
	a := ct.Start(b, ct.Options{
		Config: "tools: {mcp: [{server: it}, {server: shop}]}\nharness: {permissions: {mcp: always-allow}}",
		Files: map[string]string{
			"mcp/it.yaml":   fmt.Sprintf("command: [%q]", program),
			"mcp/shop.yaml": "url: " + mcptest.StartShop(b, mcptest.Catalog(5000)...).URL,
		},
		Env: map[string]string{"CAST_LOG_LEVEL": "warn"}, Binary: true,
	})
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	defer transport.CloseIdleConnections()
	c := &client.Client{URL: a.URL, Token: ct.AdminToken, Transport: transport}
	call, bare := greetThrough(c), mcptest.BareGreeter(b)
	search := func(b *testing.B) {
		if found, err := c.SearchActions(b.Context(), &client.SearchActionsOptions{Q: "create issue"}); len(found.Items) != 10 {
			b.Error(found, err)
		}
	}
	search(b)
	b.Run("status", withMedian(func(b *testing.B) { _, _ = c.GetGatewayStatus(b.Context()) }))
	b.Run("search", withMedian(search))
	b.Run("bare", withMedian(func(b *testing.B) { bare(b) }))
	b.Run("floor", withMedian(greetThrough(&client.Client{URL: startFloor(b, bare), Transport: transport})))
	b.Run("call", withMedian(call))
	b.Run("calls at once", func(b *testing.B) {
		b.SetParallelism(8)
		b.RunParallel(func(calls *testing.PB) {
			for calls.Next() {
				call(b)
			}
		})
	})
}

func greetThrough(c *client.Client) func(*testing.B) {
	return func(b *testing.B) {
		result, err := c.CallAction(b.Context(), "mcp:it:greet", client.CallRequest{Arguments: client.JSON(`{"name":"Ada"}`)}, nil)
		if result.Text != "Hi Ada" {
			b.Error(result, err)
		}
	}
}

// startFloor serves a relay that syncs the request before the call and the result after it, and does nothing
// else. It overwrites one block of its file, which is the cheapest write that a disk takes.
func startFloor(b *testing.B, greet func(testing.TB) []byte) (url string) {
	journal, err := os.Create(filepath.Join(b.TempDir(), "journal"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = journal.Close() })
	store := func(data []byte) {
		if _, err := journal.WriteAt(data, 0); errors.Join(err, journal.Sync()) != nil {
			b.Error("the journal cannot be written")
		}
	}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		store(request)
		store(greet(b))
		_, _ = io.WriteString(w, `{"text":"Hi Ada"}`)
	}))
	b.Cleanup(relay.Close)
	return relay.URL
}

// withMedian also reports the middle time, which other work on the machine disturbs less than the mean.
func withMedian(once func(*testing.B)) func(*testing.B) {
	return func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			began := time.Now()
			once(b)
			times = append(times, time.Since(began))
		}
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2]), "median-ns/op")
	}
}
