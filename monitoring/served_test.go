package monitoring

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/mcptest"
	"github.com/cast-runtime/cast/providers"
)

func TestQueriesNameOnlyWhatIsServed(t *testing.T) {
	t.Parallel()
	served := scrapeBusyServer(t)
	for _, q := range append(alerts(t), dashboard(t)...) {
		for _, name := range served.lacks(q) {
			t.Errorf("%s names %s, which /metrics does not serve", q.name, name)
		}
	}

	for want, misspelt := range map[string]query{
		"cast_token_total":            {expr: `sum(rate(cast_token_total[5m]))`},
		"cast_tokens_total's kind":    {expr: `cast_tokens_total{job="cast", kind="input"}`},
		`cast_tokens_total's type=in`: {expr: `cast_tokens_total{type=~"output|in"}`},
		"the label tool":              {expr: `sum by (model, tool) (cast_tokens_total)`},
		"the label state":             {expr: `cast_tokens_total`, text: "{{ $labels.state }}"},
	} {
		ct.Equal(t, "what "+misspelt.expr+" lacks", strings.Join(served.lacks(misspelt), ", "), want)
	}
}

// series has the values of each label of each metric.
type series map[string]map[string][]string

// scrapeBusyServer first has the server do a little of everything, since most series appear on first use.
func scrapeBusyServer(t *testing.T) series {
	a := ct.Start(t, ct.Options{
		Config: "tools: {builtin: [read, glob], mcp: [shop]}\n",
		Files:  map[string]string{"mcp/shop.yaml": "url: " + mcptest.StartShop(t).URL},
		Script: func(r *fakemodel.Request) fakemodel.Reply {
			switch r.LastUser() {
			case "priced":
				return fakemodel.Reply{Text: "Yes.", Usage: fakemodel.Usage{Input: 9, Output: 1, CacheRead: 5, Cost: 0.01}}
			case "refused":
				return fakemodel.Reply{Status: http.StatusUnauthorized}
			case "endless":
				return fakemodel.Reply{Stall: true}
			}
			return ct.Obedient(r)
		},
	})
	for _, text := range []string{"priced", "refused", `read {"path": "absent"}`, `glob {"pattern": "*"}`} {
		a.Say(text)
	}
	a.TaskCall("tasks/cancel", ct.Object{"id": a.Submit(ct.Message{Text: "endless"}).ID})
	for _, probe := range []string{"/health", "/ready", "/metrics"} {
		a.Admin.Must(http.StatusOK, http.MethodGet, probe, nil)
	}

	served := series{"up": {}} // which Prometheus adds, as it does the labels job and instance
	for line := range strings.Lines(a.Admin.Must(http.StatusOK, http.MethodGet, "/metrics", nil).Body) {
		if sample := selectorPattern.FindStringSubmatch(line); !strings.HasPrefix(line, "#") && sample != nil {
			if served[sample[1]] == nil {
				served[sample[1]] = map[string][]string{}
			}
			for _, label := range matcherPattern.FindAllStringSubmatch(sample[2], -1) {
				served[sample[1]][label[1]] = append(served[sample[1]][label[1]], label[2])
			}
		}
	}
	// The providers' own tests bring about each kind of failure.
	calls := served["cast_model_call_duration_seconds_count"]
	for _, kind := range []providers.ErrorKind{
		providers.NoKey, providers.Misconfigured, providers.NoCredit, providers.NoModel, providers.RateLimited, providers.Unavailable,
	} {
		calls["outcome"] = append(calls["outcome"], string(kind))
	}
	return served
}

var (
	// A word that a bracket follows is a function, and one that starts with a digit is a number or a duration.
	selectorPattern = regexp.MustCompile(`([\w$]+) *(\{[^}]*\}|\()?`)
	matcherPattern  = regexp.MustCompile(`(\w+)[=!~]+"([^"]*)"`)
	groupPattern    = regexp.MustCompile(`\b(?:by|without|on|ignoring) \(([^)]*)\)`)
	shownPattern    = regexp.MustCompile(`\{\{ *(?:\$labels\.)?(\w+) *\}\}`)
	keywordPattern  = regexp.MustCompile(`^([\d$].*|and|or|unless|offset|bool)$`)
)

// lacks lists the metrics, labels and labels' values that a query names and the server does not have.
func (served series) lacks(q query) (missing []string) {
	labels := []string{"job", "instance"}
	for _, selector := range selectorPattern.FindAllStringSubmatch(groupPattern.ReplaceAllString(q.expr, ""), -1) {
		name, rest := selector[1], selector[2]
		if rest == "(" || keywordPattern.MatchString(name) {
			continue
		}
		if served[name] == nil {
			missing = append(missing, name)
		}
		for label := range served[name] {
			labels = append(labels, label)
		}
		for _, matcher := range matcherPattern.FindAllStringSubmatch(rest, -1) {
			missing = append(missing, served.lacksValues(name, matcher[1], matcher[2])...)
		}
	}
	for _, list := range append(groupPattern.FindAllStringSubmatch(q.expr, -1), shownPattern.FindAllStringSubmatch(q.text, -1)...) {
		for label := range strings.SplitSeq(list[1], ", ") {
			if !slices.Contains(labels, label) {
				missing = append(missing, "the label "+label)
			}
		}
	}
	return missing
}

func (served series) lacksValues(name, label, values string) (missing []string) {
	switch {
	case label == "job" || label == "instance":
		return nil
	case served[name][label] == nil:
		return []string{name + "'s " + label}
	case label == "status": // its values are HTTP's
		return nil
	}
	for value := range strings.SplitSeq(values, "|") {
		if !slices.Contains(served[name][label], value) {
			missing = append(missing, fmt.Sprintf("%s's %s=%s", name, label, value))
		}
	}
	return missing
}
