package bots_test

import (
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakechat"
)

func TestOneReplicaHasTheBotAndHandsItOn(t *testing.T) {
	dbtest.Once(t)
	everyWay(t, func(t *testing.T, w way) {
		first := w.prepare(t, "", recall)
		first.Env["DATABASE_URL"], first.Env["CAST_SECRET_KEY"], first.Env["CAST_SHARED_PATH"] = dbtest.Common(t).NewURL(t), ct.SecretKey, t.TempDir()
		first.Start()
		first.awaitState("connected")
		second := first
		second.Agent = first.AddReplica()
		second.awaitState("connected")
		if w.webhook {
			first.chat.Webhook = func() string { return second.URL + "/bots/" + w.platform }
		}

		sent := first.chat.Send(message{User: bob, Channel: w.channel(open), Mention: true, Text: "one"})
		first.await(sent.Place, "[one]")
		ct.Lacks(t, "the second's log", second.Output(), "a bot has connected")

		first.Stop()
		second.awaitState("connected")
		second.chat.Send(message{User: bob, Channel: w.channel(open), After: sent, Text: "two"})
		ct.Equal(t, "the thread", second.await(sent.Place, "two]"), "[one]|[one; two]")

		first.Start()
		first.Admin.Must(204, "POST", "/admin/triggers/pause", nil)
		second.awaitState("off")
		if w.webhook {
			ct.Equal(t, "an event while paused", second.chat.Forge(message{User: ann, Text: "paused"}, fakechat.Proof), 503)
		}
	})
}
