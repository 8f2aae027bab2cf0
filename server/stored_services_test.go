package server_test

import (
	"database/sql"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/fakechat"
	"github.com/cast-runtime/cast/internal/fakeclock"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/sandboxtest"
	"github.com/cast-runtime/cast/internal/spritestest"
)

// storedWork is what a folder of stored data has under way with other services. A result is given up a day after
// its run has ended, so each of these runs waits for an approval instead.
type storedWork struct {
	// Spawner is a run that has a cloud sandbox, and Filing one whose result is owed to a URL.
	Spawner, Filing string
	// Button approves the run that a bot has asked about.
	Button string
	// Deployment is stopped, and has the chat token DeploymentToken.
	Deployment, DeploymentToken string
}

// services are the fakes that such work needs. The reader's are new, so they have nothing that the writer made.
type services struct {
	chat *fakechat.Server
	// delivered is the last result that the URL was sent.
	delivered atomic.Value
}

const (
	chatUser = "101"
	// inTurn starts a message whose calls are to be made one after another.
	inTurn = "In turn:\n"
	// servicesConfig must stay out of the release: a deployment would look for Telegram at its real address.
	servicesConfig = `{
		"composite": {"allowed_providers": ["e2b"]},
		"chat": {"telegram": {"bot_token": "${BOT_TOKEN}", "allowed_users": ["101"], "approvers": ["101"]}},
		"schedules": [
			{"name": "digest", "cron": "0 8 1 1 *", "prompt": "Say hello."},
			{"name": "filing", "cron": "0 9 1 1 *", "prompt": "write {\"path\":\"filed\",\"content\":\"\"}", "deliver": {"url": "${RESULTS}"}}
		]
	}`
)

// obey is [ct.Obedient], but for the first message of a session if that starts with inTurn.
func obey(r *fakemodel.Request) fakemodel.Reply {
	text, found := strings.CutPrefix(r.LastUser(), inTurn)
	calls, made := strings.Split(text, "\n"), len(r.Messages)/2 // each has added a reply and a result
	if found && made < len(calls) {
		r = &fakemodel.Request{Messages: []fakemodel.Message{{Role: "user", Text: calls[made]}}}
	}
	return ct.Obedient(r)
}

// startServices points a server that has yet to start at them.
func startServices(t *testing.T, options *ct.Options) *services {
	options.Clock = fakeclock.Times(100) // a bot waits between its posts
	s := &services{chat: fakechat.Telegram(t, options.Clock)}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.delivered.Store(string(body))
	}))
	t.Cleanup(receiver.Close)
	maps.Copy(options.Env, map[string]string{"BOT_TOKEN": fakechat.Token, "CAST_TELEGRAM_URL": s.chat.URL, "RESULTS": receiver.URL})
	maps.Copy(options.Env, sandboxtest.E2B(t).Env)
	maps.Copy(options.Env, deploytest.NewWorld(t, func(w *deploytest.World) deploytest.Fake { return spritestest.Start(w) }).Env)
	return s
}

// begin leaves work under way. Its deploy pauses the agent's schedules and bots.
func (s *services) begin(a *ct.Agent) *storedWork {
	var work storedWork
	work.Filing = a.Admin.Await(a.Admin.Must(202, "POST", "/admin/schedules/filing/run", nil).Get("run").Str).ID
	work.Spawner = a.Say(inTurn + `spawn_sandbox {"name":"lab","provider":"e2b"}
		exec_in {"sandbox":"lab","command":"echo a result > found"}
		write {"path":"asked","content":""}
		exec_in {"sandbox":"lab","command":"tr a-z A-Z < found"}`).ID

	s.chat.Send(fakechat.Message{User: chatUser, Text: `write {"path":"from-the-chat","content":"minutes"}`})
	ct.Eventually(a.T, "the bot asks", func() bool {
		for _, post := range s.chat.Posts(chatUser) {
			if len(post.Buttons) > 0 {
				work.Button = post.Buttons[0]
			}
		}
		return work.Button != ""
	})

	work.Deployment = settle(a, "running", "", ct.Object{"provider": "sprites"})
	work.DeploymentToken = a.Admin.Must(200, "GET", "/admin/deployments/"+work.Deployment+"/connection", nil).Get("token").Str
	settle(a, "stopped", "/"+work.Deployment+"/stop", nil)
	return &work
}

// finish takes the work up.
func (s *services) finish(a *ct.Agent, work *storedWork) {
	t := a.T
	spawner := a.Admin.Send(ct.Message{Text: "approve", Task: work.Spawner})
	ct.Contains(t, "the spawned sandbox", spawner.Text, "the server was restarted", "A RESULT")

	a.Admin.Send(ct.Message{Text: "approve", Task: work.Filing})
	ct.Eventually(t, "the result is sent", func() bool { return s.delivered.Load() != nil })
	ct.Contains(t, "the result", s.delivered.Load().(string), work.Filing, "completed")

	a.Admin.Must(204, "POST", "/admin/triggers/resume", nil)
	for range 10 { // which uses up the ids that the writer's platform gave out
		s.chat.Send(fakechat.Message{User: chatUser, FromBot: true})
	}
	s.chat.Press(chatUser, work.Button)
	s.chat.Send(fakechat.Message{User: chatUser, Text: `read {"path":"from-the-chat"}`})
	ct.Eventually(t, "the bot finishes its reply, and goes on in the same session", func() bool {
		return strings.Contains(s.shown(), "Wrote 7 bytes") && strings.Contains(s.shown(), "minutes")
	})
	ct.Lacks(t, "the posts", s.shown(), "May I") // the writer has asked already

	// The host no longer has the sprite, so this makes it again from the record.
	ct.Equal(t, "the deployment", settle(a, "running", "", ct.Object{"provider": "sprites"}), work.Deployment)
	deployed := ct.Client{T: t, URL: a.URL + "/deployments/" + work.Deployment, Token: work.DeploymentToken}
	ct.Equal(t, "its answer", deployed.Say("Hello.").State, "completed")
	ct.Contains(t, "its steps", a.Admin.Must(200, "GET", "/admin/deployments/"+work.Deployment+"/events", nil).Body, "resuming its schedules")
}

func (s *services) shown() (text string) {
	for _, post := range s.chat.Posts(chatUser) {
		text += post.Text + "\n"
	}
	return text
}

// settle begins an action on a deployment, which must end well in the state, and returns the deployment's id.
func settle(a *ct.Agent, state, path string, body any) string {
	id := a.Admin.Must(202, "POST", "/admin/deployments"+path, body).Get("id").Str
	a.Admin.Must(200, "GET", "/admin/deployments/"+id+"/events?follow=true", nil)
	settled := a.Admin.Must(200, "GET", "/admin/deployments/"+id+"?live=false", nil)
	ct.Equal(a.T, "the state and the error", settled.Get("state").Str+settled.Get("error").Str, state)
	return id
}

// rehome gives the sandboxes the home that E2B's have, in the place of a folder of this machine's.
func rehome(t *testing.T, data string) {
	database, err := sql.Open("sqlite3", filepath.Join(data, db.FileName))
	ct.Equal(t, "opening", err, nil)
	defer database.Close()
	_, err = database.Exec(`UPDATE sandboxes SET record = json_set(record, '$.root', '/home/user'); VACUUM`)
	ct.Equal(t, "rehoming", err, nil)
}
