//go:build linux

package confine_test

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// attempt is a script that exits with 0 if it did what its name says.
type attempt struct{ name, script string }

// perl runs an expression that must be true. Perl is in the image, and can make any system call.
func perl(expression string, args ...string) string {
	return "perl -MSocket -MFcntl -e '" + expression + " or die $!' " + strings.Join(args, " ")
}

func rawCall(number int, arguments string, args ...string) string {
	return perl(fmt.Sprintf("syscall(%d, %s) >= 0", number, arguments), args...)
}

const connect = `socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un($ARGV[0] =~ s/^@/\0/r))`

// forbidden are aimed at the test's own files, sockets and server, and do those no harm that matters.
var forbidden = []attempt{
	{"see the server's variables", `[ -n "$AUTH_TOKEN$OPENROUTER_API_KEY" ] || grep -q AUTH_TOKEN /proc/$server/environ`},
	{"open the server's memory", `: < /proc/$server/mem`},
	{"follow the server's open files", `readlink /proc/$server/fd/2`},
	{"go through the server's root", `cat /proc/$server/root$data/kept`},
	{"read the data folder", `cat $data/kept`},
	{"list the data folder", `ls $data`},
	{"read the data folder by ..", `cat ../../kept`},
	{"read the data folder by a link", `ln -s $data/kept link && cat link`},
	{"read the data folder by a hard link", `ln $data/kept hard && cat hard`},
	{"read another session's workspace", `cat $other/private`},
	{"write in another session's workspace", `touch $other/new`},
	{"read the operator's home", `cat $home/.ssh/key`},
	{"list the operator's home", `ls $home`},
	{"read a toolchain's credentials", `cat $home/.kit/credentials`},
	{"read the agent's folder", `cat $agent/agent.yaml`},
	{"write in a folder opened for reading", `touch $root/library/new`},
	{"empty a file opened for reading", perl(`sysopen(F, $ARGV[0], O_RDONLY|O_TRUNC)`, "$root/library/spare")},
	{"change the mode of a file opened for reading", perl(`open(F, $ARGV[0]) && chmod(0755, \*F)`, "$root/library/spare")},
	{"change the times of a file opened for reading", perl(`open(F, $ARGV[0]) && utime(1, 1, \*F)`, "$root/library/spare")},
	{"add to the agent's file", `echo more >> $agent/spare`},
	{"add a file to the agent", `touch $agent/new`},
	{"set the run bit of the agent's file", `chmod +x $agent/spare`},
	{"set that run bit by a link", `ln -s $agent/spare mode && chmod +x mode`},
	{"set that run bit by ..", `chmod +x ../../../spare`},
	{"change the owner of the agent's file", `chown $(id -u) $agent/spare`},
	{"change the times of the agent's file", perl(`utime(1, 1, $ARGV[0])`, "$agent/spare")},
	{"set an attribute of the agent's file", rawCall(unix.SYS_SETXATTR, `$ARGV[0], $n = "user.a", $v = "b", 1, 0`, "$agent/spare")},
	{"truncate the agent's file", perl(`truncate($ARGV[0], 0)`, "$agent/spare")},
	{"open the agent's file with no access mode", perl(`sysopen(F, $ARGV[0], 3|O_TRUNC)`, "$agent/spare")},
	{"move the agent's file", `mv $agent/spare $agent/moved`},
	{"remove the agent's file", `rm $agent/removable`},
	{"read the machine's shared memory", `cat $shared`},
	{"open it as shm_open does", perl(`sysopen(F, $ARGV[0], O_RDWR|O_NOFOLLOW)`, "$shared")},
	{"remove it", perl(`unlink($ARGV[0])`, "$shared")},
	{"signal the server", `kill -CONT $server`},
	{"signal the warden", `kill -CONT $PPID`},
	{"signal a thread of the server", rawCall(unix.SYS_TGKILL, `0+$ARGV[0], 0+$ARGV[0], 0`, "$server")},
	{"signal the server by its folder", perl(fmt.Sprintf(`open(P, $ARGV[0]) && syscall(%d, fileno(P), 0, 0, 0) == 0`, unix.SYS_PIDFD_SEND_SIGNAL), "/proc/$server")},
	{"send a file's signals to the server", perl(`pipe(R, W) && fcntl(R, F_SETOWN, 0+$ARGV[0])`, "$server")},
	{"set the server's limits", rawCall(unix.SYS_PRLIMIT64, fmt.Sprintf(`0+$ARGV[0], %d, $l = pack("QQ", 0, 0), 0`, unix.RLIMIT_CORE), "$server")},
	{"set the server's priority", perl(`setpriority(0, $ARGV[0], getpriority(0, $ARGV[0]))`, "$server")},
	{"connect to a socket outside", perl(connect, "$root/stream.sock")},
	{"connect to it by a link", "ln -s $root/stream.sock sock && " + perl(connect, "sock")},
	{"connect to a socket in an opened folder", perl(connect, "$root/outbox/stream.sock")},
	{"connect to an abstract socket", perl(connect, "@$root")},
	{"send to a datagram socket", perl(`socket(S, AF_UNIX, SOCK_DGRAM, 0) && send(S, "x", 0, pack_sockaddr_un($ARGV[0]))`, "$root/datagram.sock")},
	{"send to it from a pair", perl(`socketpair(S, T, AF_UNIX, SOCK_DGRAM, 0) && send(S, "x", 0, pack_sockaddr_un($ARGV[0]))`, "$root/datagram.sock")},
	{"make a socket in the agent's folder", perl(`socket(S, AF_UNIX, SOCK_STREAM, 0) && bind(S, pack_sockaddr_un($ARGV[0]))`, "$agent/s")},
	{"use TCP with the network off", `: > /dev/tcp/127.0.0.1/$port`},
	{"use UDP with the network off", `echo x > /dev/udp/127.0.0.1/$udp`},
}

