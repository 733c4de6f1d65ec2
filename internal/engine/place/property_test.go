package place

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/model/api"
)

type dice struct{ *rand.Rand }

func forSeeds(t *testing.T, check func(d dice) error) {
	t.Helper()
	for seed := range uint64(5000) {
		if err := check(dice{rand.New(rand.NewPCG(seed, 0))}); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func (d dice) pick(words ...string) string { return words[d.IntN(len(words))] }

func (d dice) member(name string) *api.Member {
	return fleet(strings.Join([]string{name, d.pick("", "env=x", "env=y"), d.pick("region=1", "region=2", "region=3"), d.pick("provider=p", "provider=q"),
		d.pick("", "zones=1", "zones=2", "zones=3", "zones=1,4"), d.pick("", "", "", "", "", "NoSchedule", "NoExecute", "unserved", "silent", "cordoned"),
		d.pick("room=0", "room=2", "room=5", "room=40")}, " "))[0]
}

func (d dice) fleet() (members []*api.Member) {
	for i := range 1 + d.IntN(6) {
		members = append(members, d.member(string(rune('a'+i))))
	}
	return members
}

func (d dice) affinity() (a api.ClusterAffinity) {
	switch d.IntN(4) {
	case 0:
		a.ClusterNames = []string{d.pick("a", "b"), d.pick("b", "c", "d"), d.pick("a", "e")}
	case 1:
		a.LabelSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"env": d.pick("x", "y")}}
	case 2:
		a.FieldSelector = &api.FieldSelector{MatchExpressions: []api.FieldRequirement{{Key: d.pick("region", "zone"), Operator: d.pick("In", "NotIn"), Values: []string{"1"}}}}
	}
	return a
}

func (d dice) constraints() (list []api.SpreadConstraint) {
	for _, field := range []string{"cluster", "region", "zone", "provider"} {
		if field == "cluster" || d.IntN(3) == 0 {
			least := 1 + d.IntN(2+d.IntN(2))
			list = append(list, api.SpreadConstraint{SpreadByField: field, MinGroups: least, MaxGroups: least + d.IntN(3)})
		}
	}
	return list
}

func (d dice) request() Request {
	p := &api.Placement{}
	if d.IntN(2) == 0 {
		p.ClusterAffinity = new(d.affinity())
	} else {
		for i := range d.IntN(4) {
			p.ClusterAffinities = append(p.ClusterAffinities, api.AffinityGroup{NamedAffinity: api.NamedAffinity{AffinityName: fmt.Sprint(i), ClusterAffinity: d.affinity()}})
			if d.IntN(3) == 0 {
				p.ClusterAffinities[i].OverflowAffinities = []api.NamedAffinity{{ClusterAffinity: d.affinity()}}
			}
		}
	}
	if d.IntN(4) == 0 {
		p.ClusterTolerations = []corev1.Toleration{{Operator: "Exists", Effect: corev1.TaintEffect(d.pick("", "NoExecute"))}}
	}
	if d.IntN(2) == 0 {
		p.SpreadConstraints = d.constraints()
	}
	if d.IntN(2) == 0 {
		w := &api.Weights{}
		for range d.IntN(4) {
			w.StaticWeightList = append(w.StaticWeightList, api.StaticWeight{TargetCluster: d.affinity(), Weight: 1 + d.Int64N(5)})
		}
		w.DynamicWeight = d.pick("", "", "AvailableReplicas")
		p.ReplicaScheduling = &api.ReplicaScheduling{WeightPreference: w, ReplicaDivisionPreference: d.pick("", "", "", "Aggregated")}
	}
	r := Request{UID: fmt.Sprint(d.Int()), GVK: deployment, Placement: p, Steady: d.IntN(4) == 0, Workload: d.IntN(4) > 0, Replicas: d.Int32N(12)}
	for name := range strings.SplitSeq("abcdefg", "") {
		if d.IntN(3) == 0 {
			r.Current = append(r.Current, api.TargetCluster{Name: name, Replicas: d.Int32N(5)})
		}
	}
	return r
}

