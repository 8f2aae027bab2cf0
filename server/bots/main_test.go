package bots_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/fakechat"
	"github.com/cast-runtime/cast/internal/fakeclock"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

func TestMain(m *testing.M) { ct.Main(m) }

// The people and channels. Ann may talk anywhere and approve, and anyone may talk in the open channel.
const (
	ann, bob     = "101", "102"
	open, closed = "501", "502"
)

// way is a platform with one way of getting its events.
type way struct {
	name, platform, keys string
	start                func(testing.TB, clock.Clock) *fakechat.Server
	webhook              bool
}

var ways = []way{
	{"Slack's socket", "slack", `app_token: "${APP_TOKEN}",`, fakechat.Slack, false},
	{"Slack's events", "slack", `signing_secret: "${PROOF}",`, fakechat.Slack, true},
	{"Discord", "discord", "", fakechat.Discord, false},
	{"Telegram's polling", "telegram", "", fakechat.Telegram, false},
	{"Telegram's webhook", "telegram", `webhook_secret: "${PROOF}",`, fakechat.Telegram, true},
}

type rig struct {
	*ct.Agent
	way
	chat  *fakechat.Server
	clock clock.Clock
}

// everyWay runs a test in each way, side by side, since most of each is waiting.
func everyWay(t *testing.T, test func(*testing.T, way)) {
	t.Parallel()
	var all sync.WaitGroup
	for _, w := range ways {
		all.Go(func() { t.Run(w.name, func(t *testing.T) { test(t, w) }) })
	}
	all.Wait()
}

// channel gives an id the form that the platform's have.
func (w way) channel(id string) string {
	return map[string]string{"slack": "C", "telegram": "-"}[w.platform] + id
}

func (w way) prepare(t testing.TB, config string, script func(*fakemodel.Request) fakemodel.Reply) rig {
	r := rig{way: w, clock: fakeclock.Times(100)}
	r.chat = w.start(t, r.clock)
	config += fmt.Sprintf("\nchat: {%s: {bot_token: \"${BOT_TOKEN}\", %s allowed_users: [%s], allowed_channels: [%s], approvers: [%[3]s]}}\n",
		w.platform, w.keys, ann, w.channel(open))
	env := map[string]string{
		"BOT_TOKEN": fakechat.Token, "APP_TOKEN": fakechat.AppToken, "PROOF": fakechat.Proof, "CAST_PUBLIC_URL": "https://agent.invalid",
		"CAST_SLACK_URL": r.chat.URL, "CAST_DISCORD_URL": r.chat.URL, "CAST_TELEGRAM_URL": r.chat.URL,
	}
	r.Agent = ct.Prepare(t, ct.Options{Config: config, Script: script, Clock: r.clock, Env: env})
	if w.webhook {
		r.chat.Webhook = func() string { return r.URL + "/bots/" + w.platform }
	}
	t.Cleanup(func() { ct.Lacks(t, "the log", r.Output(), fakechat.Token, fakechat.AppToken, fakechat.Proof) })
	return r
}

func (w way) connect(t testing.TB, config string, script func(*fakemodel.Request) fakemodel.Reply) rig {
	r := w.prepare(t, config, script)
	r.Start()
	r.awaitState("connected")
	return r
}

// awaitState returns the bot's error.
func (r rig) awaitState(state string) (why string) {
	r.T.Helper()
	ct.Eventually(r.T, "the bot is "+state, func() bool {
		bot := r.Admin.Must(200, "GET", "/admin/triggers", nil).Get("bots.0")
		why = bot.Get("error").Str
		return bot.Get("state").Str == state
	})
	return why
}

func (r rig) shown(place string) string {
	var texts []string
	for _, post := range r.chat.Posts(place) {
		texts = append(texts, post.Text+post.File.Name)
	}
	return strings.Join(texts, "|")
}

// await waits until a place shows the text, and returns all its posts, with bars between them.
func (r rig) await(place, text string) (shown string) {
	r.T.Helper()
	defer func() {
		if r.T.Failed() {
			r.T.Logf("%s shows: %.2000s", place, shown)
		}
	}()
	ct.Eventually(r.T, "the bot shows "+text, func() bool {
		shown = r.shown(place)
		return strings.Contains(shown, text)
	})
	return shown
}

func (r rig) runs(path string) string {
	return r.Admin.Must(200, "GET", "/admin/runs", nil).Get("items." + path).Raw
}

// recall answers with the first line of each message of the conversation.
func recall(r *fakemodel.Request) fakemodel.Reply {
	var heard []string
	for _, m := range r.Messages {
		if first, _, _ := strings.Cut(m.Text, "\n"); m.Role == "user" {
			heard = append(heard, first)
		}
	}
	return fakemodel.Reply{Text: "[" + strings.Join(heard, "; ") + "]"}
}
