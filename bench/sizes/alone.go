package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/fakechat"
	"github.com/cast-runtime/cast/internal/sandboxtest"
	"github.com/cast-runtime/cast/internal/spritestest"
)

// alone are the features that have a way in of their own, or whose cost lies behind whichever door is used.
var alone = []feature{
	{"Compaction", input{100, 5000, "turns"}, withNarrowWindow, compact},
	{"Bot: reply", input{20, 2000, "tokens"}, withBot, askBot},
	{"Webhook", input{20, 1_000_000, "bytes"}, withWebhook, callWebhook},
	{"Schedule: run one", input{2, 100, "schedules"}, withSchedules, runSchedule},
	{"Sandbox: first command", files, withSandbox, commandInSandbox("", "true")},
	{"Sandbox: next command", files, withSandbox, commandInSandbox("true", "true")},
	{"Sandbox: change every file", files, withSandbox, commandInSandbox("true", "echo More. | tee -a pages/*/*")},
	{"Builder: edit", files, withFiles, build},
	{"Deployment: first", files, withHost, deployFirst},
	{"Deployment: upgrade", files, withHost, upgrade},
}

// withNarrowWindow has room for about half of a conversation of that many turns.
func withNarrowWindow(ws *worlds, turns int) *world {
	return ws.agent(fmt.Sprintf("  context_window: %d\n", 50*turns), nil)
}

func compact(_ *world, turns int) job {
	return job{want: []string{summary}, ways: ways{own: func(s *server) act {
		return chatQuery(s, message{text: "Recap it", session: s.importSession(turns)})
	}}}
}

const chatUser = "101"

func withBot(ws *worlds, _ int) *world {
	w := ws.agent(`chat: {slack: {bot_token: "${BOT_TOKEN}", signing_secret: "${PROOF}", allowed_users: [`+chatUser+"]}}\n", nil)
	w.slack = fakechat.Slack(ws.t, clock.System{})
	maps.Copy(w.Env, map[string]string{"BOT_TOKEN": fakechat.Token, "PROOF": fakechat.Proof, "CAST_SLACK_URL": w.slack.URL})
	return w
}

func askBot(w *world, tokens int) job {
	reply := strings.Join(words(tokens), "")
	return job{want: []string{reply}, ways: ways{own: func(s *server) act {
		w.slack.Webhook = func() string { return s.URL + "/bots/slack" }
		ct.Eventually(s.t, "the bot is connected", func() bool {
			return s.Must(200, "GET", "/admin/triggers", nil).Get("bots.0.state").Str == "connected"
		})
		length := len(strings.ReplaceAll(reply, "\n", "")) - strings.Count(reply, " ")
		return func() (shown string) {
			place := w.slack.Send(fakechat.Message{User: chatUser, Text: fmt.Sprint("Write ", tokens)}).Place
			ct.Eventually(s.t, "the reply is shown", func() bool {
				shown = ""
				for _, post := range w.slack.Posts(place) {
					shown += post.Text
				}
				return len(shown)-strings.Count(shown, " ")-strings.Count(shown, "\n") >= length
			})
			return shown
		}
	}}}
}

const webhookSecret = "a-secret-for-webhooks"

func withWebhook(ws *worlds, _ int) *world {
	w := ws.agent(wideWindow+`webhooks: [{name: repo, secret: "${HOOK_SECRET}", prompt: Hello there., signature: github}]`+"\n", nil)
	w.Env["HOOK_SECRET"] = webhookSecret
	return w
}

func callWebhook(w *world, size int) job {
	id := w.newText() // a delivery that comes again is not run again
	body := id + prose(size)
	signature := hmac.New(sha256.New, []byte(webhookSecret))
	signature.Write([]byte(body))
	return job{want: []string{"Hello to you."}, ways: ways{own: func(s *server) act {
		return func() string {
			return s.answerOf(s.As("").Must(202, "POST", "/webhooks/repo", body,
				"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)), "X-GitHub-Event", "push", "X-GitHub-Delivery", id))
		}
	}}}
}

// answerOf follows the run that a trigger has started.
func (s *server) answerOf(accepted ct.Response) string {
	var told strings.Builder
	for event := range ct.Events(s.Open("GET", "/runs/"+accepted.Get("run").Str+"/events", nil)) {
		s.hear(event, &told, nil)
	}
	return told.String()
}

func withSchedules(ws *worlds, n int) *world {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, "  - {name: digest-%d, cron: \"@yearly\", prompt: Hello there.}\n", i)
	}
	return ws.agent("schedules:\n"+list.String(), nil)
}

