package main

import (
	"bufio"
	"context"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/cast-runtime/cast/bench/proc"
	ct "github.com/cast-runtime/cast/internal/casttest"
)

// server is the built cast-runtime, serving a world. As a client, it has every scope.
type server struct {
	ct.Client
	t     *scope
	world *world
	pid   int
}

var address = regexp.MustCompile(`http://[0-9.]+:[0-9]+`)

// serve starts a server, which lasts as long as the scope.
func (w *world) serve(t *scope) *server {
	cmd := exec.Command(built(t, "cast-runtime"))
	cmd.Env = []string{"PORT=0"}
	for name, value := range w.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var log strings.Builder
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	t.check(err)
	t.check(cmd.Start())
	transport := &http.Transport{}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil || t.Failed() {
			t.Errorf("the server ended with %v, and had logged:\n%.4000s", cmd.ProcessState, &log)
		}
	})
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if url := address.FindString(lines.Text()); url != "" {
			return &server{ct.Client{T: t, URL: url, Token: ct.AdminToken, Transport: transport}, t, w, cmd.Process.Pid}
		}
	}
	t.Fatal("the server did not start")
	return nil
}

// built is the path of something in the folder of programs.
func built(t *scope, name string) string {
	path, err := filepath.Abs(filepath.Join(*bin, name))
	t.check(err)
	return path
}

// costOf times act, and looks at the server's memory every 2 ms meanwhile. The kernel's own peak would count the
// program's pages, which the server drops a moment after its start.
func (s *server) costOf(act func()) (c cost) {
	s.awaitRest()
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	peak := make(chan float64, 1)
	go func() {
		var most float64
		for tick := time.Tick(2 * time.Millisecond); ctx.Err() == nil; most = max(most, s.ownMiB()) {
			<-tick
		}
		peak <- most
	}()
	cpu, began := proc.CPU(s.pid), time.Now()
	act()
	c.wall, c.cpu = time.Since(began), proc.CPU(s.pid)-cpu
	stop()
	c.peakMiB = max(<-peak, s.ownMiB())
	return c
}

// ownMiB is the server's resident memory, less what files back.
func (s *server) ownMiB() float64 { return proc.MiB(s.pid, "RssAnon") }

// awaitRest lets the server finish what it does in the background after a start.
func (s *server) awaitRest() {
	for last := time.Duration(0); proc.CPU(s.pid)-last > 100*time.Microsecond; time.Sleep(5 * time.Millisecond) {
		last = proc.CPU(s.pid)
	}
}
