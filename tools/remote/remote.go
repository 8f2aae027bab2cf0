// Package remote hands a task to another agent over A2A's JSON-RPC binding, in version 0.2, 0.3 or 1.0.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/clock"
)

const (
	// A task is asked after at a tenth of its age, within these bounds. Asking, unlike a stream, works with
	// every agent, and needs nothing more to outlast a restart of either side.
	soonest, latest = 10 * time.Millisecond, 2 * time.Second
	// grace is how long a task that is no longer wanted has to be found and canceled.
	grace = 3 * time.Second
)

// NewClient returns a client that follows no redirect to another origin, so a token stays with its own.
func NewClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method || len(via) > 10 {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Agent is a remote agent. Its URL is that of its card, or one that the card's usual path is added to.
type Agent struct {
	URL, Token string
	Client     *http.Client
	// Held, if set, is told which tools a task waits to have approved by the agent's own operator, whenever that changes.
	Held func(tools []string)
}

// Task is a piece of work, and how far it has got.
type Task struct {
	Text string
	// Key is its idempotency key and its message's id, and ID what the agent calls it.
	Key, ID string
	// Resumed says that an earlier process may have sent it.
	Resumed bool
}

// Answer is what a completed task came to.
type Answer struct {
	Text  string
	Files []chat.File
}

// Do sends a task, unless it has an ID, and waits for its end. It calls keep once the ID is known. If ctx ends
// for any cause but pause, the task is canceled. An error's text goes on from the agent's name.
func (a Agent) Do(ctx context.Context, task Task, keep func(Task) error, pause error) (Answer, error) {
	var door *door
	err := persist(ctx, task.Resumed, func() (err error) {
		door, err = a.discover(ctx)
		return err
	})
	if err != nil {
		return Answer{}, err
	}
	// A send that is cut off would leave a task that nobody can cancel.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), pause) {
			end()
		} else {
			time.AfterFunc(grace, end)
		}
	})()

	var state *result
	if task.ID == "" {
		if state, err = door.send(lasting, task); err != nil {
			return Answer{}, err
		}
		if task.ID = state.ID; state.underWay() {
			err = keep(task)
		}
	}
	if err == nil {
		state, err = door.await(ctx, task.ID, state, a.Held)
	}
	if (err != nil || state.asks()) && !errors.Is(err, pause) {
		ctx, cancel := context.WithTimeout(lasting, grace)
		defer cancel()
		_ = door.cancel(ctx, task.ID) // it may have ended, and there is nothing else to try
	}
	if err != nil {
		return Answer{}, err
	}
	return state.answer()
}

// await asks after a task until it is no longer under way.
func (d *door) await(ctx context.Context, id string, state *result, tell func([]string)) (_ *result, err error) {
	var told []string
	for start := time.Now(); err == nil && (state == nil || state.underWay()); {
		if err = rest(ctx, start); err == nil {
			err = persist(ctx, true, func() (err error) {
				state, err = d.get(ctx, id)
				return err
			})
		}
		if err == nil && tell != nil && !slices.Equal(told, state.held()) {
			told = state.held()
			tell(told)
		}
	}
	return state, err
}

// persist tries once or, if patient, for as long as the trouble may pass.
func persist(ctx context.Context, patient bool, try func() error) error {
	for start := time.Now(); ; {
		err := try()
		if _, passing := errors.AsType[*passing](err); !passing || !patient {
			return err
		}
		if err := rest(ctx, start); err != nil {
			return err
		}
	}
}

func rest(ctx context.Context, start time.Time) error {
	if !clock.Pause(ctx, min(max(time.Since(start)/10, soonest), latest)) {
		return fmt.Errorf("was stopped before it had answered: %w", context.Cause(ctx))
	}
	return nil
}
