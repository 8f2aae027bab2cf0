package deployers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/secrets"
)

// State is where a deployment stands.
type State string

// The states in which an action is under way.
const (
	Deploying State = "deploying"
	Upgrading State = "upgrading"
	Replacing State = "replacing"
	Stopping  State = "stopping"
	Starting  State = "starting"
	Removing  State = "removing"
)

// The states of rest.
const (
	Running State = "running"
	Stopped State = "stopped"
	Failed  State = "failed"
	Unknown State = "unknown"
	Removed State = "removed"
)

// Deployment is one agent in one place. It holds no secret.
type Deployment struct {
	ID        string            `json:"id"`
	Provider  string            `json:"provider"`
	Name      string            `json:"name" doc:"Tells deployments on one provider apart."`
	Options   map[string]string `json:"options"`
	State     State             `json:"state" enum:"deploying,upgrading,replacing,stopping,starting,removing,running,stopped,failed,unknown,removed"`
	URL       string            `json:"url"`
	Release   string            `json:"release" doc:"The last release that was seen to come up."`
	Revision  string            `json:"revision" doc:"That release's revision."`
	Error     string            `json:"error,omitzero" doc:"Why the last action failed. After a failed upgrade, the state is still running."`
	Detail    string            `json:"detail,omitzero" doc:"What the host says of it now."`
	Drifted   bool              `json:"drifted" doc:"The agent there has been changed, and no longer serves the release's revision."`
	Backup    string            `json:"backup,omitzero" doc:"The file on this server in which its data was saved for removal."`
	Left      string            `json:"left,omitzero" doc:"What a removal has left for you to clear away."`
	Resources []Resource        `json:"resources" doc:"What exists for it on the host, or may."`
	CreatedAt time.Time         `json:"created_at"`
	UpdatedAt time.Time         `json:"updated_at"`
}

// Event is a step of an action.
type Event struct {
	At      time.Time `json:"at"`
	State   State     `json:"state"`
	Message string    `json:"message"`
}

// record is all that is stored of a deployment.
type record struct {
	Deployment
	SiteName string `json:"site"`
	// Used says that there may be data, which no clean-up touches.
	Used bool `json:"used"`
	// Paused says that a stop has paused the runtime's schedules and bots, or may have.
	Paused bool `json:"paused,omitzero"`
	// Generations counts the runtimes, failed ones included.
	Generations int `json:"generations"`
	// Events are the last action's.
	Events []Event `json:"-"`
	// Intent is set while an action is under way, and is enough to take it up after a kill.
	Intent *intent `json:"intent"`

	// cancelled is the id of the last intent that someone asked to have cancelled.
	cancelled string
	private   private
	// sealed is kept only when it cannot be opened, having been made with another key.
	sealed []byte
}

type intent struct {
	ID    string `json:"id"`
	Actor string `json:"actor"`
	// From is the state before.
	From State `json:"from"`
	// Release is the one to install, if any.
	Release string `json:"release"`
	// Served is the revision that the runtime had before, once it has been asked.
	Served string `json:"served"`
	Force  bool   `json:"force"`
}

// private is the part of a record that is encrypted.
type private struct {
	Runtime Runtime `json:"runtime"`
	// Previous is set until the runtime that replaces it has come up with the data.
	Previous *Runtime          `json:"previous"`
	Notes    map[string]string `json:"notes"`
}

// The variables of a runtime that are made for it.
const (
	chatToken  = "AUTH_TOKEN"
	adminToken = "ADMIN_TOKEN"
	secretKey  = "CAST_SECRET_KEY"
)

var errOtherKey = fault.New(fault.Conflict,
	"this deployment's tokens were encrypted with another CAST_SECRET_KEY: start with that key, or remove it with ?force=true")

func (r *record) label() string { return "deployment " + r.ID }

func (r *record) holdsData() bool {
	return r.Used && slices.ContainsFunc(r.Resources, func(resource Resource) bool { return resource.Data && !resource.Reused })
}

// checkNotStopped comes before a request to the runtime outside an action, since some hosts would start it for that.
func (r *record) checkNotStopped() error {
	if r.State == Stopped || r.State == Stopping {
		return fault.New(fault.Conflict, "the deployment is %s: start it", r.State)
	}
	return nil
}

func (m *Manager) find(ctx context.Context, condition string, args ...any) (records []*record, err error) {
	type row struct {
		record, sealed, events []byte
		cancelled              string
	}
	rows, err := db.All(ctx, m.DB, func(r *row) []any { return []any{&r.record, &r.sealed, &r.events, &r.cancelled} },
		`SELECT record, sealed, events, cancelled FROM deployments WHERE `+condition+` ORDER BY id DESC`, args...)
	for _, row := range rows {
		r := &record{cancelled: row.cancelled}
		err = cmp.Or(err, jsonx.Unmarshal(row.record, r), jsonx.Unmarshal(row.events, &r.Events), m.unseal(r, row.sealed))
		records = append(records, r)
	}
	return records, err
}

func (m *Manager) unseal(r *record, sealed []byte) error {
	plain, err := m.Vault.Unseal(r.label(), sealed)
	if errors.Is(err, secrets.ErrOtherKey) {
		r.sealed, r.private = sealed, private{Runtime: Runtime{Generation: r.Generations}, Notes: map[string]string{}}
		return nil
	}
	err = cmp.Or(err, jsonx.Unmarshal(plain, &r.private))
	for _, name := range []string{chatToken, adminToken, secretKey} {
		m.Vault.Masker.Add(r.private.Runtime.Env[name])
	}
	return err
}

func (m *Manager) load(ctx context.Context, id string) (*record, error) {
	found, err := m.find(ctx, `id = ?`, id)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or[error](err, fault.New(fault.NotFound, "there is no deployment with that id; GET /admin/deployments lists them"))
	}
	return found[0], nil
}

// encode returns the public and the private part of a record as they are stored.
func (m *Manager) encode(r *record) (public string, sealed []byte, _ error) {
	text, err := jsonx.Marshal(r)
	if err != nil || r.sealed != nil {
		return string(text), r.sealed, err
	}
	plain, _ := jsonx.Marshal(r.private) // it holds only text and numbers
	sealed, err = m.Vault.Seal(r.label(), plain)
	return string(text), sealed, err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
