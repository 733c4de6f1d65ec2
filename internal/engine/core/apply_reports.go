package core

import (
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// These record what couriers log. Package delivery has the rules, and they do the reading and writing.

// invalidateMembers forgets all resyncs and brakes at a new baseline,
// since an index that is built from that baseline will not have read them.
// A routine baseline puts that off for a member that gets work, until its next resync begins.
func (a *applier) invalidateMembers(routine bool) {
	a.Index.ForgetTerminating()
	a.Index.Cursor().PauseEnded = 0
	a.forgetCapacity()
	cursor := a.Index.Cursor()
	cursor.RoutineBaseline = 0
	if routine {
		// Placements then wait for the capacities.
		cursor.RoutineBaseline, cursor.ClustersListed = cursor.GetTime(), cursor.GetTime()
	}
	for _, name := range a.Index.Members() {
		if m := a.Index.Member(name); routine && m.GetPhase() == fleet.Member_PHASE_KNOWN && !m.OlderCourier() {
			m = proto.CloneOf(m)
			m.BeforeBaseline = true
			a.setMember(name, m)
			continue
		}
		a.setMember(name, &fleet.Member{})
		a.forgetHolds(name)
	}
}

// forgetMember drops all that a cluster has reported.
func (a *applier) forgetMember(name string) {
	a.setMember(name, nil)
	a.Ledger().Forget(name)
	a.forgetHolds(name)
	for _, key := range a.keysOf(index.CopiedTo(name)) {
		a.Index.SetCopy(key, name, nil)
		a.dirty(key)
	}
}

func (a *applier) resync(e event.Entry) {
	name := e.GetResync().GetCluster()
	a.Index.Remember(clusterKey(name), a.Position())
	was := a.Index.Member(name)
	now := delivery.Resynced(was, e)
	if !a.Delivers() || now == nil {
		return
	}
	before := a.Standing()
	a.setMember(name, now)
	a.standingChanged(before)
	a.sweepUnfinished()
	if now.GetBrake() == nil || was.GetBeforeBaseline() {
		a.forgetHolds(name)
	}
	if delivery.StatusIsBehind(now.GetBrake()) || now.GetBrake().GetInherited() > 0 {
		a.dirty(clusterKey(name))
	}
	switch now.Rebuilt().GetPhase() {
	case fleet.Member_PHASE_KNOWN:
		a.keepEpoch(name, now)
		a.sweepMember(name)
		a.sweep(index.NeedingRoom())
	case fleet.Member_PHASE_AWAY, fleet.Member_PHASE_UNKNOWN:
		if was.GetPhase() != now.GetPhase() || was.GetSilentSince() != now.GetSilentSince() {
			a.sweepMember(name) // The status of all that it runs is now unknown.
		}
	default:
	}
}

// keepEpoch drops what a member reported before the resync that has just ended.
func (a *applier) keepEpoch(cluster string, m *fleet.Member) {
	for _, key := range a.keysOf(index.CopiedTo(cluster)) {
		was := a.Index.Copy(key, cluster)
		now := proto.CloneOf(was)
		delivery.KeepEpoch(now, m)
		if !proto.Equal(was, now) {
			a.Index.SetCopy(key, cluster, now)
			a.dirty(key)
		}
	}
}

func (a *applier) report(r *event.Report, at time.Time) {
	key, cluster := r.GetRef().Key(), r.GetCluster()
	m := a.Index.Member(cluster)
	if r.GetEpoch() == 0 || r.GetEpoch() != m.GetEpoch() || !a.Partition.Owns(key) {
		return
	}
	c := a.copyOrNew(r.GetRef(), cluster)
	repeated := m.GetRenewing() && r.GetWorkResult() == nil && proto.Equal(r.GetObserved(), c.GetObserved())
	if r.GetObserved() != nil {
		digest := c.GetObserved().GetDigest()
		a.Changed = delivery.Observe(c, r, a.Index.Has(key))
		if r.GetObserved().GetGone() && a.Index.Has(key) && a.Index.Placed(key, cluster) {
			delivery.NoteLost(c, digest, r.GetEpoch())
		}
	}
	if r.GetWorkResult() != nil {
		a.Changed = delivery.Conclude(c, r, at)
	}
	if result := r.GetWorkResult(); result.GetResult() == event.WorkResult_RESULT_DONE && result.GetDigest() != "" {
		if exists := a.Index.Has(key); !exists || !a.Index.Placed(key, cluster) {
			delivery.NoteLateArrival(c, m, exists)
		}
	}
	a.Index.SetCopy(key, cluster, c)
	// What is no news stays out of the object's history.
	if a.Changed {
		a.Index.Remember(index.CopyKey(key, cluster), a.Position())
	}
	// The end of a resync marks all of its copies.
	if m.GetPhase() == fleet.Member_PHASE_KNOWN && !repeated {
		a.dirty(key)
		a.touchRollouts(key)
	}
}

func (a *applier) copyOrNew(ref *object.Ref, cluster string) *fleet.Copy {
	if c := a.Index.Copy(ref.Key(), cluster); c != nil {
		return c
	}
	return &fleet.Copy{Ref: ref}
}

// templateDeleted notes a deletion on the template's copies, and drops what is known of it where it has none.
func (a *applier) templateDeleted(template *object.Meta) {
	key := template.Key()
	for cluster, c := range maps.Collect(a.Index.Copies(key)) {
		switch {
		case !c.GetObserved().Live():
			// A held removal has still to be withdrawn, and a copy that could not be listed may yet be found.
			kept := &fleet.Copy{Ref: c.GetRef(), Removal: c.GetRemoval(), WatchedCause: c.GetWatchedCause()}
			a.Index.SetCopy(key, cluster, kept)
		case a.watched:
			delivery.NoteDeleted(c, a.Index.Member(cluster), template)
			a.Index.SetCopy(key, cluster, c)
		}
	}
}

// namespaceChanged notes whether a namespace is being deleted. It reads changes that belong to another partition, and
// so cannot tell a lost one. That is safe: the note only lets deleted bindings go sooner, and the copies are then held.
func (a *applier) namespaceChanged(ch *event.Change) {
	name, terminating := ch.GetMeta().Key().Name, ch.GetMeta().GetDeleting() && !ch.GetDeleted()
	if !a.Delivers() || a.Partition.Layout.Shard(name) != a.Partition.Shard {
		return
	}
	if changed := a.Index.SetTerminating(name, terminating); changed && terminating {
		for _, kind := range a.Index.Kinds() {
			a.sweep(index.BoundIn(kind, name))
		}
	}
}

// tick sets the core's time.
func (a *applier) tick(now time.Time) {
	a.Index.Cursor().Tick = now.UnixNano()
	for _, name := range a.Index.Members() {
		if next := delivery.Ticked(a.Index.Member(name), now); next != nil {
			a.setMember(name, next)
			a.dirty(clusterKey(name))
		}
	}
	for _, key := range a.Index.TakeTimers(now) {
		a.dirty(key)
	}
}
