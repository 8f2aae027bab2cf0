package tokens

import (
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/internal/secrets"
)

// prefix lets people and secret scanners tell a Cast token when they see one.
const prefix = "cast_"

// Mint makes a token with the name, scopes and expiry of t. It returns the only copy of its secret.
func (s *Store) Mint(actor string, t Token) (_ Token, secret string, _ error) {
	if err := check(t); err != nil {
		return t, "", err
	}
	t.ID, t.CreatedAt = ids.New(), time.Now().UTC().Truncate(time.Microsecond)
	t.Scopes = slices.Compact(slices.Sorted(slices.Values(t.Scopes)))
	var expires int64
	if t.ExpiresAt != nil {
		expires = t.ExpiresAt.UnixMicro()
		t.ExpiresAt = new(time.UnixMicro(expires).UTC())
	}
	var names []string
	for _, scope := range t.Scopes {
		names = append(names, string(scope))
	}
	scopes := strings.Join(names, " ")

	secret = prefix + secrets.Random()
	sum := sha256.Sum256([]byte(secret))
	err := s.change(func(tx *db.Tx) error {
		err := tx.Exec(`INSERT INTO tokens (id, hash, name, scopes, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?)`,
			t.ID, sum[:], t.Name, scopes, t.CreatedAt.UnixMicro(), expires)
		if err != nil {
			return err
		}
		return audit.Record(tx, audit.Event{Actor: actor, Action: "token.create", Target: t.ID, Detail: t.Name + ": " + scopes})
	}, func() { s.admit(sum, t) })
	if err != nil {
		return t, "", err
	}
	return t, secret, nil
}

// change writes to the database, and then has this replica follow at once.
func (s *Store) change(write func(*db.Tx) error, follow func()) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	err := s.db.Write(func(tx *db.Tx) error { return errors.Join(write(tx), tx.Tell(topic, "changed")) })
	if err == nil {
		follow()
	}
	return err
}

const revokeAction = "token.revoke"

// Revoke removes a token, and ends the requests that it has open on any replica.
func (s *Store) Revoke(ctx context.Context, actor, id string) error {
	return s.change(func(tx *db.Tx) error {
		name, found, err := db.One(ctx, tx, db.Column[string], `DELETE FROM tokens WHERE id = ? RETURNING name`, id)
		if err != nil {
			return err
		}
		if !found {
			return fault.New(fault.NotFound, "there is no token with that id: GET /admin/tokens lists them")
		}
		return audit.Record(tx, audit.Event{Actor: actor, Action: revokeAction, Target: id, Detail: name})
	}, func() { s.drop(errRevoked, func(t Token) bool { return t.ID == id }) })
}

// KeepRevoked lets replace fill the database with an earlier state, which must not revive a token. The record
// of each revocation is carried over, for the next time.
func KeepRevoked(ctx context.Context, tx *db.Tx, replace func() error) error {
	revocations, _, err := audit.List(ctx, tx, audit.Filter{Action: revokeAction, Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	if err := replace(); err != nil {
		return err
	}
	for _, entry := range revocations {
		if err := errors.Join(tx.Exec(`DELETE FROM tokens WHERE id = ?`, entry.Target), audit.Keep(tx, entry)); err != nil {
			return err
		}
	}
	return nil
}

// A name has no slash, which parts a principal from its user in a memory's scope, and no colon or
// bracket, which are left for the callers that are not tokens. Being ASCII, no two names look alike.
var validName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9 ._@-]{0,62}[A-Za-z0-9])?$`)
})

func check(t Token) error {
	known := []access.Scope{access.Chat, access.Approve, access.Metrics, access.Read, access.Deploy, access.Admin}
	builtIn := []string{access.OwnerName, access.AdminName, access.MetricsName, access.BuilderName}
	switch {
	case !validName().MatchString(t.Name):
		return fault.New(fault.Invalid, "name: use up to 64 ASCII letters and digits, with any of . _ @ - and space between them")
	case slices.Contains(builtIn, strings.ToLower(t.Name)):
		return fault.New(fault.Invalid, "name: %s is one of Cast's own; choose another", t.Name)
	case len(t.Scopes) == 0 || slices.ContainsFunc(t.Scopes, func(s access.Scope) bool { return !slices.Contains(known, s) }):
		return fault.New(fault.Invalid, "scopes: list one or more of %q", known)
	case t.ExpiresAt != nil && !t.ExpiresAt.After(time.Now()):
		return fault.New(fault.Invalid, "expires_at: that time has passed; give a later one, or none")
	}
	return nil
}
