package docker_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/deploytest"
)

// upgrading returns a rig whose source is a bystander, and the replica that is held up in an upgrade to 1.2.
func upgrading(t *testing.T) (r *deploytest.Rig, actor *ct.Agent, accepted ct.Response) {
	dbtest.Once(t)
	t.Parallel()
	r = deploytest.NewRig(t, subject)
	actor = r.Source
	actor.Env["CAST_SECRET_KEY"], actor.Env["CAST_SHARED_PATH"] = ct.SecretKey, t.TempDir()
	restartWith(r, "DATABASE_URL", dbtest.Common(t).NewURL(t))
	r.Release("1.1")
	id := r.Deploy()
	r.Remember(id)
	r.Release("1.2")
	r.Source = actor.AddReplica()

	var held atomic.Bool
	intercept(r, func(_ http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		first := strings.HasSuffix(request.URL.Path, "agent-card.json") && held.CompareAndSwap(false, true)
		if first {
			<-request.Context().Done()
		}
		return first
	})
	accepted = actor.Admin.Must(202, "POST", deployments+id+"/upgrade", nil)
	ct.Eventually(t, "the upgrade is held up", held.Load)
	return r, actor, accepted
}

func TestAnotherReplicaFollowsAndCancelsAnAction(t *testing.T) {
	r, _, accepted := upgrading(t)
	id := accepted.Get("id").Str
	r.Source.Admin.Must(409, "POST", deployments+id+"/stop", nil)
	var steps string
	for step := range ct.Events(r.Source.Admin.Open("GET", deployments+id+"/events?follow=true", nil)) {
		if steps += step.Get("message").Str + "\n"; strings.HasSuffix(steps, "making release 1.2 live\n") {
			ct.Equal(t, "the cancellation", r.Source.Admin.Do("POST", deployments+id+"/cancel", nil).Status/100, 2)
		}
	}
	ct.Contains(t, "the steps", steps, "uploading release 1.2", "going back to release 1.1", "it was cancelled")
	r.Serves(id, "1.1")
	r.Succeed("stopped", r.Act(id, "stop", nil))
}

func TestAnotherReplicaFinishesAnAction(t *testing.T) {
	r, actor, accepted := upgrading(t)
	actor.Kill()
	r.Succeed("running", r.Settle(accepted))
	r.Serves(accepted.Get("id").Str, "1.2")
}

func TestAReplicaThatWasFrozenChangesNothing(t *testing.T) {
	r, actor, accepted := upgrading(t)
	id := accepted.Get("id").Str
	thaw := actor.Freeze()
	finished := r.Succeed("running", r.Settle(accepted))
	thaw()
	ct.Eventually(t, "it is back", func() bool { return strings.Contains(actor.Output(), "the database is back") })
	actor.Stop()
	ct.Equal(t, "the record's last change", r.Settle(accepted).Get("updated_at").Str, finished.Get("updated_at").Str)
	r.Serves(id, "1.2")
}

func TestReplicasWithNoVolumeRemoveNothingUnlessForced(t *testing.T) {
	dbtest.Once(t)
	t.Parallel()
	r := deploytest.NewRig(t, subject)
	r.Source.Admin.Must(200, "PATCH", "/admin/agent", ct.Object{"tools": ct.Object{"builtin": []string{"read"}}})
	r.Source.Env["CAST_SECRET_KEY"] = ct.SecretKey
	restartWith(r, "DATABASE_URL", dbtest.Common(t).NewURL(t))
	r.Release("1.1")
	id := r.Deploy()
	r.Remember(id)
	ct.Contains(t, "the refusal", r.Source.Admin.Must(409, "DELETE", deployments+id, nil).Body, "CAST_SHARED_PATH", "force=true")
	r.Serves(id, "1.1")
	r.Expect("removed", r.Source.Admin.Must(200, "DELETE", deployments+id+"?force=true", nil).Get("@this"))
}
