package confine

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// keptSockets are the supervisor's copies of the internet sockets that a command may yet connect. It cannot borrow
// one when it is needed, as Docker forbids pidfd_getfd. Nor can it swap in a new one as for a Unix socket, which
// would lose the options, the bound address and the place in an epoll set.
//
// A copy keeps its socket open, so it goes as soon as a TCP socket is connected or listens. A sweep finds the
// others once the command has closed them. Only the supervisor's own goroutine uses this.
type keptSockets struct {
	// connecting is the part of byName whose outcome is not known yet.
	byName, connecting map[string]*keptSocket
	pace               pace
}

type keptSocket struct {
	// name is what a link in /proc/PID/fd says of it, and link is the one that last did.
	name, link string
	fd         int
	stream     bool
	// tried says that the command has asked to connect it.
	tried bool
}

func newKeptSockets() *keptSockets {
	return &keptSockets{byName: map[string]*keptSocket{}, connecting: map[string]*keptSocket{}}
}

// makeRoom comes before each new socket. That may get the number of one just closed, and a program would take the
// old one's epoll events for the new one's. It also leaves the warden some descriptors for its other work.
func (k *keptSockets) makeRoom() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	full := func() bool { return uint64(len(k.byName)) >= limit.Cur-limit.Cur/8 }
	if full() || k.pace.rested() {
		k.sweep()
	}
	if full() {
		return unix.EMFILE
	}
	return nil
}

// add takes over a socket that the command has at a link, and closes it on failure.
func (k *keptSockets) add(fd int, link string, stream bool) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
		return err
	}
	name := fmt.Sprintf("socket:[%d]", stat.Ino)
	k.byName[name] = &keptSocket{name: name, link: link, fd: fd, stream: stream}
	k.pace.stir()
	return nil
}

// find returns the socket that a call names, or else what a connect would say of that file.
func (k *keptSockets) find(c *call) (*keptSocket, error) {
	name, err := os.Readlink(c.link(c.int(0)))
	switch socket := k.byName[name]; {
	case socket != nil:
		return socket, nil
	case err != nil:
		return nil, unix.EBADF
	case !strings.HasPrefix(name, "socket:"):
		return nil, unix.ENOTSOCK
	}
	return nil, unix.EISCONN
}

// follow notes that a socket is being connected.
func (k *keptSockets) follow(socket *keptSocket) {
	socket.tried = true
	if socket.stream {
		k.connecting[socket.name] = socket
	}
	k.pace.stir()
}

func (k *keptSockets) release(socket *keptSocket) {
	delete(k.byName, socket.name)
	delete(k.connecting, socket.name)
	_ = unix.Close(socket.fd)
}

func (k *keptSockets) close() {
	for _, socket := range k.byName {
		k.release(socket)
	}
}

// tendUntil releases sockets as they connect or are closed, until there is something to read from the listener.
// It returns the listener's events.
func (k *keptSockets) tendUntil(listener int) (int16, error) {
	for {
		timeout := k.sweepIfDue()
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		var connecting []*keptSocket
		for _, socket := range k.connecting {
			connecting, events = append(connecting, socket), append(events, unix.PollFd{Fd: int32(socket.fd), Events: unix.POLLOUT})
		}
		if _, err := unix.Poll(events, timeout); err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		for i, socket := range connecting {
			switch got := events[i+1].Revents; {
			case got&unix.POLLHUP != 0: // it failed, and the command may ask why or try again
				delete(k.connecting, socket.name)
				k.pace.stir()
			case got != 0:
				k.release(socket)
			}
		}
		if events[0].Revents != 0 {
			return events[0].Revents, nil
		}
	}
}

// sweepIfDue returns the time until the next sweep, as poll takes it.
func (k *keptSockets) sweepIfDue() int {
	if !time.Now().Before(k.pace.due()) {
		k.sweep()
	}
	if len(k.byName) == 0 {
		return -1
	}
	return int(max(time.Until(k.pace.due()), 0).Milliseconds()) + 1
}

// vacate sees that no socket which the command has closed still has a port that it is about to bind.
func (k *keptSockets) vacate(port uint16) {
	if port == 0 {
		return
	}
	for _, socket := range k.byName {
		if socket.port() == int(port) {
			k.sweep()
			return
		}
	}
}

func (s *keptSocket) port() int {
	switch address, _ := unix.Getsockname(s.fd); address := address.(type) {
	case *unix.SockaddrInet4:
		return address.Port
	case *unix.SockaddrInet6:
		return address.Port
	}
	return 0
}
