package mcp_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/mcptest"
)

// memoryAgent has the memory server behind a script of its own, which notes its process id.
func memoryAgent(t *testing.T) (a *casttest.Agent, pid func() int) {
	program := mcptest.Program(t, mcptest.Memory)
	a = casttest.Start(t, casttest.Options{
		Config: "tools:\n  mcp: [{server: memory}, {server: everything}, {server: broken}]\n" +
			"harness:\n  permissions: {mcp: always-allow, delete_entities: deny, search_nodes: ask}\n",
		Files: map[string]string{
			"mcp/memory.yaml":     fmt.Sprintf("command: [mcp/memory.sh, %q]\npaths: {read: [%[1]q]}\n", program),
			"mcp/memory.sh":       "#!/bin/sh\necho $$ > ~/pid\nexec \"$1\" -memory ~/graph.json\n",
			"mcp/everything.yaml": fmt.Sprintf("command: [%q]\n", mcptest.Program(t, mcptest.Everything)),
			"mcp/broken.yaml":     "command: no-such-program\n",
		},
		Script: casttest.Obedient, Binary: true,
	})
	return a, func() int {
		files, _ := filepath.Glob(filepath.Join(a.DataDir, "mcp", "memory-*", "pid"))
		text, _ := os.ReadFile(files[0])
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		return pid
	}
}

func answers(t *testing.T, task casttest.Task, want string) {
	t.Helper()
	if !strings.Contains(task.Text, want) {
		t.Errorf("the task is %s with %q (%s), want %q in it", task.State, task.Text, task.Status, want)
	}
}

func TestAnAgentUsesItsServers(t *testing.T) {
	t.Parallel()
	a, pid := memoryAgent(t)
	a.Say(`create_entities {"entities":[{"name":"Ada","entityType":"person","observations":["likes tea"]}]}`)
	answers(t, a.Say(`greet_structured {"name":"Ada"}`), "Hi Ada")
	answers(t, a.Say(`delete_entities {"entityNames":["Ada"]}`), "denied")
	if task := a.Say(`search_nodes {"query":"Ada"}`); task.State != "input-required" {
		t.Errorf("a call that must ask is %s", task.State)
	}
	if first := a.Model.Requests()[0]; !first.Offers("read_graph") || first.Offers("delete_entities") {
		t.Errorf("the first message was offered %v", first.ToolNames())
	}
	if !strings.Contains(a.Output(), "no-such-program") {
		t.Error("the broken server is not in the log")
	}

	first := pid()
	_ = syscall.Kill(first, syscall.SIGKILL)
	casttest.Eventually(t, "it is started again", func() bool { return pid() != first && pid() != 0 })
	answers(t, a.Say(`read_graph {}`), "likes tea")

	second := pid()
	a.Kill()
	casttest.Eventually(t, "it has died with the runtime", gone(second))
	a.Start()
	answers(t, a.Say(`read_graph {}`), "likes tea")
}

func TestAClashDoesNotLiftALimit(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for _, name := range []string{"a", "b"} {
		files["mcp/"+name+".yaml"] = "url: " + newFake(t, name, named("erase"), named("find"), named("read")).URL
	}
	a := casttest.Start(t, casttest.Options{
		Config: "tools:\n  builtin: [read]\n  mcp: [{server: a}, {server: b}]\n" +
			"harness:\n  permissions: {mcp: always-allow, erase: deny, b_erase: always-allow}\n",
		Files: files, Script: casttest.Obedient,
	})
	answers(t, a.Say(`a_erase {}`), "denied")
	want := []string{"a_find", "a_read", "b_erase", "b_find", "b_read"}
	got := slices.DeleteFunc(a.Model.Requests()[0].ToolNames(), func(name string) bool { return name[1] != '_' })
	if !slices.Equal(got, want) {
		t.Errorf("the model was offered %v, want %v", got, want)
	}
}

