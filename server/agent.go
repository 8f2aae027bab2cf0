package server

import (
	"context"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/builder/checks"
	"github.com/cast-runtime/cast/control"
)

// openAgent gives the engine the head revision, and keeps that in step with the agent's folder or the other replicas.
func (s *Server) openAgent(ctx context.Context) (err error) {
	s.control, err = control.Open(ctx, control.Options{
		DB: s.db, Engine: s.engine, Log: s.log, Dir: s.config.AgentPath, Gate: checks.Gate(s.engine), Lost: s.fail,
	}, s.starter())
	if err == nil {
		s.onClose(func(context.Context) { s.control.Close() })
	}
	return err
}

func (s *Server) starter() agent.Tree { return agent.Starter(s.engine.Providers.StarterModel()) }
