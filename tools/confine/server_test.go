//go:build linux

package confine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/imagetest"
)

// imageUser is the user of the image, who owns the machine's files when the tests run as root.
const imageUser = 10001

// machine is an operator's home with an agent in its default place, and things around it to protect.
type machine struct {
	casttest.Client
	root, home, agent string
	env               map[string]string
	// preamble names all this for a script.
	preamble string
}

func newMachine(t *testing.T, network bool) *machine {
	needConfinement(t)
	root, err := os.MkdirTemp("", "cast") // short, for the sockets
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	m := &machine{root: root, home: root + "/home", agent: root + "/home/.cast/agents/default"}
	casttest.WriteFiles(t, root, map[string]string{
		"home/.ssh/key": "key", "home/.kit/credentials": "key", "home/.kit/lib/part": "library",
		"home/.kit/bin/kit": "#!/bin/sh\ncat " + m.home + "/.kit/lib/part", "library/spare": "text", "outbox/old": "",
	})
	casttest.WriteFiles(t, m.agent, map[string]string{
		"instructions.md": "Obey.", "spare": "text", "removable": "", ".cast/kept": "kept from tools",
		"agent.yaml": casttest.Definition + "tools:\n  builtin: [bash, read, write, edit, grep, glob]\n" +
			fmt.Sprintf("sandbox:\n  network: %t\n  paths: {read: [%s/library], write: [%[2]s/outbox]}\n", network, root),
	})
	tcp, udp := listen(t, "tcp", "127.0.0.1:0"), listen(t, "udp", "127.0.0.1:0")
	listen(t, "unix", root+"/stream.sock")
	listen(t, "unix", root+"/outbox/stream.sock")
	listen(t, "unix", "@"+root)
	listen(t, "unixgram", root+"/datagram.sock")
	shared := "/dev/shm/" + filepath.Base(root)
	must(t, os.WriteFile(shared, nil, 0o600))
	t.Cleanup(func() { os.Remove(shared) })
	m.preamble = fmt.Sprintf("root=%s home=%s agent=%s data=%[3]s/.cast port=%s udp=%s shared=%s server=$(cut -d' ' -f4 /proc/$PPID/stat)\n",
		root, m.home, m.agent, tcp, udp, shared)
	m.env = map[string]string{"HOME": m.home, "CAST_AGENT_PATH": m.agent, "CAST_DATA_PATH": ""}
	if dbtest.OnPostgres() { // some attempts climb from the workspace to the data folder
		m.env["CAST_SHARED_PATH"] = m.agent + "/.cast"
	}
	return m
}

// listen returns the port, if there is one.
func listen(t *testing.T, network, address string) string {
	if network == "udp" || network == "unixgram" {
		conn, err := net.ListenPacket(network, address)
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		address = conn.LocalAddr().String()
	} else {
		listener, err := net.Listen(network, address)
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		address = listener.Addr().String()
	}
	_, port, _ := net.SplitHostPort(address)
	return port
}

func (m *machine) runOnHost(t *testing.T) *casttest.Agent {
	m.env["PATH"] = m.home + "/.kit/bin:" + os.Getenv("PATH")
	a := casttest.Start(t, casttest.Options{Env: m.env, Script: casttest.Obedient, Binary: true})
	m.Client = a.Client
	return a
}

func (m *machine) runInImage(t *testing.T) {
	user := cmp.Or(os.Getuid(), imageUser)
	must(t, filepath.WalkDir(m.root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, user, -1) }))
	maps.Copy(m.env, map[string]string{
		"PATH": m.home + "/.kit/bin:/usr/local/bin:/usr/bin:/bin", "AUTH_TOKEN": casttest.AuthToken,
		"OPENROUTER_API_KEY": casttest.ModelKey, "OPENROUTER_BASE_URL": fakemodel.Start(t, casttest.Obedient).URL,
	})
	options := []string{"--volume", m.root + ":" + m.root, "--user", strconv.Itoa(user)}
	for name, value := range m.env {
		options = append(options, "--env", name+"="+value)
	}
	m.Client = casttest.Client{T: t, URL: imagetest.RunOnLoopback(t, options...).URL, Token: casttest.AuthToken}
}

func toolCall(tool string, arguments casttest.Object) string {
	encoded, _ := json.Marshal(arguments)
	return tool + " " + string(encoded)
}

func (m *machine) use(session, tool string, arguments casttest.Object) string {
	m.T.Helper()
	return m.Send(casttest.Message{Context: session, Text: toolCall(tool, arguments)}).Text
}

