package mcp

import (
	"bytes"
	"context"
	"slices"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// largeArguments is the size from which a call's arguments go round mcp-go, which would decode them several times and
// use none of it.
const largeArguments = 64 << 10

type argumentsKey struct{}

// liftArguments moves the arguments of a large call from its body to its context. Anything else stays as it is,
// for mcp-go to judge.
func liftArguments(ctx context.Context, body []byte) (context.Context, []byte) {
	var call struct {
		Method string `json:"method"`
		Params struct {
			Arguments jsonx.Span `json:"arguments"`
		} `json:"params"`
	}
	if len(body) < largeArguments || jsonx.Unmarshal(body, &call) != nil || call.Method != "tools/call" {
		return ctx, body
	}
	arguments := call.Params.Arguments.In(body)
	if len(arguments) < largeArguments || arguments.Kind() != '{' {
		return ctx, body
	}
	before, after, _ := bytes.Cut(body, arguments)
	return context.WithValue(ctx, argumentsKey{}, arguments), slices.Concat(before, []byte("{}"), after)
}

func argumentsOf(ctx context.Context, request protocol.CallToolRequest) jsonx.Raw {
	if lifted, ok := ctx.Value(argumentsKey{}).(jsonx.Raw); ok {
		return lifted
	}
	if given := request.Params.RawArguments; len(given) > 0 && string(given) != "null" {
		return jsonx.Raw(given)
	}
	return jsonx.Raw("{}")
}
