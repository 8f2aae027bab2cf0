package docker_test

import (
	"archive/tar"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
)

// fakeDaemon is Docker for the tests that need many deploys, or a fault between two calls.
type fakeDaemon struct {
	world *deploytest.World
	// edge, if set, stands between a published port and its runtime.
	edge atomic.Pointer[func(http.ResponseWriter, *http.Request, http.Handler)]

	mu         sync.Mutex
	volumes    map[string]*deploytest.Disk
	containers map[string]*fakeContainer
}

type fakeContainer struct {
	Image      string
	Env        []string
	HostConfig struct {
		Mounts       []struct{ Source, Target string }
		PortBindings map[string][]struct{ HostIp, HostPort string }
	}

	status  string
	runtime *deploytest.Runtime
	port    *http.Server
}

// brokenImage exits as soon as it starts.
const brokenImage = "broken:latest"

var subject = deploytest.Subject{Provider: "docker", Start: func(w *deploytest.World) deploytest.Fake {
	f := &fakeDaemon{world: w, volumes: map[string]*deploytest.Disk{"cast-tester": w.NewDisk()}, containers: map[string]*fakeContainer{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"GET /version":                         f.version,
		"GET /v1.41/images/{name}/json":        f.inspectImage,
		"POST /v1.41/volumes/create":           f.createVolume,
		"GET /v1.41/volumes/{name}":            f.inspectVolume,
		"DELETE /v1.41/volumes/{name}":         f.removeVolume,
		"POST /v1.41/containers/create":        f.createContainer,
		"GET /v1.41/containers/{name}/json":    f.on(f.inspect),
		"PUT /v1.41/containers/{name}/archive": f.on(f.upload),
		"POST /v1.41/containers/{name}/start":  f.on(f.start),
		"POST /v1.41/containers/{name}/stop":   f.on(f.stop),
		"GET /v1.41/containers/{name}/logs":    f.on(f.logs),
		"DELETE /v1.41/containers/{name}":      f.on(f.remove),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			status, body := handle(r)
			answer(w, status, body)
		})
	}
	url := w.Serve(mux, &deploytest.Spec{File: "docker-engine-v1.41.swagger.yaml", Prefix: "/v1.41", Except: []string{
		"PUT /containers/{id}/archive", "GET /containers/{id}/logs", // neither is JSON
		"GET /images/{name}/json", // only its id is made up here
	}})
	w.Env["DOCKER_HOST"] = strings.Replace(url, "http", "tcp", 1)
	w.T.Cleanup(func() {
		for _, c := range f.containers {
			f.stop(c, nil)
		}
	})
	return f
}}

func answer(w http.ResponseWriter, status int, body any) {
	if message, isError := body.(string); isError {
		body = ct.Object{"message": message}
	}
	deploytest.Reply(w, status, body)
}

func (f *fakeDaemon) Refuse(w http.ResponseWriter) { answer(w, 403, "authorization denied by plugin") }

func (f *fakeDaemon) Resources() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Concat(slices.Repeat([]string{"volume"}, len(f.volumes)), slices.Repeat([]string{"container"}, len(f.containers)))
}

func (*fakeDaemon) version(*http.Request) (int, any) {
	return 200, ct.Object{"Arch": "amd64", "ApiVersion": "1.41", "MinAPIVersion": "1.12"}
}

func (*fakeDaemon) inspectImage(r *http.Request) (int, any) {
	if name := r.PathValue("name"); name != "cast-runtime:latest" && name != brokenImage {
		return 404, "No such image: " + name
	}
	return 200, ct.Object{"Id": "sha256:0123"}
}

func describeVolume(name string) ct.Object {
	return ct.Object{"Name": name, "Driver": "local", "Mountpoint": "/v", "Labels": ct.Object{}, "Scope": "local", "Options": ct.Object{}}
}

func (f *fakeDaemon) createVolume(r *http.Request) (int, any) {
	var v struct{ Name string }
	if err := json.NewDecoder(r.Body).Decode(&v); err != nil {
		return 400, err.Error()
	}
	if f.volumes[v.Name] == nil {
		f.volumes[v.Name] = f.world.NewDisk()
	}
	return 201, describeVolume(v.Name)
}

func (f *fakeDaemon) inspectVolume(r *http.Request) (int, any) {
	if f.volumes[r.PathValue("name")] == nil {
		return 404, "no such volume"
	}
	return 200, describeVolume(r.PathValue("name"))
}

