package a2a_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
)

type notification struct {
	header http.Header
	body   gjson.Result
}

// receiver takes notifications while status is 200, and counts the attempts.
type receiver struct {
	url              string
	status, attempts atomic.Int64
	got              chan notification
}

func receive(t *testing.T) *receiver {
	r := &receiver{got: make(chan notification, 10)}
	r.status.Store(200)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		status := int(r.status.Load())
		r.attempts.Add(1)
		if w.WriteHeader(status); status == 200 {
			r.got <- notification{request.Header, gjson.ParseBytes(body)}
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func withPush(member string, config object) object {
	params := ct.Message{Text: "read"}.Params()
	params["configuration"] = object{"returnImmediately": true, member: config}
	return params
}

func TestPushInEachDialect(t *testing.T) {
	agent, hook := reader(t, map[string]string{"CAST_ALLOW_NETWORKS": "127.0.0.0/8"}), receive(t)

	agent.RPC("message/send", withPush("pushNotificationConfig", object{"url": hook.url, "token": "mine"}))
	got := <-hook.got
	ct.Equal(t, "0.3 body", got.body.Get("artifacts.0.parts.0.text").Str, "It says quince.")
	ct.Equal(t, "0.3 token", got.header.Get("X-A2A-Notification-Token"), "mine")

	auth := object{"scheme": "Bearer", "credentials": "receiver-credential"}
	agent.RPC("SendMessage", withPush("taskPushNotificationConfig", object{"url": hook.url, "authentication": auth}))
	got = <-hook.got
	ct.Equal(t, "1.0 body", got.body.Get("task.status.state").Str, "TASK_STATE_COMPLETED")
	ct.Equal(t, "1.0 credentials", got.header.Get("Authorization"), "Bearer receiver-credential")

	dbtest.SQLiteOnly(t, "the rest reads the database's file")
	agent.Stop()
	ct.Lacks(t, "the database", string(must(os.ReadFile(filepath.Join(agent.DataDir, "cast.db")))(t)), "receiver-credential")
}

func TestPushGoesOnAfterARestart(t *testing.T) {
	agent, hook := reader(t, map[string]string{"CAST_ALLOW_NETWORKS": "127.0.0.0/8"}), receive(t)
	hook.status.Store(503)
	task := agent.TaskCall("message/send", withPush("pushNotificationConfig", object{"url": hook.url}))
	ct.Eventually(t, "it is tried again", func() bool { return hook.attempts.Load() > 1 })
	agent.Stop()
	hook.status.Store(200)
	agent.Start()
	ct.Equal(t, "task", (<-hook.got).body.Get("id").Str, task.ID)

	agent.Restart()
	agent.Stop()
	ct.Equal(t, "further notifications", len(hook.got), 0)
}

func TestPushToPrivateAddressesIsRefused(t *testing.T) {
	agent, hook := reader(t, nil), receive(t)
	for _, config := range []object{{"url": hook.url}, {"url": "file:///tmp/hook"}, {"url": hook.url, "token": "a\r\nb: c"}} {
		response := agent.RPC("message/send", withPush("pushNotificationConfig", config))
		ct.Equal(t, "code", response.Get("error.code").Int(), -32602)
	}
	ct.Equal(t, "runs", agent.RPC("ListTasks", nil).Get("result.totalSize").Int(), 0)
}

func TestAnApproverCannotRedirectAnothersPush(t *testing.T) {
	agent := ct.Start(t, ct.Options{Config: "tools: {builtin: [write]}\nharness: {permissions: {write: ask}}", Script: ct.Obedient, Env: loopback})
	minted := agent.Admin.Must(201, "POST", "/admin/tokens", object{"name": "approver", "scopes": []string{"chat", "read", "approve"}})
	task := agent.Say(`write {"path":"a","content":"b"}`)
	params := ct.Message{Text: "approve", Task: task.ID}.Params()
	params["configuration"] = object{"pushNotificationConfig": object{"url": receive(t).url}}
	ct.Equal(t, "status", agent.As(minted.Get("token").Str).RPC("message/send", params).Status, 403)
	ct.Equal(t, "the task", agent.Task(task.ID).State, "input-required")
	ct.Equal(t, "with the admin's token", agent.Admin.TaskCall("message/send", params).State, "completed")
}
