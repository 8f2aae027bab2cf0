package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cast-runtime/cast/internal/address"
	"github.com/cast-runtime/cast/internal/clock"
)

const (
	program = "cast-runtime"
	// A log of more than maxLog is cut to its last keptLog bytes before the next server starts.
	maxLog, keptLog = 4 << 20, 1 << 20
)

type child struct {
	pid   int
	ended chan struct{}
	err   error // once ended
}

// LogFile holds the log of the servers that commands have started.
func (a Agent) LogFile() string { return filepath.Join(a.DataDir, "server.log") }

// Serve starts a full server with further settings, such as PORT=8080, unless one runs already. It stops
// when the result is closed. While other commands have a passive one, whose work a stop would cut short, it
// waits, and calls waiting to say so.
func (a Agent) Serve(ctx context.Context, waiting func(), settings ...string) (*Runtime, error) {
	for {
		r, err := a.open(ctx, append(settings, "CAST_PASSIVE=false"))
		if err != nil || !r.Passive {
			return r, err
		}
		if err := r.Close(); err != nil {
			return nil, err
		}
		waiting()
		for now := r.Server; err == nil && now.Passive; now, err = address.Read(a.DataDir) {
			if !clock.Pause(ctx, slowestPoll) {
				return nil, ctx.Err()
			}
		}
	}
}

// Started reports whether this process started the server.
func (r *Runtime) Started() bool { return r.child != nil }

// Wait returns when the server that this process started has ended, or ctx has.
func (r *Runtime) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-r.child.ended:
		if r.child.err != nil {
			return fmt.Errorf("the server ended (%w): its log is %s", r.child.err, r.agent.LogFile())
		}
		return nil
	}
}

// start returns once the server is ready, which it shows by writing its greeting.
func (a Agent) start(ctx context.Context, settings []string) (*child, error) {
	cmd, err := a.command(settings)
	if err != nil {
		return nil, err
	}
	log, begin, err := a.openLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	greeted := make(greeting, 1)
	cmd.Stdout, cmd.Stderr = greeted, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{pid: cmd.Process.Pid, ended: make(chan struct{})}
	go func() {
		c.err = cmd.Wait()
		close(c.ended)
	}()
	select {
	case <-greeted:
		return c, nil
	case <-ctx.Done():
		_ = cmd.Process.Signal(syscall.SIGTERM)
		return nil, ctx.Err()
	case <-c.ended:
		if _, err := address.Read(a.DataDir); err == nil {
			return nil, nil // one that was started by hand got there first
		}
		return nil, whyItEnded(io.NewSectionReader(log, begin, maxLog), cmd.ProcessState)
	}
}

func (a Agent) command(settings []string) (*exec.Cmd, error) {
	path, err := findProgram()
	if err != nil {
		return nil, err
	}
	environ, err := a.Environ()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path)
	// A local agent's data is in its folder. A DATABASE_URL in the shell is most likely another program's.
	cmd.Env = slices.Concat(environ, settings, []string{
		"CAST_ATTENDED=true", "CAST_AGENT_PATH=" + a.Dir, "CAST_DATA_PATH=" + a.DataDir, "DATABASE_URL=", "CAST_SHARED_PATH=",
	})
	// Ctrl-C must reach only the command, which may have a run to cancel first.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

func findProgram() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if path, missing := exec.LookPath(filepath.Join(filepath.Dir(self), program)); err == nil && missing == nil {
		return path, nil
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside cast nor on PATH: install both programs, or give --url", program)
	}
	return path, nil
}

// openLog also returns where this server's lines will begin.
func (a Agent) openLog() (log *os.File, end int64, err error) {
	if log, err = os.OpenFile(a.LogFile(), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600); err != nil {
		return nil, 0, err
	}
	if end, err = log.Seek(0, io.SeekEnd); err == nil && end > maxLog {
		end, err = trim(log, end)
	}
	if err != nil {
		return nil, 0, errors.Join(err, log.Close())
	}
	return log, end, nil
}

// trim keeps the log's last lines, which say how the last server ended, and returns its new size.
func trim(log *os.File, size int64) (int64, error) {
	tail := make([]byte, keptLog)
	if _, err := log.ReadAt(tail, size-keptLog); err != nil {
		return 0, err
	}
	if err := log.Truncate(0); err != nil {
		return 0, err
	}
	_, lines, _ := bytes.Cut(tail, []byte("\n"))
	n, err := log.Write(lines)
	return int64(n), err
}

// whyItEnded returns the server's last words, which follow its name.
func whyItEnded(log io.Reader, exit *os.ProcessState) error {
	written, _ := io.ReadAll(log) // the exit status is still worth telling
	if _, reason, found := strings.Cut("\n"+string(written), "\n"+program+": "); found {
		return errors.New(strings.TrimSpace(reason))
	}
	return fmt.Errorf("%s ended before it was ready (%s)\n%.2000s", program, exit, written)
}

// greeting signals the first write.
type greeting chan struct{}

func (g greeting) Write(p []byte) (int, error) {
	select {
	case g <- struct{}{}:
	default:
	}
	return len(p), nil
}
