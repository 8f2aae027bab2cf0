package main

import (
	"fmt"
	"strings"
	"time"
)

const cannot = "n/a"

const legend = `A cell has the wall time in ms / the server's CPU time in ms / its peak memory in MiB, without the program's own pages.
Each is taken on a server that has just started and answered one message. ` + cannot + `: the interface cannot do that.
REST is /query and the admin API. The CLI's time includes its start. The console opens a session at its last 20 turns.

`

// cost is what a job took: time by the client's clock, and the server's CPU and peak memory.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

func (c cost) String() string {
	return fmt.Sprintf("%s / %s / %.0f", milliseconds(c.wall), milliseconds(c.cpu), c.peakMiB)
}

func milliseconds(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return fmt.Sprint(d.Milliseconds())
}

func printHead(doors []door) {
	fmt.Print(legend)
	var names []string
	for _, d := range doors {
		names = append(names, string(d))
	}
	printRow("Feature", names)
	fmt.Println(strings.Repeat("|---", 1+len(doors)) + "|")
}

func printRow(label string, cells []string) {
	fmt.Printf("| %s | %s |\n", label, strings.Join(cells, " | "))
}

// withCommas writes 20000 as 20,000.
func withCommas(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
