package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/audit"
)

const (
	sweepBatch = 20
	// sweepPause leaves the database's writer to the runs for most of the time.
	sweepPause = 20 * time.Millisecond
)

// Retain deletes the sessions that have been idle for longer than keep, from now until ctx ends.
func (e *Engine) Retain(ctx context.Context, keep time.Duration) {
	for {
		deleted, err := e.sweep(ctx, time.Now().Add(-keep))
		if err != nil && ctx.Err() == nil {
			e.Log.Error("cannot delete old sessions", "error", err)
		}
		pause := min(keep/10, 10*time.Minute)
		if deleted && err == nil {
			pause = sweepPause
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) sweep(ctx context.Context, since time.Time) (deleted bool, _ error) {
	idle, err := e.Journal.IdleSessions(ctx, since, sweepBatch)
	if err != nil || idle == nil {
		return false, err
	}
	condemned := map[string]*session{}
	for _, id := range idle {
		if s := e.condemn(id, false); s != nil {
			defer e.reprieve(s)
			condemned[id] = s
		}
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
