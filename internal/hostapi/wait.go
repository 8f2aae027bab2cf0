package hostapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
)

const (
	maxRetries     = 3
	maxRateRetries = 6
	// maxWait is the longest that a rate limit is waited out. Beyond it, the operator is told.
	maxWait = 2 * time.Minute
)

func (e *Error) retryAfter(attempt int, repeatable bool) (wait time.Duration, again bool) {
	wait, told := e.toldToWait()
	if e.Status == http.StatusTooManyRequests {
		if !told {
			wait = 250 * time.Millisecond << attempt
		}
		return wait, attempt < maxRateRetries && wait <= maxWait
	}
	wait = max(wait, 50*time.Millisecond<<(2*attempt))
	return wait, repeatable && (e.unsure || e.Status == 0) && attempt < maxRetries && wait <= maxWait
}

func (e *Error) toldToWait() (time.Duration, bool) {
	after := e.header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if at, err := http.ParseTime(after); err == nil {
		return time.Until(at), true
	}
	// Every answer may carry the time at which the allowance is renewed, so it counts only in a 429.
	reset := cmp.Or(e.header.Get("Ratelimit-Reset"), e.header.Get("X-Ratelimit-Reset"))
	if epoch, err := strconv.ParseInt(reset, 10, 64); err == nil && e.Status == http.StatusTooManyRequests {
		wait := time.Until(time.Unix(epoch, 0))
		return wait, wait > 0
	}
	return 0, false
}

// Poll calls check until it is done or fails, or ctx ends. The pauses start at a hundredth of slowest,
// and triple until they reach it.
func Poll(ctx context.Context, slowest time.Duration, check func() (done bool, err error)) error {
	for pause := slowest / 100; ; pause = min(3*pause, slowest) {
		if done, err := check(); done || err != nil {
			return err
		}
		if !clock.Pause(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}
