package memory

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fault"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storeSession gives a session a run that last changed at each of the times, and returns their ids as a list has them.
func storeSession(t *testing.T, j *Journal, session string, times []int) []string {
	ids, at := make([]string, len(times)), map[string]int{}
	check(t, j.db.Write(func(tx *db.Tx) (err error) {
		for i := 0; i < len(times) && err == nil; i++ {
			ids[i] = fmt.Sprintf("%s%05d", session, i)
			at[ids[i]] = times[i]
			err = tx.Exec(`INSERT INTO runs (id, session_id, turn, owner, revision, state, created_at, updated_at, input_tokens,
				output_tokens, cost, unpriced) VALUES (?, ?, ?, 'owner', '', 'completed', 0, ?, 0, 0, 0, FALSE)`, ids[i], session, i+1, times[i])
		}
		return err
	}))
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(at[b]-at[a], strings.Compare(b, a)) })
	return ids
}

// A turn that is cancelled in the queue ends before earlier ones, and a clock can be set back.
func TestASessionIsPagedByLastChangeHoweverItsTurnsEnded(t *testing.T) {
	j, random := NewJournal(dbtest.Open(t)), rand.New(rand.NewPCG(1, 2))
	for round, disorder := range []int{0, 2, 5, 20, 1000} {
		filter, times := Filter{Session: fmt.Sprint("s", round)}, make([]int, 60)
		for i := range times {
			times[i] = 1 + i + random.IntN(disorder+1)
		}
		want := storeSession(t, j, filter.Session, times)
		for _, limit := range []int{1, 7, 59} {
			var got []string
			for cursor := ""; got == nil || cursor != ""; {
				page, next, err := j.Runs(t.Context(), filter, cursor, limit)
				check(t, err)
				for _, run := range page {
					got = append(got, run.ID)
				}
				cursor = next
			}
			if !slices.Equal(got, want) {
				t.Errorf("with a disorder of %d and pages of %d: got %v, want %v", disorder, limit, got, want)
			}
		}
	}
}

func TestALaterPageLooksOnlyAtItsOwnTurns(t *testing.T) {
	j, filter, times := NewJournal(dbtest.Open(t)), Filter{Session: "s"}, make([]int, 200)
	for i := range times {
		times[i] = i + 1
	}
	times[150], times[151] = times[151], times[150]
	storeSession(t, j, filter.Session, times)
	for cursor, page := "", 1; page < 20; page++ {
		_, next, err := j.Runs(t.Context(), filter, cursor, 10)
		check(t, err)
		from, err := parseRunCursor(next)
		check(t, err)
		condition, args := filter.around(from, 10)
		n, _, err := db.One(t.Context(), j.db, db.Column[int], `SELECT COUNT(*) FROM runs WHERE `+condition, args...)
		check(t, err)
		if left := len(times) - page*10; n > 11 || int(from.top) > left+3 {
			t.Errorf("with %d runs left, a page of 10 starts at turn %d and sorts %d", left, from.top, n)
		}
		cursor = next
	}
	for _, cursor := range []string{"1_61~", "1_61~0_0", "1_61~1_-1", "1_61~99999999999_0", "~1_1"} {
		if _, _, err := j.Runs(t.Context(), filter, cursor, 10); !fault.Is(err, fault.Invalid) {
			t.Errorf("the cursor %s gives %v", cursor, err)
		}
	}
}
