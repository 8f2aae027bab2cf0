//go:build linux

package confine_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/prereq"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools/confine"
)

func TestMain(m *testing.M) { casttest.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needConfinement(t testing.TB) {
	if err := confine.New(confine.Options{}).Available(); err != nil {
		prereq.Missing(t, err.Error())
	}
}

func launcher(t testing.TB, options confine.Options) *confine.Launcher {
	needConfinement(t)
	l := confine.New(options)
	t.Cleanup(func() { l.Close() })
	return l
}

func shell(dir, script string) confine.Command {
	return confine.Command{Args: []string{"bash", "-c", script}, Dir: dir, Write: []string{dir}}
}

func run(t testing.TB, l *confine.Launcher, command confine.Command) (output string, code int) {
	t.Helper()
	var both bytes.Buffer
	command.Stdout, command.Stderr = &both, &both
	process, err := l.Start(t.Context(), command)
	if err == nil {
		code, err = process.Wait()
	}
	if err != nil {
		t.Error(err)
	}
	return both.String(), code
}

// scatter leaves processes in its own group, in a session of their own, and orphaned.
const scatter = `sleep 60 & echo $! > ids; setsid sleep 60 & echo $! >> ids; (setsid sleep 60 & echo $! >> ids); mv ids pids
`

func scattered(t *testing.T, dir string) (pids []int) {
	var list []byte
	casttest.Eventually(t, "the processes have started", func() bool {
		list, _ = os.ReadFile(filepath.Join(dir, "pids"))
		return list != nil
	})
	for field := range strings.FieldsSeq(string(list)) {
		pid, err := strconv.Atoi(field)
		must(t, err)
		pids = append(pids, pid)
	}
	return pids
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestTheWholeTreeEnds(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		timeout time.Duration
		end     func(*confine.Launcher, *confine.Process, context.CancelFunc)
		want    error
	}{
		"exit":    {},
		"timeout": {script: "wait", timeout: 2 * time.Second, want: confine.ErrTimeout},
		"kill":    {script: "wait", end: func(_ *confine.Launcher, p *confine.Process, _ context.CancelFunc) { p.Kill() }, want: confine.ErrKilled},
		"close":   {script: "wait", end: func(l *confine.Launcher, _ *confine.Process, _ context.CancelFunc) { l.Close() }, want: confine.ErrKilled},
		"cancel":  {script: "wait", end: func(_ *confine.Launcher, _ *confine.Process, cancel context.CancelFunc) { cancel() }, want: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, dir := launcher(t, confine.Options{}), t.TempDir()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			command := shell(dir, scatter+c.script)
			command.Timeout, command.Stdout = c.timeout, new(bytes.Buffer)
			process, err := l.Start(ctx, command)
			must(t, err)
			pids := scattered(t, dir)
			if c.end != nil {
				c.end(l, process, cancel)
			}
			if _, err := process.Wait(); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			if len(pids) != 3 || slices.ContainsFunc(pids, alive) {
				t.Errorf("some of %v live on", pids)
			}
		})
	}
}

func TestStreamsAndCodes(t *testing.T) {
	t.Parallel()
	l, dir := launcher(t, confine.Options{}), t.TempDir()
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			input := strings.Repeat(strconv.Itoa(i), 100_000)
			command := shell(dir, `cat; echo "$A" >&2; exit $A`)
			command.Stdin, command.Env = strings.NewReader(input), []string{"A=wrong", "A=" + strconv.Itoa(i)}
			if output, code := run(t, l, command); output != input+strconv.Itoa(i)+"\n" || code != i {
				t.Errorf("command %d gave %d bytes and code %d", i, len(output), code)
			}
		})
	}
	all.Wait()
	if _, code := run(t, l, shell(dir, "kill -TERM $$")); code != 128+int(syscall.SIGTERM) {
		t.Errorf("a signal gave code %d", code)
	}
	for _, args := range [][]string{nil, {"no-such-program"}, {"./missing"}, {"/dev/null"}} {
		if _, err := l.Start(t.Context(), confine.Command{Args: args, Dir: dir}); err == nil || errors.Is(err, confine.ErrUnavailable) {
			t.Errorf("starting %q gave %v", args, err)
		}
	}
}

