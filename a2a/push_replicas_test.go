package a2a_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

var loopback = map[string]string{"CAST_ALLOW_NETWORKS": "127.0.0.0/8"}

func TestAPushConfigReachesTheReplicaWithTheRun(t *testing.T) {
	hook := receive(t)
	replicas := ct.StartReplicas(t, 2, ct.Options{Env: loopback, Script: func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "Waiting", Stall: true}
	}})
	task := replicas[0].Submit(ct.Message{Text: "wait"})
	replicas[1].RPC("tasks/pushNotificationConfig/set", object{"taskId": task.ID, "pushNotificationConfig": object{"url": hook.url}})
	hook.status.Store(503)
	replicas[0].TaskCall("tasks/cancel", object{"id": task.ID})
	ct.Eventually(t, "it is tried", func() bool { return hook.attempts.Load() > 0 })
	hook.status.Store(200)
	ct.Equal(t, "state", (<-hook.got).body.Get("status.state").Str, "canceled")
	replicas[0].Stop()
	replicas[1].Restart()
	replicas[1].Stop()
	ct.Equal(t, "further notifications", len(hook.got), 0)
}

func TestAPushOutlivesTheReplicaThatSendsIt(t *testing.T) {
	var attempts atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); attempts.Add(1) == 1 {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(hook.Close)
	first := ct.StartReplicas(t, 1, ct.Options{Env: loopback, Binary: true})[0]
	first.RPC("message/send", withPush("pushNotificationConfig", object{"url": hook.URL}))
	ct.Eventually(t, "it is being sent", func() bool { return attempts.Load() == 1 })
	second := first.AddReplica()
	first.Kill()
	ct.Eventually(t, "it is sent again", func() bool { return attempts.Load() > 1 })
	second.Stop()
	ct.Equal(t, "attempts", attempts.Load(), 2)
}
