package failover

import (
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/place"

	"github.com/swell-io/swell/internal/model/api"
)

// End decides which evictions are over, now that the template has been placed on these targets.
func (r *Result) End(targets []api.TargetCluster) {
	r.keepDisplaced(targets)
	r.Evictions = slices.DeleteFunc(slices.Clone(r.Evictions), func(e api.Eviction) bool {
		replaced := r.replaced(e, targets)
		wait := r.wait(e, targets, replaced)
		over := r.isOver(e, replaced, wait)
		if over {
			r.Ended = append(r.Ended, e)
			r.note(e.FromCluster, Moving, "its eviction has ended")
		}
		// With Directly the replacement waits for the removal, so it cannot be the other way round.
		if replaced && (over && wait == "" || e.PurgeMode == api.PurgeDirectly) {
			r.Replaced = append(r.Replaced, e.FromCluster)
		}
		return over
	})
}

// keepDisplaced begins an eviction for each member that the placement has given up by its own choice, as when it goes
// on to the next of its clusterAffinities. Its pods would otherwise go before the new ones run.
func (r *Result) keepDisplaced(targets []api.TargetCluster) {
	short := r.divided() && !r.replaced(api.Eviction{}, r.Targets)
	diverted := r.in.Binding.Mark(api.SteadyAnnotation) != ""
	if len(targets) == 0 || !r.in.Binding.HasPods() || r.Evictions == nil && !short && !diverted {
		return
	}
	for _, old := range r.Targets {
		m, joined := r.in.Fleet.members[old.Name]
		if !joined || slices.ContainsFunc(targets, named(old.Name)) || !place.Selects(r.in.Placement, m.Member) {
			continue
		}
		e := api.Eviction{
			FromCluster: old.Name, Producer: api.FieldManager, CreationTimestamp: api.NowTime(), Reason: api.EvictedAlong,
			Message: "the placement has moved on to other clusters", PurgeMode: api.PurgeGracefully,
		}
		if old.Replicas > 0 {
			e.Replicas = new(old.Replicas)
		}
		if r.failover.Cluster != nil && r.failover.Cluster.PurgeMode == api.PurgeDirectly {
			e.PurgeMode = api.PurgeDirectly
		}
		r.Evictions = append(r.Evictions, e)
	}
}

// wait says what the targets lack before the old copy can go without a gap; "" if nothing.
func (r *Result) wait(e api.Eviction, targets []api.TargetCluster, replaced bool) string {
	if len(targets) == 0 || !replaced && r.divided() || !replaced && e.Reason != api.EvictedByTaint {
		return "another cluster to take its place"
	}
	for _, t := range targets {
		asBefore := slices.ContainsFunc(r.in.Targets, func(old api.TargetCluster) bool {
			return old.Name == t.Name && old.Replicas == t.Replicas
		})
		if !asBefore {
			return "its replacement in " + t.Name + " to be healthy"
		}
		// Many kinds have no health, but a workload must show that its pods run.
		if c := r.in.Lookup.Copy(t.Name); !c.Healthy && (r.in.Binding.HasPods() || !c.Applied || c.Unhealthy) {
			return "its replacement in " + t.Name + " to be healthy"
		}
	}
	return ""
}

func (r *Result) isOver(e api.Eviction, replaced bool, wait string) bool {
	m, began := r.in.Fleet.members[e.FromCluster], api.Written(e.CreationTimestamp)
	stays := func(phase Phase, how string) bool {
		r.note(m.Name, phase, e.Message+"; "+how)
		return false
	}
	if e.SuppressDeletion != nil {
		return !*e.SuppressDeletion || stays(Stuck, "the copy stays until suppressDeletion is set to false on its binding")
	}
	// Only the eviction keeps the new copy from being created.
	if e.PurgeMode == api.PurgeDirectly && (!m.State.Listed() || r.in.Lookup.Copy(m.Name).Live) {
		return stays(Moving, "it waits for the old copy to go")
	}
	if returned, answers := r.in.Fleet.returned(m); !replaced && !answers {
		return stays(Moving, "nothing has replaced it, so the member keeps it if it comes back")
	} else if !replaced && !began.IsZero() && !returned.Before(began) && !r.passed(returned.Add(Reconnection)) {
		return stays(Moving, "nothing has replaced it, and the member has just come back")
	}

	phase := Moving
	if wait == "" && e.PurgeMode != api.PurgeDirectly && !r.in.Binding.HasPods() {
		switch {
		case r.in.Binding.Metadata.Namespace == "":
			wait, phase = "the end of the drain, since any pod may need it", Staying
		case r.in.Lookup.HasWorkloads(m.Name):
			wait, phase = "the workloads of its namespace to leave", Staying
		}
	}
	switch {
	case wait == "":
		return true
	case e.Reason == api.EvictedByDrain && (phase == Moving || r.causeLasts(m, e)),
		e.Reason == api.EvictedAlong && r.has(api.EvictedByDrain):
		return stays(phase, "it waits for "+wait)
	case began.IsZero():
		return stays(Moving, "it waits for "+wait)
	}
	grace := DefaultGrace
	if e.GracePeriodSeconds != nil {
		grace = time.Duration(*e.GracePeriodSeconds) * time.Second
	}
	// The stored time is rounded down to a second.
	until := latest(began.Add(time.Second), r.in.Fleet.Started).Add(grace)
	if phase == Staying && r.in.Binding.Metadata.Namespace == "" {
		return r.passed(until) || stays(Moving, "it stays until "+clock(until)+", since any pod may need it")
	}
	return r.passed(until) || stays(Moving, "it waits for "+wait+", until "+clock(until)+" at the latest")
}
