// Package proc reads what a process has used, from Linux's /proc. Each figure is 0 once the process has gone.
package proc

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPU is the process's own user and system time. It comes from the clock that clock_getcpuclockid(3) names, since
// /proc counts in ticks of 10 ms, too coarse for a short workload.
func CPU(pid int) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &now)
	return time.Duration(now.Nano())
}

// ChildrenCPU is the time of the children that the process has waited for.
func ChildrenCPU(pid int) time.Duration {
	stat := read(pid, "stat")
	var user, system int64 // ticks
	if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > 14 {
		_, _ = fmt.Sscan(fields[13]+" "+fields[14], &user, &system)
	}
	return time.Duration(user+system) * 10 * time.Millisecond
}

// MiB reads one line of the process's status, such as VmRSS.
func MiB(pid int, line string) float64 {
	_, rest, _ := strings.Cut(read(pid, "status"), line+":")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

func read(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}