func TestAPermissionLeftByAServerGoesToNoOther(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for _, name := range []string{"a", "b"} {
		files["mcp/"+name+".yaml"] = "url: " + newFake(t, name, named("find"), named("list")).URL
	}
	a := casttest.Start(t, casttest.Options{
		Config: "tools: {mcp: [a]}\nharness: {permissions: {find: always-allow}}\n", Files: files,
	})
	offeredWith := func(patch string) string {
		a.Admin.Must(200, "PATCH", "/admin/agent", patch)
		a.Say("Hi")
		requests := a.Model.Requests()
		return strings.Join(slices.DeleteFunc(requests[len(requests)-1].ToolNames(), func(name string) bool {
			return !strings.HasSuffix(name, "find") && !strings.HasSuffix(name, "list")
		}), " ")
	}
	casttest.Equal(t, "at first", offeredWith(`{}`), "find")
	casttest.Equal(t, "with another server", offeredWith(`{"tools": {"mcp": ["b"]}}`), "")
	casttest.Equal(t, "once that is permitted", offeredWith(`{"harness": {"permissions": {"mcp:b": "ask"}}}`), "b_find list")
	casttest.Equal(t, "with the first again", offeredWith(`{"tools": {"mcp": ["a"]}, "harness": {"permissions": {"mcp:b": null}}}`), "find")
}

func TestAServerThatNeverAnswersHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	a := casttest.Start(t, casttest.Options{
		Config: "tools:\n  mcp: [{server: silent}]\n",
		Files:  map[string]string{"mcp/silent.yaml": `command: [sh, -c, "cat >/dev/null"]`},
	})
	a.Must(200, "GET", "/ready", nil)
	task := a.Submit(casttest.Message{Text: "hello"})
	if canceled := a.TaskCall("tasks/cancel", casttest.Object{"id": task.ID}); canceled.State != "canceled" {
		t.Errorf("a run that waited for the server is %s after a cancel", canceled.State)
	}
}

func TestAServerCanKeepTheNetwork(t *testing.T) {
	t.Parallel()
	program := mcptest.Program(t, mcptest.Memory)
	listener := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(listener.Close)
	// The script reaches the listener before it serves, so the server starts only with the network.
	server := fmt.Sprintf("command: [bash, -c, ': <>/dev/tcp/127.0.0.1/%d && exec $0', %q]\npaths: {read: [%[2]q]}\n",
		listener.Listener.Addr().(*net.TCPAddr).Port, program)
	a := casttest.Start(t, casttest.Options{
		Config: "tools: {mcp: [{server: memory}]}\nharness: {permissions: {mcp: ask}}\nsandbox: {network: false}",
		Files:  map[string]string{"mcp/memory.yaml": server + "network: true"},
		Script: casttest.Obedient,
	})
	waiting := a.Say(`read_graph {}`)
	casttest.Equal(t, "with the network", waiting.State, "input-required")

	a.Admin.Must(200, "PUT", "/admin/files/mcp/memory.yaml", server)
	answers(t, a.Say(`read_graph {}`), "no tool named")
	answers(t, a.Admin.Send(casttest.Message{Text: "approve", Task: waiting.ID}), "denied")
}

func TestASecretIsMaskedHoweverAServerEscapesIt(t *testing.T) {
	t.Parallel()
	const secret = "pass&word<0123>" // which Go's encoder writes with \u
	escaped, _ := json.Marshal(secret)
	f := newFake(t, "it")
	f.others = map[string]string{
		"resources/list": fmt.Sprintf(`{"resources":[{"uri":"a:b","name":%s}]}`, escaped),
		"resources/read": fmt.Sprintf(`{"contents":[{"uri":"a:b","text":%s}]}`, escaped),
		"prompts/get":    fmt.Sprintf(`{"messages":[{"role":"user","content":{"type":"text","text":%s}}]}`, escaped),
	}
	a := casttest.Start(t, casttest.Options{Config: "tools: {mcp: [it]}", Files: map[string]string{"mcp/it.yaml": "url: " + f.URL}})
	a.Admin.Must(204, "PUT", "/admin/secrets/PASSWORD", secret)
	casttest.Equal(t, "in a list", a.Admin.Must(200, "GET", "/admin/gateway/resources", nil).Get("items.0.name").Str, "[secret]")
	casttest.Equal(t, "in a resource",
		a.Admin.Must(200, "POST", "/admin/gateway/resources/read", `{"server":"it","uri":"a:b"}`).Get("contents.0.text").Str, "[secret]")
	casttest.Equal(t, "in a prompt",
		a.Admin.Must(200, "POST", "/admin/gateway/prompts/get", `{"server":"it","name":"a"}`).Get("messages.0.content.text").Str, "[secret]")
}
