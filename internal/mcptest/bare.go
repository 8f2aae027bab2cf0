package mcptest

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"testing"
)

// BareGreeter starts [Everything], and returns a function that has it greet Ada with one write and one read.
// That is the least that a call can cost, which benchmarks compare Cast with.
func BareGreeter(t testing.TB) func(testing.TB) (answer []byte) {
	process := exec.CommandContext(t.Context(), Program(t, Everything))
	requests, _ := process.StdinPipe()
	output, _ := process.StdoutPipe()
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	answers, id := bufio.NewScanner(output), 0
	return func(t testing.TB) []byte {
		id++
		fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"greet","arguments":{"name":"Ada"},"_meta":{`+
			`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},`+
			`"io.modelcontextprotocol/clientInfo":{"name":"cast","version":"dev"}}}}`+"\n", id)
		if !answers.Scan() || !bytes.Contains(answers.Bytes(), []byte("Hi Ada")) {
			t.Error(answers.Text(), answers.Err())
		}
		return answers.Bytes()
	}
}
