// Sizes times each feature of the built runtime through each interface, on a small input and on a large one,
// checks every answer, and prints a Markdown table. Run it with `make bench-sizes`.
//
// A feature (features.go, jobs.go) is a job for a server in some world (worlds.go), with a way to do it through
// each interface that has one (chat.go, ways.go). It needs Linux, Chromium, node and tsc.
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
)

// quick is how long a cell's runs may have taken, with their preparation, for another to be made.
const quick = 300 * time.Millisecond

func main() {
	flag.Parse()
	features, doors, err := choose(*only)
	if err != nil {
		fmt.Fprintln(os.Stderr, "sizes:", err)
		os.Exit(2)
	}
	passed := within("sizes", func(t *scope) {
		t.Cleanup(browsertest.Close)
		t.check(os.RemoveAll(scratch(t))) // what an interrupted run has left
		t.check(os.MkdirAll(scratch(t), 0o755))
		printHead(doors)
		worlds := newWorlds(t)
		for _, f := range features {
			for _, size := range f.sizes() {
				w := worlds.get(f.world, size)
				cells := make([]string, len(doors))
				for i, d := range doors {
					cells[i] = cell(t, f, size, w, d)
				}
				printRow(f.label(size), cells)
			}
		}
	})
	if !passed {
		os.Exit(1)
	}
}

// choose returns all the features unless the list names some, and likewise the interfaces.
func choose(list string) (chosenFeatures []feature, chosenDoors []door, _ error) {
	for name := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return r == ',' }) {
		before := len(chosenFeatures) + len(chosenDoors)
		for _, f := range features {
			if strings.HasPrefix(strings.ToLower(f.name), name) {
				chosenFeatures = append(chosenFeatures, f)
			}
		}
		for _, d := range doors {
			if strings.HasPrefix(strings.ToLower(string(d)), name) {
				chosenDoors = append(chosenDoors, d)
			}
		}
		if len(chosenFeatures)+len(chosenDoors) == before {
			return nil, nil, fmt.Errorf("no feature or interface has a name that starts with %q", name)
		}
	}
	if chosenFeatures == nil {
		chosenFeatures = features
	}
	if chosenDoors == nil {
		chosenDoors = doors
	}
	return chosenFeatures, chosenDoors, nil
}

// cell times one feature through one interface.
func cell(all *scope, f feature, size int, w *world, d door) string {
	var costs []cost
	for began := time.Now(); len(costs) == 0 || len(costs) < *runs && time.Since(began) < quick; {
		j := f.job(w, size)
		if j.ways[d] == nil {
			return cannot
		}
		if !within(fmt.Sprintf("%s, by %s", f.label(size), d), func(t *scope) { costs = append(costs, measure(t, w, j, d)) }) {
			all.Fail()
			return "failed"
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[(len(costs)-1)/2].String()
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
