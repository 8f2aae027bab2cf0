package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

var errDeleting = fault.New(fault.Busy, "the conversation is being deleted: try again in a moment")

// DeleteSession cancels a session's runs and then removes it, with its runs and files. Its id is then free.
func (e *Engine) DeleteSession(ctx context.Context, caller access.Principal, id string) error {
	stored, err := e.findOwnSession(ctx, caller, id)
	if err != nil {
		return err
	}
	s, reprieve, err := e.condemn(stored.ID, true)
	if err != nil {
		return err
	}
	defer reprieve()
	// Until it was closed, it could be deleted and its id taken by someone else.
	if _, err := e.findOwnSession(ctx, caller, s.id); err != nil {
		return err
	}

	for _, r := range e.unfinishedIn(s) {
		r.cancel(errCanceled) // all at once, or the end of one would start the next
	}
	if err := e.cancelElsewhere(ctx, s.id); err != nil {
		return err
	}
	for _, r := range e.unfinishedIn(s) { // with any that have been taken over meanwhile
		if err := r.stopAndRetire(ctx); err != nil {
			return err
		}
	}
	return e.erase([]*session{s}, audit.Event{Actor: caller.Name, Action: "session.delete", Target: s.id})
}

func (e *Engine) unfinishedIn(s *session) []*Run {
	return slices.DeleteFunc(e.unfinished(), func(r *Run) bool { return r.session != s })
}

// cancelElsewhere ends the runs that other replicas have in a session.
func (e *Engine) cancelElsewhere(ctx context.Context, session string) error {
	ids, err := e.Journal.UnfinishedIn(ctx, session)
	for i := 0; err == nil && i < len(ids); i++ {
		var r *Run
		if r, _, err = e.find(ctx, ids[i]); err == nil && r != nil && r.away {
			_, err = r.stopAndWait(ctx)
		} else if errors.Is(err, memory.ErrDamaged) { // so nobody can have taken it up
			err = nil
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

// condemn closes a session to new messages, on every replica, until reprieve is called. It fails with [errDeleting]
// if anyone else has done so, or if the session is in use here, unless evenInUse.
func (e *Engine) condemn(id string, evenInUse bool) (s *session, reprieve func(), _ error) {
	lease, err := e.Journal.DB().TryLock("deletion of " + id)
	if lease == nil {
		return nil, nil, cmp.Or[error](err, errDeleting)
	}
	e.mu.Lock()
	if s := e.sessions[id]; s != nil && s.holders > 0 && !evenInUse {
		e.mu.Unlock()
		lease.Release()
		return nil, nil, errDeleting
	}
	s = e.holdSession(id, false)
	s.condemned = true
	e.mu.Unlock()

	until := time.Now().Add(closedFor)
	reprieve = func() {
		_ = e.Journal.ReopenSession(id, until) // or else it opens by itself then
		e.mu.Lock()
		s.condemned = false
		e.mu.Unlock()
		e.releaseSession(s)
		lease.Release()
	}
	if err := e.Journal.CloseSession(id, until); err != nil {
		reprieve()
		return nil, nil, err
	}
	return s, reprieve, nil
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
