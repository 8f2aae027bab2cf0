package memory

import (
	"context"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/db"
)

// Activity sums up the runs that last changed in a span of time.
type Activity struct {
	Runs, Failed int
	// Cost leaves out the model calls whose price is unknown. Unpriced says that there were some.
	Cost     float64
	Unpriced bool
	// Median and P95 are of the time from a completed run's message to its end. They are nil if none completed.
	Median, P95 *time.Duration
}

// Activity sums up the runs in each of n steps of time from since, and in all of them together. Child runs
// are left out, since their parents' costs include theirs.
func (j *Journal) Activity(ctx context.Context, since time.Time, step time.Duration, n int) (steps []Activity, total Activity, err error) {
	steps = make([]Activity, n)
	sorted := make([][]time.Duration, n)
	// Each step is a range of the index. One query for them all would have to sort every run into its group.
	for i := range steps {
		sum := &steps[i]
		start := since.Add(step * time.Duration(i))
		condition, args := Filter{UpdatedSince: start}.where()
		// A step's times come as one string, since a row for each run would cost several times the whole query.
		times, _, err := db.One(ctx, j.db, func(times *string) []any { return []any{&sum.Runs, &sum.Failed, &sum.Cost, &sum.Unpriced, times} },
			`SELECT COUNT(*), COUNT(*) FILTER (WHERE state = 'failed'), COALESCE(SUM(cost), 0), COUNT(*) FILTER (WHERE unpriced) > 0,
				COALESCE(string_agg(CAST(updated_at - created_at AS TEXT), ' ') FILTER (WHERE state = 'completed'), '')
			FROM runs WHERE `+condition+` AND turn IS NOT NULL AND updated_at < ?`, append(args, start.Add(step).UnixMicro())...)
		if err != nil {
			return nil, Activity{}, err
		}
		sorted[i] = make([]time.Duration, 0, sum.Runs)
		for text := range strings.FieldsSeq(times) {
			micros, _ := strconv.ParseInt(text, 10, 64) // the query made it from an integer
			sorted[i] = append(sorted[i], time.Duration(micros)*time.Microsecond)
		}
		slices.Sort(sorted[i])
		sum.rank(sorted[i])
		total.Runs, total.Failed = total.Runs+sum.Runs, total.Failed+sum.Failed
		total.Cost, total.Unpriced = total.Cost+sum.Cost, total.Unpriced || sum.Unpriced
	}
	total.rank(sorted...)
	return steps, total, nil
}

// rank sets the percentiles of some sorted lists taken together, each to the nearest rank.
func (a *Activity) rank(lists ...[]time.Duration) {
	n, low, high := 0, time.Duration(math.MaxInt64), time.Duration(math.MinInt64)
	for _, list := range lists {
		if n += len(list); len(list) > 0 {
			low, high = min(low, list[0]), max(high, list[len(list)-1])
		}
	}
	// A search for the least time that enough are within saves sorting them all again.
	percentile := func(p int) *time.Duration {
		return new(low + time.Duration(sort.Search(int(high-low), func(above int) bool {
			within := 0
			for _, list := range lists {
				count, _ := slices.BinarySearch(list, low+time.Duration(above)+1)
				within += count
			}
			return within*100 >= n*p
		})))
	}
	if n > 0 {
		a.Median, a.P95 = percentile(50), percentile(95)
	}
}
