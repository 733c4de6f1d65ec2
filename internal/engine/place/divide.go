package place

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/swell-io/swell/internal/model/api"
)

// Divides reports whether a placement shares a workload's replicas, where another runs all of them in each cluster.
func Divides(p *api.Placement) bool {
	return p.ReplicaScheduling != nil && p.ReplicaScheduling.ReplicaSchedulingType != "Duplicated"
}

// ByStaticWeight reports whether the template's replicas are divided, and not by room.
func (r *Request) ByStaticWeight() bool {
	return r.Workload && r.Components == nil && Divides(r.Placement) && !dividesByRoom(r.Placement)
}

// weight returns the greatest static weight that selects a member, or 0.
func weight(p *api.Placement, m *api.Member) (w int64) {
	if !Divides(p) || p.ReplicaScheduling.WeightPreference == nil {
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

// assign turns the chosen clusters into targets, where room plays no part in that.
func (r *round) assign(chosen []candidate, why notes) Result {
	if r.Workload && r.Components == nil && Divides(r.Placement) {
		if targets := r.currentDivision(chosen, why); targets != nil {
			return scheduled(targets, why)
		}
		return r.divide(chosen, why)
	}
	target, note := api.TargetCluster{}, "it fits"
	switch {
	case len(r.Components) > 1 && inOneCluster(r.Placement):
		note = "it fits, and runs all components"
		for _, c := range r.Components {
			target.Components = append(target.Components, api.TargetComponent{Name: c.Name, Replicas: c.Replicas})
		}
	case r.Components != nil:
		note = "it fits, and runs all components, since those are never divided"
	case r.Workload:
		target.Replicas, note = max(r.Replicas, 0), "it fits, and runs all replicas"
	}
	targets := make([]api.TargetCluster, len(chosen))
	for i, c := range chosen {
		target.Name = c.Name
		targets[i] = target
		why.set(c, note)
	}
	return scheduled(targets, why)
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

func (r *round) newShare(c candidate, weight int64) *share {
	return &share{candidate: c, weight: weight, tieBreak: xxhash.Sum64String(r.UID + "/" + c.Name)}
}

// divide shares the replicas by static weight, and leaves out a cluster that gets none. A workload that is scaled to
// zero is the exception, so that scaling does not delete it: it stays where it is or, if it is nowhere yet, goes to
// every cluster with a weight.
func (r *round) divide(chosen []candidate, why notes) Result {
	shares := r.weigh(chosen, why)
	if r.Indivisible {
		return scheduled(r.keepWhole(shares, why), why)
	}
	total, has := 0.0, int64(0)
	for _, s := range shares {
		total, has = total+float64(s.weight), has+int64(s.has())
	}
	// These took replicas while no cluster with a weight could.
	var standIns []*share
	missing := r.Replicas
	for _, c := range chosen {
		if c.has() > 0 && !slices.ContainsFunc(shares, func(s *share) bool { return s.Name == c.Name }) {
			standIns, has = append(standIns, &share{candidate: c, replicas: c.has()}), has+int64(c.has())
		}
	}
	steady := r.Steady && has > 0 && has <= int64(r.Replicas)
	if steady {
		for _, s := range shares {
			s.replicas = s.has()
		}
		for _, s := range standIns {
			missing -= s.replicas
		}
	}
	diverted, ok := r.apportionAvoiding(shares, missing)
	if !ok {
		return r.passOver(chosen, why)
	}
	if steady && standIns != nil {
		shares = append(shares, standIns...)
		slices.SortFunc(shares, func(a, b *share) int { return cmp.Compare(a.Name, b.Name) })
	}
	somewhere := slices.ContainsFunc(shares, func(s *share) bool { return s.isTarget() })
	var targets []api.TargetCluster
	for _, s := range shares {
		if s.replicas > 0 || r.Replicas <= 0 && (s.isTarget() || !somewhere) {
			targets = append(targets, api.TargetCluster{Name: s.Name, Replicas: s.replicas})
		}
		switch {
		case why == nil:
		case steady:
			why[s.Name] = fmt.Sprintf("it keeps %d of %d replicas, as they were shared while a member was evicted, "+
				"silent or cordoned; a WorkloadRebalancer shares them by weight again", s.replicas, r.Replicas)
		case diverted && s.avoided != "":
			why[s.Name] = s.avoided
		default:
			why[s.Name] = fmt.Sprintf("its weight, %d of %.0f, earns it %d of %d replicas", s.weight, total,
				s.replicas, r.Replicas)
		}
	}
	result := scheduled(targets, why)
	result.Diverted = diverted
	return result
}

// weigh leaves out the clusters without a weight. If none has one, all weigh the same.
func (r *round) weigh(chosen []candidate, why notes) (shares []*share) {
	weighted := slices.ContainsFunc(chosen, func(c candidate) bool { return weight(r.Placement, c.Member) > 0 })
	for _, c := range chosen {
		switch w := weight(r.Placement, c.Member); {
		case !weighted:
			shares = append(shares, r.newShare(c, 1))
		case w > 0:
			shares = append(shares, r.newShare(c, w))
		default:
			why.set(c, "no entry of staticWeightList selects it")
		}
	}
	return shares
}

// apportionAvoiding is apportion, but an avoided cluster gets no more than it has. Diverted says that this has changed
// the result, and ok is false if nobody else can take the rest.
func (r *round) apportionAvoiding(shares []*share, replicas int32) (diverted, ok bool) {
	floors := map[*share]int32{}
	for _, s := range shares {
		floors[s] = s.replicas
	}
	for open := slices.Clone(shares); len(open) > 0; diverted = true {
		apportion(open, replicas)
		before := len(open)
		open = slices.DeleteFunc(open, func(s *share) bool {
			capped := !r.forced && s.avoided != "" && s.replicas > s.has()
			if capped {
				s.replicas, replicas = s.has(), replicas-s.has()
			}
			return capped
		})
		if len(open) == before {
			return diverted, true
		}
		for _, s := range open {
			s.replicas = floors[s]
		}
	}
	return diverted, false
}

// keepWhole gives all replicas to the current cluster, or else to the one with the greatest weight
// among those that are not avoided.
func (r *round) keepWhole(shares []*share, why notes) []api.TargetCluster {
	chosen := slices.MinFunc(shares, func(a, b *share) int {
		return cmp.Or(trueFirst(a.isTarget(), b.isTarget()), trueFirst(a.avoided == "", b.avoided == ""),
			compareQuotients(a, b))
	})
	for _, s := range shares {
		why.set(s.candidate, "an Indexed Job is not divided, and runs in "+chosen.Name)
	}
	return []api.TargetCluster{{Name: chosen.Name, Replicas: max(r.Replicas, 0)}}
}

// apportion raises the shares until they add up to replicas, by Webster's method: each further replica goes to the
// greatest weight/(2*replicas+1). Every weight is positive.
func apportion(shares []*share, replicas int32) {
	missing := replicas
	for _, s := range shares {
		missing -= s.replicas
	}
	// Rounding changes each share by half a replica at most. So all but one replica for each cluster can be assigned
	// in proportion at once, and the time taken does not grow with the number of replicas. A share that is past its
	// proportion already takes no part in that.
	for open, rest := slices.Clone(shares), replicas; int(missing) > len(shares); {
		total := 0.0
		for _, s := range open {
			total += float64(s.weight)
		}
		sure := max(float64(rest)-float64(len(shares)), 0)
		proportion := func(s *share) int32 { return int32(sure * float64(s.weight) / total) }
		if i := slices.IndexFunc(open, func(s *share) bool { return s.replicas > proportion(s) }); i >= 0 {
			rest -= open[i].replicas
			open = slices.Delete(open, i, i+1)
			continue
		}
		for _, s := range open {
			missing, s.replicas = missing-(proportion(s)-s.replicas), proportion(s)
		}
		break
	}
	queue := slices.SortedFunc(slices.Values(shares), compareQuotients)
	for range missing {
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

func (s *share) runsMore() bool { return s.has() > s.replicas }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
