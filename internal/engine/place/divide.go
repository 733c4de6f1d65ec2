package place

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/swell-io/swell/internal/model/api"
)

func divides(p *api.Placement) bool {
	return p.ReplicaScheduling != nil && p.ReplicaScheduling.ReplicaSchedulingType != "Duplicated"
}

// weight returns the greatest static weight that selects a member, or 0.
func weight(p *api.Placement, m *api.Member) (w int64) {
	if !divides(p) || p.ReplicaScheduling.WeightPreference == nil {
		return 0
	}
	list := p.ReplicaScheduling.WeightPreference.StaticWeightList
	for i := range list {
		if list[i].Weight > w && list[i].TargetCluster.Selects(m) {
			w = list[i].Weight
		}
	}
	return w
}

// assign turns the chosen clusters into targets.
func (r *round) assign(chosen []candidate, why notes) []api.TargetCluster {
	if r.Workload && divides(r.Placement) {
		if targets := r.currentDivision(chosen, why); targets != nil {
			return targets
		}
		return r.divide(chosen, why)
	}
	replicas, note := int32(0), "it fits"
	if r.Workload && !r.Components {
		replicas, note = max(r.Replicas, 0), "it fits, and runs all replicas"
	}
	targets := make([]api.TargetCluster, len(chosen))
	for i, c := range chosen {
		targets[i] = api.TargetCluster{Name: c.Name, Replicas: replicas}
		why.set(c, note)
	}
	return targets
}

// currentDivision returns the current targets of a rigid workload, if those that are chosen run all its replicas.
func (r *round) currentDivision(chosen []candidate, why notes) (targets []api.TargetCluster) {
	if !r.Rigid {
		return nil
	}
	var sum int32
	for _, c := range chosen {
		if c.isTarget() {
			targets, sum = append(targets, *c.current), sum+c.current.Replicas
		}
	}
	if targets == nil || sum != r.Replicas {
		return nil
	}
	for _, c := range chosen {
		why.set(c, "it fits, and a Job stays as it was first divided")
	}
	return targets
}

// A share is one cluster's part in a division.
type share struct {
	candidate
	weight   int64
	tieBreak uint64
	replicas int32
}

// divide shares the replicas by weight, and leaves out a cluster that gets none. A workload that is scaled to zero is
// the exception, so that scaling does not delete it: it stays where it is or, if it is nowhere yet, goes to every
// cluster with a weight.
func (r *round) divide(chosen []candidate, why notes) []api.TargetCluster {
	shares := make([]share, len(chosen))
	weighted := false
	for i, c := range chosen {
		shares[i] = share{
			candidate: c, weight: weight(r.Placement, c.Member), tieBreak: xxhash.Sum64String(r.UID + "/" + c.Name),
		}
		weighted = weighted || shares[i].weight > 0
	}
	var queue []*share
	var total float64
	for i := range shares {
		s := &shares[i]
		if !weighted {
			s.weight = 1
		}
		if s.weight == 0 {
			why.set(s.candidate, "no entry of staticWeightList selects it")
			continue
		}
		queue, total = append(queue, s), total+float64(s.weight)
	}
	if r.Indivisible {
		return r.keepWhole(queue, why)
	}
	somewhere := slices.ContainsFunc(queue, func(s *share) bool { return s.isTarget() })
	apportion(slices.Clone(queue), total, r.Replicas)

	var targets []api.TargetCluster
	for _, s := range queue {
		if s.replicas > 0 || r.Replicas <= 0 && (s.isTarget() || !somewhere) {
			targets = append(targets, api.TargetCluster{Name: s.Name, Replicas: s.replicas})
		}
		if why != nil {
			why[s.Name] = fmt.Sprintf("its weight, %d of %.0f, earns it %d of %d replicas", s.weight, total,
				s.replicas, r.Replicas)
		}
	}
	return targets
}

// keepWhole gives all replicas to the current cluster, or else to the one with the greatest weight.
func (r *round) keepWhole(shares []*share, why notes) []api.TargetCluster {
	chosen := slices.MinFunc(shares, func(a, b *share) int {
		return cmp.Or(trueFirst(a.isTarget(), b.isTarget()), compareQuotients(a, b))
	})
	for _, s := range shares {
		why.set(s.candidate, "an Indexed Job is not divided, and runs in "+chosen.Name)
	}
	return []api.TargetCluster{{Name: chosen.Name, Replicas: max(r.Replicas, 0)}}
}

// apportion shares replicas by Webster's method: each goes to the greatest weight/(2*replicas+1).
func apportion(queue []*share, total float64, replicas int32) {
	// Rounding changes each share by half a replica at most. So all but one replica for each cluster can be assigned
	// in proportion at once, and the time taken does not grow with the number of replicas.
	sure := max(float64(replicas)-float64(len(queue)), 0)
	for _, s := range queue {
		s.replicas = int32(sure * float64(s.weight) / total)
		replicas -= s.replicas
	}
	slices.SortFunc(queue, compareQuotients)
	for range replicas {
		next := queue[0]
		next.replicas++
		at, _ := slices.BinarySearchFunc(queue[1:], next, compareQuotients)
		copy(queue, queue[1:at+1])
		queue[at] = next
	}
}

// compareQuotients puts first the share that gets the next replica. In a tie, that is the cluster that already runs
// the replica, so that of all valid divisions the one nearest to the current one is chosen.
func compareQuotients(a, b *share) int {
	aHigh, aLow := bits.Mul64(uint64(a.weight), 2*uint64(b.replicas)+1)
	bHigh, bLow := bits.Mul64(uint64(b.weight), 2*uint64(a.replicas)+1)
	if order := cmp.Or(cmp.Compare(bHigh, aHigh), cmp.Compare(bLow, aLow)); order != 0 {
		return order
	}
	return cmp.Or(trueFirst(a.runsMore(), b.runsMore()), cmp.Compare(a.replicas, b.replicas),
		trueFirst(a.isTarget(), b.isTarget()), cmp.Compare(a.tieBreak, b.tieBreak))
}

func (s *share) runsMore() bool { return s.isTarget() && s.current.Replicas > s.replicas }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
