package fakekube

import (
	"encoding/base64"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/deploytest"
)

type pod struct {
	name     string
	made     time.Time
	template gjson.Result
	// disk is the pod's /data, which may be the claim.
	disk, claim *deploytest.Disk
	terminating bool
	runtime     *deploytest.Runtime
}

// Source returns what a deployment's pod runs: a program on its volume, or else an image's name.
func (c *Cluster) Source(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.objects["deployments/"+name].pods[0]
	if program, err := os.ReadFile(p.onDisk(p.template.Get("spec.containers.0.command.0").Str)); err == nil {
		return string(program)
	}
	return p.template.Get("spec.containers.0.image").Str
}

// Serving counts the pods that get requests.
func (c *Cluster) Serving() (pods int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.objects {
		pods += d.serving()
	}
	return pods
}

// Fewest is the least that [Cluster.Serving] has been since a Deployment was last applied.
func (c *Cluster) Fewest() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fewest
}

func (p *pod) serves() bool { return !p.terminating && p.runtime.Running() }

func (o *stored) serving() (pods int) {
	for _, p := range o.pods {
		if p.serves() {
			pods++
		}
	}
	return pods
}

func (p *pod) onDisk(word string) string {
	if rest, ok := strings.CutPrefix(word, claimMount(p.template)+"/"); ok && p.claim != nil {
		return p.claim.Dir + "/" + rest
	}
	return word
}

// reconcile takes one step towards what a Deployment asks for.
func (c *Cluster) reconcile(d *stored) {
	template, rolling := d.body.Get("spec.template"), d.body.Get("spec.strategy.rollingUpdate")
	isCurrent := func(p *pod) bool { return reflect.DeepEqual(p.template.Value(), template.Value()) }
	d.pods = slices.DeleteFunc(d.pods, func(p *pod) bool {
		if p.terminating {
			p.runtime.Stop()
		}
		return p.terminating
	})
	current := 0
	for _, p := range d.pods {
		if isCurrent(p) {
			current++
			p.terminating = current > d.replicas
		} else {
			p.terminating = !rolling.Exists() || !p.serves() || d.serving() > d.replicas-int(rolling.Get("maxUnavailable").Int())
		}
	}
	c.fewest = min(c.fewest, d.serving())
	claimName := template.Get("spec.volumes.#(persistentVolumeClaim).persistentVolumeClaim.claimName")
	claim := c.objects["persistentvolumeclaims/"+claimName.Str]
	for ; current < d.replicas && len(d.pods) < d.replicas+int(rolling.Get("maxSurge").Int()) && (claim != nil || !claimName.Exists()); current++ {
		c.uids++
		p := &pod{name: d.name + "-" + strconv.Itoa(c.uids), made: time.Now(), template: template}
		if claim != nil {
			p.disk, p.claim = claim.disk, claim.disk
		}
		if claimMount(template) != "/data" {
			p.disk = c.world.NewDisk()
		}
		d.pods = append(d.pods, p)
	}
	for _, p := range d.pods {
		c.boot(p)
	}
}

func (c *Cluster) boot(p *pod) {
	secret := c.objects["secrets/"+p.template.Get("spec.containers.0.envFrom.0.secretRef.name").Str]
	if p.runtime != nil || p.terminating || secret == nil || p.waiting() {
		return
	}
	env := map[string]string{}
	for name, value := range secret.body.Get("data").Map() {
		plain, _ := base64.StdEncoding.DecodeString(value.Str) // a wrong token fails the test
		env[name] = string(plain)
	}
	for _, variable := range p.template.Get("spec.containers.0.env").Array() {
		env[variable.Get("name").Str] = p.onDisk(variable.Get("value").Str)
	}
	p.runtime = p.disk.Boot(env)
}

func (p *pod) waiting() bool {
	program := p.template.Get("spec.containers.0.command.0").Str
	info, err := os.Stat(p.onDisk(program))
	return program != "" && (err != nil || info.Mode()&0o100 == 0)
}

