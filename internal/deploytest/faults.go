package deploytest

import (
	"cmp"
	"net/http"
	"strings"

	ct "github.com/cast-runtime/cast/internal/casttest"
)

// with runs an action with a fault at its nth call, and returns that call, or "" if it made fewer.
func (r *Rig) with(fault Fault, nth int, action func()) (call string) {
	r.Inject(fault, nth)
	action()
	r.mu.Lock()
	call = r.struck
	r.mu.Unlock()
	r.Inject(None, 0)
	r.T.Logf("%s: call %d, %s", fault, nth, cmp.Or(call, "was not made"))
	return call
}

// changes are the actions that leave a deployment running, with its data.
func changes() map[string]func(r *Rig, id string) {
	return map[string]func(*Rig, string){
		"replace":  func(r *Rig, id string) { r.attempt(r.Source.Admin.Do(http.MethodPost, deployments+id+"/replace", nil)) },
		"redeploy": func(r *Rig, _ string) { r.attempt(r.Request()) },
		"stop and start": func(r *Rig, id string) {
			r.Act(id, "stop", nil)
			r.Act(id, "start", nil)
		},
	}
}

// faultyChanges makes each call of a change fail in turn.
func faultyChanges(r *Rig, fault Fault, change func(r *Rig, id string)) {
	id := r.Deploy()
	whole := r.Held()
	r.Remember(id)
	for nth := 1; !r.T.Failed() && r.with(fault, nth, func() { change(r, id) }) != ""; nth++ {
		live := r.Live(id)
		if live.Get("state").Str != "running" || r.Held() != whole {
			live = r.Live(r.Deploy())
		}
		ct.Equal(r.T, "what the host has", r.Held(), whole)
		r.serves(live, "1.1")
	}
}

// faultyEnds makes each call of a shutdown, and of a first deploy, fail in turn.
func faultyEnds(r *Rig, fault Fault) {
	id := r.Deploy()
	whole := r.Held()
	// Each round's shutdown makes way for its deploy.
	for nth, shutdowns, deploys := 1, true, true; (shutdowns || deploys) && !r.T.Failed(); nth++ {
		if id == "" && shutdowns {
			id = r.Deploy()
		}
		if id != "" {
			shutdowns = faultyShutdown(r, id, fault, nth) && shutdowns
		}
		id, deploys = faultyDeploy(r, fault, nth, whole)
	}
	if id != "" {
		r.Shutdown(id)
	}
}

// attempt waits for an action, which may have been refused or may fail, and returns the deployment's id if it came up.
func (r *Rig) attempt(response ct.Response) (id string) {
	r.T.Helper()
	if response.Status != http.StatusAccepted {
		ct.Lacks(r.T, "the refusal", response.Body, "the server failed")
		return ""
	}
	settled := r.Settle(response)
	ct.Lacks(r.T, "the error", settled.Get("error").Str, "the server failed")
	if settled.Get("state").Str != "running" {
		return ""
	}
	return settled.Get("id").Str
}

// faultyDeploy wants a deploy to come up with no duplicate, or else to leave nothing behind.
func faultyDeploy(r *Rig, fault Fault, nth int, whole string) (id string, struck bool) {
	call := r.with(fault, nth, func() { id = r.attempt(r.Request()) })
	if id == "" {
		whole = r.foreign
	}
	ct.Equal(r.T, "what the host has after a deploy", r.Held(), whole)
	return id, call != ""
}

// faultyShutdown wants "removed" to be true, and a failure to leave enough on record for another try.
func faultyShutdown(r *Rig, id string, fault Fault, nth int) (struck bool) {
	var response ct.Response
	call := r.with(fault, nth, func() { response = r.Source.Admin.Do(http.MethodDelete, deployments+id, nil) })
	removed := response.Get("@this")
	if response.Status != http.StatusOK {
		removed = r.Shutdown(id)
	}
	ct.Equal(r.T, "what the host has after a shutdown", r.Held(), r.foreign)
	ct.Contains(r.T, "the backup", removed.Get("backup").Str, ".tar.gz")
	return call != ""
}

