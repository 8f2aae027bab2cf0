package deployers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cast-runtime/cast/internal/hostapi"
)

// What the runtime's image fixes. A host that ships the binary instead sets up the same.
const (
	Port     = 8080
	DataPath = "/data"
	UserID   = 10001
)

// Site is one deployment as its host sees it, with the ledger of what has been made for it.
type Site struct {
	// Name is like cast-support-k3x9q2, and no other deployment anywhere has it: up to 28 of a-z, 0-9
	// and -, a letter first.
	Name string
	// Options has every one of the provider's. Only those that are [Provider.Adjustable] ever change.
	Options map[string]string
	Runtime Runtime
	// URL is what Create last returned.
	URL string

	// Report tells whoever follows the deployment what is being done.
	Report func(format string, args ...any)

	ledger *record
	// save stores the ledger durably.
	save func() error
}

// Runtime is the program to run.
type Runtime struct {
	// Generation counts from 1, and grows whenever the runtime is to be replaced.
	Generation int `json:"generation"`
	// Image is CAST_IMAGE. When it is empty, or the host cannot pull it, the host ships [Binary].
	Image string `json:"image"`
	// Env has the runtime's tokens, so it is never put on a command line, in a URL, an image or a log.
	// The host adds what depends on it: PORT, CAST_HOST, the two paths, CAST_PUBLIC_URL.
	Env map[string]string `json:"env"`
}

// RuntimeName is a name for a resource that is [Resource.PerRuntime].
func (s *Site) RuntimeName() string { return s.Name + "-" + strconv.Itoa(s.Runtime.Generation) }

// Resource is something on a host that may cost money or hold data.
type Resource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	ID   string `json:"id,omitzero" doc:"The host's id for it. Missing until the host has confirmed that it exists."`
	Data bool   `json:"data,omitzero" doc:"It holds the agent's data."`
	// PerRuntime is for such things as a container or an image's tag.
	PerRuntime bool `json:"per_runtime,omitzero" doc:"It is removed when the runtime has been replaced."`

	// The ledger sets these.
	Pending    bool `json:"pending,omitzero" doc:"It has been asked for, and the answer has not come."`
	Reused     bool `json:"reused,omitzero" doc:"It was there before, and Cast will not remove it."`
	Generation int  `json:"generation" doc:"The last runtime to use it."`
}

func (r Resource) String() string { return r.Kind + " " + r.Name }

func (s *Site) index(kind, name string) int {
	return slices.IndexFunc(s.ledger.Resources, func(r Resource) bool { return r.Kind == kind && r.Name == name })
}

// Step finds or creates a resource and returns its id, or its name if it has no other. One that finds
// nothing returns "".
type Step func(context.Context) (id string, err error)

const (
	createTimeout = 10 * time.Minute
	// appearTimeout is how long a host may take to list what it made without saying so.
	appearTimeout = 20 * time.Second
)

// Ensure returns the id of a resource, which it creates unless find finds it. The resource is on record
// before create is called, and create is called once: if its answer is lost, find decides. What is found
// without being on record is marked as reused. So keep create to the one call, and wait afterwards.
func (s *Site) Ensure(ctx context.Context, r Resource, find, create Step) (id string, err error) {
	if r.ID, err = find(ctx); err != nil {
		return "", err
	}
	i := s.index(r.Kind, r.Name)
	if r.ID == "" && i >= 0 && s.ledger.Resources[i].Pending {
		// The server was killed during the call, which the host may still be carrying out.
		if r.ID, err = lookAgain(ctx, find, true); err != nil {
			return "", err
		}
	}
	if r.ID != "" {
		r.Reused = i < 0 || s.ledger.Resources[i].Reused
		return r.ID, s.record(r)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	// A call that was abandoned could take effect after the clean-up had looked for its result.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), createTimeout)
	defer cancel()
	return s.create(ctx, r, find, create)
}

func (s *Site) create(ctx context.Context, r Resource, find, create Step) (id string, err error) {
	r.Pending = true
	if err := s.record(r); err != nil {
		return "", err
	}
	s.Report("creating the %s", r)
	if r.ID, err = create(ctx); err != nil {
		// Whatever goes wrong here, the failure to create is the one to report.
		if r.ID, _ = lookAgain(ctx, find, hostapi.Unsure(err)); r.ID != "" {
			err = nil
		}
	} else if r.ID == "" {
		err = fmt.Errorf("the host gave no id for the %s", r)
	}
	r.Pending = false
	return r.ID, cmp.Or(s.record(r), err)
}

func lookAgain(ctx context.Context, find Step, patiently bool) (id string, err error) {
	began := time.Now()
	err = hostapi.Poll(ctx, 5*time.Second, func() (done bool, err error) {
		id, err = find(ctx)
		return id != "" || !patiently || time.Since(began) > appearTimeout, err
	})
	return id, err
}

func (s *Site) record(r Resource) error {
	r.Generation = s.Runtime.Generation
	switch i := s.index(r.Kind, r.Name); {
	case i < 0:
		s.ledger.Resources = append(s.ledger.Resources, r)
	case s.ledger.Resources[i] == r:
		return nil
	default:
		s.ledger.Resources[i] = r
	}
	return s.save()
}

// ID returns the id on record for a resource, or "".
func (s *Site) ID(kind, name string) string {
	if i := s.index(kind, name); i >= 0 {
		return s.ledger.Resources[i].ID
	}
	return ""
}

// Resources lists what is on record, the oldest first.
func (s *Site) Resources() []Resource { return slices.Clone(s.ledger.Resources) }

// Keep stores, encrypted, something that the host will need again, such as an SSH key. Only Create, Start
// and Stop may call it.
func (s *Site) Keep(name, value string) error {
	s.ledger.private.Notes[name] = value
	return s.save()
}

// Kept returns what Keep stored, or "".
func (s *Site) Kept(name string) string { return s.ledger.private.Notes[name] }
