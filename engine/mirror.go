package engine

import (
	"time"

	"github.com/cast-runtime/cast/internal/fault"
)

// mirrorEvery is how often a view reads the journal unprompted, and asks for news again.
const mirrorEvery = time.Second

// keepFresh is called by whoever is about to wait for the run. On a view it starts the mirror, if that has stopped.
func (r *Run) keepFresh() {
	if !r.away {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.mirrored && r.trouble == nil {
		r.mirrored = true
		go r.mirror()
	}
}

// mirror makes a view move as its run does, for as long as anyone waits on it.
func (r *Run) mirror() {
	ctx := r.engine.stopping
	inbox := make(chan string, 256)
	defer r.engine.Journal.DB().Hear(topicOf(r.ID), func(news string) {
		select {
		case inbox <- news:
		default: // it shows as a gap
		}
	})()
	tick := time.NewTicker(mirrorEvery)
	defer tick.Stop()

	r.askOwner(ctx, askDraft)
	for ask, err := askRelay, r.refresh(); r.goesOn(err); {
		select {
		case news := <-inbox:
			b, unreadable := parseBulletin(news)
			if b.entries > len(r.Snapshot().Entries) {
				err = r.refresh()
			}
			if unreadable != nil || !r.show(b) {
				ask = askDraft
			}
		case <-tick.C:
			if !r.isAwaited() {
				return
			}
			r.askOwner(ctx, ask)
			ask, err = askRelay, r.refresh()
		case <-ctx.Done():
		}
	}
}

// refresh reads a view's new entries, and wakes all who wait, even if there are none.
func (r *Run) refresh() error {
	err := r.log.CatchUp(r.engine.stopping, func() { // or a follower would take the draft for the next reply's
		r.mu.Lock()
		defer r.mu.Unlock()
		r.clearDraft()
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moved.fire()
	r.settled.fire()
	return err
}

// goesOn reports whether there is more to mirror. Those who wait sit out a database that is down, as the run does.
func (r *Run) goesOn(err error) bool {
	switch {
	case r.Snapshot().State().Finished():
	case r.engine.stopping.Err() != nil:
		r.announce(r.errStopping())
	case err != nil && !fault.Is(err, fault.Unavailable):
		r.announce(err)
	default:
		return true
	}
	return false
}

// isAwaited reports whether anyone has come back to wait since the last refresh woke them. If not, the mirror is over.
func (r *Run) isAwaited() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mirrored = r.moved.waiting != nil || r.settled.waiting != nil
	return r.mirrored
}

// show adds a bulletin's text to the draft, and reports whether all before it was there.
func (r *Run) show(b bulletin) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	draft := &r.text
	if b.thinking {
		draft = &r.thinking
	}
	switch entries := len(r.log.Run().Entries); {
	case len(b.text) == 0 || b.entries < entries:
		return true
	case b.entries > entries || b.from != 0 && b.from != draft.Len():
		return false
	case b.from == 0:
		draft.Reset()
	}
	draft.Write(b.text)
	r.grew.fire()
	return true
}
