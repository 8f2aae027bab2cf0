package duty

import (
	"context"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
)

// Work is what a [Queue] does for a key. What is owed stands in the caller's own tables, from which it adds the
// keys again after a start.
type Work struct {
	Name string
	// Try is called until it succeeds, with attempts counted from 1. It logs its own failures.
	Try func(ctx context.Context, key string, attempt int) error
	// Wait is the time between a failed attempt and the next.
	Wait func(attempt int) time.Duration
}

// Queue has its keys worked on side by side, and each of them by one replica at a time.
type Queue struct {
	Work
	jobs *jobs

	// open ends when no more is to be begun, and lifetime when what has been begun must stop.
	open, lifetime context.Context
	shut, end      context.CancelFunc
	working        sync.WaitGroup

	mu sync.Mutex
	// due has the keys that have a goroutine, and whether they have been added since its last look.
	due map[string]bool
}

// Queue makes a queue. Every replica makes the same ones, before its roster is started.
func (r *Roster) Queue(work Work) *Queue {
	q := &Queue{Work: work, jobs: r.jobs, due: map[string]bool{}}
	q.lifetime, q.end = context.WithCancel(context.Background())
	q.open, q.shut = context.WithCancel(q.lifetime)
	r.queues = append(r.queues, q)
	if r.jobs != nil {
		r.jobs.queued[work.Name] = work
	}
	return q
}

// Add sees to it that an attempt at key begins after this call. It does not block.
func (q *Queue) Add(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open.Err() != nil {
		return
	}
	_, going := q.due[key]
	if q.due[key] = true; going {
		return
	}
	q.working.Go(func() {
		for q.take(key) {
			q.insist(key)
		}
	})
}

func (q *Queue) take(key string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.due[key] {
		delete(q.due, key)
		return false
	}
	q.due[key] = false
	return true
}

// insist goes on until the work is done, or is River's to do.
func (q *Queue) insist(key string) {
	if q.jobs != nil {
		for !q.jobs.add(q.lifetime, job{q.Name, key}) && clock.Pause(q.open, addAgainAfter) {
			continue
		}
		return
	}
	for attempt := 1; q.Try(q.lifetime, key, attempt) != nil && clock.Pause(q.open, q.Wait(attempt)); {
		attempt++
	}
}

func (q *Queue) close(ctx context.Context) {
	defer q.end()
	defer context.AfterFunc(ctx, q.end)()
	q.mu.Lock()
	q.shut()
	q.mu.Unlock()
	q.working.Wait()
}
