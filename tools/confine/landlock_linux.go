package confine

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// useRights is all that can be done to a file that exists.
	useRights   = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writeRights = readRights | useRights | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	allRights = writeRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// The Landlock versions that brought what Cast uses.
const (
	abiRefer    = 2 // Linux 5.19
	abiTruncate = 3 // Linux 6.2
	abiScopes   = 6 // Linux 6.12
)

func landlockABI() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(abi), failure(errno)
}

// ruleset is a set of Landlock rules. It is made with bare system calls because it must bind one
// thread, and Landlock's Go library binds them all.
type ruleset struct {
	fd      int
	abi     int
	handled uint64
}

func newRuleset(o *order) (*ruleset, error) {
	abi, err := landlockABI()
	if err != nil {
		return nil, err
	}
	if o.MaxABI > 0 {
		abi = min(abi, o.MaxABI)
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: allRights}
	if abi < abiRefer {
		attributes.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if abi < abiTruncate {
		attributes.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= abiScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return nil, errno
	}
	r := &ruleset{fd: int(fd), abi: abi, handled: attributes.Handled_access_fs}
	err = errors.Join(
		r.allow(readRights, unix.RESOLVE_NO_SYMLINKS, o.Read...),
		r.allow(writeRights, unix.RESOLVE_NO_SYMLINKS, o.Write...),
		r.allow(useRights, 0, "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"),
		r.allow(readRights, 0, "/proc/self/exe"),
	)
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// allow grants rights beneath each path. One that is gone, or has become a link since the launcher
// looked at it, is left closed.
func (r *ruleset) allow(rights, resolve uint64, paths ...string) error {
	for _, path := range paths {
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve})
		if slices.Contains([]error{unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.ELOOP}, err) {
			continue
		} else if err != nil {
			return err
		}
		err = r.add(fd, rights)
		if errors.Is(err, unix.EINVAL) { // not a folder
			err = r.add(fd, rights&(useRights|unix.LANDLOCK_ACCESS_FS_EXECUTE))
		}
		_ = unix.Close(fd)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *ruleset) add(fd int, rights uint64) error {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return failure(errno)
}

// enforce binds the calling thread, and its children, for good.
func (r *ruleset) enforce() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r.fd), 0, 0)
	return failure(errno)
}

func (r *ruleset) close() { _ = unix.Close(r.fd) }

func failure(errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}
