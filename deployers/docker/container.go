package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/deployers/image"
	"github.com/cast-runtime/cast/internal/docker"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/netguard"
)

const program = "/usr/local/bin/cast-runtime"

// source is what a container is made from: the runtime's image, or a base and the binary to put on it.
type source struct {
	image, binary string
	pull          bool
}

func (h *host) source(ctx context.Context, d *daemon, site *deployers.Site) (s source, _ error) {
	s.image = cmp.Or(site.Runtime.Image, "cast-runtime:latest")
	id, err := d.Find(ctx, docker.Images, s.image)
	if s.pull = id == ""; err != nil || !s.pull || image.Published(s.image) {
		return s, err
	}
	if s.binary, err = deployers.Binary(h.settings, d.Arch); err != nil {
		return s, fault.New(fault.Invalid, "Docker has no image %s: build it with `make image`, or set CAST_IMAGE. Without one, %v", s.image, err)
	}
	s.image = image.Base(h.settings)
	id, err = d.Find(ctx, docker.Images, s.image)
	s.pull = id == ""
	return s, err
}

func (h *host) ensureContainer(ctx context.Context, d *daemon, site *deployers.Site) error {
	name := site.RuntimeName()
	existing, err := d.Container(ctx, name)
	if err != nil {
		return err
	}
	// One that has run has its files, and needs no image.
	var from source
	isNew := existing == nil || existing.State.Status == "created"
	if isNew {
		if from, err = h.source(ctx, d, site); err == nil && from.pull {
			site.Report("pulling %s", from.image)
			err = d.Pull(ctx, from.image)
		}
		if err != nil {
			return err
		}
	}
	err = d.ensure(ctx, site, deployers.Resource{Kind: container, Name: name, PerRuntime: true}, func(ctx context.Context) (string, error) {
		config, err := configure(site, from)
		if err != nil {
			return "", err
		}
		return d.CreateContainer(ctx, name, config)
	})
	if err != nil || !isNew {
		return err
	}
	archive, err := files(site, from)
	if err != nil {
		return err
	}
	return d.Upload(ctx, name, "/", archive)
}

func limits(site *deployers.Site) (config docker.HostConfig, _ error) {
	options := site.Options
	cpus, badCPUs := strconv.ParseFloat(cmp.Or(options["cpus"], "0"), 64)
	memory, badMemory := strconv.ParseUint(cmp.Or(options["memory_mb"], "0"), 10, 32)
	port, _ := strconv.ParseUint(cmp.Or(options["port"], "1"), 10, 32)
	switch {
	case net.ParseIP(options["bind"]) == nil:
		return config, fault.New(fault.Invalid, "options: bind must be an IP address, such as 0.0.0.0 for every interface")
	case port < 1 || port > 65535:
		return config, fault.New(fault.Invalid, "options: port must be a number from 1 to 65535")
	case badCPUs != nil || !(cpus >= 0 && cpus <= 4096):
		return config, fault.New(fault.Invalid, "options: cpus must be a number, such as 0.5")
	case badMemory != nil:
		return config, fault.New(fault.Invalid, "options: memory_mb must be a whole number, such as 512")
	}
	return docker.HostConfig{NanoCPUs: int64(cpus * 1e9), Memory: int64(memory) << 20}, nil
}

func configure(site *deployers.Site, from source) (docker.Config, error) {
	exposed := fmt.Sprintf("%d/tcp", deployers.Port)
	machine, err := limits(site)
	machine.Mounts = []docker.Mount{{Type: "volume", Source: site.Name, Target: deployers.DataPath}}
	machine.PortBindings = map[string][]docker.Binding{exposed: {{HostIP: site.Options["bind"], HostPort: port(site)}}}
	machine.ExtraHosts = []string{machineName + ":host-gateway"}
	machine.CapDrop, machine.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges"}
	machine.RestartPolicy.Name = "unless-stopped"
	machine.LogConfig = docker.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "10m", "max-file": "3"}}
	config := docker.Config{Image: from.image, Labels: labels(site), ExposedPorts: map[string]struct{}{exposed: {}}, HostConfig: machine}

	env := maps.Clone(site.Runtime.Env)
	if from.binary != "" {
		maps.Copy(env, image.Env())
		config.Entrypoint, config.User, config.HostConfig.Init = []string{program}, fmt.Sprintf("%[1]d:%[1]d", deployers.UserID), true
	}
	for name, value := range env {
		if keyFiles()[name] == "" {
			config.Env = append(config.Env, name+"="+fromContainer(value))
		}
	}
	return config, err
}

// keyFiles are where the runtime looks for what its environment lacks. Unlike that, docker inspect does not show them.
func keyFiles() map[string]string {
	return map[string]string{"AUTH_TOKEN": "auth.token", "ADMIN_TOKEN": "admin.token", "CAST_SECRET_KEY": "secret.key"}
}

const machineName = "host.docker.internal"

// fromContainer turns a URL on this machine's loopback into one that leads there from a container.
func fromContainer(value string) string {
	u, err := url.Parse(value)
	if err != nil || !netguard.Loopback(u.Hostname()) {
		return value
	}
	u.Host = strings.TrimSuffix(machineName+":"+u.Port(), ":")
	return u.String()
}

// files is a tar of what a new container needs, from its root.
func files(site *deployers.Site, from source) ([]byte, error) {
	var archive bytes.Buffer
	var failure error
	writer := tar.NewWriter(&archive)
	add := func(path string, mode int64, owner int, content []byte) {
		header := &tar.Header{Name: path[1:], Mode: mode, Uid: owner, Gid: owner, Size: int64(len(content)), ModTime: time.Now()}
		err := writer.WriteHeader(header)
		if err == nil {
			_, err = writer.Write(content)
		}
		failure = errors.Join(failure, err)
	}
	env := image.Env()
	add(deployers.DataPath+"/", 0o755, deployers.UserID, nil)
	add(env["CAST_DATA_PATH"]+"/", 0o700, deployers.UserID, nil)
	for name, file := range keyFiles() {
		add(env["CAST_DATA_PATH"]+"/"+file, 0o600, deployers.UserID, []byte(site.Runtime.Env[name]+"\n"))
	}
	if from.binary != "" {
		binary, err := os.ReadFile(from.binary)
		if err != nil {
			return nil, err
		}
		add(env["HOME"]+"/", 0o755, deployers.UserID, nil)
		add(program, 0o755, 0, binary)
	}
	failure = errors.Join(failure, writer.Close())
	return archive.Bytes(), failure
}
