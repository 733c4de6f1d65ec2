package failover

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/model/api"
)

// consider evicts the template from one of its targets, if any cause calls for that now.
func (r *Result) consider(m Member, t api.TargetCluster) {
	if r.failover.Application == nil && !r.in.Fleet.IsEvicting(m.Name) {
		return
	}
	if r.in.Binding.Spec.Resource.Kind == api.Job.Kind && r.in.Lookup.Copy(m.Name).Finished {
		r.note(m.Name, Staying, "the Job has finished there")
		return
	}
	for _, cause := range []func(Member) *api.Eviction{r.forTaint, r.forHealth, r.forDrain} {
		switch e := cause(m); {
		case e == nil:
			continue
		case r.in.Binding.Spec.Resource.Kind == api.Job.Kind && r.divided() && len(r.in.Targets) > 1:
			r.note(m.Name, Stuck, "it is a part of a divided Job, and the completions of the other parts cannot rise")
		default:
			r.evict(*e, t)
		}
		return
	}
}

func (r *Result) evict(e api.Eviction, t api.TargetCluster) {
	e.FromCluster, e.Producer, e.CreationTimestamp = t.Name, api.FieldManager, api.NowTime()
	if t.Replicas > 0 {
		e.Replicas = new(t.Replicas)
	}
	if r.movable() {
		for _, before := range r.in.Targets {
			e.ClustersBeforeFailover = append(e.ClustersBeforeFailover, before.Name)
		}
	}
	const longest = 1024 // The schema's limit.
	e.Message = strings.ToValidUTF8(e.Message[:min(len(e.Message), longest)], "")
	r.Targets = slices.DeleteFunc(r.Targets, named(t.Name))
	r.Evictions, r.Begun = append(r.Evictions, e), append(r.Begun, e)
	r.Unhealthy = slices.DeleteFunc(r.Unhealthy, func(entry string) bool { return strings.HasPrefix(entry, t.Name+"=") })
}

// taints returns those of a member's that are of some sort, and that the placement does not tolerate for good.
func (r *Result) taints(m Member, ofSort func(corev1.Taint) bool) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(m.Spec.Taints), func(t corev1.Taint) bool {
		return !ofSort(t) || place.Tolerates(r.in.Placement, t).ForGood()
	})
}

func (r *Result) forTaint(m Member) *api.Eviction {
	for _, taint := range r.taints(m, isNoExecute) {
		t, name := place.Tolerates(r.in.Placement, taint), "the taint "+taint.ToString()
		until := t.Until(taint)
		turn, why, ok := r.in.Fleet.turn(m, taint)
		if t.For > 0 {
			turn = latest(turn, until.Add(r.in.Fleet.delays[m.Name]))
		}
		switch {
		case t.For > 0 && until.IsZero():
			r.note(m.Name, Due, name+" is tolerated for "+t.For.String())
		case t.For > 0 && !r.passed(until):
			r.note(m.Name, Due, name+" is tolerated until "+clock(until))
		case !ok:
			r.note(m.Name, Due, name+" does not evict it yet: "+why)
		case !r.passed(turn):
			r.note(m.Name, Due, name+" evicts it at "+clock(turn)+": "+why)
		default:
			e := &api.Eviction{Reason: api.EvictedByTaint, Message: name + " is not tolerated"}
			if t.Matched {
				e.Message = "the toleration of " + name + " has run out"
			}
			rules := cmp.Or(r.failover.Cluster, &api.ClusterFailover{})
			e.PurgeMode = cmp.Or(rules.PurgeMode, api.PurgeGracefully)
			r.preserve(e, m.Name, rules.StatePreservation)
			return e
		}
	}
	return nil
}

// forHealth also keeps the time since which a copy has been unhealthy. A health that is not known leaves that as it is.
func (r *Result) forHealth(m Member) *api.Eviction {
	rules := r.failover.Application
	if rules == nil {
		return nil
	}
	c, since := r.in.Lookup.Copy(m.Name), r.unhealthySince(m.Name)
	if !c.Applied || c.Healthy || !c.Unhealthy && since == "" {
		return nil
	}
	r.Unhealthy = append(r.Unhealthy, m.Name+"="+cmp.Or(since, api.Now))
	began, err := time.Parse(time.RFC3339, since)
	if !c.Unhealthy || err != nil || since == api.Now {
		return nil
	}
	// The stored time is rounded down to a second.
	tolerated := time.Duration(*cmp.Or(rules.DecisionConditions.TolerationSeconds, new(int32(300)))) * time.Second
	if due := latest(began.Add(time.Second), r.in.Fleet.Started).Add(tolerated); !r.passed(due) {
		r.note(m.Name, Due, "it has been unhealthy since "+since+", and is evicted at "+clock(due))
		return nil
	}
	if obstacle := r.obstacle(m.Name); obstacle != "" {
		r.note(m.Name, Stuck, "it has been unhealthy since "+since+", and cannot move: "+obstacle)
		return nil
	}
	e := &api.Eviction{
		Reason: api.EvictedUnhealthy, Message: "it has been unhealthy since " + since,
		PurgeMode: cmp.Or(rules.PurgeMode, api.PurgeGracefully), GracePeriodSeconds: rules.GracePeriodSeconds,
	}
	if e.PurgeMode == api.PurgeNever {
		e.SuppressDeletion = new(true)
	}
	r.preserve(e, m.Name, rules.StatePreservation)
	return e
}

func (r *Result) unhealthySince(cluster string) string {
	for _, entry := range r.in.Binding.List(api.UnhealthyAnnotation) {
		if since, ok := strings.CutPrefix(entry, cluster+"="); ok {
			return since
		}
	}
	return ""
}

func (r *Result) forDrain(m Member) *api.Eviction {
	if !r.in.Fleet.IsDraining(m.Name) {
		return nil
	}
	directly := r.failover.Cluster != nil && r.failover.Cluster.PurgeMode == api.PurgeDirectly
	switch {
	case len(r.taints(m, isDrain)) == 0:
		r.note(m.Name, Staying, "its policy tolerates the taint "+api.DrainTaint)
	case !r.movable():
		r.note(m.Name, Staying, "it is meant for every cluster that its policy selects")
	case directly:
		r.note(m.Name, Stuck, "its purgeMode is Directly, so it cannot move without a gap")
	case r.failover.Cluster == nil && r.in.Lookup.Anchor() != "":
		r.note(m.Name, Stuck, r.in.Lookup.Anchor()+"; with failover.cluster in its policy it moves all the same")
	default:
		if obstacle := r.obstacle(m.Name); obstacle != "" {
			r.note(m.Name, Stuck, "it cannot move: "+obstacle)
			return nil
		}
		e := &api.Eviction{Reason: api.EvictedByDrain, Message: "the member is being drained",
			PurgeMode: api.PurgeGracefully}
		r.preserve(e, m.Name, cmp.Or(r.failover.Cluster, &api.ClusterFailover{}).StatePreservation)
		return e
	}
	return nil
}

func (r *Result) obstacle(from string) string {
	if !r.movable() {
		return "it is in every cluster that its policy selects"
	}
	return r.in.Lookup.Obstacle(from, slices.DeleteFunc(slices.Clone(r.Targets), named(from)), r.Bars)
}
