package casttest

import "golang.org/x/sys/unix"

// LimitMemory has a Binary that is running crash if it asks for more than so many bytes.
func (a *Agent) LimitMemory(size uint64) {
	a.T.Helper()
	if err := unix.Prlimit(a.process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: size, Max: size}, nil); err != nil {
		a.T.Fatal(err)
	}
}
