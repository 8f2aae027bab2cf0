package fakekube

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

var (
	label    = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	quantity = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?(m|[kMGT]|[KMGT]i)?$`)
)

// admit reads an object that is being applied, and makes the checks that a cluster would.
func admit(r *http.Request, kind, name string) (gjson.Result, error) {
	data, err := io.ReadAll(r.Body)
	body, problems := gjson.ParseBytes(data), []error{err}
	need := func(holds bool, rule string) {
		if !holds {
			problems = append(problems, errors.New(rule))
		}
	}
	amount := func(value gjson.Result) {
		need(quantity.MatchString(value.Str), fmt.Sprintf("%q is not a quantity", value.Str))
	}
	need(r.URL.Query().Get("fieldManager") != "", "an apply needs a fieldManager")
	need(strings.ToLower(body.Get("kind").Str)+"s" == kind, "kind does not match the path")
	need(strings.Contains(r.URL.Path, "/"+body.Get("apiVersion").Str+"/namespaces/"), "apiVersion does not match the path")
	need(body.Get("metadata.name").Str == name && label.MatchString(name), "metadata.name is wrong")
	switch kind {
	case "persistentvolumeclaims":
		amount(body.Get("spec.resources.requests.storage"))
		need(body.Get("spec.accessModes.#").Int() > 0, "a claim needs an access mode")
	case "poddisruptionbudgets":
		need(body.Get("spec.minAvailable").Exists() != body.Get("spec.maxUnavailable").Exists(), "a budget needs one of minAvailable and maxUnavailable")
		need(len(body.Get("spec.selector.matchLabels").Map()) > 0, "an empty selector takes in every pod of the namespace")
	case "deployments":
		template := body.Get("spec.template")
		need(selects(body.Get("spec.selector.matchLabels"), template), "the selector does not match the template")
		rolling := body.Get("spec.strategy.rollingUpdate")
		need(body.Get("spec.strategy.type").Str != "Recreate" || !rolling.Exists(), "rollingUpdate may not be given with Recreate")
		need(!rolling.Exists() || rolling.Get("maxSurge").Int()+rolling.Get("maxUnavailable").Int() > 0, "maxSurge and maxUnavailable may not both be 0")
		need(overlaps(body) != (claimMount(template) == "/data"), "/data must be the claim for one pod, and must not be for several")
		main := template.Get("spec.containers.0")
		need(!overlaps(body) || main.Get("readinessProbe.httpGet.path").Str == "/ready", "a pod that drains would still be sent requests")
		drain, _ := time.ParseDuration(cmp.Or(main.Get(`env.#(name=="CAST_DRAIN_TIMEOUT").value`).Str, "8s"))
		grace := cmp.Or(template.Get("spec.terminationGracePeriodSeconds").Float(), 30)
		need(grace > drain.Seconds()+main.Get("lifecycle.preStop.exec.command.1").Float(), "a pod would be killed before it has drained")
		security := template.Get("spec.securityContext")
		need(security.Get("runAsNonRoot").Bool() && security.Get("runAsUser").Int() > 0, "a pod must not run as root")
		need(security.Get("fsGroup").Int() > 0, "without fsGroup, only root can write to the volume")
		need(security.Get("seccompProfile.type").Str == "RuntimeDefault", "a pod needs a seccomp profile")
		for _, container := range template.Get("[spec.containers,spec.initContainers].@flatten").Array() {
			amount(container.Get("resources.requests.cpu"))
			amount(container.Get("resources.limits.memory"))
			need(container.Get("image").Str != "", "a container needs an image")
			need(container.Get("securityContext.allowPrivilegeEscalation").Type == gjson.False, "a container must not gain privileges")
			need(container.Get("securityContext.capabilities.drop.0").Str == "ALL", "a container must drop all capabilities")
			need(container.Get("volumeMounts.#.mountPath").Raw == main.Get("volumeMounts.#.mountPath").Raw, "the containers' mounts differ")
			need(container.Get(`volumeMounts.#(mountPath=="/data")`).Exists(), "/data is on the read-only root")
			for _, volume := range container.Get("volumeMounts.#.name").Array() {
				need(template.Get(`spec.volumes.#(name=="`+volume.Str+`")`).Exists(), "a mount names no volume")
			}
			need(!container.Get(`env.#(name=="DATABASE_URL")`).Exists(), "anyone who can list pods could read the database's password")
			need(!container.Get(`env.#(name%"*_TOKEN")`).Exists(), "anyone who can list pods could read the tokens")
		}
	}
	return body, errors.Join(problems...)
}

// overlaps reports whether a Deployment can have two pods at once.
func overlaps(deployment gjson.Result) bool {
	return deployment.Get("spec.replicas").Int() > 1 || deployment.Get("spec.strategy.type").Str != "Recreate"
}

func shareable(claim *stored) bool {
	return claim.body.Get("spec.accessModes.0").Str == "ReadWriteMany"
}

// claimMount is where a template has its claim, or empty if it has none.
func claimMount(template gjson.Result) string {
	name := template.Get("spec.volumes.#(persistentVolumeClaim).name").Str
	return template.Get(`spec.containers.0.volumeMounts.#(name=="` + name + `").mountPath`).Str
}

func selects(selector, template gjson.Result) bool {
	labels := template.Get("metadata.labels").Map()
	for key, value := range selector.Map() {
		if labels[key].Str != value.Str {
			return false
		}
	}
	return len(selector.Map()) > 0
}