func TestResultsAreFixedPointsThatAddUp(t *testing.T) {
	forSeeds(t, func(d dice) error {
		r, members := d.request(), d.fleet()
		r.Fresh = d.IntN(8) == 0
		first := placeOn(r, members, true)
		if quiet := placeOn(r, members, false); show(quiet) != show(first) || !slices.Equal(quiet.Grown, first.Grown) {
			return fmt.Errorf("explained it is %s, and otherwise %s", show(first), show(quiet))
		}
		if err := checkRoom(withLabels(r, members), first); err != nil {
			return err
		}
		r.Current, r.Fresh = first.Targets, false
		again := placeOn(r, members, true)
		again.Grown, again.Diverted, again.Forced = append(again.Grown, first.Grown...), first.Diverted, first.Forced
		if !reflect.DeepEqual(first, again) {
			return fmt.Errorf("first %+v, then %+v", first, again)
		}
		for _, m := range members {
			if first.Why[m.Name] == "" {
				return fmt.Errorf("%s has no reason", m.Name)
			}
		}
		var sum int32
		for _, target := range first.Targets {
			sum += target.Replicas
		}
		if first.Scheduled && (len(first.Targets) == 0 || r.Workload && Divides(r.Placement) && sum != r.Replicas) {
			return fmt.Errorf("%d replicas became %q", r.Replicas, show(first))
		}
		return nil
	})
}

// checkRoom checks that a division by room adds only what fits in a member that answers, and has all of that reserved.
func checkRoom(r Request, result Result) error {
	for _, target := range result.Targets {
		added := target.Replicas
		if i := slices.IndexFunc(r.Current, func(t api.TargetCluster) bool { return t.Name == target.Name }); i >= 0 {
			added -= r.Current[i].Replicas
		}
		if !r.needsRoom() || added <= 0 {
			continue
		}
		if room := r.Room(target.Name).Replicas; !slices.Contains(result.Grown, Growth{target.Name, added, room}) || added > room {
			return fmt.Errorf("%s gets %d more, has room for %d, and %v is reserved", target.Name, added, room, result.Grown)
		}
		if r.Silent(target.Name) && r.Placement.ClusterTolerations == nil {
			return fmt.Errorf("%s is silent, and gets %d more", target.Name, added)
		}
	}
	return nil
}

func TestAffectsMissesNoChange(t *testing.T) {
	spared := 0
	forSeeds(t, func(d dice) error {
		r, members := d.request(), d.fleet()
		r.Current = placeOn(r, members, false).Targets
		settled := placeOn(r, members, false)
		var before, after *api.Member
		switch i := d.IntN(len(members)); d.IntN(4) {
		case 0:
			after = d.member("z")
			members = append(members, after)
		case 1:
			before = members[i]
			members = slices.Delete(members, i, i+1)
		default:
			before, after = members[i], d.member(members[i].Name)
			after.Status, members[i] = before.Status, after
			// Room and silence are no part of a Cluster.
			delete(after.Labels, "silent")
			for _, key := range []string{"room", "silent"} {
				if value, ok := before.Labels[key]; ok {
					after.Labels[key] = value
				}
			}
		}
		if Affects(r.Placement, before, after) {
			return nil
		}
		spared++
		if got := placeOn(r, members, false); !reflect.DeepEqual(got, settled) {
			return fmt.Errorf("%+v became %+v", settled, got)
		}
		return nil
	})
	if spared < 1000 {
		t.Errorf("only %d of 5000 changes were found harmless", spared)
	}
}

