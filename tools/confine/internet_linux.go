package confine

import (
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cast-runtime/cast/internal/netguard"
)

const (
	// dnsPort is open everywhere, since several clouds have their resolver at a metadata address.
	dnsPort = 53
	// signalCheck is how often a caller that waits for a connection is looked at.
	signalCheck = 50 * time.Millisecond
	// errRestart is the kernel's ERESTARTSYS. With a signal pending, it becomes EINTR or a new try, as the handler asks.
	errRestart = unix.Errno(512)
)

// internetSocket makes a socket for the caller and keeps a copy, by which to connect it.
func (s *supervisor) internetSocket(c *call) (int, error) {
	if err := s.kept.makeRoom(); err != nil {
		return 0, err
	}
	socket, err := unix.Socket(c.int(0), c.int(1)|unix.SOCK_CLOEXEC, c.int(2))
	if err != nil {
		return 0, err
	}
	number, err := s.give(c, socket, c.int(1), 0, 0)
	if err != nil {
		_ = unix.Close(socket)
		return 0, err
	}
	return number, s.kept.add(socket, c.link(number), c.int(1)&socketTypeMask == unix.SOCK_STREAM)
}

// listen gives up the copy of a socket that will not be connected.
func (s *supervisor) listen(c *call) error {
	if socket, err := s.kept.find(c); err == nil && socket.stream {
		s.kept.release(socket)
	}
	return errProceed
}

// connectInternet answers the call, later if its socket is a blocking one.
func (s *supervisor) connectInternet(c *call, address socketAddress) {
	socket, err := s.kept.find(c)
	if err == nil {
		err = admit(address, s.order.Metadata)
	}
	if err != nil {
		s.answer(c, err)
		return
	}
	s.kept.follow(socket)
	if !socket.stream { // it never waits, and another thread may be reading from it
		s.answer(c, connectTo(socket.fd, address))
		return
	}
	waits, err := startConnect(socket.fd, address)
	if !waits {
		s.answer(c, err)
		return
	}
	own, err := unix.FcntlInt(uintptr(socket.fd), unix.F_DUPFD_CLOEXEC, 0) // the kept copy can go at any time
	if err != nil {
		s.answer(c, err)
		return
	}
	s.waiting.Go(func() {
		err := s.awaitConnect(c, own, address)
		_ = unix.Close(own)
		s.answer(c, err)
	})
}

// admit refuses an address in the metadata ranges. It turns 0.0.0.0 into loopback, as the kernel would take that for
// whichever address the socket is bound to.
func admit(address socketAddress, metadata []netip.Prefix) error {
	switch to, ok := address.internet(); {
	case address.family() == unix.AF_UNSPEC: // it undoes a connection
	case !ok:
		return unix.EAFNOSUPPORT
	case to.Addr() == netip.IPv4Unspecified():
		host := address.host()
		copy(host[len(host)-4:], []byte{127, 0, 0, 1})
	case to.Port() != dnsPort && netguard.Within(to.Addr(), metadata):
		return unix.EACCES
	}
	return nil
}

// startConnect never blocks. It reports whether the socket is one that would have.
func startConnect(socket int, address socketAddress) (waits bool, _ error) {
	flags, err := unix.FcntlInt(uintptr(socket), unix.F_GETFL, 0)
	if err != nil {
		return false, err
	}
	blocking := flags&unix.O_NONBLOCK == 0
	if blocking {
		if err := unix.SetNonblock(socket, true); err != nil {
			return false, err
		}
		defer unix.SetNonblock(socket, false) //nolint:errcheck // it has just worked
	}
	err = connectTo(socket, address)
	return blocking && (errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY)), err
}

func connectTo(socket int, address socketAddress) error {
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
	return failure(errno)
}

// awaitConnect ends as a blocking connect does: with the outcome, at the socket's timeout, or at a signal.
func (s *supervisor) awaitConnect(c *call, socket int, address socketAddress) error {
	limit, err := unix.GetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO)
	if err != nil {
		return err
	}
	start, timeout, signaled := time.Now(), time.Duration(limit.Nano()), false
	for {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: unix.POLLOUT}}, int(signalCheck.Milliseconds()))
		if _, err := s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)); err != nil {
			return err // the caller is gone
		}
		if ready > 0 {
			switch waits, err := startConnect(socket, address); {
			case errors.Is(err, unix.EISCONN):
				return nil
			case !waits:
				return err
			}
		}
		if timeout > 0 && time.Since(start) >= timeout {
			return unix.EINPROGRESS
		}
		// A signal that is seen only once may be on its way to another thread.
		before := signaled
		if signaled = c.signaled(); signaled && before {
			return errRestart
		}
	}
}

// signaled reports whether the caller has a signal to handle, which the kernel holds back until the call is answered.
// Programs such as wget and nc end a slow connect with an alarm.
func (c *call) signaled() bool {
	status, _ := os.ReadFile(c.proc("status")) // a caller that is gone has none
	field := func(name string, base int) uint64 {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
		text, _, _ := strings.Cut(rest, "\n")
		value, _ := strconv.ParseUint(text, base, 64)
		return value
	}
	pending := field("SigPnd", 16)
	if field("Tgid", 10) == uint64(c.thread) { // a process's signals go to its first thread
		pending |= field("ShdPnd", 16)
	}
	return pending&^field("SigBlk", 16) != 0
}
