package triggers

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/trigger"
)

// HowToResume finishes each message that tells of a pause.
const HowToResume = "POST /admin/triggers/resume starts them again"

// pauses is the topic on which replicas hear of a pause or its end.
const pauses = "pauses"

// WatchPause has the roster reviewed when another replica pauses or resumes.
func (d *Door) WatchPause() (stop func()) {
	return d.DB.Watch(pauses, func(context.Context) error {
		d.Roster.Review()
		return nil
	})
}

// Pausable reports whether a definition has anything that a pause would stop.
func Pausable(definition *agent.Definition) bool {
	return len(definition.Config.Schedules) > 0 || definition.Config.Chat != agent.Chat{}
}

// Paused returns the pause that holds back the agent's schedules or bots, or nil.
func (d *Door) Paused(ctx context.Context) (*trigger.Pause, error) {
	if !Pausable(d.Engine.Definition()) {
		return nil, nil
	}
	return d.pause(ctx)
}

func (d *Door) pause(ctx context.Context) (*trigger.Pause, error) {
	pause, found, err := db.One(ctx, d.DB, func(p *trigger.Pause) []any { return []any{&p.Reason, db.Time(&p.At)} },
		`SELECT reason, paused_at FROM trigger_pause`)
	if !found {
		return nil, err
	}
	return &pause, nil
}

// Pause stops the schedules, and the bots' taking of messages, until [Door.Resume]. What has begun is finished.
func (d *Door) Pause(actor, reason string) error {
	defer d.Roster.Review()
	return d.DB.Write(func(tx *db.Tx) error {
		err := tx.Exec(`INSERT INTO trigger_pause (id, reason, paused_at) VALUES (1, ?, ?)
			ON CONFLICT (id) DO UPDATE SET reason = excluded.reason`, reason, time.Now().UnixMicro())
		if err != nil {
			return err
		}
		return announce(tx, audit.Event{Actor: actor, Action: "triggers.pause", Detail: reason})
	})
}

// HandOver pauses for a deployment. Unless there was a pause already, it returns what ends this one and leaves its
// times to be made up.
func (d *Door) HandOver(ctx context.Context, reason string) (undo func() error, _ error) {
	if before, err := d.pause(ctx); before == nil && err == nil {
		undo = func() error { return d.resume(audit.Server, 0) }
	}
	return undo, d.Pause(audit.Server, reason)
}

// Resume ends a pause. The times within it are not made up, since a deployment may have run them.
func (d *Door) Resume(actor string) error { return d.resume(actor, d.Clock.Now().UnixMicro()) }

func (d *Door) resume(actor string, handled int64) error {
	defer d.Roster.Review()
	return d.DB.Write(func(tx *db.Tx) error {
		if ended, err := tx.Count(`DELETE FROM trigger_pause`); err != nil || ended == 0 {
			return err
		}
		if err := tx.Exec(`UPDATE schedules SET handled_at = ? WHERE handled_at < ?`, handled, handled); err != nil {
			return err
		}
		return announce(tx, audit.Event{Actor: actor, Action: "triggers.resume"})
	})
}

func announce(tx *db.Tx, event audit.Event) error {
	if err := audit.Record(tx, event); err != nil {
		return err
	}
	return tx.Tell(pauses, event.Action)
}
