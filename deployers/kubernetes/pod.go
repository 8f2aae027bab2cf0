package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
)

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

type containerState struct {
	Running *struct{} `json:"running"`
	Waiting struct {
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"waiting"`
	Terminated struct {
		Code   int    `json:"exitCode"`
		Reason string `json:"reason"`
	} `json:"terminated"`
}

type containerStatus struct {
	State containerState `json:"state"`
	Last  containerState `json:"lastState"`
}

type pod struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		Conditions []condition       `json:"conditions"`
		Init       []containerStatus `json:"initContainerStatuses"`
		Containers []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

// pods leaves out those that have ended, as an evicted one has.
func (a app) pods(ctx context.Context) ([]pod, error) {
	var list struct {
		Items []pod `json:"items"`
	}
	query := url.Values{"labelSelector": {instanceLabel + "=" + a.site.Name}, "fieldSelector": {"status.phase!=Failed,status.phase!=Succeeded"}}
	err := a.api.Do(ctx, http.MethodGet, a.collection("pod")+"?"+query.Encode(), nil, &list)
	return list.Items, err
}

// rollout is how a Deployment stands.
type rollout struct {
	// next is the status of the pod that is furthest from ready among those of the present template, which is waited for.
	next deployers.Status
	// laggard is that pod's name, and receiver that of one which waits for the program, if any does.
	laggard, receiver string
	// serving counts the pods that are ready, of any template.
	serving, wanted int
}

// status is Up for as long as any pod serves.
func (r rollout) status() deployers.Status {
	if r.serving == 0 || r.next.Phase == deployers.Up {
		return r.next
	}
	detail := fmt.Sprintf("%d of %d pods are ready", min(r.serving, r.wanted), r.wanted)
	if r.next.Detail != "" {
		detail += ": " + r.next.Detail
	}
	return deployers.Status{Phase: deployers.Up, Detail: detail}
}

func (a app) inspect(ctx context.Context) (rollout, error) {
	var d struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Replicas int    `json:"replicas"`
			Template stored `json:"template"`
		} `json:"spec"`
		Status struct {
			Conditions []condition `json:"conditions"`
		} `json:"status"`
	}
	if err := a.get(ctx, kindDeployment, &d); err != nil || d.Metadata.UID == "" {
		return rollout{next: deployers.Status{Phase: deployers.Missing}}, err
	}
	pods, err := a.pods(ctx)
	if d.Spec.Replicas == 0 && len(pods) == 0 {
		return rollout{next: deployers.Status{Phase: deployers.Down}}, err
	}
	r, ready := rollout{next: deployers.Status{Phase: deployers.Booting}, wanted: d.Spec.Replicas}, 0
	for _, c := range d.Status.Conditions {
		if c.Type == "ReplicaFailure" && c.Status == "True" { // a quota or a policy refuses a pod
			r.next = deployers.Status{Phase: deployers.Crashed, Detail: c.Message}
		}
	}
	for _, p := range pods {
		status, current := p.status(), p.Metadata.Annotations[runtimeKey] == d.Spec.Template.Metadata.Annotations[runtimeKey]
		switch {
		case p.Metadata.Deleted != "":
		case status.Phase == deployers.Up && current:
			r.serving, ready = r.serving+1, ready+1
		case status.Phase == deployers.Up && a.replicated():
			r.serving++
		case current && r.next.Phase != deployers.Crashed:
			if r.next, r.laggard = status, p.Metadata.Name; len(p.Status.Init) > 0 && p.Status.Init[0].State.Running != nil {
				r.receiver = p.Metadata.Name
			}
		}
	}
	if ready >= max(r.wanted, 1) && ready == r.serving {
		r.next = deployers.Status{Phase: deployers.Up}
	}
	return r, err
}

func (p pod) status() deployers.Status {
	for _, c := range slices.Concat(p.Status.Init, p.Status.Containers) {
		switch waiting, last := c.State.Waiting, c.Last.Terminated; waiting.Reason {
		case "CrashLoopBackOff":
			return deployers.Status{Phase: deployers.Crashed, Detail: fmt.Sprintf("exited with code %d (%s)", last.Code, last.Reason)}
		case "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			return deployers.Status{Phase: deployers.Crashed, Detail: cmp.Or(waiting.Message, waiting.Reason)}
		}
	}
	status := deployers.Status{Phase: deployers.Booting}
	for _, c := range p.Status.Conditions {
		if c.Type == "Ready" && c.Status == "True" {
			return deployers.Status{Phase: deployers.Up}
		} else if c.Type == "PodScheduled" { // not a failure yet: a node or the volume may be on its way
			status.Detail = c.Message
		}
	}
	return status
}

// await waits for every pod to be ready, and sends the program if one is waiting for that.
func (a app) await(ctx context.Context) error {
	attempts, said := 3, ""
	var failure error
	err := hostapi.Poll(ctx, pace, func() (bool, error) {
		now, err := a.inspect(ctx)
		status, receiving := now.next, now.receiver != ""
		switch {
		case err != nil || status.Phase == deployers.Up:
			return true, err
		case status.Phase != deployers.Booting:
			return false, fault.New(fault.Unavailable, "the pod did not start: %s%s",
				cmp.Or(status.Detail, "its Deployment was removed or scaled down"), a.lastWords(ctx, now.laggard))
		case receiving && attempts > 0:
			// A failure counts only if the pod goes on waiting, since one that has the program ends the call.
			if attempts, failure = attempts-1, a.upload(ctx, now.receiver); failure == nil {
				attempts = 0
			}
		case receiving:
			return false, failure
		case status.Detail != said && status.Detail != "":
			said = status.Detail
			a.site.Report("waiting for the pod: %s", said)
		}
		return false, nil
	})
	if err != nil {
		return err
	}
	return a.site.Keep("last", a.site.RuntimeName())
}
