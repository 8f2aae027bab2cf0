package memory

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/db"
)

// Day is a day in UTC, counted from 1970.
type Day int64

const secondsPerDay = 24 * 60 * 60

// DayOf returns the day that t is in.
func DayOf(t time.Time) Day { return Day(t.Unix() / secondsPerDay) }

func (d Day) String() string { return time.Unix(int64(d)*secondsPerDay, 0).UTC().Format(time.DateOnly) }

// DayUsage is what the model calls that ended on one day consumed. Usage has the totals only.
type DayUsage struct {
	Date  string
	Usage chat.Usage
}

func (d *DayUsage) fields() []any { return append([]any{&d.Date}, totals(&d.Usage)...) }

func totals(u *chat.Usage) []any { return []any{&u.InputTokens, &u.OutputTokens, &u.Cost, &u.Unpriced} }

// SessionUsage returns the totals of a session's runs.
func (j *Journal) SessionUsage(ctx context.Context, session string) (chat.Usage, error) {
	usage, _, err := db.One(ctx, j.db, totals, `SELECT SUM(input_tokens), SUM(output_tokens), SUM(cost),
		COUNT(*) FILTER (WHERE unpriced) > 0 FROM runs WHERE session_id = ? AND turn > 0 GROUP BY session_id`, session)
	return usage, err
}

// DailyUsage returns up to limit days on which anything was used, from the date last backwards.
func (j *Journal) DailyUsage(ctx context.Context, last string, limit int) ([]DayUsage, error) {
	return db.All(ctx, j.db, (*DayUsage).fields, `SELECT day, SUM(input_tokens), SUM(output_tokens), SUM(cost), COUNT(*) FILTER (WHERE unpriced) > 0
		FROM daily_usage WHERE day <= ? GROUP BY day ORDER BY day DESC LIMIT ?`, last, limit)
}

// Spent returns what has been stored as spent on a day, by this replica and by all others.
func (j *Journal) Spent(ctx context.Context, day Day) (own, others float64, err error) {
	_, _, err = db.One(ctx, j.db, func(*struct{}) []any { return []any{&own, &others} },
		`SELECT COALESCE(SUM(cost) FILTER (WHERE replica = ?), 0), COALESCE(SUM(cost) FILTER (WHERE replica <> ?), 0) FROM daily_usage WHERE day = ?`,
		j.db.Replica(), j.db.Replica(), day.String())
	return own, others, err
}

// AddUsage counts a model call that belongs to no run.
func (j *Journal) AddUsage(usage chat.Usage) error {
	if usage == (chat.Usage{}) {
		return nil
	}
	day := DayOf(time.Now())
	return j.db.Write(func(tx *db.Tx) error {
		db.Gather[tally](tx).add(day, usage)
		return nil
	})
}

// countUsage adds entries that are being stored for the first time to their days.
func countUsage(tx *db.Tx, entries []Entry) {
	for i := range entries {
		if e := &entries[i]; e.Usage != (chat.Usage{}) {
			db.Gather[tally](tx).add(DayOf(e.Time()), e.Usage)
		}
	}
}

// tally is the usage in one transaction.
type tally struct{ days map[Day]chat.Usage }

func (t *tally) add(day Day, usage chat.Usage) {
	if t.days == nil {
		t.days = map[Day]chat.Usage{}
	}
	usage.Add(t.days[day])
	t.days[day] = usage
}

func (t *tally) Flush(tx *db.Tx) error {
	for day, u := range t.days {
		err := tx.Exec(`INSERT INTO daily_usage AS d (day, replica, input_tokens, output_tokens, cost, unpriced) VALUES (?, ?, ?, ?, ?, ?)
			ON CONFLICT (day, replica) DO UPDATE SET input_tokens = d.input_tokens + excluded.input_tokens,
			output_tokens = d.output_tokens + excluded.output_tokens, cost = d.cost + excluded.cost,
			unpriced = d.unpriced OR excluded.unpriced`, day.String(), tx.Replica(), u.InputTokens, u.OutputTokens, u.Cost, u.Unpriced)
		if err != nil {
			return err
		}
	}
	return nil
}
