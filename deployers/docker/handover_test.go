package docker_test

import (
	"database/sql"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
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
	r.Source.Admin.Must(200, "PATCH", "/admin/agent", ct.Object{"schedules": []ct.Object{{"name": "digest", "cron": "@yearly", "prompt": "Sum up."}}})
	r.Release("1.2")
	intercept(r, func(w http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		swap := strings.HasSuffix(request.URL.Path, "/restore")
		if swap {
			ct.Equal(t, "paused at the swap", isPaused(r.Source.Admin), true)
			w.WriteHeader(http.StatusConflict)
		}
		return swap
	})
	ct.Contains(t, "the error", r.Act(id, "upgrade", nil).Get("error").Str, "1.1 is serving as before")
	ct.Equal(t, "paused afterwards", isPaused(r.Source.Admin), false)
}

// scheduled returns a deployment whose schedule makes up a time of any age, and a client of its admin API.
func scheduled(t *testing.T) (r *deploytest.Rig, id string, admin ct.Client) {
	t.Parallel()
	r = deploytest.NewRig(t, subject)
	r.Source.Admin.Must(200, "PATCH", "/admin/agent", `{"schedules": [{"name": "digest", "cron": "@yearly", "catch_up": "9000h", "prompt": "Sum up."}]}`)
	r.Release("1.2")
	id = r.Deploy()
	_, admin = r.Connect(id)
	return r, id, admin
}

// stopForYears stops a deployment and gives the source its schedule back. It then leaves the deployment's data as
// it would be if years had passed.
func stopForYears(r *deploytest.Rig, id string) {
	volume := r.Succeed("stopped", r.Act(id, "stop", nil)).Get("resources.0.name").Str
	r.Source.Admin.Must(204, "POST", "/admin/triggers/resume", nil)
	daemon := r.Fake.(*fakeDaemon)
	daemon.mu.Lock()
	defer daemon.mu.Unlock()
	data, err := sql.Open("sqlite3", filepath.Join(daemon.volumes[volume].Dir, "state", db.FileName))
	ct.Equal(r.T, "opening", err, nil)
	defer data.Close()
	_, err = data.Exec(`REPLACE INTO schedules (name, rule, handled_at, last_run) VALUES ('digest', '@yearly UTC', 1, '')`)
	ct.Equal(r.T, "turning the schedule back", err, nil)
}

func isPaused(admin ct.Client) bool {
	return admin.Must(200, "GET", "/admin/triggers", nil).Get("paused").Exists()
}

func TestTheTimesDuringAStopAreLeftToTheSource(t *testing.T) {
	r, id, admin := scheduled(t)
	runs := func(c ct.Client) int64 { return c.Must(200, "GET", "/admin/runs", nil).Get("items.#").Int() }
	for _, action := range []string{"start", "replace"} {
		stopForYears(r, id)
		r.Succeed("running", r.Act(id, action, nil))
		ct.Equal(t, "paused there after "+action, isPaused(admin), false)
		ct.Equal(t, "the runs there after "+action, runs(admin), 0)
	}

	stopForYears(r, id)
	backup, err := os.ReadFile(r.Shutdown(id).Get("backup").Str)
	ct.Equal(t, "reading the backup", err, nil)
	r.Source.Admin.Must(200, "PUT", "/admin/backup?force=true", backup)
	ct.Equal(t, "the runs in the backup", runs(r.Source.Admin), 0)
}

func TestAStopLeavesADeploymentsPauseAsItWas(t *testing.T) {
	r, id, admin := scheduled(t)
	r.Inject(deploytest.Refused, 1)
	ct.Contains(t, "the error", r.Act(id, "stop", nil).Get("error").Str, "denied")
	ct.Equal(t, "paused after a stop that failed", isPaused(admin), false)

	admin.Must(204, "POST", "/admin/triggers/pause", nil)
	r.Succeed("stopped", r.Act(id, "stop", nil))
	r.Succeed("running", r.Act(id, "start", nil))
	ct.Equal(t, "paused by its operator", isPaused(admin), true)
}

// startOutside does what docker start would.
func startOutside(r *deploytest.Rig, id string, admin ct.Client) {
	name := r.Live(id).Get(`resources.#(kind=="container").name`).Str
	daemon := ct.Client{T: r.T, URL: strings.Replace(r.Env["DOCKER_HOST"], "tcp://", "http://", 1)}
	daemon.Must(204, "POST", "/v1.41/containers/"+name+"/start", nil)
	ct.Eventually(r.T, "it is up", func() bool { return r.Live(id).Get("state").Str == "running" })
	ct.Equal(r.T, "paused there", isPaused(admin), true)
}

func TestAStartOutsideCastShowsThePause(t *testing.T) {
	r, id, admin := scheduled(t)
	stopForYears(r, id)
	startOutside(r, id, admin)
	ct.Contains(t, "the detail", r.Live(id).Get("detail").Str, "still paused", "start")

	admin.Must(204, "POST", "/admin/triggers/resume", nil)
	ct.Equal(t, "the detail once its operator has resumed them", r.Live(id).Get("detail").Str, "")
	r.Succeed("stopped", r.Act(id, "stop", nil))
	startOutside(r, id, admin)

	r.Succeed("running", r.Act(id, "start", nil))
	ct.Equal(t, "paused here and there", [2]bool{isPaused(r.Source.Admin), isPaused(admin)}, [2]bool{true, false})
}

func TestAPauseThatWasLeftOverEndsOnlyWithAHandOver(t *testing.T) {
	r, id, admin := scheduled(t)
	paused := func() [2]bool { return [2]bool{isPaused(r.Source.Admin), isPaused(admin)} }
	leaveOver := func() {
		intercept(r, func(w http.ResponseWriter, request *http.Request, _ http.Handler) bool {
			refused := request.URL.Path == "/admin/triggers/resume"
			if refused {
				w.WriteHeader(http.StatusBadGateway)
			}
			return refused
		})
		ct.Contains(t, "the error", r.Expect("running", r.Act(id, "start", nil)).Get("error").Str, "stay paused")
		intercept(r, nil)
		r.Source.Admin.Must(204, "POST", "/admin/triggers/resume", nil)
	}
	stopForYears(r, id)
	leaveOver()
	r.Inject(deploytest.Refused, 1)
	ct.Contains(t, "the error", r.Act(id, "stop", nil).Get("error").Str, "denied")
	ct.Equal(t, "paused here and there after a stop that failed", paused(), [2]bool{false, true})

	leaveOver()
	r.Succeed("running", r.Act(id, "replace", nil))
	ct.Equal(t, "paused here and there after a replacement", paused(), [2]bool{true, false})
}

func TestARuntimeThatDoesNotAnswerIsStoppedAllTheSame(t *testing.T) {
	r, id, _ := scheduled(t)
	intercept(r, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	r.Succeed("stopped", r.Act(id, "stop", nil))
	ct.Contains(t, "the steps", r.Source.Admin.Must(200, "GET", deployments+id+"/events", nil).Body, "may make up")
}
