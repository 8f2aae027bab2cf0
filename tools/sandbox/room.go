package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

var errNoRoom = errors.New("the provider has no room for another sandbox")

const anyProvider = ""

// reserve counts a machine that is about to be made. It does not wait for one that is in use, since runs that
// each hold some and need more would wait for each other.
func (p *Pool) reserve(ctx context.Context) error {
	for {
		switch count := p.machines.Load(); {
		case count < int64(p.Max):
			if p.machines.CompareAndSwap(count, count+1) {
				return nil
			}
		case !p.makeRoom(ctx, anyProvider):
			return fmt.Errorf("all %d sandboxes that the server may have are in use (CAST_MAX_SANDBOXES), so the command was not run: try again later", p.Max)
		}
	}
}

// makeRoom ends an idle machine of a provider's, and reports whether there was one.
func (p *Pool) makeRoom(ctx context.Context, provider string) bool {
	p.mu.Lock()
	slots := slices.Collect(maps.Values(p.slots))
	p.mu.Unlock()
	return slices.ContainsFunc(slots, func(s *slot) bool {
		if p.Busy(s.session) || !s.mu.TryLock() {
			return false
		}
		defer s.mu.Unlock()
		if !s.counted || !s.Usable || s.running > 0 || provider != anyProvider && provider != s.Spec.Provider || s.load(ctx) != nil {
			return false
		}
		if !s.counted { // another replica has taken it, which makes room here but not at the provider
			return provider == anyProvider
		}
		busy, err := p.isBusy(ctx, s.session)
		return !busy && err == nil && s.end(ctx, "it was idle, and its room was needed") == nil
	})
}
