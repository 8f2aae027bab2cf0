package confine

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Sweeps come soon after a socket is made, connects or fails, and ever more rarely after that.
	soonestSweep, latestSweep = 2 * time.Millisecond, 5 * time.Second
	// connectingSweep is the longest pause while a socket connects, lest one that was given up still get through.
	connectingSweep = 50 * time.Millisecond
	// Sweeps get one part in sweepShare of the time, and can save up the share of sweepSavings.
	sweepShare, sweepSavings = 10, time.Second
)

// pace says when to sweep.
type pace struct {
	stirred, next time.Time
	// paid is when the sweeps so far will have been within their share.
	paid time.Time
}

func (p *pace) stir() {
	p.stirred = time.Now()
	if soon := p.stirred.Add(soonestSweep); soon.Before(p.next) {
		p.next = soon
	}
}

func (p *pace) rested() bool { return p.paid.Before(time.Now()) }

func (p *pace) due() time.Time { return later(p.next, p.paid) }

func (p *pace) swept(cost, longestPause time.Duration) {
	now := time.Now()
	p.next = now.Add(min(max(now.Sub(p.stirred), soonestSweep), longestPause))
	p.paid = later(p.paid, now.Add(-sweepSavings)).Add(cost * sweepShare)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func processorTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // every process has this clock
	return time.Duration(used.Nano())
}

// sweep releases the sockets that no process of the command has.
func (k *keptSockets) sweep() {
	if len(k.byName) == 0 {
		return
	}
	start, s := processorTime(), search{missing: map[string]*keptSocket{}}
	for _, socket := range k.byName {
		if name, _ := os.Readlink(socket.link); name != socket.name {
			s.missing[socket.name] = socket
		}
	}
	for range 2 { // a socket can move meanwhile
		s.below(os.Getpid())
	}
	for _, socket := range s.missing {
		if socket.tried || !s.inTransit {
			k.release(socket)
		}
	}
	longestPause := latestSweep
	if len(k.connecting) > 0 {
		longestPause = connectingSweep
	}
	k.pace.swept(processorTime()-start, longestPause)
}

// search looks for the sockets that are no longer where they were.
type search struct {
	missing map[string]*keptSocket
	// inTransit says that a Unix socket holds files which were sent and not yet received. The kernel does not say
	// which, so any socket that has yet to be connected may be one.
	inTransit bool
}

// below looks in the descendants of a process.
func (s *search) below(pid int) {
	if len(s.missing) == 0 {
		return
	}
	for _, child := range children(pid) {
		s.in("/proc/" + strconv.Itoa(child))
		s.below(child)
	}
}

func (s *search) in(process string) {
	var others []string
	files, _ := os.ReadDir(process + "/fd") // a process that is gone has none
	for _, file := range files {
		link := process + "/fd/" + file.Name()
		name, _ := os.Readlink(link)
		if socket := s.missing[name]; socket != nil {
			socket.link = link
			delete(s.missing, name)
		} else if strings.HasPrefix(name, "socket:") {
			others = append(others, process+"/fdinfo/"+file.Name())
		}
	}
	for _, socket := range s.missing {
		if !socket.tried {
			s.inTransit = s.inTransit || slices.ContainsFunc(others, holdsFiles)
			return
		}
	}
}

func holdsFiles(fdinfo string) bool {
	info, _ := os.ReadFile(fdinfo)
	_, count, isUnix := strings.Cut(string(info), "scm_fds: ")
	return isUnix && !strings.HasPrefix(count, "0")
}
