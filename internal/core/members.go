package core

import (
	"maps"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/place"
	"github.com/swell-io/swell/internal/status"
)

// Delivers reports whether Swell places templates and delivers them.
func (c *Core) Delivers() bool { return c.catalog.GetSettings().GetDeliver() }

// Members returns, in order of name, the clusters that have joined and are not leaving. It must not be changed.
func (c *Core) Members() []*api.Member {
	if c.members == nil {
		c.members = []*api.Member{}
		for r := range c.Index.Records(api.Cluster) {
			if m := c.member(r.GetMeta().Key()); m != nil {
				c.members = append(c.members, m)
			}
		}
	}
	return c.members
}

// member returns nil for a cluster that is absent or leaving. Its schema rules out one that cannot be read.
func (c *Core) member(key object.Key) *api.Member {
	m, err := api.ParseMember(c.Index.Body(key))
	if err != nil || m.DeletionTimestamp != nil {
		return nil
	}
	return m
}

// clusterChanged marks what a cluster's change can affect. Nil stands for no member.
func (a *applier) clusterChanged(name string, before, after *api.Member) {
	a.members = nil
	if after == nil {
		a.Index.SetMember(name, nil)
		a.forgetCopies(name, 0)
	}
	if !a.Delivers() || before == nil && after == nil {
		return
	}
	same := before != nil && after != nil && maps.Equal(before.Labels, after.Labels) && reflect.DeepEqual(before.Spec, after.Spec)
	kinds := a.servedDifferently(before, after)
	if same && kinds == nil {
		return
	}
	// Other override rules may aim at it now, or its copies have waited to hear what it serves.
	if !same || len(before.Status.APIEnablements) == 0 {
		a.sweepMember(name)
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

// servedDifferently returns the hub's kinds that a member has begun or ceased to serve.
func (c *Core) servedDifferently(before, after *api.Member) (kinds []object.Kind) {
	if before == nil || after == nil {
		return nil
	}
	for _, r := range c.catalog.GetResources() {
		if gvk := r.GetRef().GVK(); before.Serves(gvk) != after.Serves(gvk) {
			kinds = append(kinds, r.Kind())
		}
	}
	return kinds
}

// sweepMember marks all that is in a cluster or belongs there.
func (a *applier) sweepMember(name string) {
	a.sweep(index.PlacedOn(name), index.CopiedTo(name), index.Objects(api.Namespace, ""))
}

// refile brings up to date the indexes by which a cluster's change finds a binding. Nil stands for absent.
func (a *applier) refile(before, after *api.Binding) {
	owned := func(b *api.Binding) *api.Binding {
		if b == nil || !a.Partition.Owns(b.Template()) {
			return nil
		}
		return b
	}
	before, after = owned(before), owned(after)
	kept := before != nil && after != nil && before.Template() == after.Template()
	old, now := before.Destinations(), after.Destinations()
	for cluster := range old {
		if !kept || now[cluster] == nil {
			a.Index.SetPlaced(before, cluster, false)
		}
	}
	for cluster := range now {
		if !kept || old[cluster] == nil {
			a.Index.SetPlaced(after, cluster, true)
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

// switchDelivery builds or drops the indexes that only delivery reads.
func (a *applier) switchDelivery(on bool) {
	for _, scope := range api.Scopes {
		for _, key := range a.keysOf(index.Objects(scope.Binding, "")) {
			if on {
				a.refile(nil, a.sharedBinding(key))
			} else {
				a.refile(a.sharedBinding(key), nil)
			}
		}
		for _, key := range a.keysOf(index.Objects(scope.Override, "")) {
			a.aim(a.Override(key), on)
		}
	}
	for _, name := range a.Index.Members() {
		a.Index.SetMember(name, nil)
		a.forgetCopies(name, 0)
	}
}

// keysOf is for a walk that writes, which it may not while it scans.
func (c *Core) keysOf(r index.Range) (keys []object.Key) {
	for key := range c.Index.Walk(r, "") {
		keys = append(keys, key)
	}
	return keys
}

// doubtMembers voids all surveys at a new baseline, since an index that is built from it will not have read them.
func (a *applier) doubtMembers() {
	for _, name := range a.Index.Members() {
		a.Index.SetMember(name, &index.Member{})
	}
}

func (a *applier) survey(s *event.Survey) {
	name := s.GetCluster()
	a.Index.Remember(object.Key{Kind: api.Cluster, Name: name}, a.Position())
	switch was := a.Index.Member(name); {
	case !a.Delivers():
	case s.GetType() == event.Survey_TYPE_BEGIN:
		a.Index.SetMember(name, &index.Member{Phase: index.Member_PHASE_SURVEYING, Epoch: a.Position()})
	case s.GetType() == event.Survey_TYPE_END && was.GetPhase() == index.Member_PHASE_SURVEYING && was.GetEpoch() == s.GetEpoch():
		a.Index.SetMember(name, &index.Member{Phase: index.Member_PHASE_KNOWN, Epoch: s.GetEpoch(), Error: s.GetError()})
		a.forgetCopies(name, s.GetEpoch())
		a.sweepMember(name)
	case s.GetType() == event.Survey_TYPE_UNREACHABLE && was.Told():
		a.Index.SetMember(name, &index.Member{Phase: index.Member_PHASE_AWAY, Error: s.GetError()})
	case s.GetType() == event.Survey_TYPE_UNREACHABLE:
		a.Index.SetMember(name, &index.Member{Phase: index.Member_PHASE_UNKNOWN, Error: s.GetError()})
		if was.GetPhase() != index.Member_PHASE_UNKNOWN {
			a.sweepMember(name) // Their status has waited for the survey.
		}
	}
}

// forgetCopies drops what a cluster said in any epoch but one.
func (a *applier) forgetCopies(cluster string, epoch uint64) {
	for _, key := range a.keysOf(index.CopiedTo(cluster)) {
		c := a.Index.Copy(key, cluster)
		oldHolding, oldReceipt := c.GetHolding() != nil && c.GetHoldingEpoch() != epoch, c.GetReceipt() != nil && c.GetReceiptEpoch() != epoch
		if oldHolding {
			c.Holding, c.HoldingEpoch = nil, 0
		}
		if oldReceipt {
			c.Receipt, c.ReceiptEpoch = nil, 0
		}
		if oldHolding || oldReceipt {
			a.Index.SetCopy(key, cluster, c)
			a.dirty(key)
		}
	}
}

// report counts a change of the copy's status alone as no news, so that it stays out of the object's history.
func (a *applier) report(r *event.Report) {
	key, cluster, epoch := r.GetRef().Key(), r.GetCluster(), r.GetEpoch()
	m := a.Index.Member(cluster)
	if epoch == 0 || epoch != m.GetEpoch() || !a.Partition.Owns(key) {
		return
	}
	c := a.Index.Copy(key, cluster)
	if c == nil {
		c = &index.Copy{}
	}
	c.Ref = r.GetRef()
	if h := r.GetHolding(); h != nil {
		// A deletion that a courier infers comes without the last status.
		if last := c.GetHolding(); h.GetGone() && h.GetStatus() == nil && h.GetUid() == last.GetUid() {
			h = proto.CloneOf(last)
			h.Gone = true
		}
		a.Changed = !h.SameState(c.GetHolding())
		c.Holding, c.HoldingEpoch = h, epoch
		// Only a finished Job is remembered beyond its end, until its binding says so.
		if h.GetGone() && (!status.Finished(key.Kind, h.GetStatus()) || !a.Index.Has(key)) {
			c.Holding, c.HoldingEpoch = nil, 0
		}
	}
	switch receipt, last := r.GetReceipt(), c.GetReceipt(); {
	case receipt == nil, receipt.GetResult() == event.Receipt_RESULT_STALE:
	case receipt.GetResult() == event.Receipt_RESULT_DONE:
		a.Changed, c.Receipt, c.ReceiptEpoch = true, nil, 0
	default:
		a.Changed = receipt.GetResult() != last.GetResult() || receipt.GetMessage() != last.GetMessage() || receipt.GetDigest() != last.GetDigest()
		c.Receipt, c.ReceiptEpoch = receipt, epoch
	}
	a.Index.SetCopy(key, cluster, c)
	if a.Changed {
		a.Index.Remember(index.CopyKey(key, cluster), a.Position())
	}
	// The survey's end marks them all.
	if m.GetPhase() == index.Member_PHASE_KNOWN {
		a.dirty(key)
	}
}

// buryCopies drops what is remembered of a deleted template in the clusters that hold no copy of it.
func (a *applier) buryCopies(key object.Key) {
	for cluster, c := range maps.Collect(a.Index.Copies(key)) {
		if !c.GetHolding().Live() {
			a.Index.SetCopy(key, cluster, nil)
		}
	}
}
