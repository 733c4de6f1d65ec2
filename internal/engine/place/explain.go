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
	for _, c := range r.all {
		if groups[used].Selects(c.Member) {
			continue
		}
		own := slices.IndexFunc(groups, func(g api.AffinityGroup) bool { return g.Selects(c.Member) })
		if own < 0 {
			why[c.Name] = fmt.Sprintf("no entry of clusterAffinities selects it; for %s, %s",
				groups[used].AffinityName, why[c.Name])
			continue
		}
		var reason string
		switch theirs := r.placeWithin(&groups[own].ClusterAffinity); {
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
		if taint := untolerated(r.Placement, c.Member, corev1.TaintEffectNoSchedule); taint != nil {
			why[c.Name] += "; the taint " + taint.ToString() + " keeps only new objects away"
		}
		for _, taint := range c.Spec.Taints {
			timed := func(t corev1.Toleration) bool { return t.TolerationSeconds != nil && tolerates(t, taint) }
			if taint.Effect == corev1.TaintEffectNoExecute &&
				slices.ContainsFunc(r.Placement.ClusterTolerations, timed) {
				why[c.Name] += "; the taint " + taint.ToString() +
					" is tolerated for good, as tolerationSeconds is not counted"
			}
		}
		if !r.servedBy(c) {
			why[c.Name] += "; it no longer serves the kind, but keeps what it has"
		}
	}
}
