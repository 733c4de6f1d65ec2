package core

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// brake runs a member's brake, in every partition alike. Only a template's own partition records what that means
// for it.
func (a *applier) brake(e *event.BrakeEvent, at time.Time) {
	cluster, was := e.GetCluster(), a.Index.Member(e.GetCluster())
	if was.GetBrake() == nil {
		return
	}
	m := proto.CloneOf(was)
	switch b := m.GetBrake(); e.GetType() {
	case event.BrakeEvent_TYPE_REQUEST:
		a.requestRemoval(b, e, at)
	case event.BrakeEvent_TYPE_WITHDRAWAL:
		a.endHold(b, cluster, e.GetRef().Key())
		a.answer(e.GetRef(), cluster, nil)
	case event.BrakeEvent_TYPE_APPROVAL:
		a.Index.Remember(clusterKey(cluster), a.Position())
		a.approve(b, cluster, e.GetApproval())
	case event.BrakeEvent_TYPE_SHOWN:
		b.Shown, b.ShownRevision = e.GetHeld(), e.GetRevision()
	case event.BrakeEvent_TYPE_UNSPECIFIED:
	}
	a.setMember(cluster, m)
	if b := m.GetBrake(); b.Waiting() > 0 || delivery.StatusIsBehind(b) || delivery.StatusIsBehind(was.GetBrake()) {
		a.dirty(clusterKey(cluster))
	}
}

func (a *applier) requestRemoval(b *fleet.Brake, e *event.BrakeEvent, at time.Time) {
	cluster, key := e.GetCluster(), e.GetRef().Key()
	early, approved := delivery.EarlyApproval(b, key)
	hold := a.Index.Hold(cluster, key)
	if hold == event.Hold_HOLD_UNSPECIFIED {
		hold = delivery.RequestRemoval(b, e, at)
		a.Index.SetHold(cluster, key, hold)
	}
	a.answer(e.GetRef(), cluster, &fleet.Removal{
		Brake: b.GetId(), Uid: e.GetUid(), Hold: hold, Decision: e.GetDecision(), Time: at.UnixNano(),
		Deleted: e.GetRequest().GetDeleted(),
	})
	if approved {
		a.allow(b, cluster, key, early)
	}
	if crd := e.GetRequest().GetCrd(); crd != nil && hold != event.Hold_HOLD_UNSPECIFIED {
		a.dirty(crd.Key())
	}
}

func (a *applier) endHold(b *fleet.Brake, cluster string, key object.Key) {
	if hold := a.Index.Hold(cluster, key); hold != event.Hold_HOLD_UNSPECIFIED {
		a.Index.SetHold(cluster, key, event.Hold_HOLD_UNSPECIFIED)
		delivery.EndHold(b, hold)
	}
}

// approve covers only what is held now, so that no approval lies in wait for a later mistake.
func (a *applier) approve(b *fleet.Brake, cluster, mark string) {
	approval, err := api.ParseApproval(mark)
	if err != nil || mark == b.GetApproval() {
		return
	}
	before := proto.CloneOf(b)
	b.Approval = mark
	for _, key := range a.keysOf(index.HeldIn(cluster)) {
		if approval.Covers(key, b.Protects(key.Kind)) {
			a.allow(b, cluster, key, approval)
		}
	}
	delivery.Approved(b, before, approval)
}

func (a *applier) allow(b *fleet.Brake, cluster string, key object.Key, approval api.Approval) {
	a.endHold(b, cluster, key)
	if c := a.Index.Copy(key, cluster); c.GetRemoval() != nil {
		c.Removal.Hold, c.Removal.Approved, c.Removal.Keep = event.Hold_HOLD_UNSPECIFIED, true, approval.Keep
		a.answer(c.GetRef(), cluster, c.GetRemoval())
	}
}

// answer records what the brake says of a copy's removal; nil for nothing.
func (a *applier) answer(ref *object.Ref, cluster string, removal *fleet.Removal) {
	key := ref.Key()
	if !a.Partition.Owns(key) {
		return
	}
	c := a.copyOrNew(ref, cluster)
	delivery.Answer(c, removal)
	a.Index.SetCopy(key, cluster, c)
	a.Index.Remember(index.CopyKey(key, cluster), a.Position())
	a.Changed = true
	a.dirty(key)
}

// forgetHolds empties the list of a cluster's held removals.
func (a *applier) forgetHolds(cluster string) {
	for _, key := range a.keysOf(index.HeldIn(cluster)) {
		a.Index.SetHold(cluster, key, event.Hold_HOLD_UNSPECIFIED)
	}
}

// scannedHolds is how many held removals are read to choose those that a Cluster's status lists.
const scannedHolds = 20_000

// showHeld returns the work that brings a Cluster's status up to date with its brake; nil if it is.
// Those of protected kinds come first.
func (c *Core) showHeld(cluster string, b *fleet.Brake) *event.Work {
	if !delivery.StatusIsBehind(b) {
		return nil
	}
	var protected, others []*event.HeldRemoval
	for key := range c.Index.Walk(index.HeldIn(cluster), "") {
		r := &event.HeldRemoval{Ref: refTo(key), Hold: c.Index.Hold(cluster, key)}
		if b.Protects(key.Kind) {
			protected = append(protected, r)
		} else {
			others = append(others, r)
		}
		if len(protected)+len(others) == scannedHolds {
			break
		}
	}
	all := slices.Concat(protected, others)
	return &event.Work{Verb: event.Work_VERB_SHOW_HELD, Cluster: cluster, Held: &event.HeldRemovals{
		Count: b.Waiting(), BrakeOn: b.On(), Revision: b.GetRevision(), Partial: b.GetInherited() > 0,
		Removals: all[:min(len(all), api.MaxHeldRemovals)],
	}}
}
