package oauth_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/mcptest"
	"github.com/cast-runtime/cast/internal/secrets"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools/mcp/oauth"
)

func TestMain(m *testing.M) { ct.Main(m) }

const (
	logins = "/admin/gateway/logins"
	login  = logins + "/docs"
	whoami = "/admin/gateway/actions/mcp:docs:whoami/call"
)

func start(t *testing.T, address, more string, env map[string]string) *ct.Agent {
	return ct.Start(t, options(address, more, env))
}

func options(address, more string, env map[string]string) ct.Options {
	return ct.Options{
		Config: "tools: {mcp: [docs]}\nharness: {permissions: {mcp: always-allow}}\n", Script: ct.Obedient, Env: env,
		Files: map[string]string{"mcp/docs.yaml": "url: " + address + "\n" + more},
	}
}

func browse(t *testing.T, link string) ct.Response { return ct.Client{T: t}.Do("GET", link, nil) }

func logIn(t *testing.T, a *ct.Agent) {
	t.Helper()
	ct.Contains(t, "the page", browse(t, a.Admin.Must(200, "POST", login, nil).Get("link").Str).Body, "logged in to docs")
}

func works(t *testing.T, a *ct.Agent) {
	t.Helper()
	ct.Contains(t, "the result, with the token masked", a.Admin.Must(200, "POST", whoami, nil).Body, "you are Bearer [secret]")
}

// answerTo returns the address that the authorization server sends a browser back to.
func answerTo(t *testing.T, link string) *url.URL {
	request, _ := http.NewRequest(http.MethodGet, link, nil)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func TestFromTheFirstRefusalToLoggingOut(t *testing.T) {
	t.Parallel()
	authority := new(mcptest.Authority).Start(t)
	a := start(t, authority.Protect(t), "", nil)
	ct.Contains(t, "the servers", a.Admin.Must(200, "GET", "/admin/gateway/servers", nil).Body, "needs a login")
	ct.Equal(t, "requests before anyone asks for a link", authority.Requests.Load(), 0)
	link := a.Admin.Must(200, "GET", logins, nil).Get("items.0.link").Str
	ct.Contains(t, "the link", link, "scope=read&")
	reader := a.As(a.Admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": "r", "scopes": []string{"read"}}).Get("token").Str)
	ct.Equal(t, "what a reader sees", reader.Must(200, "GET", logins, nil).Get("items.0.[state,link]").Raw, `["needed"]`)
	ct.Lacks(t, "what a reader sees of one", reader.Must(200, "GET", login, nil).Body, "state=")
	reader.Must(403, "POST", login, nil)
	reader.Must(403, "DELETE", login, nil)

	back := answerTo(t, link).String()
	for _, wrong := range []string{strings.Replace(back, "state=", "state=X", 1), strings.Replace(back, "state=", "other=", 1)} {
		ct.Equal(t, "a wrong state", browse(t, wrong).Status, 400)
	}
	ct.Equal(t, "the right one", browse(t, back).Status, 200)
	ct.Equal(t, "a second use", browse(t, back).Status, 400)
	works(t, a)
	a.Restart()
	works(t, a)

	authority.Expire(false)
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { works(t, a) })
	}
	calls.Wait()
	ct.Equal(t, "renewals for calls at once", authority.Renewals.Load(), 1)
	a.Restart()
	authority.Expire(false)
	works(t, a)
	status := a.Admin.Must(200, "GET", login, nil)
	ct.Equal(t, "the state", status.Get("[state,renews]").Raw, `["connected",true]`)
	ct.Lacks(t, "all that can be read", status.Body+a.Output()+a.Admin.Must(200, "GET", "/admin/audit", nil).Body, "access-", "refresh-", "state=")

	a.Admin.Must(204, "DELETE", login, nil)
	a.Admin.Must(404, "DELETE", login, nil)
	ct.Equal(t, "the state", a.Admin.Must(200, "GET", logins, nil).Get("items.0.state").Str, "needed")
	ct.Contains(t, "a call", a.Admin.Must(503, "POST", whoami, nil).Body, "needs a login")
}

