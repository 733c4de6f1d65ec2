package place

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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
			case "cordoned":
				m.Spec.Taints = api.Cordoned(m.Spec.Taints)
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

// placeOn takes each member's room, and whether it is silent or barred, from its labels.
func placeOn(r Request, members []*api.Member, explain bool) Result {
	return Place(withLabels(r, members), members, explain)
}

func withLabels(r Request, members []*api.Member) Request {
	label := func(cluster, key string) (string, bool) {
		value, ok := members[slices.IndexFunc(members, func(m *api.Member) bool { return m.Name == cluster })].Labels[key]
		return value, ok
	}
	r.Silent = func(cluster string) bool { _, silent := label(cluster, "silent"); return silent }
	r.Barred = func(cluster string) string { why, _ := label(cluster, "barred"); return why }
	r.Room = func(cluster string) (room Room) {
		text, _ := label(cluster, "room")
		n, _ := strconv.Atoi(text)
		if room.Replicas = int32(n); text == "awaited" {
			room.AwaitedUntil = time.Unix(30, 0)
		}
		return room
	}
	return r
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
		other    = -1 // replicas of what is no workload
		even     = "replicaScheduling: {replicaSchedulingType: Divided}"
		dynamic  = "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}"
		packed   = "replicaScheduling: {replicaDivisionPreference: Aggregated}"
		overflow = "clusterAffinities: [{affinityName: x, clusterNames: [a], overflowAffinities: [{affinityName: v, clusterNames: [b]}, {affinityName: w, clusterNames: [c]}]}]," + packed
		byRack   = "spreadConstraints: [{spreadByLabel: rack, minGroups: 2, maxGroups: 2}, {spreadByField: cluster, maxGroups: 2}]"
		groups   = "clusterAffinities: [{affinityName: main, clusterNames: [a]}, {affinityName: spare, clusterNames: [b, c]}]"
		world    = "a region=eu provider=x; b region=us provider=x; c region=us provider=x; d region=ap provider=y; e"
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
		{"a taint does not unplace", "a NoSchedule; b NoExecute", "", other, "a b", "a b", "a: keeps only new objects away"},
		{"tolerations", "a NoExecute=x; b NoExecute=y", "clusterTolerations: [{key: k, value: x, tolerationSeconds: 5}]", other, "", "a", "b: is not tolerated"},
		{"a toleration of no time", "a NoExecute; b", "clusterTolerations: [{key: k, tolerationSeconds: 0}]", other, "", "b", "a: has run out"},
		{"barred", "a barred=x; b barred=y; c", "", other, "a", "a c", "b: y"},
		{"served", "a unserved; b unserved; c", "", other, "a", "a c", "b: it does not serve apps/v1 Deployment"},

		{"first group", "a; b; c", groups, other, "", "a in main", "b: it is in spare, but main comes first"},
		{"second group", "a NoExecute; b; c", groups, other, "", "b c in spare", "a: it is in main, but its taint"},
		{"no jumping back", "a; b; c", groups, other, "b", "b c in spare", "a: stays in spare"},
		{"back when need be", "a; b NoExecute", groups, other, "", "a in main", ""},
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
		{"contradiction", world, spreadBy("region 3 3", "cluster 1 2"), other, "a", "a b d", ""},
		{"only regions count in a conflict", "a region=1 provider=x; b region=1 provider=y", spreadBy("region 1 1", "provider 1 1", "cluster 2 2"), other, "", "a b", ""},
		{"no way out", world, spreadBy("region 1 1", "cluster 3 3"), other, "a", "a SchedulerError", "b: no choice"},
		{"static weights are not bounded", "a; b", spreadBy("cluster 1 1") + "," + even, 2, "", "a:1 b:1", ""},

		{"by label", "a rack=1; b rack=1; c; d rack=2", byRack, other, "", "a d", "c: it has no label rack"},
		{"too few labels", "a rack=1; b rack=1", byRack, other, "", "SchedulerError", "a: by label rack needs 2"},
		{"where there is room", "a room=2; b room=3; c room=9", spreadBy("cluster 1 1"), 3, "", "b:3", ""},
		{"or without any", "a; b", spreadBy("cluster 1 1"), 3, "", "a:3", ""},

		{"nothing new for a silent member", "a silent; b", even, 4, "", "b:4", "a: does not answer"},
		{"it keeps what it has", "a silent; b", even, 8, "a:2 b:2", "a:2 b:6", ""},
		{"and scales down", "a silent; b", even, 2, "a:2 b:2", "a:1 b:1", ""},
		{"unless no other fits", "a silent; b; c", weights(1, 0), 4, "", "a:4", ""},
		{"or the policy tolerates that", "a silent; b", even + ", clusterTolerations: [{operator: Exists}]", 4, "", "a:2 b:2", ""},
		{"what is for all is for it too", "a silent; b", "", 2, "", "a:2 b:2", ""},
		{"a spread passes it over", "a silent; b", spreadBy("cluster 1 1"), 2, "", "b:2", ""},
		{"so does a group", "a silent; b", groups, 2, "", "b:2 in spare", "a: does not answer"},
		{"silence alone moves nothing", "a silent; b", groups + "," + even, 4, "a:2", "a:4 in main", ""},
		{"nothing new for a cordoned one", "a cordoned; b", even, 8, "a:2 b:2", "a:2 b:6", "a: cordoned"},

		{"dynamic", "a room=10; b room=30; c", dynamic, 8, "", "a:2 b:6", "b: it has room for 30 more"},
		{"room moves nothing", "a room=0; b room=99", dynamic, 8, "a:7 b:1", "a:7 b:1", "a: and stay"},
		{"only the rise is placed", "a room=0; b room=99", dynamic, 10, "a:7 b:1", "a:7 b:3", ""},
		{"a fall is shared as it runs", "a room=99; b", dynamic, 4, "a:2 b:6", "a:1 b:3", ""},
		{"all or none", "a room=1; b room=1", dynamic, 5, "b:2", "b:2 Unschedulable", "a: no room for 5"},
		{"a silent member's room does not count", "a room=9 silent; b room=1", dynamic, 2, "", "Unschedulable", "a: does not answer"},
		{"a report is waited for", "a room=awaited; b room=9", dynamic, 2, "", "Unschedulable", "b: waits for a"},
		{"but not by what runs", "a room=awaited; b room=9", dynamic, 2, "b:2", "b:2", ""},
		{"dynamic at zero", "a; b", dynamic, 0, "b:2", "b", ""},
		{"dynamic, but no workload", "a; b", dynamic, other, "", "a b", ""},
		{"the next group with room", "a room=1; b room=9", groups + "," + dynamic, 2, "", "b:2 in spare", "a: no room"},
		{"aggregated", "a room=5; b room=9; c room=7", packed, 6, "", "b:6", ""},
		{"in as few as will do", "a room=2; b room=9; c room=3", packed, 12, "", "b:9 c:3", ""},
		{"it grows where it is", "a room=5; b room=99", packed, 6, "a:2", "a:6", ""},
		{"and shrinks to the largest", "a; b", packed, 3, "a:2 b:4", "b:3", ""},
		{"a spread takes the roomiest", "a room=2; b room=9; c room=3", spreadBy("cluster 1 2") + "," + dynamic, 4, "", "b:3 c:1", ""},
		{"and moves only if it must", "a room=1; b room=9", spreadBy("cluster 1 1") + "," + dynamic, 4, "a:2", "b:4", ""},
		{"no overflow", "a room=3; b room=9; c room=9", overflow, 3, "", "a:3 in x", "b: only what overflows"},
		{"overflow in order", "a; b room=2; c room=9", overflow, 7, "a:3", "a:3 b:2 c:2 in x", ""},
		{"the overflow goes first", "a; b; c", overflow, 4, "a:3 b:2 c:2", "a:3 b:1 in x", ""},
		{"only workloads overflow", "a; b; c", overflow, other, "", "a in x", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := Request{GVK: deployment, Placement: placement(t, c.placement), Workload: c.replicas != other, Replicas: max(c.replicas, 0), Current: targets(c.current)}
			got := placeOn(r, fleet(c.fleet), true)
			if show(got) != c.want {
				t.Errorf("got %q (%s), want %q", show(got), got.Message, c.want)
			}
			if name, why, _ := strings.Cut(c.why, ": "); !strings.Contains(got.Why[name], why) {
				t.Errorf("of %s it says %q, want %q", name, got.Why[name], why)
			}
		})
	}
}

