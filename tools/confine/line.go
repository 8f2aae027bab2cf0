package confine

import (
	"bufio"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// order is what a launcher asks of a warden. The paths in its lists hold no symbolic links.
type order struct {
	// Program is empty for a function of this binary.
	Program   string
	Args, Env []string
	Dir, Home string
	TempRoot  string

	Read, Write []string
	// Own is the part of Write in which Unix sockets can be reached.
	Own     []string
	Network bool
	// Metadata are the ranges that stay closed with the network on.
	Metadata   []netip.Prefix
	Unconfined bool
	MaxABI     int

	// scratch is the temporary folder, which the warden makes.
	scratch string
}

// started is a warden's first answer.
type started struct {
	PID         int
	Error       string
	Unavailable bool
}

// ended is a warden's last answer.
type ended struct {
	Code int
	// Stopped says that the launcher hung up before the command ended.
	Stopped bool
}

const killedCode = 128 + int(syscall.SIGKILL)

// line is the talk about one command. The warden kills the command when the launcher's side closes,
// which the kernel also does for a server that was killed.
type line struct {
	conn   *net.UnixConn
	reader *bufio.Reader
}

func newLine(conn *net.UnixConn) *line { return &line{conn, bufio.NewReaderSize(conn, 256)} }

func (l *line) send(message any) error {
	data, err := jsonx.Marshal(message)
	if err != nil {
		return err
	}
	_, err = l.conn.Write(append(data, '\n'))
	return err
}

func (l *line) receive(message any) error {
	data, err := l.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return jsonx.Unmarshal(data, message)
}

func (l *line) hangUp() { _ = l.conn.CloseWrite() }

func (l *line) close() { _ = l.conn.Close() }

// socketPair returns a connection, and its other end as a file to hand to another process.
func socketPair() (*net.UnixConn, *os.File, error) {
	// Not every system can make a pair that is closed on exec in one step.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	far := os.NewFile(uintptr(pair[1]), "socket")
	near, err := adoptSocket(os.NewFile(uintptr(pair[0]), "socket"))
	if err != nil {
		_ = far.Close()
		return nil, nil, err
	}
	return near, far, nil
}

// adoptSocket turns a file into a connection, and closes the file.
func adoptSocket(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, syscall.ENOTSOCK
	}
	return unixConn, nil
}
