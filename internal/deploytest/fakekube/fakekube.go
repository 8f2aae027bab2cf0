// Package fakekube is a strict fake of the parts of a Kubernetes API server that a deployment uses, with a
// namespace that enforces the restricted Pod Security Standard.
package fakekube

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
)

// Token is the cluster's one bearer token. A client certificate with the common name "operator" is as good.
const Token = "cluster-token-0123456789"

const (
	core   = "/api/v1/namespaces/agents/"
	apps   = "/apis/apps/v1/namespaces/agents/"
	policy = "/apis/policy/v1/namespaces/agents/"
)

type object = map[string]any

// Cluster has one namespace, agents.
type Cluster struct {
	world  *deploytest.World
	server *httptest.Server

	mu      sync.Mutex
	objects map[string]*stored // by kind/name
	uids    int
	// turn picks the pod for a request to a Service.
	turn int
	// fewest is the least number of pods that have served since a template was last changed.
	fewest int
}

type stored struct {
	uid, kind, name string
	body            gjson.Result
	deleting        bool

	disk     *deploytest.Disk // a claim's
	replicas int              // a deployment's
	pods     []*pod           // a deployment's
}

// Start serves a cluster over TLS, and writes a kubeconfig for it.
func Start(w *deploytest.World) deploytest.Fake {
	c := &Cluster{world: w, objects: map[string]*stored{"secrets/shop": {uid: "0", kind: "secrets", name: "shop"}}}
	address, err := url.Parse(w.Serve(c.api(), nil))
	if err != nil {
		w.T.Fatal(err)
	}
	api := w.Proxy(address.Host)
	api.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	c.server = httptest.NewUnstartedServer(c.front(api))
	c.server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	c.server.StartTLS()
	w.T.Cleanup(c.server.Close)
	home := w.T.TempDir()
	maps.Copy(w.Env, map[string]string{"HOME": home, "KUBECONFIG": filepath.Join(home, "kubeconfig"), "CAST_BASE_IMAGE": "registry.test/base:1"})
	casttest.WriteFiles(w.T, home, map[string]string{"kubeconfig": c.Kubeconfig("{token: " + Token + "}")})
	return c
}