func TestADeadWardenIsReplaced(t *testing.T) {
	t.Parallel()
	l, dir := launcher(t, confine.Options{}), t.TempDir()
	for range 3 {
		output, _ := run(t, l, shell(dir, "echo -n $PPID"))
		warden, err := strconv.Atoi(output)
		must(t, err)
		must(t, syscall.Kill(warden, syscall.SIGKILL))
		casttest.Eventually(t, "the warden is gone", func() bool { return !alive(warden) })
	}
}

func TestNothingOpensAProtectedFolder(t *testing.T) {
	root := t.TempDir()
	casttest.WriteFiles(t, root, map[string]string{
		"apps/agent/agent.yaml": "secret", "apps/agent/bin/own": "#!/bin/sh", "apps/tool": "#!/bin/sh\necho ran", "apps/notes/a": "", "links/spare/a": "",
	})
	must(t, os.Symlink(root+"/apps/agent", root+"/links/current"))
	t.Setenv("PATH", root+"/apps:"+root+"/apps/agent/bin:.:"+os.Getenv("PATH"))
	l := launcher(t, confine.Options{Protected: []string{root + "/links/current"}})
	command := shell(t.TempDir(), `cd `+root+`; exec 2>/dev/null; tool; touch apps/notes/b links/spare/b && echo wrote
		cat apps/agent/agent.yaml apps/agent/bin/own; chmod +x apps/agent/agent.yaml && echo changed
		mv apps moved && echo moved; rm links/current && echo unlinked`)
	command.Opened = spec.Paths{Read: []string{root + "/apps/agent/bin"}, Write: []string{root, root + "/links/current"}}
	if output, _ := run(t, l, command); output != "ran\nwrote\n" {
		t.Errorf("got %q", output)
	}
	if _, err := l.Start(t.Context(), shell(root, "true")); err == nil {
		t.Error("a workspace that holds the agent was accepted")
	}
}

func TestAPlantedLinkOpensNothing(t *testing.T) {
	private, workspace, outbox := t.TempDir(), t.TempDir(), t.TempDir()
	casttest.WriteFiles(t, private, map[string]string{"key": "secret"})
	for _, link := range []string{workspace + "/bin", workspace + "/docs", outbox + "/sent"} {
		must(t, os.Symlink(private, link))
	}
	t.Setenv("PATH", workspace+"/bin:"+os.Getenv("PATH"))
	command := shell(t.TempDir(), "cat "+private+"/key")
	command.Opened = spec.Paths{Read: []string{workspace + "/docs"}, Write: []string{outbox, outbox + "/sent"}}
	if output, _ := run(t, launcher(t, confine.Options{Workspace: workspace}), command); !strings.Contains(output, "Permission denied") {
		t.Errorf("got %q", output)
	}
}

func TestOnlyAProxyIsSuspectedOfAPassword(t *testing.T) {
	t.Setenv("LANG", "sr_RS@latin")
	t.Setenv("https_proxy", "http://me:secret@127.0.0.1:1")
	output, _ := run(t, launcher(t, confine.Options{}), confine.Command{Args: []string{"printenv", "LANG", "https_proxy"}})
	casttest.Equal(t, "the variables", output, "sr_RS@latin\n")
}

func TestToolchainsWork(t *testing.T) {
	for _, toolchain := range toolchains {
		t.Run(toolchain.name, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(toolchain.name); err != nil {
				prereq.Missing(t, toolchain.name+" is not installed")
			}
			if output, code := run(t, launcher(t, confine.Options{MaxABI: 2}), shell(t.TempDir(), toolchain.script)); code != 0 {
				t.Errorf("code %d: %s", code, output)
			}
		})
	}
}

// BenchmarkStart's figures differ by what confinement adds to a command, and to the first one in a while.
func BenchmarkStart(b *testing.B) {
	command := shell(b.TempDir(), "true")
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			_, err := exec.Command("bash", "-c", "true").CombinedOutput()
			must(b, err)
		}
	})
	b.Run("confined", func(b *testing.B) {
		l := launcher(b, confine.Options{})
		for b.Loop() {
			run(b, l, command)
		}
	})
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			l := confine.New(confine.Options{})
			run(b, l, command)
			l.Close()
		}
	})
}

func TestGitCommitsFromANewHome(t *testing.T) {
	script := "git init -q . && git -c user.name=A commit -q --allow-empty -m a && git log --format=%ae"
	output, _ := run(t, launcher(t, confine.Options{}), shell(t.TempDir(), script))
	casttest.Equal(t, "the author", output, "cast@localhost\n")
}
