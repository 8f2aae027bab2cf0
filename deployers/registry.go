package deployers

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/cast-runtime/cast/client"
)

// lookTimeout keeps one slow host from holding up the list.
const lookTimeout = 8 * time.Second

// List returns the deployments, the newest first. With live, their hosts are asked how they are.
func (m *Manager) List(ctx context.Context, live bool) ([]Deployment, error) {
	records, err := m.find(ctx, `TRUE`)
	if err != nil {
		return nil, err
	}
	all := make([]Deployment, len(records))
	var looking sync.WaitGroup
	for i, r := range records {
		looking.Go(func() { all[i] = m.view(ctx, r, live) })
	}
	looking.Wait()
	return all, nil
}

// Get is List for one deployment.
func (m *Manager) Get(ctx context.Context, id string, live bool) (Deployment, error) {
	r, err := m.load(ctx, id)
	if err != nil {
		return Deployment{}, err
	}
	return m.view(ctx, r, live), nil
}

// sighting is what a host said, at a time, of a deployment that was last updated at another.
type sighting struct {
	status      Status
	at, updated time.Time
}

func (m *Manager) view(ctx context.Context, r *record, live bool) Deployment {
	host, err := m.target(r.Provider)
	if !live || err != nil || r.Intent != nil || r.State == Failed {
		return r.Deployment
	}
	found, err := m.look(ctx, host, r)
	if err != nil {
		found.State, found.Detail = Unknown, m.explain(r, err).Message
	}
	return found
}

// inspect reuses what a host that rations calls said last. Asking the runtime itself costs none.
func (m *Manager) inspect(ctx context.Context, host target, r *record) (Status, error) {
	m.mu.Lock()
	last := m.seen[r.ID]
	m.mu.Unlock()
	if last.updated.Equal(r.UpdatedAt) && time.Since(last.at) < host.Refresh {
		return last.status, nil
	}
	status, err := host.Inspect(ctx, host.site(r))
	if err == nil && host.Refresh > 0 {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.seen[r.ID] = sighting{status, time.Now(), r.UpdatedAt}
	}
	return status, err
}

func (m *Manager) look(ctx context.Context, host target, r *record) (Deployment, error) {
	d := r.Deployment
	if r.sealed != nil {
		return d, errOtherKey
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	status, err := m.inspect(ctx, host, r)
	if err != nil {
		return d, err
	}
	switch d.Detail = status.Detail; status.Phase {
	case Missing:
		d.State, d.Detail = Failed, cmp.Or(d.Detail, "the host no longer has it")
	case Crashed:
		d.State = Failed
	case Booting:
		d.State = Starting
	case Down:
		d.State = Stopped
	case Asleep: // asking for its revision would wake it
	case Up:
		live, err := ask(ctx, host, host.site(r), "say what it serves", (*client.Client).GetAgent)
		if err != nil {
			return d, err
		}
		d.State, d.Drifted = Running, live.Revision != r.Revision
		if r.Paused { // it was started in the host's own way, or an action failed halfway
			triggers, err := ask(ctx, host, host.site(r), "list its schedules and bots", (*client.Client).GetTriggers)
			if triggers.Paused != nil {
				d.Detail = "its schedules and bots are still paused by a stop: start the deployment to resume them"
			}
			return d, err
		}
	}
	return d, nil
}
