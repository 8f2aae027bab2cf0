package confine

import (
	"slices"

	"golang.org/x/sys/unix"
)

const auditArch = unix.AUDIT_ARCH_X86_64

// legacyRules covers the older forms of calls, which newer architectures lack.
func legacyRules() program {
	return slices.Concat(
		on(unix.SYS_OPEN, openRule(1)),
		always(ask, unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_LINK, unix.SYS_UNLINK),
		always(absent, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT),
	)
}

// modernize rewrites an older form of a call as the one that replaced it.
func (c *call) modernize() {
	here, a := int64(unix.AT_FDCWD), c.args
	switch c.number {
	case unix.SYS_OPEN:
		c.number, c.args = unix.SYS_OPENAT, [6]uint64{uint64(here), a[0], a[1], a[2]}
	case unix.SYS_LINK:
		c.number, c.args = unix.SYS_LINKAT, [6]uint64{uint64(here), a[0], uint64(here), a[1]}
	case unix.SYS_UNLINK:
		c.number, c.args = unix.SYS_UNLINKAT, [6]uint64{uint64(here), a[0]}
	case unix.SYS_CHMOD:
		c.number, c.args = unix.SYS_FCHMODAT, [6]uint64{uint64(here), a[0], a[1]}
	case unix.SYS_CHOWN:
		c.number, c.args = unix.SYS_FCHOWNAT, [6]uint64{uint64(here), a[0], a[1], a[2]}
	case unix.SYS_LCHOWN:
		c.number, c.args = unix.SYS_FCHOWNAT, [6]uint64{uint64(here), a[0], a[1], a[2], unix.AT_SYMLINK_NOFOLLOW}
	}
}
