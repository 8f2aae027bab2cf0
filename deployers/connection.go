package deployers

import (
	"context"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
)

// Connection is how to talk to a deployed agent.
type Connection struct {
	URL        string `json:"url" doc:"The agent's own address or, where its host keeps that private, a relay on this server."`
	Token      string `json:"token" doc:"Its chat token."`
	AdminToken string `json:"admin_token,omitzero" doc:"Its admin token, for a caller with the admin scope."`
}

// Connection hands out a deployment's tokens. relay is the address at which the caller finds [Manager.Relay].
func (m *Manager) Connection(ctx context.Context, id, relay string) (Connection, error) {
	r, host, err := m.reach(ctx, id)
	if err != nil {
		return Connection{}, err
	}
	if r.Release == "" {
		return Connection{}, errNeverUp
	}
	caller, env := access.From(ctx), r.private.Runtime.Env
	c := Connection{URL: r.URL, Token: env[chatToken]}
	if host.Private {
		c.URL = relay
	}
	if caller.Can(access.Admin) {
		c.AdminToken = env[adminToken]
	}
	return c, m.DB.Write(func(tx *db.Tx) error {
		return audit.Record(tx, audit.Event{Actor: caller.Name, Action: "deployment.connect", Target: id})
	})
}
