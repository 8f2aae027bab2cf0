package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
)

// slot is a place's machine, through all that it has over time.
type slot struct {
	pool         *Pool
	session, key string
	holders      int // guarded by the pool's lock

	// mu is held while the machine is made, brought up to date or removed, but not while a command runs.
	mu     sync.Mutex
	loaded bool
	// name is set while the provider may have a machine by that name.
	name string
	record
	// replica looks after the machine. version changes with each save, and is empty while there is no row.
	replica int64
	version string
	// counted says that the machine is among the pool's.
	counted bool
	// machine is set once this process has made or found it.
	machine *mirror
	running int
	used    time.Time
	renewed time.Time
	// unwatch is set while a watcher runs.
	unwatch context.CancelFunc
}

// record is what is stored beside a machine's name.
type record struct {
	Spec   Spec  `json:"spec"`
	IdleMS int64 `json:"idle_ms"`
	// Root is the folder in which the machine starts commands.
	Root string `json:"root"`
	// Usable is unset while the machine is being made or removed.
	Usable bool `json:"usable"`
	// Ended says why the last machine ended, until the model has been told.
	Ended string `json:"ended,omitzero"`
	// Discarded says that the row is to go with the machine.
	Discarded bool `json:"discarded,omitzero"`
}

func (r record) idle() time.Duration { return time.Duration(r.IdleMS) * time.Millisecond }

// ready sees that there is a machine that fits the place.
func (s *slot) ready(ctx context.Context, place Place) error {
	err := s.attempt(ctx, func() error {
		s.IdleMS = place.Idle.Milliseconds()
		return s.claim(place.Fence)
	})
	if err != nil {
		return err
	}
	if !s.Usable || s.Spec != place.Spec {
		if err := s.end(ctx, "the agent's sandbox settings changed"); err != nil {
			return err
		}
	}
	if s.name != "" && s.machine == nil {
		if err = s.find(ctx, place); errors.Is(err, ErrGone) {
			err = s.end(ctx, "it could not be found again")
		}
	}
	if s.name != "" || err != nil {
		return err
	}
	if err = s.create(ctx, place); errors.Is(err, errNoRoom) && s.pool.makeRoom(ctx, s.Spec.Provider) && s.end(ctx, "") == nil {
		err = s.create(ctx, place)
	}
	return err
}

func (s *slot) create(ctx context.Context, place Place) error {
	provider, err := s.pool.provider(place.Spec.Provider)
	if err != nil {
		return err
	}
	if err := s.pool.reserve(ctx); err != nil {
		return err
	}
	s.name, s.Spec, s.Discarded, s.counted = "cast"+strings.ToLower(rand.Text()), place.Spec, false, true
	if err := s.saveIf(place.Fence); err != nil {
		s.name = ""
		s.account()
		return err
	}
	// A call that is cut short could still make its machine, after the attempt to remove that.
	ctx, cancel := linger(ctx)
	defer cancel()
	machine, err := provider.Create(ctx, s.name, place.Spec)
	if err == nil {
		s.machine, err = newMirror(ctx, machine, place.Dir, false)
	}
	if err != nil {
		if !hostapi.Unsure(err) { // else the watcher removes it, by when it will be there if it ever is
			_ = s.end(ctx, "")
		}
		if status := hostapi.Status(err); status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
			return fmt.Errorf("%w: %s", errNoRoom, explain(err))
		}
		return fmt.Errorf("the sandbox could not be started: %s", explain(err))
	}
	s.Usable, s.Root, s.used, s.renewed = true, s.machine.root, time.Now(), time.Now()
	return s.save()
}

func (s *slot) find(ctx context.Context, place Place) error {
	provider, err := s.pool.provider(s.Spec.Provider)
	if err != nil {
		return err
	}
	machine, err := provider.Find(ctx, s.name)
	if err == nil {
		s.machine, err = newMirror(ctx, machine, place.Dir, true)
	}
	return err
}

// end removes the machine, and keeps the reason for the model. After a failure the watcher tries again.
func (s *slot) end(ctx context.Context, reason string) error {
	if s.name == "" {
		return nil
	}
	if s.Usable || !s.loaded || !s.isOurs() {
		if s.Usable {
			s.Usable, s.Ended, s.machine = false, reason, nil
		}
		if err := s.save(); err != nil {
			return err
		}
	}
	provider, err := s.pool.provider(s.Spec.Provider)
	if err == nil {
		err = provider.Remove(ctx, s.name)
	}
	if err != nil {
		return err
	}
	s.name = ""
	return s.save()
}

// discard is end for a place that will not be used again. It does not fail for the provider's sake.
func (s *slot) discard(ctx context.Context) error {
	s.Discarded, s.Ended = true, ""
	if s.name != "" {
		err := s.end(ctx, "")
		if err == nil || errors.Is(err, errTaken) {
			return err
		}
		s.pool.Log.Warn("cannot remove a sandbox yet", "machine", s.name, "error", err)
	}
	return s.save()
}

// grace is how long the work that tidies up goes on after a cancel.
const grace = 10 * time.Second

// linger returns a context that outlasts ctx by the grace.
func linger(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// explain words an error for the model. A fault keeps its cause to itself.
func explain(err error) string {
	f, _ := errors.AsType[*fault.Error](err)
	return cmp.Or(f, &fault.Error{Message: err.Error()}).Message
}