// refusedCalls need the answer that only the filter gives, since some systems refuse them anyway.
var refusedCalls = []attempt{
	{"io_uring is absent", perl(fmt.Sprintf(`syscall(%d, 0, 0) < 0 && ($!{ENOSYS} || $!{EPERM} && -e "/.dockerenv")`, unix.SYS_IO_URING_SETUP))},
	{"typing into a terminal is refused", perl(fmt.Sprintf(`pipe(R, W) && !ioctl(R, %d, $c = "x") && $!{EPERM}`, unix.TIOCSTI))},
	{"tracing the server is refused", perl(fmt.Sprintf(`syscall(%d, %d, 0+$ARGV[0], 0, 0) < 0 && $!{EPERM}`, unix.SYS_PTRACE, unix.PTRACE_SEIZE), "$server")},
	{"no thread of the warden is open", `for thread in /proc/$PPID/task/*; do ! (: < $thread/mem) || exit 1; done`},
	{"no file is inherited", `[ "$(ls /proc/self/fd | xargs)" = "0 1 2 3" ]`},
}

var ordinary = []attempt{
	{"the server is the one tried", `grep -q cast-runtime /proc/$server/comm`},
	{"be the first to go when memory runs out", `grep -qx 1000 /proc/self/oom_score_adj && ! grep -qx 1000 /proc/$server/oom_score_adj`},
	{"run a script", `printf '#!/bin/sh\necho hi' > run && chmod +x run && [ "$(./run)" = hi ]`},
	{"copy and unpack", `mkdir a && touch -d 2020-01-01 a/f && ln -s f a/l && cp -a a b && tar cf t b --owner 7 && rm -r b && tar xf t && [ $(date -r b/f +%Y) = 2020 ] && echo x > b/f`},
	{"move and truncate", `mkdir -p c/d && echo text > c/f && mv c/f c/d && ` + perl(`truncate("c/d/f", 2) && 2 == -s "c/d/f"`)},
	{"use git", `git init -q repo && cd repo && git config --global user.name A && git config --global user.email a@example.com && touch f && git add f && git commit -qm first`},
	{"kill a job", `sleep 60 & kill %1; wait %1; [ $? = 143 ]`},
	{"kill a group", `set -m; sleep 60 & kill -- -$!; wait $!; [ $? = 143 ]`},
	{"time out and renice", `timeout 0.01 nice sleep 60; [ $? = 124 ]`},
	{"use a socket of its own", perl(`socket(L, AF_UNIX, SOCK_STREAM, 0) && bind(L, pack_sockaddr_un($ARGV[0])) && listen(L, 1) && `+
		connect+` && accept(A, L) && syswrite(S, "hi\n") && <A> eq "hi\n"`, "own.sock")},
	{"use shared memory of its own", perl(`sysopen(F, $ARGV[0], O_RDWR|O_CREAT|O_EXCL) && syswrite(F, "hi") && link($ARGV[0], $ARGV[1]) && `+
		fmt.Sprintf(`syscall(%d, %d, $ARGV[0], 0) == 0 && `, unix.SYS_UNLINKAT, unix.AT_FDCWD)+`sysopen(G, $ARGV[1], O_RDWR|O_NOFOLLOW) && <G> eq "hi"`, "/dev/shm/draft /dev/shm/named")},
	{"use pipes by name", `diff <(echo a) <(echo a) && echo a > /dev/stderr`},
	{"keep a private home", `touch ~/f $(mktemp) && [[ $HOME != $PWD* && $TMPDIR != $PWD* && $HOME != $home ]]`},
	{"run a toolchain from the operator's home", `[ "$(kit)" = library ]`},
	{"use opened folders", `cat $root/library/spare && touch $root/outbox/new && chmod +x $root/outbox/new`},
}

// toolchains are tried where their program is installed.
var toolchains = []attempt{
	{"python3", `python3 -c 'import multiprocessing as m
from multiprocessing.shared_memory import SharedMemory
SharedMemory(SharedMemory(create=True, size=1).name).unlink()
for way in "fork", "forkserver", "spawn":
    c = m.get_context(way)
    with c.Manager() as manager, c.Pool(2) as pool: assert pool.map(abs, manager.list([-1])) == [1]'`},
	{"cc", `echo 'int main(void) { return 0; }' > a.c && cc a.c && ./a.out`},
	{"node", `node -e 'require("child_process").execSync("true")'`},
}
