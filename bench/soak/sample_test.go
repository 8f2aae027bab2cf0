package soak

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
)

// What is sampled.
const (
	resident = iota
	heap
	goroutines
	descriptors
	children
	wal
)

var headings = [...]string{"resident MiB", "heap MiB", "goroutines", "descriptors", "children", "WAL MiB"}

type sample [len(headings)]float64

// How far a figure may rise. Work in flight and garbage come and go, but a leak lifts even the lowest sample of
// a period, so that is what is compared.
var (
	// flat is from the second period of the load to the last.
	flat = sample{resident: 8, heap: 2, goroutines: 10, descriptors: 10, children: 1, wal: 2}
	// rested is from before the crowd to after it. Go keeps some 500 bytes for each of the 32,000 goroutines that
	// there were at once, to use again. The database keeps up to 8 readers of two descriptors each, and one warden
	// waits for the next command.
	rested = sample{resident: 64, heap: 20, goroutines: 5, descriptors: 16, children: 1, wal: 2}
)

const (
	mib        = 1 << 20
	cpuSeconds = "process_cpu_seconds_total"
)

func (s *soak) sample(t *testing.T) sample {
	metrics := s.metrics(t)
	log, err := os.Stat(filepath.Join(s.DataDir, db.FileName+"-wal"))
	if err != nil {
		t.Fatal(err)
	}
	return sample{
		resident:    metrics["process_resident_memory_bytes"] / mib,
		heap:        metrics["go_memstats_heap_alloc_bytes"] / mib,
		goroutines:  metrics["go_goroutines"],
		descriptors: metrics["process_open_fds"],
		children:    float64(len(descendants(s.pid))),
		wal:         float64(log.Size()) / mib,
	}
}

// metrics returns the series that have no labels.
func (s *soak) metrics(t *testing.T) map[string]float64 {
	values := map[string]float64{}
	for line := range strings.Lines(s.As(ct.MetricsToken).Must(http.StatusOK, http.MethodGet, "/metrics", nil).Body) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.ContainsAny(name, "#{") {
			values[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	if values["process_open_fds"] == 0 {
		t.Fatal("/metrics tells nothing of the process")
	}
	return values
}

// descendants includes the processes that have ended and were not waited for.
func descendants(pid int) (all []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		list, _ := os.ReadFile(thread) // it may have ended since
		for field := range strings.FieldsSeq(string(list)) {
			child, _ := strconv.Atoi(field)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

func (s sample) lowest(other sample) sample {
	for i := range s {
		s[i] = min(s[i], other[i])
	}
	return s
}

// over describes each figure that has risen from before by more than is allowed.
func (s sample) over(before, allowed sample) (growth []string) {
	for i := range s {
		if s[i] > before[i]+allowed[i] {
			growth = append(growth, fmt.Sprintf("%s went from %.1f to %.1f, and may rise by %g", headings[i], before[i], s[i], allowed[i]))
		}
	}
	return growth
}

// table prints each row as it comes.
type table struct{ io.Writer }

func newTable(w io.Writer) table {
	fmt.Fprintf(w, "%-20s  %s\n", "", strings.Join(headings[:], "  "))
	return table{w}
}

func (t table) row(name string, s sample) {
	fmt.Fprintf(t, "%-20s", name)
	for i, heading := range headings {
		fmt.Fprintf(t, "  %*.*f", len(heading), strings.Count(heading, "MiB"), s[i])
	}
	fmt.Fprintln(t)
}
