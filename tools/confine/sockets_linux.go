package confine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The supervisor makes every connection for a command, to its own copy of the address. No connect ever proceeds,
// since the address and the socket could both be swapped once they had been checked.
//
// A command only ever holds Unix sockets that are connected or listening. A new one is a stand-in, connected to
// nothing, which the supervisor swaps for a real one on connect or bind. So letting a bind or a listen proceed is
// safe, whatever it turns out to name.

// socket gives the caller a new socket, and returns its number there.
func (s *supervisor) socket(c *call) (int, error) {
	if c.int(0) != unix.AF_UNIX {
		return s.internetSocket(c)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	_ = unix.Close(pair[1])
	defer unix.Close(pair[0])
	return s.give(c, pair[0], c.int(1), 0, 0)
}

// connect answers the call, later if it has to wait.
func (s *supervisor) connect(c *call) {
	switch address, err := c.address(); {
	case err != nil:
		s.answer(c, err)
	case address.family() == unix.AF_UNIX: // it waits while the other side's queue is full
		s.waiting.Go(func() { s.answer(c, s.connectUnix(c, address)) })
	case address.family() == unix.AF_NETLINK: // such a socket talks to the kernel already, and may talk to nothing else
		s.answer(c, nil)
	default:
		s.connectInternet(c, address)
	}
}

func (s *supervisor) connectUnix(c *call, address socketAddress) error {
	path, err := address.path()
	if err != nil {
		return err
	}
	file, err := c.open(unix.AT_FDCWD, path, 0)
	if err != nil {
		return err
	}
	defer file.close()
	if !file.inside(s.order.Own) {
		return unix.EACCES
	}
	return s.replace(c, func(socket int) error {
		return unix.Connect(socket, &unix.SockaddrUnix{Name: file.path()})
	})
}

func (s *supervisor) bind(c *call) error {
	address, err := c.address()
	if err != nil {
		return errProceed // the kernel will say what is wrong with it
	}
	if address.family() == unix.AF_UNIX {
		return s.bindUnix(c, address)
	}
	if to, ok := address.internet(); ok {
		s.kept.vacate(to.Port())
	}
	return errProceed
}

// bindUnix uses the very name that was given, since programs read it back and pass it on. A thread under
// the command's own Landlock rules does it, and the kernel decides whether the name is allowed.
func (s *supervisor) bindUnix(c *call, address socketAddress) error {
	path, err := address.path()
	if err != nil {
		return err
	}
	if err := unix.Chdir(c.proc("cwd")); err != nil {
		return err
	}
	defer unix.Chdir("/") //nolint:errcheck // the root is always there
	if path[0] == '@' {   // to x/sys that would mean an abstract name
		path = "./" + path
	}
	return s.replace(c, func(socket int) error {
		result := make(chan error)
		go func() {
			runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
			err := errors.Join(dropCapabilities(s.order), s.rules.enforce())
			if err == nil {
				err = unix.Bind(socket, &unix.SockaddrUnix{Name: path})
			}
			result <- err
		}()
		if err := <-result; err != nil {
			return err
		}
		return unix.Listen(socket, unix.SOMAXCONN)
	})
}

// replace puts a new socket, once prepared, in place of the one that the call names.
func (s *supervisor) replace(c *call, prepare func(socket int) error) error {
	info, err := os.ReadFile(c.proc("fdinfo/" + strconv.Itoa(c.int(0))))
	if err != nil {
		return unix.EBADF
	}
	var position, flags int
	if _, err := fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|flags&unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := prepare(socket); err != nil {
		return err
	}
	_, err = s.give(c, socket, flags, unix.SECCOMP_ADDFD_FLAG_SETFD, c.int(0))
	return err
}

// give copies a socket or a file into the caller, with the blocking and close-on-exec bits of flags, and
// returns its number there.
func (s *supervisor) give(c *call, file, flags int, how uint32, number int) (int, error) {
	if err := unix.SetNonblock(file, flags&unix.O_NONBLOCK != 0); err != nil {
		return 0, err
	}
	request := struct {
		id                         uint64
		how, source, number, flags uint32
	}{c.id, how, uint32(file), uint32(number), uint32(flags & unix.O_CLOEXEC)}
	return s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}
