package failover

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/fleet"
)

// Package core tests whole evictions, with members that run pods.

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// members returns so many, of which the first have fallen silent a second apart, and are tainted for that.
func members(size, silent int) (all []Member) {
	for i := range size {
		m := Member{Member: &api.Member{}, State: &fleet.Member{Phase: fleet.Member_PHASE_KNOWN}}
		m.Name = fmt.Sprint("m", i)
		if i < silent {
			m.State = &fleet.Member{Phase: fleet.Member_PHASE_AWAY, SilentSince: noon.Add(time.Duration(i) * time.Second).UnixNano()}
			m.Spec.Taints = []corev1.Taint{{Key: "lost", Effect: corev1.TaintEffectNoExecute}}
		}
		all = append(all, m)
	}
	return all
}

func TestTheMoreMembersAreSilentTheLaterTheirTurns(t *testing.T) {
	for _, c := range []struct {
		size, silent int
		history      History
		want         string
	}{
		{2, 1, History{}, "normal 15s"},
		{10, 3, History{}, "normal 15s 16s 17s"},
		{9, 3, History{}, "slowed 1m55s 3m35s 5m15s"},
		{4, 2, History{}, "slowed 1m55s 3m35s"},
		{5, 3, History{}, "paused never never never"},
		{1, 1, History{}, "paused never"},
		{2, 1, History{Started: noon.Add(time.Hour)}, "normal 1h1m0s"},
		{2, 1, History{PauseEnded: noon.Add(time.Hour)}, "normal 1h1m0s"},
	} {
		all := members(c.size, c.silent)
		f := NewFleet(all, c.history)
		got := []string{string(f.Pace)}
		for _, m := range all[:c.silent] {
			if at, _, ok := f.turn(m, m.Spec.Taints[0]); ok {
				got = append(got, at.Sub(noon).String())
			} else {
				got = append(got, "never")
			}
		}
		if strings.Join(got, " ") != c.want || (f.Alarm() == "") != (f.Pace == Normal) {
			t.Errorf("%d of %d are silent: got %v and the alarm %q, want %s", c.silent, c.size, got, f.Alarm(), c.want)
		}
	}
}

func TestTaintPolicies(t *testing.T) {
	when := func(operator string) []api.MatchCondition {
		return []api.MatchCondition{{ConditionType: "Ready", Operator: operator, StatusValues: []metav1.ConditionStatus{"True"}}}
	}
	lost := []api.PolicyTaint{{Key: "lost", Effect: corev1.TaintEffectNoExecute}}
	adds := api.TaintPolicySpec{AddOnConditions: when("NotIn"), Taints: lost}
	removes := api.TaintPolicySpec{RemoveOnConditions: when("NotIn"), Taints: lost}
	elsewhere := adds
	elsewhere.TargetClusters = &api.ClusterAffinity{ClusterNames: []string{"other"}}
	old := corev1.Taint{Key: "lost", Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.NewTime(noon))}
	for name, c := range map[string]struct {
		ready    metav1.ConditionStatus
		has      []corev1.Taint
		policies []api.TaintPolicySpec
		want     string
	}{
		"its conditions hold":                  {"False", nil, []api.TaintPolicySpec{adds}, "lost since now"},
		"they do not":                          {"True", nil, []api.TaintPolicySpec{adds}, ""},
		"the condition is missing":             {"", nil, []api.TaintPolicySpec{adds}, ""},
		"it selects other members":             {"False", nil, []api.TaintPolicySpec{elsewhere}, ""},
		"a taint stays until it is removed":    {"True", []corev1.Taint{old}, []api.TaintPolicySpec{adds}, "lost since noon"},
		"the later policy removes":             {"False", []corev1.Taint{old}, []api.TaintPolicySpec{adds, removes}, ""},
		"the later one adds, and keeps a time": {"False", []corev1.Taint{old}, []api.TaintPolicySpec{removes, adds}, "lost since noon"},
		"a taint by hand gets a time":          {"True", []corev1.Taint{{Key: "mine", Effect: "NoExecute"}}, nil, "mine since now"},
	} {
		m := &api.Member{}
		m.Spec.Taints = c.has
		if c.ready != "" {
			m.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: c.ready}}
		}
		var taints []string
		for _, taint := range Taints(m, c.policies) {
			since := map[int64]string{api.NowTime().Unix(): "now", noon.Unix(): "noon"}[taint.TimeAdded.Unix()]
			taints = append(taints, taint.Key+" since "+since)
		}
		if got := strings.Join(taints, ""); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPreservedStateIsOneFieldThatFitsALabel(t *testing.T) {
	const status = `{"job":{"id":"a1","offset":12345678901234567890,"note":"two words"}}`
	for _, c := range []struct{ label, path, want string }{
		{"id", "{.job.id}", "a1"},
		{"offset", "{.job.offset}", "12345678901234567890"},
		{"note", "{.job.note}", "its value is no valid label value"},
		{"none", "{.job.none}", "the status has no such field"},
		{"all", "{..id}", "its jsonPath is not the path of one field"},
		{"broken", "{.job", "its jsonPath is not the path of one field"},
		{"swell.io/hub", "{.job.id}", "labels under swell.io/ are Swell's own"},
	} {
		got, err := readState([]byte(status), api.StateRule{AliasLabelName: c.label, JSONPath: c.path})
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}

func TestSlowedTurnsStayApartAfterALateTaint(t *testing.T) {
	all := members(9, 3)
	for _, m := range all[:3] {
		m.Spec.Taints[0].TimeAdded = new(metav1.NewTime(noon.Add(time.Hour)))
	}
	f := NewFleet(all, History{})
	for i, m := range all[:3] {
		want := time.Duration(i+1) * SlowInterval
		if at, _, _ := f.turn(m, m.Spec.Taints[0]); at.Sub(noon) != time.Hour+want || f.delays[m.Name] != want {
			t.Errorf("%s has its turn after %v, and %v after a toleration", m.Name, at.Sub(noon), f.delays[m.Name])
		}
	}
}
