package kubernetes

import (
	"maps"
	"slices"
	"strconv"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/deployers/image"
)

const (
	instanceLabel = "app.kubernetes.io/instance"
	archLabel     = "kubernetes.io/arch"
	// runtimeKey is on the pod, so that a new runtime restarts it even if only the Secret has changed.
	runtimeKey    = "cast-runtime/name"
	mainContainer = "cast"
)

func (a app) selector() object { return object{instanceLabel: a.site.Name} }

func (a app) manifest(kind string) (object, error) {
	name, selector := a.site.Name, a.selector()
	labels := object{instanceLabel: name, "app.kubernetes.io/name": "cast-runtime", "app.kubernetes.io/managed-by": "cast"}
	m := object{"apiVersion": "v1", "metadata": object{"name": name, "labels": labels}}
	switch kind {
	case kindClaim:
		mode, size := "ReadWriteOnce", a.site.Options["volume"]
		if a.replicated() {
			mode, size = "ReadWriteMany", a.site.Options["shared_volume"]
		}
		spec := object{"accessModes": []string{mode}, "resources": object{"requests": object{"storage": size}}}
		if class := a.site.Options["storage_class"]; class != "" {
			spec["storageClassName"] = class
		}
		m["kind"], m["spec"] = "PersistentVolumeClaim", spec
	case kindSecret:
		data := map[string][]byte{} // not stringData, whose keys an apply cannot remove
		for name, value := range a.site.Runtime.Env {
			data[name] = []byte(value)
		}
		if a.replicated() {
			address, err := a.databaseURL()
			if err != nil {
				return nil, err
			}
			data["DATABASE_URL"] = []byte(address)
		}
		m["kind"], m["data"] = "Secret", data
	case kindService:
		m["kind"], m["spec"] = "Service", object{"selector": selector, "ports": []object{{"name": "http", "protocol": "TCP", "port": deployers.Port}}}
	case kindBudget:
		m["apiVersion"], m["kind"], m["spec"] = "policy/v1", "PodDisruptionBudget", object{"maxUnavailable": 1, "selector": object{"matchLabels": selector}}
	case kindDeployment:
		strategy := object{"type": "Recreate"} // two pods must never share a SQLite file
		if a.replicated() {
			strategy = object{"type": "RollingUpdate", "rollingUpdate": object{"maxSurge": 1, "maxUnavailable": 0}}
		}
		m["apiVersion"], m["kind"], m["spec"] = "apps/v1", "Deployment", object{
			"replicas": a.replicas(), "selector": object{"matchLabels": selector}, "strategy": strategy,
			"template": object{
				"metadata": object{"labels": labels, "annotations": object{runtimeKey: a.site.RuntimeName()}},
				"spec":     a.podSpec(),
			},
		}
	}
	return m, nil
}

// podSpec meets the restricted Pod Security Standard.
func (a app) podSpec() object {
	main, nodes := a.runtimeContainer(), object{"kubernetes.io/os": "linux"}
	if region := a.site.Options["region"]; region != "" {
		nodes["topology.kubernetes.io/region"] = region
	}
	spec := object{
		"containers": []object{main}, "nodeSelector": nodes,
		"automountServiceAccountToken": false, "enableServiceLinks": false,
		"securityContext": object{
			"runAsNonRoot": true, "runAsUser": deployers.UserID, "runAsGroup": deployers.UserID, "fsGroup": deployers.UserID,
			"fsGroupChangePolicy": "OnRootMismatch", // or each start would open every private file to the group
			"seccompProfile":      object{"type": "RuntimeDefault"},
		},
	}
	spec["volumes"], _ = a.volumes()
	if a.replicated() {
		a.replicate(spec, main)
	}
	if a.ships() {
		receiver := a.container(receiveContainer, image.Base(a.settings))
		receiver["command"] = []string{"sh", "-c", awaitScript, a.program()}
		main["image"], main["command"] = receiver["image"], []string{a.program()}
		nodes[archLabel] = a.site.Options["arch"]
		// The base has no init, so the pod's own first process reaps what tools leave behind.
		spec["initContainers"], spec["shareProcessNamespace"] = []object{receiver}, true
	}
	return spec
}

func (a app) runtimeContainer() object {
	env := image.Env()
	env["PORT"], env["CAST_PUBLIC_URL"] = strconv.Itoa(deployers.Port), a.url()
	if a.replicated() {
		if env["CAST_DRAIN_TIMEOUT"] = strconv.Itoa(drainSeconds) + "s"; a.hasClaim() {
			env["CAST_SHARED_PATH"] = sharedMount + "/sessions"
		}
	}
	var variables []object
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables = append(variables, object{"name": name, "value": env[name]})
	}
	c := a.container(mainContainer, a.site.Runtime.Image)
	c["env"], c["envFrom"] = variables, []object{{"secretRef": object{"name": a.site.Name}}}
	c["ports"] = []object{{"name": "http", "protocol": "TCP", "containerPort": deployers.Port}}
	c["startupProbe"], c["readinessProbe"], c["livenessProbe"] = probe("/health", 1, 300), probe("/health", 5, 3), probe("/health", 10, 6)
	return c
}

func probe(path string, period, failures int) object {
	return object{"httpGet": object{"path": path, "port": deployers.Port}, "periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures}
}

// claimMount is where the claim is mounted, if there is one.
func (a app) claimMount() string {
	if a.replicated() {
		return sharedMount
	}
	return deployers.DataPath
}

func (a app) volumes() (volumes, mounts []object) {
	add := func(name, path, kind string, source object) {
		volumes, mounts = append(volumes, object{"name": name, kind: source}), append(mounts, object{"name": name, "mountPath": path})
	}
	if a.hasClaim() {
		add("data", a.claimMount(), "persistentVolumeClaim", object{"claimName": a.site.Name})
	}
	if a.replicated() {
		add("own", deployers.DataPath, "emptyDir", object{})
	}
	add("home", image.Env()["HOME"], "emptyDir", object{})
	add("tmp", "/tmp", "emptyDir", object{})
	return volumes, mounts
}

func (a app) container(name, ref string) object {
	options := a.site.Options
	_, mounts := a.volumes()
	return object{
		"name": name, "image": ref,
		"resources": object{
			"requests": object{"cpu": options["cpu"], "memory": options["memory"]}, "limits": object{"memory": options["memory"]},
		},
		"securityContext": object{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": object{"drop": []string{"ALL"}}},
		"volumeMounts":    mounts,
	}
}
