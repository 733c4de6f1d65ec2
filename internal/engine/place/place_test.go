package place

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
)

var (
	deployment = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}
	served     = []api.Enablement{{GroupVersion: "apps/v1", Resources: []api.ServedKind{{Kind: "Deployment"}}}}
)

// fleet reads members such as "a region=eu env=prod NoSchedule; b unserved".
func fleet(text string) (members []*api.Member) {
	for one := range strings.SplitSeq(text, ";") {
		words := strings.Fields(one)
		m := &api.Member{}
		m.Name, m.Labels, m.Status.APIEnablements = words[0], map[string]string{}, served
		for _, word := range words[1:] {
			switch key, value, _ := strings.Cut(word, "="); key {
			case "region":
				m.Spec.Region = value
			case "provider":
				m.Spec.Provider = value
			case "zones":
				m.Spec.Zones = strings.Split(value, ",")
			case "NoSchedule", "NoExecute", "PreferNoSchedule":
				m.Spec.Taints = append(m.Spec.Taints, corev1.Taint{Key: "k", Value: value, Effect: corev1.TaintEffect(key)})
			case "unserved":
				m.Status.APIEnablements = nil
			default:
				m.Labels[key] = value
			}
		}
		members = append(members, m)
	}
	return members
}

func placement(tb testing.TB, text string) *api.Placement {
	tb.Helper()
	p := &api.Placement{}
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), p); err != nil {
		tb.Fatal(err)
	}
	return p
}

func targets(text string) (list []api.TargetCluster) {
	for word := range strings.FieldsSeq(text) {
		name, count, _ := strings.Cut(word, ":")
		n, _ := strconv.Atoi(count)
		list = append(list, api.TargetCluster{Name: name, Replicas: int32(n)})
	}
	return list
}

func show(r Result) string {
	var words []string
	for _, t := range r.Targets {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s:%d", t.Name, t.Replicas), ":0"))
	}
	if r.Affinity != "" {
		words = append(words, "in", r.Affinity)
	}
	if !r.Scheduled {
		words = append(words, r.Reason)
	}
	return strings.Join(words, " ")
}

func weights(a, b int64) string {
	return fmt.Sprintf(`replicaScheduling: {weightPreference: {staticWeightList: [
		{targetCluster: {clusterNames: [a]}, weight: %d}, {targetCluster: {clusterNames: [b]}, weight: %d}]}}`, a, b)
}

func spreadBy(constraints ...string) string {
	for i, c := range constraints {
		w := strings.Fields(c)
		constraints[i] = fmt.Sprintf("{spreadByField: %s, minGroups: %s, maxGroups: %s}", w[0], w[1], w[2])
	}
	return "spreadConstraints: [" + strings.Join(constraints, ",") + "]"
}