// Kubeconfig returns one whose user logs in as given.
func (c *Cluster) Kubeconfig(user string) string {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: agents}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: test, user: %s}]
`, c.server.URL, base64.StdEncoding.EncodeToString(authority), user)
}

// Resources implements [deploytest.Fake].
func (c *Cluster) Resources() (kinds []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects {
		kinds = append(kinds, strings.NewReplacer("persistentvolumeclaims", "volume", "deployments", "deployment", "secrets", "secret", "services", "service",
			"poddisruptionbudgets", "budget").Replace(o.kind))
	}
	return kinds
}

// Refuse implements [deploytest.Fake].
func (c *Cluster) Refuse(w http.ResponseWriter) {
	fail(w, http.StatusUnprocessableEntity, "an admission webhook denied the request")
}

func fail(w http.ResponseWriter, code int, format string, args ...any) {
	deploytest.Reply(w, code, object{"kind": "Status", "status": "Failure", "code": code, "message": fmt.Sprintf(format, args...)})
}

// front authenticates, and serves the proxy to services, which stands for an edge.
func (c *Cluster) front(api http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		certificates := r.TLS.PeerCertificates
		if r.Header.Get("Authorization") != "Bearer "+Token && (len(certificates) == 0 || certificates[0].Subject.CommonName != "operator") {
			fail(w, http.StatusUnauthorized, "Unauthorized")
			return
		}
		r.Header.Del("Authorization")
		service, _, proxied := strings.Cut(r.URL.Path, "/proxy/")
		if !proxied {
			api.ServeHTTP(w, r)
		} else if runtime := c.endpoint(strings.TrimPrefix(service, core)); runtime.Running() {
			http.StripPrefix(service+"/proxy", runtime).ServeHTTP(w, r)
		} else {
			fail(w, http.StatusServiceUnavailable, "no endpoints available for service")
		}
	}
}

func (c *Cluster) api() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, handler http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			handler(w, r)
		})
	}
	for kind, group := range map[string]string{"persistentvolumeclaims": core, "secrets": core, "services": core, "deployments": apps, "poddisruptionbudgets": policy} {
		handle(group+kind+"/{name}", func(w http.ResponseWriter, r *http.Request) { c.serveObject(w, r, kind) })
	}
	handle("GET "+core+"pods", c.listPods)
	handle("GET "+core+"pods/{name}/log", c.log)
	handle("GET /api/v1/nodes", listNodes)
	mux.HandleFunc("GET "+core+"pods/{name}/exec", c.exec)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { fail(w, http.StatusNotFound, "%s not found", r.URL.Path) })
	return mux
}

// listNodes has one amd64 node, after a page with none.
func listNodes(w http.ResponseWriter, r *http.Request) {
	page := object{"items": []object{}, "metadata": object{"continue": "next"}}
	if selector := r.FormValue("labelSelector"); r.FormValue("continue") == "next" {
		if page["metadata"] = (object{}); selector == "kubernetes.io/arch" || selector == "kubernetes.io/arch=amd64" {
			page["items"] = []object{{"metadata": object{"name": "node"}}}
		}
	}
	deploytest.Reply(w, http.StatusOK, page)
}

func (o *stored) view() object {
	view := object{"metadata": object{"name": o.name, "uid": o.uid}}
	if o.kind == "deployments" {
		view["spec"] = object{"replicas": o.replicas, "template": o.body.Get("spec.template").Value()}
	}
	return view
}

func (c *Cluster) serveObject(w http.ResponseWriter, r *http.Request, kind string) {
	key := kind + "/" + r.PathValue("name")
	o, contentType := c.objects[key], r.Header.Get("Content-Type")
	switch {
	case r.Method == http.MethodPatch && contentType == "application/apply-patch+yaml":
		c.apply(w, r, kind)
		return
	case o == nil:
		fail(w, http.StatusNotFound, "%s not found", key)
		return
	case r.Method == http.MethodPatch && contentType == "application/merge-patch+json":
		var patch map[string]map[string]int
		if err := deploytest.Decode(r.Body, &patch); err != nil {
			fail(w, http.StatusBadRequest, "%v", err)
			return
		}
		o.replicas = patch["spec"]["replicas"]
	case r.Method == http.MethodDelete:
		o.deleting = true
	case r.Method != http.MethodGet:
		fail(w, http.StatusUnsupportedMediaType, "unsupported request")
		return
	case o.deleting: // finalizers keep it for one more look
		c.finish(o)
	}
	deploytest.Reply(w, http.StatusOK, o.view())
}

func (c *Cluster) finish(o *stored) {
	if user := c.objects["deployments/"+o.name]; o.disk != nil && user != nil && len(user.pods) > 0 {
		return // a claim is protected while a pod uses it
	}
	if o.disk != nil {
		o.disk.Delete()
	}
	for _, p := range o.pods {
		p.runtime.Stop()
	}
	delete(c.objects, o.kind+"/"+o.name)
}

func (c *Cluster) apply(w http.ResponseWriter, r *http.Request, kind string) {
	name := r.PathValue("name")
	body, err := admit(r, kind, name)
	if claim := c.objects["persistentvolumeclaims/"+name]; kind == "deployments" && claim != nil && overlaps(body) && !shareable(claim) {
		err = errors.New("pods on two nodes cannot mount a claim that is not ReadWriteMany")
	}
	if err != nil {
		fail(w, http.StatusUnprocessableEntity, "%s %q is invalid: %v", kind, name, err)
		return
	}
	o, status := c.objects[kind+"/"+name], http.StatusOK
	if o == nil {
		c.uids++
		o, status = &stored{uid: strconv.Itoa(c.uids), kind: kind, name: name}, http.StatusCreated
	}
	if r.URL.Query().Get("dryRun") != "All" {
		if kind == "persistentvolumeclaims" && o.disk == nil {
			o.disk = c.world.NewDisk()
		}
		if kind == "deployments" {
			c.fewest = o.serving()
		}
		o.body, o.replicas, c.objects[kind+"/"+name] = body, int(body.Get("spec.replicas").Int()), o
	}
	deploytest.Reply(w, status, o.view())
}
