package a2a_test

import (
	"io"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
)

func TestAPageOfTasksTakesAFewStatements(t *testing.T) {
	dbtest.Once(t)
	database := dbtest.Start(t)
	agent := ct.Start(t, ct.Options{Database: database.NewURL(t)})
	var messages []object
	for range 250 {
		messages = append(messages, object{"role": "user", "text": "Why?"}, object{"role": "assistant", "text": "Because."})
	}
	session := agent.Admin.Must(201, "POST", "/admin/sessions/import", object{"messages": messages}).Get("id").Str

	before, seen := database.Work(t), map[string]bool{}
	for token := ""; len(seen) == 0 || token != ""; {
		page := agent.Admin.Must(200, "GET", "/a2a/tasks?pageSize=100&contextId="+session+"&pageToken="+token, nil)
		ct.Equal(t, "the total", page.Get("totalSize").Int(), 250)
		for _, id := range page.Get("tasks.#.id").Array() {
			seen[id.Str] = true
		}
		token = page.Get("nextPageToken").Str
	}
	ct.Equal(t, "tasks", len(seen), 250)
	if n := database.Work(t).Statements - before.Statements; n > 100 { // most are the server's background work
		t.Errorf("three pages took %.0f statements", n)
	}
}

func TestATasksFilesAreNotHeldTwice(t *testing.T) {
	dbtest.SQLiteOnly(t, "PostgreSQL's driver makes copies of its own")
	const size = 40 * 100_000
	agent := ct.Start(t, ct.Options{Config: "tools: {builtin: [bash]}\n", Script: ct.Obedient})
	id := agent.Say(`bash {"command": "for i in $(seq 40); do head -c 100000 /dev/urandom >$i.bin; done"}`).ID
	var sent int64
	allocated := ct.Allocated(func() {
		response := agent.Open("GET", "/a2a/tasks/"+id, nil)
		defer response.Body.Close()
		sent, _ = io.Copy(io.Discard, response.Body)
	})
	// Reading them from the database takes two copies.
	if sent < size*4/3 || allocated > 3*size {
		t.Errorf("the server allocated %d bytes to send %d", allocated, sent)
	}
}
