package spec

import "strings"

// BuiltInProvider returns the prefix of the provider that a model goes to, unless an added one takes it.
func BuiltInProvider(model string) string {
	switch prefix, _, _ := strings.Cut(model, "/"); prefix {
	case "anthropic-api", "openai-api", "gemini", "xai", "digitalocean", "ollama":
		return prefix
	}
	return "openrouter"
}
