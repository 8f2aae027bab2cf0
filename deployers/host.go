// Package deployers ships releases to other machines. The lifecycle is written here, once, and each
// subpackage supplies one [Host].
package deployers

import (
	"context"
	"net/http"
	"time"
)

// Provider describes a kind of host. The server lists them all, so making one must cost nothing.
type Provider struct {
	// Name is what a request to deploy gives as its provider.
	Name string
	// Options are all that a request may set, such as size and region, with their defaults.
	Options map[string]string
	// Adjustable are those that a later deploy may change. Create then brings the host into line.
	Adjustable []string
	// Database names the option that, if it is given, says which of the operator's databases holds the data.
	Database string
	// Admit, if set, refuses a release that a deployment with these options could not run.
	Admit func(options map[string]string, release Needs) error
	// Local says that the runtime can reach this machine, and so the models that are served on it.
	Local bool
	// Private says that a caller cannot use the deployment's URL with only the agent's token. Callers
	// are then relayed through this server, over [Host.Connect].
	Private bool
	// Volumeless says that data lasts only as long as one runtime. When that is replaced, both run side
	// by side while the lifecycle carries the data over.
	Volumeless bool
	// Refresh is how long the registry may reuse a status, for a host that rations calls.
	Refresh time.Duration
	// New is called once, on first need. The host is shared by all its deployments.
	New func(Settings) Host
}

// Needs is what a release asks of its host.
type Needs struct {
	// Writer names a tool that changes files on the runtime's own disk, if it has any.
	Writer string
}

// Settings gives a stored secret or else an environment variable. Ask at each use, since a credential
// can be stored at any time. Name an API's address CAST_..., which only the environment can set.
type Settings func(name string) string

// Host is somewhere that a runtime can run. One action at a time changes a deployment, but Inspect, Logs
// and Connect can be called meanwhile. Any call may be repeated after a failure or a kill. Only the text
// of a [fault.Error], as hostapi's errors are, is shown to the operator.
type Host interface {
	// Check reports what would make Create fail: credentials, options, the image or the binary's
	// platform. It changes nothing.
	Check(ctx context.Context, site *Site) error
	// Create makes, through [Site.Ensure], whatever is missing for site.Runtime to run on the site's
	// data, and returns its URL once the host says that it has started. The lifecycle waits for health.
	//
	// Called again with the same Runtime, it repairs and starts what is there. With another, it puts
	// that one in the place of the last, which it must stop first if they share a volume. That is also
	// how a failed replacement is undone.
	Create(ctx context.Context, site *Site) (url string, err error)
	// Inspect asks the host, and does not wake the runtime.
	Inspect(ctx context.Context, site *Site) (Status, error)
	// Start and Stop return when it is so, and succeed if it already was. Stop keeps the data.
	Start(ctx context.Context, site *Site) error
	Stop(ctx context.Context, site *Site) error
	// Logs returns the last lines that the runtime printed. With [errors.ErrUnsupported], the lifecycle
	// asks the runtime itself.
	Logs(ctx context.Context, site *Site, lines int) (string, error)
	// Destroy removes one resource, and returns nil only when the host has confirmed that it is gone or
	// was never there. An empty ID means that its creation was cut short: look for it by name. Resources
	// go in the reverse of the order in which they were recorded, up to the first that fails.
	Destroy(ctx context.Context, site *Site, resource Resource) error
	// Connect gives a way to site.Runtime's HTTP port.
	Connect(ctx context.Context, site *Site) (Route, error)
}

// Route is a way to a runtime. The agent's token travels in X-Cast-Authorization, which leaves
// Authorization for the transport to fill with an edge's own.
type Route struct {
	URL string
	// Transport is nil for an ordinary one.
	Transport http.RoundTripper
	// Close, if set, ends a tunnel.
	Close func()
}

// Status is what a host says of a runtime.
type Status struct {
	Phase Phase
	// Detail is for the operator, such as "exited with code 1".
	Detail string
}

// Phase is a host's own states, reduced to those that the lifecycle tells apart.
type Phase int

// The phases.
const (
	Missing Phase = iota // the host has no such runtime
	Booting              // on its way up or down
	Up
	Asleep // paused by the host, until the next request
	Down   // stopped on purpose
	Crashed
)
