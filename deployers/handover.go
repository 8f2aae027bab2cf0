package deployers

import "context"

// Schedules and bots must run in one place. This server's are paused when a deployment takes them over, and a
// deployment's own while it is stopped.

// bringUp has the source hand over to the release that a deployment already has, before up starts its runtime.
func (a *action) bringUp(ctx context.Context, up work) (State, error) {
	takeBack := a.handOver(ctx, a.Release, a.Revision)
	state, err := up(ctx)
	if err != nil && takeBack != nil && a.isDown() {
		a.report("taking the schedules and bots back")
		takeBack()
	}
	return state, err
}

// isDown takes the record's word that the runtime is stopped if its host cannot be asked.
func (a *action) isDown() bool {
	ctx, cancel := context.WithTimeout(a.tenure, settleTimeout)
	defer cancel()
	status, err := a.host.Inspect(ctx, a.current())
	if err != nil {
		return a.tenure.Err() == nil && a.Intent.From == Stopped
	}
	return status.Phase == Down || status.Phase == Missing || status.Phase == Crashed
}

func (a *action) handOver(ctx context.Context, release, revision string) (takeBack func()) {
	if a.m.HandOver == nil || revision == "" {
		return nil
	}
	deployment := a.Deployment
	deployment.Release, deployment.Revision = release, revision
	said, takeBack := a.m.HandOver(ctx, deployment)
	if said != "" {
		a.report("%s", said)
	}
	return takeBack
}

// pauseThere comes before a stop, after which this server may be given the schedules back. A runtime makes up a
// missed time as soon as it boots, even for its last backup, so afterwards would be too late to tell it not to.
func (a *action) pauseThere(ctx context.Context) error {
	return a.askOnce(ctx, func(ctx context.Context, runtime remote) error {
		triggers, err := runtime.GetTriggers(ctx)
		if err != nil || triggers.Paused != nil || len(triggers.Schedules)+len(triggers.Bots) == 0 {
			return blame("list its schedules and bots", err)
		}
		a.report("pausing its schedules and bots")
		a.Paused = true
		if err := a.save(); err != nil {
			return err
		}
		return blame("pause its schedules and bots", runtime.PauseTriggers(ctx))
	})
}

// resumeThere ends the pause that pauseThere began, if any, even for an action that has been cancelled.
func (a *action) resumeThere() error {
	if !a.Paused {
		return nil
	}
	a.report("resuming its schedules and bots")
	err := a.askOnce(a.tenure, func(ctx context.Context, runtime remote) error {
		return blame("resume its schedules and bots", runtime.ResumeTriggers(ctx))
	})
	if err != nil {
		return a.and(err, "they stay paused until you start the deployment")
	}
	a.Paused = false
	return nil
}
