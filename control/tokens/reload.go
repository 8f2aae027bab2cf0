package tokens

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/db"
)

// topic has news whenever a token is minted or revoked.
const topic = "tokens"

type row struct {
	Token
	hash    []byte
	scopes  string
	expires time.Time
}

func (r *row) fields() []any {
	return []any{&r.ID, &r.hash, &r.Name, &r.scopes, db.Time(&r.CreatedAt), db.Time(&r.expires)}
}

// reload takes up what the database holds now. Tokens that are still there keep their open requests.
func (s *Store) reload(ctx context.Context) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	rows, err := db.All(ctx, s.db, (*row).fields, `SELECT id, hash, name, scopes, created_at, expires_at FROM tokens`)
	if err != nil || s.closed {
		return err
	}
	stored := make(map[string]bool, len(rows))
	for _, r := range rows {
		var sum hash
		copy(sum[:], r.hash)
		if stored[r.ID] = true; s.find(sum) != nil {
			continue
		}
		for scope := range strings.FieldsSeq(r.scopes) {
			r.Scopes = append(r.Scopes, access.Scope(scope))
		}
		if !r.expires.IsZero() {
			r.ExpiresAt = &r.expires
		}
		s.admit(sum, r.Token)
	}
	s.drop(errRevoked, func(t Token) bool { return !stored[t.ID] })
	return nil
}

const (
	// However many tokens are made up, they cause one read in lookEvery, and take at most 1/lookShare of a connection's time.
	lookEvery = 100 * time.Millisecond
	lookShare = 10
	// lookWithin is how long a request is held up by a database that does not answer.
	lookWithin = time.Second
)

// misses paces the reads that unknown tokens cause.
type misses struct {
	sync.Mutex
	// last is when the last read began, and next when another may.
	last, next time.Time
}

// lookAgain returns after a read that began later than the call. A token may come straight from the replica that
// minted it, ahead of the news.
func (s *Store) lookAgain() {
	m, asked := &s.misses, time.Now()
	m.Lock()
	defer m.Unlock()
	if m.last.After(asked) || s.db.Ready() != nil {
		return
	}
	time.Sleep(time.Until(m.next))
	ctx, cancel := context.WithTimeout(context.Background(), lookWithin)
	defer cancel()
	m.last = time.Now()
	_ = s.reload(ctx) // the token then stays unknown
	m.next = m.last.Add(min(max(lookEvery, lookShare*time.Since(m.last)), lookWithin))
}
