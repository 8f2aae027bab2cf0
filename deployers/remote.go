package deployers

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
)

const (
	healthTimeout = 5 * time.Minute
	probeTimeout  = 10 * time.Second
	// settleTimeout is how long a runtime that should be up already gets to answer.
	settleTimeout = time.Minute
)

// remote is a deployed runtime's admin API.
type remote struct {
	*client.Client
	close func()
}

func (t target) dial(ctx context.Context, site *Site) (remote, error) {
	route, err := t.Connect(ctx, site)
	if route.Close == nil {
		route.Close = func() {}
	}
	return remote{&client.Client{
		URL: route.URL, Transport: route.Transport, Token: site.Runtime.Env[adminToken], Header: client.EdgeHeader,
	}, route.Close}, err
}

// ask makes one call to a runtime.
func ask[T any](ctx context.Context, t target, site *Site, what string, call func(*client.Client, context.Context) (T, error)) (answer T, err error) {
	runtime, err := t.dial(ctx, site)
	if err != nil {
		return answer, err
	}
	defer runtime.close()
	answer, err = call(runtime.Client, ctx)
	return answer, blame(what, err)
}

// askOnce does not wait out an edge's 503, since the runtime behind it may be down for good.
func (a *action) askOnce(ctx context.Context, call func(context.Context, remote) error) error {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	runtime, err := a.host.dial(ctx, a.current())
	if err != nil {
		return err
	}
	defer runtime.close()
	runtime.WakeTimeout = time.Millisecond
	return call(ctx, runtime)
}

// blame words a failure of the remote runtime for the operator.
func blame(what string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "the deployed runtime could not %s: %.2000v", what, err)
}

// await returns a runtime once it is ready. It gives up early if the host says that it never will be.
func (a *action) await(ctx context.Context, site *Site) (runtime remote, err error) {
	a.report("waiting for the runtime")
	began, inspected, patience := time.Now(), time.Now(), healthTimeout
	if a.State == Removing && a.Intent.From != Stopped {
		patience = settleTimeout // it is not booting, and the caller is waiting
	}
	err = hostapi.Poll(ctx, 250*time.Millisecond, func() (bool, error) {
		var failure error
		if runtime, failure = a.probe(ctx, site); failure == nil {
			return true, nil
		}
		if time.Since(began) > patience {
			return false, failure
		}
		if time.Since(inspected) < max(time.Second, a.host.Refresh) {
			return false, nil
		}
		inspected = time.Now()
		return false, a.died(ctx, site)
	})
	return runtime, err
}

func (a *action) probe(ctx context.Context, site *Site) (remote, error) {
	runtime, err := a.host.dial(ctx, site) // a tunnel may last only as long as ctx
	if err != nil {
		return runtime, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := runtime.revive(ctx); err != nil {
		runtime.close()
		return runtime, err
	}
	return runtime, nil
}

// revive succeeds if the runtime takes work. It thaws one that was frozen for a removal or a replacement
// that did not come about.
func (r remote) revive(ctx context.Context) error {
	frozen, err := r.Ready(ctx)
	if frozen {
		err = r.Thaw(ctx)
	}
	return blame("get ready", err)
}

// died has the runtime's last words in its error, since a clean-up is about to take its log away.
func (a *action) died(ctx context.Context, site *Site) error {
	status, err := a.host.Inspect(ctx, site)
	if err != nil || status.Phase != Crashed && status.Phase != Missing && status.Phase != Down {
		return nil
	}
	message := "the runtime " + cmp.Or(status.Detail, "is not running")
	if lines, err := a.host.Logs(ctx, site, 5); err == nil && lines != "" {
		message += ": " + strings.TrimSpace(lines)
	}
	return fault.New(fault.Unavailable, "%.2000s", message)
}
