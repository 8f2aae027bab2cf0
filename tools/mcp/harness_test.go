package mcp_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/prereq"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/confine"
	"github.com/cast-runtime/cast/tools/mcp"
)

func TestMain(m *testing.M) { casttest.Main(m) }

// host is a pool with what it needs, and secrets that a test can change.
type host struct {
	*mcp.Pool
	t       testing.TB
	options mcp.Options
	data    string
	secrets sync.Map
}

func newHost(t testing.TB) *host {
	h := &host{t: t, data: t.TempDir()}
	database, err := db.Open(h.data)
	if err != nil {
		t.Fatal(err)
	}
	launcher, masker := confine.New(confine.Options{Protected: []string{h.data}}), &secrets.Masker{}
	h.options = mcp.Options{
		Launcher: launcher, DB: database, HomeDir: filepath.Join(h.data, "mcp"), Masker: masker,
		Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		Resolve: func(name string) (string, error) {
			value, found := h.secrets.Load(name)
			if !found {
				return "", fmt.Errorf("no secret is named %s", name)
			}
			masker.Add(value.(string))
			return value.(string), nil
		},
	}
	h.Pool = mcp.NewPool(h.options)
	t.Cleanup(func() {
		h.Close()
		launcher.Close()
		database.Close()
	})
	if err := launcher.Available(); err != nil {
		prereq.Missing(t, err.Error())
	}
	return h
}

// restart is what a restart of Cast does to the pool.
func (h *host) restart() {
	h.Close()
	h.Pool = mcp.NewPool(h.options)
}

type set struct {
	*mcp.Set
	t testing.TB
}

func (h *host) acquire(servers ...spec.MCPServer) set {
	return set{h.Acquire(mcp.Revision{Servers: servers, Reserved: []string{"bash"}}), h.t}
}

func command(name string, args ...string) spec.MCPServer {
	return spec.MCPServer{Name: name, Command: &spec.Command{Args: args}}
}

func (s set) list() ([]*tools.Tool, uint64) {
	s.t.Helper()
	all, generation, err := s.Tools(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	return all, generation
}

func (s set) names() []string {
	s.t.Helper()
	all, _ := s.list()
	names := []string{}
	for _, tool := range all {
		names = append(names, tool.Name)
	}
	return names
}

func (s set) tool(name string) *tools.Tool {
	s.t.Helper()
	all, _ := s.list()
	i := slices.IndexFunc(all, func(tool *tools.Tool) bool { return tool.Name == name })
	if i < 0 {
		s.t.Fatalf("no tool %s among %v; status %+v", name, s.names(), s.Status())
	}
	return all[i]
}

func (s set) call(name, arguments string) tools.Result {
	s.t.Helper()
	return s.tool(name).Call(s.t.Context(), &tools.Scope{}, []byte(arguments))
}

// status is that of the first server, once it has tried to start.
func (s set) status() mcp.Status {
	s.t.Helper()
	s.list()
	return s.Status()[0]
}
