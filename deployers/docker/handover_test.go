package docker_test

import (
	"net/http"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
)

func TestDeployingPausesTheSourcesSchedules(t *testing.T) {
	r := deploytest.NewRig(t, subject)
	triggers := func(c ct.Client) ct.Response { return c.Must(200, "GET", "/admin/triggers", nil) }
	id := r.Deploy()
	ct.Equal(t, "paused by a release with none", triggers(r.Source.Admin).Get("paused").Exists(), false)

	r.Source.Admin.Must(200, "PATCH", "/admin/agent", ct.Object{"schedules": []ct.Object{{"name": "digest", "cron": "@yearly", "prompt": "Sum up."}}})
	r.Release("1.2")
	r.Succeed("running", r.Act(id, "upgrade", ct.Object{"release": "1.2"}))
	ct.Contains(t, "the steps", r.Source.Admin.Must(200, "GET", "/admin/deployments/"+id+"/events", nil).Body, "are paused", "/admin/triggers/resume")
	ct.Equal(t, "reason", triggers(r.Source.Admin).Get("paused.reason").Str, "release 1.2 was deployed to docker")

	r.Succeed("stopped", r.Act(id, "stop", nil))
	r.Source.Admin.Must(204, "POST", "/admin/triggers/resume", nil)
	r.Inject(deploytest.Refused, 1)
	ct.Contains(t, "the error", r.Act(id, "start", nil).Get("error").Str, "denied")
	ct.Equal(t, "paused by a start that failed", triggers(r.Source.Admin).Get("paused").Exists(), false)

	intercept(r, func(_ http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		if request.URL.Path == "/ready" {
			ct.Equal(t, "paused when the runtime is up", triggers(r.Source.Admin).Get("paused").Exists(), true)
		}
		return false
	})
	for _, action := range []string{"start", "replace"} {
		r.Succeed("stopped", r.Act(id, "stop", nil))
		r.Source.Admin.Must(204, "POST", "/admin/triggers/resume", nil)
		r.Succeed("running", r.Act(id, action, nil))
		ct.Equal(t, "paused by "+action, triggers(r.Source.Admin).Get("paused").Exists(), true)
	}
}

func TestThePauseComesBeforeGoLiveAndEndsIfThatFails(t *testing.T) {
	r, id := deployed(t)
	paused := func() bool { return r.Source.Admin.Do("GET", "/admin/triggers", nil).Get("paused").Exists() }
	r.Source.Admin.Must(200, "PATCH", "/admin/agent", ct.Object{"schedules": []ct.Object{{"name": "digest", "cron": "@yearly", "prompt": "Sum up."}}})
	r.Release("1.2")
	intercept(r, func(w http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		swap := strings.HasSuffix(request.URL.Path, "/restore")
		if swap {
			ct.Equal(t, "paused at the swap", paused(), true)
			w.WriteHeader(http.StatusConflict)
		}
		return swap
	})
	ct.Contains(t, "the error", r.Act(id, "upgrade", nil).Get("error").Str, "1.1 is serving as before")
	ct.Equal(t, "paused afterwards", paused(), false)
}
