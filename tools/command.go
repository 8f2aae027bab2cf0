package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/cast-runtime/cast/tools/sandbox"
)

const bashDescription = "Run a bash command in the workspace, and get its output. Each call is a new shell with no " +
	"input, and what it starts in the background ends with it. Keep scratch files in $TMPDIR, which lasts for the call."

const (
	commandTimeout = 2 * time.Minute
	maxTimeout     = time.Hour
	// A script reaches its shell in a variable, since every process of the machine can read arguments.
	scriptVariable = "CAST_COMMAND"
	runScript      = "export -n " + scriptVariable + `; eval -- "$` + scriptVariable + `"`
	// maxScript is what Linux allows that variable.
	maxScript = 128<<10 - len(scriptVariable+"=") - 1
)

type bashArguments struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitzero" jsonschema:"In seconds; 120 if not given"`
}

func bash(ctx context.Context, scope *Scope, a bashArguments) (Result, error) {
	seconds := min(max(a.Timeout, 0), int(maxTimeout.Seconds()))
	return scope.shell(ctx, a.Command, time.Duration(seconds)*time.Second)
}

func (s *Scope) shell(ctx context.Context, script string, timeout time.Duration) (Result, error) {
	if len(script) > maxScript || strings.ContainsRune(script, 0) {
		return Result{}, errors.New("a command must be under 128 KiB, with no NUL; write a file, and run that")
	}
	command := sandbox.Command{Args: []string{"bash", "-c", runScript}, Env: []string{scriptVariable + "=" + script}, Timeout: timeout}
	if len(s.Skills) > 0 {
		dir, err := s.Sandbox.AgentDir(ctx)
		if err != nil {
			return Result{}, err
		}
		command.Env = append(command.Env, "CAST_AGENT_DIR="+dir)
		for _, skill := range s.Skills {
			command.Read = append(command.Read, path.Join(dir, skill))
		}
	}
	return s.run(ctx, command, false)
}

// run gives the model a command's output, and how it ended if it failed. When quiet, standard error is shown
// only after a failure or in place of no output.
func (s *Scope) run(ctx context.Context, command sandbox.Command, quiet bool) (Result, error) {
	var output, diagnostics clip
	command.Stdout, command.Stderr = &output, &output
	if quiet {
		command.Stderr = &diagnostics
	}
	command.Timeout = cmp.Or(command.Timeout, commandTimeout)
	code, err := s.Sandbox.Run(ctx, command)
	text := output.text(s)
	ending := fmt.Sprintf("[Exit code %d.]", code)
	switch {
	case errors.Is(err, sandbox.ErrTimeout):
		ending = fmt.Sprintf("[Stopped: it was still running after %s.]", command.Timeout)
	case err != nil && ctx.Err() != nil:
		ending = "[Stopped before it finished, as the run was.]"
	case err != nil && text == "":
		return Result{}, err
	case err != nil: // a sandbox can fail after the command has had its say
		ending = "[Failed: " + explain(err) + ".]"
	case code == 0:
		return Result{Text: cmp.Or(text, diagnostics.text(s), "[No output.]")}, nil
	}
	return Result{Text: endLine(text) + endLine(diagnostics.text(s)) + ending, Failed: true}, nil
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// clip keeps both ends of a command's output, however much there is.
type clip struct {
	head, tail []byte
	gap        bool
}

const clipSize = 4 * MaxText

func (c *clip) Write(p []byte) (int, error) {
	n := min(len(p), clipSize-len(c.head))
	c.head, c.tail = append(c.head, p[:n]...), append(c.tail, p[n:]...)
	if len(c.tail) > 2*clipSize {
		c.tail, c.gap = append(c.tail[:0], c.tail[len(c.tail)-clipSize:]...), true
	}
	return len(p), nil
}

// text drops a margin on each side of the gap, where there could be half a secret that no mask would find.
func (c *clip) text(scope *Scope) string {
	if !c.gap {
		return string(c.head) + string(c.tail)
	}
	head, tail := scope.mask(string(c.head)), scope.mask(string(c.tail))
	return head[:max(0, len(head)-MaxText)] + "\n[Output cut.]\n" + tail[min(len(tail), MaxText):]
}
