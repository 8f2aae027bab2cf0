package confine

import (
	"bytes"
	"errors"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// supervisor answers the system calls that the filter cannot judge.
//
// A command's threads can change its memory and its files while a call waits here. So a call goes on
// to the kernel only if that is safe whatever those hold. Otherwise the supervisor does the work
// itself, on the very file that it checked.
type supervisor struct {
	listener int
	order    *order
	rules    *ruleset
	kept     *keptSockets
	waiting  sync.WaitGroup
}

// errProceed is the answer that lets the kernel carry out a call.
var errProceed = errors.New("proceed")

// call is the kernel's struct seccomp_notif.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// serve returns when the last process under the filter is gone.
func (s *supervisor) serve() {
	defer s.rules.close()
	defer unix.Close(s.listener)
	defer s.waiting.Wait()
	defer s.kept.close()
	for {
		events, err := s.kept.tendUntil(s.listener)
		if err != nil || events&unix.POLLIN == 0 {
			return
		}
		c := &call{}
		if _, err := s.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c)); err == nil { // else the caller is gone
			s.handle(c)
		}
	}
}

func (s *supervisor) handle(c *call) {
	c.modernize()
	switch c.number {
	case unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_TRUNCATE:
		s.answer(c, s.changeFile(c))
	case unix.SYS_OPENAT:
		fd, err := s.openShared(c)
		s.answerWith(c, fd, err)
	case unix.SYS_LINKAT:
		s.answer(c, s.linkShared(c))
	case unix.SYS_UNLINKAT:
		s.answer(c, s.unlinkShared(c))
	case unix.SYS_SOCKET:
		fd, err := s.socket(c)
		s.answerWith(c, fd, err)
	case unix.SYS_BIND:
		s.answer(c, s.bind(c))
	case unix.SYS_LISTEN:
		s.answer(c, s.listen(c))
	case unix.SYS_CONNECT:
		s.connect(c)
	case unix.SYS_FCNTL:
		s.answer(c, judgeTarget(c.int(2)))
	case unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET:
		s.answer(c, judgeTarget(c.int(1)))
	default:
		s.answer(c, judgeTarget(c.int(0)))
	}
}

func (s *supervisor) answer(c *call, err error) { s.answerWith(c, 0, err) }

func (s *supervisor) answerWith(c *call, value int, err error) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id, value: int64(value)}
	switch errno, known := errors.AsType[unix.Errno](err); {
	case errors.Is(err, errProceed):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case known:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EPERM)
	}
	_, _ = s.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // fails only if the caller is gone
}

func (s *supervisor) ioctl(request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.listener), request, uintptr(argument))
		if errno != unix.EINTR {
			return int(result), failure(errno)
		}
	}
}

// int returns an argument of the C type int.
func (c *call) int(index int) int { return int(int32(c.args[index])) }

// proc names an entry in the caller's folder under /proc.
func (c *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + name }

// link names the entry there for one of the caller's descriptors.
func (c *call) link(fd int) string { return c.proc("fd/" + strconv.Itoa(fd)) }

// read copies the caller's memory, up to size bytes or the end of what is mapped.
func (c *call) read(address uint64, size int) ([]byte, error) {
	memory, err := unix.Open(c.proc("mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, unix.EPERM
	}
	defer unix.Close(memory)
	data := make([]byte, size)
	n, err := unix.Pread(memory, data, int64(address))
	if err != nil {
		return nil, unix.EFAULT
	}
	return data[:n], nil
}

func (c *call) readPath(address uint64) (string, error) {
	data, err := c.read(address, unix.PathMax)
	if err != nil {
		return "", err
	}
	path, _, ended := bytes.Cut(data, []byte{0})
	if !ended {
		return "", unix.ENAMETOOLONG
	}
	return string(path), nil
}