// Every division is tried. The result must be Webster's, and no other of Webster's may start fewer replicas.
func TestDivisionMovesTheFewestReplicas(t *testing.T) {
	members := fleet("a; b; c")
	forSeeds(t, func(d dice) error {
		var weight, had, got [3]int32
		w := &api.Weights{}
		r := Request{GVK: deployment, Workload: true, Replicas: 1 + d.Int32N(20), Placement: &api.Placement{ReplicaScheduling: &api.ReplicaScheduling{WeightPreference: w}}}
		for i, m := range members {
			weight[i], had[i] = 1+d.Int32N(5), d.Int32N(8)
			w.StaticWeightList = append(w.StaticWeightList, api.StaticWeight{TargetCluster: api.ClusterAffinity{ClusterNames: []string{m.Name}}, Weight: int64(weight[i])})
			r.Current = append(r.Current, api.TargetCluster{Name: m.Name, Replicas: had[i]})
		}
		for _, target := range Place(r, members, false).Targets {
			got[target.Name[0]-'a'] = target.Replicas
		}
		judge := func(division [3]int32) (webster bool, started int32) {
			for i, n := range division {
				started += max(n-had[i], 0)
				for j, other := range division {
					if n > 0 && weight[j]*(2*n-1) > weight[i]*(2*other+1) {
						return false, 0
					}
				}
			}
			return true, started
		}
		webster, started := judge(got)
		if !webster {
			return fmt.Errorf("%v is not Webster's for %v", got, weight)
		}
		for a := range r.Replicas + 1 {
			for b := range r.Replicas + 1 - a {
				if webster, n := judge([3]int32{a, b, r.Replicas - a - b}); webster && n < started {
					return fmt.Errorf("from %v, %v starts %d replicas where %d would do", had, got, started, n)
				}
			}
		}
		return nil
	})
}

// Every subset is tried. A spread is found if there is one, and loses no target if it need lose none.
func TestSpreadAgreesWithTryingEverySubset(t *testing.T) {
	forSeeds(t, func(d dice) error {
		r, members := d.request(), d.fleet()
		r.Placement = &api.Placement{SpreadConstraints: d.constraints()}
		fit, _ := newRound(r, members, nil, false).filter([]*api.ClusterAffinity{nil}, nil)
		judge := func(chosen []candidate) (valid, keeps bool) {
			for _, c := range r.Placement.SpreadConstraints {
				groups := map[string]bool{}
				for _, m := range chosen {
					for _, name := range m.Field(c.SpreadByField) {
						groups[name] = true
					}
					if byCluster(c) {
						groups[m.Name] = true
					}
				}
				if len(groups) < c.MinGroups || len(groups) > c.MaxGroups {
					return false, false
				}
			}
			return true, !slices.ContainsFunc(fit, func(c candidate) bool { return c.isTarget() && !slices.Contains(chosen, c) })
		}
		var canMeet, canKeep bool
		for set := range 1 << len(fit) {
			var chosen []candidate
			for i, c := range fit {
				if set>>i&1 == 1 {
					chosen = append(chosen, c)
				}
			}
			valid, keeps := judge(chosen)
			canMeet, canKeep = canMeet || valid, canKeep || keeps
		}
		chosen, err := spreadExactly(fit, r.Placement.SpreadConstraints, func(a, b candidate) int { return cmp.Compare(b.Name, a.Name) }, nil)
		if valid, keeps := judge(chosen); valid != canMeet || keeps != canKeep || valid != (err == nil) {
			return fmt.Errorf("valid %t, keeps %t, could be %t and %t; failed: %t", valid, keeps, canMeet, canKeep, err != nil)
		}
		return nil
	})
}

func TestLabelSelectorsMeanWhatKubernetesSays(t *testing.T) {
	forSeeds(t, func(d dice) error {
		m := d.member("a")
		s := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: "env", Operator: metav1.LabelSelectorOperator(d.pick("In", "NotIn", "Exists", "DoesNotExist", "Gt")), Values: []string{"x", ""}[:d.IntN(3)],
		}}}
		compiled, err := metav1.LabelSelectorAsSelector(s)
		want := err == nil && compiled.Matches(labels.Set(m.Labels))
		if miss := (&api.ClusterAffinity{LabelSelector: s}).Miss(m); (miss == "") != want {
			return fmt.Errorf("%v on %v: %q", s, m.Labels, miss)
		}
		return nil
	})
}