func runSchedule(*world, int) job {
	return job{want: []string{"Hello to you."}, ways: ways{own: func(s *server) act {
		return func() string { return s.answerOf(s.Must(202, "POST", "/admin/schedules/digest-0/run", nil)) }
	}}}
}

func withSandbox(ws *worlds, n int) *world {
	w := ws.agent("tools: {builtin: [bash]}\nsandbox: {provider: e2b}\n", nil)
	maps.Copy(w.Env, sandboxtest.E2B(ws.t).Env)
	w.Env["CAST_WORKSPACE"] = ws.t.TempDir()
	ct.WriteFiles(ws.t, w.Env["CAST_WORKSPACE"], pages(n))
	return w
}

// commandInSandbox times a command, after another in the same session if there is one. Each then counts the files.
func commandInSandbox(earlier, timed string) func(*world, int) job {
	call := func(command string) string {
		return fmt.Sprintf(`bash {"command": "%s && echo there are $(ls pages/*/* | wc -l) files"}`, command)
	}
	return func(_ *world, files int) job {
		return job{want: []string{fmt.Sprintf("there are %d files", files)}, ways: ways{own: func(s *server) act {
			session := s.importSession(1)
			if earlier != "" {
				chatQuery(s, message{text: call(earlier), session: session})()
			}
			return chatQuery(s, message{text: call(timed), session: session})
		}}}
	}
}

func build(w *world, _ int) job {
	text := w.newText()
	call := ct.Object{"summary": "Reword", "write": []ct.Object{{"path": "instructions.md", "content": text}}}
	return job{after: instructionsAre(text), ways: ways{
		own: byHTTP("POST", "/admin/builder/query", ct.Object{"prompt": "edit_agent " + string(encode(call))}),
	}}
}

// withHost deploys a stand-in for the program, so that the time is the agent's. The host then runs the real one.
func withHost(ws *worlds, n int) *world {
	w := ws.agent("", pages(n))
	w.Env["CAST_RUNTIME_BINARY"] = deploytest.StandIn(ws.t)
	spritestest.Start(&deploytest.World{T: ws.t, Env: w.Env})
	ct.Program(ws.t, "cast-runtime") // which the host would otherwise build on the clock
	return w
}

// cutRelease changes the agent, and returns the version.
func (s *server) cutRelease() string {
	s.Must(200, "PUT", "/admin/files/instructions.md", s.world.newText())
	return s.Must(201, "POST", "/admin/releases", ct.Object{"version": fmt.Sprint("2.", s.world.changes)}).Get("version").Str
}

// deploy returns the path of a deployment, which is under way.
func (s *server) deploy(version string) string {
	path := "/admin/deployments/" + s.Must(202, "POST", "/admin/deployments", ct.Object{"provider": "sprites", "release": version}).Get("id").Str
	s.t.Cleanup(func() { ct.Equal(s.t, "the status of the removal", s.Do("DELETE", path, nil).Status, 200) })
	return path
}

// awaitRelease waits for the end of what a deployment is doing, which must leave it running the version.
func (s *server) awaitRelease(path, version string) string {
	for range ct.Events(s.Open("GET", path+"/events?follow=true", nil)) {
	}
	deployment := s.Must(200, "GET", path+"?live=false", nil)
	ct.Equal(s.t, "the release", deployment.Get("release").Str, version)
	return deployment.Body
}

func deployed(w way) job {
	return job{want: []string{`"state": "running"`}, never: `"error"`, ways: ways{own: w}}
}

func deployFirst(*world, int) job {
	return deployed(func(s *server) act {
		version := s.cutRelease()
		return func() string { return s.awaitRelease(s.deploy(version), version) }
	})
}

func upgrade(*world, int) job {
	return deployed(func(s *server) act {
		first, next := s.cutRelease(), s.cutRelease()
		path := s.deploy(first)
		s.awaitRelease(path, first)
		return func() string {
			s.Must(202, "POST", path+"/upgrade", ct.Object{"release": next})
			return s.awaitRelease(path, next)
		}
	})
}
