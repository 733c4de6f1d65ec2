package place

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// notes says for each cluster why it was or was not chosen. It is nil where nobody asked.
type notes map[string]string

func (r *round) notes() notes {
	if !r.explain {
		return nil
	}
	return make(notes, len(r.all))
}

func (n notes) set(c candidate, why string) {
	if n != nil {
		n[c.Name] = why
	}
}

// explainGroups adds, for the clusters outside the group that was used, why their own group was not.
func (r *round) explainGroups(groups []api.AffinityGroup, used int, why notes) {
	if why == nil {
		return
	}
	aside := *r
	aside.rooms = map[string]Room{} // Room that only an explanation looks at is not reserved.
	for _, c := range r.all {
		if tierOf(r.tiersOf(&groups[used]), c.Member) >= 0 {
			continue
		}
		own := slices.IndexFunc(groups, func(g api.AffinityGroup) bool { return tierOf(r.tiersOf(&g), c.Member) >= 0 })
		if own < 0 {
			why[c.Name] = fmt.Sprintf("no entry of clusterAffinities selects it; for %s, %s",
				groups[used].AffinityName, why[c.Name])
			continue
		}
		var reason string
		switch theirs := aside.placeWithin(r.tiersOf(&groups[own])); {
		case !theirs.Scheduled:
			reason = theirs.Why[c.Name]
		case own < used:
			reason = "the placement stays in " + groups[used].AffinityName + " while that fits"
		default:
			reason = groups[used].AffinityName + " comes first"
		}
		why[c.Name] = fmt.Sprintf("it is in %s, but %s", groups[own].AffinityName, reason)
	}
}

// explainTaints says why a cluster is a target despite a taint or a missing API.
func (r *round) explainTaints(targets []api.TargetCluster, why notes) {
	if why == nil {
		return
	}
	for _, c := range r.all {
		if !slices.ContainsFunc(targets, func(t api.TargetCluster) bool { return t.Name == c.Name }) {
			continue
		}
		for _, taint := range bearing(r.Placement, c.Member) {
			if taint.Effect == corev1.TaintEffectNoSchedule && taint.Key != api.DrainTaint {
				why[c.Name] += "; the taint " + taint.ToString() + " keeps only new objects away"
			}
		}
		if !r.servedBy(c) {
			why[c.Name] += "; it no longer serves the kind, but keeps what it has"
		}
	}
}

// explainRoom adds how much room is left in each cluster that a placement by room may use.
func explainRoom(r Request, clusters []*api.Member, result Result) {
	if !r.needsRoom() || r.Room == nil {
		return
	}
	var tiers []*api.ClusterAffinity
	for i := range r.Placement.ClusterAffinities {
		tiers = append(tiers, r.tiersOf(&r.Placement.ClusterAffinities[i])...)
	}
	if tiers == nil {
		tiers = []*api.ClusterAffinity{r.Placement.ClusterAffinity}
	}
	for _, m := range clusters {
		if tierOf(tiers, m) >= 0 {
			room := r.Room(m.Name)
			result.Why[m.Name] += fmt.Sprintf("; it has room for %d more (%s)", room.Replicas, room.Limit)
		}
	}
}
