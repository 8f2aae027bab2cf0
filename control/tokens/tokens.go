// Package tokens knows who holds which token. Minted tokens are stored as hashes, and every valid token is
// checked from memory.
package tokens

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
)

// Token is all that can be read back about a minted token.
type Token struct {
	ID        string         `json:"id"`
	Name      string         `json:"name" doc:"The principal. Tokens with one name share their sessions and memory."`
	Scopes    []access.Scope `json:"scopes"`
	CreatedAt time.Time      `json:"created_at"`
	ExpiresAt *time.Time     `json:"expires_at" doc:"Null for a token that does not expire."`
}

// Grant is what a token gives its holder.
type Grant struct {
	access.Principal
	// Lifetime ends, with a fault as its cause, when the token expires or is revoked. It is nil for a
	// token from the environment.
	Lifetime context.Context

	token Token
	end   func(cause error)
}

// hash is what a token is found by, so that the time taken says nothing about the token.
type hash = [sha256.Size]byte

// Store holds the tokens. It is safe for concurrent use.
type Store struct {
	db           *db.DB
	stopWatching func()
	// changing is held from a read or write of the database until grants agrees with it. It guards closed.
	changing sync.Mutex
	closed   bool
	misses   misses

	mu     sync.RWMutex
	grants map[hash]*Grant
}

var (
	errExpired = fault.New(fault.Unauthenticated, "the token has expired")
	errRevoked = fault.New(fault.Unauthenticated, "the token has been revoked")
	errClosed  = fault.New(fault.Unavailable, "the server is shutting down")
)

// Open reads the minted tokens, and keeps them in step with the other replicas. fixed has the principals of the
// tokens from the environment.
func Open(ctx context.Context, database *db.DB, fixed map[string]access.Principal) (*Store, error) {
	s := &Store{db: database, grants: map[hash]*Grant{}}
	for token, principal := range fixed {
		s.grants[sha256.Sum256([]byte(token))] = &Grant{Principal: principal}
	}
	if err := s.reload(ctx); err != nil {
		return nil, err
	}
	s.stopWatching = database.Watch(topic, s.reload)
	return s, nil
}

func (s *Store) admit(sum hash, t Token) {
	lifetime, end := context.WithCancelCause(context.Background())
	g := &Grant{access.Principal{Name: t.Name, Scopes: t.Scopes}, lifetime, t, end}
	if t.ExpiresAt != nil {
		expiry := time.AfterFunc(time.Until(*t.ExpiresAt), func() { end(errExpired) })
		g.end = func(cause error) {
			expiry.Stop()
			end(cause)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants[sum] = g
}

// Check returns what a token allows, or nil if it is not valid.
func (s *Store) Check(token string) *Grant {
	sum := sha256.Sum256([]byte(token))
	g := s.find(sum)
	if g == nil && s.db.Shared() && strings.HasPrefix(token, prefix) {
		s.lookAgain()
		g = s.find(sum)
	}
	// The timer alone would be late after the machine has been suspended.
	if g != nil && g.token.ExpiresAt != nil && !time.Now().Before(*g.token.ExpiresAt) {
		g.end(errExpired)
		return nil
	}
	return g
}

func (s *Store) find(sum hash) *Grant {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.grants[sum]
}

// List returns the minted tokens that have not been revoked, the newest first.
func (s *Store) List() []Token {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var all []Token
	for _, g := range s.grants {
		if g.Lifetime != nil {
			all = append(all, g.token)
		}
	}
	slices.SortFunc(all, func(a, b Token) int { return strings.Compare(b.ID, a.ID) })
	return all
}

// Close ends every minted token's lifetime. After a restore, nothing else would end their requests.
func (s *Store) Close() {
	s.stopWatching()
	s.changing.Lock()
	defer s.changing.Unlock()
	s.closed = true
	s.drop(errClosed, func(Token) bool { return true })
}

func (s *Store) drop(cause error, matches func(Token) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sum, g := range s.grants {
		if g.Lifetime != nil && matches(g.token) {
			delete(s.grants, sum)
			g.end(cause)
		}
	}
}
