package server

import (
	"context"
	"slices"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/duty"
	"github.com/cast-runtime/cast/server/bots"
	"github.com/cast-runtime/cast/server/bots/discord"
	"github.com/cast-runtime/cast/server/bots/slack"
	"github.com/cast-runtime/cast/server/bots/telegram"
	"github.com/cast-runtime/cast/server/outbox"
	"github.com/cast-runtime/cast/server/triggers"
)

const reviewAgainAfter = 2 * time.Second

func (s *Server) openRoster(ctx context.Context) error {
	s.onClose(s.roster.Close)
	return s.roster.Open(ctx, s.db, s.log, s.config.Passive)
}

// startDuties is the one place where periodic and connected work begins. The roster is reviewed whenever the
// definition, a secret or the pause changes.
func (s *Server) startDuties(ctx context.Context) error {
	results := &outbox.Outbox{DB: s.db, Engine: s.engine, Clock: s.config.Clock, Log: s.log}
	s.bots = &bots.Bridge{
		Engine: s.engine, DB: s.db, Outbox: results, Clock: s.config.Clock, Log: s.log, PublicURL: s.config.PublicURL,
		Adapters: map[string]bots.Adapter{
			agent.Slack:    {New: slack.New, API: s.config.SlackURL},
			agent.Discord:  {New: discord.New, API: s.config.DiscordURL},
			agent.Telegram: {New: telegram.New, API: s.config.TelegramURL},
		},
	}
	s.triggers = &triggers.Door{
		Engine: s.engine, DB: s.db, Outbox: results, Clock: s.config.Clock, Log: s.log,
		AllowNetworks: s.config.AllowNetworks, Roster: &s.roster, Bots: s.bots.Status,
	}
	s.onClose(s.roster.Close) // before the engine, which its work uses
	if s.config.Passive {
		return nil
	}
	pause, err := s.triggers.Paused(ctx)
	if err != nil {
		return err
	}
	if pause != nil {
		s.log.Warn("schedules and bots are paused; "+triggers.HowToResume, "reason", pause.Reason)
	}
	stopWatching := s.triggers.WatchPause()
	s.onClose(func(context.Context) { stopWatching() })
	return s.roster.Start(s.duties)
}

func (s *Server) duties() []duty.Duty {
	pause, err := s.triggers.Paused(context.Background())
	if err != nil {
		s.logFailure("tell whether schedules and bots are paused, so they are stopped for now", err)
		time.AfterFunc(reviewAgainAfter, s.roster.Review)
	}
	paused := pause != nil || err != nil

	return slices.Concat(s.triggers.Duties(paused), s.bots.Duties(paused), s.pusher.Duties(),
		s.engine.Reflection(), s.engine.Retention(time.Duration(s.config.Retention)))
}

// handOver leaves the schedules and bots to a deployment that has them too, and returns what to say of that.
func (s *Server) handOver(ctx context.Context, to deployers.Deployment) (said string, takeBack func()) {
	ctx = context.WithoutCancel(ctx)
	release, err := s.control.Revision(ctx, to.Revision)
	if err == nil && !triggers.Pausable(release) {
		return "", nil
	}
	undo, err := s.triggers.HandOver(ctx, "release "+to.Release+" was deployed to "+to.Provider)
	if err != nil {
		s.logFailure("pause schedules and bots", err)
		return "the source's schedules and bots could not be paused, and will fire twice until POST /admin/triggers/pause succeeds there", nil
	}
	said = "the source's schedules and bots are paused, so that nothing fires twice; " + triggers.HowToResume
	s.log.Warn(said, "deployment", to.ID)
	if undo == nil {
		return said, nil
	}
	return said, func() { s.logFailure("resume schedules and bots", undo()) }
}
