package deployers

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/internal/secrets"
)

// Request says what to deploy, and where.
type Request struct {
	Provider string            `json:"provider"`
	Release  string            `json:"release,omitzero" doc:"The highest when left out."`
	Name     string            `json:"name,omitzero" pattern:"^[a-z0-9][a-z0-9-]{0,31}$" doc:"For more than one deployment on a provider, such as staging."`
	Options  map[string]string `json:"options,omitzero" doc:"Such as size and region: GET /admin/deployments/providers lists them."`
}

// Deploy starts a deployment or, where there already is one, repairs it and brings it to the release.
func (m *Manager) Deploy(ctx context.Context, request Request) (Deployment, error) {
	_, accepted, err := m.begin(ctx, place{request.Provider, cmp.Or(request.Name, "default")}, Deploying, func(a *action) error {
		if err := a.setOptions(request.Options); err != nil {
			return err
		}
		if err := a.checkDatabase(ctx); err != nil {
			return err
		}
		cargo, err := a.pack(ctx, request.Release)
		if err != nil {
			return err
		}
		if a.Intent.Release = cargo.Version; a.SiteName == "" {
			a.SiteName = siteName(cargo.agent)
		}
		return a.planRuntime(ctx, cargo.settings, false)
	})
	return accepted, err
}

// Upgrade starts to swap a running deployment to another release, higher or lower.
func (m *Manager) Upgrade(ctx context.Context, id, release string) (Deployment, error) {
	return m.act(ctx, id, Upgrading, func(a *action) error {
		if a.State != Running && a.State != Unknown {
			return fault.New(fault.Conflict, "the deployment is %s: start it, or deploy again", a.State)
		}
		cargo, err := a.pack(ctx, release)
		if err != nil {
			return err
		}
		for name, value := range cargo.settings {
			if a.private.Runtime.Env[name] != value {
				return fault.New(fault.Conflict,
					"release %s needs another %s than the runtime was started with: deploy it instead, which keeps the data", cargo.Version, name)
			}
		}
		a.Intent.Release = cargo.Version
		return nil
	})
}

// Replace starts to put today's runtime in the place of a deployment's. Its agent and data stay.
func (m *Manager) Replace(ctx context.Context, id string) (Deployment, error) {
	return m.act(ctx, id, Replacing, func(a *action) error { return a.planRuntime(ctx, nil, true) })
}

// Stop starts to stop a deployment. Its data stays.
func (m *Manager) Stop(ctx context.Context, id string) (Deployment, error) {
	return m.act(ctx, id, Stopping, func(*action) error { return nil })
}

// Start starts a stopped deployment.
func (m *Manager) Start(ctx context.Context, id string) (Deployment, error) {
	return m.act(ctx, id, Starting, func(*action) error { return nil })
}

var errNeverUp = fault.New(fault.Conflict, "the deployment has not come up: deploy again")

func (m *Manager) act(ctx context.Context, id string, state State, plan func(*action) error) (Deployment, error) {
	r, err := m.load(ctx, id)
	if err != nil {
		return Deployment{}, err
	}
	_, accepted, err := m.begin(ctx, r.place(), state, func(a *action) error {
		if a.ID != id || a.Release == "" {
			return errNeverUp
		}
		return plan(a)
	})
	return accepted, err
}

// Remove saves a deployment's data on this server, and destroys what was made for it. It returns when that
// is done. Unless forced, it changes nothing if it cannot get a backup.
func (m *Manager) Remove(ctx context.Context, id string, force bool) (Deployment, error) {
	r, err := m.load(ctx, id)
	if err != nil {
		return Deployment{}, err
	}
	a, _, err := m.begin(ctx, r.place(), Removing, func(a *action) error {
		if a.Intent.Force = force; a.ID != id {
			return fault.New(fault.NotFound, "the deployment has just been removed")
		}
		if m.Fleeting && !force && a.holdsData() {
			return fault.New(fault.Conflict, "nothing was removed, since its backup would go with this replica's disk: give the replicas "+
				"a volume, as CAST_SHARED_PATH, or take a backup from the deployment yourself and add ?force=true")
		}
		return nil
	})
	if err != nil {
		return Deployment{}, err
	}
	select {
	case <-a.done:
		return a.Deployment, a.failure
	case <-ctx.Done():
		return Deployment{}, context.Cause(ctx)
	}
}

// Cancel makes the action under way fail, with the clean-up that any failure gets.
func (m *Manager) Cancel(ctx context.Context, id string) (Deployment, error) {
	r, err := m.load(ctx, id)
	if err != nil {
		return Deployment{}, err
	}
	if r.Intent == nil {
		return Deployment{}, fault.New(fault.Conflict, "the deployment is %s, with nothing to cancel", r.State)
	}
	// It is stored, since the action may be on another replica, or between two.
	r.cancelled = r.Intent.ID
	defer m.passOnCancel(r)
	return r.Deployment, m.DB.Write(func(tx *db.Tx) error {
		if err := tx.Exec(`UPDATE deployments SET cancelled = ? WHERE id = ?`, r.cancelled, id); err != nil {
			return err
		}
		return tx.Tell(chores, id)
	})
}

func newRecord(p place) *record {
	return &record{
		Deployment: Deployment{ID: ids.New(), Provider: p.provider, Name: p.name, CreatedAt: now()},
		private:    private{Notes: map[string]string{}},
	}
}

// siteName ends at random, so that two agents with one name never take each other's volume.
func siteName(agent string) string {
	words := strings.FieldsFunc(strings.ToLower(agent), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := "cast-" + strings.Join(words, "-")
	return strings.TrimRight(name[:min(len(name), 21)], "-") + "-" + strings.ToLower(rand.Text()[:6])
}

func (a *action) setOptions(given map[string]string) error {
	if len(a.Resources) == 0 {
		a.Options = map[string]string{}
		maps.Copy(a.Options, a.host.Options)
	}
	for name, value := range given {
		switch _, known := a.host.Options[name]; {
		case !known:
			return fault.New(fault.Invalid, "options: %s has no %.40q; it takes %s", a.Provider, name,
				strings.Join(slices.Sorted(maps.Keys(a.host.Options)), ", "))
		case len(a.Resources) > 0 && value != a.Options[name] && !slices.Contains(a.host.Adjustable, name):
			return fault.New(fault.Conflict, "options: %s is %q for this deployment, and cannot change: deploy under another name", name, a.Options[name])
		}
		a.Options[name] = value
	}
	return nil
}

// planRuntime settles which runtime is to run, and has the host check that it can.
func (a *action) planRuntime(ctx context.Context, settings map[string]string, replace bool) error {
	last := a.private.Runtime
	next := Runtime{Generation: last.Generation, Image: a.m.Vault.Lookup("CAST_IMAGE"), Env: maps.Clone(last.Env)}
	fresh := len(a.Resources) == 0
	if fresh {
		next.Env = map[string]string{chatToken: secrets.Random(), adminToken: secrets.Random(), secretKey: secrets.Random()}
		for _, value := range next.Env {
			a.m.Vault.Masker.Add(value)
		}
		a.private.Notes, a.Used, a.Release, a.Revision = map[string]string{}, false, "", ""
	}
	maps.Copy(next.Env, settings)
	maps.DeleteFunc(next.Env, func(_, value string) bool { return value == "" })
	if replace || next.Image != last.Image || !maps.Equal(next.Env, last.Env) {
		a.Generations++
		if next.Generation = a.Generations; a.Release != "" {
			a.private.Previous = &last
		}
	}
	a.private.Runtime = next
	site := a.host.site(a.record)
	site.Runtime = next
	return a.host.Check(ctx, site)
}
