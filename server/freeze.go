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
	next, err := s.become(frozen, audit.Event{Actor: access.From(ctx).Name, Action: map[bool]string{true: "agent.freeze", false: "agent.thaw"}[frozen]})
	if err != nil || !frozen {
		return err
	}
	return next.awaitStillness(context.WithoutCancel(ctx)) // a minted token's context has ended with s
}

func (s *Server) become(frozen bool, event audit.Event) (*Server, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	switch {
	case s.engine.Draining():
		return nil, errRestarting
	case s.db.Shared():
		if err := s.tellOfFreeze(frozen, event); err != nil {
			return nil, err
		}
	case s.frozen != frozen:
		// A full disk must not keep the data from being saved.
		s.logFailure("record "+event.Action, s.db.Write(func(tx *db.Tx) error { return audit.Record(tx, event) }))
	}
	if s.frozen == frozen {
		return s, nil
	}
	s.finishRuns()
	s.retire()
	return s.startAgain(frozen)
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
