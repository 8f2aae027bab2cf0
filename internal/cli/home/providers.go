package home

import (
	"cmp"
	"fmt"
	"os"
	"slices"
)

// Provider is an entry under providers in config.yaml.
type Provider struct {
	// APIKey is a model provider's key, and Token a deployment host's. Either may be a ${NAME}.
	APIKey  string `yaml:"api_key"`
	Token   string `yaml:"token"`
	BaseURL string `yaml:"base_url"`
}

// service is a provider or a host, with the variables through which its entry in config.yaml reaches the server.
type service struct {
	// names are those that its entry can have. The first, which cast itself writes, wins.
	names           []string
	key, url, token string
}

func services() []service {
	return []service{
		{names: []string{"openrouter"}, key: "OPENROUTER_API_KEY", url: "OPENROUTER_BASE_URL"},
		{names: []string{"anthropic-api", "anthropic_api", "anthropic"}, key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL"},
		{names: []string{"openai-api", "openai_api", "openai"}, key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL"},
		{names: []string{"gemini"}, key: "GEMINI_API_KEY", url: "GEMINI_BASE_URL"},
		{names: []string{"xai"}, key: "XAI_API_KEY", url: "XAI_BASE_URL"},
		{names: []string{"ollama"}, key: "OLLAMA_API_KEY", url: "OLLAMA_BASE_URL"},
		{
			names: []string{"digitalocean", "digitalocean_inference"},
			key:   "DIGITALOCEAN_MODEL_ACCESS_KEY", url: "DIGITALOCEAN_INFERENCE_BASE_URL", token: "DIGITALOCEAN_API_TOKEN",
		},
		{names: []string{"fly"}, token: "FLY_API_TOKEN"},
		{names: []string{"railway"}, token: "RAILWAY_API_TOKEN"},
		{names: []string{"sprites"}, token: "SPRITES_TOKEN"},
	}
}

func serviceNamed(name string) service {
	for _, s := range services() {
		if slices.Contains(s.names, name) {
			return s
		}
	}
	return service{}
}

// BaseURL is the address that this machine has for a model provider, or empty for the provider's own.
func (h *Home) BaseURL(provider string) string {
	s := serviceNamed(provider)
	address := os.Getenv(s.url)
	for _, name := range s.names {
		address = cmp.Or(address, h.Providers[name].BaseURL)
	}
	return address
}

// DeleteBaseURL takes a provider's address out of config.yaml, and reports whether there was one.
func (h *Home) DeleteBaseURL(provider string) (found bool, err error) {
	for _, name := range serviceNamed(provider).names {
		if err == nil && h.Providers[name].BaseURL != "" {
			found, err = true, h.Set("", "providers", name, "base_url")
		}
	}
	return found, err
}

// addProviders fills in the variables that values lacks.
func (h *Home) addProviders(values map[string]string) {
	lookup := func(name string) string { return cmp.Or(os.Getenv(name), values[name]) }
	lacks := func(variable string) bool { return variable != "" && lookup(variable) == "" }
	for _, name := range h.storedKeys() {
		if variable := serviceNamed(name).key; lacks(variable) {
			var err error
			if values[variable], err = h.key(name); err != nil {
				h.Warn(fmt.Errorf("cannot read the stored key of %s: %w", name, err))
			}
		}
	}
	for _, s := range services() {
		for _, name := range s.names {
			p := h.Providers[name]
			for variable, written := range map[string]string{s.key: p.APIKey, s.url: p.BaseURL, s.token: p.Token} {
				if lacks(variable) {
					values[variable] = expand(written, lookup)
				}
			}
		}
	}
}
