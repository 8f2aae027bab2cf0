//go:build linux

package confine_test

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/prereq"
	"github.com/cast-runtime/cast/tools/confine"
)

// standIn plays the metadata service. Every address that these tests dial is one of their own, on loopback.
const standIn = "127.0.0.2"

// networkPreamble has what the scripts share. closed is the stand-in's listener, and echo an ordinary one.
const networkPreamble = `
import ctypes, errno, os, select, signal, struct, threading, time
from socket import *
closed, echo = (%q, %s), ("127.0.0.1", %s)
def fails(code, call, *args):
    try: call(*args)
    except OSError as e: assert e.errno == code, e
    else: assert False, "it worked"
def talks(s):
    s.setblocking(True); s.sendall(b"hi"); assert s.recv(2) == b"hi"
def bound(kind=SOCK_STREAM):
    s = socket(AF_INET, kind); s.bind(("127.0.0.1", 0)); return s
def busy(): # a listener that answers nobody until its queue is emptied
    l = bound(); l.listen(0); first = create_connection(l.getsockname()); select.select([l], [], []); return l, first
def sweep(): # it returns once the warden has let go of a closed socket
    s = socket(AF_INET, SOCK_DGRAM); s.connect(echo); inode = " %%d " %% os.fstat(s.fileno()).st_ino
    assert inode in open("/proc/net/udp").read(); s.close()
    while inode in open("/proc/net/udp").read(): time.sleep(0.01)
def raw(to): return struct.pack("H", AF_INET) + struct.pack("!H", to[1]) + inet_aton(to[0]) + bytes(8)
libc = ctypes.CDLL(None, use_errno=True)
`

var refusedConnections = []attempt{
	{"blocking", `fails(errno.EACCES, socket().connect, closed)`},
	{"non-blocking", `s = socket(); s.setblocking(False); fails(errno.EACCES, s.connect, closed)`},
	{"mapped", `fails(errno.EACCES, socket(AF_INET6).connect, ("::ffff:" + closed[0], closed[1]))`},
	{"UDP", `fails(errno.EACCES, socket(AF_INET, SOCK_DGRAM).connect, closed)`},
	{"by the bound address", `
nobody = bound(); port = nobody.getsockname()[1]; l = create_server((closed[0], port))
s = socket(); s.bind((closed[0], 0)); fails(errno.ECONNREFUSED, s.connect, ("0.0.0.0", port))`},
	{"after a failure", `s, nobody = socket(), bound(); fails(errno.ECONNREFUSED, s.connect, nobody.getsockname()); fails(errno.EACCES, s.connect, closed)`},
	{"Fast Open", `
fails(errno.EOPNOTSUPP, socket().sendto, b"x", MSG_FASTOPEN, closed)
fails(errno.EOPNOTSUPP, socket().sendmsg, [b"x"], [], MSG_FASTOPEN, closed)
fails(errno.EOPNOTSUPP, socket().setsockopt, IPPROTO_TCP, 30, 1)
s = socket(); assert libc.sendmmsg(s.fileno(), None, 0, MSG_FASTOPEN) < 0 and ctypes.get_errno() == errno.EOPNOTSUPP`},
	{"other protocols", `
for protocol in 132, 262: fails(errno.EPROTONOSUPPORT, socket, AF_INET, SOCK_STREAM, protocol)
fails(errno.EPERM, socket, AF_INET, SOCK_RAW, IPPROTO_TCP)`},
	{"an address that changes during the call", `
import mmap
shared = mmap.mmap(-1, 16); shared[:] = raw(echo)
if not (child := os.fork()):
    a, b = raw(closed), raw(echo)
    while True: shared[:] = a; shared[:] = b
for _ in range(300):
    with socket() as s:
        if libc.connect(s.fileno(), (ctypes.c_char * 16).from_buffer(shared), 16) == 0: assert s.getpeername() != closed
os.kill(child, 9)`},
}

