// Package clock is the time of day, for work that tests must be able to hurry.
package clock

import (
	"context"
	"time"
)

// Clock tells the time, and waits for it.
type Clock interface {
	Now() time.Time
	// Until returns true once it is that time, or false if ctx has ended.
	Until(ctx context.Context, t time.Time) bool
}

// Sleep is [Clock.Until] for a length of time.
func Sleep(ctx context.Context, c Clock, length time.Duration) bool {
	return c.Until(ctx, c.Now().Add(length))
}

// Pause is [Sleep] on the machine's clock.
func Pause(ctx context.Context, length time.Duration) bool { return Sleep(ctx, System{}, length) }

// System is the machine's clock.
type System struct{}

// Now is [time.Now].
func (System) Now() time.Time { return time.Now() }

// Until looks again every so often, since a timer knows nothing of a machine that slept or a clock that was set.
func (System) Until(ctx context.Context, t time.Time) bool {
	for ctx.Err() == nil && time.Now().Before(t) {
		select {
		case <-time.After(min(time.Until(t), 15*time.Second)):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