func TestRequests(t *testing.T) {
	const (
		even    = "replicaScheduling: {}"
		dynamic = "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}"
		groups  = "clusterAffinities: [{affinityName: main, clusterNames: [a]}, {affinityName: spare, clusterNames: [b]}]"
	)
	one, parts := spreadBy("cluster 1 1")+","+dynamic, []api.Component{{Name: "x", Replicas: 1}, {Name: "y", Replicas: 2}}
	for _, c := range []struct {
		name, fleet, placement string
		request                Request
		want, grown            string
	}{
		{"components are never divided", "a; b", even, Request{Components: parts}, "a b", "[]"},
		{"components go where all fit", "a room=0; b room=1", one, Request{Components: parts}, "b", "[{b 1 1}]"},
		{"and stay", "a room=0; b room=1", one, Request{Components: parts, Current: targets("a")}, "a", "[]"},
		{"or wait", "a; b", one, Request{Components: parts}, "Unschedulable", "[]"},
		{"an Indexed Job needs one cluster", "a room=3; b room=4", dynamic, Request{Replicas: 4, Indivisible: true}, "b:4", "[{b 4 4}]"},
		{"only the rise is reserved", "a room=5", dynamic, Request{Replicas: 4, Current: targets("a:3")}, "a:4", "[{a 1 5}]"},
		{"steady", "a; b", even, Request{Replicas: 4, Current: targets("b:4"), Steady: true}, "b:4", "[]"},
		{"steady only adds", "a; b; c", even, Request{Replicas: 90, Current: targets("b:70"), Steady: true}, "a:10 b:70 c:10", "[]"},
		{"fresh by room", "a room=4; b room=0", dynamic, Request{Replicas: 4, Current: targets("b:4"), Fresh: true}, "a:2 b:2", "[{a 2 4}]"},
		{"fresh from the first group", "a; b", groups, Request{Replicas: 1, Current: targets("b:1"), Fresh: true}, "a:1 in main", "[]"},
	} {
		r := c.request
		r.GVK, r.Workload, r.Placement = deployment, true, placement(t, c.placement)
		if got := placeOn(r, fleet(c.fleet), false); show(got) != c.want || fmt.Sprint(got.Grown) != c.grown {
			t.Errorf("%s: got %q and %v, want %q and %s", c.name, show(got), got.Grown, c.want, c.grown)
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
