package engine_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// stubborn plays a model that reads, then has a side effect that names the message, and then answers. It
// makes an interrupted call again, as a careless model would. The fake also checks every history.
func stubborn(r *fakemodel.Request) fakemodel.Reply {
	lines := strings.Split(r.LastUser(), "\n")
	name, results := lines[len(lines)-1], r.Results()
	tool := "bash"
	if strings.HasPrefix(name, "ask") {
		tool = "guarded"
	}
	switch {
	case strings.HasPrefix(name, "chat"):
	case len(results) == 0:
		return fakemodel.Use("read", `{"path":"note"}`)
	case len(results) == 1, strings.Contains(r.Last().Text, "outcome unknown"):
		return fakemodel.Use(tool, fmt.Sprintf(`{"command":"echo %s >> effects; sleep 0.01"}`, name))
	}
	return fakemodel.Reply{Chunks: []string{"Done ", name}, BeforeChunk: func(int) { time.Sleep(2 * time.Millisecond) }}
}

// storm is clients that keep sending while servers are killed under them.
type storm struct {
	// urls take requests in turn, as behind a load balancer.
	urls     atomic.Pointer[[]string]
	requests atomic.Int64
	over     atomic.Bool
	clients  sync.WaitGroup

	mu sync.Mutex
	// acknowledged has the name of each message by the id of its task, and told the answers that were given.
	acknowledged, told map[string]string
	approved           map[string]int
}

// call returns whatever came before the server died.
func (s *storm) call(token, method string, params any) string {
	body, _ := json.Marshal(ct.Call(method, params))
	urls := *s.urls.Load()
	request, _ := http.NewRequest(http.MethodPost, urls[int(s.requests.Add(1))%len(urls)], bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		time.Sleep(5 * time.Millisecond)
		return ""
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	if response.StatusCode == http.StatusServiceUnavailable {
		time.Sleep(20 * time.Millisecond)
	}
	return string(data)
}

// converse sends messages of every kind, a few to each session.
func (s *storm) converse(client int, random *rand.Rand) {
	for n := 0; !s.over.Load(); n++ {
		name := fmt.Sprintf("%s-%d-%d", []string{"chat", "act", "act", "ask"}[random.IntN(4)], client, n)
		params := ct.Message{Text: name, Context: fmt.Sprintf("%d-%d", client, n/3)}.Params()
		params["configuration"] = ct.Object{"blocking": random.IntN(4) > 0}
		reply := s.call(ct.AuthToken, []string{"message/send", "message/stream"}[random.IntN(2)], params)
		first, _, whole := strings.Cut(strings.TrimPrefix(reply, "data: "), "\n")
		task := gjson.Get(first, "result")
		if !whole || !task.Exists() {
			continue
		}
		id := task.Get("id").Str
		s.mu.Lock()
		s.acknowledged[id] = name
		if strings.Contains(reply, `"state":"completed"`) {
			s.told[id] = "Done " + name
		}
		s.mu.Unlock()
		// Only a first attempt is approved, so nothing may ever happen twice.
		if strings.Contains(reply, "Approval needed") && !strings.Contains(reply, "interrupted") {
			s.mu.Lock()
			s.approved[name]++
			s.mu.Unlock()
			s.call(ct.AdminToken, "message/send", ct.Message{Text: "approve", Task: id}.Params())
		}
	}
}

func stormyOptions() ct.Options {
	return ct.Options{
		Binary: true, Script: stubborn, Workspace: map[string]string{"note": "A note."},
		Config: "tools: {builtin: [read, bash], custom: [guarded.yaml]}\nharness: {permissions: {guarded: ask}}",
		Files: map[string]string{
			"guarded.yaml": "name: guarded\ndescription: Has an effect.\ncommand: ./guarded.sh\nparameters: {type: object}",
			"guarded.sh":   "#!/bin/sh\ncut -d' ' -f2 >> \"$CAST_WORKSPACE/effects\"\nsleep 0.01\n",
		},
	}
}

func startStorm(t *testing.T, servers ...*ct.Agent) *storm {
	s := &storm{acknowledged: map[string]string{}, told: map[string]string{}, approved: map[string]int{}}
	s.aimAt(servers...)
	for client := range 8 {
		s.clients.Go(func() { s.converse(client, rand.New(rand.NewPCG(1, uint64(client)))) })
	}
	t.Cleanup(func() { s.over.Store(true) })
	return s
}

func (s *storm) aimAt(servers ...*ct.Agent) {
	var urls []string
	for _, server := range servers {
		urls = append(urls, server.URL)
	}
	s.urls.Store(&urls)
}

// TestKilledAtRandom kills the server CAST_TEST_KILLS times, which is 15 unless set.
func TestKilledAtRandom(t *testing.T) {
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("CAST_TEST_KILLS"), "15"))
	agent := ct.Start(t, stormyOptions())
	s := startStorm(t, agent)
	random := rand.New(rand.NewPCG(1, 99))
	for range kills {
		time.Sleep(time.Duration(random.IntN(300_000)) * time.Microsecond)
		agent.Kill()
		agent.Start()
		s.aimAt(agent)
	}
	s.check(t, agent)
}

// check ends the storm, and holds every task and side effect against what the clients were told.
func (s *storm) check(t *testing.T, agent *ct.Agent) {
	s.over.Store(true)
	s.clients.Wait()

	states := map[string]int{}
	for id, name := range s.acknowledged {
		task := agent.Await(id)
		for task.State == "input-required" {
			task = agent.Send(ct.Message{Text: "deny", Task: id})
		}
		states[task.State]++
		if answer, told := s.told[id]; told && task.Text != answer || task.State == "failed" {
			t.Errorf("%s: the client was told %q, and the task is %s with %q %s", name, answer, task.State, task.Text, task.Status)
		}
	}
	effects := map[string]int{}
	for name := range strings.FieldsSeq(readFile(agent, "effects")) {
		if effects[name]++; effects[name] > 1 || strings.HasPrefix(name, "ask") && s.approved[name] == 0 {
			t.Errorf("%s took effect %d times, with %d approvals", name, effects[name], s.approved[name])
		}
	}
	interrupted := 0
	for _, request := range agent.Model.Requests() {
		if strings.Contains(request.Last().Text, "outcome unknown") {
			interrupted++
		}
	}
	t.Logf("%d tasks acknowledged %v, %d side effects, %d reports of an unknown outcome",
		len(s.acknowledged), states, len(effects), interrupted)
	if len(effects) == 0 || states["completed"] == 0 {
		t.Error("the load did nothing")
	}
}
