package deployers

import (
	"context"
	"errors"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
)

// quietFor is how long a follower goes without a call.
const quietFor = 10 * time.Second

// Events passes on the steps of a deployment's last action. With follow it goes on until that has ended,
// and calls send with nothing when it has been quiet for a while.
func (m *Manager) Events(ctx context.Context, id string, follow bool, send func(...Event) error) error {
	r, err := m.load(ctx, id)
	if err != nil {
		return err
	}
	m.mu.Lock()
	a := m.active[r.place()]
	m.mu.Unlock()
	// Without other replicas, an action that is not here is going nowhere.
	elsewhere := follow && m.DB.Shared() && !m.Passive
	if a == nil {
		return m.storedEvents(ctx, id, nil, elsewhere, send)
	}
	for sent, ended := 0, !follow; ; {
		m.mu.Lock()
		all, grew := a.events, a.grew
		m.mu.Unlock()
		if err := send(all[sent:]...); err != nil {
			return err
		}
		if ended && elsewhere && errors.Is(a.failure, errRelieved) {
			return m.storedEvents(ctx, id, all, true, send)
		} else if ended {
			return nil
		}
		sent = len(all)
		select {
		case <-grew:
		case <-a.done:
			ended = true
		case <-time.After(quietFor):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// storedEvents is Events for an action that is not here. It leaves out those that have been sent.
func (m *Manager) storedEvents(ctx context.Context, id string, sent []Event, follow bool, send func(...Event) error) error {
	changed := make(chan struct{}, 1)
	defer m.DB.Hear(steps, func(string) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})()
	for followed := ""; ; {
		r, err := m.load(ctx, id)
		switch {
		case followed != "" && fault.Is(err, fault.NotFound): // its last steps have gone with its row
			return send(Event{now(), Removed, string(Removed)})
		case err != nil:
			return err
		case followed != "" && r.Intent != nil && r.Intent.ID != followed:
			return nil
		}
		same := 0
		for same < min(len(sent), len(r.Events)) && sent[same].At.Equal(r.Events[same].At) {
			same++
		}
		if err := send(r.Events[same:]...); err != nil || !follow || r.Intent == nil {
			return err
		}
		sent, followed = r.Events, r.Intent.ID
		select {
		case <-changed:
		case <-time.After(quietFor):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
