// Sizes times each feature of the built runtime through each interface, on a small input and on a large one,
// checks every answer, and prints a Markdown table. Run it with `make bench-sizes`.
//
// A feature (features.go, jobs.go) is a job for a server in some world (worlds.go), with a way to do it through
// each interface that has one (chat.go, ways.go). Those of alone.go are timed through one.
// It needs Linux, Chromium, node and tsc.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/browsertest"
)

var (
	bin   = flag.String("bin", "bin", "the `folder` with cast, cast-runtime and the compiled TypeScript SDK in bench/sdk")
	only  = flag.String("only", "", "a `list` of features and interfaces, by the first words of their names, such as attachment,cli")
	scale = flag.Float64("scale", 1, "multiplies the size of each large input")
	runs  = flag.Int("runs", 3, "a cell is the median of this many, if they are quick")
	each  = flag.Bool("v", false, "also log the time, CPU and memory of each interface")
)

// quick is how long a cell's runs may have taken, with their preparation, for another to be made.
const quick = 300 * time.Millisecond

func main() {
	flag.Parse()
	chosen, doors, err := choose(*only)
	if err != nil {
		fmt.Fprintln(os.Stderr, "sizes:", err)
		os.Exit(2)
	}
	passed := within("sizes", func(t *scope) {
		t.Cleanup(browsertest.Close)
		t.check(os.RemoveAll(scratch(t))) // what an interrupted run has left
		t.check(os.MkdirAll(scratch(t), 0o755))
		worlds := newWorlds(t)
		table := func(legend string, all []feature, doors []door) {
			all = slices.DeleteFunc(all, func(f feature) bool { return !chosen[f.name] })
			if len(all) > 0 {
				printHead(legend, doors)
			}
			for _, f := range all {
				row(t, worlds, f, doors)
			}
		}
		table(legend, features, doors)
		table(aloneLegend, alone, []door{own})
	})
	if !passed {
		os.Exit(1)
	}
}

// choose returns the names of all the features unless the list has some, and likewise the interfaces.
func choose(list string) (chosenFeatures map[string]bool, chosenDoors []door, _ error) {
	chosenFeatures, all := map[string]bool{}, slices.Concat(features, alone)
	for name := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return r == ',' }) {
		found := false
		for _, f := range all {
			if strings.HasPrefix(strings.ToLower(f.name), name) {
				chosenFeatures[f.name], found = true, true
			}
		}
		for _, d := range doors {
			if strings.HasPrefix(strings.ToLower(string(d)), name) {
				chosenDoors, found = append(chosenDoors, d), true
			}
		}
		if !found {
			return nil, nil, fmt.Errorf("no feature or interface has a name that starts with %q", name)
		}
	}
	if len(chosenFeatures) == 0 {
		if chosenDoors != nil {
			all = features
		}
		for _, f := range all {
			chosenFeatures[f.name] = true
		}
	}
	if chosenDoors == nil {
		chosenDoors = doors
	}
	return chosenFeatures, chosenDoors, nil
}

// row times a feature at each of its sizes, through each interface that has a way.
func row(t *scope, worlds *worlds, f feature, doors []door) {
	times := make([][]string, len(doors))
	var most cost
	for _, size := range f.sizes() {
		w := worlds.get(f.world, size)
		most = cost{}
		ways := f.job(w, size).ways
		for i, d := range doors {
			if ways[d] == nil {
				continue
			}
			c, passed := median(f, size, w, d)
			if !passed {
				t.Fail()
				times[i] = append(times[i], "failed")
				continue
			}
			if *each {
				t.Logf("%s, by %s: %s", f.label(size), d, c)
			}
			times[i] = append(times[i], milliseconds(c.wall))
			most.cpu, most.peakMiB = max(most.cpu, c.cpu), max(most.peakMiB, c.peakMiB)
		}
	}
	printRow(f, times, most)
}

// median times one size of a feature through one interface.
func median(f feature, size int, w *world, d door) (_ cost, passed bool) {
	var costs []cost
	for began := time.Now(); len(costs) == 0 || len(costs) < *runs && time.Since(began) < quick; {
		if !within(fmt.Sprintf("%s, by %s", f.label(size), d), func(t *scope) { costs = append(costs, measure(t, w, f.job(w, size), d)) }) {
			return cost{}, false
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[(len(costs)-1)/2], true
}

// measure does a job on a server of its own, so that no cell gains by another's caches or pays for its garbage.
func measure(t *scope, w *world, j job, d door) cost {
	s := w.serve(t)
	s.Say(greeting) // which, with the next line, leaves out what a server does only once
	s.Must(200, "GET", "/admin/tokens", nil)
	if j.before != nil {
		j.before(s)
	}
	act := j.ways[d](s)
	var got string
	c := s.costOf(func() { got = act() })
	squeezed := squeeze(got)
	for _, want := range j.want {
		if !strings.Contains(squeezed, squeeze(want)) {
			t.Fatalf("want %.200q in the answer, which is %.1000q", want, got)
		}
	}
	if j.never != "" && strings.Contains(squeezed, squeeze(j.never)) {
		t.Fatalf("the answer has %q: %.1000q", j.never, got)
	}
	if j.after != nil {
		j.after(s)
	}
	return c
}

// squeeze takes out what differs between interfaces, which lay text out and spell states each in its own way.
func squeeze(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }
