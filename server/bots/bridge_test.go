package bots_test

import (
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakechat"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

type message = fakechat.Message

func TestWhoIsHeard(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		r := w.connect(t, "", recall)
		r.chat.Send(message{User: bob, Text: "direct"})
		r.chat.Send(message{User: bob, Channel: w.channel(closed), Mention: true, Text: "elsewhere"})
		r.chat.Send(message{User: ann, Channel: w.channel(open), Text: "to nobody"})
		r.chat.Send(message{User: ann, Channel: w.channel(open), Mention: true, FromBot: true, Text: "from a bot"})

		first := r.chat.Send(message{User: bob, Channel: w.channel(open), Mention: true, Text: "a < b"})
		r.await(first.Place, "[a < b]")
		r.chat.Repeat(first)
		r.chat.Send(message{User: ann, Channel: w.channel(open), After: first, Text: "two"})
		ct.Equal(t, "the thread", r.await(first.Place, "two]"), "[a < b]|[a < b; two]")
		ct.Equal(t, "runs", r.runs("#"), "2")
		ct.Contains(t, "the log", r.Output(), "chat."+w.platform+".allowed_users", `"user":"102","channel":"`+w.channel(closed)+`"`)

		r.Admin.Must(200, "PATCH", "/admin/agent", ct.Object{"chat": ct.Object{w.platform: ct.Object{"allowed_users": []string{bob}}}})
		direct := r.chat.Send(message{User: bob, Text: "admitted"})
		r.await(direct.Place, "[admitted]")
		ct.Equal(t, "owner", r.runs("0.owner"), `"`+w.platform+`:102"`)
		if w.platform != "slack" { // where each message outside a thread starts afresh
			r.chat.Send(message{User: bob, Text: "/new"})
			r.chat.Send(message{User: bob, Text: "afresh"})
			r.await(direct.Place, "[afresh]")
		}
		if w.webhook {
			ct.Equal(t, "a bad signature", r.chat.Forge(message{User: bob, Text: "forged"}, "another-proof"), 401)
		} else {
			r.As("").Must(404, "POST", "/bots/"+w.platform, "{}")
		}
	})
}

func TestASharedThreadShowsNobodysOwnNotes(t *testing.T) {
	r := ways[0].connect(t, "", func(r *fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: r.LastUser() + " END"} })
	ask := func(m message) string { return r.await(r.chat.Send(m).Place, "END") }
	r.Say("remember: the owner likes quince")
	ask(message{User: ann, Text: "remember: I am looking for another job"})
	ask(message{User: bob, Channel: "C" + open, Mention: true, Text: "remember: we ship on Fridays"})

	shared := ask(message{User: ann, Channel: "C" + open, Mention: true, Text: "what do you know?"})
	ct.Contains(t, "the channel", shared, "Fridays", "shared channel by 101")
	ct.Lacks(t, "the channel", shared, "another job", "quince")
	direct := ask(message{User: ann, Text: "what do you know?"})
	ct.Contains(t, "Ann alone", direct, "another job")
	ct.Lacks(t, "Ann alone", direct, "Fridays", "quince")
}

func TestABotComesBackAndFollowsItsSettings(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		r := w.prepare(t, "", recall)
		r.Env["BOT_TOKEN"] = "4242:a-token-that-was-revoked"
		r.Start()
		why := r.awaitState("failed")
		ct.Contains(t, "the error", why, "bot_token")
		ct.Lacks(t, "the error and the log", why+r.Output(), "revoked")
		r.Admin.Must(204, "PUT", "/admin/secrets/BOT_TOKEN", fakechat.Token+"\n")
		r.awaitState("connected")

		r.chat.Drop()
		r.await(r.chat.Send(message{User: ann, Text: "while cut off"}).Place, "[while cut off]")

		r.Admin.Must(204, "POST", "/admin/triggers/pause", nil)
		r.awaitState("off")
		if w.webhook {
			ct.Equal(t, "an event while paused", r.chat.Forge(message{User: ann, Text: "paused"}, fakechat.Proof), 503)
		}
	})
}

func TestAPassiveServerConnectsNoBot(t *testing.T) {
	r := ways[4].prepare(t, "", recall)
	r.Env["CAST_PASSIVE"] = "true"
	r.Start()
	ct.Equal(t, "an event", r.chat.Forge(message{User: ann, Text: "hello"}, fakechat.Proof), 503)
	r.awaitState("off")
	ct.Equal(t, "runs", r.runs("#"), "0")
}

