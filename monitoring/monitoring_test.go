// Package monitoring checks the alert rules and the dashboard with promtool, and against a real server's metrics.
package monitoring

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/prereq"
)

func TestMain(m *testing.M) { ct.Main(m) }

func TestRulesPassTheirTests(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "rules", "--lint-fatal", "alerts.yaml")
	promtool(t, "test", "rules", "alerts_test.yaml")
}

func TestEachAlertIsTestedBothWaysAndDocumented(t *testing.T) {
	var file struct {
		Tests []struct {
			Cases []struct {
				Alert string `yaml:"alertname"`
				Want  []any  `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	decode(t, "alerts_test.yaml", &file)
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, c := range test.Cases {
			if len(c.Want) > 0 {
				firing[c.Alert] = true
			} else {
				quiet[c.Alert] = true
			}
		}
	}
	for _, alert := range alerts(t) {
		ct.Equal(t, alert.name+" is tested firing", firing[alert.name], true)
		ct.Equal(t, alert.name+" is tested quiet", quiet[alert.name], true)
		ct.Contains(t, "the docs", read(t, "../docs/observability.md"), "`"+alert.name+"`")
	}
}

func TestDashboardQueriesArePromQL(t *testing.T) {
	variables := strings.NewReplacer("$__rate_interval", "1m", "$__range", "6h", "$job", "cast", "$instance", ".*")
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, q := range dashboard(t) {
		expr := variables.Replace(q.expr)
		ct.Lacks(t, q.name, expr, "$")
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, expr)
	}
	dir := t.TempDir()
	ct.WriteFiles(t, dir, map[string]string{"rules.yaml": rules})
	promtool(t, "check", "rules", filepath.Join(dir, "rules.yaml"))
}

// query is PromQL, and the legend or summary that shows its labels.
type query struct{ name, expr, text string }

func alerts(t *testing.T) (all []query) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Summary string }
			}
		}
	}
	decode(t, "alerts.yaml", &file)
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			all = append(all, query{rule.Alert, rule.Expr, rule.Annotations.Summary})
		}
	}
	return all
}

func dashboard(t *testing.T) (all []query) {
	text := read(t, "dashboard.json")
	for _, variable := range gjson.Get(text, `templating.list.#(type=="query")#`).Array() {
		series, label, _ := strings.Cut(strings.TrimPrefix(variable.Get("query").Str, "label_values("), ", ")
		all = append(all, query{name: variable.Get("name").Str, expr: "count by (" + label + " (" + series + ")"})
	}
	for _, panel := range gjson.Get(text, "panels").Array() {
		for _, target := range panel.Get("targets").Array() {
			all = append(all, query{panel.Get("title").Str, target.Get("expr").Str, target.Get("legendFormat").Str})
		}
	}
	if !gjson.Valid(text) || all == nil {
		t.Fatal("dashboard.json is not JSON with queries")
	}
	return all
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		prereq.Missing(t, "promtool is not installed: it comes with Prometheus")
	}
	if output, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func decode(t *testing.T, path string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(read(t, path)), into); err != nil {
		t.Fatal(err)
	}
}
