package confine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func supported() error {
	if _, err := landlockABI(); err != nil {
		return fmt.Errorf("that needs Linux 5.13 or later with Landlock turned on: %w", err)
	}
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return fmt.Errorf("the kernel does not list a process's children: %w", err)
	}
	return nil
}

// executable names this very binary, even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func becomeWarden() error {
	// Commands inherit this, so one that uses up the memory is killed before the server is.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // some containers keep /proc read-only
	return errors.Join(
		// Orphans come to the warden, so a double fork does not leave the tree.
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		// The thread that starts a command shares its Landlock domain. This keeps the command out of
		// that thread's memory, which is the warden's.
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
}

// forkExec calls start on a thread that has restricted itself, so the child is born restricted. The
// thread lives until release, because its death kills the child.
func forkExec(o *order, attributes *syscall.SysProcAttr, start func() (int, error)) (pid int, release func(), err error) {
	attributes.Pdeathsig = syscall.SIGKILL
	result, released := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		if !o.Unconfined {
			if err := restrictThread(o); err != nil {
				result <- &refusal{err}
				return
			}
		}
		var err error
		pid, err = start()
		result <- err
		if err == nil {
			<-released
		}
	}()
	err = <-result
	return pid, func() { close(released) }, err
}

func restrictThread(o *order) error {
	// Whoever started the server may have left it files that would pass from child to child.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited files: %w", err)
	}
	rules, err := newRuleset(o)
	if err != nil {
		return fmt.Errorf("make the Landlock rules: %w", err)
	}
	if err := errors.Join(dropCapabilities(o), rules.enforce()); err != nil {
		rules.close()
		return fmt.Errorf("enforce the Landlock rules: %w", err)
	}
	listener, err := installFilter(o.Network, rules.abi)
	if err != nil {
		rules.close()
		return fmt.Errorf("install the seccomp filter: %w", err)
	}
	go (&supervisor{listener: listener, order: o, rules: rules, kept: newKeptSockets()}).serve()
	return nil
}

// dropCapabilities leaves a root server's command no more than the rights of a file's owner. It
// keeps the override of file modes only where a folder to write in is another user's.
func dropCapabilities(o *order) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	if override := held[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE); override != 0 && slices.ContainsFunc(o.Write, foreign) {
		kept[0] = unix.CapUserData{Effective: override, Permitted: override}
	}
	return unix.Capset(&header, &kept[0])
}

func foreign(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && int(stat.Uid) != os.Geteuid()
}