func TestTelegramsTokenStaysOutOfErrors(t *testing.T) {
	r := ways[3].connect(t, "", recall)
	ct.Eventually(t, "a poll is cut", func() bool {
		r.chat.Drop()
		return strings.Contains(r.Output(), "not connected")
	})
	ct.Lacks(t, "the log", r.Output(), "[secret]", "/bot")
}

func TestApprovalsFilesAndResults(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		r := w.connect(t, `tools: {builtin: [read, write]}
harness: {permissions: {write: ask}}
schedules: [{name: digest, cron: "@yearly", prompt: Sum up., deliver: {`+w.platform+`: `+w.channel(closed)+`}}]`, ct.Obedient)
		sent := r.chat.Send(message{User: ann, Text: `read {"path":"in.txt"}`, Files: []fakechat.File{{Name: "in.txt", Data: "quince"}}})
		r.await(sent.Place, "quince")

		const write = `write {"path":"out/a.txt","content":"` + "```pear" + `"}`
		sent = r.chat.Send(message{User: bob, Channel: w.channel(open), Mention: true, Text: write})
		ct.Contains(t, "the question", r.await(sent.Place, "May I call `write`?"), `"content":"\u0060\u0060\u0060pear"`)
		buttons := r.chat.Posts(sent.Place)[0].Buttons
		r.Say(write)
		r.chat.Press(bob, buttons[0])
		r.chat.Press(ann, "approve:"+r.Admin.Must(200, "GET", "/admin/approvals", nil).Get("items.1.id").Str)
		r.chat.Press(ann, buttons[0])
		r.await(sent.Place, "|a.txt")
		r.chat.Press(ann, buttons[1])
		ct.Eventually(t, "each is told", func() bool { return len(r.chat.Whispers()) == 3 })
		ct.Equal(t, "what they are told", strings.Join(r.chat.Whispers(), " "),
			"You are not one of this agent's approvers. That call is not waiting here. That call has already been decided.")
		posts := r.chat.Posts(sent.Place)
		ct.Contains(t, "the question", posts[0].Text, "Approved by "+w.platform+":101.")
		ct.Equal(t, "its buttons", len(posts[0].Buttons), 0)
		ct.Equal(t, "the file", posts[2].File, fakechat.File{Name: "a.txt", Data: "```pear"})

		r.Admin.Must(202, "POST", "/admin/schedules/digest/run", nil)
		ct.Equal(t, "a schedule's result", r.await(w.channel(closed), "do."), "Nothing to do.")
	})
}

func TestWhatCannotBeShownIsSaid(t *testing.T) {
	r := ways[3].connect(t, "tools: {builtin: [write]}\nharness: {permissions: {write: ask}}", func(r *fakemodel.Request) fakemodel.Reply {
		switch r.LastUser() {
		case "long":
			return fakemodel.Use("write", `{"path":"a","content":"`+strings.Repeat("x", 20_000)+`"}`)
		case "fail":
			return fakemodel.Reply{Status: 400, Error: "no such model"}
		}
		return fakemodel.Reply{Text: r.LastUser()}
	})
	r.chat.Send(message{User: ann, Text: "long"})
	r.await(ann, "too long to show here.\nThis waits for an approver in the console.")
	ct.Equal(t, "buttons", len(r.chat.Posts(ann)[0].Buttons), 0)
	r.chat.Send(message{User: ann, Text: "fail"})
	r.await(ann, "(OpenRouter refused the request")
	r.await(ann, "Not approved.")
}

func TestASubAgentsCallIsAskedAboutToo(t *testing.T) {
	r := ways[3].connect(t, "tools: {builtin: [write]}\nharness: {permissions: {write: ask}}\nagents: {scribe: {description: Writes.}}", ct.Obedient)
	r.chat.Send(message{User: ann, Text: `scribe {"task":"write {\"path\":\"a.txt\",\"content\":\"b\"}"}`})
	r.await(ann, "May scribe call `write`?")
	r.chat.Press(ann, r.chat.Posts(ann)[0].Buttons[0])
	ct.Contains(t, "the chat", r.await(ann, "|a.txt"), "Approved by telegram:101.")
}
