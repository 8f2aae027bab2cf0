package deployers

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// Relay passes a request on to a path, still escaped, of a deployment whose host keeps it private. The token must
// be one of that deployment's two, so nobody else can use this server's way in, or wake the machine. relay is as
// for [Manager.Connection].
func (m *Manager) Relay(w http.ResponseWriter, request *http.Request, id, path, token, relay string) error {
	r, host, err := m.reach(request.Context(), id)
	if err != nil && !fault.Is(err, fault.NotFound) && !errors.Is(err, errOtherKey) {
		return err // this server's own failure says nothing of the token
	}
	if err != nil || !host.Private || r.Release == "" || !r.accepts(token) {
		return fault.New(fault.Unauthenticated, "send the token from GET /admin/deployments/{id}/connection as a bearer token")
	}
	if err := r.checkNotStopped(); err != nil {
		return err
	}
	route, err := host.Connect(request.Context(), host.site(r))
	if err != nil {
		return m.explain(r, err)
	}
	if route.Close != nil {
		defer route.Close()
	}
	base, err := url.Parse(route.URL)
	if err != nil {
		return err
	}
	isCard := path == "/.well-known/agent-card.json" || path == "/.well-known/agent.json"
	(&httputil.ReverseProxy{
		Transport: web.Relaying(route.Transport),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Path, _ = url.PathUnescape(path) // it has been parsed once already
			p.Out.URL.RawPath = path
			p.SetURL(base)
			p.Out.Header.Del("Authorization")
			p.Out.Header.Del("Cookie")
			p.Out.Header.Set(client.EdgeHeader, "Bearer "+token)
			if isCard {
				p.Out.Header.Del("Accept-Encoding")
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if !isCard || response.StatusCode != http.StatusOK || request.Method != http.MethodGet {
				return nil
			}
			return readdress(response, relay)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, failure error) {
			err = m.explain(r, blame("be reached", failure))
		},
	}).ServeHTTP(w, request)
	return err
}

const maxCardSize = 16 << 20

// readdress makes a card lead to the relay, since a client calls the addresses on it and cannot reach the agent's own.
func readdress(response *http.Response, relay string) error {
	defer response.Body.Close()
	card, err := io.ReadAll(io.LimitReader(response.Body, maxCardSize))
	if err != nil {
		return err
	}
	var own struct {
		URL string `json:"url"`
	}
	if err := jsonx.Unmarshal(card, &own); err != nil {
		return err
	}
	opening := func(address string) []byte { return bytes.TrimSuffix(jsonx.AppendString(nil, address), []byte(`"`)) }
	if own.URL != "" {
		card = bytes.ReplaceAll(card, opening(own.URL), opening(relay+"/"))
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(card)), int64(len(card))
	response.Header.Set("Content-Length", strconv.Itoa(len(card)))
	return nil
}

func (r *record) accepts(token string) bool {
	env := r.private.Runtime.Env
	return subtle.ConstantTimeCompare([]byte(token), []byte(env[chatToken]))+subtle.ConstantTimeCompare([]byte(token), []byte(env[adminToken])) > 0
}
