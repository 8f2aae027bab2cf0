package confine

import (
	"math"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// program is classic BPF, as seccomp runs it.
type program = []unix.SockFilter

// The filter's verdicts.
const (
	allow     = unix.SECCOMP_RET_ALLOW
	ask       = unix.SECCOMP_RET_USER_NOTIF // the supervisor decides
	forbidden = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	denied    = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	// These make programs fall back as they would on an older kernel or a simpler file system.
	absent      = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	unsupported = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
	noProtocol  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPROTONOSUPPORT)
)

// Values that x/sys lacks. They are the same on amd64 and arm64.
const (
	fioSetOwn        = 0x8901
	fsIocFsSetXattr  = 0x401c5820
	ioprioWhoProcess = 1
	socketTypeMask   = 0xf
)

// installFilter puts the calling thread under the filter, and returns the supervisor's listener.
func installFilter(network bool, abi int) (int, error) {
	filter := slices.Concat(preamble(), fileRules(), sharedMemoryRules(), processRules(), socketRules(network), kernelRules(), verdict(allow))
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if abi >= abiRefer { // the same kernel release; a signal then cannot undo a call that is being served
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	return int(listener), failure(errno)
}

// preamble refuses other architectures' calls, and every call newer than those weighed here. It
// leaves the call's number loaded.
func preamble() program {
	return slices.Concat(
		load(4), jump(unix.BPF_JEQ, auditArch, 1, 0), verdict(absent),
		load(0), jump(unix.BPF_JGE, unix.SYS_FCHMODAT2, 0, 1), verdict(absent),
	)
}

// fileRules covers the changes to a file that Landlock does not see.
func fileRules() program {
	return slices.Concat(
		legacyRules(),
		on(unix.SYS_OPENAT, openRule(2)),
		always(absent, unix.SYS_OPENAT2), // its flags are out of the filter's sight
		always(ask, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_TRUNCATE),
		always(unsupported, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR),
		on(unix.SYS_IOCTL, among(1, forbidden, unix.TIOCSTI, unix.TIOCLINUX, fioSetOwn, unix.SIOCSPGRP,
			unix.FS_IOC_SETFLAGS, fsIocFsSetXattr, unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY), verdict(allow)),
	)
}

// openRule refuses the ways to open a file that get past Landlock: asking for neither reading nor
// writing, and emptying a file while asking only to read. It passes on the ways in which shared memory is opened.
func openRule(flags int) program {
	return slices.Concat(
		masked(flags, unix.O_ACCMODE, unix.O_ACCMODE, denied),
		masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC, denied),
		masked(flags, unix.O_ACCMODE|unix.O_NOFOLLOW, unix.O_RDWR|unix.O_NOFOLLOW, ask),
		masked(flags, unix.O_ACCMODE|unix.O_EXCL, unix.O_RDWR|unix.O_EXCL, ask),
		verdict(allow),
	)
}

// processRules covers the ways to act on another process that need no right to trace it.
func processRules() program {
	unlessSelf := func(pid int) program { return slices.Concat(among(pid, allow, 0), verdict(ask)) }
	oneProcess := func(kind uint32) program {
		return slices.Concat(argument(0), jump(unix.BPF_JEQ, kind, 1, 0), verdict(forbidden), unlessSelf(1))
	}
	return slices.Concat(
		always(ask, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO),
		// The warden's restricted thread may have to preempt the others, the supervisor among them.
		on(unix.SYS_TGKILL, argument(0), jump(unix.BPF_JEQ, uint32(os.Getpid()), 1, 0), verdict(ask),
			among(2, allow, uint32(unix.SIGURG)), verdict(forbidden)),
		always(absent, unix.SYS_PIDFD_SEND_SIGNAL), // its target could be swapped after a check
		on(unix.SYS_FCNTL, among(1, ask, unix.F_SETOWN), among(1, forbidden, unix.F_SETOWN_EX), verdict(allow)),
		on(unix.SYS_PRLIMIT64, unlessSelf(0)),
		on(unix.SYS_SCHED_SETAFFINITY, unlessSelf(0)),
		on(unix.SYS_SCHED_SETSCHEDULER, unlessSelf(0)),
		on(unix.SYS_SCHED_SETPARAM, unlessSelf(0)),
		on(unix.SYS_SCHED_SETATTR, unlessSelf(0)),
		on(unix.SYS_SETPRIORITY, oneProcess(unix.PRIO_PROCESS)),
		on(unix.SYS_IOPRIO_SET, oneProcess(ioprioWhoProcess)),
	)
}

