package bots

import "sync"

// maxUnderWay bounds the events of one connection that are being handled or wait for their turn.
const maxUnderWay = 256

// Lanes handles a connection's events side by side, so that one person's slow file holds up nobody else. Events that
// share a lane keep their order. One goroutine calls its methods.
type Lanes struct {
	room  chan struct{}
	all   sync.WaitGroup
	order queues
}

// NewLanes returns lanes that the caller waits for.
func NewLanes() *Lanes { return &Lanes{room: make(chan struct{}, maxUnderWay)} }

// Go calls handle once the earlier events of the lanes, which must differ, have been handled.
func (l *Lanes) Go(handle func(), lanes ...string) {
	l.room <- struct{}{}
	wait, leave := l.order.join(lanes...)
	l.all.Go(func() {
		wait()
		handle()
		leave()
		<-l.room
	})
}

// Wait returns when every event has been handled.
func (l *Lanes) Wait() { l.all.Wait() }

// queues has those who give the same name take turns, in the order in which they came.
type queues struct {
	mu sync.Mutex
	// last is closed when the latest to join a queue has left it.
	last map[string]chan struct{}
}

// join takes the last place in each of the queues. The caller waits for its turn, and then leaves.
func (q *queues) join(names ...string) (wait, leave func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.last == nil {
		q.last = map[string]chan struct{}{}
	}
	done := make(chan struct{})
	var ahead []chan struct{}
	for _, name := range names {
		if last := q.last[name]; last != nil {
			ahead = append(ahead, last)
		}
		q.last[name] = done
	}
	wait = func() {
		for _, last := range ahead {
			<-last
		}
	}
	return wait, func() {
		close(done)
		q.mu.Lock()
		defer q.mu.Unlock()
		for _, name := range names {
			if q.last[name] == done {
				delete(q.last, name)
			}
		}
	}
}
