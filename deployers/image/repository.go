package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
	"github.com/cast-runtime/cast/internal/netguard"
)

// Target is an image's full name, such as registry.example.com/team/agent:1, and the login for it, if any.
type Target struct{ Ref, User, Password string }

type repository struct {
	ref    name.Reference
	client *http.Client
	api    hostapi.API
}

const manifestTypes = types.OCIImageIndex + "," + types.OCIManifestSchema1 + "," + types.DockerManifestList + "," + types.DockerManifestSchema2

func open(ctx context.Context, target Target, scope string) (*repository, error) {
	ref, err := name.ParseReference(target.Ref)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%q is not the name of an image", target.Ref)
	}
	login := authn.Anonymous
	if target.Password != "" {
		login = &authn.Basic{Username: target.User, Password: target.Password}
	}
	repo := ref.Context()
	r := &repository{ref: ref, api: hostapi.API{
		Name: "the registry " + repo.RegistryStr(), URL: repo.Scheme() + "://" + repo.RegistryStr() + "/v2/" + repo.RepositoryStr(),
	}.With("Accept", string(manifestTypes))}
	authorised, err := transport.NewWithContext(ctx, repo.Registry, login, http.DefaultTransport, []string{ref.Scope(scope)})
	if err != nil {
		return nil, r.failure(err)
	}
	r.client = &http.Client{Transport: authorised}
	r.api.Transport = r
	return r, nil
}

// RoundTrip follows redirects, since a registry keeps its blobs elsewhere. The login goes only to the registry.
func (r *repository) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.client.Do(request)
	return response, netguard.WithoutURL(err) // the address may be a signed one
}

func (r *repository) failure(err error) error {
	if refused, ok := errors.AsType[*transport.Error](err); ok {
		return r.api.Refusal(refused.StatusCode, err.Error())
	}
	return r.api.Refusal(0, err.Error())
}

// head returns nil for what is not there.
func (r *repository) head(ctx context.Context, path string) (http.Header, error) {
	response, err := r.api.Open(ctx, http.MethodHead, path, nil)
	if err != nil {
		return nil, hostapi.Ignore(err, http.StatusNotFound)
	}
	return response.Header, response.Body.Close()
}

func (r *repository) get(ctx context.Context, path string) (io.ReadCloser, error) {
	response, err := r.api.Open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (r *repository) read(ctx context.Context, path string, document any) error {
	var data []byte
	if err := r.api.Do(ctx, http.MethodGet, path, nil, &data); err != nil {
		return err
	}
	if err := json.Unmarshal(data, document); err != nil {
		return r.api.Refusal(0, fmt.Sprintf("%s is not an image: %v", r.ref, err))
	}
	return nil
}

// upload streams a blob, unless the registry has it. The registry checks the digest.
func (r *repository) upload(ctx context.Context, blob v1.Descriptor, content func() (io.ReadCloser, error)) error {
	if found, err := r.head(ctx, "/blobs/"+blob.Digest.String()); found != nil || err != nil {
		return err
	}
	begun, err := r.api.Repeatable().Open(ctx, http.MethodPost, "/blobs/uploads/", nil)
	if err != nil {
		return err
	}
	begun.Body.Close()
	location, err := begun.Location()
	if err != nil {
		return r.failure(err)
	}
	query := location.Query()
	query.Set("digest", blob.Digest.String())
	location.RawQuery = query.Encode()

	// Each attempt opens the content afresh, so a layer of any size is never held in memory.
	api := r.api.With("Content-Type", "application/octet-stream")
	api.URL, api.Transport = location.String(), streamed{r, blob.Size, content}
	response, err := api.Open(ctx, http.MethodPut, "", nil)
	if err == nil {
		return response.Body.Close()
	}
	// An upload whose answer was lost is over, and the registry refuses its repetition.
	if found, _ := r.head(ctx, "/blobs/"+blob.Digest.String()); found != nil {
		return nil
	}
	return err
}

// streamed gives each request its body.
type streamed struct {
	next    http.RoundTripper
	size    int64
	content func() (io.ReadCloser, error)
}

func (s streamed) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := s.content()
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Body, request.GetBody, request.ContentLength = body, s.content, s.size
	return s.next.RoundTrip(request)
}
