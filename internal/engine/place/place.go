// Package place chooses the clusters of a template and shares its replicas among them.
//
// Fields mean what they mean to Karmada's scheduler. The only state is the current placement, which wins every tie, so
// that a change moves as little as it can. A current target is never given up for a taint, for its silence or for a
// lack of room: whether it is evicted is package failover's to say.
package place

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/model/api"
)

// The reasons of the Scheduled condition, which are Karmada's.
const (
	ReasonSuccess      = "Success"
	ReasonNoClusterFit = "NoClusterFit"   // the placement empties
	ReasonSpread       = "SchedulerError" // the spread constraints cannot be met, and the placement is kept
	ReasonNoRoom       = "Unschedulable"  // the placement is kept
)

// A Request is a template to place.
type Request struct {
	UID        string // breaks ties between weights, so that remainders spread over the fleet
	GVK        schema.GroupVersionKind
	Placement  *api.Placement
	Workload   bool // the kind has a replica rule
	Replicas   int32
	Components []api.Component // the workload's pod templates, if it has several
	Current    []api.TargetCluster
	Rigid      bool // keep the current division while possible, as a Job's completions cannot change

	// OtherVersions are those in which the hub can also give the template, for a member that lacks GVK's.
	OtherVersions []string
	// Envelope says that members get the object in the template, so they need not serve its own kind.
	Envelope bool
	// Indivisible puts all replicas in one cluster where they would be divided, as each part of an Indexed Job would
	// count from zero.
	Indivisible bool

	// Steady keeps the current shares of a division by static weight, and only adds the replicas that they lack.
	Steady bool
	// Fresh places as if for the first time, from the first of clusterAffinities on.
	Fresh bool
	// Now is a time that has passed. A toleration that had run out by then does not count.
	Now time.Time

	// Barred says why a cluster must not become a target; "" if it may. It may be nil.
	Barred func(cluster string) string
	// Silent reports whether a cluster does not answer. It may be nil.
	Silent func(cluster string) bool
	// Room says how many more replicas a cluster can run. Without it, none has any room.
	Room func(cluster string) Room
}

// Room is a cluster's room for a workload's replicas.
type Room struct {
	capacity.Fit
	// Known says that the room was counted on the cluster's nodes.
	Known bool
	// AwaitedUntil is set if the cluster is about to report its capacity, so that a division by room should wait.
	AwaitedUntil time.Time
}

// A Growth is the replicas that a placement adds in one cluster, and for how many that had room.
type Growth struct {
	Cluster        string
	Replicas, Room int32
}

// A Result is where a template belongs.
type Result struct {
	// Targets is sorted by name. Where the placement is kept it is Current, without clusters that have left.
	Targets         []api.TargetCluster
	Affinity        string // the entry of clusterAffinities in use
	Scheduled       bool
	Reason, Message string
	Why             map[string]string // only with explain: for every cluster, why it was or was not chosen

	// Grown is what has to be reserved, since the placement was chosen for that room.
	Grown []Growth
	// AwaitedUntil is set if the placement waits for a cluster to report its capacity.
	AwaitedUntil time.Time
	// Diverted says that a cluster got fewer replicas than its static weight, since it is silent or cordoned.
	Diverted bool
	// Forced says that such a cluster got new replicas, since no other would do.
	Forced bool
}

// Await keeps a template where it is, until a time.
func Await(r Request, clusters []*api.Member, until time.Time, message string) Result {
	result := newRound(r, clusters, nil, false).keep(ReasonNoRoom, message, nil)
	result.AwaitedUntil = until
	return result
}

// Place places a template on clusters, which are sorted by name and not being deleted.
// The result is a fixed point: with its Targets as Current, Place gives it again.
func Place(r Request, clusters []*api.Member, explain bool) Result {
	r.Placement = cmp.Or(r.Placement, &api.Placement{})
	// The current targets decide which affinity group is in use and which NoSchedule taints are ignored, so repeat
	// until they no longer change. Each further round moves to an earlier group or gives up a cluster.
	var result, first Result
	before, rooms := r.Current, map[string]Room{}
	for n := range len(r.Placement.ClusterAffinities) + len(clusters) + 2 {
		result = newRound(r, clusters, rooms, explain).place()
		if n == 0 {
			first = result
		}
		if slices.EqualFunc(result.Targets, r.Current, SameTarget) && !r.Fresh {
			break
		}
		r.Current, r.Fresh = result.Targets, false
	}
	result.Diverted, result.Forced = first.Diverted, first.Forced
	result.Grown = growth(before, result.Targets, rooms, r.Components != nil)
	if explain {
		explainRoom(r, clusters, result)
	}
	return result
}

