// Package casttest runs a real server for tests, on a real database and a scripted model, and talks to
// it over HTTP.
package casttest

import (
	"context"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/server"
)

// The secrets that a test server is given.
const (
	AuthToken    = "test-auth-token-0123456789"
	AdminToken   = "test-admin-token-0123456789"
	MetricsToken = "test-metrics-token-0123456789"
	ModelKey     = "test-model-key-0123456789"
)

// Definition is the start of an agent.yaml whose model is the scripted one. Add lines to it.
const Definition = "name: tester\nbrain:\n  model: openrouter/test/model\n"

// Options describe a test server. All are optional.
type Options struct {
	// Config is added to [Definition] to make agent.yaml.
	Config string
	// Files go in the agent's folder, and replace the defaults. One that starts with #! can be run.
	Files map[string]string
	// Workspace's files go in a folder that all sessions share. Without any, each has its own.
	Workspace map[string]string
	Env       map[string]string
	// Script plays the model. The default says "Hello.".
	Script func(*fakemodel.Request) fakemodel.Reply
	// Binary runs the built cast-runtime as a process of its own, which can be killed.
	Binary bool
	// Clock replaces the system's, for a server that is not a Binary.
	Clock clock.Clock
	// Database is a DATABASE_URL. The default is the kind of database that [dbtest] chooses.
	Database string
}

// Agent is a server under test. As a client, it has the owner's chat token.
type Agent struct {
	Client
	// Admin is a client with every scope.
	Admin                   Client
	Model                   *fakemodel.Server
	Dir, DataDir, Workspace string
	// Env can be changed between a stop and a start.
	Env map[string]string

	binary  bool
	clock   clock.Clock
	output  lockedBuffer
	stop    func(kill bool)
	process *os.Process
}

// Start runs a server until the test ends.
func Start(t testing.TB, options Options) *Agent {
	t.Helper()
	a := Prepare(t, options)
	a.Start()
	return a
}

// Prepare makes the folders and the model, and does not start the server yet.
func Prepare(t testing.TB, options Options) *Agent {
	t.Helper()
	if options.Script == nil {
		options.Script = fakemodel.Say("Hello.")
	}
	a := &Agent{Client: Client{T: t, Token: AuthToken}, Dir: t.TempDir(), binary: options.Binary, clock: options.Clock}
	a.Model = fakemodel.Start(t, options.Script)
	a.DataDir = filepath.Join(a.Dir, ".cast")
	a.Env = map[string]string{
		"PATH": os.Getenv("PATH"), "CAST_AGENT_PATH": a.Dir, "CAST_DRAIN_TIMEOUT": "1ms",
		"AUTH_TOKEN": AuthToken, "ADMIN_TOKEN": AdminToken, "METRICS_TOKEN": MetricsToken,
		"OPENROUTER_API_KEY": ModelKey, "OPENROUTER_BASE_URL": a.Model.URL,
		"OLLAMA_BASE_URL":       a.Model.URL, // it needs no key, so a listing would ask the real one
		"CAST_MCP_REGISTRY_URL": a.Model.URL,
	}
	WriteFiles(t, a.Dir, map[string]string{"agent.yaml": Definition + options.Config, "instructions.md": "You are under test.\n"})
	WriteFiles(t, a.Dir, options.Files)
	if options.Workspace != nil {
		a.Workspace = t.TempDir()
		a.Env["CAST_WORKSPACE"] = a.Workspace
		WriteFiles(t, a.Workspace, options.Workspace)
	}
	if options.Database != "" {
		a.usePostgres(options.Database)
	} else if dbtest.OnPostgres() {
		a.usePostgres(dbtest.Common(t).NewURL(t))
	}
	maps.Copy(a.Env, options.Env)
	a.stopWithTest()
	return a
}

func (a *Agent) stopWithTest() {
	a.T.Cleanup(func() {
		a.Stop()
		if a.T.Failed() {
			a.T.Logf("the server's output:\n%s", a.Output())
		}
	})
}

// Start starts the server, on a new port, and fails the test if it does not come up.
func (a *Agent) Start() {
	a.T.Helper()
	if err := a.TryStart(); err != nil {
		a.T.Fatalf("start: %v", err)
	}
}

// TryStart is Start for a test that expects a refusal.
func (a *Agent) TryStart() (err error) {
	var environ []string
	for name, value := range a.Env {
		environ = append(environ, name+"="+value)
	}
	if a.binary {
		a.URL, err = a.startProcess(environ)
	} else {
		a.URL, err = a.startInProcess(environ)
	}
	a.Admin = a.As(AdminToken)
	return err
}

func (a *Agent) startInProcess(environ []string) (string, error) {
	config, err := server.ParseConfig(environ)
	if err != nil {
		return "", err
	}
	if a.clock != nil {
		config.Clock = a.clock
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended, greeted := make(chan error, 1), make(firstWrite, 1)
	go func() { ended <- server.Run(ctx, config, listener, &a.output, io.MultiWriter(&a.output, greeted)) }()
	select {
	case err := <-ended:
		cancel()
		return "", err
	case <-greeted:
	}
	a.stop = func(bool) {
		cancel()
		if err := <-ended; err != nil {
			a.T.Errorf("the server ended with: %v", err)
		}
	}
	return "http://" + listener.Addr().String(), nil
}

// Stop drains the server. Runs get a millisecond, unless the test sets CAST_DRAIN_TIMEOUT.
func (a *Agent) Stop() { a.end(false) }

// Kill is kill -9, for a server started with [Options.Binary].
func (a *Agent) Kill() { a.end(true) }

func (a *Agent) end(kill bool) {
	if stop := a.stop; stop != nil {
		a.stop = nil
		stop(kill)
	}
}

// Restart stops the server and starts another on the same folders.
func (a *Agent) Restart() {
	a.T.Helper()
	a.Stop()
	a.Start()
}

// Output is all that the server has printed.
func (a *Agent) Output() string {
	a.output.mu.Lock()
	defer a.output.mu.Unlock()
	return a.output.text.String()
}

// WriteFiles writes files under dir. One that starts with #! can be run.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// firstWrite passes on the first thing that is written to it.
type firstWrite chan string

func (f firstWrite) Write(p []byte) (int, error) {
	select {
	case f <- string(p):
	default:
	}
	return len(p), nil
}
