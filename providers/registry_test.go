package providers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

func TestThePrefixChoosesTheProviderAndItsKey(t *testing.T) {
	r, server := serve(t, fakemodel.Say("Hi"))
	for name, want := range map[string]string{
		defaultModel:                    "completions minimax/minimax-m2.5 Bearer key-of-openrouter",
		"openai/gpt-6-sol":              "completions openai/gpt-6-sol Bearer key-of-openrouter",
		"anthropic/claude-opus-5.5":     "completions anthropic/claude-opus-5.5 Bearer key-of-openrouter",
		"sonnet":                        "completions anthropic/claude-sonnet-5.5 Bearer key-of-openrouter",
		"gemini-2.5-pro":                "completions google/gemini-2.5-pro Bearer key-of-openrouter",
		"openrouter/auto":               "completions openrouter/auto Bearer key-of-openrouter",
		"openai-api/gpt-4o":             "completions gpt-4o Bearer key-of-openai-api",
		"openai-api/o3":                 "responses o3 Bearer key-of-openai-api",
		"anthropic-api/claude-opus-5-5": "anthropic claude-opus-5-5 key-of-anthropic-api",
		"gemini/gemini-3.8-flash":       "completions gemini-3.8-flash Bearer key-of-gemini",
		"xai/grok-4.7":                  "completions grok-4.7 Bearer key-of-xai",
		"digitalocean/deepseek-v3.2":    "completions deepseek-v3.2 Bearer key-of-digitalocean",
		"ollama/llama3.1:8b":            "completions llama3.1:8b ",
	} {
		ask(t, modelOf(t, r, Config{Model: name}), user("Hi"))
		got := server.Requests()[len(server.Requests())-1]
		equal(t, name, fmt.Sprint(got.Format, " ", got.Model, " ", got.Header.Get("Authorization"), got.Header.Get("X-Api-Key")), want)
	}
}

func TestParametersFollowTheModel(t *testing.T) {
	r, server := serve(t, fakemodel.Say("Hi"))
	for _, c := range []struct {
		model, thinking string
		temperature     float64
		has, lacks      string
	}{
		{defaultModel, "", 0, `"temperature":0,`, "reasoning"},
		{defaultModel, "high", 1, `"reasoning":{"effort":"high"}`, "cache_control"},
		{"sonnet", "", 1, `"text":"Hi","cache_control"`, "temperature"},
		{"openai-api/gpt-4o", "high", 1.5, `"temperature":1.5`, "reasoning"},
		{"openai-api/gpt-6-astra", "none", 1, `"effort":"low"`, "temperature"},
		{"openai-api/gpt-6-sol", "none", 1, `"effort":"none"`, "summary"},
		{"anthropic-api/claude-haiku-4-5", "", 1.5, `"temperature":1,`, "thinking"},
		{"anthropic-api/claude-haiku-4-5", "low", 1, `"budget_tokens":2048`, "temperature"},
		{"anthropic-api/claude-sonnet-9", "medium", 1, `"output_config":{"effort":"medium"}`, "temperature"},
		{"anthropic-api/claude-opus-5-5", "none", 1, `"effort":"low"`, "disabled"},
		{"gemini/gemini-3.8-flash", "none", 1, `"reasoning_effort":"low"`, "cache_control"},
		{"digitalocean/llama3.3-70b-instruct", "", 1.5, `"max_completion_tokens":8192`, "1.5"},
		{"xai/grok-4.3", "high", 1, `"temperature":1`, "reasoning"},
	} {
		ask(t, modelOf(t, r, Config{Model: c.model, Thinking: c.thinking, Temperature: &c.temperature}), user("Hi"))
		if body := string(server.Requests()[len(server.Requests())-1].Body); !strings.Contains(body, c.has) || strings.Contains(body, c.lacks) {
			t.Errorf("want %s and no %s in %s", c.has, c.lacks, body)
		}
	}
}

func TestKeysAndAddressesApplyAtOnce(t *testing.T) {
	server := fakemodel.Start(t, fakemodel.Say("Hi"))
	variables := map[string]string{"ANTHROPIC_BASE_URL": strings.TrimSuffix(server.URL, "v1")}
	r, config := registryWith(t, variables), Config{Model: "anthropic-api/claude-haiku-5-5"}
	model := modelOf(t, r, config)
	equal(t, "starter", r.StarterModel(), Echo)
	equal(t, "error", failureOf(t, model).Message, r.CheckKey(config).Error())
	equal(t, "names the variable", strings.Contains(r.CheckKey(config).Error(), "ANTHROPIC_API_KEY"), true)

	variables["ANTHROPIC_API_KEY"], variables["GEMINI_API_KEY"] = "pasted-key\r\n", "another"
	equal(t, "starter", r.StarterModel(), "anthropic-api/claude-sonnet-5-5")
	equal(t, "check", r.CheckKey(config), nil)
	ask(t, model, user("Hi"))
	equal(t, "key", server.Requests()[0].Header.Get("X-Api-Key"), "pasted-key")

	for _, address := range []string{"localhost:1", "http://[broken"} {
		variables["ANTHROPIC_BASE_URL"] = address
		equal(t, address, failureOf(t, model).Kind, Misconfigured)
	}
}

