package digitalocean_test

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/dotest"
	"github.com/cast-runtime/cast/internal/imagetest"
)

// container is a droplet with a real sshd, which runs the real script and the image's static runtime.
type container struct {
	t  *testing.T
	id string
}

func startContainer(t *testing.T) container {
	base := "cast-stand-in:debian"
	if imagetest.Docker(t, "images", "--quiet", base) == "" {
		base = "debian:trixie-slim"
	}
	const image = "cast-test-droplet"
	imagetest.Docker(t, "build", "--quiet", "--network", "host", "--build-arg", "BASE_IMAGE="+base, "--tag", image, "testdata")
	// The volume is mounted from the start, since mounting takes privileges.
	id := imagetest.Docker(t, "run", "--detach", "--init", "--volume", "/data", "--publish", "127.0.0.1::22", image, "sleep", "600")
	t.Cleanup(func() { imagetest.Docker(t, "rm", "--force", "--volumes", id) })
	return container{t, id}
}

func (c container) shell(script string) string {
	c.t.Helper()
	return imagetest.Docker(c.t, "exec", c.id, "bash", "-ec", script)
}

// boot does what cloud-init would.
func (c container) boot(first dotest.FirstBoot, _ *deploytest.Disk) func() {
	output, err := exec.Command("docker", "exec", c.id, "bash", "-ec", `
		mkdir -p /root/.ssh /dev/disk/by-id
		touch "/dev/disk/by-id/scsi-0DO_Volume_$0"
		echo "$1" >/root/.ssh/authorized_keys
		(umask 077; echo "$2" >/etc/ssh/ssh_host_ed25519_key)
		/usr/sbin/sshd`, first.Volume, first.AuthorizedKeys, first.HostKey).CombinedOutput()
	if err != nil {
		c.t.Errorf("first boot: %v: %s", err, output)
	}
	return func() {}
}

// staticRuntime copies the program out of the image.
func staticRuntime(t *testing.T) string {
	id, path := imagetest.Docker(t, "create", imagetest.Image(t)), filepath.Join(t.TempDir(), "cast-runtime")
	defer imagetest.Docker(t, "rm", "--volumes", id)
	imagetest.Docker(t, "cp", id+":/usr/local/bin/cast-runtime", path)
	return path
}

func TestAgainstRealSSHD(t *testing.T) {
	program := staticRuntime(t)
	c, onSSHD := startContainer(t), subject()
	onSSHD.Start = func(w *deploytest.World) deploytest.Fake {
		w.Env["CAST_RUNTIME_BINARY"] = program
		_, port, _ := net.SplitHostPort(imagetest.Docker(t, "port", c.id, "22"))
		return dotest.NewDroplets(w, port, c.boot)
	}
	r := deploytest.NewRig(t, onSSHD)
	id := r.Deploy()
	chat, _ := r.Connect(id)
	task := chat.Say("hello")
	casttest.Contains(t, "the answer", task.Text, "hello")

	casttest.Equal(t, "the owners and modes", c.shell("stat -c '%U %a' /etc/cast.env /data /opt/cast/1 /proc/$(</run/cast.pid)"),
		"root 600\ncast 700\nroot 755\ncast 555")
	casttest.Equal(t, "where port 8080 is open", c.shell(`awk '$2 ~ /:1F90$/ && $4 == "0A" {print $2}' /proc/net/tcp*`), "0100007F:1F90")
	casttest.Lacks(t, "the command lines", c.shell("cat /proc/[0-9]*/cmdline 2>&1 || true"), deploytest.Secret, chat.Token)
	casttest.Contains(t, "the log", r.Source.Admin.Must(http.StatusOK, http.MethodGet, "/admin/deployments/"+id+"/logs", nil).Body, "is ready")

	r.Release("1.2")
	r.Expect("running", r.Act(id, "upgrade", casttest.Object{"release": "1.2"}))
	r.Expect("stopped", r.Act(id, "stop", nil))
	r.Expect("stopped", r.Live(id))
	r.Expect("running", r.Act(id, "start", nil))
	for range 2 {
		r.Expect("running", r.Act(id, "replace", nil))
	}
	casttest.Equal(t, "the programs", c.shell("ls -A /opt/cast"), "2\n3")

	// A runtime that cannot run gives way to the last one.
	if err := os.Rename(deploytest.StandIn(t), program); err != nil {
		t.Fatal(err)
	}
	casttest.Contains(t, "the deployment", r.Expect("running", r.Act(id, "replace", nil)).Raw, "ended with status")
	casttest.Equal(t, "the programs", c.shell("ls -A /opt/cast"), "3")
	casttest.Equal(t, "the task", chat.Task(task.ID).State, "completed")
	casttest.Equal(t, "the volume's entries in fstab", c.shell("findmnt --fstab --noheadings --output FSTYPE /data | wc -l"), "1")
	r.Shutdown(id)
}
