package db

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/fault"
)

// MaxNews is the most bytes that one piece of news can have. PostgreSQL takes less than 8,000, with the topic.
const MaxNews = 7900

// hub passes PostgreSQL's notifications to those who listen in this process.
type hub struct {
	// channel has a random name, which only the database's owner can read. Any role could use one that it knew.
	channel    string
	listenedAt atomic.Pointer[time.Time]

	mu        sync.RWMutex
	listeners map[string]map[*listener]bool // by topic
}

type listener func(news string)

// Tell sends news to every replica that listens for a topic, this one included, once the transaction has committed.
// On SQLite it does nothing. Commits that carry news take turns, so it is not for every run.
func (tx *Tx) Tell(topic, news string) error {
	if tx.replica == nil {
		return nil
	}
	return tx.Exec(`SELECT pg_notify(?, ?)`, tx.replica.channel, topic+"\n"+news)
}

// Tell is [Tx.Tell] for news that goes with no change.
func (d *DB) Tell(ctx context.Context, topic, news string) error {
	if d.replica == nil {
		return nil
	}
	_, _, err := One(ctx, d, Column[bool], `SELECT pg_notify(?, ?) IS NULL`, d.replica.channel, topic+"\n"+news)
	return err
}

// Hear calls hear with each piece of news on a topic, in order, and with "" when some may have been missed. It must
// not block, nor call stop.
func (d *DB) Hear(topic string, hear func(news string)) (stop func()) {
	if d.replica == nil {
		return func() {}
	}
	h, l := &d.replica.hub, new(listener(hear))
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[topic] == nil {
		h.listeners[topic] = map[*listener]bool{}
	}
	h.listeners[topic][l] = true
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if delete(h.listeners[topic], l); len(h.listeners[topic]) == 0 {
			delete(h.listeners, topic)
		}
	}
}

// Watch keeps something in step with the other replicas. It calls catchUp at once, in case of news since the
// caller's own read, and after any news on the topic, one call at a time and until one succeeds. stop waits for that.
func (d *DB) Watch(topic string, catchUp func(context.Context) error) (stop func()) {
	if d.replica == nil {
		return func() {}
	}
	due := make(chan struct{}, 1)
	wake := func(string) {
		select {
		case due <- struct{}{}:
		default:
		}
	}
	stopHearing := d.Hear(topic, wake)
	ctx, cancel := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for wait := retryAfter; ctx.Err() == nil; {
			err := catchUp(ctx)
			var again <-chan time.Time
			switch {
			case err == nil || ctx.Err() != nil:
				wait = retryAfter
			case fault.Is(err, fault.Unavailable): // which has been logged once for all
				again = time.After(retryAfter)
			default:
				d.replica.log.Error("cannot catch up with the other replicas", "on", topic, "error", err)
				again, wait = time.After(wait), min(2*wait, time.Minute)
			}
			select {
			case <-due:
			case <-again:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		stopHearing()
		cancel()
		watcher.Wait()
	}
}

// Nudge gives news to this replica's listeners alone.
func (d *DB) Nudge(topic, news string) {
	if d.replica != nil {
		d.replica.dispatch(topic, news)
	}
}

func (h *hub) dispatch(topic, news string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for hear := range h.listeners[topic] {
		(*hear)(news)
	}
}

func (h *hub) tellOfGap() {
	h.mu.RLock()
	topics := slices.Collect(maps.Keys(h.listeners))
	h.mu.RUnlock()
	for _, topic := range topics {
		h.dispatch(topic, "")
	}
}

// startListening takes a connection of its own. One that is held up in passing on news is never ended as idle, so
// it cannot be the one that has the locks.
func (r *replica) startListening(ctx context.Context) error {
	if err := r.readers.QueryRowContext(ctx, `SELECT name FROM channel`).Scan(&r.channel); err != nil {
		return explainPostgres(err)
	}
	conn, err := r.subscribe(ctx)
	if err != nil {
		return explainPostgres(err)
	}
	r.keepers.Go(func() {
		for {
			err := r.listen(conn)
			r.listenedAt.Store(nil)
			hangUp(conn)
			// The other connection may well be gone too, and need not wait for its beat to find out.
			_ = r.term.Load().ask(new(int), `SELECT 1`)
			for ; err != nil; conn, err = r.subscribe(r.lifetime) {
				if !clock.Pause(r.lifetime, retryAfter) {
					return
				}
			}
			r.tellOfGap()
		}
	})
	return nil
}

func (r *replica) subscribe(ctx context.Context) (*pgx.Conn, error) {
	config := r.config.ConnConfig.Copy()
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) {
		topic, news, _ := strings.Cut(n.Payload, "\n")
		r.dispatch(topic, news)
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	if _, err = conn.Exec(ctx, `LISTEN `+pgx.Identifier{r.channel}.Sanitize()); err == nil {
		err = r.era.check(ctx, conn) // before the replica counts as ready again
	}
	if err != nil {
		hangUp(conn)
		return nil, err
	}
	r.listenedAt.Store(new(time.Now()))
	return conn, nil
}

// listen returns when the connection fails. Silence proves nothing, so it is asked for a sign of life at each beat.
func (r *replica) listen(conn *pgx.Conn) error {
	for {
		ctx, cancel := context.WithTimeout(r.lifetime, beat)
		var err error
		for err == nil {
			err = conn.PgConn().WaitForNotification(ctx)
		}
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		asked := time.Now()
		ctx, cancel = context.WithTimeout(r.lifetime, answerWithin)
		err = conn.Ping(ctx)
		cancel()
		if err != nil {
			return err
		}
		r.listenedAt.Store(&asked)
	}
}
