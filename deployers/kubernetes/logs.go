package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/hostapi"
)

// logs joins the last lines of all pods in order of time, each after its pod's name if there are several.
func (a app) logs(ctx context.Context, limit int) (string, error) {
	type line struct {
		at   time.Time
		text string
	}
	pods, err := a.pods(ctx)
	if err != nil {
		return "", err
	}
	var lines []line
	for _, p := range pods {
		var text []byte
		query := fmt.Sprintf("/log?container=%s&tailLines=%d&timestamps=true", mainContainer, limit)
		err := a.api.Do(ctx, http.MethodGet, a.collection("pod")+"/"+p.Metadata.Name+query, nil, &text)
		prefix := ""
		if len(pods) > 1 { // of which one may not have started, or have just gone
			prefix, err = "["+p.Metadata.Name+"] ", hostapi.Ignore(err, http.StatusBadRequest, http.StatusNotFound)
		}
		if err != nil {
			return "", err
		}
		for stamped := range strings.Lines(string(text)) {
			stamp, said, _ := strings.Cut(strings.TrimSuffix(stamped, "\n"), " ")
			at, err := time.Parse(time.RFC3339Nano, stamp)
			if err != nil { // the node's own complaint
				at, said = time.Now(), strings.TrimSuffix(stamped, "\n")
			}
			lines = append(lines, line{at, prefix + said + "\n"})
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	var all strings.Builder
	for _, l := range lines[max(0, len(lines)-limit):] {
		all.WriteString(l.text)
	}
	return all.String(), nil
}

// lastWords is for the error about a pod that has failed, since a clean-up is about to take its log away.
func (a app) lastWords(ctx context.Context, pod string) string {
	var text []byte
	if pod == "" || a.api.Do(ctx, http.MethodGet, a.collection("pod")+"/"+pod+"/log?tailLines=3&container="+mainContainer, nil, &text) != nil || len(text) == 0 {
		return ""
	}
	return fmt.Sprintf(": %.2000s", strings.TrimSpace(string(text)))
}
