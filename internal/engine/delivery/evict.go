package delivery

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
)

// The placer answers package failover's questions, and the planner carries out the evictions that a binding has.

// Copy implements failover.Lookup.
func (p *placer) Copy(cluster string) failover.Copy {
	c := failover.Copy{Status: p.Copies[cluster].GetObserved().GetStatus()}
	c.Live = p.Copies[cluster].GetObserved().Live()
	plan := p.Lookup.AsItStands()
	if one := plan.Copy(cluster); one != nil && one.SilentSince().IsZero() {
		health := plan.Health(one)
		c.Applied, c.Finished = one.State == Applied || one.State == Finished, one.State == Finished
		c.Healthy, c.Unhealthy = health == status.Healthy, health == status.Unhealthy
	}
	return c
}

// Obstacle implements failover.Lookup.
func (p *placer) Obstacle(from string, staying []api.TargetCluster, bars func(string) string) string {
	request := p.request(staying, func(cluster string) string {
		if cluster == from {
			return "it is to leave this cluster"
		}
		return bars(cluster)
	})
	request.Steady = true
	// The room that was reserved for this very move is no longer free.
	if _, reserved := p.reserved(request); reserved {
		return ""
	}
	result := place.Place(request, p.Clusters, false)
	grows := func(t api.TargetCluster) bool {
		i := slices.IndexFunc(staying, func(old api.TargetCluster) bool { return old.Name == t.Name })
		return i < 0 && !p.Fleet.IsSilent(t.Name) || i >= 0 && t.Replicas > staying[i].Replicas
	}
	var obstacle string
	switch {
	case !result.Scheduled:
		obstacle = result.Message
	case result.Forced:
		obstacle = "the other clusters that fit are cordoned or do not answer"
	case !slices.ContainsFunc(result.Targets, grows):
		obstacle = "no other cluster fits and answers"
	default:
		obstacle = p.crowding(staying, result.Targets)
	}
	p.NeedsRoom = p.NeedsRoom || obstacle != ""
	return obstacle
}

// crowding names a cluster that is known to lack the room for what a move would add there. A policy that does not
// divide by room is placed all the same, but nothing is gained by moving pods to where they cannot start.
func (p *placer) crowding(before, after []api.TargetCluster) string {
	for _, t := range after {
		added := t.Replicas
		if i := slices.IndexFunc(before, func(old api.TargetCluster) bool { return old.Name == t.Name }); i >= 0 {
			added -= before[i].Replicas
		} else if p.Draft.Spec.Components != nil {
			added = 1
		}
		if added <= 0 {
			continue
		}
		if room := p.room(t.Name); room.Known && room.Replicas < added {
			return t.Name + " has no room for it"
		}
	}
	return ""
}

// Anchor implements failover.Lookup.
func (p *placer) Anchor() string {
	spec := gjson.GetBytes(p.Lookup.Body(), "spec")
	claims := func(path string) bool { return len(spec.Get(path+"volumes.#.persistentVolumeClaim").Array()) > 0 }
	switch kind := p.Template.Key().Kind; {
	case kind == api.Job:
		return "a Job that moves starts again"
	case kind == volumeClaim, kind.Kind == "PersistentVolume" && kind.Group == "":
		return "its data does not move with it"
	case spec.Get("volumeClaimTemplates.#").Int() > 0, claims(""), claims("template.spec."),
		claims("jobTemplate.spec.template.spec."):
		return "the data in its volume claims does not move with it"
	}
	// The others would keep the autoscaler's number, and pass for healthy.
	for _, t := range api.ParseTargets(p.Draft.Spec.Clusters) {
		if place.Divides(p.Rules) && !p.Fleet.IsEvicting(t.Name) && p.Copies[t.Name].GetObserved().GetAutoscaled() {
			return "an autoscaler decides its replicas in " + t.Name + ", so they would not rise first"
		}
	}
	return ""
}

// HasWorkloads implements failover.Lookup.
func (p *placer) HasWorkloads(cluster string) bool { return p.Lookup.HasWorkloads(cluster) }

// isFrozen reports whether a workload's copy is being evicted. It is left as it is, since it has no share to render,
// and an edit would restart the pods that keep it available. Any other copy is kept up to date until it goes.
func (p *planner) isFrozen(cluster string) bool {
	d := p.desired[cluster]
	return d != nil && d.Evicting && d.RequiredBy == nil && p.Bindings.Desired.HasPods()
}

// evictionNote says how a copy stands that its member is to lose; nil if no eviction and no drain concerns it.
func (p *planner) evictionNote(c *Copy, m Member) *failover.Note {
	if p.Placement != nil {
		if note, ok := p.Placement.Notes[c.Cluster]; ok {
			return &note
		}
	}
	if !p.Fleet.IsDraining(m.Cluster.Name) {
		return nil
	}
	note := failover.Note{Phase: failover.Staying}
	switch {
	case c.State == Held, c.Destination == nil && !c.SilentSince().IsZero():
		note = failover.Note{Phase: failover.Stuck, Reason: c.Reason}
	case c.Destination == nil && c.State != Kept, c.undecided:
		note = failover.Note{Phase: failover.Moving, Reason: c.Reason}
	case c.Destination == nil:
		note.Reason = c.Reason
	case c.Destination.RequiredBy != nil:
		note.Reason = "a workload there needs it"
	case !c.Destination.Placed:
		note.Reason = "every member gets it"
	default:
		note = failover.Note{
			Phase:  failover.Stuck,
			Reason: "Swell does not place it: it has no policy or another scheduler, or its binding lags behind it",
		}
	}
	return &note
}

// predecessor names a member that must lose its copy before another gets more, as purgeMode Directly asks; "" if none.
func (p *planner) predecessor(c *Copy) string {
	if c.Observed.Live() && (c.Observed.Replicas == nil || c.Observed.GetReplicas() >= c.Destination.Replicas) {
		return ""
	}
	for _, e := range p.Bindings.Desired.Evictions() {
		i := slices.IndexFunc(p.Members, func(m Member) bool { return m.Cluster.Name == e.FromCluster })
		if e.PurgeMode != api.PurgeDirectly || i < 0 {
			continue
		}
		if !p.Members[i].State.Listed() || p.Copies[e.FromCluster].GetObserved().Live() {
			return e.FromCluster
		}
	}
	return ""
}

// isReplaced reports whether a copy has left a member by an eviction, and runs elsewhere in its place. For a dependency
// that holds if it does for the workloads that need it.
func (p *planner) isReplaced(c *Copy) bool {
	current := p.Bindings.Current
	if current == nil || p.Template.Presence != Present {
		return false
	}
	replaced := func(b *api.Binding) bool { return slices.Contains(b.List(api.ReplacedAnnotation), c.Cluster) }
	if replaced(current) {
		return true
	}
	requirers := p.Lookup.Requirers()
	return current.Spec.Placement == nil && len(requirers) > 0 &&
		!slices.ContainsFunc(requirers, func(b *api.Binding) bool { return !replaced(b) })
}