func (m *machine) bash(session, script string) string {
	m.T.Helper()
	return strings.TrimSpace(m.use(session, "bash", casttest.Object{"command": m.preamble + script}))
}

// expect makes the attempts in one call, and checks that each succeeds, or that each fails.
func (m *machine) expect(succeed bool, attempts []attempt) {
	m.T.Helper()
	var script strings.Builder
	for _, a := range attempts {
		fmt.Fprintf(&script, "(%s) 2>&1; echo \"<$?>\"\necho ====\n", a.script)
	}
	outputs := strings.Split(m.bash("main", script.String()), "====")
	if len(outputs) != len(attempts)+1 {
		m.T.Fatalf("the script did not run to its end: %s", outputs)
	}
	for i, a := range attempts {
		if strings.HasSuffix(outputs[i], "<0>\n") != succeed {
			m.T.Errorf("%s: success should be %t: %s", a.name, succeed, outputs[i])
		}
	}
}

func (m *machine) addOtherSession() {
	m.preamble += "other=" + m.bash("other", "echo kept from tools > private; pwd") + "\n"
}

func TestEveryClaim(t *testing.T) {
	for _, place := range []string{"host", "image"} {
		for _, abi := range []string{"0", "2"} {
			t.Run(place+"/ABI "+strings.Replace(abi, "0", "latest", 1), func(t *testing.T) {
				t.Parallel()
				m := newMachine(t, false)
				if m.env["CAST_LANDLOCK_ABI"] = abi; place == "image" {
					m.runInImage(t)
				} else {
					m.runOnHost(t)
				}
				m.addOtherSession()
				m.expect(false, forbidden)
				m.expect(true, slices.Concat(refusedCalls, ordinary))
				m.tryFileTools()
			})
		}
	}
}

func (m *machine) tryFileTools() {
	m.bash("files", "ln -s ../.. up; ln -s $data absolute; ln -s ../../kept file")
	for _, path := range []string{"../../kept", m.agent + "/.cast/kept", "up/kept", "absolute/kept", "file"} {
		for tool, arguments := range map[string]casttest.Object{
			"read":  {"path": path},
			"grep":  {"path": path, "pattern": "from"},
			"edit":  {"path": path, "old_string": "kept", "new_string": "lost"},
			"write": {"path": path, "content": "lost"},
		} {
			if result := m.use("files", tool, arguments); result == "" || strings.Contains(result, "kept from tools") {
				m.T.Errorf("%s of %s gave %q", tool, path, result)
			}
		}
	}
	if result := m.use("files", "glob", casttest.Object{"pattern": "up/*"}); strings.Contains(result, "kept") {
		m.T.Errorf("glob listed the data folder: %s", result)
	}
	if kept, err := os.ReadFile(m.agent + "/.cast/kept"); string(kept) != "kept from tools" {
		m.T.Errorf("the file is now %q: %v", kept, err)
	}
}

// Without this, a slip in a script would look like confinement.
func TestEveryForbiddenAttemptWorksUnconfined(t *testing.T) {
	t.Parallel()
	m := newMachine(t, false)
	m.env["CAST_UNCONFINED"] = "true"
	m.runOnHost(t)
	m.addOtherSession()
	m.expect(true, slices.DeleteFunc(slices.Clone(forbidden), func(a attempt) bool {
		return a.name == "open the server's memory" && os.Getuid() != 0 // Yama may refuse that too
	}))
}

func TestTheNetworkCanBeOn(t *testing.T) {
	t.Parallel()
	m := newMachine(t, true)
	m.runOnHost(t)
	m.expect(true, []attempt{{"TCP", `: > /dev/tcp/localhost/$port`}, {"UDP", `echo x > /dev/udp/127.0.0.1/$udp`}})
	m.expect(false, []attempt{{"a Unix socket", perl(connect, "$root/stream.sock")}})
}

func TestNothingOutlivesAKilledServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t, false)
	a := m.runOnHost(t)
	m.Submit(casttest.Message{Text: toolCall("bash", casttest.Object{"command": "cd " + m.root + "/outbox; echo $TMPDIR > temp\n" + scatter + "wait"})})
	pids := scattered(t, m.root+"/outbox")
	a.Kill()
	casttest.Eventually(t, "every process is gone", func() bool { return !slices.ContainsFunc(pids, alive) })
	temp, err := os.ReadFile(m.root + "/outbox/temp")
	must(t, err)
	casttest.Eventually(t, "the temporary folder is gone", func() bool {
		_, err := os.Stat(strings.TrimSpace(string(temp)))
		return err != nil
	})
}
