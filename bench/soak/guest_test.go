package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cast-runtime/cast/client"
	ct "github.com/cast-runtime/cast/internal/casttest"
)

// visitor is one kind of use.
type visitor struct {
	name    string
	clients int
	// every is how often each client comes, which fixes the load however fast the server is.
	every time.Duration
	visit func(*guest)
	// slow says that a visit takes seconds or minutes.
	slow bool
}

func (v visitor) attend(g *guest) {
	g.pause(time.Duration(g.random.Int64N(int64(min(v.every, time.Second)))))
	ticker := time.NewTicker(v.every)
	defer ticker.Stop()
	for ; g.open.Err() == nil && !g.t.Failed(); g.visits++ {
		v.visit(g)
		select {
		case <-ticker.C:
		case <-g.open.Done():
		}
	}
}

// guest is one client.
type guest struct {
	*soak
	t *testing.T
	// open ends with the load. Only a visit that takes minutes is cut short by that.
	open   context.Context
	api    *client.Client
	web    ct.Client
	random *rand.Rand
	visits int
}

func (s *soak) guest(open context.Context, t *testing.T, seat int) *guest {
	return &guest{
		soak: s, t: t, open: open, random: rand.New(rand.NewPCG(1, uint64(seat))),
		// A broken stream is a failure here, and is not to be mended in silence.
		api: &client.Client{URL: s.URL, Token: ct.AdminToken, Transport: s.transport, ResumeTimeout: time.Nanosecond},
		web: ct.Client{T: t, URL: s.URL, Token: ct.AdminToken, Transport: s.transport},
	}
}

// message has the verb for the model, and is like no other, so that an answer to the wrong client shows.
func (g *guest) message(verb string, words int) string {
	return fmt.Sprintf("%s %s/%d%s", verb, g.t.Name(), g.visits, strings.Repeat(" word", words))
}

// query follows a run to its end, which has to be as wanted. watch, if any, sees each event, and hangs up with false.
func (g *guest) query(q client.Query, want ending, watch func(client.Event) bool) (last client.Event) {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	for e, err := range g.api.Query(ctx, q) {
		g.must(err)
		if last = e; e.Type == client.EventStart {
			g.ledger.record(e.Run, want)
		}
		if watch != nil && !watch(e) {
			return last
		}
	}
	want.check(g.t, last.Run, last.State, last.Text)
	return last
}

// answered records a run that another door has answered.
func (g *guest) answered(run, state, answer, want string) {
	g.t.Helper()
	g.ledger.record(run, answers(want))
	answers(want).check(g.t, run, state, answer)
}

// pause reports whether the load still goes on after it.
func (g *guest) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-g.open.Done():
		return false
	}
}

func (g *guest) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// oneOf takes the choices in turn.
func oneOf[T any](g *guest, choices ...T) T { return choices[g.visits%len(choices)] }
