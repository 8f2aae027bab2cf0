package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

// assumedCost is what a call is taken to cost, in US dollars, until one has been seen.
const assumedCost = 0.5

// ledger is today's cost over all runs. The journal stores it, and this copy saves each call a query,
// unless there are both replicas and a limit.
type ledger struct {
	journal *memory.Journal

	mu  sync.Mutex
	day memory.Day
	// own is what this replica has spent, and others what the rest had when it last looked.
	own, others float64
	// calls are under way, and dearest is the most that one has cost today.
	calls   int
	dearest float64
	settled signal
}

func (l *ledger) load(ctx context.Context) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turnDay()
	l.own, l.others, err = l.journal.Spent(ctx, l.day)
	return err
}

// lookAtOthers waits for a database that is down, since the limit could not be kept without it.
func (l *ledger) lookAtOthers(ctx context.Context) error {
	for {
		day := memory.DayOf(time.Now())
		_, others, err := l.journal.Spent(ctx, day)
		if fault.Is(err, fault.Unavailable) && clock.Pause(ctx, time.Second) {
			continue
		}
		l.mu.Lock()
		if l.turnDay(); l.day == day {
			l.others = max(l.others, others)
		}
		l.mu.Unlock()
		return err
	}
}

func (l *ledger) turnDay() {
	if day := memory.DayOf(time.Now()); day > l.day {
		l.day, l.own, l.others, l.dearest = day, 0, 0, 0
	}
}

func (l *ledger) today() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turnDay()
	return l.own + l.others
}

// open admits a model call, which the caller settles. A call's cost is known only afterwards, so one waits
// while those under way might use up the day's limit. Many runs at once then overshoot it no more than one would.
// Each replica takes the others to have as many under way as itself.
func (l *ledger) open(ctx context.Context, a *Agent) error {
	for {
		limit := a.budget().perDay
		if limit > 0 && l.journal.DB().Shared() {
			if err := l.lookAtOthers(ctx); err != nil {
				return err
			}
		}
		l.mu.Lock()
		l.turnDay()
		switch spent, calls := l.own+l.others, l.calls*l.journal.DB().Replicas(); {
		case reached(spent, limit):
			l.mu.Unlock()
			return dayIsSpent(limit)
		case !reached(spent+float64(calls)*cmp.Or(l.dearest, assumedCost), limit):
			l.calls++
			l.mu.Unlock()
			return nil
		}
		settled := l.settled.next()
		l.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settle ends a call. A model that answers for nothing is no reason for calls to take turns.
func (l *ledger) settle(cost float64, answered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turnDay()
	l.calls--
	l.own += cost
	if answered {
		l.dearest = max(l.dearest, cost, 1e-9)
	}
	l.settled.fire()
}
