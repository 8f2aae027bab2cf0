package db

import (
	"context"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
)

// lockEvery is how often [DB.Lock] tries again.
const lockEvery = 50 * time.Millisecond

// Lease is the hold on a lock, as a context. It ends with [Lease.Release], or before another replica can have the
// lock. A process that was frozen may act once more before it sees that, so what must never happen twice needs a
// constraint as well.
type Lease struct {
	context.Context
	// Release can be called more than once.
	Release func()
}

// TryLock takes the lock of that name, or returns nil if anyone has it, in this process or another.
func (d *DB) TryLock(name string) (*Lease, error) {
	if _, taken := d.locked.LoadOrStore(name, true); taken {
		return nil, nil
	}
	during, unlock := context.Background(), func() {}
	if d.replica != nil {
		const key = `hashtextextended($1, ` + lockSpace + `)`
		t, locked := d.replica.term.Load(), false
		if err := t.ask(&locked, `SELECT pg_try_advisory_lock(`+key+`)`, name); !locked {
			d.locked.Delete(name)
			return nil, err
		}
		// If this fails the term ends, which frees the lock too.
		during, unlock = t, func() { _ = t.ask(new(bool), `SELECT pg_advisory_unlock(`+key+`)`, name) }
	}
	ctx, cancel := context.WithCancel(during)
	return &Lease{ctx, sync.OnceFunc(func() {
		cancel()
		unlock()
		d.locked.Delete(name)
	})}, nil
}

// Lock is [DB.TryLock] that waits for its turn. It fails when ctx ends or the database cannot be reached.
func (d *DB) Lock(ctx context.Context, name string) (*Lease, error) {
	for {
		if lease, err := d.TryLock(name); lease != nil || err != nil {
			return lease, err
		}
		if !clock.Pause(ctx, lockEvery) {
			return nil, context.Cause(ctx)
		}
	}
}
