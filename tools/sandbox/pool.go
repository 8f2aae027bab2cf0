package sandbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/spec"
)

// PoolOptions are what a [Pool] is made from.
type PoolOptions struct {
	DB        *db.DB
	Providers map[string]Provider
	// Dir holds the folders of the sandboxes on this server.
	Dir string
	// Stored keeps the workspaces in the database, for replicas that do not share Dir.
	Stored bool
	// Lookup gives the value of one of Cast's own settings.
	Lookup func(name string) string
	// Busy reports whether a session has a run here that has not finished. Its machines are then not idle.
	Busy func(session string) bool
	// BusyAnywhere is Busy for all replicas, and is not asked on SQLite.
	BusyAnywhere func(ctx context.Context, session string) (bool, error)
	// Max bounds the machines of all sessions and providers together.
	Max int
	Log *slog.Logger
}

// Pool looks after the machines of all sandboxes. It does nothing until a command needs one.
type Pool struct {
	PoolOptions
	closed   context.Context
	close    context.CancelFunc
	watchers sync.WaitGroup
	// machines counts those that this replica looks after.
	machines atomic.Int64

	mu    sync.Mutex
	slots map[string]*slot
	// copies are by session and folder.
	copies map[string]map[string]*workingCopy
}

// NewPool returns a pool, which the caller closes.
func NewPool(options PoolOptions) *Pool {
	p := &Pool{PoolOptions: options, slots: map[string]*slot{}, copies: map[string]map[string]*workingCopy{}}
	p.closed, p.close = context.WithCancel(context.Background())
	return p
}

// Place is a sandbox's identity and settings.
type Place struct {
	// LocalOptions name the workspace's folder, which holds its files whatever the provider.
	LocalOptions
	// Session owns the sandbox. Name tells it from the session's others, and is empty for the main one.
	Session, Name string
	Spec          Spec
	// Idle is how long a machine is kept unused.
	Idle time.Duration
	// Fence, if set, gives the condition on which this replica may take the place's machine from another.
	Fence func() db.Statement
}

// Open returns a place's sandbox, and starts nothing.
func (p *Pool) Open(place Place) Sandbox {
	place.Spec.Provider = spec.ChooseSandbox(place.Spec.Provider, p.Lookup)
	place.Network = place.Spec.Network
	box := NewLocal(place.LocalOptions)
	if place.Spec.Provider != spec.LocalSandbox {
		box = &remote{local: &local{place.LocalOptions}, pool: p, place: place}
	}
	if _, kept := p.storedAs(place.Dir); kept {
		return &stored{Sandbox: box, pool: p, place: place}
	}
	return box
}

// key orders places as paths, so that those under a name can be found. A client chooses a session's id, but
// cannot put a line break in it.
func key(session, name string) string { return session + "\n" + strings.TrimPrefix(name+"/", "/") }

// hold returns the one slot of a place. The caller releases it.
func (p *Pool) hold(session, key string) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.slots[key]
	if s == nil {
		s = &slot{pool: p, session: session, key: key}
		p.slots[key] = s
	}
	s.holders++
	return s
}

func (p *Pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.holders--; s.holders == 0 {
		delete(p.slots, s.key)
	}
}

type owned struct{ session, key string }

func (p *Pool) list(ctx context.Context, where string, args ...any) ([]owned, error) {
	return db.All(ctx, p.DB, func(o *owned) []any { return []any{&o.session, &o.key} },
		`SELECT session, place FROM sandboxes WHERE `+where, args...)
}

