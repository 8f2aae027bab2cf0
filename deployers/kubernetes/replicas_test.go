package kubernetes_test

import (
	"net/http"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/deploytest/fakekube"
)

// replicated returns a rig whose server has the URL of an empty database as the secret PRODUCTION_DB.
func replicated(t *testing.T, options map[string]string) (r *deploytest.Rig, database string) {
	t.Parallel()
	dbtest.Once(t)
	several := subject
	several.Options = options
	r, database = deploytest.NewRig(t, several), dbtest.Common(t).NewURL(t)
	r.Source.Admin.Must(http.StatusNoContent, http.MethodPut, "/admin/secrets/PRODUCTION_DB", ct.Object{"value": database})
	return r, database
}

func TestTheLifeOfReplicas(t *testing.T) {
	r, _ := replicated(t, map[string]string{"replicas": "2", "database": "PRODUCTION_DB", "shared_volume": "1Gi"})
	deploytest.Life(r)
}

func TestReplicasWithNoVolume(t *testing.T) {
	options := map[string]string{"replicas": "2", "database": "PRODUCTION_DB"}
	r, database := replicated(t, options)
	r.Source.Env["CAST_IMAGE"] = r.Env["CAST_BASE_IMAGE"]
	r.Source.Restart()
	id, cluster := r.Deploy(), r.Fake.(*fakekube.Cluster)
	ct.Equal(t, "what the cluster has", r.Held(), "budget, deployment, secret, secret, service")
	r.Remember(id)

	options["replicas"] = "3"
	r.Deploy()
	ct.Equal(t, "pods", cluster.Serving(), 3)
	logs := r.Source.Admin.Must(http.StatusOK, http.MethodGet, "/admin/deployments/"+id+"/logs?limit=200", nil).Body
	ct.Equal(t, "pods in the log", strings.Count(logs, "agent ready"), 3)
	r.Succeed("running", r.Act(id, "replace", nil))
	ct.Equal(t, "the fewest pods that served meanwhile", cluster.Fewest(), 3)
	r.Serves(id, "1.1")

	r.Source.Admin.Must(http.StatusOK, http.MethodPatch, "/admin/agent", ct.Object{"tools": ct.Object{"builtin": []string{"bash"}}})
	r.Release("1.2")
	refusal := r.Source.Admin.Must(http.StatusUnprocessableEntity, http.MethodPost, "/admin/deployments/"+id+"/upgrade", ct.Object{"release": "1.2"})
	ct.Contains(t, "the refusal", refusal.Body, "bash", "shared_volume", "cloud sandbox")

	told := logs + r.Live(id).Raw + r.Source.Admin.Must(http.StatusOK, http.MethodGet, "/admin/deployments/"+id+"/events", nil).Body
	removed := r.Shutdown(id)
	ct.Contains(t, "the backup", removed.Get("backup").Str, ".tar.gz")
	ct.Contains(t, "what is left", removed.Get("left").Str, "PRODUCTION_DB", "create it again")
	ct.Lacks(t, "all that is shown", told+r.Source.Output()+strings.Join(r.Calls(), "\n"), database)
}

func TestReplicasThatWouldNotBeOneAgentAreRefused(t *testing.T) {
	options := map[string]string{}
	r, database := replicated(t, options)
	refused := func(name, value string, pieces ...string) {
		t.Helper()
		options[name] = value
		refusal := r.Request().Body
		ct.Contains(t, "the refusal", refusal, append(pieces, "422")...)
		ct.Lacks(t, "the refusal", refusal, database)
	}
	refused("replicas", "many", "from 1 to 100")
	refused("replicas", "2", "PostgreSQL", "option database")
	refused("database", database, "cannot be a URL")
	refused("database", "PRODUCTION_DB", "CAST_IMAGE", "shared_volume")
	refused("shared_volume", "1GB", "not a quantity")
	options["shared_volume"] = "1Gi"
	refused("database", "ADMIN_TOKEN", "must be a URL")

	r.Source.Admin.Must(http.StatusOK, http.MethodPatch, "/admin/agent", ct.Object{"tools": ct.Object{"builtin": []string{"write"}}})
	r.Release("1.2")
	refused("shared_volume", "", "write", "ReadWriteMany")
	ct.Equal(t, "what the cluster has", r.Held(), "secret")
}

func TestADatabaseIsForOneDeployment(t *testing.T) {
	options := map[string]string{"database": "PRODUCTION_DB", "shared_volume": "1Gi"}
	r, database := replicated(t, options)
	id := r.Deploy()
	r.Source.Admin.Must(http.StatusNoContent, http.MethodPut, "/admin/secrets/STAGING_DB", ct.Object{"value": database})
	refusal := r.Source.Admin.Must(http.StatusConflict, http.MethodPost, "/admin/deployments",
		ct.Object{"provider": "kubernetes", "name": "staging", "options": ct.Object{"database": "STAGING_DB", "shared_volume": "1Gi"}})
	ct.Contains(t, "the refusal", refusal.Body, "STAGING_DB is the database of the deployment default")

	r.Shutdown(id)
	ct.Contains(t, "the error", r.Expect("failed", r.Settle(r.Request())).Get("error").Str, "PRODUCTION_DB", "needs an empty one", "create it again")
}
