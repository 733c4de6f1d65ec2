package core

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// An Effect is what one event did. Every key whose verdict it may have changed is in Keys or in
// one of Sweeps; a sweep may also hold keys of other partitions.
type Effect struct {
	// Changed is false for an event that told nothing new about its object.
	Changed bool
	Keys    []object.Key
	Sweeps  []index.Sweep
}

// Apply records the next event of the partition.
func (c *Core) Apply(e event.Entry) Effect {
	c.Index.Cursor().Position, c.Index.Cursor().Time = e.Position, e.Time.UnixNano()
	if !c.Partition.Reads(e.Event) {
		return Effect{}
	}
	a := applier{Core: c}
	switch body := e.GetBody().(type) {
	case *event.Event_Change:
		a.watched = !body.Change.GetListed()
		if key := e.Ref().Key(); key.Kind == api.Namespace && !a.Partition.Owns(key) {
			a.namespaceChanged(body.Change)
		} else {
			a.change(body.Change)
		}
	case *event.Event_Marker:
		a.marker(body.Marker)
	case *event.Event_Catalog:
		// An older bridge that notices a restore copies the flag, which it does not know.
		restored := a.catalog != nil && !proto.Equal(a.catalog.GetHistory(), body.Catalog.GetHistory())
		a.newCatalog(body.Catalog)
		if body.Catalog.GetBaseline() == 0 {
			a.invalidateMembers(body.Catalog.GetRoutine() && !restored)
		}
	case *event.Event_Outcome:
		a.outcome(body.Outcome)
	case *event.Event_Resync:
		a.resync(e)
	case *event.Event_Report:
		a.report(body.Report, e.Time)
	case *event.Event_Brake:
		a.brake(body.Brake, e.Time)
	case *event.Event_Tick:
		a.tick(e.Time)
	case *event.Event_Capacity:
		a.capacity(body.Capacity, e.Time)
	case *event.Event_Reservation:
		a.reservation(body.Reservation, e.Time)
	}
	return a.Effect
}

// Suppose records a change that no hub has seen, as the next event. It is for scratch indexes.
func (c *Core) Suppose(meta *object.Meta, body []byte, deleted bool) Effect {
	c.Index.Cursor().Position++
	c.supposed = true
	a := applier{Core: c, watched: true}
	a.record(c.Index.Record(meta.Key()), &event.Change{Meta: meta, Body: body, Deleted: deleted})
	return a.Effect
}

// An applier gathers the effect of one event.
type applier struct {
	*Core
	Effect
	// watched says that the event is a change which a watch has shown.
	watched bool
}

func (a *applier) dirty(key object.Key) {
	if a.Partition.Owns(key) {
		a.Keys = append(a.Keys, key)
	}
}

func (a *applier) sweep(ranges ...index.Range) {
	for _, r := range ranges {
		if a.Index.Count(r, 1) > 0 {
			a.Sweeps = append(a.Sweeps, index.Sweep{Range: r})
		}
	}
}

func (a *applier) change(ch *event.Change) {
	key := ch.GetMeta().Key()
	if !a.Resource(key.Kind).Watched() || ch.GetEpoch() != a.Index.Progress(key.Kind).GetEpoch() {
		return // The events of a bridge that has lost the kind are ignored.
	}
	progress := a.Index.EditProgress(key.Kind)
	if last := progress.GetCounts()[ch.GetShard()]; ch.GetNumber() != last+1 {
		markBroken(progress, fmt.Sprintf("event %d of shard %v follows event %d", ch.GetNumber(),
			event.Shard(ch.GetShard()), last))
	}
	if progress.Counts == nil {
		progress.Counts = map[int32]uint64{}
	}
	progress.Counts[ch.GetShard()] = ch.GetNumber()

	// A resumed watch repeats what came after its last logged position. A list is always right,
	// even with lower resourceVersions, as after a restore of the hub.
	before := a.Index.Record(key)
	order, err := resourceversion.CompareResourceVersion(ch.GetMeta().GetResourceVersion(),
		before.GetMeta().GetResourceVersion())
	if ch.GetListed() || err != nil || order >= 0 {
		a.record(before, ch)
	}
}

func markBroken(p *index.Progress, why string) {
	p.Phase, p.Error, p.Renewing = index.Progress_PHASE_BROKEN, "the log lacks events ("+why+")", false
}

func (a *applier) record(before *index.Record, ch *event.Change) {
	meta := ch.GetMeta()
	switch old := before.GetMeta(); {
	case ch.GetDeleted():
		if before != nil {
			a.replace(old, nil, nil)
		}
	case old.GetFingerprint() == meta.GetFingerprint() && old.GetRef().GetVersion() == meta.GetRef().GetVersion():
		if ch.GetListed() {
			a.relisted(before, ch)
		}
	default:
		after := &index.Record{Meta: meta, Epoch: ch.GetEpoch(), ChangedAt: a.Position()}
		if before != nil && old.GetUid() == meta.GetUid() && !ch.GetListed() {
			after.Touched, after.EditedAt = true, before.GetEditedAt()
			if old.GetDigest() != meta.GetDigest() {
				after.EditedAt = a.Position()
			}
		}
		carryOver(before, after, ch.GetListed())
		a.replace(old, after, ch.GetBody())
		if before != nil && ch.GetListed() {
			a.Index.DropAnswers(meta.Key()) // As in relisted.
		}
	}
}

