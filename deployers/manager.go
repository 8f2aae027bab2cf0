package deployers

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/secrets"
)

// Options are what a [Manager] works with.
type Options struct {
	DB        *db.DB
	Vault     *secrets.Vault
	Control   *control.Control
	Log       *slog.Logger
	Providers []Provider
	// BackupDir is where a deployment's data is saved before it is removed.
	BackupDir string
	// Fleeting says that BackupDir lasts only as long as this replica.
	Fleeting bool
	// Passive leaves an action that was cut short until someone asks for another on that deployment.
	Passive bool
	// HandOver, if set, is called when a release is going live in a deployment. What it says, if anything, is
	// reported as a step. takeBack, unless it is nil, undoes it for a release that did not come up.
	HandOver func(context.Context, Deployment) (said string, takeBack func())
}

// Manager keeps the registry of deployments, and carries out the actions on them. An action belongs to the
// server: it goes on when its caller leaves, and is taken up again after a restart or by another replica.
type Manager struct {
	Options
	// lifetime ends when the server stops.
	lifetime context.Context
	end      context.CancelFunc
	working  sync.WaitGroup
	watches  []func()

	catchingUp sync.Mutex
	caughtUp   map[place]struct{}

	// mu guards the maps below, and each action's events.
	mu     sync.Mutex
	hosts  map[string]Host
	active map[place]*action
	seen   map[string]sighting
}

// place has at most one deployment, and that at most one action.
type place struct{ provider, name string }

func (r *record) place() place { return place{r.Provider, r.Name} }

// Open takes up the actions that the last stop cut short.
func Open(ctx context.Context, options Options) (*Manager, error) {
	m := &Manager{Options: options, hosts: map[string]Host{}, active: map[place]*action{}, seen: map[string]sighting{}, caughtUp: map[place]struct{}{}}
	m.lifetime, m.end = context.WithCancel(context.Background())
	if m.Passive {
		return m, nil
	}
	attend := func(ctx context.Context) error {
		_, err := m.takeUp(ctx, `TRUE`)
		return err
	}
	if err := attend(ctx); err != nil {
		return nil, err
	}
	m.watches = []func(){m.DB.Watch(db.Departures, attend), m.DB.Watch(chores, attend)}
	return m, nil
}

// takeUp resumes the unfinished actions that nobody has, among the records that meet a condition, and passes on
// the cancellations of those that are here.
func (m *Manager) takeUp(ctx context.Context, condition string, args ...any) (resumed []*action, _ error) {
	records, err := m.find(ctx, condition, args...)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		if r.Intent == nil {
			continue
		}
		a, err := m.claim(ctx, r.place(), 0)
		switch {
		case errors.Is(err, errUnderWay):
			m.passOnCancel(r)
		case err != nil:
			return nil, err
		case a.Intent == nil: // it has ended since
			a.release()
		default:
			a.events = a.Events
			a.enlist()
			m.passOnCancel(a.record)
			m.working.Go(func() { a.run(a.resume) })
			resumed = append(resumed, a)
		}
	}
	return resumed, nil
}

func (m *Manager) passOnCancel(r *record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.active[r.place()]; a != nil && a.intentID == r.cancelled {
		a.cancel(errCancelled)
	}
}

// catchUp lets a passive manager finish what was cut short in a place, before anything else is done there.
func (m *Manager) catchUp(ctx context.Context, p place) error {
	if !m.Passive {
		return nil
	}
	m.catchingUp.Lock()
	defer m.catchingUp.Unlock()
	if _, looked := m.caughtUp[p]; looked {
		return nil
	}
	resumed, err := m.takeUp(ctx, `provider = ? AND name = ?`, p.provider, p.name)
	if err == nil {
		m.caughtUp[p] = struct{}{}
	}
	for _, a := range resumed {
		select {
		case <-a.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}

// Close interrupts the actions, which stay on record, and waits for them until ctx ends.
func (m *Manager) Close(ctx context.Context) {
	for _, stop := range m.watches {
		stop()
	}
	m.mu.Lock()
	m.end()
	m.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		m.working.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

// target is a provider with its host.
type target struct {
	Provider
	Host
}

func (m *Manager) target(name string) (target, error) {
	i := slices.IndexFunc(m.Providers, func(p Provider) bool { return p.Name == name })
	if i < 0 {
		var names []string
		for _, p := range m.Providers {
			names = append(names, p.Name)
		}
		return target{}, fault.New(fault.Invalid, "provider: %.40q is not one of %s", name, strings.Join(names, ", "))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hosts[name] == nil {
		m.hosts[name] = m.Providers[i].New(m.Vault.Lookup)
	}
	return target{m.Providers[i], m.hosts[name]}, nil
}

// reach returns a deployment whose tokens can be read, and its host.
func (m *Manager) reach(ctx context.Context, id string) (*record, target, error) {
	r, err := m.load(ctx, id)
	if err != nil {
		return nil, target{}, err
	}
	if r.sealed != nil {
		return nil, target{}, errOtherKey
	}
	host, err := m.target(r.Provider)
	return r, host, err
}

// site is a deployment for a host to look at. While data is being carried over, the old runtime serves.
func (t target) site(r *record) *Site {
	s := &Site{
		Name: r.SiteName, Options: r.Options, Runtime: r.private.Runtime, URL: r.URL, ledger: r,
		Report: func(string, ...any) {},
		save:   func() error { return errors.New("a host changed the ledger outside an action") },
	}
	if t.Volumeless && r.private.Previous != nil {
		s.Runtime = *r.private.Previous
	}
	return s
}

// explain returns what the operator may be told of a failure, and logs what they may not.
func (m *Manager) explain(r *record, err error) *fault.Error {
	told := fault.Of(err)
	if told.Kind == fault.Internal && errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Unavailable, "%s took too long", r.Provider)
	}
	if told.Cause != nil && !errors.Is(err, context.Canceled) {
		m.Log.Error("a deployment's host failed", "deployment", r.ID, "error", err)
	}
	return fault.New(told.Kind, "%s", m.Vault.Masker.Mask(told.Message))
}
