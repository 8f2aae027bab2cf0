package engine

import (
	"context"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/fault"
)

var errDeleting = fault.New(fault.Busy, "the conversation is being deleted: try again in a moment")

// DeleteSession cancels a session's runs and then removes it, with its runs and files. Its id is then free.
func (e *Engine) DeleteSession(ctx context.Context, caller access.Principal, id string) error {
	if _, err := e.findOwnSession(ctx, caller, id); err != nil {
		return err
	}
	s := e.condemn(id, true)
	if s == nil {
		return errDeleting
	}
	defer e.reprieve(s)

	runs := slices.DeleteFunc(e.unfinished(), func(r *Run) bool { return r.session != s })
	for _, r := range runs {
		r.cancel(errCanceled) // all at once, or the end of one would start the next
	}
	if err := e.cancelElsewhere(ctx, id); err != nil {
		return err
	}
	for _, r := range runs {
		if err := r.stopAndRetire(ctx); err != nil {
			return err
		}
	}
	return e.erase([]*session{s}, audit.Event{Actor: caller.Name, Action: "session.delete", Target: id})
}

// cancelElsewhere ends the runs that other replicas have in a session.
func (e *Engine) cancelElsewhere(ctx context.Context, session string) error {
	ids, err := e.Journal.UnfinishedIn(ctx, session)
	for i := 0; err == nil && i < len(ids); i++ {
		var r *Run
		if r, _, err = e.find(ctx, ids[i]); err == nil && r != nil && r.away {
			_, err = r.stopAndWait(ctx)
		}
	}
	return err
}

// stopAndRetire returns once nothing will touch the run's session on its behalf.
func (r *Run) stopAndRetire(ctx context.Context) error {
	if _, err := r.stopAndWait(ctx); err != nil && r.log.Lost() == nil {
		return err
	}
	for {
		r.mu.Lock()
		moved := r.moved.next()
		r.mu.Unlock()
		if !slices.Contains(r.engine.unfinished(), r) {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// closedFor is how long a session stays closed if the replica that was deleting it dies.
const closedFor = 5 * time.Minute

// condemn closes a session to new messages until [Engine.reprieve]. It returns nil for one that is already
// closed, or that is in use unless evenInUse, or if the other replicas cannot be told.
func (e *Engine) condemn(id string, evenInUse bool) *session {
	e.mu.Lock()
	if s := e.sessions[id]; s != nil && (s.condemned || s.holders > 0 && !evenInUse) {
		e.mu.Unlock()
		return nil
	}
	s := e.holdSession(id, false)
	s.condemned = true
	e.mu.Unlock()
	if e.Journal.CloseSession(id, time.Now().Add(closedFor)) != nil {
		e.reprieve(s)
		return nil
	}
	return s
}

func (e *Engine) reprieve(s *session) {
	_ = e.Journal.CloseSession(s.id, time.UnixMicro(0)) // or else it opens after closedFor
	e.mu.Lock()
	s.condemned = false
	e.mu.Unlock()
	e.releaseSession(s)
}

// erase removes condemned sessions that have no runs in flight. The files go first: left behind by a
// crash, they would pass to whoever next chose the same id.
func (e *Engine) erase(sessions []*session, event audit.Event) error {
	var ids []string
	for _, s := range sessions {
		if err := e.removeFolders(s.id); err != nil {
			return err
		}
		ids = append(ids, s.id)
	}
	if err := e.Journal.DeleteSessions(ids, event); err != nil {
		return err
	}
	// A message that is on its way in may hold the session already, so it is emptied, not replaced.
	for _, s := range sessions {
		s.loading.Lock()
		e.mu.Lock()
		s.forget()
		s.loaded = true
		e.mu.Unlock()
		s.loading.Unlock()
	}
	return nil
}
