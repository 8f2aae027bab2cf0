package dotest

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"github.com/cast-runtime/cast/internal/deploytest"
)

const region = "nyc3"

// Droplets is an account's droplets, volumes and SSH keys. All its droplets share one SSH port.
type Droplets struct {
	account
	keys     map[string]*key
	volumes  map[string]*volume
	droplets map[string]*droplet
	boot     func(FirstBoot, *deploytest.Disk) (destroy func())
}

// FirstBoot is what a new droplet is given.
type FirstBoot struct {
	HostKey, AuthorizedKeys, Volume string
}

type droplet struct {
	id           int
	name, status string
	volume       *volume
	destroy      func()
}

// NewDroplets serves an account whose droplets are made by boot, and listen for SSH on a loopback port.
func NewDroplets(w *deploytest.World, port string, boot func(FirstBoot, *deploytest.Disk) (destroy func())) *Droplets {
	f := &Droplets{
		boot:     boot,
		keys:     map[string]*key{"1": {ID: 1, Name: "laptop", Fingerprint: "00:11"}},
		volumes:  map[string]*volume{"theirs": {id: "theirs", name: "theirs"}},
		droplets: map[string]*droplet{"2": {id: 2, name: "web", status: "active"}},
	}
	f.serve(w)
	w.Env["CAST_DIGITALOCEAN_SSH_PORT"] = port
	f.handleKeys()
	f.handleVolumes()
	f.handle("GET /v2/sizes", func(r *http.Request) (int, any) {
		return page(r, "sizes", []object{size("c-2"), size("s-2vcpu-2gb"), size("s-1vcpu-512mb-10gb"), size("m-2vcpu-16gb"), size("s-1vcpu-1gb")})
	})
	f.handle("GET /v2/droplets", func(r *http.Request) (int, any) {
		var found []object
		for _, id := range slices.Sorted(maps.Keys(f.droplets)) {
			if d := f.droplets[id]; matches(r, d.name) {
				found = append(found, d.json())
			}
		}
		return page(r, "droplets", found)
	})
	f.handle("POST /v2/droplets", f.create)
	f.handleDroplet("GET /v2/droplets/{id}", func(d *droplet, _ *http.Request) (int, any) {
		shown := d.json()
		if d.status == "new" {
			d.status = "active"
		}
		return http.StatusOK, object{"droplet": shown}
	})
	f.handleDroplet("POST /v2/droplets/{id}/actions", func(d *droplet, r *http.Request) (int, any) {
		var action struct {
			Type string `json:"type"`
		}
		if deploytest.Decode(r.Body, &action) != nil || action.Type != "power_on" || d.status != "off" {
			return invalid("Droplet is already powered on.")
		}
		d.status = "active"
		return http.StatusCreated, object{"action": object{"id": f.newID(), "status": "in-progress", "type": action.Type}}
	})
	f.handleDroplet("DELETE /v2/droplets/{id}", func(d *droplet, _ *http.Request) (int, any) {
		if d.status == "new" {
			d.status = "active"
			return invalid("Droplet already has a pending event.")
		}
		f.remove(d)
		return http.StatusNoContent, nil
	})
	return f
}

func (f *Droplets) handleDroplet(pattern string, handler func(*droplet, *http.Request) (int, any)) {
	f.handle(pattern, func(r *http.Request) (int, any) {
		if d := f.droplets[r.PathValue("id")]; d != nil {
			return handler(d, r)
		}
		return notFound()
	})
}

func (f *Droplets) create(r *http.Request) (int, any) {
	var request struct {
		Name     string   `json:"name"`
		Region   string   `json:"region"`
		Size     string   `json:"size"`
		Image    string   `json:"image"`
		Keys     []int    `json:"ssh_keys"`
		Volumes  []string `json:"volumes"`
		UserData string   `json:"user_data"`
	}
	var config struct {
		Keys map[string]string `yaml:"ssh_keys"`
	}
	if err := deploytest.Decode(r.Body, &request); err != nil || request.Region != region || request.Image != "debian-13-x64" || len(request.Volumes) != 1 {
		return invalid("invalid droplet (%v)", err)
	}
	if !strings.HasPrefix(request.UserData, "#cloud-config\n") || yaml.Unmarshal([]byte(request.UserData), &config) != nil {
		return invalid("cloud-init would ignore this user data")
	}
	if strings.Contains(request.UserData, deploytest.Secret) {
		f.world.T.Error("a secret is in the user data")
	}
	v := f.volumes[request.Volumes[0]]
	if v == nil || v.droplet != 0 {
		return invalid("the volume is missing, or attached to another droplet")
	}
	first := FirstBoot{HostKey: config.Keys["ed25519_private"], Volume: v.name}
	if _, err := ssh.ParsePrivateKey([]byte(first.HostKey)); err != nil || config.Keys["ed25519_public"] == "" {
		return invalid("cloud-init would make a host key of its own")
	}
	for _, id := range request.Keys {
		k := f.keys[strconv.Itoa(id)]
		if k == nil {
			return invalid("%d are invalid key identifiers for Droplet creation.", id)
		}
		first.AuthorizedKeys += k.PublicKey + "\n"
	}
	d := &droplet{id: f.newID(), name: request.Name, status: "new", volume: v, destroy: f.boot(first, v.disk)}
	f.droplets[strconv.Itoa(d.id)], v.droplet = d, d.id
	return http.StatusAccepted, object{"droplet": d.json(), "links": object{"actions": []object{{"id": f.newID(), "rel": "create"}}}}
}

func (f *Droplets) remove(d *droplet) {
	d.destroy()
	d.volume.droplet, d.volume.detaching = 0, true
	delete(f.droplets, strconv.Itoa(d.id))
}

func (f *Droplets) each(do func(*droplet)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, d := range f.droplets {
		if d.volume != nil {
			do(d)
		}
	}
}

// PowerOff turns off the droplets that were made through the API, as their owner might.
func (f *Droplets) PowerOff() { f.each(func(d *droplet) { d.status = "off" }) }

// Lose deletes them, and leaves their volumes.
func (f *Droplets) Lose() { f.each(f.remove) }

// Resources implements [deploytest.Fake].
func (f *Droplets) Resources() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Concat(repeat("key", len(f.keys)), repeat("volume", len(f.volumes)), repeat("droplet", len(f.droplets)))
}

func size(slug string) object {
	return object{
		"slug": slug, "memory": 1024, "vcpus": 1, "disk": 25, "transfer": 1, "price_monthly": 6, "price_hourly": 0.009,
		"regions": []string{"ams3", region}, "available": true, "description": "Basic",
	}
}

func regionJSON() object {
	return object{"name": "New York 3", "slug": region, "features": []string{}, "available": true, "sizes": []string{}}
}

func (d *droplet) json() object {
	networks := []object{}
	if d.status != "new" {
		// The private address comes first, and nothing listens on it.
		networks = []object{{"ip_address": "127.0.0.2", "type": "private"}, {"ip_address": "127.0.0.1", "type": "public"}}
	}
	none := []string{}
	return object{
		"id": d.id, "name": d.name, "status": d.status, "locked": d.status == "new", "networks": object{"v4": networks},
		"memory": 1024, "vcpus": 1, "disk": 25, "created_at": "2026-01-01T00:00:00Z", "next_backup_window": object{}, "image": object{},
		"features": none, "backup_ids": none, "snapshot_ids": none, "volume_ids": none, "tags": none,
		"size": size("s-1vcpu-1gb"), "size_slug": "s-1vcpu-1gb", "region": regionJSON(),
	}
}
