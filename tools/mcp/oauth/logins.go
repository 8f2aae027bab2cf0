// Package oauth logs Cast in to the MCP servers that ask for it, and keeps those logins alive.
package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/secrets"
)

// SecretPrefix starts the name of each stored login. No ${NAME} may be allowed to read one.
const SecretPrefix = "CAST_OAUTH_"

// ErrNeeded says that a server turns Cast away until someone logs in. Chat users may see it, so it has no link.
var ErrNeeded = errors.New("it needs a login, which the agent's operator can give with `cast gateway login`")

// Logins is the logins of all servers. It is safe for concurrent use, and costs nothing until it is used.
type Logins struct {
	Vault *secrets.Vault
	// Allow lists the private networks that any server may send Cast to.
	Allow []netip.Prefix

	mu       sync.Mutex
	byServer map[string]*Login
}

// Login is the login of the server with one name.
type Login struct {
	logins         *Logins
	server, secret string
	parsed         atomic.Pointer[grant]
	// refused is the last time that Cast was turned away.
	refused atomic.Pointer[refusal]

	// changing has this replica's callers of [Login.takeTurn] queue. It guards unsaved.
	changing sync.Mutex
	// unsaved is a renewed grant that could not be stored. Its stored is that of the one that it is to replace.
	unsaved *grant

	// parsing guards retired, the grant before the present one, whose tokens are still masked.
	parsing sync.Mutex
	retired *grant

	// beginning makes attempts start one at a time.
	beginning sync.Mutex
}

// refusal is an address that turned Cast away, and the ID of the login that it had then. A new login makes it void.
type refusal struct{ address, login string }

// grant is a login as it is stored.
type grant struct {
	// ID is new for each login, and outlives its renewals.
	ID string `json:"id"`
	// URL is the only address that the access token is sent to.
	URL string `json:"url"`
	authority
	Access  string    `json:"access_token"`
	Refresh string    `json:"refresh_token,omitempty"`
	Scope   string    `json:"scope,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	// Due is when to renew it.
	Due time.Time `json:"due,omitzero"`

	stored string
}

// For returns a server's login, whether or not anyone has logged in.
func (ls *Logins) For(server string) *Login {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byServer == nil {
		ls.byServer = map[string]*Login{}
	}
	if ls.byServer[server] == nil {
		sum := sha256.Sum256([]byte(server))
		ls.byServer[server] = &Login{logins: ls, server: server, secret: fmt.Sprintf("%s%s_%X", SecretPrefix, secrets.Name(server), sum[:4])}
	}
	return ls.byServer[server]
}

// stored returns the grant that the secret store holds, or nil. Its tokens are masked from then on.
func (l *Login) stored() *grant {
	text := l.logins.Vault.Lookup(l.secret)
	if text == "" {
		return nil
	}
	if g := l.parsed.Load(); g != nil && g.stored == text {
		return g
	}
	l.parsing.Lock()
	defer l.parsing.Unlock()
	previous, g := l.parsed.Load(), &grant{stored: l.logins.Vault.Lookup(l.secret)}
	if previous != nil && previous.stored == g.stored {
		return previous
	}
	if jsonx.Unmarshal([]byte(g.stored), g) != nil {
		return nil
	}
	l.mask(g)
	l.parsed.Store(g)
	// Masking costs time for each value that it knows, and a login gets new tokens every hour.
	if old := l.retired; old != nil && old.ID == g.ID {
		for _, value := range []string{old.stored, old.Access, old.Refresh} {
			if !slices.Contains([]string{g.stored, g.Access, g.Refresh, previous.Access, previous.Refresh}, value) {
				l.logins.Vault.Masker.Forget(value)
			}
		}
	}
	l.retired = previous
	return g
}

func (l *Login) mask(g *grant) {
	for _, value := range []string{g.Access, g.Refresh, g.ClientSecret} {
		l.logins.Vault.Masker.Add(value)
	}
}

// grantFor returns the grant only if it was made for the address, so that no edit can send it elsewhere.
func (l *Login) grantFor(address string) *grant {
	if g := l.stored(); g != nil && g.URL == address {
		return g
	}
	return nil
}

// ID changes when someone logs in to the address, or out.
func (l *Login) ID(address string) string {
	if g := l.grantFor(address); g != nil {
		return g.ID
	}
	return ""
}

// Status is how a login stands.
type Status struct {
	Server  string     `json:"server"`
	State   string     `json:"state" enum:"none,needed,connected" doc:"None: the server has not asked for a login."`
	Issuer  string     `json:"issuer,omitempty"`
	Scopes  []string   `json:"scopes,omitempty"`
	Expires *time.Time `json:"expires_at,omitzero" doc:"When the access token ends."`
	Renews  bool       `json:"renews" doc:"Whether Cast can get a new access token by itself."`
	Link    string     `json:"link,omitempty" doc:"Where to log in. Only a token with the admin scope is shown it."`
	Error   string     `json:"error,omitempty" doc:"Why the last attempt failed."`
}

// The states of a login.
const (
	None      = "none"
	Needed    = "needed"
	Connected = "connected"
)

// Status describes the login to an address. It has the link of an attempt that is under way.
func (l *Login) Status(ctx context.Context, address string) (Status, error) {
	status := Status{Server: l.server, State: None}
	switch a, err := l.logins.find(ctx, "server", l.server); {
	case err != nil:
		return status, err
	case a == nil:
	case a.failure != "":
		status.Error = a.failure
	case !passed(a.expires):
		if a.Grant.URL == address {
			status.Link = a.Link
		}
	case !a.claimed: // or an earlier login would pass for its outcome
		status.Error = "the link ended unused"
	default:
		status.Error = "the server stopped while it was finishing the login"
	}
	// An attempt that is gone may have succeeded on another replica just now.
	if err := l.logins.Vault.Reload(ctx); err != nil {
		return status, err
	}
	if g := l.grantFor(address); g != nil {
		status.State, status.Issuer, status.Scopes, status.Renews = Connected, g.Issuer, strings.Fields(g.Scope), g.Refresh != ""
		if !g.Expires.IsZero() {
			status.Expires = &g.Expires
		}
		if !status.Renews && passed(g.Expires) {
			status.State = Needed
		}
	}
	if refused := l.refused.Load(); refused != nil && *refused == (refusal{address, l.ID(address)}) {
		status.State = Needed
	}
	return status, nil
}

func passed(t time.Time) bool { return !t.IsZero() && time.Now().After(t) }
