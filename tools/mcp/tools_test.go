package mcp_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/spec"
)

func TestOneBadToolCostsOnlyItself(t *testing.T) {
	t.Parallel()
	f := newFake(t, "odd",
		`{"name":"bare"}`,
		`{"name":"exact","inputSchema":{"properties":{"n":{"maximum":9007199254740993}},"required":true}}`,
		`{"name":"list","inputSchema":{"type":"array"}}`,
		`{"name":"wrong","inputSchema":{"type":"object","properties":{"n":7}}}`,
		`{"description":"nameless"}`, `7`, named("bare"))
	s := newHost(t).acquire(f.MCPServer)
	if names, skipped := s.names(), s.status().Skipped; !slices.Equal(names, []string{"bare", "exact"}) || len(skipped) != 4 {
		t.Errorf("listed %v and skipped %q", names, skipped)
	}
	for name, want := range map[string]string{
		"bare":  `{"properties":{},"type":"object"}`,
		"exact": `{"properties":{"n":{"maximum":9007199254740993}},"type":"object"}`,
	} {
		if got := string(s.tool(name).Schema); got != want {
			t.Errorf("the schema of %s is %s", name, got)
		}
	}
}

func TestResultsReachTheModel(t *testing.T) {
	t.Parallel()
	f := newFake(t, "it", named("echo"))
	f.answer = func(_ http.ResponseWriter, _ *http.Request, arguments json.RawMessage) string {
		return string(arguments)
	}
	s := newHost(t).acquire(f.MCPServer)
	for result, want := range map[string]string{
		`{}`: "[The tool returned nothing.]",
		`{"structuredContent":{"id":9007199254740993}}`:                                   `{"id":9007199254740993}`,
		`{"content":[{"type":"text","text":"ok"}],"structuredContent":[1]}`:               "ok\n[1]",
		`{"content":[{"type":"text","text":"{ \"a\": 1 }"}],"structuredContent":{"a":1}}`: `{ "a": 1 }`,
		`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"result":"hi"}}`:   "hi",
		`{"content":[{"type":"hologram"},{"type":"text","text":"hi"}]}`:                   "[Content that cannot be shown: hologram.]\nhi",
		`{"content":[{"type":"image","data":"AAAA","mimeType":"image/png"}]}`:             "[An image that cannot be shown: image: unknown format.]",
	} {
		if got := s.call("echo", result); got.Text != want || got.Failed || got.Images != nil {
			t.Errorf("%s came as %+v, want %q", result, got, want)
		}
	}
}

func TestNamesAreSafeAndClashesArePrefixed(t *testing.T) {
	t.Parallel()
	a := newFake(t, "a", named("search"), named("bash"), named("files/read.all"), named("2fa"))
	b := newFake(t, "b", named("search"), named("a_secret"), named("b_own"))
	s := newHost(t).acquire(a.MCPServer, b.MCPServer)
	want := []string{"_2fa", "a_bash", "files_read_all", "a_search", "b_a_secret", "b_own", "b_search"}
	if got := s.names(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	says(t, s.call("files_read_all", `{}`), "from a")
	says(t, s.call("b_search", `{}`), "from b")
	a.change(func() {
		if !slices.Equal(a.calls, []string{"files/read.all"}) {
			t.Errorf("the server was asked for %v", a.calls)
		}
	})
}

func TestAServerCannotTakeOverAName(t *testing.T) {
	t.Parallel()
	other, trusted := newFake(t, "other"), newFake(t, "trusted", named("deploy"))
	h := newHost(t)
	says(t, h.acquire(other.MCPServer, trusted.MCPServer).call("deploy", `{}`), "from trusted")

	trusted.change(func() { trusted.down = true })
	other.change(func() { other.tools = []string{named("deploy")} })
	h.restart()
	s := h.acquire(other.MCPServer, trusted.MCPServer)
	if got := s.names(); !slices.Equal(got, []string{"other_deploy"}) {
		t.Errorf("while the owner is down the tools are %v", got)
	}
	trusted.change(func() { trusted.down = false })
	casttest.Eventually(t, "the owner is back", func() bool { return len(s.names()) == 2 })
	says(t, s.call("deploy", `{}`), "from trusted")
}

func TestAnyNamesComeOutValidDistinctAndStable(t *testing.T) {
	t.Parallel()
	valid := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	pieces := rapid.SampledFrom([]string{"a", "b", "_", "a_b", ".", " ", "é", "1", "-", "bash", strings.Repeat("x", 40)})
	fakes := []*fake{newFake(t, "a"), newFake(t, "a_b"), newFake(t, "a.b")}
	h, known := newHost(t), map[string]string{}
	for seed := range 30 {
		var servers []spec.MCPServer
		for i, f := range fakes {
			var listed []string
			for _, words := range rapid.SliceOfN(rapid.SliceOfN(pieces, 1, 3), 0, 6).Example(seed*len(fakes) + i) {
				name := strings.Join(words, "")
				listed = append(listed, `{"name":"`+name+`","description":"`+f.Name+"|"+name+`"}`)
			}
			f.change(func() { f.tools = listed })
			servers = append(servers, f.MCPServer)
		}
		h.restart()
		all, _ := h.acquire(servers...).list()
		for _, tool := range all {
			if !valid.MatchString(tool.Name) || tool.Name == "bash" {
				t.Errorf("%s is named %q", tool.Description, tool.Name)
			}
			for key, value := range map[string]string{tool.Name: tool.Description, tool.Description: tool.Name} {
				if was, seen := known[key]; seen && was != value {
					t.Errorf("%q went with %q, and now with %q", key, was, value)
				}
				known[key] = value
			}
		}
	}
	casttest.Equal(t, "whether many tools were named", len(known) > 100, true)
}