func TestPlace(t *testing.T) {
	const (
		other   = -1 // replicas of what is no workload
		even    = "replicaScheduling: {replicaSchedulingType: Divided}"
		dynamic = "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}"
		groups  = "clusterAffinities: [{affinityName: main, clusterNames: [a]}, {affinityName: spare, clusterNames: [b, c]}]"
		world   = "a region=eu provider=x; b region=us provider=x; c region=us provider=x; d region=ap provider=y; e"
	)
	for _, c := range []struct {
		name, fleet, placement string
		replicas               int32
		current, want, why     string
	}{
		{"everywhere", "a; b", "", 3, "", "a:3 b:3", "a: it fits, and runs all replicas"},
		{"labels", "a env=prod; b", "clusterAffinity: {labelSelector: {matchLabels: {env: prod}}}", other, "b", "a", "b: its labels do not meet env=prod"},
		{"exclude beats names", "a; b", "clusterAffinity: {clusterNames: [a, b], exclude: [a]}", other, "", "b", "a: it is excluded"},
		{"any zone is in", "a zones=1,2; b zones=3; c", "clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: In, values: ['2']}]}}", other, "", "a", "c: it does not meet zone In [2]"},
		{"no region is not in", world, "clusterAffinity: {fieldSelector: {matchExpressions: [{key: region, operator: NotIn, values: [us, eu, '']}]}}", other, "", "d e", ""},
		{"nothing fits", "a; b", "clusterAffinity: {clusterNames: [z]}", 1, "a:1", "NoClusterFit", ""},
		{"taints", "a NoSchedule; b NoExecute; c PreferNoSchedule", "", other, "", "c", "a: its taint k:NoSchedule is not tolerated"},
		{"only NoExecute evicts", "a NoSchedule; b NoExecute", "", other, "a b", "a", "a: keeps only new objects away"},
		{"tolerations", "a NoExecute=x; b NoExecute=y", "clusterTolerations: [{key: k, value: x, tolerationSeconds: 5}]", other, "", "a", "a: tolerationSeconds is not counted"},
		{"served", "a unserved; b unserved; c", "", other, "a", "a c", "b: it does not serve apps/v1 Deployment"},

		{"first group", "a; b; c", groups, other, "", "a in main", "b: it is in spare, but main comes first"},
		{"second group", "a NoExecute; b; c", groups, other, "a", "b c in spare", "a: it is in main, but its taint"},
		{"no jumping back", "a; b; c", groups, other, "b", "b c in spare", "a: stays in spare"},
		{"back when need be", "a; b NoExecute", groups, other, "b", "a in main", ""},
		{"no group", "d", groups, other, "d", "NoClusterFit", "d: no entry of clusterAffinities selects it"},

		{"weights", "a; b; c", weights(1, 2), 9, "", "a:3 b:6", "c: no entry of staticWeightList"},
		{"Webster", "a; b", weights(1, 3), 9, "", "a:2 b:7", "a: its weight, 1 of 4, earns it 2 of 9 replicas"},
		{"a tie goes to the smaller", "a; b", weights(1, 3), 2, "", "a:1 b:1", ""},
		{"unless a replica would move", "a; b", weights(1, 3), 2, "b:3", "b:2", ""},
		{"no weight matches", "c; d", weights(1, 3), 4, "", "c:2 d:2", ""},
		{"huge", "a; b", weights(math.MaxInt64, math.MaxInt64), math.MaxInt32 - 1, "", "a:1073741823 b:1073741823", ""},
		{"a join moves nothing needlessly", "a; b; c", even, 2, "a:1 c:1", "a:1 c:1", ""},
		{"scaled to zero", "a; b; c", even, 0, "b:1", "b", ""},
		{"and up again", "a; b; c", even, 1, "b", "b:1", ""},
		{"born at zero", "a; b; c", weights(1, 1), 0, "", "a b", ""},
		{"weights divide only workloads", "a; b; c", weights(1, 1), other, "", "a b c", ""},

		{"at most two", world, spreadBy("cluster 1 2"), other, "d", "a d", "b: the spread by cluster allows 2"},
		{"no maximum", "a; b", spreadBy("cluster 1 0"), other, "", "a b", ""},
		{"too few", "a; b", spreadBy("cluster 3 3"), other, "a gone", "a SchedulerError", "b: needs 3 groups"},
		{"the largest region", world, spreadBy("region 1 2", "cluster 1 9"), other, "", "b c", "e: it has no region"},
		{"or the one in use", world, spreadBy("region 1 1", "cluster 1 9"), other, "a", "a", "b: the spread by region is met without us"},
		{"unless it is too small", world, spreadBy("region 1 1", "cluster 2 9"), other, "a", "b c", ""},
		{"one from each region", world, spreadBy("region 2 2", "cluster 2 2"), other, "b c", "b d", ""},
		{"providers", world, spreadBy("provider 2 2", "region 3 3", "cluster 1 3"), other, "", "a b d", ""},
		{"zones", "a zones=1; b zones=1; c zones=2,3", spreadBy("zone 3 3", "cluster 1 2"), other, "", "a c", ""},
		{"contradiction", world, spreadBy("region 3 3", "cluster 1 2"), other, "a", "a SchedulerError", "b: no choice"},
		{"static weights are not bounded", "a; b", spreadBy("cluster 1 1") + "," + even, 2, "", "a:1 b:1", ""},

		{"dynamic", "a; b", dynamic, 5, "b:2", "b:2 Unsupported", "a: dynamicWeight is not supported"},
		{"dynamic, but no workload", "a; b", dynamic, other, "", "a b", ""},
		{"aggregated", "a", "replicaScheduling: {replicaDivisionPreference: Aggregated}", 5, "", "Unsupported", "a: Aggregated"},
		{"by label", "a", "spreadConstraints: [{spreadByLabel: x}]", other, "a", "a Unsupported", "a: spreadByLabel"},
		{"overflow", "a", "clusterAffinities: [{affinityName: x, overflowAffinities: [{affinityName: z}]}]", 1, "", "Unsupported", "a: overflow"},
		{"workload affinity", "a", "workloadAffinity: {affinity: {groupByLabelKey: x}}", 1, "", "Unsupported", "a: workloadAffinity"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := Request{GVK: deployment, Placement: placement(t, c.placement), Workload: c.replicas != other, Replicas: max(c.replicas, 0), Current: targets(c.current)}
			got := Place(r, fleet(c.fleet), true)
			if show(got) != c.want {
				t.Errorf("got %q (%s), want %q", show(got), got.Message, c.want)
			}
			if name, why, _ := strings.Cut(c.why, ": "); !strings.Contains(got.Why[name], why) {
				t.Errorf("of %s it says %q, want %q", name, got.Why[name], why)
			}
		})
	}
}

func TestFailoverAndComponents(t *testing.T) {
	divided := placement(t, "replicaScheduling: {}")
	for want, r := range map[string]Request{
		"a:1 Unsupported": {Failover: true, Current: targets("a:1")},
		"Unsupported":     {Workload: true, Components: true, Placement: divided},
		"a b":             {Workload: true, Components: true, Replicas: 3},
	} {
		r.GVK = deployment
		if got := show(Place(r, fleet("a; b"), false)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRemaindersSpreadOverTheFleet(t *testing.T) {
	members, p, got := fleet("a; b; c; d"), placement(t, "replicaScheduling: {}"), map[string]int{}
	for uid := range 400 {
		got[show(Place(Request{UID: strconv.Itoa(uid), GVK: deployment, Placement: p, Workload: true, Replicas: 1}, members, false))]++
	}
	for _, m := range members {
		if n := got[m.Name+":1"]; n < 70 {
			t.Errorf("%s has %d of 400 single replicas", m.Name, n)
		}
	}
}

func BenchmarkPlaceOn100Clusters(b *testing.B) {
	var all []string
	for i := range 100 {
		all = append(all, fmt.Sprintf("c%03d env=prod region=r%d provider=p%d zones=z%d", i, i%10, i%3, i%30))
	}
	members := fleet(strings.Join(all, ";"))
	for name, text := range map[string]string{
		"duplicated": "clusterAffinity: {labelSelector: {matchLabels: {env: prod}}}",
		"divided":    "replicaScheduling: {}",
		"spread":     spreadBy("region 3 5", "provider 2 2", "zone 4 8", "cluster 10 20"),
		"impossible": spreadBy("region 5 5", "provider 1 1", "zone 1 9", "cluster 21 30"),
	} {
		b.Run(name, func(b *testing.B) {
			r := Request{GVK: deployment, Placement: placement(b, text), Workload: true, Replicas: 1234}
			r.Current = Place(r, members, false).Targets
			for b.Loop() {
				Place(r, members, false)
			}
		})
	}
}
