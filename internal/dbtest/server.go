package dbtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/internal/prereq"
)

// Server is a real PostgreSQL on loopback, with its data in a temporary folder.
type Server struct {
	bin, dir, port string
	// owner runs it, if the test is root, which PostgreSQL refuses to be.
	owner *syscall.Credential
	// alive is a pipe to a shell, which stops the server and removes its folder when the pipe closes, as it
	// does however the test process ends.
	alive   io.Closer
	janitor *exec.Cmd
}

var errNotInstalled = errors.New("PostgreSQL is not installed: apt-get install postgresql")

var common = sync.OnceValues(func() (*Server, error) { return launch("off") })

// Common returns the server that all the tests of a package share. It does not wait for the disk.
func Common(t testing.TB) *Server {
	t.Helper()
	s, err := common()
	check(t, err)
	return s
}

// Start runs a durable server for one test, which may stop it.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := launch("on")
	check(t, err)
	t.Cleanup(s.remove)
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) {
		prereq.Missing(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
}

func launch(fsync string) (_ *Server, err error) {
	s := &Server{}
	if s.bin, err = programs(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "cast-postgres-"); err != nil {
		return nil, err
	}
	if err := errors.Join(s.findOwner(), s.findPort()); err != nil {
		return nil, err
	}
	// It does without the PATH, which a test may have changed.
	s.janitor = s.command("/bin/sh", "-c", `read -r _; "$0" -D "$1" -m immediate stop; command -p rm -rf "$1"`, filepath.Join(s.bin, "pg_ctl"), s.dir)
	s.janitor.SysProcAttr.Setpgid = true // so that it outlives a ^C
	if s.alive, err = s.janitor.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.janitor.Start(); err != nil {
		return nil, err
	}
	err = s.run("initdb", "--username=cast", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, "postgresql.auto.conf"), fmt.Appendf(nil, `port = %s
			listen_addresses = '127.0.0.1'
			unix_socket_directories = ''
			max_connections = 500
			shared_preload_libraries = 'pg_stat_statements'
			fsync = %s`, s.port, fsync), 0o600)
	}
	if err == nil {
		err = s.Resume()
	}
	if err != nil {
		s.remove()
	}
	return s, err
}

// programs finds the server's, which Debian keeps off the PATH.
func programs() (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); found != nil {
		return filepath.Dir(found[len(found)-1]), nil
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		return "", errNotInstalled
	}
	return filepath.Dir(path), nil
}

func (s *Server) findOwner() error {
	if os.Getuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid) // both are numbers on Unix
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

func (s *Server) findPort() error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.port = strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	return free.Close()
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *Server) run(program string, args ...string) error {
	if output, err := s.command(filepath.Join(s.bin, program), append([]string{"-D", s.dir}, args...)...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}

// Crash stops the server with no warning to its clients and no checkpoint.
func (s *Server) Crash() error { return s.run("pg_ctl", "-m", "immediate", "stop") }

// Resume starts a server that has stopped, on the same port.
func (s *Server) Resume() error { return s.run("pg_ctl", "-l", filepath.Join(s.dir, "log"), "start") }

// Demote restarts the server as a standby, as a failover does to the old primary.
func (s *Server) Demote() error {
	return cmp.Or(s.Crash(), os.WriteFile(filepath.Join(s.dir, "standby.signal"), nil, 0o644), s.Resume()) //nolint:gosec // its owner must read it
}

func (s *Server) remove() {
	_ = s.alive.Close()
	_ = s.janitor.Wait() // it has nothing to stop after a crash
}

func (s *Server) url() string {
	return "postgres://cast:test-database-password@127.0.0.1:" + s.port + "/postgres?sslmode=disable"
}

// NewURL returns the address of an empty schema, as DATABASE_URL takes it.
func (s *Server) NewURL(t testing.TB) string {
	t.Helper()
	schema := "agent_" + strings.ReplaceAll(ids.New(), "-", "")
	Exec(t, s.url(), "CREATE SCHEMA "+schema)
	return s.url() + "&search_path=" + schema
}

// Exec runs a statement over a connection of its own. If it gives a row, that is read into values.
func Exec(t testing.TB, url, statement string, values ...any) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	check(t, err)
	defer conn.Close(ctx)
	if err := conn.QueryRow(ctx, statement).Scan(values...); !errors.Is(err, pgx.ErrNoRows) {
		check(t, err)
	}
}
