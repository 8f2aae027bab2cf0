package casttest

import "golang.org/x/sys/unix"

// untouched is what RLIMIT_DATA counts and a container's limit does not: the threads' stacks of 8 MiB, and heap
// that is mapped but not in use. A runtime with eight threads has about this much.
const untouched = 120 << 20

// LimitMemory has a Binary that is running crash if it asks for more than so many bytes.
func (a *Agent) LimitMemory(size uint64) {
	a.T.Helper()
	if err := unix.Prlimit(a.process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: size + untouched, Max: size + untouched}, nil); err != nil {
		a.T.Fatal(err)
	}
}