// growth returns what the targets add in the clusters whose room was looked at, where it fits.
func growth(before, after []api.TargetCluster, rooms map[string]Room, components bool) (grown []Growth) {
	if len(rooms) == 0 {
		return nil
	}
	had := map[string]int32{}
	for _, t := range before {
		had[t.Name] = t.Replicas
	}
	for _, t := range after {
		old, isOld := had[t.Name]
		added := t.Replicas - old
		if components && !isOld {
			added = 1
		}
		if room := rooms[t.Name].Replicas; added > 0 && added <= room {
			grown = append(grown, Growth{t.Name, added, room})
		}
	}
	return grown
}

// SameTarget compares two targets' clusters and replicas.
func SameTarget(a, b api.TargetCluster) bool { return a.Name == b.Name && a.Replicas == b.Replicas }

// A candidate is a member with its part in the current placement.
type candidate struct {
	*api.Member
	current *api.TargetCluster // nil if it is not a current target
	// avoided says why it gets no new replicas while another will do; "" if it gets them.
	avoided string
	// tier is 0 in a group's own clusters, and n in its nth overflowAffinities.
	tier int
}

func (c candidate) isTarget() bool { return c.current != nil }

// has returns the replicas that it runs now.
func (c candidate) has() int32 {
	if c.current == nil {
		return 0
	}
	return c.current.Replicas
}

// A round is one pass from Current to Targets.
type round struct {
	Request
	all     []candidate
	explain bool
	// rooms has those that a choice has looked at, in any round.
	rooms map[string]Room
	// forced lets avoided clusters have new replicas.
	forced bool
}

func newRound(r Request, clusters []*api.Member, rooms map[string]Room, explain bool) *round {
	all := make([]candidate, len(clusters))
	for i, m := range clusters {
		all[i] = candidate{Member: m, avoided: r.avoids(m)}
	}
	for i, t := range r.Current {
		byName := func(m *api.Member, name string) int { return cmp.Compare(m.Name, name) }
		if at, ok := slices.BinarySearchFunc(clusters, t.Name, byName); ok {
			all[at].current = &r.Current[i]
		}
	}
	return &round{Request: r, all: all, rooms: rooms, explain: explain}
}

// reasonAvoided ends a round that would give new replicas to an avoided cluster. No Result keeps it.
const reasonAvoided = "Avoided"

// place falls back on the avoided clusters only if no group will do without them. A workload that is divided by room
// waits instead, since what a silent member last reported may be false.
func (r *round) place() Result {
	result, passedOver := r.placeInGroups()
	if !result.Scheduled && passedOver && result.AwaitedUntil.IsZero() {
		r.forced = true
		result, _ = r.placeInGroups()
		result.Forced = result.Scheduled
	}
	return result
}

// placeInGroups tries the group in use, those after it, and last those before it. If none will do, the failure is that
// of the group in use, unless another only lacks room. PassedOver says that one would do with its avoided clusters.
func (r *round) placeInGroups() (failure Result, passedOver bool) {
	groups := r.Placement.ClusterAffinities
	if len(groups) == 0 {
		result := r.placeWithin([]*api.ClusterAffinity{r.Placement.ClusterAffinity})
		return result, result.Reason == reasonAvoided
	}
	first := r.groupInUse(groups)
	for i := range groups {
		at := (first + i) % len(groups)
		result := r.placeWithin(r.tiersOf(&groups[at]))
		if result.Scheduled {
			result.Affinity = groups[at].AffinityName
			r.explainGroups(groups, at, result.Why)
			return result, false
		}
		// To leave a silent member for another group would be a failover that nobody has asked for.
		if !result.AwaitedUntil.IsZero() || i == 0 && result.Reason != ReasonNoClusterFit && r.runsOnAvoided() {
			return result, result.Reason == reasonAvoided
		}
		passedOver = passedOver || result.Reason == reasonAvoided
		if i == 0 || result.Reason == ReasonNoRoom && failure.Reason != ReasonNoRoom {
			failure = result
			failure.Message = "no entry of clusterAffinities will do; in " + groups[at].AffinityName + ", " +
				result.Message
		}
	}
	r.explainGroups(groups, first, failure.Why)
	return failure, passedOver
}

