// Package digitalocean runs an agent on a droplet: a systemd service on loopback, with its data on a block
// volume, which is set up and reached over SSH.
package digitalocean

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/fault"
)

const arch = "amd64"

// Provider describes the host.
func Provider() deployers.Provider {
	return deployers.Provider{
		Name:    "digitalocean",
		Options: map[string]string{"region": "nyc3", "size": "s-1vcpu-1gb", "volume_gb": "1", "ssh_key": ""},
		Private: true,
		New: func(settings deployers.Settings) deployers.Host {
			return host{settings, &tunnels{open: map[string]*shell{}}}
		},
	}
}

type host struct {
	settings deployers.Settings
	tunnels  *tunnels
}

func (h host) account(site *deployers.Site) (account, error) {
	api, err := API(h.settings)
	return account{api, site}, err
}

func (h host) Check(ctx context.Context, site *deployers.Site) error {
	api, err := API(h.settings)
	if err != nil {
		return err
	}
	if _, err := Count(site, "volume_gb"); err != nil {
		return err
	}
	if _, err := deployers.Binary(h.settings, arch); err != nil {
		return err
	}
	// A droplet that exists does not mind that its size is no longer on offer.
	if site.ID(kindDroplet, site.Name) != "" {
		return nil
	}
	type size struct {
		Slug      string   `json:"slug"`
		Available bool     `json:"available"`
		Regions   []string `json:"regions"`
	}
	sizes, err := List[size](ctx, api, "/sizes", "sizes", nil)
	slug, region := site.Options["size"], site.Options["region"]
	if err == nil && !slices.ContainsFunc(sizes, func(s size) bool { return s.Slug == slug && s.Available && slices.Contains(s.Regions, region) }) {
		return fault.New(fault.Invalid, "DigitalOcean offers no size %q in the region %q: see its list of sizes for the slugs", slug, region)
	}
	return err
}

func (h host) Create(ctx context.Context, site *deployers.Site) (string, error) {
	a, err := h.account(site)
	if err != nil {
		return "", err
	}
	if err := a.provision(ctx); err != nil {
		return "", err
	}
	s, err := h.boot(ctx, a)
	if err != nil {
		return "", err
	}
	defer s.close()
	if err := s.replaceBootKey(ctx); err != nil {
		return "", err
	}
	site.Report("preparing the droplet")
	if _, err := s.run(ctx, nil, "prepare", site.Name); err != nil {
		return "", err
	}
	if err := h.ship(ctx, s); err != nil {
		return "", err
	}
	env := deployers.EnvFile(site.Runtime.EnvWith(map[string]string{
		"PORT": strconv.Itoa(deployers.Port), "CAST_HOST": "127.0.0.1",
		"CAST_AGENT_PATH": deployers.DataPath + "/agent", "CAST_DATA_PATH": deployers.DataPath + "/state",
	}))
	_, err = s.run(ctx, env, "run", strconv.Itoa(site.Runtime.Generation), checksum(env))
	return "ssh://root@" + site.Kept(noteAddress), err
}

// ship leaves a program that is there alone: to undo a replacement is to go back to it.
func (h host) ship(ctx context.Context, s *shell) error {
	generation := strconv.Itoa(s.site.Runtime.Generation)
	present, err := s.run(ctx, nil, "programs")
	if err != nil || slices.Contains(strings.Fields(present), generation) {
		return err
	}
	program, err := deployers.ReadBinary(h.settings, arch)
	if err != nil {
		return err
	}
	s.site.Report("uploading the runtime")
	_, err = s.run(ctx, program, "receive", generation, checksum(program))
	return err
}

// boot returns a shell on the droplet, once that is on and lets Cast in.
func (h host) boot(ctx context.Context, a account) (*shell, error) {
	if err := a.powerOn(ctx); err != nil {
		return nil, err
	}
	s := h.shell(a.site)
	return s, s.await(ctx)
}

func (h host) Inspect(ctx context.Context, site *deployers.Site) (deployers.Status, error) {
	a, err := h.account(site)
	if err != nil {
		return deployers.Status{}, err
	}
	d, err := a.droplet(ctx, site.ID(kindDroplet, site.Name))
	switch {
	case err != nil || d.ID == 0:
		return deployers.Status{}, err
	case d.Status == "new":
		return deployers.Status{Phase: deployers.Booting}, nil
	case d.Status != "active":
		return deployers.Status{Phase: deployers.Down, Detail: "the droplet is off"}, nil
	}
	properties, err := h.once(ctx, site, "status")
	return statusOf(properties), err
}

// statusOf reads what systemctl show printed.
func statusOf(properties string) deployers.Status {
	unit := map[string]string{}
	for line := range strings.FieldsSeq(properties) {
		name, value, _ := strings.Cut(line, "=")
		unit[name] = value
	}
	switch state := unit["ActiveState"]; {
	case state == "failed" || strings.HasPrefix(unit["SubState"], "auto-restart"):
		return deployers.Status{Phase: deployers.Crashed, Detail: "ended with status " + unit["ExecMainStatus"]}
	case state == "active":
		return deployers.Status{Phase: deployers.Up}
	case state == "inactive":
		return deployers.Status{Phase: deployers.Down}
	}
	return deployers.Status{Phase: deployers.Booting}
}

func (h host) Start(ctx context.Context, site *deployers.Site) error {
	return h.control(ctx, site, "start")
}

// Stop ends the service and leaves the droplet on, since one that is off costs the same.
func (h host) Stop(ctx context.Context, site *deployers.Site) error {
	return h.control(ctx, site, "stop")
}

func (h host) control(ctx context.Context, site *deployers.Site, verb string) error {
	a, err := h.account(site)
	if err != nil {
		return err
	}
	s, err := h.boot(ctx, a)
	if err != nil {
		return err
	}
	defer s.close()
	_, err = s.run(ctx, nil, verb)
	return err
}

func (h host) Logs(ctx context.Context, site *deployers.Site, lines int) (string, error) {
	return h.once(ctx, site, "logs", strconv.Itoa(lines))
}

func (h host) once(ctx context.Context, site *deployers.Site, words ...string) (string, error) {
	s := h.shell(site)
	defer s.close()
	return s.run(ctx, nil, words...)
}

func (h host) Destroy(ctx context.Context, site *deployers.Site, resource deployers.Resource) error {
	a, err := h.account(site)
	if err != nil {
		return err
	}
	h.tunnels.end(site.Name)
	return a.destroy(ctx, resource)
}
