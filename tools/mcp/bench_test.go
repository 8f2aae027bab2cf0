package mcp_test

import (
	"testing"

	"github.com/cast-runtime/cast/internal/mcptest"
	"github.com/cast-runtime/cast/tools"
)

// BenchmarkCall's two figures differ by what Cast adds to a call.
func BenchmarkCall(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		greet := mcptest.BareGreeter(b)
		for b.Loop() {
			greet(b)
		}
	})
	b.Run("cast", func(b *testing.B) {
		tool, scope := newHost(b).acquire(command("it", mcptest.Program(b, mcptest.Everything))).tool("greet"), &tools.Scope{}
		b.ReportAllocs()
		for b.Loop() {
			says(b, tool.Call(b.Context(), scope, []byte(`{"name":"Ada"}`)), "Hi Ada")
		}
	})
}

// BenchmarkTools is what each turn pays to learn that nothing has changed.
func BenchmarkTools(b *testing.B) {
	s := newHost(b).acquire(command("it", mcptest.Program(b, mcptest.Everything)))
	s.list()
	b.ReportAllocs()
	for b.Loop() {
		_, _, _ = s.Tools(b.Context())
	}
}
