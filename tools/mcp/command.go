package mcp

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/tools/confine"
)

const (
	// exitTime is how long a server has to exit by itself once its input is closed.
	exitTime = 2 * time.Second
	// tailSize is how much of a server's error output is kept to explain its exit.
	tailSize = 2 << 10
)

// startCommand starts a server as a confined process, and talks to it over its standard files.
func (s *server) startCommand(c *connection) (transport.Interface, error) {
	command, err := s.command()
	if err != nil {
		return nil, err
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	answers, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer stdout.Close()
	stderr := &errorOutput{log: s.log}
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr
	process, err := s.options.Launcher.Start(context.WithoutCancel(c.alive), command)
	if err != nil {
		return nil, errors.Join(err, requests.Close(), answers.Close())
	}

	c.pid = process.PID()
	c.shutDown = sync.OnceValue(func() error {
		defer answers.Close()
		_ = requests.Close()
		defer time.AfterFunc(exitTime, process.Kill).Stop()
		code, err := process.Wait()
		if err != nil || code == 0 && !errors.Is(context.Cause(c.alive), errExited) {
			return nil //nolint:nilerr // it was told to go, so its exit explains nothing
		}
		return fmt.Errorf("it exited with code %d%s", code, stderr.tail())
	})
	return tap{newStdio(c, requests, answers, s.plan.callTime())}, nil
}

func (s *server) command() (confine.Command, error) {
	// Two servers' names can be the same once they are safe as a folder's.
	sum := sha256.Sum256([]byte(s.plan.Name))
	command := confine.Command{
		Args:    s.plan.Command.Args,
		Home:    filepath.Join(s.options.HomeDir, fmt.Sprintf("%s-%x", sanitize(s.plan.Name), sum[:4])),
		Opened:  s.plan.Command.Paths,
		Network: s.plan.network,
	}
	for name, value := range s.plan.Command.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	if s.plan.files != "" && s.export == "" {
		dir, remove, err := s.plan.export()
		if err != nil {
			return command, fmt.Errorf("copy its files: %w", err)
		}
		s.export, s.removeExport = dir, remove
	}
	command.Dir, command.Read = s.export, []string{s.export}
	return command, nil
}

// errorOutput logs a server's error output by whole lines, in which secrets can be masked, and keeps
// the last few.
type errorOutput struct {
	log           *slog.Logger
	last, partial []byte
}

func (e *errorOutput) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(e.partial) <= tailSize {
			e.partial = append(e.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			e.endLine()
		}
	}
	return len(p), nil
}

func (e *errorOutput) endLine() {
	line := bytes.TrimRight(e.partial, "\r\n")
	if e.partial = nil; len(line) > tailSize {
		line = append(line[:bytes.LastIndexByte(line[:tailSize/2], ' ')+1], "…"...) // never half a secret
	}
	if len(line) == 0 {
		return
	}
	e.log.Debug("an MCP server wrote", "text", string(line))
	for e.last = append(append(e.last, line...), '\n'); len(e.last) > tailSize+1; {
		_, e.last, _ = bytes.Cut(e.last, []byte("\n"))
	}
}

// tail may be called once the process is done.
func (e *errorOutput) tail() string {
	if e.endLine(); len(e.last) == 0 {
		return ""
	}
	return ": " + string(bytes.TrimSpace(e.last))
}
