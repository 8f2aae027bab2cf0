package confine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// serve is the life of a warden process: one command after another, until the launcher goes away.
func serve() error {
	// A thread that restricts itself is thrown away afterwards, which the main thread cannot be.
	runtime.LockOSThread()
	if err := becomeWarden(); err != nil {
		return err
	}
	control, err := adoptSocket(os.Stdin)
	if err != nil {
		return err
	}
	done := make(chan error)
	go func() { done <- takeOrders(control) }()
	return <-done
}

func takeOrders(control *net.UnixConn) error {
	rights := make([]byte, syscall.CmsgSpace(4*4))
	for {
		_, n, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
		if err != nil || n == 0 {
			return nil //nolint:nilerr // however the launcher went away, the work is over
		}
		files, err := parseRights(rights[:n])
		if err != nil {
			return err
		}
		conn, err := adoptSocket(files[3])
		if err != nil {
			return err
		}
		watch(newLine(conn), files[:3])
	}
}

func parseRights(data []byte) ([]*os.File, error) {
	messages, err := syscall.ParseSocketControlMessage(data)
	if err != nil {
		return nil, err
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 4 {
		return nil, errors.New("the command's files did not arrive")
	}
	files := make([]*os.File, len(fds))
	for i, fd := range fds {
		files[i] = os.NewFile(uintptr(fd), "stream")
	}
	return files, nil
}

// watch runs one command to its end. Errors in sending are dropped: a launcher that is gone shows as
// a line that is hung up.
func watch(line *line, stdio []*os.File) {
	defer line.close()
	defer closeAll(stdio)
	var o order
	if line.receive(&o) != nil {
		return
	}
	scratch, err := os.MkdirTemp(o.TempRoot, "cast-")
	if err != nil {
		_ = line.send(started{Error: fmt.Sprintf("make the command's temporary folder (TMPDIR must be writable): %v", err)})
		return
	}
	pid, release, err := spawn(&o, scratch, stdio)
	if err != nil {
		removeScratch(scratch)
		_, refused := errors.AsType[*refusal](err)
		_ = line.send(started{Error: err.Error(), Unavailable: refused})
		return
	}
	closeAll(stdio)
	_ = line.send(started{PID: pid})

	hungUp := make(chan struct{})
	go func() {
		_, _ = line.reader.ReadByte()
		close(hungUp)
	}()
	end := outlive(pid, hungUp)
	release()
	removeScratch(scratch)
	_ = line.send(end)
}

// refusal is the kernel's failure to restrict a command.
type refusal struct{ error }

// spawn starts the command. Call release when its tree is gone.
func spawn(o *order, scratch string, stdio []*os.File) (pid int, release func(), err error) {
	o.Write, o.Own, o.scratch = append(o.Write, scratch), append(o.Own, scratch), scratch
	home := cmp.Or(o.Home, scratch)
	program := o.Program
	if program == "" {
		if program, err = executable(); err != nil {
			return 0, nil, err
		}
	}
	env := slices.Concat([]string{"HOME=" + home, "TMPDIR=" + scratch}, o.Env)
	attributes := &syscall.ProcAttr{
		Dir:   cmp.Or(o.Dir, home),
		Env:   (&exec.Cmd{Env: env}).Environ(), // of two entries with one name, this keeps the last
		Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	return forkExec(o, attributes.Sys, func() (int, error) {
		pid, err := syscall.ForkExec(program, o.Args, attributes)
		if err != nil {
			return 0, fmt.Errorf("start %s: %w", o.Args[0], err)
		}
		return pid, nil
	})
}

// outlive waits until the command ends or the launcher hangs up, and then kills what is left.
func outlive(pid int, hungUp <-chan struct{}) ended {
	exited, childless := make(chan int, 1), make(chan struct{})
	go func() {
		defer close(childless)
		reap(pid, exited)
	}()
	end := ended{Code: killedCode}
	select {
	case end.Code = <-exited:
	case <-hungUp:
		end.Stopped = true
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL) // usually the group is empty by now
	// Each process that dies leaves its own children to the warden, so the rounds reach them all.
	for pause := time.Millisecond; ; pause = min(pause+time.Millisecond/10, time.Second) {
		select {
		case <-childless:
			return end
		case <-time.After(pause):
			killChildren()
		}
	}
}

// reap collects children until there are none, and reports the exit code of the one named.
func reap(pid int, exited chan<- int) {
	for {
		var status syscall.WaitStatus
		child, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case child == pid && status.Signaled():
			pid = 0
			exited <- 128 + int(status.Signal())
		case child == pid && status.Exited():
			pid = 0
			exited <- status.ExitStatus()
		}
	}
}

// removeScratch also removes folders that were left read-only, as Go's module cache is.
func removeScratch(scratch string) {
	if os.RemoveAll(scratch) == nil {
		return
	}
	_ = filepath.WalkDir(scratch, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(scratch)
}
