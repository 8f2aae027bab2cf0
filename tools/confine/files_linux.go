package confine

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// changeFile carries out a change of mode, owner, times or length, if the file is one that the
// command may write.
func (s *supervisor) changeFile(c *call) error {
	file, err := c.subject()
	if err != nil {
		return err
	}
	defer file.close()
	if !file.inside(s.order.Write) {
		return unix.EPERM
	}
	switch c.number {
	case unix.SYS_FCHMOD:
		return file.chmod(c.args[1])
	case unix.SYS_FCHMODAT:
		return file.chmod(c.args[2])
	case unix.SYS_TRUNCATE:
		return unix.Truncate(file.path(), int64(c.args[1]))
	case unix.SYS_UTIMENSAT:
		return setTimes(c, file)
	default:
		// Files stay the server's, or later commands could not use them. The call succeeds because
		// tar and cp, when run by root, count its failure as their own.
		return nil
	}
}

func setTimes(c *call, file handle) error {
	var times []unix.Timespec // none means now
	if c.args[2] != 0 {
		times = make([]unix.Timespec, 2)
		data, err := c.read(c.args[2], binary.Size(times))
		if err != nil {
			return err
		}
		if _, err := binary.Decode(data, binary.NativeEndian, times); err != nil {
			return unix.EFAULT
		}
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, file.path(), times, 0)
}

// subject finds the file that a call is about.
func (c *call) subject() (handle, error) {
	folder, address, flags := c.int(0), c.args[1], 0
	switch c.number {
	case unix.SYS_FCHMOD, unix.SYS_FCHOWN:
		return c.open(folder, "", unix.AT_EMPTY_PATH)
	case unix.SYS_TRUNCATE:
		folder, address = unix.AT_FDCWD, c.args[0]
	case unix.SYS_FCHOWNAT:
		flags = c.int(4)
	case unix.SYS_UTIMENSAT:
		if address == 0 {
			return c.open(folder, "", unix.AT_EMPTY_PATH)
		}
		flags = c.int(3)
	}
	path, err := c.readPath(address)
	if err != nil {
		return 0, err
	}
	return c.open(folder, path, flags)
}

// open finds a path as the caller would, starting from one of its descriptors.
func (c *call) open(folder int, path string, flags int) (handle, error) {
	start := c.proc("cwd")
	if folder != unix.AT_FDCWD {
		start = c.link(folder)
	}
	how := unix.O_PATH | unix.O_CLOEXEC
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 && path != "" {
		how |= unix.O_NOFOLLOW
	}
	switch rest, own := strings.CutPrefix(path, "/proc/self/"); {
	case own: // how C libraries name a file that they hold open
		path = c.proc(rest)
	case path == "" && flags&unix.AT_EMPTY_PATH != 0:
		path = start
	case path != "" && path[0] != '/':
		path = start + "/" + path
	}
	fd, err := unix.Open(path, how, 0)
	return handle(fd), err
}

// handle pins a file, so that what was checked is what gets changed.
type handle int

func (h handle) path() string { return "/proc/self/fd/" + strconv.Itoa(int(h)) }

func (h handle) close() { _ = unix.Close(int(h)) }

func (h handle) inside(folders []string) bool {
	path, err := os.Readlink(h.path())
	return err == nil && withinAny(path, folders)
}

// chmod never makes a program that would run as the server's user for someone else.
func (h handle) chmod(mode uint64) error {
	return unix.Chmod(h.path(), uint32(mode)&^(unix.S_ISUID|unix.S_ISGID))
}
