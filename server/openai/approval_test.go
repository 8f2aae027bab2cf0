package openai_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// startWriter runs an agent that, told to go, writes the files a and b in turn, each after an approval.
func startWriter(t *testing.T) (_ *casttest.Agent, written func() string) {
	a := casttest.Start(t, casttest.Options{
		Config: "tools: {builtin: [write]}\nharness: {permissions: {write: ask}}\n", Workspace: map[string]string{},
		Script: func(r *fakemodel.Request) fakemodel.Reply {
			if done := len(r.Results()); r.LastUser() == "Go" && done < 2 {
				name := "ab"[done : done+1]
				return fakemodel.Reply{Text: "Now " + name + ".", Calls: []fakemodel.Call{{Name: "write", Arguments: `{"path":"` + name + `","content":"x"}`}}}
			}
			return fakemodel.Reply{Text: "Done."}
		},
	})
	return a, func() string {
		var names strings.Builder
		for _, name := range []string{"a", "b"} {
			if _, err := os.Stat(filepath.Join(a.Workspace, name)); err == nil {
				names.WriteString(name)
			}
		}
		return names.String()
	}
}

func TestApprovalsAreAnsweredInTheChat(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		a, written := startWriter(t)
		var chat []message
		say := func(text string) string {
			chat = append(chat, user(text))
			answer := ask(a.Admin, stream, chat...).text
			chat = append(chat, assistant(answer))
			return answer
		}
		casttest.Contains(t, "notice", say("Go"), "Now a.\n\n**Approval needed**", `    write {"path":"a"`)
		casttest.Contains(t, "notice again", say("continue"), `write {"path":"a"`)
		casttest.Equal(t, "the next call", strings.HasPrefix(say("Approve!"), "Now b.\n\n**Approval"), true)
		ask(a.Admin, stream, chat[:len(chat)-1]...) // a regenerated "approve" is not for the next call
		casttest.Equal(t, "answer", say("deny"), "Done.")
		casttest.Equal(t, "files", written(), "a")
		say("Thanks")
		casttest.Equal(t, "sessions", count(a, "sessions"), 1)
		casttest.Equal(t, "runs", count(a, "runs"), 2)
	})
}

func TestAChatTokenCannotApprove(t *testing.T) {
	a, written := startWriter(t)
	first := ask(a.Client, false, user("Go"))
	chat := []message{user("Go"), assistant(first.text), user("approve")}
	_, err := try(a.Client, request{Messages: chat})
	casttest.Equal(t, "status", refused(t, err).HTTPStatusCode, 403)
	casttest.Equal(t, "files", written(), "")

	id := a.Admin.Must(200, http.MethodGet, "/admin/approvals", nil).Get("items.0.id").Str
	a.Admin.Must(200, http.MethodPost, "/admin/approvals/"+id, casttest.Object{"approved": true})
	chat = append(chat, user("continue"))
	chat = append(chat, assistant(ask(a.Client, true, chat...).text), user("Never mind"))
	last := ask(a.Client, false, chat...)
	casttest.Equal(t, "files", written(), "a")
	casttest.Equal(t, "the run that waited", a.Task(first.run).State, "canceled")
	casttest.Equal(t, "session", sessionOf(a, last), sessionOf(a, first))
}

func TestANoticeShowsWhatWouldReorderItsText(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Config: "tools: {builtin: [write]}\nharness: {permissions: {write: ask}}\n", Script: casttest.Obedient})
	notice := ask(a.Client, false, user("write {\"path\":\"a\u202etxt.sh\",\"content\":\"\"}")).text
	casttest.Contains(t, "the notice", notice, `"a\u202etxt.sh"`)
}
