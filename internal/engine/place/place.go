// Package place chooses the clusters of a template and shares its replicas among them.
//
// Fields mean what they mean to Karmada's scheduler. The only state is the current placement, which wins every tie, so
// that a change moves as little as it can. Whether a member is reachable is never an input.
package place

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/api"
)

// The reasons of the Scheduled condition. All but the last are Karmada's.
const (
	ReasonSuccess      = "Success"
	ReasonNoClusterFit = "NoClusterFit"   // the placement empties
	ReasonSpread       = "SchedulerError" // the spread constraints cannot be met, and the placement is kept
	ReasonUnsupported  = "Unsupported"    // the placement is kept
)

// A Request is a template to place.
type Request struct {
	UID        string // breaks ties between weights, so that remainders spread over the fleet
	GVK        schema.GroupVersionKind
	Placement  *api.Placement
	Failover   bool // the policy has failover
	Workload   bool // the kind has a replica rule
	Replicas   int32
	Components bool // the workload has several pod templates
	Current    []api.TargetCluster
	Rigid      bool // keep the current division while possible, as a Job's completions cannot change

	// OtherVersions are those in which the hub can also give the template, for a member that lacks GVK's.
	OtherVersions []string
	// Envelope says that members get the object in the template, so they need not serve its own kind.
	Envelope bool
	// Indivisible puts all replicas in one cluster where they would be divided, as each part of an Indexed Job would
	// count from zero.
	Indivisible bool
}

// A Result is where a template belongs.
type Result struct {
	// Targets is sorted by name. Where the placement is kept it is Current, without clusters that have left.
	Targets         []api.TargetCluster
	Affinity        string // the entry of clusterAffinities in use
	Scheduled       bool
	Reason, Message string
	Why             map[string]string // only with explain: for every cluster, why it was or was not chosen
}

// Place places a template on clusters, which are sorted by name and not being deleted.
// The result is a fixed point: with its Targets as Current, Place gives it again.
func Place(r Request, clusters []*api.Member, explain bool) Result {
	r.Placement = cmp.Or(r.Placement, &api.Placement{})
	// The current targets decide which affinity group is in use and which NoSchedule taints are ignored, so repeat
	// until they no longer change. Each further round moves to an earlier group or gives up a cluster.
	var result Result
	for range len(r.Placement.ClusterAffinities) + len(clusters) + 2 {
		result = newRound(r, clusters, explain).place()
		if slices.EqualFunc(result.Targets, r.Current, sameTarget) {
			break
		}
		r.Current = result.Targets
	}
	return result
}

func sameTarget(a, b api.TargetCluster) bool { return a.Name == b.Name && a.Replicas == b.Replicas }

// A candidate is a member with its part in the current placement.
type candidate struct {
	*api.Member
	current *api.TargetCluster // nil if it is not a current target
}

func (c candidate) isTarget() bool { return c.current != nil }

// A round is one pass from Current to Targets.
type round struct {
	Request
	all     []candidate
	explain bool
}

func newRound(r Request, clusters []*api.Member, explain bool) *round {
	all := make([]candidate, len(clusters))
	for i, m := range clusters {
		all[i].Member = m
	}
	for i, t := range r.Current {
		byName := func(m *api.Member, name string) int { return cmp.Compare(m.Name, name) }
		if at, ok := slices.BinarySearchFunc(clusters, t.Name, byName); ok {
			all[at].current = &r.Current[i]
		}
	}
	return &round{Request: r, all: all, explain: explain}
}

func (r *round) place() Result {
	if what := r.unsupported(); what != "" {
		return r.keep(ReasonUnsupported, what+" is not supported", r.notes())
	}
	if groups := r.Placement.ClusterAffinities; len(groups) > 0 {
		return r.placeInGroups(groups)
	}
	return r.placeWithin(r.Placement.ClusterAffinity)
}

// placeInGroups tries the group in use, those after it, and last those before it.
// If none will do, the failure is that of the group in use.
func (r *round) placeInGroups(groups []api.AffinityGroup) Result {
	first := r.groupInUse(groups)
	var failure Result
	for i := range groups {
		at := (first + i) % len(groups)
		result := r.placeWithin(&groups[at].ClusterAffinity)
		if result.Scheduled {
			result.Affinity = groups[at].AffinityName
			r.explainGroups(groups, at, result.Why)
			return result
		}
		if i == 0 {
			failure = result
			failure.Message = "no entry of clusterAffinities will do; in " + groups[at].AffinityName + ", " +
				result.Message
		}
	}
	r.explainGroups(groups, first, failure.Why)
	return failure
}

// groupInUse returns the first of the groups that select the most of the current targets.
func (r *round) groupInUse(groups []api.AffinityGroup) int {
	best, most := 0, 0
	for i := range groups {
		n := 0
		for _, c := range r.all {
			if c.isTarget() && groups[i].Selects(c.Member) {
				n++
			}
		}
		if n > most {
			best, most = i, n
		}
	}
	return best
}

func (r *round) placeWithin(affinity *api.ClusterAffinity) Result {
	why := r.notes()
	fit, obstacles := r.filter(affinity, why)
	if len(fit) == 0 {
		return Result{Reason: ReasonNoClusterFit, Message: "no cluster fits: " + obstacles.String(), Why: why}
	}
	message := "the binding is scheduled"
	switch {
	case len(r.Placement.SpreadConstraints) == 0:
	case ignoresSpread(r.Placement):
		message += "; spreadConstraints do not bound a division by static weight"
	default:
		var err error
		fit, err = spread(fit, r.Placement.SpreadConstraints, why)
		if err != nil {
			return r.keep(ReasonSpread, err.Error(), why)
		}
	}
	message += r.leftOut(obstacles)
	targets := r.assign(fit, why)
	r.explainTaints(targets, why)
	return Result{Targets: targets, Scheduled: true, Reason: ReasonSuccess, Message: message, Why: why}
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

// unsupported names what the request asks for that Swell cannot do. How replicas are shared matters to workloads only.
func (r *round) unsupported() string {
	p := r.Placement
	overflows := func(g api.AffinityGroup) bool { return len(g.OverflowAffinities) > 0 }
	switch {
	case r.Failover:
		return "failover"
	case p.WorkloadAffinity != nil && *p.WorkloadAffinity != api.WorkloadAffinity{}:
		return "workloadAffinity"
	case slices.ContainsFunc(p.SpreadConstraints, func(c api.SpreadConstraint) bool { return c.SpreadByLabel != "" }):
		return "spreadByLabel"
	case !r.Workload && !r.Components:
		return ""
	case slices.ContainsFunc(p.ClusterAffinities, overflows):
		return "overflowAffinities"
	case !divides(p):
		return ""
	case p.ReplicaScheduling.ReplicaDivisionPreference == "Aggregated":
		return "Aggregated division"
	case p.ReplicaScheduling.WeightPreference != nil && p.ReplicaScheduling.WeightPreference.DynamicWeight != "":
		return "dynamicWeight"
	case r.Components:
		return "dividing a workload of several components"
	}
	return ""
}
