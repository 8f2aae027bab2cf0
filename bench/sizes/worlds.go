package main

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fakechat"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/mcptest"
)

// world is an agent's folder and its stored data, which many servers serve in turn.
type world struct {
	*ct.Agent
	// session is a stored conversation, and history the same as an OpenAI client keeps it.
	session string
	history []ct.Object
	slack   *fakechat.Server
	// changes tells apart what the jobs write.
	changes int
}

// A maker makes a world of a size.
type maker func(ws *worlds, size int) *world

// worlds keeps the worlds that have been made, since some take long.
type worlds struct {
	t     *scope
	model *fakemodel.Server
	made  map[string]*world
}

func newWorlds(t *scope) *worlds {
	return &worlds{t, fakemodel.Start(t, play, fakemodel.Forgetful()), map[string]*world{}}
}

func (ws *worlds) get(build maker, size int) *world {
	key := fmt.Sprintf("%p %d", build, size)
	if ws.made[key] == nil {
		ws.made[key] = build(ws, size)
	}
	return ws.made[key]
}

// wideWindow goes under brain. It takes the largest message, and the longest session, whole.
const wideWindow = "  context_window: 4000000\n"

func (ws *worlds) agent(config string, files map[string]string) *world {
	env := map[string]string{"OPENROUTER_BASE_URL": ws.model.URL, "CAST_BUILDER_MODEL": "openrouter/test/builder"}
	return &world{Agent: ct.Prepare(ws.t, ct.Options{Config: config, Files: files, Env: env})}
}

// fill has a server store something in the world.
func (ws *worlds) fill(w *world, work func(*server)) *world {
	if !within("making a world", func(t *scope) { work(w.serve(t)) }) {
		ws.t.Fatal("a world could not be made")
	}
	return w
}

func plain(ws *worlds, _ int) *world {
	return ws.agent(wideWindow+"tools: {builtin: [read, glob, bash]}\nagents:\n  worker: {description: Works, instructions: You work.}\n",
		map[string]string{"skills/tea/SKILL.md": "---\nname: tea\ndescription: Makes tea.\n---\nWarm the pot.\n"})
}

func withApprovals(ws *worlds, _ int) *world {
	return ws.agent("tools: {builtin: [bash]}\nharness: {permissions: {bash: ask}}\n", nil)
}

func withBranches(ws *worlds, _ int) *world {
	return ws.agent("branching: {trigger: always, count: 3}\n", nil)
}

func withNotes(ws *worlds, n int) *world {
	return ws.fill(ws.agent("", nil), func(s *server) {
		s.Must(201, "POST", "/admin/memory", ct.Object{"text": "My favourite fruit is quince.", "shared": true})
		for i := range n - 1 {
			s.Must(201, "POST", "/admin/memory", ct.Object{"text": fmt.Sprintf("Order %d went to dock %d.", i, i%37), "shared": true})
		}
	})
}

func withSchema(ws *worlds, _ int) *world {
	return ws.agent("  output_schema: {type: object, required: [sum], properties: {sum: {type: integer}}}\n", nil)
}

// conversation is that many turns, in the shape that an import takes with the key "text", and OpenAI with "content".
func conversation(turns int, key string) (messages []ct.Object) {
	for i := range turns {
		messages = append(messages, ct.Object{"role": "user", key: fmt.Sprintf("%s %d: %s", question, i+1, prose(100))},
			ct.Object{"role": "assistant", key: answerTo(i+1) + prose(200)})
	}
	return messages
}

func answerTo(turn int) string { return fmt.Sprintf("Answer %d: ", turn) }

func (s *server) importSession(turns int) string {
	return s.Must(201, "POST", "/admin/sessions/import?owner=admin", ct.Object{"topic": "A topic", "messages": conversation(turns, "text")}).Get("id").Str
}

func withSession(ws *worlds, turns int) *world {
	return ws.fill(ws.agent(wideWindow, nil), func(s *server) {
		s.world.session, s.world.history = s.importSession(turns), conversation(turns, "content")
		chatOpenAI(s, message{text: greeting, session: s.world.session})() // after which the server knows that history
	})
}

func withTools(ws *worlds, tools int) *world {
	shop := mcptest.StartShop(ws.t, mcptest.Catalog(tools)...)
	return ws.agent("tools: {mcp: [shop]}\nharness: {permissions: {mcp: always-allow}}\n", map[string]string{"mcp/shop.yaml": "url: " + shop.URL})
}

func pageName(i int) string { return fmt.Sprintf("pages/%02d/page-%d.md", i%40, i) }

func pages(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[pageName(i)] = fmt.Sprintf("# Page %d\n\n%s\n", i, prose(2000))
	}
	return files
}

func withFiles(ws *worlds, n int) *world {
	return ws.fill(ws.agent("", pages(n)), func(*server) {}) // the first start stores the files
}

func withScenarios(ws *worlds, n int) *world {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("tests/greeting-%d.yaml", i)] = "turns:\n  - {say: Hello, expect: {contains: [Hello to you]}}\n"
	}
	return ws.agent("", files)
}

// withRuns has copies of one real run: ten to a session, and evenly over the last 29 days. One in 1,000 has failed.
func withRuns(ws *worlds, n int) *world {
	w := ws.fill(ws.agent("", nil), func(s *server) { s.Say(greeting) })
	database, err := sql.Open("sqlite3", "file:"+filepath.Join(w.DataDir, db.FileName)+"?_journal=OFF&_sync=OFF")
	ws.t.check(err)
	defer database.Close()
	const span = 29 * 24 * time.Hour
	_, err = database.Exec(strings.NewReplacer(
		"$N", fmt.Sprint(n), "$FIRST", fmt.Sprint(time.Now().Add(-span).UnixMicro()), "$STEP", fmt.Sprint(span.Microseconds()/int64(n)),
	).Replace(`
		CREATE TEMP VIEW copies AS WITH RECURSIVE numbers (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < $N)
			SELECT i, printf('00000000-0000-7000-8000-%012d', i) AS run, printf('00000000-0000-7000-9000-%012d', i / 10) AS session,
				$FIRST + i * $STEP AS at FROM numbers;
		CREATE TEMP TABLE real_run AS SELECT * FROM runs;
		CREATE TEMP TABLE real_journal AS SELECT * FROM journal;
		UPDATE sessions SET topic = 'A topic';
		INSERT INTO sessions (id, owner, user_id, topic, created_at, active_at)
			SELECT session, 'admin', '', 'A topic', at, at FROM copies WHERE i % 10 = 0;
		INSERT INTO runs (id, session_id, turn, owner, revision, state, created_at, updated_at, input_tokens, output_tokens, cost, unpriced)
			SELECT run, session, i % 10 + 1, owner, revision, iif(i % 1000 = 0, 'failed', state), at - 900000 - i % 7919 * 500, at,
				input_tokens, output_tokens, 0.001, FALSE FROM copies CROSS JOIN real_run;
		INSERT INTO journal (run_id, seq, entries) SELECT run, seq, entries FROM copies CROSS JOIN real_journal;
		PRAGMA journal_mode = WAL`))
	ws.t.check(err)
	return w
}
