package git

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/gitauth"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/spec"
)

// Credentials sign in to one remote: a token for https, or for ssh a private key and the line that
// ssh-keyscan prints for the host. They go to whichever remote they are handed in for, and are never stored.
type Credentials struct {
	User, Token  string
	Key, HostKey string
}

// checkURL never quotes the address, which may hold a password.
func checkURL(address string) (*transport.Endpoint, error) {
	endpoint, err := transport.NewEndpoint(address)
	if err == nil && !strings.ContainsFunc(address, unicode.IsControl) {
		switch web := strings.HasPrefix(endpoint.Protocol, "http"); {
		case endpoint.Password != "" || web && (endpoint.User != "" || strings.Contains(endpoint.Path, "?")):
			return nil, fault.New(fault.Invalid, "a repository's address cannot hold a user, a password or a query; give the token apart from it")
		case endpoint.Protocol == "file" && (filepath.IsAbs(address) || strings.HasPrefix(address, "file:///")):
			return endpoint, nil
		case endpoint.Host != "" && (endpoint.Protocol == "https" || endpoint.Protocol == "http" || endpoint.Protocol == "ssh"):
			return endpoint, nil
		}
	}
	return nil, fault.New(fault.Invalid, "that is not a repository's address; write it like https://github.com/acme/support.git or git@github.com:acme/support.git")
}

// withoutUser takes out the credentials that the git command may have been given in an address.
func withoutUser(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return address
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

func (c Credentials) signIn(address string) (transport.AuthMethod, error) {
	endpoint, err := checkURL(address)
	if err != nil || endpoint.Protocol == "file" {
		return nil, err
	}
	if endpoint.Protocol == "http" && c.Token != "" && !netguard.Loopback(strings.Trim(endpoint.Host, "[]")) {
		return nil, fault.New(fault.Invalid, "a token is not sent over plain http; use the remote's https address")
	}
	auth, err := gitauth.SignIn(endpoint, spec.GitRemote{User: c.User, Token: c.Token, Key: c.Key, HostKey: c.HostKey})
	if err != nil {
		return nil, fault.New(fault.Invalid, "%v", err)
	}
	return auth, nil
}

// explain turns a transport's failure into a fault. The cause is dropped, since a server's reply can
// repeat the credentials.
func (c Credentials) explain(ctx context.Context, err error) error {
	err = cmp.Or(ctx.Err(), err) // over ssh, the end of ctx shows only as a closed connection
	switch text := err.Error(); {
	case errors.Is(err, context.Canceled) || fault.Of(err).Kind != fault.Internal:
		return err
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed), strings.Contains(text, "unable to authenticate"):
		return fault.New(fault.Invalid, "the remote wants credentials, or refused these; give a token or a key that can reach the repository")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return fault.New(fault.Invalid, "the remote has no such repository; check the address and, if it is private, the token")
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return fault.New(fault.Conflict, "the remote repository has no commits yet")
	case strings.Contains(text, "non-fast-forward"):
		return fault.New(fault.Conflict, "the remote has commits that this branch lacks; pull first")
	case strings.Contains(text, "command error on"):
		return fault.New(fault.Conflict, "the remote declined the push: %.300q", c.mask(text))
	default:
		return fault.New(fault.Unavailable, "the remote could not be reached, or did not answer as git: %.300q", c.mask(text))
	}
}

func (c Credentials) mask(text string) string {
	if c.Token == "" {
		return text
	}
	return strings.ReplaceAll(text, c.Token, "***")
}
