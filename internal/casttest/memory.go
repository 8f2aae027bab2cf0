package casttest

import "runtime"

// Allocated is how many bytes the process allocates while work runs. It includes a server that is not a Binary.
func Allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
