// Package kubernetes runs a deployment in a namespace of a cluster, as a Deployment with its Service, Secret
// and claim to a volume. On PostgreSQL it can have replicas.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
)

// Provider describes the host.
func Provider() deployers.Provider {
	return deployers.Provider{
		Name: "kubernetes",
		Options: map[string]string{
			"context": "", "namespace": "", "region": "", "arch": "amd64",
			"cpu": "100m", "memory": "512Mi", "volume": "1Gi", "storage_class": "",
			"replicas": "1", "database": "", "shared_volume": "",
		},
		Adjustable: []string{"replicas"},
		Database:   "database",
		Admit:      admit,
		Private:    true,
		New: func(settings deployers.Settings) deployers.Host {
			return &host{settings: settings, logins: map[string]*login{}}
		},
	}
}

const pace = 2 * time.Second

type host struct {
	settings deployers.Settings

	mu     sync.Mutex
	logins map[string]*login // by context
}

// app is one deployment's part of a cluster.
type app struct {
	api                hostapi.API
	site               *deployers.Site
	settings           deployers.Settings
	context, namespace string
}

// open keeps to the cluster of the first deploy. In whichever is current now, everything would seem gone.
func (h *host) open(ctx context.Context, site *deployers.Site) (app, error) {
	found, err := loadAccess(cmp.Or(site.Kept("context"), site.Options["context"]))
	if err != nil {
		return app{}, err
	}
	server := strings.TrimSuffix(found.Cluster.Server, "/")
	if first := site.Kept("server"); first != "" && first != server {
		return app{}, fault.New(fault.Conflict, "this deployment is in the cluster at %s, but the context %q now leads to %s", first, found.Name, server)
	}
	h.mu.Lock()
	l := h.logins[found.Name]
	if l == nil || !reflect.DeepEqual(l.access, found) {
		l = &login{access: found}
		h.logins[found.Name] = l
	}
	h.mu.Unlock()
	session, err := l.current(ctx)
	return app{
		api: hostapi.API{Name: "Kubernetes", URL: server, Transport: l, Token: session.token}, site: site, settings: h.settings,
		context: found.Name, namespace: cmp.Or(site.Kept("namespace"), site.Options["namespace"], found.Namespace, "default"),
	}, err
}

// Check has the cluster try each object without storing it, which tests rights, options and policies at once.
func (h *host) Check(ctx context.Context, site *deployers.Site) error {
	a, err := h.open(ctx, site)
	if err != nil {
		return err
	}
	if err := a.checkReplicas(); err != nil {
		return err
	}
	if a.ships() {
		if err := a.checkProgram(ctx); err != nil {
			return err
		}
	}
	for _, kind := range a.kinds() {
		if kind == kindClaim && site.ID(kind, site.Name) != "" {
			continue
		}
		if _, err := a.apply(ctx, kind, "&dryRun=All"); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) Create(ctx context.Context, site *deployers.Site) (string, error) {
	a, err := h.open(ctx, site)
	if err != nil {
		return "", err
	}
	if err := errors.Join(site.Keep("context", a.context), site.Keep("server", a.api.URL), site.Keep("namespace", a.namespace)); err != nil {
		return "", err
	}
	for _, kind := range a.kinds() {
		if err := a.ensure(ctx, kind); err != nil {
			return "", err
		}
	}
	return a.url(), a.await(ctx)
}

func (a app) url() string {
	return fmt.Sprintf("http://%s.%s.svc:%d", a.site.Name, a.namespace, deployers.Port)
}

func (h *host) Inspect(ctx context.Context, site *deployers.Site) (deployers.Status, error) {
	a, err := h.open(ctx, site)
	if err != nil {
		return deployers.Status{}, err
	}
	now, err := a.inspect(ctx)
	return now.status(), err
}

func (h *host) Start(ctx context.Context, site *deployers.Site) error {
	a, err := h.open(ctx, site)
	if err != nil {
		return err
	}
	if err := a.scale(ctx, a.replicas()); err != nil {
		return err
	}
	return a.await(ctx)
}

func (h *host) Stop(ctx context.Context, site *deployers.Site) error {
	a, err := h.open(ctx, site)
	if err != nil {
		return err
	}
	if err := hostapi.Ignore(a.scale(ctx, 0), http.StatusNotFound); err != nil {
		return err
	}
	return hostapi.Poll(ctx, pace, func() (bool, error) {
		pods, err := a.pods(ctx)
		return len(pods) == 0, err
	})
}

func (h *host) Logs(ctx context.Context, site *deployers.Site, lines int) (string, error) {
	a, err := h.open(ctx, site)
	if err != nil {
		return "", err
	}
	return a.logs(ctx, lines)
}

func (h *host) Destroy(ctx context.Context, site *deployers.Site, resource deployers.Resource) error {
	a, err := h.open(ctx, site)
	if err != nil {
		return err
	}
	return a.destroy(ctx, resource)
}

// Connect goes through the API server's proxy, so it works wherever kubectl does, with no ingress.
func (h *host) Connect(ctx context.Context, site *deployers.Site) (deployers.Route, error) {
	a, err := h.open(ctx, site)
	if err != nil {
		return deployers.Route{}, err
	}
	proxy, err := url.Parse(fmt.Sprintf("%s%s:%d/proxy", a.api.URL, a.path(kindService), deployers.Port))
	if err != nil {
		return deployers.Route{}, err
	}
	return deployers.Route{URL: proxy.String(), Transport: fenced{proxy, a.api.Transport}}, nil
}

// fenced keeps a relayed path, or a redirect, from taking the cluster's login anywhere but to the runtime.
type fenced struct {
	within *url.URL
	next   http.RoundTripper
}

func (f fenced) RoundTrip(request *http.Request) (*http.Response, error) {
	to := request.URL
	if to.Scheme != f.within.Scheme || to.Host != f.within.Host || !strings.HasPrefix(path.Clean(to.Path)+"/", f.within.Path+"/") {
		return nil, fault.New(fault.Invalid, "the path leads outside the deployment")
	}
	return f.next.RoundTrip(request)
}
