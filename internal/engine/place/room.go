package place

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
)

// dividesByRoom reports whether a placement is Aggregated or has a dynamicWeight.
func dividesByRoom(p *api.Placement) bool {
	return Divides(p) && (Aggregates(p) ||
		p.ReplicaScheduling.WeightPreference != nil && p.ReplicaScheduling.WeightPreference.DynamicWeight != "")
}

// Aggregates reports whether a placement that divides uses the fewest clusters.
func Aggregates(p *api.Placement) bool {
	return p.ReplicaScheduling.ReplicaDivisionPreference == "Aggregated"
}

// inOneCluster reports whether a placement asks for exactly one cluster. As in Karmada, only then are a workload's
// components placed by room.
func inOneCluster(p *api.Placement) bool {
	return !ignoresSpread(p) &&
		slices.ContainsFunc(p.SpreadConstraints,
			func(c api.SpreadConstraint) bool { return byCluster(c) && c.MaxGroups == 1 })
}

// size is how many replicas there are. All of a workload's components count as one.
func (r *Request) size() int32 {
	switch {
	case r.Components != nil:
		return 1
	case r.Workload:
		return max(r.Replicas, 0)
	}
	return 0
}

// needsRoom reports whether the template goes only where there is room for it.
func (r *Request) needsRoom() bool {
	return dividesByRoom(r.Placement) && r.size() > 0 && (r.Components == nil || inOneCluster(r.Placement))
}

// room returns how many more replicas a cluster takes.
func (r *round) room(c candidate) int32 {
	if c.avoided != "" || r.Room == nil {
		return 0
	}
	room, known := r.rooms[c.Name]
	if !known {
		room = r.Room(c.Name)
		r.rooms[c.Name] = room
	}
	return room.Replicas
}

// spreadWhereThereIsRoom is spread for a template that needs no room. Where there is a choice of new clusters, it
// prefers those that have room for all of it.
func (r *round) spreadWhereThereIsRoom(fit []candidate, why notes) (chosen []candidate, remark string, err error) {
	switch {
	case len(r.Placement.SpreadConstraints) == 0:
		return fit, "", nil
	case ignoresSpread(r.Placement):
		return fit, "; spreadConstraints do not bound a division by static weight", nil
	}
	answering := func(a, b candidate) int { return trueFirst(a.avoided == "", b.avoided == "") }
	chosen, remark, err = spread(fit, r.Placement.SpreadConstraints, answering, why)
	isNew := func(c candidate) bool { return !c.isTarget() }
	if err != nil || r.size() == 0 || len(chosen) == len(fit) || !slices.ContainsFunc(chosen, isNew) {
		return chosen, remark, err
	}
	return spread(fit, r.Placement.SpreadConstraints, func(a, b candidate) int {
		return cmp.Or(answering(a, b), trueFirst(r.room(a) >= r.size(), r.room(b) >= r.size()))
	}, why)
}

// chooseByRoom places all replicas or none. What runs stays where it is, and only the difference is placed.
func (r *round) chooseByRoom(fit []candidate, why notes) Result {
	result := r.spreadAndShare(fit, why)
	if result.Reason == ReasonNoRoom && len(r.Placement.SpreadConstraints) > 0 && !r.runsOnAvoided() {
		result = r.moveToLargest(fit, why, result)
	}
	// To go by the members that happen to report first would skew the placement for good.
	for _, c := range fit {
		if until := r.rooms[c.Name].AwaitedUntil; !until.IsZero() {
			result = r.keep(ReasonNoRoom, "it waits for "+c.Name+" to report its capacity", r.notes())
			result.AwaitedUntil = until
			break
		}
	}
	return result
}

func (r *round) spreadAndShare(fit []candidate, why notes) Result {
	chosen, remark := fit, ""
	if constraints := r.Placement.SpreadConstraints; len(constraints) > 0 {
		prefer := func(a, b candidate) int {
			return cmp.Or(trueFirst(a.avoided == "", b.avoided == ""), cmp.Compare(a.tier, b.tier),
				cmp.Compare(r.room(b), r.room(a)))
		}
		if r.settled(fit) {
			prefer = func(_, _ candidate) int { return 0 } // This spares counting the room at every decision.
		}
		var err error
		chosen, remark, err = spread(fit, constraints, prefer, why)
		if err != nil {
			return r.keep(ReasonSpread, err.Error(), why)
		}
	}
	result := r.shareByRoom(chosen, why)
	if result.Scheduled {
		result.Message = remark
	}
	return result
}

// moveToLargest tries the clusters that could run the most, in place of the current targets. If those will not do
// either, it returns the failure.
func (r *round) moveToLargest(fit []candidate, why notes, failure Result) Result {
	anew := slices.Clone(fit)
	could := map[string]int64{}
	for i, c := range fit {
		anew[i].current, could[c.Name] = nil, int64(r.room(c))+int64(c.has())
	}
	largest, remark, err := spread(anew, r.Placement.SpreadConstraints, func(a, b candidate) int {
		return cmp.Compare(could[b.Name], could[a.Name])
	}, nil)
	if err != nil {
		return failure
	}
	chosen := slices.DeleteFunc(slices.Clone(fit), func(c candidate) bool {
		return !slices.ContainsFunc(largest, func(l candidate) bool { return l.Name == c.Name })
	})
	result := r.shareByRoom(chosen, why)
	if !result.Scheduled {
		return failure
	}
	result.Message = remark
	return result
}

