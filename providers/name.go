package providers

import "github.com/cast-runtime/cast/internal/spec"

// NameOf is [Reply.Provider] for a model that has not answered. It is empty if the model has no provider.
func NameOf(model string, servers []spec.Provider) string {
	if s, _, err := route(model, servers); err == nil {
		return s.telemetry
	}
	return ""
}
