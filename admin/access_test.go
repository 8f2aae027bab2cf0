package admin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func mint(a *ct.Agent, name string, scopes ...string) (id string, client ct.Client) {
	a.T.Helper()
	minted := a.Admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": name, "scopes": scopes})
	return minted.Get("id").Str, a.As(minted.Get("token").Str)
}

func auditOf(a *ct.Agent, action string) gjson.Result {
	return a.Admin.Must(200, "GET", "/admin/audit?action="+action, nil).Get("items")
}

func lastRequest(a *ct.Agent) *fakemodel.Request {
	requests := a.Model.Requests()
	for strings.HasPrefix(requests[len(requests)-1].System, "Give the topic") {
		requests = requests[:len(requests)-1]
	}
	return requests[len(requests)-1]
}

// stored is every byte that the database has written or, on PostgreSQL, that it holds.
func stored(a *ct.Agent) (all string) {
	if dbtest.OnPostgres() {
		return string(unpackBackup(a.T, takeBackup(a))[0].data)
	}
	files, _ := filepath.Glob(filepath.Join(a.DataDir, "cast.db*"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		all += string(data)
	}
	return all
}

func TestATokensNameOutlivesIt(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	id, first := mint(a, "CI bot", "chat", "chat")
	task := first.Say("hi")
	a.Restart()
	first = a.As(first.Token)
	ct.Equal(t, "after a restart", first.Task(task.ID).Text, "Hello.")
	listed := a.Admin.Must(200, "GET", "/admin/tokens", nil)
	ct.Equal(t, "list", listed.Get("items.#.[name,scopes,expires_at]").Raw, `[["CI bot",["chat"],null]]`)
	ct.Lacks(t, "what is kept", listed.Body+stored(a)+a.Output(), first.Token[5:])

	a.Admin.Must(204, "DELETE", "/admin/tokens/"+id, nil)
	a.Admin.Must(404, "DELETE", "/admin/tokens/"+id, nil)
	first.Must(401, "GET", "/a2a/tasks", nil)
	a.Restart()
	a.As(first.Token).Must(401, "GET", "/a2a/tasks", nil)
	_, second := mint(a, "CI bot", "chat")
	ct.Equal(t, "with a new token", second.Send(ct.Message{Text: "again", Context: task.Context}).State, "completed")
	ct.Equal(t, "audit", a.Admin.Must(200, "GET", "/admin/audit?target="+id, nil).Get("items.#.action").Raw, `["token.revoke","token.create"]`)
}

func TestTokensThatAreRefused(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	for _, name := range []string{"", "owner", "Admin", "metrics", "owner/alice", "slack:1", "(server)", " a", "a\n", "оwner", strings.Repeat("a", 65)} {
		ct.Contains(t, name, a.Admin.Must(422, "POST", "/admin/tokens", ct.Object{"name": name, "scopes": []string{"chat"}}).Body, "name")
	}
	for body, field := range map[string]string{
		`{"name":"a"}`: "scopes", `{"name":"a","scopes":[]}`: "scopes", `{"name":"a","scopes":["public"]}`: "scopes",
		`{"name":"a","scopes":["chat"],"expires_in":0}`:                                     "expires_in",
		`{"name":"a","scopes":["chat"],"expires":60}`:                                       "expires",
		`{"name":"a","scopes":["chat"],"expires_at":"2001-01-01T00:00:00Z"}`:                "expires_at",
		`{"name":"a","scopes":["chat"],"expires_at":"2999-01-01T00:00:00Z","expires_in":1}`: "not both",
	} {
		ct.Contains(t, body, a.Admin.Must(422, "POST", "/admin/tokens", body).Get("detail").Str, field)
	}
	ct.Equal(t, "tokens", a.Admin.Must(200, "GET", "/admin/tokens", nil).Get("items").Raw, "[]")
}

func TestATokenThatEndsLosesItsStreams(t *testing.T) {
	a := ct.Start(t, ct.Options{Script: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Wait", Stall: true} }})
	id, revoked := mint(a, "revoked", "chat", "read")
	chat := revoked.Open("POST", "/", ct.Call("message/stream", ct.Message{Text: "hi"}.Params()))
	logs := revoked.Open("GET", "/admin/logs?follow=true", nil)
	blocked := make(chan ct.Response)
	go func() { blocked <- revoked.RPC("message/send", ct.Message{Text: "hi"}.Params()) }()
	ct.Eventually(t, "both runs work", func() bool { return len(a.Model.Requests()) == 2 })
	a.Admin.Must(204, "DELETE", "/admin/tokens/"+id, nil)
	for range ct.Events(chat) {
	}
	for range ct.Events(logs) {
	}
	ct.Contains(t, "the waiting request", (<-blocked).Body, "revoked")
	ct.Eventually(t, "its runs go on", func() bool {
		return a.Admin.Must(200, "GET", "/admin/runs?state=working", nil).Get("items.#").Int() == 2
	})

	expiry := time.Now().Add(time.Second)
	brief := a.As(a.Admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": "brief", "scopes": []string{"read"}, "expires_at": expiry}).Get("token").Str)
	for range ct.Events(brief.Open("GET", "/admin/logs?follow=true", nil)) {
	}
	ct.Equal(t, "ended at its expiry", time.Since(expiry) > -time.Millisecond && time.Since(expiry) < time.Minute, true)
	brief.Must(401, "GET", "/admin/logs", nil)
}

func TestAStoredKeyIsLiveAndNeverReadBack(t *testing.T) {
	a := ct.Start(t, ct.Options{Env: map[string]string{"OPENROUTER_API_KEY": ""}})
	ct.Equal(t, "without a key", a.Say("hi").State, "failed")
	const path = "/admin/secrets/OPENROUTER_API_KEY"
	for key, body := range map[string]any{
		"as-it-is-1": "as-it-is-1", "from-echo-2": "from-echo-2\n", "notepad-3": "\ufeffnotepad-3\r\n",
		"as-json-4": ct.Object{"value": "as-json-4\n"}, "curl-dash-d-5": `{"value": "curl-dash-d-5"}`,
	} {
		a.Admin.Must(204, "PUT", path, body)
		task := a.Say("my key is " + key)
		ct.Equal(t, "header", lastRequest(a).Header.Get("Authorization"), "Bearer "+key)
		ct.Lacks(t, "what is kept", stored(a)+a.Output()+a.Admin.Must(200, "GET", "/admin/runs/"+task.ID, nil).Body, key)
	}
	a.Admin.Must(405, "GET", path, nil)
	ct.Equal(t, "list", a.Admin.Must(200, "GET", "/admin/secrets", nil).Get("items.#.[name,unreadable]").Raw, `[["OPENROUTER_API_KEY",false]]`)
	a.Admin.Must(204, "DELETE", path, nil)
	a.Admin.Must(404, "DELETE", path, nil)
	ct.Equal(t, "once deleted", a.Say("hi").State, "failed")
	ct.Equal(t, "audit", auditOf(a, "secret.put").Get("#").Int()+auditOf(a, "secret.delete").Get("#").Int(), 6)
}

func TestAPastedSecretGoesNoFurther(t *testing.T) {
	const stored = "the-crm-key-0123"
	a := ct.Start(t, ct.Options{})
	a.Admin.Must(201, "POST", "/admin/releases", ct.Object{"version": "1.0"})
	routes := []string{"GET /agent", "GET /files/ci.sh", "GET /diff", "GET /snapshots", "GET /audit", "POST /releases/1.0/restore?dry_run=true"}
	if !dbtest.OnPostgres() {
		a.Admin.Must(201, "POST", "/admin/git/init", nil)
		routes = append(routes, "GET /git/diff")
	}
	a.Admin.Must(204, "PUT", "/admin/secrets/CRM_KEY", stored)
	a.Admin.Must(200, "POST", "/admin/edit?summary="+stored, ct.Object{
		"patch": ct.Object{"description": stored}, "files": ct.Object{"ci.sh": "TOKEN=" + ct.AdminToken},
	})
	_, reader := mint(a, "reader", "read", "deploy")
	for _, route := range routes {
		method, path, _ := strings.Cut(route, " ")
		body := reader.Must(200, method, "/admin"+path, nil).Body
		ct.Lacks(t, route, body, stored, ct.AdminToken)
		ct.Contains(t, route, body, "[secret]")
	}
	ct.Equal(t, "for one who may write it back", a.Admin.Must(200, "GET", "/admin/files/ci.sh", nil).Body, "TOKEN="+ct.AdminToken)
	if dbtest.OnPostgres() { // which has no repository
		return
	}
	refusal := a.Admin.Must(422, "POST", "/admin/git/commit", ct.Object{"message": "All", "all": true})
	ct.Equal(t, "not committed", refusal.Get("errors.#.file").Raw, `["agent.yaml","ci.sh"]`)
}

func TestSecretsThatAreRefused(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	for _, name := range []string{
		"ADMIN_TOKEN", "AUTH_TOKEN", "METRICS_TOKEN", "CAST_SECRET_KEY", "CAST_UNCONFINED", "DATABASE_URL", "PORT",
		"OTEL_EXPORTER_OTLP_HEADERS", "OPENROUTER_BASE_URL", "my-key", "1KEY", "A%7D$%7BB",
	} {
		ct.Contains(t, name, a.Admin.Must(422, "PUT", "/admin/secrets/"+name, "a value").Body, "name:")
	}
	for _, body := range []any{"", "\n", "\xff\xfek\x00", `{"value": 12}`, `{"name":"KEY","value":"x"}`, ct.Object{"valeu": "x"}} {
		ct.Contains(t, "refusal", a.Admin.Must(422, "PUT", "/admin/secrets/KEY", body).Body, "value:")
	}
	a.Admin.Must(413, "PUT", "/admin/secrets/KEY", strings.Repeat("k", 64<<10+1))
	a.Admin.Must(204, "PUT", "/admin/secrets/FLY_API_TOKEN", "a host's key")
	a.Admin.Must(204, "PUT", "/admin/secrets/ACCOUNT", "{\n \"type\": \"service_account\"\n}\n")
}

func TestLogsAreMaskedAndCanBeFollowed(t *testing.T) {
	a := ct.Start(t, ct.Options{Env: map[string]string{"CAST_LOG_LEVEL": "debug"}})
	a.Do("GET", "/"+ct.ModelKey, nil)
	a.Do("GET", "/"+strings.Repeat("long", 5000), nil)
	ct.Eventually(t, "the requests are logged", func() bool {
		body := a.Admin.Must(200, "GET", "/admin/logs?limit=1000", nil).Body
		ct.Lacks(t, "log", body, ct.ModelKey, strings.Repeat("long", 2000))
		return strings.Contains(body, `"/[secret]"`) && strings.Contains(body, `"truncated"`)
	})
	ct.Equal(t, "by level", a.Admin.Must(200, "GET", "/admin/logs?level=info&limit=1", nil).Get("items.#.msg").Raw, `["agent ready"]`)

	stream := a.Admin.Open("GET", "/admin/logs?follow=true&level=info&limit=0", nil)
	task := a.Say("hi")
	for line := range ct.Events(stream) {
		ct.Equal(t, "the first new line", line.Get("id").Str, task.ID)
		break
	}
}

func TestApprovals(t *testing.T) {
	a := ct.Start(t, ct.Options{Config: withFiles + "harness: {permissions: {write: ask}}", Script: ct.Obedient})
	_, approver := mint(a, "approver", "approve")
	_, reader := mint(a, "reader", "read")
	const call = `write {"path":"a","content":"b"}`
	ask := func() (ct.Task, string) {
		task := a.Say(call)
		waiting := approver.Must(200, "GET", "/admin/approvals", nil)
		ct.Equal(t, "the reader's list", reader.Must(200, "GET", "/admin/approvals", nil).Body, waiting.Body)
		ct.Equal(t, "list", waiting.Get("items.#.[tool,arguments.path,run]").Raw, `[["write","a","`+task.ID+`"]]`)
		return task, "/admin/approvals/" + waiting.Get("items.0.id").Str
	}

	task, path := ask()
	for _, body := range []string{"", "{}", `{"approved":null}`, `{"approved":"yes"}`, `{"approve":true}`, `{"Approved":true}`} {
		ct.Contains(t, body, approver.Must(422, "POST", path, body).Body, "approved")
	}
	approver.Must(404, "POST", "/admin/approvals/none", `{"approved":true}`)
	ct.Equal(t, "still", a.Task(task.ID).State, "input-required")
	approver.Must(200, "POST", path, `{"approved":true}`)
	approver.Must(409, "POST", path, `{"approved":false}`)
	ct.Equal(t, "approved", a.Await(task.ID).State, "completed")
	timeline := a.Admin.Must(200, "GET", "/admin/runs/"+task.ID, nil).Get("timeline")
	ct.Equal(t, "timeline", timeline.Get("#.kind").Raw+timeline.Get("1.by").Str, `["model","approval","tool","model"]approver`)

	task, path = ask()
	approver.Must(200, "POST", path, `{"approved":false,"reason":"not today"}`)
	ct.Contains(t, "denied", a.Await(task.ID).Text, "not today")
	task, _ = ask()
	a.Admin.Send(ct.Message{Text: "approve", Task: task.ID})
	task, _ = ask()
	a.Send(ct.Message{Text: "never mind", Context: task.Context})
	task, _ = ask()
	a.Env["CAST_APPROVAL_TIMEOUT"] = "1ms"
	a.Restart()
	ct.Eventually(t, "it expires", func() bool { return a.Task(task.ID).State == "completed" })

	ct.Equal(t, "approvals", auditOf(a, "approval.approve").Get("#.actor").Raw, `["admin","approver"]`)
	denials := auditOf(a, "approval.deny")
	ct.Equal(t, "denials", denials.Get("#.actor").Raw, `["(server)","(server)","approver"]`)
	ct.Contains(t, "the expiry", denials.Get("0.detail").Str, call, "nobody approved")

	page := a.Admin.Must(200, "GET", "/admin/audit?action=approval.deny&limit=2", nil)
	rest := a.Admin.Must(200, "GET", "/admin/audit?action=approval.deny&limit=2&cursor="+page.Get("next").Str, nil)
	ct.Equal(t, "the last page", rest.Get("[items.#.actor,next]").Raw, `[["approver"],null]`)
}
