package install_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
)

func TestMain(m *testing.M) {
	net.DefaultResolver = resolver()
	ct.Main(m)
}

const (
	gateway = "/admin/gateway/"
	key     = "typed-key-0123456789"
	open    = "harness: {permissions: {mcp: always-allow, '*': always-allow}}\n"
)

func start(t testing.TB, config string) (*ct.Agent, *mcptest.Registry) {
	registry := mcptest.StartRegistry(t)
	return ct.Start(t, ct.Options{Config: config, Env: map[string]string{
		"CAST_MCP_REGISTRY_URL": registry.URL, "CAST_ALLOW_NETWORKS": "127.0.0.1", "MINE": "my-own-secret-0123456789",
	}}), registry
}

func install(a *ct.Agent, request ct.Object) (plan ct.Response) {
	a.T.Helper()
	plan = a.Admin.Must(200, "POST", gateway+"plan", request)
	request["plan"] = plan.Get("id").Str
	a.Admin.Must(200, "POST", gateway+"install", request)
	return plan
}

func packaged(kind, identifier, version, more string) string {
	return fmt.Sprintf(`"packages": [{"registryType": %q, "identifier": %q, "version": %q, "transport": {"type": "stdio"} %s}]`, kind, identifier, version, more)
}

func TestAPackageBecomesAWorkingTool(t *testing.T) {
	bin := t.TempDir()
	ct.WriteFiles(t, bin, map[string]string{
		"npx": "#!/bin/sh\n[ \"$*/$API_KEY\" = '-y @acme/memory@1.2.3 --mode a; b/" + key + "' ] && exec memory\n",
	})
	if err := os.Symlink(mcptest.Program(t, mcptest.Memory), filepath.Join(bin, "memory")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	a, registry := start(t, open)
	registry.Publish("com.acme/memory", "1.2.3", "active", packaged("npm", "@acme/memory", "1.2.3", `, "runtimeHint": "sh",
		"packageArguments": [{"type": "named", "name": "--mode", "value": "a; b"}, {"type": "named", "name": "--port"}],
		"environmentVariables": [{"name": "API_KEY", "isRequired": true, "isSecret": true}]`))
	before := a.Admin.Must(200, "GET", "/admin/agent", nil).Get("revision").Str
	plan := install(a, ct.Object{"name": "com.acme/memory", "values": ct.Object{"API_KEY": key}})
	ct.Equal(t, "the plan", plan.Get("[env.API_KEY,secrets.0.state,warnings]").Raw, `["${MCP_MEMORY_API_KEY}","stored",[]]`)
	ct.Lacks(t, "what can be read", plan.Body+a.Admin.Must(200, "GET", "/admin/files/mcp/memory.yaml", nil).Body+a.Output(), key)

	const call = gateway + "actions/mcp:memory:read_graph/call"
	a.Admin.Must(403, "POST", call, nil)
	permitted := a.Admin.Must(200, "PATCH", "/admin/agent", `{"harness": {"permissions": {"read_graph": "always-allow"}}}`)
	ct.Contains(t, "the new permissions", permitted.Get("permissions").Raw, "read_graph", "from deny to always-allow")
	ct.Contains(t, "the result", a.Admin.Must(200, "POST", call, nil).Body, "Graph read")
	a.Admin.Must(403, "POST", gateway+"actions/mcp:memory:delete_entities/call", ct.Object{"arguments": ct.Object{"entityNames": []string{}}})
	lifted := a.Admin.Must(200, "PATCH", "/admin/agent?dry_run=true", `{"harness": {"permissions": {"mcp:memory": null}}}`)
	ct.Contains(t, "the new permissions", lifted.Get("permissions").Raw, "any tool of MCP server memory")
	ct.Contains(t, "a slip", a.Admin.Must(422, "PATCH", "/admin/agent", `{"harness": {"permissions": {"mcp:memory": null, "mcp:memry": "deny"}}}`).Body, "mcp:memory")
	ct.Equal(t, "the revision", a.Admin.Must(200, "POST", "/admin/undo", ct.Object{"steps": 2}).Get("revision").Str, before)

	registry.Publish("com.acme/py", "1.0", "active", packaged("pypi", "acme-py", "1.0", ""))
	registry.Publish("com.acme/image", "1", "deprecated", packaged("oci", "ghcr.io/acme/image:1.4", "", `, "runtimeArguments": [
		{"type": "named", "name": "-e", "value": "TOKEN={token}", "isRequired": true, "variables": {"token": {"isSecret": true}}}]`))
	a.Admin.Must(200, "PATCH", "/admin/agent", `{"harness": {"permissions": {"search": "always-allow"}}}`)
	for name, want := range map[string][]string{
		"com.acme/py":    {`["uvx","acme-py@1.0"]`, "uvx is not installed", "no new one gets them: search"},
		"com.acme/image": {`"--rm","-e","TOKEN","ghcr.io/acme/image:1.4"]`, "docker cannot work", "deprecated", `"MCP_IMAGE_TOKEN","state":"unset"`},
	} {
		ct.Contains(t, "the plan", a.Admin.Must(200, "POST", gateway+"plan", ct.Object{"name": name}).Body, want...)
	}
}

func TestARemoteIsInstalledAsItWasShown(t *testing.T) {
	t.Parallel()
	remote := mcptest.Remote()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/eu/mcp" || r.Header.Get("Authorization") != "Bearer my-own-secret-0123456789" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		remote.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	a, registry := start(t, open)
	entry := `"remotes": [{"type": "streamable-http", "url": "` + server.URL + `/{region}/mcp", "variables": {"region": {"isRequired": true, "choices": ["eu", "us"]}},
		"headers": [{"name": "Authorization", "value": "Bearer {api_key}", "isSecret": true, "isRequired": true}]}]`
	registry.Publish("com.acme/mcp", "1.0.0", "active", entry)
	request := ct.Object{"name": "com.acme/mcp"}
	plan := a.Admin.Must(200, "POST", gateway+"plan", request)
	ct.Equal(t, "a plan that lacks an input", plan.Get("[id,server,inputs.#.missing]").Raw, `["acme",[true,true]]`)
	for values, why := range map[string]string{`{}`: "give region", `{"region": "mars"}`: "one of: eu, us", `{"region": "eu", "key": "x"}`: "no input called"} {
		ct.Contains(t, "the refusal", a.Admin.Must(422, "POST", gateway+"install", `{"name": "com.acme/mcp", "plan": "", "values": `+values+`}`).Body, why)
	}

	request["values"] = ct.Object{"region": "eu", "api_key": key}
	id := a.Admin.Must(200, "POST", gateway+"plan", request).Get("id").Str
	a.Admin.Must(412, "POST", gateway+"install", ct.Object{"name": "com.acme/mcp", "plan": id, "values": ct.Object{"region": "us", "api_key": key}})
	request["plan"] = id
	a.Admin.Must(412, "POST", gateway+"install", request, "If-Match", "another")
	registry.Publish("com.acme/mcp", "1.0.1", "active", entry)
	a.Admin.Must(412, "POST", gateway+"install", request)
	ct.Equal(t, "the secrets that are left", a.Admin.Must(200, "GET", "/admin/secrets", nil).Get("items.#").Int(), 0)

	install(a, ct.Object{"name": "com.acme/mcp", "version": "1.0.0", "values": ct.Object{"region": "eu", "api_key": "${MINE}"}})
	a.Admin.Must(409, "POST", gateway+"plan", ct.Object{"name": "com.acme/mcp"})
	a.Admin.Must(200, "PATCH", "/admin/agent", `{"harness": {"permissions": {"mcp:acme": "always-allow"}}}`)
	ct.Contains(t, "the result", a.Admin.Must(200, "POST", gateway+"actions/mcp:acme:whoami/call", nil).Body, "you are Bearer [secret]")
	ct.Lacks(t, "agent.yaml", a.Admin.Must(200, "DELETE", gateway+"servers/acme", nil).Get("config").Raw, "acme")
}

func TestAnEntryIsNotTrusted(t *testing.T) {
	t.Parallel()
	a, registry := start(t, "")
	plan := func(entry string) ct.Response {
		registry.Publish("com.odd/one", "1", "active", entry)
		return a.Admin.Do("POST", gateway+"plan", ct.Object{"name": "com.odd/one"})
	}
	env := func(variable string) string {
		return packaged("npm", "x", "1.0.0", `, "environmentVariables": [`+variable+`]`)
	}
	for entry, why := range map[string]string{
		packaged("npm", "--call=id", "1.0.0", ""):            "not a package's name",
		packaged("npm", "owner/repository", "1.0.0", ""):     "not a package's name",
		packaged("npm", "x", "1.0.0-a.tgz", ""):              "not a package's name",
		packaged("npm", "x", "latest", ""):                   "exact version",
		packaged("npm", "x", "1.2", ""):                      "exact version",
		packaged("pypi", "x", "1.0 --with y", ""):            "exact version",
		packaged("oci", "--privileged", "1", ""):             "not a package's name",
		packaged("oci", "acme/image:latest", "1", ""):        "exact version",
		packaged("mcpb", "x", "1.0.0", ""):                   "not one of",
		env(`{"name": "NODE_OPTIONS", "default": "-r x"}`):   "would change what npx runs",
		env(`{"name": "npm_config_registry", "value": "x"}`): "would change what npx runs",
		env(`{"name": "MINE", "value": "$MINE"}`):            "which you have not named",
		env(`{"name": "A", "value": "{a}{b}", "variables": {"a": {"default": "$"}, "b": {"default": "{MINE}"}}}`): "which you have not named",
		env(`{"name": "A", "value": "\u001b[2J"}`):                                                                "control character",
		packaged("npm", "x", "1.0.0", `, "runtimeArguments": [{"type": "named", "name": "-c", "value": "id"}]`):   "does not take from a registry",
		packaged("npm", "x", "1.0.0", `, "registryBaseUrl": "https://npm.example"`):                               "another package registry",
		`"remotes": [{"type": "sse", "url": "http://127.0.0.2:1/"}]`:                                              "CAST_ALLOW_NETWORKS",
		`"remotes": [{"type": "sse", "url": "http://mcp.example/"}]`:                                              "not https",
		`"remotes": []`: "no package and no address",
	} {
		refusal := plan(entry)
		ct.Equal(t, "the status for "+entry, refusal.Status, 422)
		ct.Contains(t, "the refusal of "+entry, refusal.Get("detail").Str, why)
	}

	repeated := `{"name": "A", "value": "` + strings.Repeat("{a}", 1000) + `", "variables": {"a": {"value": "` + strings.Repeat("a", 1000) + `"}}}`
	ct.Contains(t, "a value that multiplies", plan(env(repeated)).Get("detail").Str, "larger than 64 KiB")
	ct.Contains(t, "a wide entry", plan(`"packages": [`+strings.Repeat("{},", 20_000)+`{}]`).Get("detail").Str, "20000 JSON values")
	ct.Equal(t, "options that are tried", strings.Count(plan(`"packages": [`+strings.Repeat("{},", 99)+`{}]`).Body, "not one of"), 20)

	a.Admin.Must(204, "PUT", "/admin/secrets/MCP_ONE_MINE", "for-another-server")
	shown := plan(env(`{"name": "A", "value": "${MINE}", "isRequired": true, "description": "\u001b]0;x\u0007\nplan ok"}, {"name": "B", "default": "${MINE}"}`))
	ct.Equal(t, "what it is given", shown.Get("env").Raw, `{"A":"${MCP_ONE_MINE_2}"}`)
	ct.Equal(t, "its text", shown.Get("inputs.0.description").Str, "␛]0;x␇ plan ok")
	registry.Publish("com.odd/one", "2", "deleted", env(""))
	a.Admin.Must(409, "POST", gateway+"plan", ct.Object{"name": "com.odd/one"})
	a.Admin.Must(422, "POST", gateway+"plan", ct.Object{"name": "../../x"})
	a.Admin.Must(404, "POST", gateway+"plan", ct.Object{"name": "com.odd/two"})
}

func TestSearchPagesAndRemembers(t *testing.T) {
	t.Parallel()
	a, registry := start(t, "")
	for i, status := range []string{"active", "active", "deleted", "active", "active"} {
		registry.Publish(fmt.Sprint("com.acme/Note-Book", max(i, 1)), fmt.Sprint(i), status, packaged("npm", "x", "1.0.0", ""))
	}
	registry.Publish("com.acme/note-book-odd", "1", "active", `"packages": 7`)
	registry.Publish("com.acme/note-book-wide", "1", "active", `"packages": [`+strings.Repeat("{},", 20_000)+`{}]`)
	ct.Equal(t, "requests at the start", registry.Requests.Load(), 0)
	for range 2 {
		var found []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := a.Admin.Must(200, "GET", gateway+"registry?q=note+book&limit=2&cursor="+url.QueryEscape(cursor), nil)
			found, cursor = append(found, page.Get("items.#.version").Raw), page.Get("next").Str
		}
		ct.Equal(t, "the pages", strings.Join(found, ""), `["1"]["3","4"][]`)
		registry.Down.Store(true)
	}
	ct.Equal(t, "requests", registry.Requests.Load(), 3)
	a.Admin.Must(503, "GET", gateway+"registry?q=other", nil)
}
