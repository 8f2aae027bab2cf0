package server

import (
	"context"
	"net/http"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

var errFrozen = fault.New(fault.Unavailable, "the agent is frozen for its last backup: DELETE /admin/freeze lets it work again")

// freeze makes the agent's data stand still, or lets it change again. The server is made anew, as for a
// restore, so a request that was under way has either been stored by then, or fails.
func (s *Server) freeze(ctx context.Context, frozen bool) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.engine.Draining() {
		return errRestarting
	}
	if s.frozen == frozen {
		return nil
	}
	event := audit.Event{Actor: access.From(ctx).Name, Action: map[bool]string{true: "agent.freeze", false: "agent.thaw"}[frozen]}
	if err := s.db.Write(func(tx *db.Tx) error { return audit.Record(tx, event) }); err != nil {
		s.logFailure("record "+event.Action, err) // a full disk must not keep the data from being saved
	}
	s.finishRuns()
	s.retire()
	_, err := s.startAgain(frozen)
	return err
}

// refusal says why the server, as it is now, does not serve a route.
func (s *Server) refusal(method, route string) error {
	switch {
	case route == "/health":
		return nil
	case s.replaced.Load():
		return errRestarting
	case s.db.Ready() != nil && route != "/metrics": // it may have missed an edit or a revocation
		return s.db.Ready()
	case !s.frozen, route == "/ready", route == "/admin/freeze", route == "/admin/backup" && method == http.MethodGet:
		return nil
	}
	return errFrozen
}
