package server

import (
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/providers"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

// hostKeys are the credentials of the platforms that Cast deploys to and runs sandboxes on.
var hostKeys = []string{
	"FLY_API_TOKEN", "RAILWAY_API_TOKEN", "RAILWAY_TOKEN", "DO_API_TOKEN", "DIGITALOCEAN_API_TOKEN",
	"DIGITALOCEAN_ACCESS_TOKEN", "SPRITES_TOKEN", "E2B_API_KEY", "VERCEL_TOKEN", "CLOUDFLARE_SANDBOX_KEY",
}

// ownSecrets names the variables whose values must not leave the server.
func ownSecrets() []string {
	own := []string{"AUTH_TOKEN", "ADMIN_TOKEN", "METRICS_TOKEN", "CAST_SECRET_KEY", "DATABASE_URL", "OTEL_EXPORTER_OTLP_HEADERS"}
	return slices.Concat(own, hostKeys, providers.KeyVariables())
}

// isOwn reports whether a variable is Cast's, and so out of an agent's reach.
func isOwn(name string) bool {
	return strings.HasPrefix(name, "CAST_") || strings.HasPrefix(name, "OTEL_") ||
		slices.Contains(ownSecrets(), name) || slices.Contains(providers.Variables(), name) ||
		slices.ContainsFunc(spec.SandboxClouds(), func(cloud spec.SandboxCloud) bool { return slices.Contains(cloud.Addresses, name) })
}

// isFixed reports whether a variable cannot be stored as a secret. Keys can, but not the addresses that they
// are sent to: whoever chose one of those could read a key back.
func isFixed(name string) bool {
	if strings.HasPrefix(name, oauth.SecretPrefix) {
		return false
	}
	return name == "PORT" || name == "DOCKER_HOST" || isOwn(name) && !slices.Contains(hostKeys, name) && !slices.Contains(providers.KeyVariables(), name)
}