func (p *pod) view() object {
	metadata := object{"name": p.name, "annotations": p.template.Get("metadata.annotations").Value()}
	if p.terminating {
		metadata["deletionTimestamp"] = "2026-01-01T00:00:00Z"
	}
	status := object{"conditions": []object{{"type": "Ready", "status": map[bool]string{true: "True", false: "False"}[p.runtime.Running()]}}}
	if p.runtime == nil && p.template.Get("spec.initContainers").Exists() {
		status["initContainerStatuses"] = []object{{"state": object{"running": object{}}}}
	} else if p.runtime != nil && !p.runtime.Running() {
		status["containerStatuses"] = []object{{
			"state": object{"waiting": object{"reason": "CrashLoopBackOff"}}, "lastState": object{"terminated": object{"exitCode": 1, "reason": "Error"}},
		}}
	}
	return object{"metadata": metadata, "status": status}
}

func (c *Cluster) listPods(w http.ResponseWriter, r *http.Request) {
	key, value, _ := strings.Cut(r.FormValue("labelSelector"), "=")
	var items []object
	for _, d := range c.objects {
		if d.kind == "deployments" && d.body.Get("spec.template.metadata.labels").Map()[key].Str == value {
			c.reconcile(d)
			for _, p := range d.pods {
				items = append(items, p.view())
			}
		}
	}
	deploytest.Reply(w, http.StatusOK, object{"items": items})
}

// endpoint takes the like of services/name:8080. The pods get requests in turn.
func (c *Cluster) endpoint(target string) *deploytest.Runtime {
	c.mu.Lock()
	defer c.mu.Unlock()
	key, port, _ := strings.Cut(target, ":")
	service := c.objects[key]
	if service == nil || service.body.Get("spec.ports.0.port").String() != port {
		return nil
	}
	var ready []*pod
	for _, d := range c.objects {
		for _, p := range d.pods {
			if p.serves() && selects(service.body.Get("spec.selector"), p.template) && p.template.Get(`spec.containers.0.env.#(name=="PORT").value`).Str == port {
				ready = append(ready, p)
			}
		}
	}
	if c.turn++; ready == nil {
		return nil
	}
	return ready[c.turn%len(ready)].runtime
}

// container returns the pod that a request names, if its first container of that sort is the one named.
func (c *Cluster) container(r *http.Request, sort string) *pod {
	for _, d := range c.objects {
		for _, p := range d.pods {
			if p.name == r.PathValue("name") && p.template.Get("spec."+sort+".0.name").Str == r.FormValue("container") {
				return p
			}
		}
	}
	return nil
}

func (c *Cluster) log(w http.ResponseWriter, r *http.Request) {
	p := c.container(r, "containers")
	tail, err := strconv.Atoi(r.FormValue("tailLines"))
	if p == nil || p.runtime == nil || err != nil {
		fail(w, http.StatusBadRequest, "the container is waiting to start")
		return
	}
	lines := slices.Collect(strings.Lines(p.runtime.Logs()))
	for i, line := range lines {
		if r.FormValue("timestamps") == "true" {
			lines[i] = p.made.Add(time.Duration(i)).UTC().Format("2006-01-02T15:04:05.000000000Z ") + line
		}
	}
	_, _ = w.Write([]byte(strings.Join(lines[max(0, len(lines)-tail):], ""))) // the caller may have left
}

// exec really runs the command, with the pod's claim in the place of its mount.
func (c *Cluster) exec(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	p := c.container(r, "initContainers")
	c.mu.Unlock()
	if p == nil || r.FormValue("stdin") != "true" || r.Header.Get("Sec-Websocket-Protocol") != "v4.channel.k8s.io" {
		fail(w, http.StatusBadRequest, "container not found")
		return
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"v4.channel.k8s.io"}})
	if err != nil {
		return
	}
	defer socket.Close(websocket.StatusNormalClosure, "")
	socket.SetReadLimit(1 << 20)
	send := func(stream byte, text string) {
		_ = socket.Write(r.Context(), websocket.MessageBinary, append([]byte{stream}, text...)) // the caller may have left
	}
	send(2, "")
	words := r.Form["command"]
	for i, word := range words {
		words[i] = p.onDisk(word)
	}
	cmd := exec.Command(words[0], words[1:]...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		defer stdin.Close()
		for {
			_, message, err := socket.Read(r.Context())
			if err != nil || message[0] != 0 {
				return
			}
			_, _ = stdin.Write(message[1:]) // the command may have ended
		}
	}()
	output, err := cmd.CombinedOutput()
	send(2, string(output))
	send(3, map[bool]string{true: `{"status": "Success"}`, false: `{"status": "Failure", "reason": "NonZeroExitCode"}`}[err == nil])
}