func TestVariablesNameAllThatIsRead(t *testing.T) {
	r := NewRegistry(Options{Lookup: func(name string) string {
		equal(t, name+" is listed", slices.Contains(Variables(), name), true)
		equal(t, name+" is a key", slices.Contains(KeyVariables(), name), strings.HasSuffix(name, "_KEY"))
		return ""
	}})
	for _, name := range everyKind {
		equal(t, name+" needs a key", isKind(r.CheckKey(Config{Model: name}), NoKey), !strings.HasPrefix(name, "ollama/"))
	}
}

func TestAddedServerGetsOnlyItsOwnSecrets(t *testing.T) {
	server := fakemodel.Start(t, fakemodel.Say("Hi"))
	variables := variablesFor(server.URL)
	r := registryWith(t, variables)
	servers := []spec.Provider{
		{Name: "lab", BaseURL: server.URL + "/chat/completions", APIKey: "${LAB_KEY}", Headers: map[string]string{"x-team": "t-${LAB_KEY}"}},
		{Name: "open", BaseURL: server.URL + "/"},
	}
	lab := modelOf(t, r, Config{Model: "lab/org/model", Servers: servers})
	equal(t, "error", failureOf(t, lab).Message, "the provider lab needs ${LAB_KEY}: set it as a secret")

	variables["LAB_KEY"] = "lab-secret"
	ask(t, lab, user("Hi"))
	ask(t, modelOf(t, r, Config{Model: "open/model", Servers: servers}), user("Hi"))
	for i, want := range []string{"org/model|Bearer lab-secret|t-lab-secret", "model||"} {
		got := server.Requests()[i]
		equal(t, "request", got.Model+"|"+got.Header.Get("Authorization")+"|"+got.Header.Get("X-Team"), want)
	}
}

func TestImpossibleConfigsAreRefused(t *testing.T) {
	r := registryWith(t, nil)
	for _, config := range []Config{
		{}, {Model: "sonet"}, {Model: "xai/"}, {Model: "bedrock/claude"}, {Model: "opus", Thinking: "max"}, {Model: "opus", Temperature: new(math.NaN())},
		{Model: "opus", Fallbacks: []string{Echo}}, {Model: "opus", OutputSchema: jsonx.Raw("{")},
		{Model: "opus", Tools: []chat.ToolSpec{{Name: "a", Schema: jsonx.Raw("{")}}},
		{Model: "xai/grok", Servers: []spec.Provider{{Name: "xai", BaseURL: "http://localhost"}}},
	} {
		if _, err := r.Model(config); !isKind(err, Misconfigured) {
			t.Errorf("%+v gave %v", config, err)
		}
	}
}

func TestEchoSaysWhatItIs(t *testing.T) {
	reply := ask(t, modelOf(t, registryWith(t, nil), Config{Model: Echo}), user("old"), user("Quince"))
	says(t, []*chat.Message{reply.Message}, "you said: quince", "offline", "brain.model")
	equal(t, "usage", reply.Usage, chat.Usage{})
}

