package confine

import (
	"strings"

	"golang.org/x/sys/unix"
)

// C libraries keep POSIX semaphores and shared memory in /dev/shm, which the whole machine shares and Landlock
// keeps closed. The supervisor serves the calls that they make there from the command's temporary folder. Any
// other call can proceed, since Landlock still judges it.

// sharedMemoryRules passes on the calls that could be those of sem_open, shm_open and their kin.
func sharedMemoryRules() program {
	here := int32(unix.AT_FDCWD)
	byPath := among(0, ask, uint32(here))
	return append(on(unix.SYS_LINKAT, byPath, verdict(allow)), on(unix.SYS_UNLINKAT, byPath, verdict(allow))...)
}

func (s *supervisor) openShared(c *call) (int, error) {
	path, err := s.shared(c, c.args[1])
	if err != nil {
		return 0, err
	}
	flags := c.int(2)
	file, err := unix.Open(path, flags&(unix.O_CREAT|unix.O_EXCL|unix.O_TRUNC)|unix.O_RDWR|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return 0, err
	}
	defer unix.Close(file)
	return s.give(c, file, flags, 0, 0)
}

func (s *supervisor) linkShared(c *call) error {
	from, err := s.shared(c, c.args[1])
	if err != nil {
		return err
	}
	to, err := s.shared(c, c.args[3])
	if err != nil {
		return err
	}
	return unix.Link(from, to) // it follows no link
}

func (s *supervisor) unlinkShared(c *call) error {
	path, err := s.shared(c, c.args[1])
	if err != nil {
		return err
	}
	return unix.Unlink(path)
}

// shared returns the file that stands in for a path in /dev/shm, or else errProceed. It lies at the top of the
// temporary folder, so the command can swap nothing on the way to it.
func (s *supervisor) shared(c *call, address uint64) (string, error) {
	path, _ := c.readPath(address) // the kernel will say what is wrong with it
	name, found := strings.CutPrefix(path, "/dev/shm/")
	if !found || strings.Contains(name, "/") || withinAny(path, s.order.Write) {
		return "", errProceed
	}
	return s.order.scratch + "/.shm-" + name, nil
}
