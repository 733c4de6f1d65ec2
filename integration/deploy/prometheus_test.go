package deploy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

// A prometheus scrapes a release's services, and evaluates its rules.
type prometheus struct {
	t         *testing.T
	address   string
	dashboard gjson.Result
	alerts    int
}

func (r *release) startPrometheus() *prometheus {
	r.t.Helper()
	program, err := exec.CommandContext(r.t.Context(), root+"/scripts/tool", "prometheus").Output()
	rig.Must(r.t, err)
	var addresses []string
	for _, p := range r.services() {
		addresses = append(addresses, r.address(p.host(), 8080))
	}
	targets, err := json.Marshal(addresses)
	rig.Must(r.t, err)
	dir := r.t.TempDir()
	rules := r.field("PrometheusRule.monitoring.coreos.com", "swell-alerts", "spec")
	config := fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
		scrape_configs: [{job_name: swell, static_configs: [{targets: %s}]}]}`, write(r.t, dir, "rules.yaml", rules.Raw), targets)
	p := &prometheus{
		t: r.t, address: r.freeAddress(), dashboard: r.field("ConfigMap", "swell-dashboard", `data.swell\.json`),
		alerts: len(rules.Get("groups.#.rules|@flatten").Array()),
	}
	rig.Start(r.t, strings.TrimSpace(string(program)), "--config.file="+write(r.t, dir, "config.yaml", config),
		"--storage.tsdb.path="+dir+"/data", "--web.listen-address="+p.address)
	// A rate shows only what happens after the first scrape.
	p.await("query?query=sum(up)", "result.0.value.1", fmt.Sprint(len(addresses)))
	return p
}

// get returns the data of an answer of Prometheus's API.
func (p *prometheus) get(path string) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, "http://"+p.address+"/api/v1/"+path, nil)
	rig.Must(p.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return gjson.GetBytes(body, "data"), err
}

func (p *prometheus) await(path, field, want string) {
	p.t.Helper()
	rig.Eventually(p.t, func() error {
		data, err := p.get(path)
		if err != nil {
			return err
		}
		return rig.Want(path+" has "+field, data.Get(field).String(), want)
	})
}

// checkDashboard wants a number from each query, with the variables as Grafana would fill them in.
func (p *prometheus) checkDashboard() {
	p.t.Helper()
	p.await("label/job/values?match[]=swell_ready", "0", "swell")
	variables := strings.NewReplacer("$job", "swell", "$__rate_interval", "5m")
	isNumber := func(value gjson.Result) bool { return value.Str != "NaN" }
	for _, query := range p.dashboard.Get("panels.#.targets.#.expr|@flatten").Array() {
		rig.Eventually(p.t, func() error {
			data, err := p.get("query?query=" + url.QueryEscape(variables.Replace(query.Str)))
			if err == nil && !slices.ContainsFunc(data.Get("result.#.value.1").Array(), isNumber) {
				err = fmt.Errorf("%s has no data: %s", query.Str, data.Raw)
			}
			return err
		})
	}
}

// checkAlerts sees that every rule is evaluated, that none fires for a healthy Swell, and that a pause is noticed.
func (p *prometheus) checkAlerts(swell func(command string)) {
	p.t.Helper()
	const paused = `alerts.#(labels.alertname=="SwellPaused").state`
	p.await("rules", `groups.0.rules.#(health=="ok")#|#`, fmt.Sprint(p.alerts))
	p.await("alerts", `alerts.#(state=="firing")#.labels`, "[]")
	p.await("alerts", paused, "")
	swell("pause")
	p.await("alerts", paused, "pending")
	swell("resume")
	p.await("alerts", paused, "")
}
