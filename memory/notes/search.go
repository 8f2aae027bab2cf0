package notes

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/terms"
)

// maxResults is the most notes that a search returns.
const maxResults = 100

// A search scores by the query's rarest terms, which decide the ranking anyway, up to these limits.
const (
	maxScoredTerms    = 24
	maxScoredPostings = 250_000
)

// Search returns the notes that best match the words of query, the best first. Rare words and short notes
// count for more, and of equals the newer wins.
func (s *Store) Search(ctx context.Context, view View, query string, limit int) ([]Note, error) {
	if empty, err := s.Empty(ctx); empty || err != nil {
		return nil, err
	}
	weights, err := s.weigh(ctx, view, terms.OfQuery(query))
	if err != nil || len(weights) == 0 {
		return nil, err
	}
	best, err := s.rank(ctx, view, weights, min(limit, maxResults))
	if err != nil || len(best) == 0 {
		return nil, err
	}
	// The view is asked for again, since a removed note's seq may have gone to another's note meanwhile.
	list, args := oneOf(best)
	condition, args := view.narrow("seq"+list, args)
	found, err := db.All(ctx, s.db, (*Note).fields, selectNotes+"WHERE "+condition, args...)
	slices.SortFunc(found, func(a, b Note) int { return slices.Index(best, a.seq) - slices.Index(best, b.seq) })
	return found, err
}

// oneOf writes " IN (…)". The list is padded to a few fixed lengths, since every statement stays prepared.
func oneOf[T any](values []T) (string, []any) {
	const step = 16
	args := make([]any, (len(values)+step-1)/step*step)
	for i := range args {
		args[i] = values[min(i, len(values)-1)]
	}
	return " IN (?" + strings.Repeat(", ?", len(args)-1) + ")", args
}

// weigh picks the terms to score by, and says how much each counts.
func (s *Store) weigh(ctx context.Context, view View, terms []string) (map[string]float32, error) {
	if len(terms) == 0 {
		return nil, nil
	}
	type use struct {
		term  string
		notes int
	}
	list, args := oneOf(terms)
	condition, args := view.narrow("term"+list, args)
	uses, err := db.All(ctx, s.db, func(u *use) []any { return []any{&u.term, &u.notes} },
		`SELECT term, SUM(length(postings)) / 2 AS uses FROM note_terms WHERE `+condition+` GROUP BY term ORDER BY uses, term`, args...)
	if err != nil || len(uses) == 0 {
		return nil, err
	}
	// The commonest term stands in for the number of notes, which would take long to count.
	total := float64(uses[len(uses)-1].notes + 50)
	weights, postings := map[string]float32{}, 0
	for _, u := range uses[:min(len(uses), maxScoredTerms)] {
		if postings += u.notes; postings > maxScoredPostings && len(weights) > 0 {
			break
		}
		weights[u.term] = float32(math.Log1p(total / float64(u.notes)))
	}
	return weights, nil
}

// rank returns the seqs of the notes with the highest scores, the highest first.
func (s *Store) rank(ctx context.Context, view View, weights map[string]float32, limit int) ([]int64, error) {
	list, args := oneOf(slices.Collect(maps.Keys(weights)))
	condition, args := view.narrow("term"+list, args)
	rows, err := s.db.Query(ctx, `SELECT term, block, postings FROM note_terms WHERE `+condition+` ORDER BY term`, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	scores := map[int64]*[blockSize]float32{}
	for rows.Next() {
		var (
			term     string
			block    int64
			postings sql.RawBytes
		)
		if err := rows.Scan(&term, &block, &postings); err != nil {
			return nil, err
		}
		if scores[block] == nil {
			scores[block] = new([blockSize]float32)
		}
		score(scores[block], postings, weights[term])
	}
	return highest(scores, limit), rows.Err()
}

func score(scores *[blockSize]float32, postings []byte, weight float32) {
	byLength := [1 << lengthBits]float32{1, .95, .88, .78, .65, .5, .4, .3}
	for i := 0; i < len(postings); i += 2 {
		p := postingAt(postings, i)
		scores[p.place()] += weight * byLength[p.length()]
	}
}

func highest(scores map[int64]*[blockSize]float32, limit int) []int64 {
	var (
		seqs  []int64
		top   []float32 // their scores, falling
		floor float32
	)
	for _, block := range slices.Backward(slices.Sorted(maps.Keys(scores))) {
		for place, score := range slices.Backward(scores[block][:]) {
			if score <= floor {
				continue
			}
			at, _ := slices.BinarySearchFunc(top, score, func(held, score float32) int { return cmp.Or(cmp.Compare(score, held), -1) })
			seqs, top = slices.Insert(seqs, at, block*blockSize+int64(place)), slices.Insert(top, at, score)
			if len(top) > limit {
				seqs, top, floor = seqs[:limit], top[:limit], top[limit]
			}
		}
	}
	return seqs
}