var ordinaryConnections = []attempt{
	{"blocking", `s = socket(); s.connect(echo); assert os.get_blocking(s.fileno()); talks(s); fails(errno.EISCONN, s.connect, echo)`},
	{"mapped, and by 0.0.0.0", `talks(create_connection(("::ffff:127.0.0.1", echo[1]))); talks(create_connection(("0.0.0.0", echo[1])))`},
	{"what was set before holds", `
s, poll = bound(), select.epoll()
name, twin = s.getsockname(), s.dup()
s.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1); s.setblocking(False); poll.register(s, select.EPOLLOUT)
fails(errno.EINPROGRESS, s.connect, echo)
assert poll.poll() == [(s.fileno(), select.EPOLLOUT)] and s.getsockname() == name and s.getsockopt(IPPROTO_TCP, TCP_NODELAY)
talks(twin)`},
	{"asking again tells the outcome", `
(l, first), nobody, s = busy(), bound(), socket()
s.setblocking(False); fails(errno.EINPROGRESS, s.connect, l.getsockname()); fails(errno.EALREADY, s.connect, l.getsockname())
s = socket(); s.setblocking(False); fails(errno.EINPROGRESS, s.connect, nobody.getsockname())
select.select([], [s], []); fails(errno.ECONNREFUSED, s.connect, nobody.getsockname())`},
	{"a wait ends at its timeout", `
(l, first), s = busy(), socket()
s.setsockopt(SOL_SOCKET, SO_SNDTIMEO, struct.pack("ll", 0, 1000)); fails(errno.EINPROGRESS, s.connect, l.getsockname())`},
	{"a wait ends at an alarm, or goes on after it", `
(l, first), s = busy(), socket()
signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
assert libc.connect(s.fileno(), raw(l.getsockname()), 16) < 0 and ctypes.get_errno() == errno.EINTR
signal.siginterrupt(signal.SIGALRM, False); threading.Timer(0.3, l.accept).start()
assert libc.connect(s.fileno(), raw(l.getsockname()), 16) == 0, ctypes.get_errno()`},
	{"closing is seen", `
l = bound(); l.listen(); name = l.getsockname(); create_connection(name).close(); assert l.accept()[0].recv(1) == b""
s = create_connection(name); select.select([l], [], []); l.close(); fails(errno.ECONNRESET, s.recv, 1)`},
	{"a closed socket's port is free", `
for kind in SOCK_STREAM, SOCK_DGRAM:
    s = bound(kind); name = s.getsockname(); fails(errno.EADDRINUSE, socket(AF_INET, kind).bind, name)
    s.close(); socket(AF_INET, kind).bind(name)`},
	{"a closed socket is let go, and an open one is not", `
kept, s = socket(), bound(SOCK_DGRAM); inode = " %d " % os.fstat(s.fileno()).st_ino
assert inode in open("/proc/net/udp").read(); s.close()
while inode in open("/proc/net/udp").read(): time.sleep(0.01)
kept.connect(echo); talks(kept)`},
	{"a new socket gets no events of the one that had its number", `
(l, first), nobody, poll = busy(), bound(), select.epoll()
for to in nobody.getsockname(), l.getsockname(): # one is refused, and one given up
    s = socket(); s.setblocking(False); s.connect_ex(to); poll.register(s, select.EPOLLOUT); s.close()
    with socket(): assert "tfd:" not in open("/proc/self/fdinfo/%d" % poll.fileno()).read()`},
	{"a socket on its way to another process is kept", `
(here, there), s = socketpair(), socket()
send_fds(here, [b"x"], [s.fileno()]); s.close(); sweep()
s = socket(fileno=recv_fds(there, 1, 1)[1][0]); sweep(); s.connect(echo); talks(s)`},
	{"a thread that outlives the first keeps its socket", `
def last():
    while "zombie" not in open("/proc/self/status").read(): time.sleep(0.01)
    s = socket(); time.sleep(0.2); os._exit(s.connect_ex(echo))
threading.Thread(target=last).start(); libc.pthread_exit(None)`},
	{"a UDP socket stays a blocking one while it is connected", `
s, server = bound(SOCK_DGRAM), bound(SOCK_DGRAM)
if not (child := os.fork()):
    while os.get_blocking(s.fileno()): pass
    os._exit(1)
for _ in range(500): s.connect(server.getsockname())
os.kill(child, 9); assert os.waitpid(child, 0)[1] == 9`},
	{"UDP, as resolvers use it", `
s = socket(AF_INET, SOCK_DGRAM)
for server in bound(SOCK_DGRAM), bound(SOCK_DGRAM):
    s.connect(server.getsockname()); s.send(b"q"); assert server.recv(1) == b"q"
    assert libc.connect(s.fileno(), bytes(16), 16) == 0
s.connect((closed[0], 53)) # this sends nothing`},
	{"netlink", `socket(AF_NETLINK, SOCK_RAW).connect((0, 0)); assert if_nameindex()`},
}

func TestConnections(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		prereq.Missing(t, "python3 is not installed")
	}
	closed := serveTCP(t, standIn, func(net.Conn) { t.Error("the stand-in for a metadata service was reached") })
	echo := serveTCP(t, "127.0.0.1", func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	l := launcher(t, confine.Options{})
	l.TakeForMetadata(netip.MustParseAddr(standIn))
	for kind, attempts := range map[string][]attempt{"refused": refusedConnections, "ordinary": ordinaryConnections} {
		for _, a := range attempts {
			t.Run(kind+"/"+a.name, func(t *testing.T) {
				t.Parallel()
				script := fmt.Sprintf(networkPreamble, standIn, closed, echo) + a.script
				if output, code := run(t, l, confine.Command{Args: []string{"python3", "-c", script}, Network: true}); code != 0 {
					t.Errorf("code %d: %s", code, output)
				}
			})
		}
	}
}

func TestClosedSocketsDoNotUseUpAWardensFiles(t *testing.T) {
	t.Parallel()
	l, dir := launcher(t, confine.Options{}), t.TempDir()
	output, _ := run(t, l, shell(dir, "echo -n $PPID"))
	warden, err := strconv.Atoi(output)
	must(t, err)
	must(t, unix.Prlimit(warden, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 256, Max: 256}, nil))
	port := serveTCP(t, "127.0.0.1", func(net.Conn) {})
	command := shell(dir, perl(`$udp = sub { socket($_[0], AF_INET, SOCK_DGRAM, 0) }; socket(KEPT, AF_INET, SOCK_STREAM, 0);
		$udp->($open[$_]) or die $! for 1..200; $udp->(my $closed) or die $! for 1..1000;
		connect(KEPT, pack_sockaddr_in($ARGV[0], INADDR_LOOPBACK))`, port))
	command.Network = true
	if output, code := run(t, l, command); code != 0 {
		t.Errorf("code %d: %s", code, output)
	}
}

func TestWgetHasNothingToComplainOf(t *testing.T) {
	if _, err := exec.LookPath("wget"); err != nil {
		t.Skip("wget is not installed")
	}
	output, _ := run(t, launcher(t, confine.Options{}), shell(t.TempDir(), "wget --version > /dev/null"))
	casttest.Equal(t, "the complaint", output, "")
}

func TestWardensAreGivenTheCloudsRanges(t *testing.T) {
	got, err := launcher(t, confine.Options{}).Metadata()
	must(t, err)
	if !slices.Equal(got, netguard.Metadata()) {
		t.Errorf("got %v", got)
	}
}

// serveTCP returns the port.
func serveTCP(t *testing.T, host string, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", host+":0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}
