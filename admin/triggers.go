package admin

import (
	"context"
	"net/http"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/trigger"
)

// Triggers are the schedules, webhooks and chat bots.
type Triggers interface {
	Status(ctx context.Context) (trigger.Status, error)
	Pause(actor, reason string) error
	Resume(actor string) error
	RunNow(ctx context.Context, actor, schedule string) (trigger.Started, error)
}

func (d *Door) registerTriggers(a *api) {
	named[trigger.Status](a, "Triggers")
	named[trigger.Started](a, "StartedRun")
	route(a, access.Read, "GET /admin/triggers", "getTriggers", "Describe the schedules, webhooks and chat bots", d.getTriggers)
	route(a, access.Admin, "POST /admin/triggers/pause", "pauseTriggers", "Pause this server's schedules and chat bots", d.pauseTriggers)
	route(a, access.Admin, "POST /admin/triggers/resume", "resumeTriggers", "Resume this server's schedules and chat bots", d.resumeTriggers)
	route(a, access.Admin, "POST /admin/schedules/{name}/run", "runSchedule", "Run a schedule now", d.runSchedule, status(http.StatusAccepted))
}

func (d *Door) getTriggers(ctx context.Context, _ *nothing) (*answer[trigger.Status], error) {
	return reply(d.Triggers.Status(ctx))
}

func (d *Door) pauseTriggers(ctx context.Context, _ *nothing) (*nothing, error) {
	actor := access.From(ctx).Name
	return nil, d.Triggers.Pause(actor, actor+" paused them")
}

func (d *Door) resumeTriggers(ctx context.Context, _ *nothing) (*nothing, error) {
	return nil, d.Triggers.Resume(access.From(ctx).Name)
}

func (d *Door) runSchedule(ctx context.Context, in *byName) (*answer[trigger.Started], error) {
	return reply(d.Triggers.RunNow(ctx, access.From(ctx).Name, in.Name))
}
