package deploy

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
)

// standInCRD serves one of the Prometheus operator's kinds, without its schema.
func standInCRD(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.monitoring.coreos.com}, spec: {
		group: monitoring.coreos.com, scope: Namespaced, names: {kind: %[2]s, plural: %[1]ss},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind)
}

func (r *release) field(kind, name, path string) gjson.Result {
	r.t.Helper()
	text, err := r.hub.Field(kind, r.namespace+"/"+name, path)
	rig.Must(r.t, err)
	return gjson.Parse(text)
}

// scrape returns the series of the pods that the PodMonitor selects, each as NAME{LABELS} VALUE.
func (r *release) scrape() (series []string) {
	r.t.Helper()
	monitor := r.field("PodMonitor.monitoring.coreos.com", "swell-services", "spec")
	var selector metav1.LabelSelector
	rig.Must(r.t, json.Unmarshal([]byte(monitor.Get("selector").Raw), &selector))
	for _, p := range r.pods {
		selected := r.selects(&selector, p.Pod)
		if rig.Must(r.t, rig.Want(p.Name+" is scraped", selected, slices.Contains(programs, p.container.Name))); selected {
			body, err := r.get(p, "http", monitor.Get("podMetricsEndpoints.0.port").Str, monitor.Get("podMetricsEndpoints.0.path").Str)
			rig.Must(r.t, err)
			series = append(series, strings.Split(body, "\n")...)
		}
	}
	return series
}

var (
	// In a query, a name with an underscore is a metric's unless it is a function's or a variable's.
	metricUse    = regexp.MustCompile(`(\$?\b[a-z_]+_[a-z_]+)(\(|\{[^}]*\})?`)
	labelMatcher = regexp.MustCompile(`(\w+)=~?"([^"]*)"`)
	grouping     = regexp.MustCompile(`\bby \(([^)]*)\)`)
)

// checkMonitoring looks for every metric, label and label value that the alerts and the dashboard name.
func (r *release) checkMonitoring() {
	r.t.Helper()
	dashboard := r.field("ConfigMap", "swell-dashboard", `data.swell\.json`)
	rig.Must(r.t, rig.Want("the dashboard is JSON", json.Valid([]byte(dashboard.Raw)), true))
	var queries []string
	for _, found := range []gjson.Result{
		r.field("PrometheusRule.monitoring.coreos.com", "swell-alerts", "spec.groups.#.rules.#.expr|@flatten"),
		dashboard.Get("panels.#.targets.#.expr|@flatten"),
	} {
		rig.Must(r.t, rig.Want("there are queries", len(found.Array()) > 0, true))
		for _, query := range found.Array() {
			queries = append(queries, query.Str)
		}
	}
	rig.Eventually(r.t, func() error { // Some gauges are set only every second.
		series := r.scrape()
		for _, query := range queries {
			if err := checkQuery(query, series); err != nil {
				return fmt.Errorf("%s: %w", query, err)
			}
		}
		return nil
	})
}

func checkQuery(query string, series []string) error {
	var used strings.Builder
	for _, use := range metricUse.FindAllStringSubmatch(query, -1) {
		name, labels := use[1], use[2]
		if labels == "(" || strings.HasPrefix(name, "$") {
			continue
		}
		var own strings.Builder
		for _, line := range series {
			if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
				own.WriteString(line)
			}
		}
		if used.WriteString(own.String()); own.Len() == 0 {
			return fmt.Errorf("no service has %s", name)
		}
		for _, m := range labelMatcher.FindAllStringSubmatch(labels, -1) {
			for value := range strings.SplitSeq(m[2], "|") {
				if pair := fmt.Sprintf("%s=%q", m[1], value); m[1] != "job" && !strings.Contains(own.String(), pair) {
					return fmt.Errorf("%s has no series with %s", name, pair)
				}
			}
		}
	}
	for _, by := range grouping.FindAllStringSubmatch(query, -1) {
		for label := range strings.SplitSeq(by[1], ", ") {
			if label != "job" && !strings.Contains(used.String(), label+`="`) { // Prometheus adds the job.
				return fmt.Errorf("its metrics have no label %s", label)
			}
		}
	}
	return rig.Want("it names a metric", used.Len() > 0, true)
}

func TestCheckQueryFindsWhatIsMissing(t *testing.T) {
	series := []string{`swell_errors_total{step="read"} 0`}
	for query, want := range map[string]string{
		`sum by (job, step) (max_over_time(swell_errors_total{job="$job",step="read"}[$__interval]))`: "<nil>",
		`swell_errors`:                          "no service has swell_errors",
		`swell_errors_total{step=~"read|trim"}`: `no series with step="trim"`,
		`sum by (kind) (swell_errors_total)`:    "no label kind",
	} {
		wantText(t, fmt.Sprint(checkQuery(query, series)), want)
	}
}

func TestEveryAlertIsInTheManual(t *testing.T) {
	alerts, documented := names(`- alert: (\w+)`, read(t, chart+"/files/alerts.yaml")), names("(?m)^\\| `(Swell\\w+)`", read(t, root+"/docs/alarms.md"))
	if len(alerts) == 0 || !slices.Equal(alerts, documented) {
		t.Errorf("the alerts are %v, and the manual has %v", alerts, documented)
	}
}

func TestEveryMetricIsInTheManual(t *testing.T) {
	files, err := filepath.Glob(root + "/internal/*/*/metrics.go")
	rig.Must(t, err)
	var source strings.Builder
	others := []string{root + "/internal/app/program/http.go", root + "/internal/app/wiring/datafolder/folder.go", root + "/internal/service/agent/uplink/metrics.go"}
	for _, file := range append(files, others...) {
		source.WriteString(read(t, file))
	}
	metrics, documented := names(`"(swell_\w+)"`, source.String()), names("`(swell_\\w+)`", read(t, root+"/docs/metrics.md"))
	if len(metrics) == 0 || !slices.Equal(metrics, documented) {
		t.Errorf("the metrics are %v, and the manual has %v", metrics, documented)
	}
}

// names returns what the pattern's group matches, sorted.
func names(pattern, text string) (all []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, m[1])
	}
	return slices.Sorted(slices.Values(all))
}
