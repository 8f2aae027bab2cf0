package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestLargeArgumentsArriveWholeAndAreChecked(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("A \"line\" of {}.\n", 20_000) + "End"
	a := ct.Start(t, ct.Options{Config: "  context_window: 1000000\n", Script: func(r *fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: fmt.Sprint(r.LastUser() == text)}
	}})
	call := func(tool string, arguments any) ct.Response {
		return a.Must(200, "POST", "/mcp", ct.Call("tools/call", ct.Object{"name": tool, "arguments": arguments}))
	}
	ct.Equal(t, "whole", call("ask", ct.Object{"message": text}).Get("result.structuredContent.text").Str, "true")
	ct.Contains(t, "the wrong type", call("ask", ct.Object{"message": []string{text}}).Body, "do not fit the schema")
	ct.Contains(t, "no object", call("ask", []string{text}).Body, "do not fit the schema")
	ct.Equal(t, "a tool beyond the token's scope", call("gateway_search_actions", ct.Object{"q": text}).Get("error").Exists(), true)
}
