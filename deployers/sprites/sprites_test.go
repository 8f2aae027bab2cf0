package sprites_test

import (
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/spritestest"
)

func TestMain(m *testing.M) { casttest.Main(m) }

func subject() deploytest.Subject {
	return deploytest.Subject{
		Provider: "sprites", Credentials: []string{"SPRITES_TOKEN"},
		Start: func(w *deploytest.World) deploytest.Fake { return spritestest.Start(w) },
	}
}

func TestLifecycle(t *testing.T) { deploytest.Run(t, subject()) }

func TestRequestsWaitForItToWake(t *testing.T) {
	r := deploytest.NewRig(t, subject())
	id, fake := r.Deploy(), r.Fake.(*spritestest.Fake)
	chat, _ := r.Connect(id)
	casttest.Eventually(t, "the sprite pauses", fake.Idle)

	calls := len(r.Calls())
	r.Live(id)
	casttest.Lacks(t, "the calls for its state", strings.Join(r.Calls()[calls:], "\n"), "/proxy", "/services")
	casttest.Contains(t, "the answer", chat.Say("hello").Text, "hello")
}

func TestOldProgramsAreRemoved(t *testing.T) {
	r := deploytest.NewRig(t, subject())
	id := r.Deploy()
	for range 2 {
		r.Expect("running", r.Act(id, "replace", nil))
	}
	files := strings.ReplaceAll(strings.Join(r.Fake.(*spritestest.Fake).Files(), " "), "/home/sprite/cast/", "")
	casttest.Equal(t, "the files", files, "env runtime-2 runtime-3")
}

func TestTheRelayKeepsAPathAsItWasWritten(t *testing.T) {
	r := deploytest.NewRig(t, subject())
	chat, admin := r.Connect(r.Deploy())
	chat.Send(casttest.Message{Text: "hello", Context: "team/50%"})
	casttest.Equal(t, "the session", admin.Must(200, "GET", "/admin/sessions/team%2F50%25", nil).Get("id").Str, "team/50%")
}
