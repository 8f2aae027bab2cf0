package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// limits are the most that Cast may cost, as multiples of the floor. Ratios carry between machines.
var limits = figures{
	"chat cpu ms/turn":         2.2,
	"tools cpu ms/turn":        1.9,
	"stream cpu ms/turn":       1.25,
	"long cpu ms/turn":         1.4,
	"crowd peak MiB":           1.25,
	"single p50 ms":            1.7,
	"stream first word p50 ms": 1.9,
	"start ms":                 3,
	"start idle MiB":           3,
}

// report gathers every run's figures.
type report struct {
	subjects, figures []string
	samples           map[[2]string][]float64 // by subject and figure
}

func (r *report) add(subject, workload string, got figures) {
	if r.samples == nil {
		r.samples = map[[2]string][]float64{}
	}
	if !slices.Contains(r.subjects, subject) {
		r.subjects = append(r.subjects, subject)
	}
	for name, value := range got {
		figure := workload + " " + name
		if i, found := slices.BinarySearch(r.figures, figure); !found {
			r.figures = slices.Insert(r.figures, i, figure)
		}
		key := [2]string{subject, figure}
		r.samples[key] = append(r.samples[key], value)
	}
}

func (r *report) median(subject, figure string) (value float64, measured bool) {
	values := slices.Sorted(slices.Values(r.samples[[2]string{subject, figure}]))
	if len(values) == 0 {
		return 0, false
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}

func (r *report) medians() map[string]figures {
	all := map[string]figures{}
	for _, subject := range r.subjects {
		all[subject] = figures{}
		for _, figure := range r.figures {
			if value, ok := r.median(subject, figure); ok {
				all[subject][figure] = value
			}
		}
	}
	return all
}

// ratio divides Cast's median by the floor's, for a figure that has a limit.
func (r *report) ratio(figure string) (ratio float64, judged bool) {
	cast, hasCast := r.median("cast", figure)
	floor, hasFloor := r.median("floor", figure)
	return cast / floor, hasCast && hasFloor && limits[figure] > 0
}

// check names each limit that was missed.
func (r *report) check() error {
	var missed []error
	for _, figure := range r.figures {
		if ratio, ok := r.ratio(figure); ok && ratio > limits[figure] {
			missed = append(missed, fmt.Errorf("missed: %s is %.3f times the floor's, and may be %g", figure, ratio, limits[figure]))
		}
	}
	return errors.Join(missed...)
}

func (r *report) print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\t%s\tcast/floor\tlimit\n", strings.Join(r.subjects, "\t"))
	for _, figure := range r.figures {
		fmt.Fprint(out, figure)
		for _, subject := range r.subjects {
			if value, ok := r.median(subject, figure); ok {
				fmt.Fprintf(out, "\t%.3f", value)
			} else {
				fmt.Fprint(out, "\t-")
			}
		}
		if ratio, ok := r.ratio(figure); ok {
			fmt.Fprintf(out, "\t%.2f\t%g\n", ratio, limits[figure])
		} else {
			fmt.Fprint(out, "\t\t\n")
		}
	}
	return out.Flush()
}