// rateLimits turns away every other call, so each is made twice.
func rateLimits(r *Rig) {
	r.afflict(Throttled)
	id := r.Deploy()
	r.Remember(id)
	r.Serves(id, "1.1")
	r.Shutdown(id)
}

// lostReads loses the first answer to every read of every action, each of which must succeed all the same.
func lostReads(r *Rig) {
	r.afflict(Lost)
	id := r.Deploy()
	whole := r.Held()
	r.Remember(id)
	r.Succeed("running", r.Act(id, "replace", nil))
	r.Deploy()
	r.Succeed("stopped", r.Act(id, "stop", nil))
	r.Succeed("running", r.Act(id, "start", nil))
	ct.Equal(r.T, "what the host has", r.Held(), whole)
	r.Serves(id, "1.1")
	r.Shutdown(id)
}

func (r *Rig) afflict(fault Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.chronic = fault
}

// crash has a runtime that exits as it starts replace a good one, and then be a deployment's first.
func crash(r *Rig) {
	id := r.Deploy()
	whole := r.Held()
	r.Remember(id)
	r.Source.Env["OPENROUTER_BASE_URL"] += fatalPath
	r.Source.Restart()
	r.Source.Admin.Must(http.StatusOK, http.MethodPatch, "/admin/agent", `{"brain": {"model": "openrouter/test/model"}}`)
	r.Release("1.2")
	ct.Contains(r.T, "the error", r.Expect("running", r.Settle(r.Request())).Get("error").Str, "the previous runtime is serving again")
	ct.Equal(r.T, "what the host has", r.Held(), whole)
	r.Serves(id, "1.1")
	r.Shutdown(id)

	r.Expect("failed", r.Settle(r.Request()))
	ct.Equal(r.T, "what the host has after a first deploy", r.Held(), r.foreign)
}

// interruptions kills the server, and then cancels the deploy, during calls that change something.
func interruptions(r *Rig) {
	accepted := r.Request()
	checks := len(r.Calls()) // or a few more: these are made before there is a deployment to cancel
	id := r.Succeed("running", r.Settle(accepted)).Get("id").Str
	whole, calls := r.Held(), r.Calls()
	r.Shutdown(id)
	var writes []int
	for i, call := range calls {
		if i >= checks && !strings.HasPrefix(call, "GET ") && !strings.HasPrefix(call, "HEAD ") {
			writes = append(writes, i+1)
		}
	}
	if writes == nil {
		writes = []int{len(calls)}
	}
	// A server's first deploy can make calls whose answers it keeps, so each round starts a new one.
	for _, nth := range []int{writes[0], writes[len(writes)/3], writes[len(writes)/2]} {
		r.Source.Restart()
		id := r.Interrupt(nth, r.Request, func(string) { r.Source.Kill() })
		r.Source.Start()
		r.Succeed("running", r.await(id))
		ct.Equal(r.T, "what the host has after a kill", r.Held(), whole)
		r.Shutdown(id)

		r.Source.Restart()
		id = r.Interrupt(nth, r.Request, func(id string) {
			r.Source.Admin.Must(http.StatusAccepted, http.MethodPost, deployments+id+"/cancel", nil)
		})
		ct.Contains(r.T, "the error", r.Expect("failed", r.await(id)).Get("error").Str, "cancelled")
		ct.Equal(r.T, "what the host has after a cancel", r.Held(), r.foreign)
	}
}

// Interrupt begins an action, and calls during while the host holds its nth call. That call then takes effect, and
// its answer is lost.
func (r *Rig) Interrupt(nth int, begin func() ct.Response, during func(id string)) string {
	r.Inject(hung, nth)
	accepted := begin()
	ct.Equal(r.T, "the status", accepted.Status, http.StatusAccepted)
	ct.Eventually(r.T, "the host holds a call", r.holding.Load)
	r.T.Logf("interrupted at call %d, %s", nth, r.Calls()[len(r.Calls())-1])
	during(accepted.Get("id").Str)
	r.holding.Store(false)
	close(r.release)
	ct.Eventually(r.T, "the call has taken effect", func() bool { return r.finishing.Load() == 0 })
	return accepted.Get("id").Str
}