func TestReplicasShareALoginAndRenewItOnce(t *testing.T) {
	t.Parallel()
	authority := new(mcptest.Authority).Start(t)
	all := ct.StartReplicas(t, 3, options(authority.Protect(t), "", nil))
	a, b, c := all[0], all[1], all[2]
	ct.Equal(t, "the state", c.Admin.Must(200, "GET", logins, nil).Get("items.0.state").Str, "needed")
	link := a.Admin.Must(200, "POST", login, nil).Get("link").Str
	ct.Equal(t, "the link elsewhere", c.Admin.Must(200, "GET", login, nil).Get("link").Str, link)
	back := answerTo(t, link).RequestURI()
	b.Must(200, "GET", back, nil)
	a.Must(400, "GET", back, nil)
	ct.Equal(t, "the state", c.Admin.Must(200, "GET", login, nil).Get("[state,link]").Raw, `["connected"]`)

	for round := range int64(3) {
		var calls sync.WaitGroup
		for _, replica := range slices.Repeat(all, 3) {
			calls.Go(func() { works(t, replica) })
		}
		calls.Wait()
		ct.Equal(t, "renewals", authority.Renewals.Load(), round)
		authority.Expire(false)
	}
	b.Admin.Must(204, "DELETE", login, nil)
	ct.Equal(t, "the state", a.Admin.Must(200, "GET", logins, nil).Get("items.0.renews").Bool(), false)
}

func TestTheCommandWaitsForTheBrowser(t *testing.T) {
	t.Parallel()
	a := start(t, new(mcptest.Authority).Start(t).Protect(t), "", nil)
	run := func(browser func(back *url.URL)) (string, error) {
		var output strings.Builder
		cmd := exec.CommandContext(t.Context(), ct.Program(t, "cast"), "gateway", "login", "--url", a.URL, "docs")
		cmd.Env = []string{"CAST_TOKEN=" + ct.AdminToken, "HOME=" + t.TempDir(), "CAST_KEYCHAIN=off"}
		cmd.Stdout, cmd.Stderr = &output, &output
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		var link string
		ct.Eventually(t, "there is a link", func() bool {
			link = a.Admin.Must(200, "GET", login, nil).Get("link").Str
			return link != ""
		})
		browser(answerTo(t, link))
		err := cmd.Wait()
		return output.String(), err
	}
	output, err := run(func(back *url.URL) { browse(t, back.String()) })
	ct.Equal(t, "the error", err, nil)
	ct.Contains(t, "the output", output, "/authorize?", "Logged in to docs")
	output, err = run(func(back *url.URL) { browse(t, back.String()+"&error=access_denied") })
	ct.Equal(t, "whether a refusal fails", err != nil, true)
	ct.Contains(t, "the output", output, "access_denied")
	works(t, a)
}

func TestALoginOutlastsAnOutageButNotARevocation(t *testing.T) {
	t.Parallel()
	authority := (&mcptest.Authority{Terse: true}).Start(t)
	a := start(t, authority.Protect(t), "", nil)
	logIn(t, a)
	works(t, a)
	ct.Equal(t, "the scopes", a.Admin.Must(200, "GET", login, nil).Get("scopes").Raw, `["read","write"]`)
	authority.Down.Store(true)
	authority.Expire(false)
	ct.Contains(t, "the result", a.Admin.Do("POST", whoami, nil).Body, "renew its login")
	authority.Down.Store(false)
	ct.Eventually(t, "it works again", func() bool { return strings.Contains(a.Admin.Do("POST", whoami, nil).Body, "you are") })

	authority.Expire(true)
	a.Admin.Must(200, "POST", login, nil)
	told := a.Must(200, "POST", "/query", ct.Object{"prompt": "whoami {}"}).Body
	ct.Contains(t, "what a chat user is told", told, "needs a login")
	ct.Lacks(t, "what a chat user is told", told, authority.URL, "may have taken effect")
	ct.Equal(t, "the state", a.Admin.Must(200, "GET", login, nil).Get("[state,renews]").Raw, `["needed",false]`)
	logIn(t, a)
	works(t, a)
}

func TestATokenIsRenewedBeforeItEnds(t *testing.T) {
	t.Parallel()
	authority := (&mcptest.Authority{Life: time.Second, Secret: "client+secret/0123"}).Start(t)
	address := authority.Protect(t)
	a := start(t, address, "", map[string]string{"DOCS_SECRET": authority.Secret})
	ct.Contains(t, "the advice", a.Admin.Must(503, "POST", login, nil).Body, "auth.client_id", a.URL+"/admin/gateway/oauth/callback")
	a.Admin.Must(200, "PUT", "/admin/files/mcp/docs.yaml", "url: "+address+"\nauth: {type: oauth, client_id: given, client_secret: '${DOCS_SECRET}'}")
	logIn(t, a)
	ct.Eventually(t, "it has been renewed twice", func() bool {
		works(t, a)
		return authority.Renewals.Load() >= 2
	})
}

