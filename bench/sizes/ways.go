package main

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/browsertest"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// door is an interface that users call.
type door string

const (
	rpc     door = "A2A JSON-RPC"
	rest    door = "A2A REST"
	api     door = "REST"
	socket  door = "WebSocket"
	openAI  door = "OpenAI"
	mcp     door = "MCP"
	cli     door = "CLI"
	console door = "Console"
	goSDK   door = "Go SDK"
	tsSDK   door = "TypeScript SDK"
	// own is the one way that a feature of the second table is timed.
	own door = "Time"
)

var doors = []door{rpc, rest, api, socket, openAI, mcp, cli, console, goSDK, tsSDK}

// A way gets ready to do a job through one door. Only the act that it returns is timed, which returns what the
// user has been told.
type (
	way  func(*server) act
	act  func() string
	ways map[door]way
)

func encode(value any) []byte {
	data, _ := jsonx.Marshal(value) // only plain values come here
	return data
}

// byHTTP makes one request, which has to succeed.
func byHTTP(method, path string, body any) way {
	return func(s *server) act {
		var data []byte
		if body != nil {
			data = encode(body)
		}
		return func() string {
			response := s.Do(method, path, data, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
			if response.Status >= 300 {
				s.t.Fatalf("%s %s: status %d: %.1000s", method, path, response.Status, response.Body)
			}
			return response.Body
		}
	}
}

func byRPC(method string, params ct.Object) way { return byHTTP("POST", "/", ct.Call(method, params)) }

func byMCP(tool string, arguments ct.Object) way {
	return byHTTP("POST", "/mcp", ct.Call("tools/call", ct.Object{"name": tool, "arguments": arguments}))
}

// byCLI runs cast, whose start is part of the time.
func byCLI(args ...string) way {
	return func(s *server) act { return s.cast(s.t.TempDir(), "", args...) }
}

func (s *server) cast(dir, input string, args ...string) act {
	cmd := exec.Command(built(s.t, "cast"), append(args, "--url", s.URL)...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	cmd.Env = []string{"CAST_TOKEN=" + s.Token, "CAST_HOME=" + s.t.TempDir(), "CAST_KEYCHAIN=off"}
	return func() string {
		output, err := cmd.CombinedOutput()
		if err != nil {
			s.t.Fatalf("cast %s: %v: %.1000s", args, err, output)
		}
		return string(output)
	}
}

// byConsole starts on a page of the console, signed in.
func byConsole(page string, use func(*browsertest.Tab) string) way {
	return func(s *server) act {
		tab := browsertest.SignedIn(s.Client, page)
		return func() string { return use(tab) }
	}
}

// opening goes to a page, waits until it shows a match of the selector, and reads them all.
func opening(page, selector string) way {
	return byConsole("tokens", func(tab *browsertest.Tab) string {
		tab.Eval("location.hash = %q", "#/"+page)
		tab.See(selector, "")
		return tab.Text(selector)
	})
}

func byGo(call func(context.Context, *client.Client) (any, error)) way {
	return func(s *server) act {
		return func() string {
			value, err := call(s.t.Context(), s.sdk())
			s.t.check(err)
			return string(encode(value))
		}
	}
}

func (s *server) sdk() *client.Client {
	return &client.Client{URL: s.URL, Token: s.Token, Transport: s.Transport}
}

// nodeProgram makes one request before it says that it is ready, since node loads fetch on first use.
const nodeProgram = `
	import { readFileSync } from "node:fs";
	import { CastClient } from %q;
	const client = new CastClient({ baseUrl: %q, token: %q }), { admin } = client;
	%s
	await admin.listTokens();
	console.log("ready");
	readFileSync(0);
	console.log(JSON.stringify(await (async () => { %s })()));`

// byTS evaluates an expression under node, whose start is not part of the time.
func byTS(format string, args ...any) way {
	return func(s *server) act { return s.node("", "return "+fmt.Sprintf(format, args...)) }
}

func (s *server) node(setUp, body string) act {
	cmd := exec.Command("node", "--input-type=module", "--eval", fmt.Sprintf(nodeProgram, built(s.t, "bench/sdk/index.js"), s.URL, s.Token, setUp, body))
	var complaints strings.Builder
	cmd.Stderr = &complaints
	stdin, err := cmd.StdinPipe()
	s.t.check(err)
	stdout, err := cmd.StdoutPipe()
	s.t.check(err)
	s.t.check(cmd.Start())
	s.t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if complaints.Len() > 0 {
			s.t.Errorf("node: %.2000s", &complaints)
		}
	})
	lines := bufio.NewReader(stdout)
	_, err = lines.ReadString('\n')
	s.t.check(err)
	return func() string {
		s.t.check(stdin.Close())
		line, err := lines.ReadString('\n')
		s.t.check(err)
		return gjson.Parse(line).String()
	}
}
