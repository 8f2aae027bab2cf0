// Package soak keeps the built runtime under mixed load and faults, and then under a crowd of streams. It fails
// if a run is lost or stuck, or if the server keeps something that it should have let go.
//
// It is written as a test so that it can use the tests' strict model and servers. `make soak` runs it.
package soak

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
)

var length = flag.Duration("for", 0, "how long the mixed load lasts")

func TestMain(m *testing.M) { ct.Main(m) }

func TestSoak(t *testing.T) {
	if *length == 0 || runtime.GOOS != "linux" {
		t.Skip("`make soak` runs this, on Linux")
	}
	s := start(t)
	fmt.Printf("Soaking %s (process %d, metrics token %s) for %s.\n\n", s.URL, s.pid, ct.MetricsToken, *length)
	s.storeLongAnswer(t)
	table := newTable(os.Stdout)
	idle := s.sample(t)
	table.row("at the start", idle)

	floors := s.underLoad(t, table)
	for _, growth := range floors[len(floors)-1].over(floors[1], flat) {
		t.Errorf("not flat from the second period to the last: %s", growth)
	}

	// Sizes may stay at what the load made of them. Counts have to go back to those of the idle server.
	before := floors[len(floors)-1]
	before[goroutines], before[descriptors], before[children] = idle[goroutines], idle[descriptors], idle[children]
	s.crowd(t, func() { table.row(fmt.Sprint(crowdStreams, " streams"), s.sample(t)) })
	after, took := s.rest(t, before)
	table.row(fmt.Sprint(took.Round(time.Second), " later"), after)
	for _, growth := range after.over(before, rested) {
		t.Errorf("not back down after the streams: %s", growth)
	}

	fmt.Printf("\n%s\n", s.audit(t))
}

// TestEachVisit keeps the soak in step with the product, without the visits that take seconds.
func TestEachVisit(t *testing.T) {
	s := start(t)
	for _, v := range visitors {
		if !v.slow {
			t.Run(v.name, func(t *testing.T) { v.visit(s.guest(t.Context(), t, 0)) })
		}
	}
	s.audit(t)
}

// periods is how many parts the load is measured in. The first is for the caches to fill.
const periods = 5

// underLoad keeps every visitor coming, and returns each period's lowest samples.
func (s *soak) underLoad(t *testing.T, table table) (floors []sample) {
	open, closeUp := context.WithCancel(t.Context())
	var guests sync.WaitGroup
	defer guests.Wait()
	defer closeUp()
	for _, v := range visitors {
		for seat := range v.clients {
			guests.Go(func() { t.Run(v.name, func(t *testing.T) { v.attend(s.guest(open, t, seat)) }) })
		}
	}

	began, spent := time.Now(), s.metrics(t)[cpuSeconds]
	for period := range periods {
		end := *length * time.Duration(period+1) / periods
		floor := s.sample(t)
		for time.Since(began) < end {
			if time.Sleep(time.Second); t.Failed() {
				t.FailNow()
			}
			floor = floor.lowest(s.sample(t))
		}
		floors = append(floors, floor)
		table.row(fmt.Sprint("lowest until ", end), floor)
	}
	s.coreShare = (s.metrics(t)[cpuSeconds] - spent) / time.Since(began).Seconds()
	return floors
}

// restLimit covers the 90 seconds for which a model's connections are kept, and then two of the collections
// that Go makes every two minutes when idle.
const restLimit = 6 * time.Minute

// rest leaves the server alone until it is back to what it was before, or it has had time enough.
func (s *soak) rest(t *testing.T, before sample) (sample, time.Duration) {
	for began := time.Now(); ; time.Sleep(5 * time.Second) {
		if now := s.sample(t); now.over(before, rested) == nil || time.Since(began) > restLimit {
			return now, time.Since(began)
		}
	}
}
