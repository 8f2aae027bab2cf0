package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/duty"
)

const (
	sweepBatch = 20
	// sweepPause leaves the database's writer to the runs for most of the time.
	sweepPause = 20 * time.Millisecond
)

// Retention is the duty of deleting the sessions that have been idle for longer than keep, unless that is zero.
func (e *Engine) Retention(keep time.Duration) []duty.Duty {
	if keep <= 0 {
		return nil
	}
	every := min(max(keep/10, time.Millisecond), 10*time.Minute)
	return []duty.Duty{{Name: "retention", Every: every, Do: func(ctx context.Context) {
		for {
			deleted, err := e.sweep(ctx, time.Now().Add(-keep))
			if err != nil && ctx.Err() == nil {
				e.Log.Error("cannot delete old sessions", "error", err)
			}
			if !deleted || err != nil || !clock.Pause(ctx, sweepPause) {
				return
			}
		}
	}}}
}

func (e *Engine) sweep(ctx context.Context, since time.Time) (deleted bool, _ error) {
	idle, err := e.Journal.IdleSessions(ctx, since, sweepBatch)
	if err != nil || idle == nil {
		return false, err
	}
	condemned := map[string]*session{}
	for _, id := range idle {
		s, reprieve, err := e.condemn(id, false)
		if errors.Is(err, errDeleting) {
			continue
		} else if err != nil {
			return false, err
		}
		defer reprieve()
		condemned[id] = s
	}
	// One may have had a whole turn before it was closed.
	if idle, err = e.Journal.IdleSessions(ctx, since, sweepBatch); err != nil {
		return false, err
	}
	idle = slices.DeleteFunc(idle, func(id string) bool { return condemned[id] == nil })
	var sessions []*session
	for _, id := range idle {
		sessions = append(sessions, condemned[id])
	}
	return sessions != nil, e.erase(sessions, audit.Event{Actor: audit.Server, Action: "session.expire", Detail: strings.Join(idle, " ")})
}
