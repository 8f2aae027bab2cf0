package sandbox

import (
	"context"
	"errors"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
)

// watch renews the machine's lease, and ends it once it is idle.
func (s *slot) watch() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed.Err() != nil {
		return
	}
	s.holders++
	ctx, cancel := context.WithCancel(p.closed)
	s.unwatch = cancel
	every := min(max(s.idle()/4, 10*time.Millisecond), time.Second)
	p.watchers.Go(func() {
		defer p.release(s)
		for clock.Pause(ctx, every) {
			if err := s.tend(ctx); err != nil && !errors.Is(err, errTaken) && ctx.Err() == nil {
				p.Log.Warn("cannot look after a sandbox", "session", s.session, "error", err)
				every = min(2*every, Lease/10)
			}
		}
	})
}

func (s *slot) tend(ctx context.Context) error {
	busy := s.pool.Busy(s.session)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return nil
	}
	if busy || s.running > 0 {
		s.used = time.Now()
	}
	// Only when something is due is the database asked whether the session has moved.
	if s.pool.DB.Shared() && (!s.loaded || !s.Usable || s.machine == nil && !busy || time.Since(s.used) >= s.idle()) {
		err := s.load(ctx)
		if err == nil && s.isOurs() {
			busy, err = s.pool.isBusy(ctx, s.session)
		}
		if err != nil || !s.isOurs() {
			return err
		}
		if busy {
			s.used = time.Now()
		}
	}
	switch {
	case !s.Usable || s.machine == nil && !busy: // the run that it was kept for has ended without it
		return s.end(ctx, restarted)
	case time.Since(s.used) >= s.idle():
		return s.end(ctx, "it had been idle for "+s.idle().String())
	case time.Since(s.renewed) < min(s.idle(), Lease/10):
		return nil
	}
	s.renewed = time.Now()
	if s.machine != nil {
		return ignoreGone(s.machine.Renew(ctx))
	}
	provider, err := s.pool.provider(s.Spec.Provider)
	if err != nil {
		return err
	}
	machine, err := provider.Find(ctx, s.name)
	if err == nil {
		err = machine.Renew(ctx)
	}
	return ignoreGone(err)
}

// ignoreGone leaves a loss for the next command to find, and to report.
func ignoreGone(err error) error {
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}
