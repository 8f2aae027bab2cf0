package kubernetes

import (
	"context"
	"net/http"
	"net/url"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/hostapi"
)

// The kinds of resource, as kubectl spells them. A site has at most one of each, under its own name.
const (
	kindClaim      = "persistentvolumeclaim"
	kindSecret     = "secret"
	kindService    = "service"
	kindDeployment = "deployment"
	kindBudget     = "poddisruptionbudget"
)

// kinds is in the order of creation.
func (a app) kinds() []string {
	kinds := []string{kindSecret, kindService, kindDeployment}
	if a.hasClaim() {
		kinds = append([]string{kindClaim}, kinds...)
	}
	if a.replicated() {
		kinds = append(kinds, kindBudget)
	}
	return kinds
}

type object = map[string]any

type metadata struct {
	Name        string            `json:"name"`
	UID         string            `json:"uid"`
	Deleted     string            `json:"deletionTimestamp"`
	Annotations map[string]string `json:"annotations"`
}

type stored struct {
	Metadata metadata `json:"metadata"`
}

func (a app) collection(kind string) string {
	group := "/api/v1"
	switch kind {
	case kindDeployment:
		group = "/apis/apps/v1"
	case kindBudget:
		group = "/apis/policy/v1"
	}
	return group + "/namespaces/" + url.PathEscape(a.namespace) + "/" + kind + "s"
}

func (a app) path(kind string) string { return a.collection(kind) + "/" + a.site.Name }

// get leaves out untouched if there is no such object.
func (a app) get(ctx context.Context, kind string, out any) error {
	return hostapi.Ignore(a.api.Do(ctx, http.MethodGet, a.path(kind), nil, out), http.StatusNotFound)
}

func (a app) find(ctx context.Context, kind string) (uid string, err error) {
	var found stored
	err = a.get(ctx, kind, &found)
	return found.Metadata.UID, err
}

// apply creates an object or brings it up to date, and leaves alone the fields that others have added.
func (a app) apply(ctx context.Context, kind, query string) (uid string, err error) {
	manifest, err := a.manifest(kind)
	if err != nil {
		return "", err
	}
	var applied stored
	err = a.api.Repeatable().With("Content-Type", "application/apply-patch+yaml").
		Do(ctx, http.MethodPatch, a.path(kind)+"?fieldManager=cast&force=true"+query, manifest, &applied)
	return applied.Metadata.UID, err
}

func (a app) ensure(ctx context.Context, kind string) error {
	// The database is not Cast's to remove, but nothing reads its secrets without the key in the Secret.
	made, data := false, kind == kindClaim || kind == kindSecret && a.replicated()
	_, err := a.site.Ensure(ctx, deployers.Resource{Kind: kind, Name: a.site.Name, Data: data},
		func(ctx context.Context) (string, error) { return a.find(ctx, kind) },
		func(ctx context.Context) (string, error) {
			made = true
			return a.apply(ctx, kind, "")
		})
	if err == nil && !made && kind != kindClaim { // a claim may have been enlarged, and cannot shrink
		_, err = a.apply(ctx, kind, "")
	}
	return err
}

func (a app) scale(ctx context.Context, replicas int) error {
	return a.api.Repeatable().With("Content-Type", "application/merge-patch+json").
		Do(ctx, http.MethodPatch, a.path(kindDeployment)+"?fieldManager=cast", object{"spec": object{"replicas": replicas}}, nil)
}

// destroy deletes in the foreground, so that a Deployment is not gone until its pods are.
func (a app) destroy(ctx context.Context, r deployers.Resource) error {
	uid, err := a.find(ctx, r.Kind)
	if uid == "" || r.ID != "" && r.ID != uid { // what has the name now is someone else's
		return err
	}
	err = a.api.Do(ctx, http.MethodDelete, a.path(r.Kind)+"?propagationPolicy=Foreground", nil, nil)
	if err := hostapi.Ignore(err, http.StatusNotFound); err != nil {
		return err
	}
	return hostapi.Poll(ctx, pace, func() (bool, error) {
		left, err := a.find(ctx, r.Kind)
		return left != uid, err
	})
}
