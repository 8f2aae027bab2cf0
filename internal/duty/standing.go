package duty

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/internal/db"
)

const (
	// vacancies is the topic on which a replica says that it has given a duty up.
	vacancies = "vacancies"
	// applyEvery is for a lock that came free with no news of it.
	applyEvery = 3 * time.Second
)

// stand does a duty whenever this replica can have its lock, until ctx ends or the duty has no more to do.
func (r *Roster) stand(ctx context.Context, d Duty) {
	vacant := make(chan struct{}, 1)
	for _, topic := range []string{vacancies, db.Departures} {
		defer r.db.Hear(topic, func(string) {
			select {
			case vacant <- struct{}{}:
			default:
			}
		})()
	}
	for !hold(ctx, r.db, d) {
		select {
		case <-vacant:
		case <-time.After(applyEvery):
		case <-ctx.Done():
			return
		}
	}
	if ctx.Err() != nil {
		telling, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = r.db.Tell(telling, vacancies, d.Name) // the others look before long in any case
	}
}

// hold calls d.Do if the duty's lock is free, and reports whether it had the lock to the end.
func hold(ctx context.Context, database *db.DB, d Duty) bool {
	if database.Ready() != nil { // this replica may have missed a change to what is wanted
		return false
	}
	lease, _ := database.TryLock("duty " + d.Name) // a database that cannot be reached has been logged
	if lease == nil {
		return false
	}
	defer lease.Release()
	during, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(lease, cancel)()
	if during.Err() == nil {
		d.Do(during)
	}
	return lease.Err() == nil
}