func (r *round) runsOnAvoided() bool {
	return slices.ContainsFunc(r.all, func(c candidate) bool { return c.isTarget() && c.avoided != "" })
}

// tiersOf returns a group's own affinity and then, for a workload that is divided by room, those that it overflows to.
func (r *Request) tiersOf(group *api.AffinityGroup) []*api.ClusterAffinity {
	tiers := []*api.ClusterAffinity{&group.ClusterAffinity}
	if r.needsRoom() {
		for i := range group.OverflowAffinities {
			tiers = append(tiers, &group.OverflowAffinities[i].ClusterAffinity)
		}
	}
	return tiers
}

// tierOf returns the first of the tiers that selects a member; -1 if none does.
func tierOf(tiers []*api.ClusterAffinity, m *api.Member) int {
	return slices.IndexFunc(tiers, func(a *api.ClusterAffinity) bool { return a.Selects(m) })
}

// groupInUse returns the first of the groups that select the most of the current targets.
func (r *round) groupInUse(groups []api.AffinityGroup) int {
	best, most := 0, 0
	for i := range groups {
		n, tiers := 0, r.tiersOf(&groups[i])
		for _, c := range r.all {
			if c.isTarget() && !r.Fresh && tierOf(tiers, c.Member) >= 0 {
				n++
			}
		}
		if n > most {
			best, most = i, n
		}
	}
	return best
}

func (r *round) placeWithin(tiers []*api.ClusterAffinity) Result {
	why := r.notes()
	fit, obstacles := r.filter(tiers, why)
	if len(fit) == 0 {
		return Result{Reason: ReasonNoClusterFit, Message: "no cluster fits: " + obstacles.String(), Why: why}
	}
	result := r.choose(fit, why)
	if result.Scheduled {
		result.Message = "the binding is scheduled" + result.Message + r.leftOut(obstacles)
		r.explainTaints(result.Targets, why)
	}
	return result
}

// choose picks among the clusters that fit, and shares the replicas. On success, the message has only remarks.
func (r *round) choose(fit []candidate, why notes) Result {
	if r.needsRoom() {
		return r.chooseByRoom(fit, why)
	}
	chosen, remark, err := r.spreadWhereThereIsRoom(fit, why)
	if err != nil {
		return r.keep(ReasonSpread, err.Error(), why)
	}
	if !r.forced && !slices.ContainsFunc(chosen, func(c candidate) bool { return c.isTarget() || c.avoided == "" }) {
		return r.passOver(chosen, why)
	}
	result := r.assign(chosen, why)
	if result.Scheduled {
		result.Message = remark + result.Message
	}
	return result
}

// passOver gives up a group in which only avoided clusters could take the replicas.
func (r *round) passOver(chosen []candidate, why notes) Result {
	for _, c := range chosen {
		why.set(c, cmp.Or(c.avoided, "its group has no cluster that takes new replicas"))
	}
	return Result{Reason: reasonAvoided, Why: why}
}

func scheduled(targets []api.TargetCluster, why notes) Result {
	return Result{Targets: targets, Scheduled: true, Reason: ReasonSuccess, Why: why}
}

func (r *round) keep(reason, message string, why notes) Result {
	result := Result{Reason: reason, Message: message, Why: why}
	for _, c := range r.all {
		if c.isTarget() {
			result.Targets = append(result.Targets, *c.current)
		}
		switch {
		case why == nil:
		case c.isTarget():
			why[c.Name] = "the placement is kept as it is, since " + message
		case why[c.Name] == "":
			why[c.Name] = message
		}
	}
	return result
}
