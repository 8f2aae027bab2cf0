package bots

import "sync"

// maxUnderWay bounds the events of one connection that are being handled or wait for their turn.
const maxUnderWay = 256

// Lanes handles a connection's events side by side, so that one person's slow file holds up nobody else. Events that
// share a lane keep their order. One goroutine calls its methods.
type Lanes struct {
	room chan struct{}
	all  sync.WaitGroup

	mu sync.Mutex
	// last is closed when the lane's latest event has been handled.
	last map[string]chan struct{}
}

// NewLanes returns lanes that the caller waits for.
func NewLanes() *Lanes {
	return &Lanes{room: make(chan struct{}, maxUnderWay), last: map[string]chan struct{}{}}
}

// Go calls handle once the earlier events of the lanes, which must differ, have been handled.
func (l *Lanes) Go(handle func(), lanes ...string) {
	l.room <- struct{}{}
	done := make(chan struct{})
	var earlier []chan struct{}
	l.mu.Lock()
	for _, lane := range lanes {
		if last := l.last[lane]; last != nil {
			earlier = append(earlier, last)
		}
		l.last[lane] = done
	}
	l.mu.Unlock()
	l.all.Go(func() {
		for _, last := range earlier {
			<-last
		}
		handle()
		close(done)
		<-l.room
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, lane := range lanes {
			if l.last[lane] == done {
				delete(l.last, lane)
			}
		}
	})
}

// Wait returns when every event has been handled.
func (l *Lanes) Wait() { l.all.Wait() }