func TestNoEditSendsATokenElsewhere(t *testing.T) {
	t.Parallel()
	var sent atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Header.Get("X-Key") != "" {
			sent.Store(true)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer elsewhere.Close()
	a := start(t, new(mcptest.Authority).Start(t).Protect(t), "", nil)
	logIn(t, a)
	stored := a.Admin.Must(200, "GET", "/admin/secrets", nil).Get("items.0.name").Str
	for more, why := range map[string]string{"": "needs a login", "headers: {X-Key: '${" + stored + "}'}": "Cast's own"} {
		a.Admin.Must(200, "PUT", "/admin/files/mcp/docs.yaml", "url: "+elsewhere.URL+"\n"+more)
		ct.Contains(t, "the server", a.Admin.Must(200, "GET", "/admin/gateway/servers", nil).Get("items.0.error").Str, why)
	}
	ct.Equal(t, "whether anything was sent", sent.Load(), false)
	a.Admin.Must(200, "POST", "/admin/undo", ct.Object{"steps": 2})
	works(t, a)
}

func TestWhatIsRefusedOnTheWay(t *testing.T) {
	t.Parallel()
	authority := (&mcptest.Authority{Host: "127.0.0.2"}).Start(t)
	a := start(t, authority.Protect(t), "", nil)
	ct.Contains(t, "another private address", a.Admin.Must(503, "POST", login, nil).Body, "CAST_ALLOW_NETWORKS")
	ct.Equal(t, "requests to it", authority.Requests.Load(), 0)
	a.Env["CAST_ALLOW_NETWORKS"] = "127.0.0.2"
	a.Restart()
	for why, change := range map[string]func(url.Values){
		"another authorization server": func(q url.Values) { q.Del("iss") },
		"access_denied":                func(q url.Values) { q.Set("error", "access_denied\x1b[2J") },
		"invalid_grant":                func(q url.Values) { q.Set("code", "guessed") },
	} {
		back := answerTo(t, a.Admin.Must(200, "POST", login, nil).Get("link").Str)
		query := back.Query()
		change(query)
		back.RawQuery = query.Encode()
		page := browse(t, back.String())
		ct.Contains(t, "the page", page.Header.Get("Content-Type")+page.Body, "text/plain", why)
		ct.Lacks(t, "the page", page.Body, "\x1b")
		ct.Contains(t, "the status", a.Admin.Must(200, "GET", login, nil).Get("error").Str, why)
	}
	a.Admin.Must(200, "PUT", "/admin/files/mcp/docs.yaml", "url: "+(&mcptest.Authority{NoPKCE: true}).Start(t).Protect(t))
	ct.Contains(t, "with no PKCE", a.Admin.Must(503, "POST", login, nil).Body, "PKCE")
}

func TestALinkEndsAndATokenThatDoesNotRotateIsShared(t *testing.T) {
	t.Parallel()
	vault, _ := secrets.Open(t.Context(), secrets.Options{
		DB: dbtest.Open(t), Masker: &secrets.Masker{}, Fixed: func(string) bool { return false },
		Key: func() (string, error) { return strings.Repeat("0", 64), nil },
	})
	defer vault.Close()
	authority, all := (&mcptest.Authority{Secret: "client-secret"}).Start(t), &oauth.Logins{Vault: vault}
	l, server := all.For("docs"), spec.MCPServer{URL: authority.Protect(t), OAuth: spec.OAuth{ClientID: "given", ClientSecret: authority.Secret}}
	status := func() oauth.Status {
		status, err := l.Status(t.Context(), server.URL)
		ct.Equal(t, "the error", err, nil)
		return status
	}
	for _, age := range []time.Duration{11 * time.Minute, 9 * time.Minute} {
		link, err := l.Begin(t.Context(), "admin", server, "http://127.0.0.1/back")
		if err != nil {
			t.Fatal(err)
		}
		ct.Equal(t, "the error", l.Age(age), nil)
		ct.Equal(t, "whether the status tells of its end", status().Error != "", age > 10*time.Minute)
		_, err = all.Finish(t.Context(), answerTo(t, link).Query())
		ct.Equal(t, "whether a link works after "+age.String(), err == nil, age < 10*time.Minute)
	}
	var tokens []string
	for range 3 {
		given, note, err := l.HandOver(t.Context(), server.URL)
		if tokens = append(tokens, gjson.Get(given, "access_token").Str); err != nil || note != "" || !status().Renews {
			t.Fatalf("the hand-over: %q, %v", note, err)
		}
	}
	ct.Equal(t, "the tokens that are still masked", vault.Masker.Mask(strings.Join(tokens, " ")), tokens[0]+" [secret] [secret]")
}
