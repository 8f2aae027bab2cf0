package mcp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/spec"
)

// scripted is an older server on stdio with one tool. It runs afterList once it has listed that, and onCall for
// a call, which `answer TEXT` answers.
func scripted(afterList, onCall string) spec.MCPServer {
	return command("it", "sh", "-c", `
		result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}' "$id" "$1"; }
		answer() { result '{"content":[{"type":"text","text":"'"$1"'"}]}'; }
		while read -r line; do
			id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
			case $line in
			*server/discover*) echo '{"jsonrpc":"2.0","id":'$id',"error":{"code":-32601,"message":"unknown"}}' ;;
			*'"initialize"'*) result '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"it","version":"1"}}'; echo ;;
			*tools/list*) result '{"tools":[`+named("do")+`]}'; echo; `+afterList+` ;;
			*tools/call*) `+onCall+` ;;
			esac
		done`)
}

func TestAnAnswerIsFoundInACommandsOutput(t *testing.T) {
	t.Parallel()
	for name, onCall := range map[string]string{
		"among other lines": `echo Working...; echo; echo '{"id":999,"result":{}}'; answer done; printf '\r\n'`,
		"as its last words": `answer done; exit`,
		"in a batch":        `printf '[{"jsonrpc":"2.0","method":"notifications/message"},'; answer done; echo ']'`,
		"after a ping":      `echo '{"jsonrpc":"2.0","id":"p","method":"ping"}'; read -r pong; case $pong in *'"id":"p","result":{'*) answer done; esac; echo`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			says(t, newHost(t).acquire(scripted(":", onCall)).call("do", `{}`), "done")
		})
	}
}

func TestACommandThatOnlyPingsIsHeldUp(t *testing.T) {
	t.Parallel()
	server := scripted(":", `yes '{"jsonrpc":"2.0","id":"p","method":"ping"}' | head -30000; answer "all were taken in"; echo`)
	server.Timeout = time.Second
	fails(t, newHost(t).acquire(server).call("do", `{}`), "may have taken effect")
}

func TestALineWithNoEndIsRefused(t *testing.T) {
	t.Parallel()
	s := newHost(t).acquire(scripted(":", `head -c 33554432 /dev/zero`))
	fails(t, s.call("do", `{}`), "exceeds the size")
}

func TestAVeryWideLineIsNotDecoded(t *testing.T) {
	const values = `yes '{},' | head -1000000 | tr -d '\n'`
	s := newHost(t).acquire(scripted(":", `for head in '"method":"notifications/message","params":{"data"' '"id":999,"error":{"data"' '"a":{},"b":{"data"'; do
		printf '{%s:[' "$head"; `+values+`; echo '{}]}}'; done; answer done; echo`))
	if allocated := casttest.Allocated(func() { says(t, s.call("do", `{}`), "done") }); allocated > 100<<20 {
		t.Errorf("9 MB of output took %d MiB", allocated>>20)
	}
}

func TestAWideAnswerFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	for _, member := range []string{"result", "error"} {
		s := newHost(t).acquire(scripted(":", `if [ $asked ]; then answer "the same process"; echo; continue; fi; asked=1
			printf '{"id":%s,"`+member+`":{"data":[' $id; yes 0, | head -500000 | tr -d '\n'; echo '0]}}'`))
		fails(t, s.call("do", `{}`), "500,000 JSON values")
		says(t, s.call("do", `{}`), "the same process")
	}
}

func TestACommandThatStopsReadingIsStartedAgain(t *testing.T) {
	t.Parallel()
	server := scripted(`[ -e ~/hung ] || { touch ~/hung; exec sleep 600; }`, `answer done; echo`)
	server.Timeout = 300 * time.Millisecond
	s := newHost(t).acquire(server)
	fails(t, s.call("do", `{"text":"`+strings.Repeat("a", 1<<20)+`"}`), "may have taken effect")
	casttest.Eventually(t, "it answers", func() bool { return s.call("do", `{}`).Text == "done" })
}