func (f *fakeDaemon) removeVolume(r *http.Request) (int, any) {
	disk := f.volumes[r.PathValue("name")]
	if disk == nil {
		return 404, "no such volume"
	}
	for _, c := range f.containers {
		if f.disk(c) == disk {
			return 409, "volume is in use"
		}
	}
	disk.Delete()
	delete(f.volumes, r.PathValue("name"))
	return 204, nil
}

func (f *fakeDaemon) disk(c *fakeContainer) *deploytest.Disk {
	return f.volumes[c.HostConfig.Mounts[0].Source]
}

func (f *fakeDaemon) createContainer(r *http.Request) (int, any) {
	c, name := &fakeContainer{status: "created"}, r.URL.Query().Get("name")
	if err := json.NewDecoder(r.Body).Decode(c); err != nil || f.disk(c) == nil || c.HostConfig.Mounts[0].Target != "/data" {
		return 400, "a container needs its volume"
	}
	if f.containers[name] != nil {
		return 409, "the name is already in use"
	}
	f.containers[name] = c
	return 201, ct.Object{"Id": name, "Warnings": []string{}}
}

func (f *fakeDaemon) on(handle func(*fakeContainer, *http.Request) (int, any)) func(*http.Request) (int, any) {
	return func(r *http.Request) (int, any) {
		if c := f.containers[r.PathValue("name")]; c != nil {
			return handle(c, r)
		}
		return 404, "No such container"
	}
}

func (*fakeDaemon) inspect(c *fakeContainer, r *http.Request) (int, any) {
	state := ct.Object{"Status": c.status, "ExitCode": 0}
	if c.status == "running" && !c.runtime.Running() {
		state = ct.Object{"Status": "restarting", "ExitCode": 1}
	}
	return 200, ct.Object{"Id": r.PathValue("name"), "State": state}
}

func (f *fakeDaemon) upload(c *fakeContainer, r *http.Request) (int, any) {
	for archive := tar.NewReader(r.Body); ; {
		header, err := archive.Next()
		if err != nil {
			return 200, nil
		}
		if name, onVolume := strings.CutPrefix(header.Name, "data/"); onVolume && header.Typeflag == tar.TypeReg {
			path := filepath.Join(f.disk(c).Dir, name)
			content, err := io.ReadAll(archive)
			if err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
				return 500, err.Error()
			}
		}
	}
}

func (f *fakeDaemon) start(c *fakeContainer, _ *http.Request) (int, any) {
	if c.status == "running" {
		return 304, nil
	}
	binding := c.HostConfig.PortBindings["8080/tcp"][0]
	listener, err := net.Listen("tcp", net.JoinHostPort(binding.HostIp, binding.HostPort))
	if err != nil {
		return 500, "port is already allocated"
	}
	env := map[string]string{}
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	if c.Image == brokenImage {
		env["CAST_MAX_RUNS"] = "0"
	}
	runtime := f.disk(c).Boot(env)
	c.status, c.runtime = "running", runtime
	c.port = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if edge := f.edge.Load(); edge != nil {
			(*edge)(w, r, runtime)
		} else {
			runtime.ServeHTTP(w, r)
		}
	})}
	go c.port.Serve(listener) //nolint:errcheck // it ends when the container stops
	return 204, nil
}

func (*fakeDaemon) stop(c *fakeContainer, _ *http.Request) (int, any) {
	if c.status != "running" {
		return 304, nil
	}
	c.runtime.Stop()
	c.status = "exited"
	if err := c.port.Close(); err != nil {
		return 500, err.Error()
	}
	return 204, nil
}

func (*fakeDaemon) logs(c *fakeContainer, _ *http.Request) (int, any) {
	frames := []byte{}
	for line := range strings.Lines(c.runtime.Logs()) {
		frames = append(binary.BigEndian.AppendUint32(append(frames, 2, 0, 0, 0), uint32(len(line))), line...)
	}
	return 200, frames
}

func (f *fakeDaemon) remove(c *fakeContainer, r *http.Request) (int, any) {
	if c.status == "running" && r.URL.Query().Get("force") != "true" {
		return 409, "You cannot remove a running container"
	}
	f.stop(c, r)
	delete(f.containers, r.PathValue("name"))
	return 204, nil
}
