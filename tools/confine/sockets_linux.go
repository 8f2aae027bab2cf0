package confine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A command only ever holds Unix sockets that are connected or listening, and the kernel connects
// neither kind again. A new one is a stand-in, connected to nothing, which the supervisor swaps for a
// real one on connect or bind. So letting those calls proceed is safe, whatever they turn out to name.

// socket gives the caller a stand-in, and returns its number there.
func (s *supervisor) socket(c *call) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	_ = unix.Close(pair[1])
	defer unix.Close(pair[0])
	return s.give(c, pair[0], c.int(1), 0, 0)
}

func (s *supervisor) connect(c *call) error {
	path, err := c.socketPath()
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

// bind uses the very name that was given, since programs read it back and pass it on. A thread under
// the command's own Landlock rules does it, and the kernel decides whether the name is allowed.
func (s *supervisor) bind(c *call) error {
	path, err := c.socketPath()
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

// socketPath returns the file that a connect or bind names, or errProceed for another kind of address.
func (c *call) socketPath() (string, error) {
	address, err := c.read(c.args[1], min(max(c.int(2), 0), unix.SizeofSockaddrUnix))
	if err != nil || len(address) < 2 || binary.NativeEndian.Uint16(address) != unix.AF_UNIX {
		return "", errProceed
	}
	path, _, _ := bytes.Cut(address[2:], []byte{0})
	if len(path) == 0 { // abstract names belong to the whole machine
		return "", unix.EACCES
	}
	return string(path), nil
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
