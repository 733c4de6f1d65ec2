package deploy

import (
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

var promtool = flag.String("promtool", "", "the `program` for TestAlertsFire")

// An alertCase has a series that should raise an alert within so many minutes. Its values are in promtool's notation,
// with one sample a minute. The test adds the job.
type alertCase struct {
	metric, labels string
	bad, good      string
	minutes        int
	// beside is a further series, as NAME{LABELS} VALUES, that both runs have.
	beside string
}

const (
	zero, one, rising = "0x1500", "1x1500", "0+1x1500"
	inEast            = `cluster="east"`
)

var alertCases = map[string]alertCase{
	"SwellAbsent":              {"swell_ready", `role="binder"`, "1 stale", one, 7, ""},
	"SwellServiceDown":         {"swell_ready", `role="binder"`, "1 stale", one, 7, ""},
	"SwellProcessUnready":      {"swell_ready", `role="binder"`, zero, one, 16, ""},
	"SwellPartitionUnheld":     {"swell_matcher_unheld_partitions", "", one, zero, 3, ""},
	"SwellLogRefusesEvents":    {"swell_bridge_errors_total", `step="append"`, rising, one, 5, ""},
	"SwellDataFolderFull":      {"swell_data_folder_full", "", one, zero, 3, ""},
	"SwellHistoryDiscarded":    {"swell_log_discards_total", "", "0 1x100", one, 30, ""},
	"SwellLogOverLimit":        {"swell_log_limit_bytes", "", one, zero, 16, `swell_log_bytes{job="swell"} 2x100`},
	"SwellTrimFailing":         {"swell_bridge_errors_total", `step="trim"`, rising, "0 1x100", 17, ""},
	"SwellHubUnreadable":       {"swell_bridge_errors_total", `step="read"`, rising, "0 1x100", 17, ""},
	"SwellObjectLeftOut":       {"swell_bridge_errors_total", `step="object"`, "0 1x100", one, 30, ""},
	"SwellMatcherBehind":       {"swell_matcher_lag_events", `partition="0"`, "5001x100", "5000x100", 11, ""},
	"SwellDecisionsUnanswered": {"swell_paused", "", zero, one, 12, `swell_matcher_errors_total{job="swell",step="overdue"} 0+1x100`},
	"SwellObjectsFailing":      {"swell_matcher_failing_objects", "", one, zero, 16, ""},
	"SwellObjectsUnhealthy":    {"swell_matcher_objects_by_health", `health="stuck"`, one, zero, 16, `swell_matcher_objects_by_health{job="swell",health="held"} 1x100`},
	"SwellObjectsPending":      {"swell_paused", "", zero, one, 61, `swell_matcher_pending_objects{job="swell"} 1x100`},
	"SwellHubWritesSlow":       {"swell_binder_write_seconds_bucket", `le="1"`, "0+8x100", "0+10x100", 17, `swell_binder_write_seconds_bucket{job="swell",le="4"} 0+10x100` + "\n" + `swell_binder_write_seconds_bucket{job="swell",le="+Inf"} 0+10x100`},
	"SwellPaused":              {"swell_paused", "", one, zero, 61, ""},
	"SwellRemovalsHeld":        {"swell_courier_removals_held", inEast, one, zero, 1, ""},
	"SwellEvictionsHeldBack":   {"swell_matcher_evictions_held_back", "", one, zero, 1, ""},
	"SwellHubRestored":         {"swell_hub_restored_timestamp_seconds", "", "7000x200", "0x200", 120, ""},
	"SwellRolloutStopped":      {"swell_matcher_rollouts", `state="halted"`, one, zero, 1, `swell_matcher_rollouts{job="swell",state="progressing"} 1x100`},
	"SwellMemberUnreachable":   {"swell_courier_member_ready", inEast, zero, one, 6, ""},
	"SwellMemberUnreadable":    {"swell_courier_unreadable_kinds", inEast, one, zero, 31, ""},
	"SwellDeliveryFailing":     {"swell_courier_work_seconds_count", inEast + `,result="failed"`, rising, "0 1x100", 17, ""},
	"SwellKarmadaStillWriting": {"swell_rival_writing", "", one, zero, 1, ""},
	"SwellTakeoverUnaccepted":  {"swell_takeover_holding", "", one, zero, 1441, ""},
}

// TestAlertsFire has promtool check the rules, and show that each fires for bad values and not for good ones.
// Without -promtool it checks only that every alert has a case.
func TestAlertsFire(t *testing.T) {
	rules, err := filepath.Abs(chart + "/files/alerts.yaml")
	rig.Must(t, err)
	alerts := names(`- alert: (\w+)`, read(t, rules))
	if covered := slices.Sorted(maps.Keys(alertCases)); !slices.Equal(alerts, covered) {
		t.Fatalf("the alerts are %v, and there are cases for %v", alerts, covered)
	}
	if *promtool == "" {
		return
	}
	var tests []string
	for alert, c := range alertCases {
		tests = append(tests, c.test(alert, c.bad, 1), c.test(alert, c.good, 0))
	}
	file := write(t, t.TempDir(), "tests.yaml", fmt.Sprintf("{rule_files: [%q], tests: [%s]}", rules, strings.Join(tests, ",\n")))
	for _, args := range [][]string{{"check", "rules", rules}, {"test", "rules", file}} {
		out, err := exec.CommandContext(t.Context(), *promtool, args...).CombinedOutput()
		t.Logf("%s", out)
		rig.Must(t, err)
	}
}

func (c alertCase) test(alert, values string, firing int) string {
	input := []string{fmt.Sprintf(`{series: '%s{job="swell",%s}', values: %q}`, c.metric, c.labels, values)}
	for line := range strings.Lines(c.beside) {
		series, values, _ := strings.Cut(strings.TrimSpace(line), " ")
		input = append(input, fmt.Sprintf("{series: '%s', values: %q}", series, values))
	}
	return fmt.Sprintf(`{interval: 1m, input_series: [%s], promql_expr_test: [{eval_time: %dm, exp_samples: [{value: %d}],
		expr: 'count(ALERTS{alertname=%q,alertstate="firing"}) or vector(0)'}]}`, strings.Join(input, ", "), c.minutes, firing, alert)
}
