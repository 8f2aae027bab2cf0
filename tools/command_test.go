package tools_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools"
)

func TestBash(t *testing.T) {
	w := newWorkspace(t)
	w.gives("bash", args{"command": "echo one; echo two >&2; echo " + secret}, "one\ntwo\n[masked]\n")
	w.gives("bash", args{"command": "cat; echo kept > a; echo cached > ~/b; sleep 60 &"}, "[No output.]")
	w.gives("bash", args{"command": "ls -A; cat a ~/b"}, "a\nkept\ncached\n")
	w.fails("bash", args{"command": "printf half; exit 3"}, "half\n[Exit code 3.]")
	w.fails("bash", args{"command": "--version"}, "not found")
	w.gives("bash", args{"command": "grep -c private /proc/$$/cmdline; env | grep -c private; true"}, "0\n0\n")
	w.fails("bash", args{"command": strings.Repeat(":", 128<<10)}, "write a file")

	got := w.call("bash", args{"command": "seq 1000000"}).Text
	if len(got) > tools.MaxText+100 || !strings.HasPrefix(got, "1\n2\n") || !strings.HasSuffix(got, "\n1000000\n") || strings.Count(got, "Output cut") != 1 {
		t.Errorf("long output: got %d bytes", len(got))
	}
}

func TestLongSecretIsNotHalvedByAFlood(t *testing.T) {
	w := newWorkspace(t)
	key := "begin" + strings.Repeat("K", 3000) + "end"
	w.Mask = func(text string) string { return strings.ReplaceAll(text, key, "*") }
	if got := w.call("bash", args{"command": "yes " + key + " | head -n 1000"}).Text; strings.Contains(got, "K") || !strings.Contains(got, "Output cut") {
		t.Errorf("got %.200q", got)
	}
}

func TestBashReadsSkillsOnly(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("commands are confined on Linux only")
	}
	w := newWorkspace(t)
	w.put("../agent/skills/a/run.sh", "echo ran")
	w.put("../agent/agent.yaml", "private")
	w.Skills = []string{"skills/a"}
	w.gives("bash", args{"command": "sh $CAST_AGENT_DIR/skills/a/run.sh"}, "ran\n")
	w.fails("bash", args{"command": "cd $CAST_AGENT_DIR; cat agent.yaml"}, "Permission denied")
	w.fails("bash", args{"command": "cd $CAST_AGENT_DIR; echo >> skills/a/run.sh"}, "Permission denied")
}

func custom(command ...string) spec.CustomTool {
	return spec.CustomTool{
		Name:    "custom",
		Schema:  jsonx.Raw(`{"type": "object", "properties": {"id": {"type": "string"}}}`),
		Command: &spec.Command{Args: command, Env: map[string]string{"KEY": "${TOKEN}"}},
	}
}

func TestCustomCommand(t *testing.T) {
	w := newWorkspace(t)
	w.put("../agent/tools/x.sh", "#!/bin/sh\nread -r line; echo noise >&2; echo \"$line\" $KEY $(ls ~) | tee $CAST_WORKSPACE/out")
	check(os.Chmod(w.path("../agent/tools/x.sh"), 0o755))
	w.put("tools/x.sh", "echo planted")
	w.gives("bash", args{"command": "touch ~/planted"}, "[No output.]")
	for _, tool := range []spec.CustomTool{custom("tools/x.sh"), custom("sh", "tools/x.sh")} {
		w.gives(tools.Custom(tool), args{"id": "$(id) ${TOKEN}"}, `{"id":"$(id) ${TOKEN}"} [masked]`+"\n")
	}
	w.says("read", args{"path": "out"}, "$(id)")
	w.fails(tools.Custom(custom("cat")), args{"id": 1}, "id: type")
	w.fails(tools.Custom(custom("sh", "-c", "echo why >&2; exit 2")), args{}, "why\n[Exit code 2.]")
	w.fails(tools.Custom(custom("no-such-program")), args{}, "not found")
	w.fails(tools.Custom(custom("echo", "${UNSET}")), args{}, "${UNSET}: no such secret")
	if got := tools.Custom(custom("cat")).Call(t.Context(), w.Scope, []byte(`{"id": 1, "id": "a"}`)); !got.Failed {
		t.Errorf("a name given twice: got %q", got.Text)
	}

	slow := custom("sleep", "60")
	slow.Timeout = 50 * time.Millisecond
	w.fails(tools.Custom(slow), args{}, "still running after 50ms")
}

func TestCustomRequest(t *testing.T) {
	w := newWorkspace(t)
	elsewhere := w.serve(func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another origin was followed") })
	url := w.serve(func(response http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(response, r, elsewhere, http.StatusFound)
			return
		}
		fmt.Fprintf(response, "%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("X-Key"), must(io.ReadAll(r.Body)))
	})
	tool := func(method, path string) *tools.Tool {
		return tools.Custom(spec.CustomTool{
			Schema:  jsonx.Raw(`{"type": "object"}`),
			Request: &spec.Request{Method: method, URL: url + path, Headers: map[string]string{"X-Key": "${TOKEN}"}},
		})
	}
	get := tool("GET", "/orders/{id}?key=${TOKEN}&q={q}")
	w.gives(get, args{"id": "a/b c?${TOKEN}", "q": "x&y", "tags": []any{"a", 12345678901234567}, "none": nil},
		"GET /orders/a%2Fb%20c%3F%24%7BTOKEN%7D?key=[masked]&q=x%26y&tags=a&tags=12345678901234567 [masked] ")
	w.fails(get, args{"id": ".."}, "part of a path")
	w.fails(get, args{}, "part of a path")
	w.fails(get, args{"id": "a", "key": "mine"}, "set by the tool")
	w.gives(tool("POST", "/orders/{id}"), args{"id": 7, "note": "hi"}, `POST /orders/7 [masked] {"note":"hi"}`)
	w.fails(tool("GET", "/away"), args{}, "HTTP 302")
}
