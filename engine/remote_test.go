package engine_test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// startPair starts an agent, and one that has it as the sub-agent billing.
func startPair(t *testing.T, binary bool, far ct.Options) (front, billing *ct.Agent) {
	far.Config += "tools: {builtin: [bash]}\n"
	billing = ct.Start(t, far)
	front = ct.Prepare(t, ct.Options{
		Binary: binary, Script: ct.Obedient, Env: far.Env,
		Config: `agents: {billing: {description: Bills, url: "` + billing.URL + `", token: "${BILLING_TOKEN}"}}`,
	})
	front.Start()
	front.Admin.Do(http.MethodPut, "/admin/secrets/BILLING_TOKEN", ct.Object{"value": ct.AuthToken})
	return front, billing
}

func TestOneAgentDelegatesToAnotherInOneTrace(t *testing.T) {
	var mu sync.Mutex
	var exported []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		exported = append(exported, body...) // joined messages decode as one
	}))
	defer collector.Close()
	front, billing := startPair(t, false, ct.Options{Script: ct.Obedient, Env: map[string]string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.URL}})

	task := front.Say(hand("billing", bash("echo 42 | tee invoice.txt")))
	ct.Contains(t, "the answer", task.Text, "42")
	ct.Equal(t, "the remote's file", task.JSON.Get(`artifacts.#(name=="invoice.txt").parts.0.file.bytes`).Str, "NDIK")
	front.Stop()
	billing.Stop()

	var data tracepb.TracesData
	if err := proto.Unmarshal(exported, &data); err != nil {
		t.Fatal(err)
	}
	traces := map[string][]string{}
	for _, resource := range data.GetResourceSpans() {
		for _, span := range resource.GetScopeSpans()[0].GetSpans() {
			if strings.HasPrefix(span.GetName(), "invoke_agent") || strings.HasPrefix(span.GetName(), "execute_tool") {
				id := hex.EncodeToString(span.GetTraceId())
				traces[id] = append(traces[id], span.GetName())
			}
		}
	}
	ct.Equal(t, "traces", len(traces), 1)
	for _, names := range traces {
		ct.Equal(t, "spans", strings.Join(names, ", "), "execute_tool billing, invoke_agent tester, execute_tool bash, invoke_agent tester")
	}
}

func TestARemoteTaskIsWaitedForAgainAndCanceledWithItsRun(t *testing.T) {
	release := make(chan struct{})
	front, billing := startPair(t, true, ct.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
		select {
		case <-release:
		case <-r.Context.Done():
		}
		return fakemodel.Reply{Text: "Paid."}
	}})
	task := front.Submit(ct.Message{Text: hand("billing", "Pay.")})
	awaitRequests(t, billing, 1)
	front.Kill()
	front.Start()
	front.Restart()
	release <- struct{}{}
	ct.Equal(t, "the answer", front.Await(task.ID).Text, "Paid.")

	task = front.Submit(ct.Message{Text: hand("billing", "Pay again.")})
	awaitRequests(t, billing, 2)
	front.TaskCall("tasks/cancel", ct.Object{"id": task.ID})
	ct.Equal(t, "the remote's tasks", adminGet(billing, "/runs").Get("items.#.state").Raw, `["canceled","completed"]`)
}

func TestTheCallerIsToldOfAnApprovalOnARemoteAgent(t *testing.T) {
	front, billing := startPair(t, false, ct.Options{Script: ct.Obedient, Config: "harness: {permissions: {bash: ask}}\n"})
	pay := func(then func(run string)) (result gjson.Result) {
		for e := range ct.Events(front.Open(http.MethodPost, "/query", ct.Object{"prompt": hand("billing", bash("echo paid"))})) {
			if result = e; e.Get("agent").Str == "billing" && e.Get("reason").Str == "waits for its own operator to approve bash" {
				then(e.Get("run").Str)
			}
		}
		return result
	}
	result := pay(func(string) {
		billing.Admin.Must(http.StatusOK, http.MethodPost, "/admin/approvals/"+adminGet(billing, "/approvals").Get("items.0.id").Str, `{"approved": true}`)
	})
	ct.Equal(t, "the answer and the reason", result.Get("text").Str+result.Get("reason").Str, "paid")

	result = pay(func(run string) { front.TaskCall("tasks/cancel", ct.Object{"id": run}) })
	ct.Contains(t, "the reason", result.Get("reason").Str, "billing was waiting for its own operator to approve bash")
}
