package dbtest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Work is what a server has done since it started.
type Work struct {
	// Statements counts all that clients have sent, BEGIN and COMMIT among them.
	Statements, WALBytes float64
	// CPU is known on Linux only.
	CPU time.Duration
}

// Work measures the server.
func (s *Server) Work(t testing.TB) (w Work) {
	t.Helper()
	Exec(t, s.url(), `CREATE EXTENSION IF NOT EXISTS pg_stat_statements`)
	Exec(t, s.url(), `SELECT SUM(calls), pg_current_wal_lsn() - '0/0' FROM pg_stat_statements`, &w.Statements, &w.WALBytes)

	pidFile, err := os.ReadFile(filepath.Join(s.dir, "postmaster.pid"))
	check(t, err)
	master, _, _ := strings.Cut(string(pidFile), "\n")
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // the process may have ended
		_, rest, _ := strings.Cut(string(stat), "(postgres) ")
		// The fields after the name: the parent is second, and the times of the process and its ended children follow.
		if fields := strings.Fields(rest); len(fields) > 15 && (fields[1] == master || path == "/proc/"+master+"/stat") {
			for _, ticks := range fields[11:15] {
				n, _ := strconv.Atoi(ticks)
				w.CPU += time.Duration(n) * 10 * time.Millisecond
			}
		}
	}
	return w
}
