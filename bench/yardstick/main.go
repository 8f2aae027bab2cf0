// Yardstick measures what an A2A agent server adds on top of its model. It needs Linux's /proc.
//
// It starts each server through a launcher script, plays the model itself, checks every answer, and
// prints the servers side by side. Given servers named cast and floor, it fails when the first costs
// more than its limits allow.
//
//	yardstick [-runs 3] [-only chat,tools] [-json] NAME=LAUNCHER[,path=/rpc][,wire=1.0] ...
//
// A launcher reads PORT, MOCK_URL, WORKDIR, DATA and TOKEN, and execs the server.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

// figures maps a figure's name, unit included, to its value.
type figures map[string]float64

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	runs := flag.Int("runs", 3, "how many runs each median is taken from")
	only := flag.String("only", "", "comma-separated workloads (default: all)")
	asJSON := flag.Bool("json", false, "print JSON in place of a table")
	scale := flag.Float64("scale", 1, "multiplies each workload's size")
	flag.Parse()
	if flag.NArg() == 0 || *runs < 1 {
		return errors.New("usage: yardstick [flags] NAME=LAUNCHER[,path=/rpc][,wire=1.0]")
	}
	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	modelURL, err := serveModel()
	if err != nil {
		return err
	}

	var r report
	var faults []error
	for i := range *runs {
		// The servers take turns at each workload, so that a busy spell slows them alike.
		for _, w := range chosen {
			log.Printf("run %d of %d: %s", i+1, *runs, w.name)
			for _, arg := range slices.Repeat(flag.Args(), w.repeats) {
				s := parseSubject(arg)
				got, err := measure(s, w, modelURL, *scale)
				if err != nil {
					faults = append(faults, fmt.Errorf("%s: %s: %w", s.name, w.name, err))
				}
				r.add(s.name, w.name, got)
			}
		}
	}

	if *asJSON {
		err = json.NewEncoder(os.Stdout).Encode(r.medians())
	} else {
		err = r.print(os.Stdout)
	}
	return errors.Join(append(faults, err, r.check())...)
}

// choose returns the workloads that a comma-separated list names, or all for an empty one.
func choose(only string) ([]workload, error) {
	if only == "" {
		return workloads, nil
	}
	var known []string
	for _, w := range workloads {
		known = append(known, w.name)
	}
	var chosen []workload
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no workload is named %q: choose from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

// measure runs one workload on a fresh server with empty storage.
func measure(s subject, w workload, modelURL string, scale float64) (figures, error) {
	srv, err := s.start(modelURL)
	if err != nil {
		return nil, err
	}
	// One start is too noisy to quote: keep the best of five.
	for i := 1; w.name == "start" && i < 5; i++ {
		best := srv.startup
		srv.stop()
		if srv, err = s.start(modelURL); err != nil {
			return nil, err
		}
		srv.startup = min(srv.startup, best)
	}
	defer srv.stop()
	return w.run(srv, scale)
}