// settled reports whether some of the clusters run all replicas already, or more.
func (r *round) settled(clusters []candidate) bool {
	sum := int64(0)
	for _, c := range clusters {
		if r.Components != nil && c.isTarget() {
			return true
		}
		sum += int64(c.has())
	}
	return sum >= int64(r.size()) && !r.Fresh
}

func (r *round) shareByRoom(chosen []candidate, why notes) Result {
	if r.Components != nil || r.Indivisible {
		return r.placeWhole(chosen, why)
	}
	if targets := r.currentDivision(chosen, why); targets != nil {
		return scheduled(targets, why)
	}
	settled, missing := r.settled(chosen), r.size()
	shares := make([]*share, len(chosen))
	for i, c := range chosen {
		// A share's weight is also the most that it can get.
		switch {
		case settled:
			shares[i] = r.newShare(c, int64(c.has()))
		case r.Fresh:
			shares[i] = r.newShare(c, int64(c.has())+int64(r.room(c)))
		default:
			shares[i], missing = r.newShare(c, int64(r.room(c))), missing-c.has()
		}
	}
	adds := !settled && !r.Fresh
	for tier := 0; missing > 0 && slices.ContainsFunc(chosen, func(c candidate) bool { return c.tier >= tier }); tier++ {
		inTier := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return s.tier != tier || s.weight == 0 })
		missing -= r.fill(inTier, missing, adds)
	}
	if missing > 0 {
		return r.lackRoom(chosen, why)
	}
	var targets []api.TargetCluster
	for _, s := range shares {
		if adds {
			s.replicas += s.has()
		}
		if s.replicas > 0 {
			targets = append(targets, api.TargetCluster{Name: s.Name, Replicas: s.replicas})
		}
		if why != nil {
			why[s.Name] = r.explainShare(s)
		}
	}
	return scheduled(targets, why)
}

// fill shares up to so many replicas, none beyond a share's weight, and returns how many. If it aggregates, it uses the
// fewest clusters. Where it adds to what runs, the current targets come first.
func (r *round) fill(shares []*share, replicas int32, adds bool) int32 {
	slices.SortStableFunc(shares, func(a, b *share) int {
		return cmp.Or(trueFirst(adds && a.has() > 0, adds && b.has() > 0), cmp.Compare(b.weight, a.weight),
			trueFirst(a.isTarget(), b.isTarget()))
	})
	total := int64(0)
	for i, s := range shares {
		if total += s.weight; Aggregates(r.Placement) && total >= int64(replicas) {
			shares = shares[:i+1]
			break
		}
	}
	replicas = int32(min(int64(replicas), total))
	if replicas > 0 {
		apportion(shares, replicas)
	}
	return replicas
}

// placeWhole puts all components, or all of an Indexed Job, in one cluster.
func (r *round) placeWhole(chosen []candidate, why notes) Result {
	at := slices.IndexFunc(chosen, func(c candidate) bool {
		return c.isTarget() && (r.Components != nil || c.has() >= r.size() || r.room(c) >= r.size()-c.has())
	})
	if at < 0 && !slices.ContainsFunc(chosen, candidate.isTarget) {
		for i, c := range chosen {
			better := at < 0 || cmp.Or(cmp.Compare(c.tier, chosen[at].tier), cmp.Compare(r.room(chosen[at]), r.room(c))) < 0
			if r.room(c) >= r.size() && better {
				at = i
			}
		}
	}
	if at < 0 {
		return r.lackRoom(chosen, why)
	}
	for _, c := range chosen {
		why.set(c, "it is not divided, and runs in "+chosen[at].Name)
	}
	if r.Components != nil {
		return r.assign(chosen[at:at+1], why)
	}
	return scheduled([]api.TargetCluster{{Name: chosen[at].Name, Replicas: r.size()}}, why)
}

// lackRoom leaves the amounts out of its message, so that a change of capacity rewrites no status.
func (r *round) lackRoom(chosen []candidate, why notes) Result {
	message := fmt.Sprintf("the clusters that fit have no room for %d replicas", r.size())
	if r.size() == 1 {
		message = "no cluster that fits has room for its replica"
	}
	if r.Components != nil {
		message = "no cluster that fits has room for all of its components"
	}
	for _, c := range chosen {
		why.set(c, cmp.Or(c.avoided, message))
	}
	return r.keep(ReasonNoRoom, message, why)
}

func (r *round) explainShare(s *share) string {
	switch {
	case s.replicas > 0 && Aggregates(r.Placement):
		return fmt.Sprintf("it runs %d of %d replicas, which were put in the fewest clusters with room, and stay",
			s.replicas, r.size())
	case s.replicas > 0:
		return fmt.Sprintf("it runs %d of %d replicas, which were shared by the room at the time, and stay",
			s.replicas, r.size())
	case s.avoided != "":
		return s.avoided
	case s.tier > 0:
		return "it takes only what overflows"
	}
	return "it fits, but all replicas have their place, and none moves because room has changed"
}
