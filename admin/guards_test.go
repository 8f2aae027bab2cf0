package admin_test

import (
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
)

func TestAGuardThatIsEmptyOrMisspeltStopsTheChange(t *testing.T) {
	a := ct.Start(t, ct.Options{Files: map[string]string{"docs/a.md": "a"}, Env: map[string]string{"CAST_BUILDER_MODEL": "openrouter/test/model"}})
	revision := func() string { return a.Admin.Must(200, "GET", "/admin/agent", nil).Get("revision").Str }
	before := revision()
	const patch, prompt = `{"description":"Changed."}`, `{"prompt":"Hi"}`
	const message = `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Hi"}]}}`
	for _, c := range []struct {
		status             int
		method, path, body string
		header             []string
	}{
		{422, "PATCH", "/admin/agent?dry_run=", patch, nil},
		{422, "PATCH", "/admin/agent?dry_run=&summary=a", patch, nil},
		{422, "PATCH", "/admin/agent?dry_run=%zz", patch, nil},
		{422, "PATCH", "/admin/agent?dry_run=false&dry_run=true", patch, nil},
		{422, "PATCH", "/admin/agent?summary=a;dry_run=true", patch, nil},
		{422, "PATCH", "/admin/agent?dryrun=true", patch, nil},
		{422, "PATCH", "/admin/agent?dry-run=true", patch, nil},
		{422, "PATCH", "/admin/agent", patch, []string{"If-Match", ""}},
		{412, "PATCH", "/admin/agent", patch, []string{"If-Match", `""`}},
		{412, "PUT", "/admin/secrets/A", "a long value", []string{"If-Match", before}},
		{412, "POST", "/admin/sessions", "", []string{"If-Match", "*"}},
		{200, "PATCH", "/admin/agent?dry%5Frun=true&", patch, []string{"If-Match", before}},
		{200, "PATCH", "/admin/agent?dry_run&summary=", patch, nil},
		{422, "DELETE", "/admin/files/docs/", "", nil},
		{422, "DELETE", "/admin/files/", "", nil},
		{422, "DELETE", "/admin/secrets/A?dry_run=true", "", nil},
		{422, "POST", "/admin/sessions/import?owner=", `{"messages":[]}`, nil},
		{422, "POST", "/admin/gateway/actions/a/call", "{}", []string{"Idempotency-Key", ""}},
		{422, "POST", "/admin/builder/query?dry_run=true", prompt, nil},
		{422, "POST", "/approvals/a?dry_run=true", `{"approved":true}`, nil},
		{422, "POST", "/runs/a/cancel?dry_run=true", "", nil},
		{422, "POST", "/query", prompt, []string{"Idempotency-Key", ""}},
		{400, "POST", "/a2a/message:send", message, []string{"Idempotency-Key", ""}},
		{400, "POST", "/v1/chat/completions", `{"messages":[{"role":"user","content":"Hi"}]}`, []string{"Idempotency-Key", ""}},
		{200, "GET", "/admin/runs?cursor=", "", nil},
	} {
		if got := a.Admin.Do(c.method, c.path, c.body, c.header...); got.Status != c.status {
			t.Errorf("%s %s %q: status %d, want %d: %.200s", c.method, c.path, c.header, got.Status, c.status, got.Body)
		}
	}
	ct.Equal(t, "the revision", revision(), before)
	ct.Equal(t, "sessions", a.Admin.Must(200, "GET", "/admin/sessions", nil).Get("items.#").Int(), 0)
}