// relisted records a listed object that has not changed, and drops the evidence of edits, which a list cannot give.
// So after a baseline an old index and one that was built from that baseline decide the same.
func (a *applier) relisted(r *index.Record, ch *event.Change) {
	key, moved := ch.GetMeta().Key(), r.GetMeta().GetResourceVersion() != ch.GetMeta().GetResourceVersion()
	r.Meta, r.Epoch, r.Watched, r.NeedsMoved = ch.GetMeta(), ch.GetEpoch(), false, false
	// Policies and bindings keep their place: policies are listed on every start, and that is no edit.
	if api.IsTemplate(key.Kind) {
		r.ChangedAt, r.EditedAt, r.Touched = a.Position(), 0, false
	}
	a.Index.Touch(r)
	if moved {
		a.policies.Remove(key)
		a.overrides.Remove(key)
		a.fresh.Remove(key)
	}
	if key.Kind == api.Cluster {
		a.noteCluster(key.Name, a.readCluster(r.GetMeta()))
	}
	if !api.IsTemplate(key.Kind) {
		return
	}
	if dropped := a.Index.DropAnswers(key); dropped || moved {
		a.dirty(key)
	}
}

func (a *applier) marker(m *event.Marker) {
	kind := m.GetRef().GroupKind()
	if !a.Resource(kind).Watched() || !m.Begins() && m.GetEpoch() != a.Index.Progress(kind).GetEpoch() {
		return
	}
	p := a.Index.EditProgress(kind)
	if shard := int32(a.Partition.ShardOf(kind)); m.Begins() {
		p.Epoch, p.Counts, p.Renewing = a.Position(), nil, false
	} else if sent, seen := m.GetCounts()[shard], p.GetCounts()[shard]; sent != seen && a.Partition.Keeps(kind) {
		markBroken(p, fmt.Sprintf("%d of %d arrived", seen, sent))
	}
	switch m.GetType() {
	case event.Marker_TYPE_LIST:
		p.Renewing = m.GetRenewal() && p.GetPhase() == index.Progress_PHASE_KNOWN
		if !p.GetRenewing() {
			p.Phase, p.Error = index.Progress_PHASE_LISTING, ""
		}
	case event.Marker_TYPE_UNKNOWN:
		p.Phase, p.Error = index.Progress_PHASE_REFUSED, m.GetError()
	case event.Marker_TYPE_RESUME:
		if p.GetPhase() != index.Progress_PHASE_KNOWN {
			markBroken(p, "a watch resumed without its list")
		}
	case event.Marker_TYPE_LISTED:
		if p.GetPhase() == index.Progress_PHASE_LISTING || p.GetRenewing() {
			p.Phase, p.Renewing = index.Progress_PHASE_KNOWN, false
			a.removeAllBut(kind, p.GetEpoch())
			a.wake(kind)
			a.listed(kind)
		}
	case event.Marker_TYPE_POSITION, event.Marker_TYPE_UNSPECIFIED:
	}
}

// removeAllBut removes the objects of a kind that were not seen in an epoch.
// That is how deletes during downtime are found.
func (a *applier) removeAllBut(kind object.Kind, epoch uint64) {
	var gone []object.Key
	for r := range a.Index.Records(kind) {
		if epoch == 0 || r.GetEpoch() != epoch {
			gone = append(gone, r.GetMeta().Key())
		}
	}
	for _, key := range gone {
		a.replace(a.Index.Record(key).GetMeta(), nil, nil)
	}
}

// wake marks what had to wait until a kind was known.
func (a *applier) wake(kind object.Kind) {
	for _, r := range []index.Range{index.Bound(kind), index.Copied(kind)} {
		for template := range a.Index.Walk(r, "") {
			if !a.Index.Has(template) {
				a.dirty(template)
			}
		}
	}
	a.referenceChanged(object.Key{Kind: kind})
}

func (a *applier) newCatalog(catalog *event.Catalog) {
	before, resources := a.catalog, a.resources
	if proto.Equal(before, catalog) {
		return
	}
	delivered := a.karmadaDelivers()
	a.Index.SetCatalog(catalog)
	a.adopt(catalog)
	if a.Delivers() != before.GetSettings().GetDeliver() {
		a.switchDelivery(a.Delivers())
		a.switchWildcards()
	}

	everything := !proto.Equal(before.GetSettings(), catalog.GetSettings()) ||
		!proto.Equal(before.GetTakeover(), catalog.GetTakeover()) || delivered != a.karmadaDelivers() ||
		!slices.Equal(before.GetFailedGroups(), catalog.GetFailedGroups())
	for _, r := range catalog.GetResources() {
		everything = everything || r.GetOwn() != resources[r.Kind()].GetOwn()
	}
	for _, kind := range a.Index.Kinds() {
		if resources[kind].Watched() && !a.Resource(kind).Watched() {
			// The objects are forgotten, not taken for deleted: Decide leaves such a kind alone.
			a.removeAllBut(kind, 0)
			proto.Reset(a.Index.EditProgress(kind))
		}
		if everything || !proto.Equal(resources[kind], a.Resource(kind)) {
			a.sweep(index.Objects(kind, ""))
			a.wake(kind)
		}
	}
}

func (a *applier) outcome(o *event.Outcome) {
	key := o.GetRef().Key()
	if !o.Routine() {
		a.Index.Remember(key, a.Position())
	}
	if o.GetResult() == event.Outcome_RESULT_FAILED {
		a.Index.SetFailure(key, o)
	} else if o.GetResult() == event.Outcome_RESULT_DONE {
		a.Index.SetFailure(key, nil)
	}
	if len(o.GetAnswers()) > 0 && a.Index.Has(key) {
		for _, answer := range o.GetAnswers() {
			if answer.GetOperation() == event.CheckWorks {
				a.worksChecked(key, answer)
			} else {
				a.Index.SetAnswer(key, answer)
			}
		}
		a.dirty(key)
		a.touchRollouts(key)
	}
}
