package dotest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/registrytest"
)

// MicroVMs is an account's MicroVMs and its container registry.
type MicroVMs struct {
	account
	vms map[string]*microVM

	registry *registrytest.Registry
	// repositories has the tags of each.
	repositories map[string]map[string]bool
	limit        int

	// responses has what cuts each.
	responses map[context.Context]func()
}

type microVM struct {
	id, name, state, failure string
	// pending lasts for one look after the MicroVM runs.
	pending, autoResume bool
	// waking counts the requests that are yet to get 503.
	waking  int
	tokens  []string
	edge    *httptest.Server
	disk    *deploytest.Disk
	runtime *deploytest.Runtime
}

// NewMicroVMs serves an account.
func NewMicroVMs(w *deploytest.World) *MicroVMs {
	f := &MicroVMs{vms: map[string]*microVM{"theirs": {id: "theirs", name: "sandbox", state: "running"}}}
	f.responses = map[context.Context]func(){}
	f.serve(w)
	w.Env["CAST_MICROVM_SCHEME"] = "http"
	f.serveRegistry()
	f.handle("GET /v2/microvms/options", func(*http.Request) (int, any) {
		return http.StatusOK, object{"default_region": "mkc1", "sizes": []object{
			{"cpu": 2, "memory": 4096, "disk": 80, "available": true, "regions": []string{"mkc1"}},
			{"cpu": 8, "memory": 16384, "disk": 320, "available": false, "regions": []string{"mkc1"}},
		}}
	})
	f.handle("GET /v2/microvms", func(r *http.Request) (int, any) {
		var found []object
		for _, id := range slices.Sorted(maps.Keys(f.vms)) {
			if v := f.vms[id]; matches(r, v.name) {
				found = append(found, v.json())
			}
		}
		return page(r, "microvms", found)
	})
	f.handle("POST /v2/microvms", f.create)
	f.handleVM("GET /v2/microvms/{id}", f.look)
	f.handleVM("POST /v2/microvms/{id}/pause", func(v *microVM, _ *http.Request) (int, any) { return v.move("running", "paused") })
	f.handleVM("POST /v2/microvms/{id}/resume", func(v *microVM, _ *http.Request) (int, any) { return v.move("paused", "running") })
	f.handleVM("POST /v2/microvms/{id}/access_tokens", func(v *microVM, r *http.Request) (int, any) {
		var request struct {
			Name string `json:"name"`
		}
		if deploytest.Decode(r.Body, &request) != nil || request.Name == "" || len(v.tokens) == 10 {
			return invalid("a token needs a name, and a MicroVM can have 10")
		}
		token := fmt.Sprint("edge-token-", f.newID())
		v.tokens = append(v.tokens, token)
		return http.StatusCreated, object{"access_token": object{"id": fmt.Sprint(f.newID()), "token": token}}
	})
	f.handleVM("DELETE /v2/microvms/{id}", func(v *microVM, _ *http.Request) (int, any) {
		v.disk.Delete()
		v.state = "terminating"
		return http.StatusNoContent, nil
	})
	return f
}

func (f *MicroVMs) handleVM(pattern string, handler func(*microVM, *http.Request) (int, any)) {
	f.handle(pattern, func(r *http.Request) (int, any) {
		if v := f.vms[r.PathValue("id")]; v != nil {
			return handler(v, r)
		}
		return notFound()
	})
}

func (f *MicroVMs) create(r *http.Request) (int, any) {
	var request struct {
		Name   string `json:"name"`
		Region string `json:"region"`
		Size   struct {
			CPU    int `json:"cpu"`
			Memory int `json:"memory"`
		} `json:"size"`
		Source struct {
			Ref string `json:"oci_ref"`
		} `json:"source"`
		Port        int               `json:"http_port"`
		Environment map[string]string `json:"environment"`
		AutoPause   struct {
			Enabled bool   `json:"enabled"`
			Idle    string `json:"idle_timeout"`
		} `json:"auto_pause"`
		AutoResume bool `json:"auto_resume"`
	}
	if err := deploytest.Decode(r.Body, &request); err != nil || request.Region != "mkc1" || request.Size.CPU != 2 || request.Size.Memory != 4096 {
		return invalid("invalid MicroVM (%v)", err)
	}
	v := &microVM{id: fmt.Sprint("vm-", f.newID()), name: request.Name, state: "creating", autoResume: request.AutoResume, disk: f.world.NewDisk()}
	v.edge = httptest.NewServer(f.edge(v))
	f.world.T.Cleanup(v.edge.Close)
	env := request.Environment
	if err := f.pull(request.Source.Ref); err != nil {
		v.failure = err.Error()
	} else if env["PORT"] == fmt.Sprint(request.Port) && env["CAST_HOST"] == "0.0.0.0" {
		v.runtime = v.disk.Boot(env)
	}
	f.vms[v.id] = v
	return http.StatusAccepted, object{"microvm": v.json()}
}

// look moves a MicroVM on by one state.
func (f *MicroVMs) look(v *microVM, _ *http.Request) (int, any) {
	switch {
	case v.state == "terminating":
		delete(f.vms, v.id)
	case !v.runtime.Running():
		v.state, v.failure = "failed", "workload exited "+v.failure
	case v.state == "creating":
		v.state, v.pending = "running", true
	default:
		v.pending = false
	}
	return http.StatusOK, object{"microvm": v.json()}
}

func (v *microVM) move(from, to string) (int, any) {
	if v.state != from && v.state != to {
		return http.StatusConflict, "the MicroVM is " + v.state
	}
	v.state = to
	return http.StatusOK, object{"microvm": v.json()}
}

func (v *microVM) json() object {
	shown := object{"id": v.id, "name": v.name, "state": v.state, "failure_reason": v.failure}
	if v.edge != nil && v.state != "creating" {
		status := map[bool]string{true: "PENDING", false: "ACTIVE"}[v.pending]
		shown["urls"] = []object{{"hostname": v.edge.Listener.Addr().String(), "port": 8080, "default": true, "status": status}}
	}
	return shown
}

// Idle pauses the MicroVMs that were made through the API, as a time without requests would.
func (f *MicroVMs) Idle() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, v := range f.vms {
		if v.runtime.Running() {
			v.state = "paused"
		}
	}
}

// Resources implements [deploytest.Fake].
func (f *MicroVMs) Resources() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	kinds := slices.Concat(repeat("microvm", len(f.vms)), repeat("repository", len(f.repositories)))
	for _, tags := range f.repositories {
		kinds = append(kinds, repeat("tag", len(tags))...)
	}
	return kinds
}
