package dotest

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/crypto/ssh"

	"github.com/cast-runtime/cast/internal/deploytest"
)

type key struct {
	ID          int    `json:"id"`
	Name        string `json:"name"`
	PublicKey   string `json:"public_key"`
	Fingerprint string `json:"fingerprint"`
}

func (f *Droplets) findKey(identifier string) *key {
	for id, k := range f.keys {
		if id == identifier || k.Fingerprint == identifier {
			return k
		}
	}
	return nil
}

func (f *Droplets) handleKeys() {
	f.handle("POST /v2/account/keys", func(r *http.Request) (int, any) {
		var k key
		err := deploytest.Decode(r.Body, &k)
		public, _, _, _, unreadable := ssh.ParseAuthorizedKey([]byte(k.PublicKey))
		if err != nil || unreadable != nil || k.Name == "" {
			return invalid("Key invalid type")
		}
		if k.ID, k.Fingerprint = f.newID(), ssh.FingerprintLegacyMD5(public); f.findKey(k.Fingerprint) != nil {
			return invalid("SSH Key is already in use on your account")
		}
		f.keys[strconv.Itoa(k.ID)] = &k
		return http.StatusCreated, object{"ssh_key": k}
	})
	f.handle("GET /v2/account/keys/{id}", func(r *http.Request) (int, any) {
		if k := f.findKey(r.PathValue("id")); k != nil {
			return http.StatusOK, object{"ssh_key": k}
		}
		return notFound()
	})
	f.handle("DELETE /v2/account/keys/{id}", func(r *http.Request) (int, any) {
		if k := f.findKey(r.PathValue("id")); k != nil {
			delete(f.keys, strconv.Itoa(k.ID))
			return http.StatusNoContent, nil
		}
		return notFound()
	})
}

type volume struct {
	id, name string
	disk     *deploytest.Disk
	droplet  int
	// detaching lasts for one attempt to delete the volume.
	detaching bool
}

func (v *volume) json() object {
	return object{"id": v.id, "name": v.name, "region": regionJSON(), "size_gigabytes": 1, "filesystem_type": "ext4"}
}

var volumeName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,63}$`)

func (f *Droplets) handleVolumes() {
	f.handle("GET /v2/volumes", func(r *http.Request) (int, any) {
		var found []object
		for _, id := range slices.Sorted(maps.Keys(f.volumes)) {
			if v := f.volumes[id]; matches(r, v.name) {
				found = append(found, v.json())
			}
		}
		return page(r, "volumes", found)
	})
	f.handle("POST /v2/volumes", f.createVolume)
	f.handle("GET /v2/volumes/{id}", func(r *http.Request) (int, any) {
		if v := f.volumes[r.PathValue("id")]; v != nil {
			return http.StatusOK, object{"volume": v.json()}
		}
		return notFound()
	})
	f.handle("DELETE /v2/volumes/{id}", func(r *http.Request) (int, any) {
		v := f.volumes[r.PathValue("id")]
		if v == nil {
			return notFound()
		}
		if v.droplet != 0 || v.detaching {
			v.detaching = false
			return http.StatusConflict, "A volume that is attached to a Droplet cannot be deleted."
		}
		v.disk.Delete()
		delete(f.volumes, v.id)
		return http.StatusNoContent, nil
	})
}

func (f *Droplets) createVolume(r *http.Request) (int, any) {
	var request struct {
		Name       string `json:"name"`
		Region     string `json:"region"`
		Size       int    `json:"size_gigabytes"`
		Filesystem string `json:"filesystem_type"`
	}
	if err := deploytest.Decode(r.Body, &request); err != nil || !volumeName.MatchString(request.Name) || request.Region != region || request.Size < 1 || request.Filesystem != "ext4" {
		return invalid("invalid volume (%v)", err)
	}
	for _, v := range f.volumes {
		if v.name == request.Name {
			return http.StatusConflict, "a volume with that name already exists"
		}
	}
	v := &volume{id: fmt.Sprintf("506f78a4-e098-11e5-ad9f-%012d", f.newID()), name: request.Name, disk: f.world.NewDisk()}
	f.volumes[v.id] = v
	return http.StatusCreated, object{"volume": v.json()}
}
