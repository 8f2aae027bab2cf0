package engine_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestAFailedModelCallsSpanNamesItsProvider(t *testing.T) {
	exported := make(chan []byte, 8)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exported <- body
	}))
	defer collector.Close()
	agent := ct.Start(t, ct.Options{
		Env: map[string]string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.URL},
		Script: func(*fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Status: http.StatusBadRequest, Error: "no"}
		},
	})
	agent.Say("Hi")
	agent.Stop()

	var data tracepb.TracesData
	if err := proto.Unmarshal(<-exported, &data); err != nil {
		t.Fatal(err)
	}
	call := data.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0] // it ends first
	attributes := map[string]string{}
	for _, a := range call.GetAttributes() {
		attributes[a.GetKey()] = a.GetValue().GetStringValue()
	}
	ct.Equal(t, "the error", attributes["error.type"], "refused")
	ct.Equal(t, "the provider", attributes["gen_ai.provider.name"], "openrouter")
}
