package core

import (
	"maps"
	"reflect"
	"slices"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// These keep the indexes by which a change of a Cluster finds the templates that it can affect.

// clusterChanged marks what a cluster's change can affect.
// The fleet stood as in standing until then.
func (a *applier) clusterChanged(name string, was, now delivery.Member, standing *failover.Fleet) {
	a.noteCluster(name, now)
	if now.Cluster == nil {
		a.forgetMember(name)
	}
	if !a.Delivers() {
		return
	}
	a.dirty(clusterKey(name))
	a.standingChanged(standing)
	a.sweepUnfinished()
	if was.Purging || now.Purging {
		a.sweepMember(name)
	}
	if before, after := joined(was), joined(now); before != nil || after != nil {
		a.memberChanged(name, before, after)
	}
}

// standingChanged marks the evictions that the silence of other members now holds back for longer, or for less long.
func (a *applier) standingChanged(before *failover.Fleet) {
	if before.Pace == failover.Paused && a.Standing().Pace != failover.Paused {
		a.Index.Cursor().PauseEnded = a.Index.Cursor().GetTime()
	}
	for _, name := range a.Standing().Differing(before) {
		a.dirty(clusterKey(name))
		a.sweep(index.PlacedOn(name))
	}
}

// listed takes in that the list of a kind is complete.
func (a *applier) listed(kind object.Kind) {
	switch kind {
	case api.Cluster:
		// Timers that this puts off go off early, and are set again.
		a.Index.Cursor().ClustersListed = a.Index.Cursor().GetTime()
	case api.ClusterTaintPolicy:
		a.sweep(index.Objects(api.Cluster, ""))
	}
}

// memberChanged marks the templates that may be placed or rendered otherwise. Nil stands for no member.
func (a *applier) memberChanged(name string, before, after *api.Member) {
	same := before != nil && after != nil &&
		maps.Equal(before.Labels, after.Labels) && reflect.DeepEqual(before.Spec, after.Spec)
	kinds := a.servedDifferently(before, after)
	if same && !reflect.DeepEqual(before.Ready(), after.Ready()) {
		a.sweep(index.PlacedOn(name)) // Evictions wait for a member that has just come back.
	}
	if !same {
		a.sweep(index.NeedingRoom())
	}
	if same && kinds == nil {
		return
	}
	// Other override rules may aim at it now, or its copies have waited to hear what it serves.
	if !same || len(before.Status.APIEnablements) == 0 {
		a.sweepMember(name)
	}
	hasVersions := func(kind object.Kind) bool { return len(a.Resource(kind).GetVersions()) > 1 }
	if same && slices.ContainsFunc(kinds, hasVersions) {
		a.sweep(index.PlacedOn(name)) // Its copies may be due in another version, also where a workload needs them.
	}
	for _, group := range a.Index.Placements() {
		switch p := a.placement(a.sharedBinding(group.Sample)); {
		case after == nil:
			if place.Affects(p, nil, before) {
				a.sweep(group.All)
			}
		case place.Affects(p, before, after):
			a.sweep(group.All)
		case kinds != nil && place.Affects(p, nil, after):
			for _, kind := range kinds {
				a.sweep(group.Of(kind))
			}
		}
	}
}

// servedDifferently returns the hub's kinds that a member has begun or ceased to serve, or gets in another version.
func (c *Core) servedDifferently(before, after *api.Member) (kinds []object.Kind) {
	if before == nil || after == nil {
		return nil
	}
	for _, r := range c.catalog.GetResources() {
		if delivery.VersionFor(before, r) != delivery.VersionFor(after, r) {
			kinds = append(kinds, r.Kind())
		}
	}
	return kinds
}

// sweepMember marks all that is in a cluster, belongs there or is leaving it.
func (a *applier) sweepMember(name string) {
	a.sweep(index.PlacedOn(name), index.CopiedTo(name), index.Leaving(name), index.Objects(api.Namespace, ""))
}

// indexPlacement files a binding by its clusters and by its placement. Nil stands for absent.
func (a *applier) indexPlacement(before, after *api.Binding) {
	a.indexNeighbours(before, after)
	a.indexStaged(before, after)
	owned := func(b *api.Binding) *api.Binding {
		if b == nil || !a.Partition.Owns(b.Template()) {
			return nil
		}
		return b
	}
	before, after = owned(before), owned(after)
	a.Index.SetLeaving(before, false)
	a.Index.SetLeaving(after, true)
	kept := before != nil && after != nil && before.Template() == after.Template()
	old, now := before.Destinations(), after.Destinations()
	for cluster := range old {
		if !kept || now[cluster] == nil {
			a.setPlaced(before, cluster, false)
		}
	}
	for cluster := range now {
		if !kept || old[cluster] == nil {
			a.setPlaced(after, cluster, true)
		}
	}
	if kept && slices.Equal(before.Spec.Placement, after.Spec.Placement) {
		return
	}
	if before != nil {
		a.Index.SetPlacement(before, false)
	}
	if after != nil {
		a.Index.SetPlacement(after, true)
	}
}

func (a *applier) setPlaced(b *api.Binding, cluster string, placed bool) {
	a.Index.SetPlaced(b, cluster, placed)
	key := b.Template()
	c := a.Index.Copy(key, cluster)
	if r := a.Resource(key.Kind); c == nil && !placed && r != nil && a.Index.Member(cluster).ListedInPart() {
		c = &fleet.Copy{Ref: r.GetRef().At(key.Namespace, key.Name)}
	}
	if c == nil {
		return
	}
	delivery.ForgetObstacles(c)
	if placed {
		delivery.ForgetCause(c, b)
	} else if a.watched {
		delivery.NoteUnplaced(c, a.Index.Member(cluster))
	}
	a.Index.SetCopy(key, cluster, c)
}

// switchDelivery builds or drops the indexes that only delivery reads.
func (a *applier) switchDelivery(on bool) {
	for _, scope := range api.Scopes {
		for _, key := range a.keysOf(index.Objects(scope.Binding, "")) {
			if on {
				a.indexPlacement(nil, a.sharedBinding(key))
			} else {
				a.indexPlacement(a.sharedBinding(key), nil)
			}
		}
		for _, key := range a.keysOf(index.Objects(scope.Override, "")) {
			a.aim(a.Override(key), on)
		}
	}
	for _, name := range a.Index.Members() {
		a.forgetMember(name)
	}
	a.forgetCapacity()
}

// keysOf is for a walk that writes, which it may not while it scans.
func (c *Core) keysOf(r index.Range) (keys []object.Key) {
	for key := range c.Index.Walk(r, "") {
		keys = append(keys, key)
	}
	return keys
}