func TestCost(t *testing.T) {
	usage := fakemodel.Usage{Input: 4e6, CacheRead: 2e6, CacheWrite: 1e6, Output: 1e6}
	own := &spec.Price{Input: 1, Output: 3, CacheWrite: 3}
	for _, c := range []struct {
		model          string
		price          *spec.Price
		reported, want float64
		unpriced       bool
	}{
		{model: "anthropic-api/claude-sonnet-5-5", want: 2 + 0.2 + 2.5 + 10},
		{model: "anthropic-api/claude-sonnet-5-5", price: own, want: 7},
		{model: defaultModel, price: own, reported: 0.5, want: 0.5},
		{model: "openai-api/gpt-4o", want: 2.5 + 2.5 + 2.5 + 10},
		{model: "openai-api/gpt-6-sol-pro", unpriced: true},
		{model: "ollama/qwen3"},
	} {
		usage.Cost = c.reported
		r, _ := serve(t, inTurn(fakemodel.Reply{Text: "Hi", Usage: usage}))
		got := ask(t, modelOf(t, r, Config{Model: c.model, Price: c.price}), user("Hi")).Usage
		if math.Abs(got.Cost-c.want) > 1e-9 || got.Unpriced != c.unpriced {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestWindow(t *testing.T) {
	r := registryWith(t, nil)
	for model, want := range map[string]int{"sonnet": 1_000_000, "anthropic-api/claude-haiku-4-5": 200_000, "a/unknown": 128_000, "ollama/qwen3": 4096} {
		equal(t, model, r.Window(Config{Model: model}), want)
	}
	equal(t, "raised", registryWith(t, map[string]string{"OLLAMA_CONTEXT_LENGTH": "32768"}).Window(Config{Model: "ollama/qwen3"}), 32768)
}

func TestOllamaCuttingThePromptIsLoggedOnce(t *testing.T) {
	r, _ := serve(t, inTurn(fakemodel.Reply{Text: "Hi", Usage: fakemodel.Usage{Input: 4096, Output: 1}}))
	var log bytes.Buffer
	r.options.Log = slog.New(slog.NewTextHandler(&log, nil))
	model := modelOf(t, r, Config{Model: "ollama/qwen3"})
	for _, words := range []int{4000, 20_000, 20_000} {
		ask(t, model, user(strings.Repeat("word", words)))
		equal(t, "warnings", strings.Count(log.String(), "OLLAMA_CONTEXT_LENGTH"), min(1, words/20_000))
	}
}

func TestImagesThatWouldBeRefusedBecomeNotes(t *testing.T) {
	r, server := serve(t, fakemodel.Say("Hi"))
	huge := chat.NewFile("huge.png", "image/png", append(redSquare(t).Data, make([]byte, 4<<20)...))
	images := []chat.File{huge, chat.NewFile("logo.svg", "image/svg+xml", []byte("<svg/>"))}
	ask(t, modelOf(t, r, Config{Model: "anthropic-api/claude-haiku-5-5"}), &chat.Message{Role: chat.User, Images: images})
	if got := server.Requests()[0].Last(); len(got.Images) > 0 || !strings.Contains(got.Text, "too large") || !strings.Contains(got.Text, "logo.svg") {
		t.Errorf("got %d images and %q", len(got.Images), got.Text)
	}
}

func TestList(t *testing.T) {
	server := fakemodel.Start(t, nil, fakemodel.Listing("models/b", "text-embedding-3", "a"))
	variables := variablesFor(server.URL)
	delete(variables, "XAI_API_KEY")
	variables["OLLAMA_BASE_URL"] = fakemodel.Start(t, nil).URL
	var got []string
	for _, l := range registryWith(t, variables).List(t.Context(), []spec.Provider{{Name: "lab", BaseURL: server.URL}}) {
		got = append(got, fmt.Sprint(l.HasKey, l.Ready, l.Live, l.Models))
	}
	for _, want := range []string{
		"true true true [gemini/a gemini/b]", "true true true [anthropic-api/a anthropic-api/b]", "false true true [lab/a lab/b]",
		"false false false [xai/grok-4.7 xai/grok-4.3]", "false true false [ollama/qwen3 ollama/llama3.1 ollama/gpt-oss]",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("want %q among %q", want, got)
		}
	}
}

func TestCheckModelRefusesOnlyOnTheProvidersWord(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"data":[{"id":"anthropic/claude-opus-5.5"},{"id":"anthropic/claude-sonnet-5.5"},{"id":"qwen3:latest"},{"id":"llama3.1:8b"}]}`)
	})
	mux.HandleFunc("GET /v1/models/an-alias", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":"real"}`) })
	mux.HandleFunc("GET /v1/models/busy", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	server := httptest.NewServer(mux)
	defer server.Close()
	variables := variablesFor(server.URL + "/v1")
	variables["GEMINI_BASE_URL"] = server.URL + "/no-list"
	delete(variables, "OPENAI_API_KEY")
	r, servers := registryWith(t, variables), []spec.Provider{{Name: "lab", BaseURL: server.URL + "/v1"}}
	for _, model := range []string{
		Echo, "sonnet", "anthropic/claude-opus-5.5:nitro", "ollama/qwen3", "anthropic-api/an-alias", "xai/busy", "gemini/any", "openai-api/any", "lab/any",
	} {
		equal(t, model, r.CheckModel(t.Context(), model, servers), nil)
	}
	for model, suggestion := range map[string]string{"anthropic/claude-sonet-5.5": "openrouter/anthropic/claude-sonnet-5.5?", "ollama/llama3.1": "ollama/llama3.1:8b?"} {
		if err := r.CheckModel(t.Context(), model, servers); !isKind(err, NoModel) || !strings.Contains(err.Error(), suggestion) {
			t.Errorf("%s: got %v", model, err)
		}
	}
}

func isKind(err error, kind ErrorKind) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == kind
}