// socketRules never lets a command connect a socket by itself.
func socketRules(network bool) program {
	local := slices.Concat(masked(1, socketTypeMask, unix.SOCK_STREAM, ask), verdict(denied))
	socket := slices.Concat(argument(0), only(unix.AF_UNIX, local))
	if network {
		routes := slices.Concat(among(2, allow, unix.NETLINK_ROUTE), verdict(denied))
		// SCTP and Multipath TCP can reach an address that no connect has named.
		protocols := slices.Concat(among(2, ask, 0, unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_ICMP, unix.IPPROTO_ICMPV6), verdict(noProtocol))
		// The supervisor makes these, and may have the right to make a raw one.
		internet := slices.Concat(bits(1, socketTypeMask), only(unix.SOCK_STREAM, protocols), only(unix.SOCK_DGRAM, protocols), verdict(forbidden))
		socket = slices.Concat(socket, only(unix.AF_NETLINK, routes), only(unix.AF_INET, internet), only(unix.AF_INET6, internet))
	}
	return slices.Concat(
		on(unix.SYS_SOCKET, socket, verdict(denied)),
		// One of a pair of datagram sockets can still send to any address.
		on(unix.SYS_SOCKETPAIR, argument(0), jump(unix.BPF_JEQ, unix.AF_UNIX, 1, 0), verdict(denied),
			masked(1, socketTypeMask, unix.SOCK_STREAM, allow), masked(1, socketTypeMask, unix.SOCK_SEQPACKET, allow), verdict(denied)),
		always(ask, unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_LISTEN),
		fastOpenRules(),
	)
}

// fastOpenRules answers as a kernel with TCP Fast Open turned off does, since with it a send connects.
func fastOpenRules() program {
	send := func(flags int) program {
		return slices.Concat(masked(flags, unix.MSG_FASTOPEN, 0, allow), verdict(unsupported))
	}
	return slices.Concat(
		on(unix.SYS_SENDTO, send(3)), on(unix.SYS_SENDMSG, send(2)), on(unix.SYS_SENDMMSG, send(3)),
		on(unix.SYS_SETSOCKOPT, argument(1), only(unix.IPPROTO_TCP, among(2, unsupported, unix.TCP_FASTOPEN_CONNECT)), verdict(allow)),
	)
}

// kernelRules shuts what would go around the other rules, or is shared with the user's other programs.
func kernelRules() program {
	return slices.Concat(
		always(absent, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_CLONE3,
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL),
		always(forbidden, unix.SYS_SETNS, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
			unix.SYS_FANOTIFY_INIT, unix.SYS_SYSLOG),
		// Without capabilities, a user namespace is the way to every other kind.
		on(unix.SYS_CLONE, masked(0, unix.CLONE_NEWUSER, 0, allow), verdict(forbidden)),
		on(unix.SYS_UNSHARE, masked(0, unix.CLONE_NEWUSER, 0, allow), verdict(forbidden)),
		// A listener of the command's own would answer in the supervisor's place.
		on(unix.SYS_SECCOMP, masked(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0, allow), verdict(forbidden)),
	)
}

// on runs body, which must end in a verdict, for one system call.
func on(call uint32, body ...program) program { return only(call, slices.Concat(body...)) }

func always(result uint32, calls ...uint32) program {
	var p program
	for _, call := range calls {
		p = append(p, only(call, verdict(result))...)
	}
	return p
}

// among gives the result if an argument is one of the values.
func among(index int, result uint32, values ...uint32) program {
	return slices.Concat(argument(index), always(result, values...))
}

// masked gives the result if the masked bits of an argument equal the value.
func masked(index int, mask, value, result uint32) program {
	return slices.Concat(bits(index, mask), only(value, verdict(result)))
}

// bits loads the masked bits of an argument.
func bits(index int, mask uint32) program {
	return append(argument(index), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask})
}

// only skips body unless the loaded word equals value.
func only(value uint32, body program) program {
	if len(body) > math.MaxUint8 {
		panic("confine: a seccomp rule is too long to jump over")
	}
	return append(jump(unix.BPF_JEQ, value, 0, uint8(len(body))), body...)
}

// argument loads an argument's low half, which is all that the kernel reads of those tested here.
func argument(index int) program { return load(16 + 8*uint32(index)) }

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func jump(test uint16, value uint32, ifTrue, ifFalse uint8) program {
	return program{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}}
}

func verdict(result uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: result}} }
