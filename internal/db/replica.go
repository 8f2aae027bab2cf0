package db

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/cast-runtime/cast/internal/clock"
)

// A replica is alive for as long as it holds the advisory lock of its number, and the view live_replicas lists
// those that are. PostgreSQL frees the lock of one that has died at once, and that of one that is frozen or cut off
// after silenceAllowed. A replica that is cut off finds that out sooner, after at most beat and answerWithin.
const (
	beat           = time.Second
	answerWithin   = 5 * time.Second
	silenceAllowed = 8 * time.Second
	// regroupWithin is how long the others are given to come back after the database has.
	regroupWithin = 3 * time.Second
	retryAfter    = 200 * time.Millisecond
)

// lockSpace keeps the locks of agents that share a database apart.
const lockSpace = `(SELECT oid::int FROM pg_namespace WHERE nspname = current_schema())`

// Departures is a topic on which a replica hears that another may have gone.
const Departures = "departures"

// replica is this process's standing among those that share the database.
type replica struct {
	id      int64
	era     *era
	config  *pgxpool.Config
	lines   *lines
	readers *sql.DB
	log     *slog.Logger
	hub

	lifetime context.Context
	end      context.CancelFunc
	keepers  sync.WaitGroup
	term     atomic.Pointer[term]
	// count is how many were alive at the last beat.
	count atomic.Int64
}

// term is one unbroken connection, and so one unbroken hold on the locks that were taken through it.
type term struct {
	// Context ends when the connection can no longer be counted on.
	context.Context
	end context.CancelCauseFunc
	// steadyAt is when all who are missing can be taken to be gone.
	steadyAt time.Time
	heardAt  atomic.Pointer[time.Time]

	mu   sync.Mutex
	conn *pgx.Conn
}

func (r *replica) join(ctx context.Context) error {
	r.listeners = map[string]map[*listener]bool{}
	r.count.Store(1)
	r.lifetime, r.end = context.WithCancel(context.Background())
	if err := r.beginTerm(ctx, 0); err != nil {
		r.end()
		return explainPostgres(err)
	}
	r.keepers.Go(r.stay)
	return nil
}

func (r *replica) leave() {
	r.end()
	r.keepers.Wait()
}

func (r *replica) beginTerm(ctx context.Context, grace time.Duration) (err error) {
	config := r.config.ConnConfig.Copy()
	config.RuntimeParams["idle_session_timeout"] = milliseconds(silenceAllowed)
	t := &term{}
	if t.conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return err
	}
	t.Context, t.end = context.WithCancelCause(r.lifetime)
	var locked bool
	if err = t.ask(&locked, `SELECT pg_try_advisory_lock(`+lockSpace+`, $1)`, r.id); err == nil && !locked {
		err = errors.New("the database still has this replica's last connection")
	}
	if err != nil {
		t.close(err)
		return err
	}
	t.steadyAt = time.Now().Add(grace)
	r.term.Store(t)
	return nil
}

// ask reads one value. Any failure ends the term, since the locks are then in doubt.
func (t *term) ask(answer any, query string, args ...any) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	asked := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	if err := t.conn.QueryRow(ctx, query, args...).Scan(answer); err != nil {
		t.end(err)
		return unreachable(err)
	}
	t.heardAt.Store(&asked)
	return nil
}

func (t *term) close(cause error) {
	t.end(cause)
	// Closing alone would free the locks a little after it had returned.
	_ = t.ask(new(bool), `SELECT pg_advisory_unlock_all() IS NULL`)
	t.mu.Lock()
	defer t.mu.Unlock()
	hangUp(t.conn)
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), retryAfter)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed in any case
}

// stay keeps the replica alive until it leaves, under one number however often its connection breaks.
func (r *replica) stay() {
	for {
		t := r.term.Load()
		r.keepBeating(t)
		t.close(nil)
		if r.lifetime.Err() != nil {
			return
		}
		r.log.Error("the database cannot be reached", "error", context.Cause(t))
		r.lines.cut() // the rest went the same way, and may be silent
		for r.beginTerm(r.lifetime, regroupWithin) != nil {
			if !clock.Pause(r.lifetime, retryAfter) {
				return
			}
		}
		r.log.Info("the database is back")
	}
}

// keepBeating looks at who is alive, until the term ends.
func (r *replica) keepBeating(t *term) {
	var before []int64
	for beats := 0; ; beats++ {
		var alive []int64
		if t.ask(&alive, `SELECT array_agg(objid::bigint) FROM pg_locks WHERE `+isAlive+` AND classid = `+lockSpace+`::oid`) != nil {
			return
		}
		r.count.Store(int64(len(alive)))
		// One that came and went between two beats was never seen.
		if beats%10 == 0 || slices.ContainsFunc(before, func(id int64) bool { return !slices.Contains(alive, id) }) {
			r.evict(t)
			r.dispatch(Departures, "")
		}
		if before = alive; !clock.Pause(t, beat) {
			return
		}
	}
}

const isAlive = `locktype = 'advisory' AND objsubid = 2 AND objid <> 0 AND granted
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

// evict ends the other connections of replicas that have gone silent. One that froze while it was sending or
// listening is not idle, so no timeout would free its rows or the queue of notifications.
func (r *replica) evict(t *term) {
	_ = t.ask(new(int), `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user AND application_name ~ '^cast-[0-9]+$' AND backend_start < now() - $1::interval
		AND application_name NOT IN (SELECT 'cast-' || objid FROM pg_locks WHERE `+isAlive+`)`, answerWithin) // a failure ends the term
}

func (r *replica) number() int64 {
	if r == nil {
		return 0
	}
	return r.id
}

// Replica is this process's number among the replicas, and 0 on SQLite.
func (d *DB) Replica() int64 { return d.replica.number() }

// Replicas is how many are alive.
func (d *DB) Replicas() int {
	if d.replica == nil {
		return 1
	}
	return int(d.replica.count.Load())
}

// Steady reports whether a replica that is not alive now has really gone. Just after the database has come back,
// it may only be a little slower to connect than this one.
func (d *DB) Steady() bool {
	return d.Ready() == nil && (d.replica == nil || !time.Now().Before(d.replica.term.Load().steadyAt))
}

// Ready fails while this replica is out of touch with the database, and so may have missed a change. It costs no query.
func (d *DB) Ready() error {
	if d.replica == nil {
		return nil
	}
	if d.replica.era.isOver() {
		return errReplaced
	}
	if t := d.replica.term.Load(); t.Err() != nil || !isRecent(t.heardAt.Load()) || !isRecent(d.replica.listenedAt.Load()) {
		return errOutOfTouch
	}
	return nil
}

var errOutOfTouch = unreachable(errors.New("the replica has lost its connection"))

func isRecent(at *time.Time) bool { return at != nil && time.Since(*at) < beat+answerWithin }
