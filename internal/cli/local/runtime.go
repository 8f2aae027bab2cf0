// Package local reaches the server of an agent on this machine, and starts one when there is none.
package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cast-runtime/cast/internal/address"
	"github.com/cast-runtime/cast/internal/clock"
)

const (
	// patience bounds each wait for another process: it covers a server's drain.
	patience    = 30 * time.Second
	slowestPoll = 50 * time.Millisecond
)

// Agent is an agent's place on this machine.
type Agent struct {
	Dir, DataDir string
	// Environ returns the environment of a server for it. It is called only to start one.
	Environ func() ([]string, error)
}

// Runtime is a server in use. One that a command started lives until the last command has closed it or died.
type Runtime struct {
	address.Server
	agent     Agent
	lease     *os.File
	transport *http.Transport
	child     *child // if this process started it
}

// Open joins the agent's server, or else starts a passive one.
func (a Agent) Open(ctx context.Context) (*Runtime, error) {
	return a.open(ctx, []string{"CAST_PASSIVE=true", "CAST_HOST=127.0.0.1", "PORT=0", "CAST_PUBLIC_URL=", "CAST_LOG_LEVEL=warn", "CAST_DRAIN_TIMEOUT=1s"})
}

func (a Agent) open(ctx context.Context, settings []string) (r *Runtime, err error) {
	turn, err := a.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	r = &Runtime{agent: a}
	r.transport = &http.Transport{DialContext: r.dial, DisableCompression: true}
	if r.lease, err = lock(ctx, address.LeaseFile(a.DataDir), syscall.LOCK_SH); err != nil {
		return nil, err
	}
	if r.Server, err = address.Read(a.DataDir); errors.Is(err, address.ErrStopped) {
		if r.child, err = a.start(ctx, settings); err == nil {
			r.Server, err = address.Read(a.DataDir)
		}
	}
	if err != nil {
		_ = r.lease.Close()
		return nil, err
	}
	return r, nil
}

// RoundTrip sends a request to whichever server has the folder now, so a client outlives a restart on another port.
func (r *Runtime) RoundTrip(request *http.Request) (*http.Response, error) {
	server, err := address.Read(r.agent.DataDir)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: err}
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+server.Token)
	return r.transport.RoundTrip(request)
}

// Transport reaches the server as [Runtime.RoundTrip] does, but leaves a request's own token in it.
func (r *Runtime) Transport() http.RoundTripper { return r.transport }

func (r *Runtime) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	server, err := address.Read(r.agent.DataDir)
	if err != nil {
		return nil, err
	}
	return server.Dial(ctx)
}

// Close lets go of the server. The last user of a passive one stops it and waits, so that the folder is free.
func (r *Runtime) Close() error {
	r.transport.CloseIdleConnections()
	defer r.lease.Close()
	server, err := address.Read(r.agent.DataDir)
	own := r.child != nil && r.child.pid == server.PID
	if err == nil && (server.Passive && r.isLast() || !server.Passive && own) {
		return r.agent.stop(context.Background(), server)
	}
	return nil
}

// isLast reports whether no other command holds the lease. Asking lets go of it for an instant, in which
// the server may take it, as it does to stop.
func (r *Runtime) isLast() bool {
	fd := int(r.lease.Fd())
	return syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) == nil || syscall.Flock(fd, syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// Stop asks the agent's server to drain, and waits until it has let go of the folder. If there is none it
// returns [address.ErrStopped].
func (a Agent) Stop(ctx context.Context) error {
	server, err := address.Read(a.DataDir)
	if err != nil {
		return err
	}
	return a.stop(ctx, server)
}

func (a Agent) stop(ctx context.Context, server address.Server) error {
	if server.PID == 0 {
		return fmt.Errorf("the server of %s runs in another container: stop it there", a.Dir)
	}
	if err := syscall.Kill(server.PID, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("stop process %d: %w", server.PID, err)
	}
	return await(ctx, fmt.Sprintf("process %d to stop", server.PID), func() (bool, error) {
		now, err := address.Read(a.DataDir)
		return err != nil || now.PID != server.PID, nil
	})
}

// WhileStopped calls change, such as a move of the folder, while no command can start the agent's server.
func (a Agent) WhileStopped(ctx context.Context, change func() error) error {
	turn, err := a.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Close()
	if _, err := address.Read(a.DataDir); err == nil {
		return fmt.Errorf("the agent is running. First: cast stop %s", filepath.Base(a.Dir))
	}
	return change()
}

// takeTurn makes commands look for a server, and start one, one at a time.
func (a Agent) takeTurn(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(a.DataDir, 0o700); err != nil {
		return nil, err
	}
	return lock(ctx, filepath.Join(a.DataDir, "starting"), syscall.LOCK_EX)
}

func lock(ctx context.Context, path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = await(ctx, "another process to unlock "+path, func() (bool, error) {
		err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// await polls, since a wait for a lock cannot be interrupted. It asks often at first: most waits are short.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	for start := time.Now(); time.Since(start) < patience; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !clock.Pause(ctx, min(time.Millisecond+time.Since(start)/10, slowestPoll)) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("waited %s in vain for %s", patience, what)
}
