package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools/confine"
)

// ErrTimeout is the error of a command that ran past its Timeout.
var ErrTimeout = confine.ErrTimeout

// Command is a program to run. It can use the workspace, which it finds in $CAST_WORKSPACE.
type Command struct {
	Args []string
	// Function, in place of Args, names code of the server's own binary. It runs confined on the server,
	// whatever the provider.
	Function string
	// Env has NAME=value entries.
	Env []string
	// Dir is the working folder, if that is not the workspace.
	Dir string
	// Read lists the parts of [Sandbox.AgentDir] that the command can read.
	Read []string
	// Opened are further folders of the server's machine.
	Opened spec.Paths
	// Apart gives the command an empty home of its own. One that is trusted with a secret must not run
	// the start-up files that the model can leave in the session's home.
	Apart bool

	Stdin []byte
	// Stdout and Stderr get the output as it comes, and may be one writer.
	Stdout, Stderr io.Writer
	Timeout        time.Duration
}

func (l *local) AgentDir(context.Context) (string, error) { return l.Export() }

func (l *local) Run(ctx context.Context, c Command) (int, error) {
	if err := l.makeDir(); err != nil {
		return 0, err
	}
	command := confine.Command{
		Args: c.Args, Function: c.Function,
		Env:  append([]string{"CAST_WORKSPACE=" + l.Dir}, c.Env...),
		Dir:  cmp.Or(c.Dir, l.Dir),
		Read: c.Read, Write: []string{l.Dir},
		Opened: spec.Paths{
			Read:  slices.Concat(l.Opened.Read, c.Opened.Read),
			Write: slices.Concat(l.Opened.Write, c.Opened.Write),
		},
		Network: l.Network,
		Stdout:  c.Stdout, Stderr: c.Stderr, Timeout: c.Timeout,
	}
	if !c.Apart {
		command.Home, command.Blind = l.Home, l.Blind
	}
	if c.Stdin != nil {
		command.Stdin = bytes.NewReader(c.Stdin)
	}
	process, err := l.Launcher.Start(ctx, command)
	if err != nil {
		return 0, err
	}
	return process.Wait()
}
