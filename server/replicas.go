package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

// A restore or a freeze on one replica has each of the others make its server anew, as that one does.

// freezeTopic has news when the agent is frozen or thawed.
const freezeTopic = "freeze"

const (
	// freezeSlack is what replicas get, beyond the time for their runs, to stop. It outlasts one that has hung.
	freezeSlack = 15 * time.Second
	freezePoll  = 50 * time.Millisecond
	// successorWithin is how long a request waits for a replica's next server.
	successorWithin = 5 * time.Second
)

func isFrozen(ctx context.Context, q db.Querier) (bool, error) {
	frozen, _, err := db.One(ctx, q, db.Column[bool], `SELECT frozen FROM freezing`)
	return frozen, err
}

func reportForWork(tx *db.Tx) error {
	return tx.Exec(`INSERT INTO working (replica) VALUES (?) ON CONFLICT DO NOTHING`, tx.Replica())
}

// enlist has a replica start frozen if the others are, and otherwise makes it one that a freeze waits for.
func (s *Server) enlist(ctx context.Context) error {
	if !s.db.Shared() {
		return nil
	}
	err := s.db.Write(func(tx *db.Tx) (err error) {
		if s.frozen, err = isFrozen(ctx, tx); s.frozen || err != nil {
			return err
		}
		return errors.Join(tx.Exec(`DELETE FROM working WHERE replica NOT IN (SELECT replica FROM live_replicas)`), reportForWork(tx))
	})
	if s.config.Passive = s.host.config.Passive || s.frozen; s.frozen {
		s.log.Warn(errFrozen.Error())
	}
	return err
}

// followOthers is called once the server is the host's.
func (s *Server) followOthers() {
	if !s.db.Shared() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	differs, signal := context.WithCancel(ctx)
	stop := s.db.Watch(freezeTopic, func(ctx context.Context) error {
		frozen, err := isFrozen(ctx, s.db)
		if err == nil && frozen != s.frozen {
			signal()
		}
		if err == nil && !s.frozen { // it may have been struck off while it was out of touch
			err = s.db.Write(reportForWork)
		}
		return err
	})
	s.onClose(func(context.Context) { cancel(); stop() })
	go func() { // which closing must not wait for, since it does the closing
		select {
		case <-s.db.Replaced():
			s.follow("another replica has restored a backup", false)
		case <-differs.Done():
			if ctx.Err() == nil {
				s.follow("another replica has frozen or thawed the agent", true)
			}
		}
	}()
}

func (s *Server) follow(why string, patiently bool) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.engine.Draining() { // it has been replaced already, or the process is ending
		return
	}
	s.log.Info(why)
	if patiently {
		s.finishRuns()
	}
	s.retire()
	_, _ = s.startAgain(false) // a failure ends the process
}

// successor holds a request until the server that follows s has started. The caller has been told by another replica
// that a freeze or a restore is done, and its next request can come to this one.
func (s *Server) successor(r *http.Request) *Server {
	ctx, cancel := context.WithTimeout(r.Context(), successorWithin)
	defer cancel()
	for s.current.Load() == s && r.URL.Path != "/health" && clock.Pause(ctx, freezePoll) {
		continue
	}
	return s.current.Load()
}

// tellOfFreeze has every replica freeze or thaw.
func (s *Server) tellOfFreeze(frozen bool, event audit.Event) error {
	return s.db.Write(func(tx *db.Tx) error {
		if changed, err := tx.Count(`UPDATE freezing SET frozen = ? WHERE frozen <> ?`, frozen, frozen); changed == 0 {
			return err
		}
		if err := audit.Record(tx, event); err != nil {
			return err
		}
		return tx.Tell(freezeTopic, event.Action)
	})
}

// awaitStillness returns once no replica can change the data any more.
func (s *Server) awaitStillness(ctx context.Context) error {
	if !s.db.Shared() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.DrainTimeout+freezeSlack)
	defer cancel()
	for s.frozen && !s.replaced.Load() {
		_, working, err := db.One(ctx, s.db, db.Column[int], `SELECT 1 FROM working JOIN live_replicas USING (replica) LIMIT 1`)
		if err == nil && !working && s.db.Steady() {
			return nil
		}
		if !clock.Pause(ctx, freezePoll) {
			break
		}
	}
	return fault.New(fault.Unavailable, "not every replica has been seen to freeze: ask again")
}
