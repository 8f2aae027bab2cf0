package triggers

import (
	"context"
	"slices"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/internal/trigger"
	"github.com/cast-runtime/cast/memory"
)

const (
	// onTime is the lateness that is always allowed, whatever catch_up says.
	onTime    = time.Minute
	retryWait = 5 * time.Second
)

// rule is all of a schedule that decides its times.
func rule(s agent.Schedule) string { return s.Cron + " " + s.Timezone }

// schedule returns one as it is defined now.
func (d *Door) schedule(name string) (agent.Schedule, error) {
	all := d.Engine.Definition().Config.Schedules
	at := slices.IndexFunc(all, func(s agent.Schedule) bool { return s.Name == name })
	if at < 0 {
		return agent.Schedule{}, fault.New(fault.NotFound, "there is no schedule named %q: GET /admin/triggers lists them", name)
	}
	return all[at], nil
}

// keep runs a schedule at its times until ctx ends. It is a standing duty, since River's periodic jobs drop the times
// that fall between two leaders.
func (d *Door) keep(ctx context.Context, s agent.Schedule) {
	for ctx.Err() == nil {
		handled, err := d.handledUntil(ctx, s)
		if err == nil && d.Clock.Until(ctx, s.Calendar.Next(handled)) {
			err = d.tick(ctx, s)
		}
		if err != nil && ctx.Err() == nil {
			d.Log.Warn("a schedule could not start its run, and will try again", "schedule", s.Name, "error", err)
			clock.Sleep(ctx, d.Clock, retryWait)
		}
	}
	if _, removed := d.schedule(s.Name); removed != nil { // if it is put back, it is owed nothing for the time between
		if err := d.DB.Write(func(tx *db.Tx) error { return tx.Exec(`DELETE FROM schedules WHERE name = ?`, s.Name) }); err != nil {
			d.Log.Warn("a removed schedule could not be forgotten", "schedule", s.Name, "error", err)
		}
	}
}

// handledUntil returns the time after which the schedule is owed runs. A new or changed rule is owed none for the past.
func (d *Door) handledUntil(ctx context.Context, s agent.Schedule) (time.Time, error) {
	handled, found, err := db.One(ctx, d.DB, func(t *time.Time) []any { return []any{db.Time(t)} },
		`SELECT handled_at FROM schedules WHERE name = ? AND rule = ?`, s.Name, rule(s))
	if found || err != nil {
		return handled, err
	}
	now := d.Clock.Now()
	return now, d.DB.Write(func(tx *db.Tx) error {
		return tx.Exec(`INSERT INTO schedules (name, rule, handled_at, last_run) VALUES (?, ?, ?, '')
			ON CONFLICT (name) DO UPDATE SET rule = excluded.rule, handled_at = excluded.handled_at
			WHERE schedules.rule <> excluded.rule`, s.Name, rule(s), now.UnixMicro())
	})
}

// markHandled never goes back, since a replica that was frozen may come to it late.
func (d *Door) markHandled(s agent.Schedule, until time.Time) error {
	return d.DB.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE schedules SET handled_at = ? WHERE name = ? AND rule = ? AND handled_at < ?`,
			until.UnixMicro(), s.Name, rule(s), until.UnixMicro())
	})
}

// tick runs the latest of the times that have come and not been handled, unless it is too late for that one.
func (d *Door) tick(ctx context.Context, kept agent.Schedule) error {
	s, err := d.schedule(kept.Name) // its prompt may have been edited
	if err != nil {
		return err
	}
	// Another replica may have paused, resumed or run it during the wait, and the news be on its way.
	if pause, err := d.pause(ctx); err != nil {
		return err
	} else if pause != nil {
		d.Roster.Review()
		return nil
	}
	handled, err := d.handledUntil(ctx, kept)
	now, from := d.Clock.Now(), handled
	if err != nil || kept.Calendar.Next(handled).After(now) {
		return err
	}
	if earliest := now.Add(-max(s.CatchUp, onTime)); earliest.After(from) {
		from = earliest
	}
	var due time.Time
	for next := kept.Calendar.Next(from); !next.After(now); next = kept.Calendar.Next(next) {
		due = next
	}
	if first := kept.Calendar.Next(handled); !first.Equal(due) {
		d.Log.Warn("a schedule missed times while the server was not running", "schedule", s.Name, "first", first, "made_up", !due.IsZero())
	}
	if !due.IsZero() {
		_, err = d.run(ctx, s, due, due.UTC().Format(time.RFC3339))
	}
	if fault.Is(err, fault.Conflict) {
		d.Log.Warn("a schedule skipped a time", "schedule", s.Name, "due", due, "reason", err)
	} else if err != nil {
		return err
	}
	return d.markHandled(kept, now)
}

// RunNow starts a schedule's run outside its times, paused or not.
func (d *Door) RunNow(ctx context.Context, actor, name string) (trigger.Started, error) {
	s, err := d.schedule(name)
	if err != nil {
		return trigger.Started{}, err
	}
	started, err := d.run(ctx, s, d.Clock.Now(), ids.New())
	if err != nil {
		return started, err
	}
	return started, d.DB.Write(func(tx *db.Tx) error {
		return audit.Record(tx, audit.Event{Actor: actor, Action: "schedule.run", Target: name, Detail: started.Run})
	})
}

func (d *Door) run(ctx context.Context, s agent.Schedule, due time.Time, key string) (trigger.Started, error) {
	// The lock keeps runs from overlapping. What keeps one time from having two is the key.
	starting, err := d.DB.Lock(ctx, "start of "+s.Owner())
	if err != nil {
		return trigger.Started{}, err
	}
	defer starting.Release()
	// After a crash, the run that is going may be this very time's.
	_, again, err := d.Engine.Journal.RunByKey(ctx, memory.Key(s.Owner(), key))
	if err == nil && !again {
		err = d.checkIdle(ctx, s)
	}
	if err != nil {
		return trigger.Started{}, err
	}
	note := "This is the schedule " + s.Name + ", running for " + due.In(s.Calendar.Zone).Format("Monday 2006-01-02 15:04 ") + s.Timezone + "."
	started, err := d.start(ctx, s.Owner(), key, s.Deliver, s.Prompt, note)
	if err != nil {
		return started, err
	}
	return started, d.DB.Write(func(tx *db.Tx) error {
		return tx.Exec(`INSERT INTO schedules (name, rule, handled_at, last_run) VALUES (?, '', 0, ?)
			ON CONFLICT (name) DO UPDATE SET last_run = excluded.last_run`, s.Name, started.Run)
	})
}

func (d *Door) checkIdle(ctx context.Context, s agent.Schedule) error {
	run, going, err := d.Engine.Journal.UnfinishedOf(ctx, s.Owner())
	if going {
		return fault.New(fault.Conflict, "run %s of this schedule has not finished: wait for it, or cancel it", run)
	}
	return err
}
