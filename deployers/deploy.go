package deployers

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/fault"
)

// deploy is a first deploy, a later one, and the replacement of a runtime.
func (a *action) deploy(ctx context.Context) (State, error) {
	runtime, err := a.provision(ctx)
	if err != nil {
		return a.retreat(err)
	}
	defer runtime.close()
	if a.Intent.Release != "" {
		if state, err := a.install(ctx, runtime); err != nil && a.Release == "" {
			return a.retreat(err)
		} else if err != nil {
			return state, err
		}
	}
	return Running, a.retire(ctx)
}

// provision gets the planned runtime to run on the deployment's data.
func (a *action) provision(ctx context.Context) (runtime remote, err error) {
	site := a.current()
	a.report("setting up %s on %s", site.Name, a.Provider)
	if site.URL, err = a.host.Create(ctx, site); err != nil {
		return runtime, err
	}
	if runtime, err = a.await(ctx, site); err != nil {
		return runtime, err
	}
	if a.host.Volumeless && a.private.Previous != nil {
		err = a.carry(ctx, runtime)
	}
	if err == nil {
		a.URL, a.private.Previous = site.URL, nil
		err = a.save()
	}
	if err != nil {
		runtime.close()
	}
	return runtime, err
}

// carry copies the data from the previous runtime to its successor.
func (a *action) carry(ctx context.Context, to remote) error {
	path, err := a.backUp(ctx, a.site(*a.private.Previous))
	if err != nil {
		return err
	}
	defer os.Remove(path) // one runtime or the other still has it all
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	a.report("moving the data to the new runtime")
	_, err = to.RestoreBackup(ctx, io.NewSectionReader(file, 0, info.Size()), &client.RestoreBackupOptions{Force: true})
	return blame("take the data", err)
}

// retreat leaves things as well as it can after a failure to deploy.
func (a *action) retreat(cause error) (State, error) {
	if a.m.lifetime.Err() != nil {
		return Unknown, cause
	}
	ctx, cancel := a.afterwards()
	defer cancel()
	switch {
	case a.private.Previous != nil:
		if err := a.putBack(ctx); err != nil {
			return Unknown, a.and(cause, "putting the previous runtime back failed too: %s", a.m.explain(a.record, err).Message)
		}
		return Running, a.and(cause, "the previous runtime is serving again")
	case a.Release != "": // it may well be serving, which the registry finds out
		return Unknown, a.and(cause, "nothing was removed: deploy again")
	case a.Used:
		return Failed, a.and(cause, "nothing was removed: deploy again, or DELETE the deployment")
	}
	a.report("removing what was made")
	a.URL = ""
	if err := a.destroy(ctx, func(Resource) bool { return true }); err != nil {
		return Failed, a.and(cause, "the clean-up failed too (%s): DELETE the deployment to try again", a.m.explain(a.record, err).Message)
	}
	if left := a.leftBehind(); left != "" {
		cause = a.and(cause, "%s", left)
	}
	return Failed, cause
}

func (a *action) putBack(ctx context.Context) error {
	a.report("putting the previous runtime back")
	// A restart from here on has only this to finish.
	a.private.Runtime, a.private.Previous, a.Intent.Release = *a.private.Previous, nil, ""
	if err := a.save(); err != nil {
		return err
	}
	runtime, err := a.provision(ctx)
	if err != nil {
		return err
	}
	runtime.close()
	return a.retire(ctx)
}

// retire removes what only other runtimes than the present one used.
func (a *action) retire(ctx context.Context) error {
	err := a.destroy(ctx, func(r Resource) bool {
		return r.PerRuntime && r.Generation != a.private.Runtime.Generation && (!r.Data || a.host.Volumeless)
	})
	if err != nil {
		return a.and(err, "an unused runtime is left on record: deploy again to remove it")
	}
	return nil
}

// destroy removes the chosen resources, the newest first. Each leaves the record only once it is gone.
func (a *action) destroy(ctx context.Context, chosen func(Resource) bool) error {
	for i, resource := range slices.Backward(slices.Clone(a.Resources)) {
		if !chosen(resource) {
			continue
		}
		if resource.Reused {
			a.report("leaving the %s, which Cast did not create", resource)
		} else if err := a.host.Destroy(ctx, a.current(), resource); err != nil {
			told := a.m.explain(a.record, err)
			return fault.New(fault.Unavailable, "the %s could not be removed: %s", resource, told.Message)
		} else {
			a.report("removed the %s", resource)
		}
		a.Resources = slices.Delete(a.Resources, i, i+1)
		if err := a.save(); err != nil {
			return err
		}
	}
	return nil
}

func (a *action) stop(ctx context.Context) (State, error) {
	pausedBefore := a.Paused
	if a.Intent.From != Stopped || !a.isDown() { // it may have been started in the host's own way
		if err := a.pauseThere(ctx); err != nil { // a runtime that is broken must still be stopped
			a.report("%s, so it may make up a missed time when it next boots", a.m.explain(a.record, err).Message)
		}
	}
	a.report("stopping the runtime")
	if err := a.host.Stop(ctx, a.current()); err != nil {
		if !pausedBefore { // during an earlier pause, this server may have been given them back
			err = a.also(err, a.resumeThere())
		}
		return Unknown, err
	}
	return Stopped, nil
}

func (a *action) start(ctx context.Context) (State, error) {
	runtime, err := a.wake(ctx, a.current())
	if err != nil {
		return Unknown, err
	}
	runtime.close()
	return Running, nil
}

func (a *action) wake(ctx context.Context, site *Site) (remote, error) {
	if err := a.host.Start(ctx, site); err != nil {
		return remote{}, err
	}
	return a.await(ctx, site)
}
