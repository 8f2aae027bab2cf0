package deployers

import (
	"context"
	"errors"
	"time"

	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/internal/jsonx"
)

const (
	// On the topic chores, a replica hears that an action may need to be taken up or cancelled. On steps, it hears
	// the id of a deployment whose row has changed.
	chores, steps = "deployment chores", "deployment steps"
	// letGoWithin is how long after its outcome was stored another replica's action may still have the lock.
	letGoWithin = 500 * time.Millisecond
)

var (
	errUnderWay = fault.New(fault.Conflict, "another action on this deployment is under way: wait for it, or cancel it")
	errRelieved = fault.New(fault.Unavailable, "this replica lost touch with the database, and the action is being taken up again")
)

// claim is the sole right to act in a place. The lock keeps others out, and the token in the row keeps out the
// writes of a replica that has yet to see that it has lost the lock.
type claim struct {
	at    place
	lease *db.Lease
	token string
	// tenure ends when the lock is lost or the server stops. Whoever comes next then has the clean-up to do too.
	tenure context.Context
	resign context.CancelFunc
	// stored says that the place has a row.
	stored bool
}

// claim returns an action with the place's record, which is a new one if it has none.
func (m *Manager) claim(ctx context.Context, p place, patience time.Duration) (*action, error) {
	host, err := m.target(p.provider)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, patience, errUnderWay)
	defer cancel()
	lease, err := m.DB.Lock(waiting, "deployment "+p.provider+"/"+p.name)
	if err != nil {
		return nil, err
	}
	a := &action{m: m, host: host, claim: claim{at: p, lease: lease, token: ids.New()}, done: make(chan struct{}), grew: make(chan struct{})}
	a.tenure, a.resign = context.WithCancel(m.lifetime)
	context.AfterFunc(lease, a.resign)
	a.ctx, a.cancel = context.WithCancelCause(a.tenure)

	var found []*record
	err = m.DB.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE deployments SET claim = ? WHERE provider = ? AND name = ?`, a.token, p.provider, p.name)
	})
	if err == nil {
		found, err = m.find(ctx, `provider = ? AND name = ?`, p.provider, p.name)
	}
	if err != nil {
		a.resign()
		lease.Release()
		return nil, err
	}
	if a.record, a.stored = newRecord(p), found != nil; a.stored {
		a.record = found[0]
	}
	return a, nil
}

// enlist lets the action be followed and cancelled, once it has its intent.
func (a *action) enlist() {
	a.m.mu.Lock()
	defer a.m.mu.Unlock()
	a.intentID, a.m.active[a.at] = a.Intent.ID, a
}

// release also has this replica look for an action that is left unfinished, which others passed by as taken.
func (a *action) release() {
	a.m.mu.Lock()
	delete(a.m.active, a.at)
	a.m.mu.Unlock()
	a.resign()
	a.lease.Release()
	close(a.done)
	a.m.DB.Nudge(chores, "")
}

func (a *action) save(entries ...audit.Event) error {
	a.UpdatedAt = now()
	public, sealed, err := a.m.encode(a.record)
	if err != nil {
		return err
	}
	err = a.write(func(events string) db.Statement {
		switch {
		case !a.stored:
			return db.SQL(`INSERT INTO deployments (id, provider, name, record, sealed, events, claim) VALUES (?, ?, ?, ?, ?, ?, ?)`,
				a.ID, a.Provider, a.Name, public, sealed, events, a.token)
		case a.State == Removed:
			return db.SQL(`DELETE FROM deployments WHERE id = ? AND claim = ?`, a.ID, a.token)
		}
		return db.SQL(`UPDATE deployments SET record = ?, sealed = ?, events = ? WHERE id = ? AND claim = ?`, public, sealed, events, a.ID, a.token)
	}, entries...)
	a.stored = a.stored || err == nil
	return err
}

// share stores the steps so far, for those who follow on other replicas.
func (a *action) share() {
	if a.m.DB.Shared() {
		_ = a.write(func(events string) db.Statement { // the next write has them too
			return db.SQL(`UPDATE deployments SET events = ? WHERE id = ? AND claim = ?`, events, a.ID, a.token)
		})
	}
}

// write changes the row if the claim still stands, and ends the tenure if it does not.
func (a *action) write(statement func(events string) db.Statement, entries ...audit.Event) error {
	err := a.m.DB.Write(func(tx *db.Tx) error {
		a.m.mu.Lock()
		events, _ := jsonx.Marshal(a.events) // they hold only text and times
		a.m.mu.Unlock()
		s := statement(string(events))
		if changed, err := tx.Count(s.SQL, s.Args...); err != nil {
			return err
		} else if changed == 0 || a.lease.Err() != nil {
			return db.ErrConflict
		}
		for _, entry := range entries {
			if err := audit.Record(tx, entry); err != nil {
				return err
			}
		}
		return tx.Tell(steps, a.ID)
	})
	if errors.Is(err, db.ErrConflict) || db.Unsure(err) {
		a.resign()
		return errRelieved
	}
	return err
}
