package main

import (
	"fmt"
	"strings"
	"time"
)

const cannot = "–"

const legend = `A cell has the wall time in ms, for the small input → for the large one. ` + cannot + `: the interface cannot do that.
CPU (ms) and MiB are the server's on the large input, through the interface where each is highest. MiB leaves out the
program's own pages. Each figure is taken on a server that has just started and answered one message.
REST is /query and the admin API. The CLI's time includes its start. The console opens a session at its last 20 turns.

`

const aloneLegend = `
These are timed through one interface: the bot through Slack, and the rest through REST. Slack, E2B and Sprites are fakes
on loopback. A bot's time is the pace that Slack allows.

`

// cost is what a job took: time by the client's clock, and the server's CPU and peak memory.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

func (c cost) String() string {
	return fmt.Sprintf("%s ms, %s ms of CPU, %.0f MiB", milliseconds(c.wall), milliseconds(c.cpu), c.peakMiB)
}

func milliseconds(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return withCommas(int(d.Milliseconds()))
}

func printHead(legend string, doors []door) {
	fmt.Print(legend, "| Feature |")
	for _, d := range doors {
		fmt.Printf(" %s |", d)
	}
	fmt.Printf(" CPU | MiB |\n|---%s|\n", strings.Repeat("|--:", len(doors)+2))
}

// printRow takes the times of each door, and the most that the server has spent.
func printRow(f feature, times [][]string, most cost) {
	fmt.Printf("| %s |", f.label(f.sizes()...))
	for _, cell := range times {
		if cell == nil {
			cell = []string{cannot}
		}
		fmt.Printf(" %s |", strings.Join(cell, " → "))
	}
	fmt.Printf(" %s | %.0f |\n", milliseconds(most.cpu), most.peakMiB)
}

func (f feature) label(sizes ...int) string {
	if f.input == (input{}) {
		return f.name
	}
	var numbers []string
	for _, size := range sizes {
		numbers = append(numbers, withCommas(size))
	}
	return fmt.Sprintf("%s, %s %s", f.name, strings.Join(numbers, " → "), f.input.unit)
}

// withCommas writes 20000 as 20,000.
func withCommas(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
