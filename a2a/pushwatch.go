package a2a

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/duty"
	"github.com/cast-runtime/cast/memory"
)

// Any replica may come to have a run, so all are told when one gets a config, and when it needs no more watching.
const pushWanted, pushOver = "push wanted", "push over"

// Resume takes up the notifications that are owed: now, and whenever a replica has gone.
func (p *Pusher) Resume(ctx context.Context) error {
	p.stops = []func(){
		p.db.Hear(pushWanted, p.watch),
		p.db.Hear(pushOver, func(run string) { p.watched.Delete(run) }),
		p.db.Watch(db.Departures, p.catchUp),
	}
	return p.catchUp(ctx)
}

// Duties has replicas look for what is owed now and then, since a job that two of them had may have lost its retry.
func (p *Pusher) Duties() []duty.Duty {
	if !p.db.Shared() {
		return nil
	}
	return []duty.Duty{{Name: "pushes owed", Every: time.Minute, Do: func(ctx context.Context) {
		if err := p.catchUp(ctx); err != nil && ctx.Err() == nil {
			p.log.Error("cannot list the push notifications that are owed", "error", err)
		}
	}}}
}

// Settled is the engine's hook.
func (p *Pusher) Settled(run memory.Run) {
	if _, watched := p.watched.Load(run.ID); watched {
		p.queue.Add(run.ID)
	}
}

// watch also has the run looked at, since it may have settled already.
func (p *Pusher) watch(run string) {
	if run != "" {
		p.watched.Store(run, true)
		p.queue.Add(run)
	}
}

func (p *Pusher) unwatch(ctx context.Context, run string) error {
	p.watched.Delete(run)
	return p.db.Tell(ctx, pushOver, run)
}

// catchUp watches before it asks what is owed, so that a run which settles in between is seen by one or the other.
func (p *Pusher) catchUp(ctx context.Context) error {
	open, err := db.All(ctx, p.db, db.Column[string], `SELECT DISTINCT run_id FROM push_configs WHERE NOT done`)
	if open == nil || err != nil {
		return err
	}
	for _, run := range open {
		p.watched.Store(run, true)
	}
	owed, err := db.All(ctx, p.db, db.Column[string], `SELECT DISTINCT p.run_id FROM push_configs p JOIN runs r ON r.id = p.run_id
		WHERE NOT p.done AND r.state NOT IN ('submitted', 'working')
		AND EXISTS (SELECT 1 FROM journal WHERE run_id = p.run_id AND seq >= p.sent)`)
	for _, run := range owed {
		p.queue.Add(run)
	}
	return err
}
