package digitalocean_test

import (
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/dotest"
)

func TestMain(m *testing.M) { casttest.Main(m) }

type fake struct {
	*dotest.Droplets
	sshd *dotest.SSHD
}

func subject() deploytest.Subject {
	return deploytest.Subject{
		Provider: "digitalocean", Credentials: []string{"DIGITALOCEAN_API_TOKEN"},
		Start: func(w *deploytest.World) deploytest.Fake {
			sshd := dotest.NewSSHD(w)
			return fake{dotest.NewDroplets(w, sshd.Port, sshd.Boot), sshd}
		},
	}
}

func TestLifecycle(t *testing.T) { deploytest.Run(t, subject()) }

func TestOptions(t *testing.T) {
	deploytest.RefusesOptions(deploytest.NewRig(t, subject()), [][3]string{
		{"size", "huge", `no size \"huge\"`}, {"region", "mars1", `region \"mars1\"`}, {"volume_gb", "1.5", "volume_gb must be"},
	})
}

func TestTheKeyInTheUserDataIsNoLongerTrusted(t *testing.T) {
	r := deploytest.NewRig(t, subject())
	id := r.Deploy()
	undo := r.Fake.(fake).sshd.Impersonate()
	casttest.Contains(t, "the deployment", r.Act(id, "stop", nil).Raw, "host key is not the one")
	undo()
	r.Expect("stopped", r.Act(id, "stop", nil))
}

func TestDataOutlivesWhatHappensToTheDroplet(t *testing.T) {
	r := deploytest.NewRig(t, subject())
	id, account := r.Deploy(), r.Fake.(fake)
	chat, _ := r.Connect(id)
	task := chat.Say("hello").ID

	account.sshd.HangUp()
	casttest.Equal(t, "the task, over a new tunnel", chat.Task(task).State, "completed")

	account.PowerOff()
	r.Expect("stopped", r.Live(id))
	r.Expect("running", r.Act(id, "start", nil))

	account.Lose()
	chat, _ = r.Connect(r.Deploy())
	casttest.Equal(t, "the task, on a new droplet", chat.Task(task).State, "completed")
	r.Shutdown(id)
}
