package main

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"

	ct "github.com/cast-runtime/cast/internal/casttest"
)

// feature is a row of the table for each of its sizes.
type feature struct {
	name  string
	input input
	world maker
	job   func(w *world, size int) job
}

// input is a small and a large size of something. A feature that has none is timed once.
type input struct {
	small, large int
	unit         string
}

// job is something that a user wants done.
type job struct {
	ways ways
	// want are texts that the user has to be told, and never is one that they must not be.
	want  []string
	never string
	// before prepares the server, and after checks what the answer does not show. Neither is timed.
	before, after func(*server)
}

var (
	turns = input{2, 5000, "turns"}
	notes = input{2, 2000, "notes"}
	tools = input{2, 200, "tools"}
	files = input{2, 2000, "files"}
	store = input{10, 1_000_000, "runs"}
)

var features = []feature{
	{"Message", input{20, 1_000_000, "bytes"}, plain, sendText},
	{"Attachment", input{1000, 20_000_000, "bytes"}, plain, attachFile},
	{"File made", input{1000, 20_000_000, "bytes"}, plain, makeFile},
	{"Files made", input{2, 100, "files of 200 KB"}, plain, makeFiles},
	{"Streamed reply", input{20, 20_000, "tokens"}, plain, streamReply},
	{"Streamed table", input{20, 20_000, "tokens"}, plain, streamTable},
	{"Command", input{}, plain, saying(message{text: `bash {"command": "echo $((6 * 7)) in all"}`}, "42 in all")},
	{"Skill", input{}, plain, saying(message{text: `read_skill {"name": "tea"}`}, "Warm the pot.")},
	{"Tool calls", input{2, 500, "in one reply"}, plain, callMany},
	{"Sub-agent", input{}, plain, saying(message{text: `worker {"task": "Hello"}`}, "Hello to you.")},
	{"Branching", input{}, withBranches, saying(message{text: greeting}, "Hello to you.")},
	{"Approval", input{}, withApprovals, saying(message{text: `bash {"command": "echo $((6 * 7)) in all"}`, asks: true}, "42 in all")},
	{"Structured answer", input{}, withSchema, saying(message{text: "Add 40 and 2"}, `"sum": 42`)},

	{"Session: read", turns, withSession, readSession},
	{"Session: fork", turns, withSession, forkSession},
	{"Session: export", turns, withSession, exportSession},
	{"Session: import", turns, withSession, importSession},
	{"Session: next turn", turns, withSession, goOn},

	{"Memory: turn with a recall", notes, withNotes, saying(message{text: `recall {"query": "quince"}`}, "fruit is quince")},
	{"Memory: search", notes, withNotes, searchNotes},

	{"MCP tools: turn with a call", tools, withTools, saying(message{text: "Use " + action}, "did it")},
	{"MCP tools: search", tools, withTools, searchTools},
	{"MCP tools: direct call", tools, withTools, callTool},

	{"Agent: turn", files, withFiles, saying(message{text: greeting}, "Hello to you.")},
	{"Agent: list files", files, withFiles, listFiles},
	{"Agent: edit", files, withFiles, edit},
	{"Agent: undo", files, withFiles, undo},
	{"Agent: release", files, withFiles, release},
	{"Agent: backup", files, withFiles, backUp},
	{"Checks", input{2, 100, "scenarios"}, withScenarios, runChecks},

	{"Store: turn", store, withRuns, saying(message{text: greeting}, "Hello to you.")},
	{"Store: list runs", store, withRuns, listRuns},
	{"Store: list sessions", store, withRuns, listSessions},
	{"Store: find a session", store, withRuns, findSession},
	{"Store: a month's charts", store, withRuns, chartRuns},
}

func (f feature) sizes() []int {
	if f.input == (input{}) {
		return []int{0}
	}
	return []int{f.input.small, max(f.input.small, int(float64(f.input.large)**scale))}
}

func saying(m message, want string) func(*world, int) job {
	return func(*world, int) job { return job{ways: sending(m), want: []string{want}} }
}

func sendText(_ *world, size int) job {
	text := prose(size)
	return job{ways: sending(message{text: "Weigh " + text}), want: []string{weigh(text)}}
}

func attachFile(_ *world, size int) job {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return job{ways: sending(message{text: "Hello there", attachment: data}), want: []string{"Hello to you."}, after: func(s *server) {
		run := s.Must(200, "GET", "/admin/runs?limit=1", nil).Get("items.0.id").Str
		ct.Contains(s.t, "the run", s.Must(200, "GET", "/admin/runs/"+run, nil).Body, fmt.Sprintf("/files/%x", sha256.Sum256(data)))
	}}
}

func makeFile(_ *world, size int) job { return making(1, size) }

func makeFiles(_ *world, files int) job { return making(files, 200_000) }

// making has a command write files that each start with their number, so that no two are stored as one.
func making(files, size int) job {
	command := fmt.Sprintf("for i in $(seq %d); do echo $i: >made-$i.txt; done; head -c %d /dev/zero | tr -c x x | tee -a made-* | wc -c", files, size)
	j := job{ways: sending(message{text: fmt.Sprintf(`bash {"command": %q}`, command), makes: files})}
	for _, i := range []int{1, files} {
		j.want = append(j.want, fmt.Sprint(i, ":", strings.Repeat("x", size)))
	}
	return j
}

func callMany(_ *world, calls int) job {
	var text strings.Builder
	for i := range calls {
		fmt.Fprintf(&text, `glob {"pattern": "*.%d"}`+"\n", i)
	}
	return job{ways: sending(message{text: text.String()}), want: []string{strings.Repeat("[Nothing matches.]", calls)}}
}

// streamTable is a reply that is one block of Markdown, so that a client cannot set any of it aside as finished.
func streamTable(_ *world, tokens int) job {
	last := fmt.Sprint("row", tokens/rowTokens)
	return job{ways: sending(message{text: fmt.Sprint("Tabulate ", tokens), streamed: true}), want: []string{"row1", last}}
}

func streamReply(_ *world, tokens int) job {
	return job{ways: sending(message{text: fmt.Sprint("Write ", tokens), streamed: true}), want: []string{strings.Join(words(tokens), "")}}
}
