package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/internal/termtext"
)

// linkTime is how long a link works.
const linkTime = 10 * time.Minute

// Begin returns the link at which a person logs in to a server, whose references are resolved. Their browser
// is then sent to callback, which must call [Logins.Finish]. An earlier link stops working.
func (l *Login) Begin(ctx context.Context, actor string, server spec.MCPServer, callback string) (link string, err error) {
	l.beginning.Lock()
	defer l.beginning.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	found, err := l.discover(ctx, server, callback)
	if err != nil {
		return "", fault.New(fault.Unavailable, "cannot log in to the MCP server %s: %s", l.server, l.explain(err))
	}
	state := rand.Text()
	a := &attempt{
		Grant: grant{ID: rand.Text(), URL: server.URL, authority: found.authority, Scope: strings.Join(found.scopes, " ")},
		Actor: actor, Verifier: rand.Text() + rand.Text(), Callback: callback, NamesItself: found.namesItself,
		server: l.server, state: hashOf(state), expires: time.Now().Add(linkTime),
	}
	query := found.page.Query()
	for name, value := range map[string]string{
		"response_type": "code", "client_id": found.ClientID, "redirect_uri": callback, "state": state, "scope": a.Grant.Scope,
		"resource": found.Resource, "code_challenge": transport.GenerateCodeChallenge(a.Verifier), "code_challenge_method": "S256",
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	found.page.RawQuery = query.Encode()
	a.Link = found.page.String()
	if err := l.logins.keep(a); err != nil {
		return "", err
	}
	return a.Link, nil
}

// Finish takes the query that a browser brought back, and returns the name of the server that is now logged in to.
func (ls *Logins) Finish(ctx context.Context, query url.Values) (server string, err error) {
	ctx = context.WithoutCancel(ctx)
	a, err := ls.claim(ctx, query.Get("state"))
	if a == nil {
		return "", cmp.Or[error](err, fault.New(fault.Invalid, "this login is unknown, used or too old; start again with `cast gateway login`"))
	}
	l, failure := ls.For(a.server), ""
	if err = l.finish(ctx, a, query); err != nil {
		failure = l.explain(err)
		err = fault.New(fault.Invalid, "the login to %s failed: %s", l.server, failure)
	}
	return l.server, cmp.Or(err, ls.settle(a, failure))
}

func (l *Login) finish(ctx context.Context, a *attempt, query url.Values) error {
	switch {
	case (a.NamesItself || query.Has("iss")) && query.Get("iss") != a.Grant.Issuer:
		return errors.New("the answer came from another authorization server than the one that was asked")
	case query.Has("error"):
		return transport.OAuthError{ErrorCode: query.Get("error"), ErrorDescription: query.Get("error_description")}
	case query.Get("code") == "":
		return errors.New("the answer has no code")
	}
	g, err := l.redeem(ctx, a.Grant, url.Values{
		"grant_type": {"authorization_code"}, "code": {query.Get("code")}, "redirect_uri": {a.Callback}, "code_verifier": {a.Verifier},
	})
	if err != nil {
		return err
	}
	turn, err := l.takeTurn(ctx)
	if err == nil {
		defer turn.Release()
		err = l.save(ctx, a.Actor, g)
	}
	if err != nil {
		return fault.Of(err)
	}
	return nil
}

// explain makes an error, which may quote a stranger or an address with a secret in it, fit to show.
func (l *Login) explain(err error) string {
	err = netguard.WithoutURL(err)
	text := err.Error()
	if told, ok := errors.AsType[*fault.Error](err); ok {
		text = told.Message
	}
	line := []rune(termtext.Line(l.logins.Vault.Masker.Mask(text)))
	return string(line[:min(len(line), 400)])
}
