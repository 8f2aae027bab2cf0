package server

import (
	"context"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/builder/checks"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/fault"
)

// openAgent gives the engine the head revision, and keeps that in step with the agent's folder or the other replicas.
func (s *Server) openAgent(ctx context.Context) (err error) {
	s.control, err = control.Open(ctx, control.Options{
		DB: s.db, Engine: s.engine, Log: s.log, Dir: s.config.AgentPath, Gate: checks.Gate(s.engine), Lost: s.fail,
		// A passive server is how a stopped agent's edit is undone, and one that follows a thaw has nobody to tell.
		Lenient: s.config.Passive || s.current.Load() != nil,
	}, s.starter())
	if err == nil {
		s.onClose(func(context.Context) { s.control.Close() })
	}
	return err
}

// refuseStale keeps a passive server from running a revision that the folder has moved on from. Nobody watches its
// log, so the last good one would pass for the edit.
func (s *Server) refuseStale() error {
	if s.config.Passive {
		if rejected := s.control.State().Rejected; rejected != nil {
			return fault.New(fault.Invalid, "the agent does not run until the edit in its folder is mended or undone:\n%v", rejected)
		}
	}
	return nil
}

func (s *Server) starter() agent.Tree { return agent.Starter(s.engine.Providers.StarterModel()) }
