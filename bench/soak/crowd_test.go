package soak

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"testing"
	"time"

	"github.com/cast-runtime/cast/client"
)

// The streams share nearly as many runs as a server takes by default. With the model's connections, the server
// and the soak each need some 14,100 descriptors.
const (
	crowdStreams = 10_000
	crowdRuns    = 4_000
)

// crowd opens the streams one by one, calls full when each has had text and all have been open for long
// enough to get a keep-alive, and then has the model finish all its answers at once.
func (s *soak) crowd(t *testing.T, full func()) {
	g := s.guest(t.Context(), t, 0)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	var streams sync.WaitGroup
	defer streams.Wait()
	defer cancel()

	// listen returns the run's id once the stream has had text, and reads the rest meanwhile.
	listen := func(events iter.Seq2[client.Event, error], want ending) string {
		heard := make(chan string, 1)
		streams.Go(func() {
			defer close(heard)
			var last client.Event
			told := false
			for e, err := range events {
				if last = e; err != nil {
					if !t.Failed() { // the first of thousands says enough
						t.Errorf("a stream broke: %v", err)
					}
					return
				}
				if e.Type == client.EventText && !told {
					told = true
					heard <- e.Run
				}
			}
			want.check(t, last.Run, last.State, last.Text)
		})
		run, ok := <-heard
		if !ok {
			t.Fatal("a stream ended before it had text")
		}
		return run
	}

	pace := time.NewTicker(2 * time.Millisecond)
	defer pace.Stop()
	var runs []string
	for i := range crowdStreams {
		<-pace.C
		want := answers(fmt.Sprintf("hold %d until told", i%crowdRuns))
		if i < crowdRuns {
			runs = append(runs, listen(g.api.Query(ctx, client.Query{Prompt: want.answer}), want))
			s.ledger.record(runs[i], want)
		} else {
			listen(g.api.Follow(ctx, runs[i%crowdRuns], ""), want)
		}
	}
	time.Sleep(15 * time.Second)
	full()
	close(s.model.release)
	streams.Wait()
	s.transport.CloseIdleConnections()
}