// each works on places side by side, with each one's slot locked and loaded.
func (p *Pool) each(ctx context.Context, places []owned, do func(*slot) error) error {
	errs := make([]error, len(places))
	var all sync.WaitGroup
	for i, place := range places {
		all.Go(func() {
			s := p.hold(place.session, place.key)
			defer p.release(s)
			s.mu.Lock()
			defer s.mu.Unlock()
			errs[i] = s.attempt(ctx, func() error { return do(s) })
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

// End removes the machines of a session's sandbox and of those named under it, as a/b is under a. With no name
// it ends all that the session has. A machine that its provider will not remove now is tried again later.
func (p *Pool) End(ctx context.Context, session, name string) error {
	places, err := p.list(ctx, `session = ?`, session)
	if err != nil {
		return err
	}
	places = slices.DeleteFunc(places, func(o owned) bool { return !strings.HasPrefix(o.key, key(session, name)) })
	return p.each(ctx, places, func(s *slot) error { return s.discard(ctx) })
}

// Recover deals, in the background, with the machines that the last process left, and from then on with those of
// each replica that goes. Those of a session that has a run to finish are kept for it, and the rest are removed.
func (p *Pool) Recover() {
	if p.Stored {
		p.watchers.Go(p.dropUnused)
	}
	p.watchers.Go(func() {
		if p.DB.Shared() {
			defer p.DB.Watch(db.Departures, p.inherit)()
			<-p.closed.Done()
		} else if err := p.inherit(p.closed); err != nil && p.closed.Err() == nil {
			p.Log.Error("cannot remove the sandboxes that were left", "error", err)
		}
	})
}

var errRegrouping = fault.New(fault.Unavailable, "the replicas are still connecting to the database")

func (p *Pool) inherit(ctx context.Context) error {
	left := `machine <> ''`
	if !p.DB.Steady() {
		return errRegrouping
	} else if p.DB.Shared() {
		left += ` AND replica NOT IN (SELECT replica FROM live_replicas)`
	}
	places, err := p.list(ctx, left)
	return cmp.Or(err, p.each(ctx, places, func(s *slot) error {
		// It is asked again, since a run may have taken the machine meanwhile.
		if still, err := p.list(ctx, `place = ? AND `+left, s.key); still == nil || s.machine != nil {
			return err
		}
		if err := s.claim(nil); err != nil {
			return err
		}
		if busy, err := p.isBusy(ctx, s.session); err == nil && (!s.Usable || !busy) {
			return s.end(ctx, restarted)
		}
		return nil // its watcher decides
	}))
}

// isBusy reports whether any replica has a run of the session that has not finished.
func (p *Pool) isBusy(ctx context.Context, session string) (bool, error) {
	if busy := p.Busy(session); busy || !p.DB.Shared() {
		return busy, nil
	}
	return p.BusyAnywhere(ctx, session)
}

const restarted = "the server was restarted"

// closeTimeout bounds a shutdown. The next start removes what is left after it.
const closeTimeout = 5 * time.Second

// Close removes this server's machines, once no command is running. No file is lost, since a machine has only a
// copy. A replica leaves those of unfinished runs to the one that goes on with them, unless it is the last.
func (p *Pool) Close() {
	p.mu.Lock()
	var places []owned
	for s := range maps.Values(p.slots) {
		places = append(places, owned{s.session, s.key})
	}
	p.close()
	p.mu.Unlock()
	p.watchers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	hasHeir := p.DB.Shared()
	if hasHeir && places != nil {
		alive, _, _ := db.One(ctx, p.DB, db.Column[int], `SELECT count(*) FROM live_replicas`) // in doubt, they stay
		hasHeir = alive != 1
	}
	err := p.each(ctx, places, func(s *slot) error {
		if !s.isOurs() {
			return nil
		}
		if hasHeir && s.Usable {
			if busy, err := p.BusyAnywhere(ctx, s.session); busy || err != nil {
				return err
			}
		}
		return s.end(ctx, restarted)
	})
	if err != nil {
		p.Log.Error("cannot remove every sandbox; the next start tries again", "error", err)
	}
}

// provider refuses a cloud whose keys are not set, before anything is recorded or sent.
func (p *Pool) provider(name string) (Provider, error) {
	for _, cloud := range spec.SandboxClouds() {
		if missing := cloud.Missing(p.Lookup); cloud.Name == name && len(missing) > 0 {
			return nil, errors.New("the operator must set " + strings.Join(missing, " and ") + " to use " + name + " sandboxes")
		}
	}
	return p.Providers[name], nil
}
