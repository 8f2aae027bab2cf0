// Package docker makes the calls of the Docker Engine's API that Cast needs.
package docker

import (
	"bufio"
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
)

// Engine is a Docker daemon on this machine. It is safe for concurrent use.
type Engine struct {
	// API is for the calls that have no method here.
	API hostapi.API
	// Arch is its containers' architecture, as Go names it.
	Arch string
}

// oldestVersion has every call that is made here. It is Docker 20.10's.
const oldestVersion = "1.41"

// Dial greets the daemon at an address such as DOCKER_HOST gives, or at the usual socket.
func Dial(ctx context.Context, address string) (*Engine, error) {
	address = cmp.Or(address, "unix:///var/run/docker.sock")
	network, target, _ := strings.Cut(address, "://")
	host, _, _ := net.SplitHostPort(target)
	if network != "unix" && (network != "tcp" || !netguard.Loopback(host)) {
		return nil, fault.New(fault.Invalid, "DOCKER_HOST must be a unix:// socket, or a tcp:// port of this machine")
	}
	api := hostapi.API{Name: "Docker", URL: "http://docker", Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, target)
		},
		IdleConnTimeout: 5 * time.Second,
	}}
	var version struct {
		Arch   string `json:"Arch"`
		Oldest string `json:"MinAPIVersion"`
	}
	if err := api.Do(ctx, http.MethodGet, "/version", nil, &version); err != nil {
		return nil, fault.New(fault.Invalid, "%v; start Docker, or set DOCKER_HOST to a socket that this server may use", err)
	}
	// Newer daemons drop old versions. All have two digits after the point, so they sort as text.
	api.URL += "/v" + max(oldestVersion, version.Oldest)
	return &Engine{api, version.Arch}, nil
}

// Kind is a kind of object, as paths name it.
type Kind string

// The kinds.
const (
	Containers Kind = "containers"
	Images     Kind = "images"
	Volumes    Kind = "volumes"
	Networks   Kind = "networks"
)

func (k Kind) path(name string) string { return "/" + string(k) + "/" + url.PathEscape(name) }

func (e *Engine) inspect(ctx context.Context, kind Kind, name string, out any) (found bool, err error) {
	path := kind.path(name)
	if kind == Containers || kind == Images {
		path += "/json"
	}
	err = e.API.Do(ctx, http.MethodGet, path, nil, out)
	return err == nil, hostapi.Ignore(err, http.StatusNotFound)
}

// identity is how the daemon names an object. A volume has no id.
type identity struct {
	ID   string `json:"Id"`
	Name string `json:"Name"`
}

// Find returns an object's id, or "" if there is none by that name.
func (e *Engine) Find(ctx context.Context, kind Kind, name string) (string, error) {
	var found identity
	_, err := e.inspect(ctx, kind, name, &found)
	return cmp.Or(found.ID, found.Name), err
}

func (e *Engine) create(ctx context.Context, kind Kind, query string, body any) (string, error) {
	var made identity
	err := e.API.Do(ctx, http.MethodPost, kind.path("create")+query, body, &made)
	return cmp.Or(made.ID, made.Name), err
}

// CreateVolume returns the volume's name.
func (e *Engine) CreateVolume(ctx context.Context, name string, labels map[string]string) (string, error) {
	return e.create(ctx, Volumes, "", map[string]any{"Name": name, "Labels": labels})
}

// CreateLink makes a network that leads nowhere but to its members, so joining it changes none of their routes.
func (e *Engine) CreateLink(ctx context.Context, name string, labels map[string]string) (string, error) {
	return e.create(ctx, Networks, "", map[string]any{"Name": name, "Labels": labels, "Internal": true, "CheckDuplicate": true})
}

// Join puts a container on a network.
func (e *Engine) Join(ctx context.Context, network, container string) error {
	return e.API.Do(ctx, http.MethodPost, Networks.path(network)+"/connect", map[string]any{"Container": container}, nil)
}

// Leave takes a container off a network.
func (e *Engine) Leave(ctx context.Context, network, container string) error {
	return e.API.Do(ctx, http.MethodPost, Networks.path(network)+"/disconnect", map[string]any{"Container": container}, nil)
}

// Remove succeeds when the object is gone. A container is killed first, and its unnamed volumes go with it.
func (e *Engine) Remove(ctx context.Context, kind Kind, name string) error {
	path := kind.path(name)
	if kind == Containers {
		path += "?force=true&v=true"
	}
	return hostapi.Ignore(e.API.Do(ctx, http.MethodDelete, path, nil, nil), http.StatusNotFound)
}

// Pull fetches a public image.
func (e *Engine) Pull(ctx context.Context, image string) error {
	if !strings.ContainsAny(image[strings.LastIndex(image, "/")+1:], ":@") {
		image += ":latest" // or else every tag is pulled
	}
	response, err := e.API.Repeatable().Open(ctx, http.MethodPost, "/images/create?fromImage="+url.QueryEscape(image), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// A failure can come at any point of a successful answer.
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		var progress struct {
			Error string `json:"error"`
		}
		if jsonx.Unmarshal(lines.Bytes(), &progress) == nil && progress.Error != "" {
			return e.API.Refusal(response.StatusCode, progress.Error)
		}
	}
	if lines.Err() != nil {
		return e.API.Refusal(0, "the pull of "+image+" was cut short")
	}
	return nil
}
