package a2a

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/duty"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/memory"
)

// A notification is tried this often and for this long, with waits that grow fourfold from the first.
const (
	pushAttempts  = 7
	pushPatience  = 5 * time.Minute
	pushFirstWait = 250 * time.Millisecond
	pushTimeout   = 15 * time.Second
)

// Pusher sends a task to the URLs that its client gave, each time that it settles. Delivery is at least
// once, off the run's path, and goes on after a restart or on another replica.
type Pusher struct {
	db      *db.DB
	journal *memory.Journal
	vault   *secrets.Vault
	log     *slog.Logger
	allowed []netip.Prefix
	client  *http.Client
	// queue has the runs to report. It takes one's states in turn, so they arrive in order.
	queue *duty.Queue

	// watched has the ids of the unfinished runs with a config, so that no other run costs a query.
	watched sync.Map
	stops   []func()
}

// NewPusher returns a pusher that reaches public addresses and the allowed networks.
func NewPusher(database *db.DB, vault *secrets.Vault, roster *duty.Roster, allowed []netip.Prefix, log *slog.Logger) *Pusher {
	p := &Pusher{db: database, journal: memory.NewJournal(database), vault: vault, log: log, allowed: allowed, client: netguard.Courier(allowed)}
	p.queue = roster.Queue(duty.Work{Name: "push", Try: p.report, Wait: func(attempt int) time.Duration {
		return pushFirstWait << (2 * (min(attempt, pushAttempts-1) - 1))
	}})
	return p
}

// Close comes after the roster's, which ends the deliveries.
func (p *Pusher) Close() {
	for _, stop := range p.stops {
		stop()
	}
	p.client.CloseIdleConnections()
}

// report tells each target that is behind.
func (p *Pusher) report(ctx context.Context, id string, attempt int) error {
	run, found, err := p.journal.Run(ctx, id)
	var targets []target
	if found && err == nil && run.State().Settled() {
		targets, err = p.stored(ctx, id)
	}
	if err != nil {
		if ctx.Err() == nil {
			p.log.Error("cannot read a task to push", "run", id, "error", err)
		}
		return err
	}
	var all sync.WaitGroup
	failures := make([]error, len(targets))
	for i, t := range targets {
		if t.sent < len(run.Entries) {
			all.Go(func() { failures[i] = p.deliver(ctx, t, run, attempt) })
		}
	}
	all.Wait()
	if err := errors.Join(failures...); err != nil || found && !run.State().Finished() {
		return err
	}
	return p.unwatch(ctx, id)
}

// deliver fails if the target is to be tried again.
func (p *Pusher) deliver(ctx context.Context, t target, run memory.Run, attempt int) error {
	again, err := p.post(ctx, t, run)
	if again && (ctx.Err() != nil || attempt < pushAttempts || time.Since(run.Last().Time()) < pushPatience) {
		return err
	}
	if err != nil {
		p.log.Warn("a push notification was not delivered", "run", run.ID, "config", t.Config.ID, "error", err)
	}
	if err = p.markSent(run.ID, t, len(run.Entries), run.State().Finished()); err != nil {
		p.log.Error("cannot record a push notification", "run", run.ID, "error", err)
	}
	return err
}

// post sends one attempt, and says whether another could do better.
func (p *Pusher) post(ctx context.Context, t target, run memory.Run) (again bool, err error) {
	if t.foreign {
		return false, secrets.ErrOtherKey
	}
	body, err := jsonx.Marshal(t.Dialect.wrap(t.Dialect.task(run, nil)))
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.Config.URL, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token := t.Config.Token; token != "" {
		request.Header.Set("A2A-Notification-Token", token)
		request.Header.Set("X-A2A-Notification-Token", token)
	}
	if auth := t.Config.Auth; auth != nil && auth.Credentials != "" {
		request.Header.Set("Authorization", auth.scheme()+" "+auth.Credentials)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return !errors.Is(err, netguard.ErrPrivate), netguard.WithoutURL(err)
	}
	_ = response.Body.Close()
	if status := response.StatusCode; status >= http.StatusMultipleChoices {
		again = status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
		return again, fmt.Errorf("the receiver answered %d", status)
	}
	return false, nil
}
