// Package confine starts every child process of the runtime, so that none can reach the server's
// secrets or the agent's definition, and none outlives the server.
//
// A command is the child of a warden: this same binary, started again. The warden puts the command
// under Landlock and a seccomp filter, judges the system calls that neither can judge alone, and
// kills the whole tree when the command ends or the server goes away. A warden watches one command
// at a time and is then kept for the next, so a command does not pay for starting the binary.
package confine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/spec"
)

var (
	// ErrUnavailable is wrapped by Start's error on a system that cannot confine.
	ErrUnavailable = errors.New("commands cannot be confined on this system")
	// ErrTimeout is Wait's error for a command that ran past its Timeout.
	ErrTimeout = errors.New("the command ran out of time and was killed")
	// ErrKilled is Wait's error after Kill, or after the launcher's Close.
	ErrKilled = errors.New("the command was killed")
)

// Options configures a Launcher.
type Options struct {
	// Protected are the data folder and the agent's folder.
	Protected []string
	// Workspace is the folder that all sessions share, if there is one. Commands can put links in it,
	// so those are never followed in deciding what to open.
	Workspace string
	// Unconfined is the operator's explicit choice to run commands with the server's own rights. They
	// still get a clean environment, and are still killed with their tree.
	Unconfined bool
	// MaxABI, when above zero, makes Landlock act as on an older kernel.
	MaxABI int
	// Log may be nil.
	Log *slog.Logger
}

// Command is a process to start.
type Command struct {
	// Args is the program and its arguments. A bare name is looked up on the server's PATH, and a
	// relative path starts from Dir.
	Args []string
	// Function, when set, names a [Function] to run. Args are then only its arguments.
	Function string
	// Env has NAME=value entries, which are added to an allow-listed environment and win over it.
	Env []string
	// Dir is the working folder, by default the home. Naming it does not open it.
	Dir string
	// Home is a writable folder for HOME that outlasts the command, and is made if it is missing. By
	// default HOME is like TMPDIR: private, and removed when the command ends.
	Home string
	// Read and Write are folders that Cast itself chose, such as a workspace or a revision's export.
	// They may lie inside a protected folder, so nothing from the definition belongs here.
	Read, Write []string
	// Opened are the paths that the definition asks for. Any part that is protected stays closed.
	Opened spec.Paths
	// Network opens every address but those of the clouds' metadata services.
	Network bool
	// Blind hides every process's command line, by closing all of /proc/PID. Landlock cannot open that to
	// processes that do not exist yet, so the command's own are closed too.
	Blind bool
	// A nil stream is the null device, and an *os.File is handed over as it is. Stdout and Stderr may
	// be one writer, which then gets both in order.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout of zero means none.
	Timeout time.Duration
}

// Launcher starts commands. It is safe for concurrent use.
type Launcher struct {
	options Options
	host    func() *host
	wardens wardens
	warm    sync.Once
	closed  context.Context
	close   context.CancelFunc
}

// New makes a launcher. It does no work until the first command.
func New(options Options) *Launcher {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	l := &Launcher{options: options}
	l.closed, l.close = context.WithCancel(context.Background())
	l.host = sync.OnceValue(func() *host {
		if options.Unconfined {
			options.Log.Warn("commands run unconfined: they can read the server's secrets and change the agent")
		}
		return surveyHost(options)
	})
	return l
}

// Available returns nil if commands can be started, and otherwise says why not and what to do.
func (l *Launcher) Available() error {
	if l.options.Unconfined {
		return nil
	}
	if err := supported(); err != nil {
		return unavailable(err.Error())
	}
	return nil
}

func unavailable(reason string) error {
	return fmt.Errorf("%w (%s): set sandbox.provider to docker, or set CAST_UNCONFINED=true to run them with the server's own rights",
		ErrUnavailable, reason)
}

// Warm does in the background, and only once, the work that the first command would wait for.
func (l *Launcher) Warm() {
	l.warm.Do(func() {
		go func() {
			if l.Available() != nil {
				return
			}
			if w, err := l.wardens.spawn(); err == nil { // else the first command reports it
				l.host()
				l.wardens.rest(w)
			}
		}()
	})
}

// Start starts a command. It is killed, with all that it started, when ctx ends.
func (l *Launcher) Start(ctx context.Context, command Command) (*Process, error) {
	if err := errors.Join(ctx.Err(), l.Available()); err != nil {
		return nil, err
	}
	order, err := l.order(command)
	if err != nil {
		return nil, err
	}
	return l.start(ctx, command, order)
}

// Close kills every command and waits until they are gone.
func (l *Launcher) Close() error {
	l.close()
	l.wardens.close()
	return nil
}

// order works out all that a warden needs to know.
func (l *Launcher) order(c Command) (*order, error) {
	host := l.host()
	o := &order{
		Args: c.Args, Env: slices.Concat(host.env, c.Env), Dir: c.Dir, TempRoot: host.tempRoot,
		Network: c.Network, Metadata: host.metadata, Unconfined: l.options.Unconfined, MaxABI: l.options.MaxABI,
	}
	var err error
	if c.Function != "" {
		o.Args = slices.Concat([]string{"cast-function", functionFlag, c.Function}, c.Args)
	} else if o.Program, err = findProgram(c); err != nil {
		return nil, err
	}
	return o, host.grant(o, c)
}

func findProgram(c Command) (string, error) {
	if len(c.Args) == 0 {
		return "", errors.New("the command is empty")
	}
	name := c.Args[0]
	if !strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.Dir, name)
	}
	return filepath.Abs(name)
}
