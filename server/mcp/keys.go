package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
)

const (
	// Keys are fetched again after keysFresh. If that fails, the old ones serve until keysUsable.
	keysFresh, keysUsable = 5 * time.Minute, time.Hour
	// fetchPause keeps tokens with made-up key ids from becoming requests to the issuer.
	fetchPause  = 10 * time.Second
	fetchTime   = 10 * time.Second
	maxDocument = 1 << 20
)

// keyring is an issuer's public keys.
type keyring struct {
	issuer *url.URL
	log    *slog.Logger
	latest atomic.Pointer[keySet]

	fetching sync.Mutex
	triedAt  time.Time
}

type keySet struct {
	keys      []jose.JSONWebKey
	fetchedAt time.Time
}

func (s *keySet) younger(age time.Duration) bool { return s != nil && time.Since(s.fetchedAt) < age }

// named returns the keys with an id. A token that names none may have been signed by any.
func (s *keySet) named(id string) []jose.JSONWebKey {
	return slices.DeleteFunc(slices.Clone(s.keys), func(key jose.JSONWebKey) bool { return id != "" && key.KeyID != id })
}

// find fetches the keys if they are old, or lack the one that is wanted.
func (k *keyring) find(ctx context.Context, id string) ([]jose.JSONWebKey, error) {
	switch set := k.latest.Load(); {
	case !set.younger(keysUsable) || len(set.named(id)) == 0:
		k.fetching.Lock()
		k.refresh(ctx)
	case !set.younger(keysFresh) && k.fetching.TryLock(): // a slow issuer holds up only one caller
		k.refresh(ctx)
	}
	if set := k.latest.Load(); set.younger(keysUsable) {
		return set.named(id), nil
	}
	return nil, fault.New(fault.Unavailable, "the OAuth issuer's keys cannot be fetched; the server's log has the cause")
}

// refresh unlocks k.fetching, which the caller holds.
func (k *keyring) refresh(ctx context.Context) {
	defer k.fetching.Unlock()
	if time.Since(k.triedAt) < fetchPause {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTime) // other callers wait for this too
	defer cancel()
	keys, err := k.fetch(ctx)
	if k.triedAt = time.Now(); err != nil {
		k.log.Error("cannot fetch the OAuth issuer's keys", "error", err)
		return
	}
	k.latest.Store(&keySet{keys, k.triedAt})
}

func (k *keyring) fetch(ctx context.Context) (keys []jose.JSONWebKey, err error) {
	address, err := k.discover(ctx)
	if err != nil {
		return nil, err
	}
	var set struct {
		Keys []jsonx.Raw `json:"keys"`
	}
	if err := getJSON(ctx, address, &set); err != nil {
		return nil, err
	}
	for _, raw := range set.Keys {
		// RFC 7517 has a key of an unknown kind passed over.
		if key := new(jose.JSONWebKey); key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, *key)
		}
	}
	return keys, nil
}

// discover returns the address of the keys. It tries the places of an issuer's metadata in MCP's order.
func (k *keyring) discover(ctx context.Context) (string, error) {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	tenant := strings.TrimRight(k.issuer.EscapedPath(), "/")
	var failures []error
	for _, place := range slices.Compact([]string{oauth + tenant, openID + tenant, tenant + openID}) {
		var metadata struct {
			Issuer string `json:"issuer"`
			Keys   string `json:"jwks_uri"`
		}
		switch err := getJSON(ctx, k.issuer.Scheme+"://"+k.issuer.Host+place, &metadata); {
		case err != nil:
			failures = append(failures, err)
		case metadata.Issuer != k.issuer.String():
			failures = append(failures, fmt.Errorf("the issuer calls itself %q: set CAST_OAUTH_ISSUER to exactly that", metadata.Issuer))
		case metadata.Keys == "":
			failures = append(failures, fmt.Errorf("%s has no jwks_uri", place))
		default:
			return metadata.Keys, nil
		}
	}
	return "", errors.Join(failures...)
}

// trusted reports whether nobody on the way could change what an address answers.
func trusted(address *url.URL) bool { return netguard.Secure(address) && address.User == nil }

// getJSON follows no redirect, which could lead to an address that is not trusted.
func getJSON(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !trusted(request.URL) {
		return fmt.Errorf("%q is not an https address", address)
	}
	request.Close = true // the next request is minutes away
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocument))
	if err != nil || response.StatusCode != http.StatusOK || jsonx.Unmarshal(body, into) != nil {
		return fmt.Errorf("%s answered %s, and not with the JSON expected", address, response.Status)
	}
	return nil
}
