package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/spec"
)

// discovery is what it takes to make a link.
type discovery struct {
	authority
	page        *url.URL
	scopes      []string
	namesItself bool
}

// resource is a server's protected-resource metadata (RFC 9728), and where it was found.
type resource struct {
	Resource string   `json:"resource"`
	Scopes   []string `json:"scopes_supported"`
	at       string
}

// discover finds a server's authorization server, and gets a client there. mcp-go reads that server's metadata
// and registers; it would not look for the resource's at the root, take scopes from it, or insist on PKCE.
func (l *Login) discover(ctx context.Context, server spec.MCPServer, callback string) (found discovery, err error) {
	address, err := url.Parse(server.URL)
	if err != nil {
		return found, err
	}
	challenge, private, err := l.probe(ctx, server)
	if err != nil {
		return found, err
	}
	way := l.newGuard(private)
	defer way.CloseIdleConnections()
	if err := way.checkScheme(address); err != nil {
		return found, err
	}
	described, err := describe(ctx, way.client(), address, parameter(challenge, "resource_metadata"))
	if err != nil {
		return found, err
	}
	if found.scopes = server.OAuth.Scopes; len(found.scopes) == 0 {
		found.scopes = strings.Fields(cmp.Or(parameter(challenge, "scope"), strings.Join(described.Scopes, " ")))
	}
	handler := transport.NewOAuthHandler(transport.OAuthConfig{
		RedirectURI: callback, Scopes: found.scopes, ProtectedResourceMetadataURL: described.at, HTTPClient: way.client(),
	})
	// A server from before that metadata is its own authorization server.
	handler.SetBaseURL(cmp.Or(described.Resource, origin(address)))
	metadata, err := handler.GetServerMetadata(ctx)
	if err = cmp.Or(way.refusal, err); err != nil {
		return found, err
	}
	if !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256") {
		return found, errors.New("it names no authorization server that offers PKCE with S256; if it takes a token, give it one with auth.token")
	}
	if found.page, err = url.Parse(metadata.AuthorizationEndpoint); err != nil {
		return found, err
	}
	if err := way.checkScheme(found.page); err != nil {
		return found, err
	}
	found.namesItself = metadata.AuthorizationResponseIssParameterSupported
	found.authority = authority{
		Issuer: metadata.Issuer, TokenURL: metadata.TokenEndpoint, Private: private,
		Resource: cmp.Or(described.Resource, origin(address)+address.EscapedPath()),
		ClientID: server.OAuth.ClientID, ClientSecret: server.OAuth.ClientSecret,
	}
	return found, found.getClient(ctx, handler, metadata, callback)
}

// getClient registers a client unless the operator has given one, and settles how it proves itself.
func (a *authority) getClient(ctx context.Context, handler *transport.OAuthHandler, metadata *transport.AuthServerMetadata, callback string) error {
	if a.ClientID == "" {
		if metadata.RegistrationEndpoint == "" {
			return fmt.Errorf("it does not let clients register: register one with the redirect address %s, and set auth.client_id", callback)
		}
		if err := handler.RegisterClient(ctx, "Cast"); err != nil {
			return err
		}
		a.ClientID, a.ClientSecret = handler.GetClientID(), handler.GetClientSecret()
	}
	switch method := handler.GetTokenEndpointAuthMethod(); method {
	case "none":
		a.ClientSecret = ""
	case "": // RFC 8414 makes the header the default
		a.Basic = a.ClientSecret != "" && !slices.Contains(metadata.TokenEndpointAuthMethodsSupported, "client_secret_post")
	default:
		a.Basic = a.ClientSecret != "" && method == "client_secret_basic"
	}
	return nil
}

// probe calls a server with no token. It returns the challenge, and the address that answered if that is
// private. Going by the connection, and not by DNS, a server cannot claim to be where it is not.
func (l *Login) probe(ctx context.Context, server spec.MCPServer) (challenge string, private netip.Addr, err error) {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if to, ok := info.Conn.RemoteAddr().(*net.TCPAddr); ok && !netguard.Permits(to.AddrPort().Addr(), nil) {
			private = to.AddrPort().Addr().Unmap().WithZone("")
		}
	}})
	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"ping"}`
	if server.Transport == "sse" {
		method, body = http.MethodGet, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, server.URL, strings.NewReader(body))
	if err != nil {
		return "", private, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range server.Headers {
		request.Header.Set(name, value)
	}
	response, err := (&http.Transport{DialContext: netguard.PrivateDialer(l.logins.Allow).DialContext, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", private, err
	}
	defer response.Body.Close()
	return strings.Join(response.Header.Values("WWW-Authenticate"), ", "), private, nil
}

var parameters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))`) })

func parameter(challenge, name string) string {
	for _, match := range parameters().FindAllStringSubmatch(challenge, -1) {
		if strings.EqualFold(match[1], name) {
			return match[2] + match[3]
		}
	}
	return ""
}

// describe finds a server's metadata, which is empty if it has none.
func describe(ctx context.Context, web *http.Client, address *url.URL, named string) (resource, error) {
	root := origin(address) + "/.well-known/oauth-protected-resource"
	places := slices.Compact([]string{root + strings.TrimSuffix(address.EscapedPath(), "/"), root})
	if named != "" {
		places = []string{named}
	}
	for _, place := range places {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
		if err != nil {
			return resource{}, err
		}
		response, err := web.Do(request)
		if err != nil {
			return resource{}, err
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
		_ = response.Body.Close()
		found := resource{at: place}
		if err != nil || response.StatusCode != http.StatusOK || jsonx.Unmarshal(body, &found) != nil {
			continue
		}
		// Otherwise it could have Cast fetch it a token that is good for another server.
		if !covers(found.Resource, address) {
			return resource{}, fmt.Errorf("its metadata describes another server, %.100q", found.Resource)
		}
		return found, nil
	}
	return resource{}, nil
}

func covers(resource string, address *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && strings.EqualFold(origin(u), origin(address)) &&
		strings.HasPrefix(address.EscapedPath()+"/", strings.TrimSuffix(u.EscapedPath(), "/")+"/")
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }
