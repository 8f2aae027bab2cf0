package soak

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cast-runtime/cast/client"
)

// ending is how a run has to end: its state, and a piece of its answer.
type ending struct{ state, answer string }

func answers(text string) ending { return ending{"completed", text} }

var fails, isCanceled = ending{state: "failed"}, ending{state: "canceled"}

func (e ending) check(t *testing.T, run, state, answer string) {
	t.Helper()
	if state != e.state || !strings.Contains(answer, e.answer) {
		t.Errorf("run %s is %s with %.200q, want %s with %.200q", run, state, answer, e.state, e.answer)
	}
}

// ledger has every run whose id a client was given.
type ledger struct {
	mu   sync.Mutex
	runs map[string]ending
}

func (l *ledger) record(run string, want ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runs == nil {
		l.runs = map[string]ending{}
	}
	l.runs[run] = want
}

// audit reads every acknowledged run back, and looks for any other that has not ended.
func (s *soak) audit(t *testing.T) (summary string) {
	g := s.guest(t.Context(), t, 0)
	// The last silent call may still have its three minutes to wait.
	for deadline := time.Now().Add(4 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		stuck := g.unfinished()
		if len(stuck) == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%d runs are stuck, such as %+v", len(stuck), stuck[0])
		}
	}
	states := map[string]int{}
	for id, want := range s.ledger.runs {
		run, err := g.api.GetRun(t.Context(), id)
		if err != nil {
			t.Fatalf("run %s is lost: %v", id, err)
		}
		want.check(t, id, run.State, run.Answer)
		states[run.State]++
	}
	return fmt.Sprintf("%d runs were acknowledged, and all are stored: %d completed, %d failed and %d canceled.\n"+
		"Under the mixed load the server used %.0f%% of a core.",
		len(s.ledger.runs), states["completed"], states["failed"], states["canceled"], 100*s.coreShare)
}

func (g *guest) unfinished() (runs []client.Run) {
	for _, state := range []string{"submitted", "working", "input-required"} {
		page, err := g.api.ListRuns(g.t.Context(), &client.ListRunsOptions{State: state})
		g.must(err)
		runs = append(runs, page.Items...)
	}
	return runs
}
