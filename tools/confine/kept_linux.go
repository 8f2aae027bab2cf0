package confine

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Sweeps come this often while a command makes sockets, and ever more rarely after that.
const soonestSweep, latestSweep = 100 * time.Millisecond, 5 * time.Second

// keptSockets are the supervisor's copies of the internet sockets that a command may yet connect. It cannot borrow
// one when it is needed, as Docker forbids pidfd_getfd. Nor can it swap in a new one as for a Unix socket, which
// would lose the options, the bound address and the place in an epoll set.
//
// A copy keeps its socket open, so it goes as soon as a TCP socket is connected or listens. A sweep finds the
// others once the command has closed them. Only the supervisor's own goroutine uses this.
type keptSockets struct {
	byName                map[string]*keptSocket
	lastActive, nextSweep time.Time
}

type keptSocket struct {
	// name is what a link in /proc/PID/fd says of it.
	name               string
	fd                 int
	stream, connecting bool
}

// add takes a socket over, and closes it on failure.
func (k *keptSockets) add(fd int, stream bool) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
		return err
	}
	k.sweepSoon()
	if k.byName == nil {
		k.byName = map[string]*keptSocket{}
	}
	name := fmt.Sprintf("socket:[%d]", stat.Ino)
	k.byName[name] = &keptSocket{name: name, fd: fd, stream: stream}
	return nil
}

// find returns the socket that a call names, or else what a connect would say of that file.
func (k *keptSockets) find(c *call) (*keptSocket, error) {
	name, err := os.Readlink(c.proc("fd/" + strconv.Itoa(c.int(0))))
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

func (k *keptSockets) release(socket *keptSocket) {
	delete(k.byName, socket.name)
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
		if len(k.byName) > 0 && !time.Now().Before(k.nextSweep) {
			k.sweep()
		}
		events, timeout := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}, -1
		if len(k.byName) > 0 {
			timeout = int(max(time.Until(k.nextSweep), 0).Milliseconds()) + 1
		}
		var connecting []*keptSocket
		for _, socket := range k.byName {
			if socket.connecting {
				connecting, events = append(connecting, socket), append(events, unix.PollFd{Fd: int32(socket.fd), Events: unix.POLLOUT})
			}
		}
		if _, err := unix.Poll(events, timeout); err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		for i, socket := range connecting {
			switch got := events[i+1].Revents; {
			case got&unix.POLLHUP != 0: // it failed, and the command may ask why or try again
				socket.connecting = false
				k.sweepSoon()
			case got != 0:
				k.release(socket)
			}
		}
		if events[0].Revents != 0 {
			return events[0].Revents, nil
		}
	}
}

// vacate sees that no socket which the command has closed still has a port that it is about to bind.
func (k *keptSockets) vacate(port uint16) {
	for _, socket := range k.byName {
		if port != 0 && socket.port() == int(port) {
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

func (k *keptSockets) sweepSoon() {
	k.lastActive = time.Now()
	if soon := k.lastActive.Add(soonestSweep); len(k.byName) == 0 || soon.Before(k.nextSweep) {
		k.nextSweep = soon
	}
}

// sweep releases the sockets that no process of the command has. It looks twice, since one can move meanwhile.
func (k *keptSockets) sweep() {
	unseen := maps.Clone(k.byName)
	for range 2 {
		strikeOpen(unseen, os.Getpid())
	}
	for _, socket := range unseen {
		k.release(socket)
	}
	k.nextSweep = time.Now().Add(min(max(time.Since(k.lastActive), soonestSweep), latestSweep))
}

// strikeOpen takes out of sockets those that the descendants of a process have open.
func strikeOpen(sockets map[string]*keptSocket, pid int) {
	if len(sockets) == 0 {
		return
	}
	for _, child := range children(pid) {
		folder := "/proc/" + strconv.Itoa(child) + "/fd/"
		files, _ := os.ReadDir(folder) // a process that is gone has none
		for _, file := range files {
			name, _ := os.Readlink(folder + file.Name())
			delete(sockets, name)
		}
		strikeOpen(sockets, child)
	}
}
