package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/spec"
)

// service is somewhere that models are served. Its name is their prefix.
type service struct {
	name, title string
	// telemetry is its name in OpenTelemetry's conventions.
	telemetry      string
	keyVar, urlVar string
	url            string
	// starters are offered when its list of models cannot be had. A new agent gets the first.
	starters []string
	traits   trait
	// added is set, in place of the variables and url, for a server that the operator added.
	added *spec.Provider
}

const openRouter = "openrouter"

// services are built in. A new agent's model comes from the first that has a key.
var services = []service{
	{
		name: openRouter, title: "OpenRouter", telemetry: "openrouter",
		keyVar: "OPENROUTER_API_KEY", urlVar: "OPENROUTER_BASE_URL", url: "https://openrouter.ai/api/v1",
		starters: []string{"minimax/minimax-m2.5", "anthropic/claude-sonnet-5.5", "google/gemini-3.8-flash", "openai/gpt-6-sol"},
		traits:   reasoningObject,
	},
	{
		name: "anthropic-api", title: "Anthropic", telemetry: "anthropic",
		keyVar: "ANTHROPIC_API_KEY", urlVar: "ANTHROPIC_BASE_URL", url: "https://api.anthropic.com/v1",
		starters: []string{"claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"},
		traits:   speaksAnthropic | addV1 | coolOnly | schemaWithTools,
	},
	{
		name: "openai-api", title: "OpenAI", telemetry: "openai",
		keyVar: "OPENAI_API_KEY", urlVar: "OPENAI_BASE_URL", url: "https://api.openai.com/v1",
		starters: []string{"gpt-4o", "gpt-4o-mini", "gpt-6-sol", "gpt-6-luna"},
		traits:   schemaWithTools,
	},
	{
		name: "gemini", title: "Gemini", telemetry: "gcp.gemini",
		keyVar: "GEMINI_API_KEY", urlVar: "GEMINI_BASE_URL", url: "https://generativelanguage.googleapis.com/v1beta/openai",
		starters: []string{"gemini-3.8-flash", "gemini-3.1-pro-preview"},
	},
	{
		name: "xai", title: "xAI", telemetry: "x_ai",
		keyVar: "XAI_API_KEY", urlVar: "XAI_BASE_URL", url: "https://api.x.ai/v1",
		starters: []string{"grok-4.7", "grok-4.3"},
	},
	{
		name: "digitalocean", title: "DigitalOcean", telemetry: "digitalocean",
		keyVar: "DIGITALOCEAN_MODEL_ACCESS_KEY", urlVar: "DIGITALOCEAN_INFERENCE_BASE_URL", url: "https://inference.do-ai.run/v1",
		starters: []string{"llama3.3-70b-instruct", "deepseek-v3.2"},
		traits:   coolOnly | needsOutputLimit,
	},
	{
		name: "ollama", title: "Ollama", telemetry: "ollama",
		keyVar: "OLLAMA_API_KEY", urlVar: "OLLAMA_BASE_URL", url: "http://localhost:11434/v1",
		starters: []string{"qwen3", "llama3.1", "gpt-oss"},
		traits:   local | addV1,
	},
}

// aliases are short names for OpenRouter's ids.
var aliases = []struct{ name, id string }{
	{"sonnet", "anthropic/claude-sonnet-5.5"},
	{"opus", "anthropic/claude-opus-5.5"},
	{"haiku", "anthropic/claude-haiku-5.5"},
	{"gpt5", "openai/gpt-5.4"},
	{"gpt5mini", "openai/gpt-5-mini"},
	{"minimax", "minimax/minimax-m2.5"},
	{"auto", "openrouter/auto"},
}

// makers complete an OpenRouter id that is written without its maker, such as gemini-2.5-pro.
var makers = []struct{ start, maker string }{
	{"claude-", "anthropic/"}, {"gpt-", "openai/"}, {"o3", "openai/"}, {"o4", "openai/"}, {"gemini-", "google/"},
	{"grok-", "x-ai/"}, {"deepseek-", "deepseek/"}, {"minimax-", "minimax/"}, {"kimi-", "moonshotai/"}, {"glm-", "z-ai/"},
}

// KeyVariables names the variables that hold the built-in providers' keys.
func KeyVariables() []string {
	var names []string
	for _, s := range services {
		names = append(names, s.keyVar)
	}
	return names
}

// Variables names every key and base URL variable of the built-in providers.
func Variables() []string {
	names := KeyVariables()
	for _, s := range services {
		names = append(names, s.urlVar)
	}
	return names
}

func builtIn(name string) *service {
	if i := slices.IndexFunc(services, func(s service) bool { return s.name == name }); i >= 0 {
		return &services[i]
	}
	return nil
}

func addedService(server spec.Provider) *service {
	return &service{name: server.Name, title: server.Name, telemetry: server.Name, added: &server}
}

// route finds the service that a model's name selects, and the id to send there.
func route(model string, servers []spec.Provider) (*service, string, error) {
	prefix, id, _ := strings.Cut(model, "/")
	s := builtIn(prefix)
	if i := slices.IndexFunc(servers, func(p spec.Provider) bool { return p.Name == prefix }); i >= 0 {
		if s != nil {
			return nil, "", misconfigured("the added provider %q has the name of a built-in one; rename it, or set %s", prefix, s.urlVar)
		}
		s = addedService(servers[i])
	}
	switch {
	case s == nil && prefix == "bedrock":
		return nil, "", misconfigured("bedrock/ is reserved; add Bedrock's OpenAI-compatible address as a provider of another name")
	case s == nil:
		s, id = builtIn(openRouter), model
	}
	if id == "" {
		return nil, "", misconfigured("%q names no model; write %s/ and then the model's id", model, s.name)
	}
	if s.name == openRouter && !strings.Contains(id, "/") {
		id = spellOut(id)
	}
	if id == model && !strings.Contains(id, "/") {
		return nil, "", misconfigured("%q is not a known model; write a provider and an id, like openrouter/minimax/minimax-m2.5 or ollama/qwen3, or an alias, like sonnet", model)
	}
	return s, id, nil
}

func spellOut(name string) string {
	for _, alias := range aliases {
		if alias.name == name {
			return alias.id
		}
	}
	for _, m := range makers {
		if strings.HasPrefix(name, m.start) {
			return m.maker + name
		}
	}
	return name
}

// keySetting and urlSetting name, in messages, where the operator sets the key and the address.
func (s *service) keySetting() string { return cmp.Or(s.keyVar, s.setting("api_key")) }
func (s *service) urlSetting() string { return cmp.Or(s.urlVar, s.setting("base_url")) }

func (s *service) setting(name string) string {
	return fmt.Sprintf("the %s of the provider %s", name, s.name)
}

// Needs are the variables that a model's service is reached with. An added provider, and echo, have none.
type Needs struct {
	KeyVariable, URLVariable string
	// LocalURL is the default address of a service that runs on the operator's machine, and needs no key.
	LocalURL string
}

// NeedsOf says what another runtime must be given to call a model.
func NeedsOf(model string, servers []spec.Provider) Needs {
	s, _, err := route(model, servers)
	if err != nil || model == Echo {
		return Needs{}
	}
	needs := Needs{KeyVariable: s.keyVar, URLVariable: s.urlVar}
	if s.traits.has(local) {
		needs.LocalURL = s.url
	}
	return needs
}
