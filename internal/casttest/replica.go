package casttest

import (
	"maps"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cast-runtime/cast/internal/dbtest"
)

// SecretKey is the CAST_SECRET_KEY of a server on PostgreSQL.
var SecretKey = strings.Repeat("5e", 32)

// usePostgres gives a server what a replica needs.
func (a *Agent) usePostgres(url string) {
	a.Env["DATABASE_URL"], a.Env["CAST_SECRET_KEY"], a.Env["CAST_SHARED_PATH"] = url, SecretKey, a.T.TempDir()
}

// StartReplicas runs n servers of one agent on PostgreSQL. They share the first one's model.
func StartReplicas(t testing.TB, n int, options Options) []*Agent {
	t.Helper()
	dbtest.Once(t)
	if options.Database == "" {
		options.Database = dbtest.Common(t).NewURL(t)
	}
	replicas := []*Agent{Start(t, options)}
	for len(replicas) < n {
		replicas = append(replicas, replicas[0].AddReplica())
	}
	return replicas
}

// AddReplica starts another server on a's database, as a new container would: with empty folders of its own.
func (a *Agent) AddReplica() *Agent {
	a.T.Helper()
	b := &Agent{
		Client: Client{T: a.T, Token: AuthToken}, Model: a.Model, Dir: a.T.TempDir(), Workspace: a.Workspace,
		Env: maps.Clone(a.Env), binary: a.binary, clock: a.clock,
	}
	b.DataDir, b.Env["CAST_AGENT_PATH"] = filepath.Join(b.Dir, ".cast"), b.Dir
	b.stopWithTest()
	b.Start()
	return b
}

// Freeze stops the process of a server started with [Options.Binary] where it stands, until thaw is called.
func (a *Agent) Freeze() (thaw func()) {
	process := a.process
	_ = process.Signal(syscall.SIGSTOP)
	thaw = func() { _ = process.Signal(syscall.SIGCONT) }
	a.T.Cleanup(thaw)
	return thaw
}
