package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/cast-runtime/cast/internal/browsertest"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/web"
)

func TestFilesAreServedUnderThePolicy(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	anyone := a.As("")
	ct.Contains(t, "the greeting", a.Output(), a.URL+"/console/")
	index := anyone.Must(200, "GET", "/", nil, "Accept", "text/html")
	ct.Contains(t, "the policy", index.Header.Get("Content-Security-Policy"), "default-src 'none'", "require-trusted-types-for 'script'")
	ct.Lacks(t, "the policy", index.Header.Get("Content-Security-Policy"), "unsafe")
	ct.Equal(t, "without the slash", anyone.Must(200, "GET", "/console", nil).Body, index.Body)
	ct.Contains(t, "the root, for a program", anyone.Must(405, "GET", "/", nil).Body, "POST an A2A message")

	script := anyone.Must(200, "GET", "/console/lib/api.js", nil)
	ct.Equal(t, "its type", script.Header.Get("Content-Type"), "text/javascript; charset=utf-8")
	anyone.Must(304, "GET", "/console/lib/api.js", nil, "If-None-Match", script.Header.Get("ETag"))
	for _, path := range []string{"lib", "lib/", "nothing.js", "../console.go"} {
		anyone.Must(404, "GET", "/console/"+path, nil)
	}
}

func TestTheFirstMinuteBehindAPathPrefix(t *testing.T) {
	a := ct.Start(t, ct.Options{
		Files: map[string]string{"agent.yaml": "name: tester\nbrain:\n  model: echo\n"},
		Env:   map[string]string{"OPENROUTER_API_KEY": ""},
	})
	target, _ := url.Parse(a.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = web.Relaying(nil)
	proxy := http.StripPrefix("/agents/one", forward)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ct.Contains(t, "a request", r.RequestURI, "/agents/one/")
		ct.Lacks(t, "a request", r.RequestURI, ct.AdminToken, ct.ModelKey)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	b := browsertest.Open(t, front.URL+"/agents/one/")
	b.SignIn("not it")
	b.See("[role=alert]", "does not know that token")
	b.SignIn(" ADMIN_TOKEN=" + ct.AdminToken)
	b.Write("[name=key]", ct.ModelKey)
	b.Do(chromedp.KeyEvent(kb.Enter))
	b.See(".toast", "The agent is on openrouter/")
	b.Until(`!document.querySelector("[name=key]")`)
	b.Say("Hi")
	b.See(".reply", "Hello.")

	b.Do(chromedp.Reload())
	b.See(".reply", "Hello.")
	for _, title := range []string{"Approvals", "Runs", "Memory", "Editor", "Builder", "History", "Model and keys", "Releases", "Deployments", "Tokens"} {
		b.Visit(title)
		ct.Equal(t, "what is wrong with "+title, b.Text("main > .empty, main .notice.bad"), "")
	}
	b.Click("Sign out")
	b.See("h1", "Sign in")
	ct.Lacks(t, "the storage", b.Eval("JSON.stringify([sessionStorage, localStorage])"), ct.AdminToken)
}

func TestAMintedChatTokenGetsOnlyTheChatUntilItIsRevoked(t *testing.T) {
	a := ct.Start(t, ct.Options{Script: ct.Obedient, Config: asking})
	admin := browsertest.SignedIn(a.Admin, "tokens")
	admin.Click("New token")
	admin.Write("input", "ann")
	admin.Click("Create")
	admin.See("input", "cast_")

	b := browsertest.SignedIn(a.As(admin.Eval(`document.querySelector("dialog .mono").value`)), "editor")
	ct.Equal(t, "the pages", b.Text("nav:not([hidden]) a[href='#/editor']"), "")
	b.Say(`write {"path": "a.txt", "content": "A"}`)
	b.See(".approval", "approve scope")
	ct.Equal(t, "the choices", b.Text(".approval button"), "Deny")
	b.Click("Deny")
	b.See(".call", "denied")
	b.See(".reply footer", "")
	b.Click("New conversation")
	b.See(".welcome", "tester")
	b.Click("a.txt")
	b.See(".call", "denied")
	ct.Equal(t, "refused requests", b.Eval(`performance.getEntriesByType("resource").filter((r) => r.responseStatus >= 400).map((r) => r.name)`), "")

	a.Admin.Must(204, "DELETE", "/admin/tokens/"+a.Admin.Must(200, "GET", "/admin/tokens", nil).Get("items.0.id").Str, nil)
	b.Say("Still there?")
	b.See(".gate", "revoked")
}
