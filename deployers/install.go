package deployers

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// spreadTimeout is how long a release gets to reach all of a runtime's replicas.
const spreadTimeout = 3 * time.Second

func (a *action) upgrade(ctx context.Context) (State, error) {
	runtime, err := a.host.dial(ctx, a.current())
	if err != nil {
		return a.unchanged(a.Intent.From), err
	}
	defer runtime.close()
	return a.install(ctx, runtime)
}

// unchanged is the state after a failure that came before any swap, unless one was begun before a restart.
func (a *action) unchanged(state State) State {
	if a.Intent.Served != "" {
		return Unknown
	}
	return state
}

// install makes the intended release live, or leaves the runtime serving what it served.
func (a *action) install(ctx context.Context, runtime remote) (State, error) {
	cargo, served, err := a.deliver(ctx, runtime)
	if err != nil && a.Intent.From == Unknown {
		return Unknown, err
	} else if err != nil {
		return a.unchanged(Running), err
	}
	if a.Intent.Served == "" {
		a.Intent.Served = served
		if err := a.save(); err != nil {
			return Unknown, err
		}
	}
	a.report("making release %s live", cargo.Version)
	takeBack := a.handOver(ctx, cargo.Version, cargo.Revision)
	if err := swap(ctx, runtime, cargo); err != nil {
		state, err := a.rollBack(cargo, err)
		if takeBack != nil && a.tenure.Err() == nil && state != Unknown {
			a.report("taking the schedules and bots back")
			takeBack()
		}
		return state, err
	}
	a.Release, a.Revision, a.Used = cargo.Version, cargo.Revision, true
	return Running, nil
}

// deliver sends the release and its secrets, and returns the revision that is live meanwhile.
func (a *action) deliver(ctx context.Context, runtime remote) (_ *cargo, served string, _ error) {
	cargo, err := a.pack(ctx, a.Intent.Release)
	if err != nil {
		return nil, "", err
	}
	a.report("uploading release %s", cargo.Version)
	if _, err := runtime.UploadRelease(ctx, cargo.Version, bytes.NewReader(cargo.archive)); err != nil {
		return nil, "", blame("take release "+cargo.Version, err)
	}
	for _, name := range slices.Sorted(maps.Keys(cargo.secrets)) {
		a.report("sending the secret %s", name)
		if err := putSecret(ctx, runtime, name, cargo.secrets[name]); err != nil {
			return nil, "", err
		}
	}
	if err := a.handOverLogins(ctx, runtime, cargo); err != nil {
		return nil, "", err
	}
	live, err := runtime.GetAgent(ctx)
	return cargo, live.Revision, blame("say what it serves", err)
}

func putSecret(ctx context.Context, runtime remote, name, value string) error {
	// Wrapped, a secret that is itself such an object arrives whole.
	wrapped := append(jsonx.AppendString([]byte(`{"value":`), value), '}')
	return blame("store "+name, runtime.PutSecret(ctx, name, bytes.NewReader(wrapped)))
}

func swap(ctx context.Context, runtime remote, cargo *cargo) error {
	live, err := runtime.RestoreRelease(ctx, cargo.Version, nil)
	if err != nil {
		return blame("restore release "+cargo.Version, err)
	}
	var card client.Card
	began := time.Now()
	err = hostapi.Poll(ctx, spreadTimeout/10, func() (_ bool, err error) { // another replica may be the one to answer
		card, err = runtime.Card(ctx)
		return card.Version == live.Version || time.Since(began) > spreadTimeout, err
	})
	if err != nil {
		return blame("show its card", err)
	}
	if live.Revision != cargo.Revision || card.Version != live.Version {
		return fault.New(fault.Unavailable, "release %s did not come up: the card shows version %.40q", cargo.Version, card.Version)
	}
	return nil
}

// rollBack undoes the swap if it was made. An undo, unlike a restore, also brings back edits made there.
func (a *action) rollBack(cargo *cargo, cause error) (State, error) {
	if a.Release == "" {
		return Failed, cause
	}
	ctx, cancel := context.WithTimeout(a.tenure, settleTimeout)
	defer cancel()
	revision, err := ask(ctx, a.host, a.current(), "go back", func(c *client.Client, ctx context.Context) (string, error) {
		live, err := c.GetAgent(ctx)
		if err == nil && live.Revision == cargo.Revision && live.Revision != a.Intent.Served {
			a.report("going back to release %s", a.Release)
			undone, err := c.Undo(ctx, client.StepsRequest{}, &client.UndoOptions{IfMatch: live.Revision})
			return undone.Revision, err
		}
		return live.Revision, err
	})
	if err != nil || revision != a.Intent.Served {
		return Unknown, a.and(cause, "it is not known which release is serving: upgrade again, to either")
	}
	return Running, a.and(cause, "release %s is serving as before", a.Release)
}
