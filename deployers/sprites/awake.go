package sprites

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/hostapi"
)

const (
	// A task expires by itself, so a runtime that is killed leaves no sprite awake.
	taskLife   = "5m"
	renewAfter = time.Minute
	// retryAfter is well within the half minute after which a sprite pauses.
	retryAfter = 5 * time.Second
	// glance is how often a held task is reconsidered, which spares calls between quick runs.
	glance = time.Second
)

// Vigil keeps the sprite that the runtime is in from pausing while there is work. A sprite counts only
// connections and tasks as activity, and a run needs no connection.
type Vigil struct {
	api     hostapi.API
	log     *slog.Logger
	busy    atomic.Bool
	changed chan struct{}
}

// NewVigil takes the path of the sprite's own API socket.
func NewVigil(socket string, log *slog.Logger) *Vigil {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	api := hostapi.API{Name: "the sprite", URL: "http://sprite/v1", Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	return &Vigil{api: api, log: log, changed: make(chan struct{}, 1)}
}

// Busy says whether there is work. It does not block.
func (v *Vigil) Busy(busy bool) {
	v.busy.Store(busy)
	select {
	case v.changed <- struct{}{}:
	default:
	}
}

// Keep holds a task while there is work, until ctx ends.
func (v *Vigil) Keep(ctx context.Context) {
	for ctx.Err() == nil {
		if v.busy.Load() {
			v.hold(ctx)
			continue
		}
		select {
		case <-v.changed:
		case <-ctx.Done():
		}
	}
}

func (v *Vigil) hold(ctx context.Context) {
	defer v.call(context.WithoutCancel(ctx), http.MethodDelete, nil)
	var renewAt time.Time
	for v.busy.Load() {
		if time.Now().After(renewAt) {
			renewAt = time.Now().Add(retryAfter)
			if v.call(ctx, http.MethodPut, object{"expire": taskLife}) {
				renewAt = time.Now().Add(renewAfter)
			}
		}
		if !clock.Pause(ctx, glance) {
			return
		}
	}
}

func (v *Vigil) call(ctx context.Context, method string, body any) (ok bool) {
	ctx, cancel := context.WithTimeout(ctx, retryAfter)
	defer cancel()
	err := v.api.Do(ctx, method, "/tasks/"+serviceName, body, nil)
	if err != nil && body != nil {
		v.log.Warn("the sprite may pause during a run", "error", err)
	}
	return err == nil
}
