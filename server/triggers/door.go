// Package triggers is the door for runs that a clock or another service starts: schedules and webhooks.
package triggers

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/duty"
	"github.com/cast-runtime/cast/internal/trigger"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/server/outbox"
)

// Door starts the runs of schedules and webhooks, and sends on their results.
type Door struct {
	Engine *engine.Engine
	DB     *db.DB
	Outbox *outbox.Outbox
	Clock  clock.Clock
	Log    *slog.Logger
	// AllowNetworks are the private addresses that results may be sent to.
	AllowNetworks []netip.Prefix
	// Roster is reviewed after a pause and a resume.
	Roster *duty.Roster
	// Bots describes the chat bots, which are paused and listed along with the schedules.
	Bots func(context.Context) ([]trigger.Bot, error)
}

// Routes lists the door's endpoints. A delivery's signature is its proof.
func (d *Door) Routes() []web.Route {
	return []web.Route{{Method: http.MethodPost, Path: webhookPath + ":name", Scope: access.Public, Handle: d.receive}}
}

// Duties lists what the definition calls for now.
func (d *Door) Duties(paused bool) (duties []duty.Duty) {
	config := &d.Engine.Definition().Config
	for _, s := range config.Schedules {
		if !paused {
			duties = append(duties, duty.Duty{Name: s.Owner(), Settings: rule(s), Do: func(ctx context.Context) { d.keep(ctx, s) }})
		}
	}
	if len(postings(config)) > 0 {
		duties = append(duties, duty.Duty{Name: "results for URLs", Do: d.postResults})
	}
	return duties
}

// Status describes the schedules, webhooks and bots.
func (d *Door) Status(ctx context.Context) (status trigger.Status, err error) {
	if status.Paused, err = d.pause(ctx); err != nil {
		return status, err
	}
	config := &d.Engine.Definition().Config
	for _, s := range config.Schedules {
		info := trigger.Schedule{Name: s.Name, Cron: s.Cron, Timezone: s.Timezone, Owner: s.Owner()}
		if status.Paused == nil {
			info.NextAt = new(s.Calendar.Next(d.Clock.Now()))
		}
		if info.LastRun, _, err = db.One(ctx, d.DB, db.Column[string], `SELECT last_run FROM schedules WHERE name = ?`, s.Name); err != nil {
			return status, err
		}
		status.Schedules = append(status.Schedules, info)
	}
	for _, w := range config.Webhooks {
		info := trigger.Webhook{Name: w.Name, Path: webhookPath + w.Name, Signature: w.Signature, Owner: w.Owner()}
		if _, err := d.secret(w.Secret); err != nil {
			info.Error = err.Error()
		}
		status.Webhooks = append(status.Webhooks, info)
	}
	status.Bots, err = d.Bots(ctx)
	return status, err
}

// start submits texts in a session of their own, and puts the result in the outbox. Both are safe to repeat.
func (d *Door) start(ctx context.Context, owner, key string, to agent.Delivery, texts ...string) (trigger.Started, error) {
	request := engine.Request{Caller: access.Principal{Name: owner, Scopes: []access.Scope{access.Chat}}, Key: key}
	for _, text := range texts {
		request.Parts = append(request.Parts, memory.Part{Text: text})
	}
	run, err := d.Engine.Submit(ctx, request)
	if err != nil {
		return trigger.Started{}, err
	}
	if platform, channel := to.Channel(); platform != "" {
		err = d.Outbox.Add(run.ID, platform, channel)
	} else if to.URL != "" {
		err = d.Outbox.Add(run.ID, urlCarrier, "")
	}
	return trigger.Started{Run: run.ID, Session: run.Session}, err
}
