package casttest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cast-runtime/cast/server"
)

// Main runs a package's tests. Every package that starts a server calls it from TestMain.
func Main(m *testing.M) {
	server.ServeAsChild()
	os.Exit(m.Run())
}

var built sync.Map // program name -> func() (string, error)

// Program returns the path of one of the module's commands, built from the source as it is now. All test
// packages share the file, which Go links again only when the source has changed.
func Program(t testing.TB, name string) string {
	t.Helper()
	build, _ := built.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		module, err := exec.Command("go", "env", "GOMOD").Output()
		if err != nil {
			return "", err
		}
		dir := filepath.Join(filepath.Dir(string(module)), "bin", "test")
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
		lock, err := os.Open(dir)
		if err != nil {
			return "", err
		}
		defer lock.Close()
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
			return "", err
		}
		path := filepath.Join(dir, name)
		run := testRun()
		if last, _ := os.ReadFile(path + ".run"); run != "" && string(last) == run {
			return path, nil
		}
		output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/cast-runtime/cast/cmd/"+name).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
		return path, os.WriteFile(path+".run", []byte(run), 0o644)
	}))
	path, err := build.(func() (string, error))()
	if err != nil {
		t.Fatalf("build %s: %v", name, err)
	}
	return path
}

// testRun names the call of go test that this package is part of, by its temporary folder, or is empty. Finding
// a program up to date takes Go over a second, so only the first package of a run asks.
func testRun() string {
	if work := filepath.Dir(filepath.Dir(os.Args[0])); strings.HasPrefix(filepath.Base(work), "go-build") {
		return work
	}
	return ""
}

var greetingURL = regexp.MustCompile(`http://[0-9.]+:[0-9]+`)

func (a *Agent) startProcess(environ []string) (string, error) {
	greeted := make(firstWrite, 1)
	cmd := exec.Command(Program(a.T, "cast-runtime"))
	cmd.Env = append([]string{"PORT=0"}, environ...)
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&a.output, greeted), &a.output
	if err := cmd.Start(); err != nil {
		return "", err
	}
	a.process = cmd.Process
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		return "", fmt.Errorf("%w: %s", err, a.Output())
	case greeting := <-greeted:
		a.stop = func(kill bool) {
			signal := map[bool]os.Signal{false: syscall.SIGTERM, true: syscall.SIGKILL}[kill]
			_ = cmd.Process.Signal(signal)
			if err := <-ended; err != nil && !kill {
				a.T.Errorf("the server ended with: %v", err)
			}
		}
		return greetingURL.FindString(greeting), nil
	}
}
