package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"
)

//go:embed machine.sh
var machineScript string

// The exit codes that machine.sh gives a meaning.
const (
	exitGone     = 113
	exitTooLarge = 114
)

// scriptError is a failure of machine.sh on a machine that still answers.
type scriptError struct{ said string }

func (e *scriptError) Error() string { return "the sandbox failed: " + e.said }

func (m *mirror) exec(ctx context.Context, stdout, stderr io.Writer, args ...string) (int, error) {
	return m.Exec(ctx, append([]string{"bash", "-c", machineScript, "cast"}, args...), stdout, stderr)
}

// callTimeout is far more than packing the largest workspace takes.
const callTimeout = 10 * time.Minute

// call runs a function of machine.sh, and returns what it printed.
func (m *mirror) call(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var stdout, stderr opening
	code, err := m.exec(ctx, &stdout, &stderr, args...)
	switch {
	case err != nil:
		return "", err
	case code == exitGone:
		return "", ErrGone
	case code == exitTooLarge:
		return "", errWorkspaceFull
	case code != 0:
		return "", &scriptError{cmp.Or(stderr.String(), stdout.String(), "exit code "+strconv.Itoa(code))}
	}
	return stdout.String(), nil
}

// opening keeps the start of what is written to it.
type opening struct{ kept []byte }

func (o *opening) Write(p []byte) (int, error) {
	o.kept = append(o.kept, p[:min(len(p), 1024-len(o.kept))]...)
	return len(p), nil
}

func (o *opening) String() string { return strings.ToValidUTF8(string(bytes.TrimSpace(o.kept)), "") }

// maxInline is the longest script that is sent as an argument.
const maxInline = 16 << 10

// run runs a command. Closing a provider's stream does not end what it carries, so that takes a second call.
func (m *mirror) run(ctx context.Context, c Command) (int, error) {
	job, script := rand.Text(), m.scriptOf(c)
	if c.Apart || len(script) > maxInline { // a provider may log arguments, and these may hold secrets
		parts := &partWriter{ctx: ctx, put: m.upload(ctx, job)}
		_, err := io.WriteString(parts, script)
		if err = cmp.Or(err, parts.flush()); err != nil {
			return 0, err
		}
		script = ""
	}
	limit := 0
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, ErrTimeout)
		defer cancel()
		limit = int((c.Timeout + grace).Seconds())
	}
	code, err := m.exec(ctx, cmp.Or(c.Stdout, io.Discard), cmp.Or(c.Stderr, io.Discard), "run", job, strconv.Itoa(limit), script)
	if err == nil || errors.Is(err, ErrGone) {
		return code, err
	}
	err = cmp.Or(context.Cause(ctx), err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if _, failed := m.call(ctx, "stop", ".cast/"+job); failed != nil {
		return 0, fmt.Errorf("%w, as it could not be told to stop the command (%s)", ErrGone, explain(failed))
	}
	return 0, err
}

func (m *mirror) scriptOf(c Command) string {
	work := path.Join(m.root, workFolder)
	script := "cd " + quote(cmp.Or(c.Dir, work)) + " || exit\nexport " + quote(append([]string{"CAST_WORKSPACE=" + work}, c.Env...)...) + "\n"
	if c.Apart {
		script += `export HOME="$TMPDIR"` + "\n"
	}
	if c.Stdout == c.Stderr { // one stream keeps their order
		script += "exec 2>&1\n"
	}
	if c.Stdin != nil {
		script += "printf %s " + quote(string(c.Stdin)) + " | "
	}
	return script + "exec -- " + quote(c.Args...)
}

// quote writes words so that a shell takes each as it is.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
