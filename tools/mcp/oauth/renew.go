package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// token returns the access token for an address, which is empty if there is none. It is never rejected,
// unless the authorization server gives that one again.
func (l *Login) token(ctx context.Context, address, rejected string) (string, error) {
	g := l.grantFor(address)
	if g == nil {
		return "", nil
	} else if g.Access != rejected && !passed(g.Due) {
		return g.Access, nil
	}
	turn, err := l.takeTurn(ctx)
	if err != nil {
		return "", fmt.Errorf("renew its login: %w", err)
	}
	defer turn.Release()
	switch g = l.grantFor(address); { // another request may have renewed it meanwhile
	case g == nil:
		return "", nil
	case g.Access != rejected && !passed(g.Due):
		return g.Access, nil
	}
	renewed, err := l.renew(ctx, turn, g)
	switch {
	case err == nil:
		return renewed.Access, nil
	case g.Access != rejected && !passed(g.Expires):
		return g.Access, nil
	case errors.Is(err, ErrNeeded):
		return "", nil
	}
	return "", fmt.Errorf("renew its login: %w", err)
}

// takeTurn comes before any change of the grant, on any replica, since a refresh token may work only once. What
// is stored is then known.
func (l *Login) takeTurn(ctx context.Context) (*db.Lease, error) {
	l.changing.Lock()
	vault := l.logins.Vault
	lease, err := vault.DB.Lock(ctx, l.secret)
	if err != nil {
		l.changing.Unlock()
		return nil, err
	}
	turn := &db.Lease{Context: lease, Release: sync.OnceFunc(func() { lease.Release(); l.changing.Unlock() })}
	if err := vault.Reload(ctx); err != nil {
		turn.Release()
		return nil, err
	}
	return turn, nil
}

// renew replaces a grant, and stores the new one before anyone can use it.
func (l *Login) renew(ctx context.Context, turn *db.Lease, g *grant) (*grant, error) {
	if g.Refresh == "" {
		return nil, ErrNeeded
	}
	// Once the request is sent the old token may be spent, so a caller that leaves must not cut it short.
	ctx = context.WithoutCancel(ctx)
	if l.unsaved == nil || l.unsaved.stored != g.stored {
		next, err := l.redeem(ctx, *g, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}})
		if answer, ok := errors.AsType[transport.OAuthError](err); ok && slices.Contains(final, answer.ErrorCode) && turn.Err() == nil {
			spent := *g
			spent.Refresh = ""
			return nil, errors.Join(ErrNeeded, l.save(ctx, audit.Server, &spent))
		} else if err != nil {
			return nil, err
		}
		l.unsaved = next
	}
	if turn.Err() != nil { // someone may have logged in or out since
		return nil, fault.New(fault.Unavailable, "the database was out of reach meanwhile")
	}
	next := l.unsaved
	return next, l.save(ctx, audit.Server, next)
}

// final are the refusals that trying again does not mend.
var final = []string{"invalid_grant", "invalid_client", "unauthorized_client"}

// save needs the turn.
func (l *Login) save(ctx context.Context, actor string, g *grant) error {
	data, err := jsonx.Marshal(g)
	if err != nil {
		return err
	}
	if err := l.logins.Vault.Put(ctx, actor, l.secret, string(data)); err != nil {
		return err
	}
	l.unsaved = nil
	l.stored() // which lets the tokens before last be forgotten
	return nil
}

// Clear forgets the login, and any attempt at one.
func (l *Login) Clear(ctx context.Context, actor string) error {
	turn, err := l.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if err := l.logins.exec(`DELETE FROM mcp_logins WHERE server = ?`, l.server); err != nil {
		return err
	}
	l.unsaved = nil
	err = l.logins.Vault.Delete(ctx, actor, l.secret)
	if fault.Is(err, fault.NotFound) {
		return fault.New(fault.NotFound, "nobody has logged in to the MCP server %q", l.server)
	}
	return err
}

// Secret is the name under which the login is stored.
func (l *Login) Secret() string { return l.secret }

// HandOver returns the login to an address for another runtime to store, or "" if there is none.
//
// When two runtimes use one refresh token that rotates, the authorization server takes the second for a
// thief and ends the login for both. So one renewal shows whether it rotates, and if so it moves: this
// runtime keeps only the access token.
func (l *Login) HandOver(ctx context.Context, address string) (secret, note string, err error) {
	turn, err := l.takeTurn(ctx)
	if err != nil {
		return "", "", err
	}
	defer turn.Release()
	g := l.grantFor(address)
	if g == nil {
		return "", "", nil
	}
	given, err := l.renew(ctx, turn, g)
	switch {
	case errors.Is(err, ErrNeeded):
		given, note = l.stored(), "it cannot be renewed, so log in there before it ends"
	case err != nil:
		return "", "", fault.New(fault.Unavailable, "the login to the MCP server %s cannot be renewed: %s", l.server, l.explain(err))
	case given.Refresh != g.Refresh:
		kept := *given
		kept.Refresh, note = "", "only one runtime can renew it, so log in again here before it ends"
		if err := l.save(ctx, audit.Server, &kept); err != nil {
			return "", "", err
		}
	}
	data, err := jsonx.Marshal(given)
	return string(data), note, err
}
