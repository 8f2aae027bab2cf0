package kubernetes

import (
	"net/url"
	"regexp"
	"strconv"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/fault"
)

const (
	maxReplicas = 100
	// sharedMount is where replicas have their one volume. Their own /data is thrown away with each pod.
	sharedMount = "/shared"

	// A pod that is told to stop serves on for unlistSeconds, until the Service has dropped it. Its runs then get
	// drainSeconds to finish, and it has what is left of graceSeconds to hand over the rest.
	unlistSeconds, drainSeconds, graceSeconds = 5, 30, 50
)

// replicated says that the agent's data is in PostgreSQL, so that any number of pods can serve it.
func (a app) replicated() bool { return a.site.Options["database"] != "" }

func (a app) hasClaim() bool { return !a.replicated() || a.site.Options["shared_volume"] != "" }

func (a app) replicas() int {
	count, _ := strconv.Atoi(a.site.Options["replicas"]) // it has been checked
	return count
}

// checkReplicas refuses options with which pods would not be one agent.
func (a app) checkReplicas() error {
	const fix = "store its URL as a secret, and give that secret's name as the option database"
	switch count := a.replicas(); {
	case count < 1 || count > maxReplicas:
		return fault.New(fault.Invalid, "replicas must be a number from 1 to %d", maxReplicas)
	case !a.replicated() && (count > 1 || a.site.Options["shared_volume"] != ""):
		return fault.New(fault.Invalid, "replicas need a PostgreSQL database: %s", fix)
	case !a.replicated():
		return nil
	}
	if isName, _ := regexp.MatchString(`^\w+$`, a.site.Options["database"]); !isName { // it is not repeated, in case it is the URL
		return fault.New(fault.Invalid, "the option database is on record for all to read, so it cannot be a URL: %s", fix)
	}
	if a.ships() && !a.hasClaim() {
		return fault.New(fault.Invalid, "a new pod would have no program to run: set CAST_IMAGE to an image that the cluster can pull, "+
			"or the option shared_volume to a size, such as 1Gi")
	}
	return nil
}

// databaseURL is looked up at each use, so that a new password reaches the pods when the runtime is replaced.
func (a app) databaseURL() (string, error) {
	name := a.site.Options["database"]
	address := a.settings(name)
	switch u, err := url.Parse(address); {
	case err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql":
		return "", fault.New(fault.Invalid, "the secret %s must be a URL such as postgres://user:password@host/database: store it with PUT /admin/secrets/%[1]s", name)
	case address == a.settings("DATABASE_URL"):
		return "", fault.New(fault.Invalid, "%s is this server's own database: give the deployment an empty one", name)
	}
	return address, nil
}

// admit is [deployers.Provider.Admit].
func admit(options map[string]string, release deployers.Needs) error {
	if release.Writer != "" && options["database"] != "" && options["shared_volume"] == "" {
		return fault.New(fault.Invalid, "release: its tool %s writes files, which would stay in one pod: deploy with the option shared_volume, "+
			"the size of a ReadWriteMany volume, or give the agent a cloud sandbox", release.Writer)
	}
	return nil
}

// replicate makes a pod's spec that of one among several.
func (a app) replicate(spec, main object) {
	spec["terminationGracePeriodSeconds"] = graceSeconds
	spec["topologySpreadConstraints"] = []object{{
		"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": object{"matchLabels": a.selector()},
	}}
	main["lifecycle"] = object{"preStop": object{"exec": object{"command": []string{"sleep", strconv.Itoa(unlistSeconds)}}}}
	// Only readiness goes by the database, since a restart would not bring that back.
	main["readinessProbe"] = probe("/ready", 2, 2)
}
