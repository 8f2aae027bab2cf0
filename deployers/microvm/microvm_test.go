package microvm_test

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/dotest"
)

func TestMain(m *testing.M) { casttest.Main(m) }

func subject(options map[string]string) deploytest.Subject {
	return deploytest.Subject{
		Provider: "microvm", Options: options, Credentials: []string{"DIGITALOCEAN_API_TOKEN"},
		Start: func(w *deploytest.World) deploytest.Fake { return dotest.NewMicroVMs(w) },
	}
}

func TestLifecycle(t *testing.T) { deploytest.Run(t, subject(nil)) }

func refused(r *deploytest.Rig, reason string) {
	r.T.Helper()
	before, refusal := r.Held(), r.Request()
	casttest.Equal(r.T, "the status", refusal.Status, http.StatusUnprocessableEntity)
	casttest.Contains(r.T, "the refusal", refusal.Body, reason)
	casttest.Equal(r.T, "what the account holds", r.Held(), before)
}

func TestBadOptionsCreateNothing(t *testing.T) {
	for reason, options := range map[string]map[string]string{
		"On offer: cpus 2 with memory_mb 4096 in mkc1": {"cpus": "8", "memory_mb": "16384"},
		"idle must be never":                           {"idle": "5"},
		"no container registry named":                  {"registry": "other"},
	} {
		refused(deploytest.NewRig(t, subject(options)), reason)
	}
}

func TestAFullRegistryRefusesOnlyNewDeployments(t *testing.T) {
	r := deploytest.NewRig(t, subject(nil))
	r.Fake.(*dotest.MicroVMs).Limit(3)
	refused(r, "allows 3 repositories")
	r.Fake.(*dotest.MicroVMs).Limit(4)
	r.Expect("running", r.Act(r.Deploy(), "replace", nil))
}

func TestRequestsWaitForItToWake(t *testing.T) {
	r := deploytest.NewRig(t, subject(nil))
	id, account := r.Deploy(), r.Fake.(*dotest.MicroVMs)
	chat, admin := r.Connect(id)

	account.Idle()
	casttest.Contains(t, "the answer", chat.Say("hello").Text, "hello")
	account.Idle()
	runs := admin.Must(http.StatusOK, http.MethodGet, "/admin/runs", nil)
	casttest.Equal(t, "the runs", runs.Get("items.#").Int(), 1)
	account.Idle()
	r.Release("1.2")
	casttest.Equal(t, "the release", r.Act(id, "upgrade", casttest.Object{"release": "1.2"}).Get("release").Str, "1.2")
}

func TestAReplacementLosesNoWriteThatWasAcknowledged(t *testing.T) {
	r := deploytest.NewRig(t, subject(nil))
	id := r.Deploy()
	_, admin := r.Connect(id)
	accepted := r.Source.Admin.Do(http.MethodPost, "/admin/deployments/"+id+"/replace", nil)
	var stored []string
	for n := 0; r.Source.Admin.Do(http.MethodGet, "/admin/deployments/"+id+"?live=false", nil).Get("state").Str == "replacing"; n++ {
		if name := "WRITE_" + strconv.Itoa(n); admin.Do(http.MethodPut, "/admin/secrets/"+name, "value-of-"+name).Status == http.StatusNoContent {
			stored = append(stored, strconv.Quote(name))
		}
	}
	r.Succeed("running", r.Settle(accepted))
	casttest.Equal(t, "some were stored", len(stored) > 0, true)
	casttest.Contains(t, "the secrets", admin.Must(http.StatusOK, http.MethodGet, "/admin/secrets", nil).Body, stored...)
}

func TestNoRequestUndoesAStop(t *testing.T) {
	r := deploytest.NewRig(t, subject(nil))
	id := r.Deploy()
	chat, _ := r.Connect(id)
	var stopping casttest.Response
	r.Interrupt(1, func() casttest.Response {
		stopping = r.Source.Admin.Do(http.MethodPost, "/admin/deployments/"+id+"/stop", nil)
		return stopping
	}, func(string) {
		casttest.Contains(t, "the relay's refusal", chat.Must(http.StatusConflict, http.MethodGet, "/health", nil).Body, "is stopping")
	})
	r.Succeed("stopped", r.Settle(stopping))
	casttest.Contains(t, "the refusal", r.Source.Admin.Must(http.StatusConflict, http.MethodGet, "/admin/deployments/"+id+"/logs", nil).Body, "start it")
	chat.Must(http.StatusConflict, http.MethodGet, "/health", nil)
	chat.As("another-token").Must(http.StatusUnauthorized, http.MethodGet, "/health", nil)
	r.Source.As(chat.Token).Must(http.StatusUnauthorized, http.MethodGet, "/deployments/another/health", nil)
	r.Expect("stopped", r.Live(id))
}

func TestTheRelayDoesNotBlameTheTokenForItsDatabase(t *testing.T) {
	dbtest.SQLiteOnly(t, "it changes the database's file")
	r := deploytest.NewRig(t, subject(nil))
	chat, _ := r.Connect(r.Deploy())
	data, err := sql.Open("sqlite3", filepath.Join(r.Source.DataDir, db.FileName))
	casttest.Equal(t, "opening", err, nil)
	defer data.Close()
	_, err = data.Exec(`DROP TABLE deployments`)
	casttest.Equal(t, "dropping the table", err, nil)
	casttest.Lacks(t, "the answer", chat.Must(http.StatusInternalServerError, http.MethodGet, "/health", nil).Body, "no such table")
}
