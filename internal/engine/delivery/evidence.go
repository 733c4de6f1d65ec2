package delivery

import (
	"cmp"
	"slices"

	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// That the hub does not want a copy is no reason to delete it, since a hub that was restored from a backup has
// forgotten all that came later. A deletion needs evidence of the change that ended the copy's place:
//
//	Where       Evidence                                                 It lasts until
//	the hub     a deleted binding, which its finalizer keeps             the copies are gone or held
//	the hub     the member's name in the binding's LeavingAnnotation     the copy is gone or held
//	the index   a WatchedCause, from a watch of the template or binding  the next baseline
//
// Without evidence the removal is held. A hold ends the evidence at the hub, so it comes back after any loss of
// Swell's own state. That also lets a deleted namespace go, which a binding's finalizer would keep Terminating.

// explained reports whether there is evidence of why a copy has lost its place.
func (p *planner) explained(c *Copy) bool {
	return watchedCause(c.Member, c.record) != nil || p.oldBindingOf(c) != nil || p.Template.Meta.GetDeleting() ||
		slices.Contains(p.Bindings.Current.Leaving(), c.Cluster)
}

// oldBindingOf returns the deleted binding of the very template that a copy was made from; nil if there is none.
func (p *planner) oldBindingOf(c *Copy) *api.Binding {
	for _, b := range p.Bindings.Old {
		if b.Spec.Resource.UID == c.Observed.GetTemplateUid() {
			return b
		}
	}
	return nil
}

// deletedItself reports whether there is evidence that the copy's own template was deleted.
// The courier has still to check that it did not go with its Namespace or its CRD.
func (p *planner) deletedItself(c *Copy) bool {
	uid := c.Observed.GetTemplateUid()
	watched := uid != "" && watchedCause(c.Member, c.record).GetDeletedUid() == uid
	return p.Template.Presence == Deleted && (watched || p.oldBindingOf(c) != nil)
}

// existedAt returns a time at which a copy's deleted template existed; zero if none is known.
func (p *planner) existedAt(c *Copy) int64 {
	if b := p.oldBindingOf(c); b != nil {
		return cmp.Or(watchedCause(c.Member, c.record).GetCreated(), b.Meta.GetCreated())
	}
	return watchedCause(c.Member, c.record).GetCreated()
}

// leaving returns what the desired binding's LeavingAnnotation is to list.
func (p *planner) leaving(r *Result) []string {
	before := p.Bindings.Current.Leaving()
	left := func(name string) bool {
		return p.desired[name] == nil && (p.current[name] != nil || slices.Contains(before, name))
	}
	var all, unclean []string
	underWay := false
	for _, m := range p.Members {
		name := m.Cluster.Name
		if !left(name) || m.Purging || m.State.OlderCourier() {
			continue
		}
		record := p.Copies[name]
		needed := !m.State.Rebuilt().Listed() || record.GetObserved().Live() && !removalOf(m.State, record).Held()
		if needed {
			unclean = append(unclean, name)
			underWay = underWay || m.State.Rebuilt().GetPhase() == fleet.Member_PHASE_KNOWN && r.Copy(name).State != Kept
		}
		if needed || slices.Contains(before, name) {
			all = append(all, name)
		}
	}
	// Each write of the binding makes the removals that are under way stale, so names are dropped together.
	if underWay {
		return all
	}
	return unclean
}

// watchedCause returns nil unless the log has shown the copy lose its place since the last baseline.
func watchedCause(m *fleet.Member, record *fleet.Copy) *fleet.WatchedCause {
	if w := record.GetWatchedCause(); m.GetBrake() != nil && w.GetBrake() == m.GetBrake().GetId() {
		return w
	}
	return nil
}

// NoteUnplaced records that a watch has shown a copy's binding leave the member, or go.
// In a member that was listed in part, that is also kept for a copy which may be found before the next resync.
func NoteUnplaced(c *fleet.Copy, m *fleet.Member) {
	if m.GetRenewing() {
		return // A rebuilt index may not have the copy yet.
	}
	mayExist := m.Listed() && c.GetObserved().Live() || m.ListedInPart()
	if mayExist && m.GetBrake() != nil && watchedCause(m, c) == nil {
		c.WatchedCause = &fleet.WatchedCause{Brake: m.GetBrake().GetId()}
	}
}

// NoteDeleted records that a watch has shown the deletion of a copy's template.
//
// The copy may be of an earlier template of that name, whose deletion the brake has allowed. The brake is then asked
// again, since this deletion may be part of an accident, such as that of the whole namespace.
func NoteDeleted(c *fleet.Copy, m *fleet.Member, template *object.Meta) {
	allowed := !c.GetRemoval().Held() && !c.GetRemoval().GetApproved()
	if allowed && template.GetUid() != c.GetObserved().GetTemplateUid() {
		c.Removal = nil
	}
	NoteUnplaced(c, m)
	if w := watchedCause(m, c); w != nil && m.Listed() && !m.GetRenewing() {
		w.DeletedUid, w.Created = template.GetUid(), template.GetCreated()
	}
}

// NoteLateArrival is for a copy that a work has just applied where it no longer belongs, since that work was under way
// when it lost its place. A Namespace has no binding, so only its template's deletion can have caused that.
func NoteLateArrival(c *fleet.Copy, m *fleet.Member, templateExists bool) {
	NoteUnplaced(c, m)
	if c.GetRef().GroupKind() == api.Namespace && !templateExists {
		NoteDeleted(c, m, &object.Meta{Uid: c.GetObserved().GetTemplateUid()})
	}
}

// ForgetCause is for a copy that a binding places on its member again.
// The copy of an earlier template keeps its cause, since it may have to be replaced.
func ForgetCause(c *fleet.Copy, b *api.Binding) {
	if o := c.GetObserved(); !o.Live() || o.GetTemplateUid() == b.Spec.Resource.UID {
		c.WatchedCause = nil
	}
}

var volumeClaim = object.Kind{Kind: "PersistentVolumeClaim"}

// holdsData reports whether a copy's deletion would delete data: its own, or volume claims that go with it.
func (p *planner) holdsData(m *fleet.Member, o *event.ObservedCopy) bool {
	return m.GetBrake().Protects(p.kindOf(o)) || o.GetOwnsClaims() && m.GetBrake().Protects(volumeClaim)
}

// kindOf returns the kind that a copy has in its member.
func (p *planner) kindOf(o *event.ObservedCopy) object.Kind {
	if wrapped := o.GetWrapped(); wrapped != nil {
		return wrapped.GroupKind()
	}
	return p.Key.Kind
}

// request tells the brake what only this partition knows of a removal.
func (p *planner) request(c *Copy) *event.RemovalRequest {
	kind, t, current := p.kindOf(c.Observed), p.Template, p.Bindings.Current
	gone, finished := t.Presence == Deleted || t.Meta.GetDeleting(), status.Finished(kind, c.Observed.GetStatus())
	r := &event.RemovalRequest{
		Protected: p.holdsData(c.Member, c.Observed) && !c.work.GetOrphan(), Deleted: p.deletedItself(c),
		Intended: gone || current != nil && current.Spec.Placement == nil, CopyCreated: c.Observed.GetCreated(),
		// Only empty Namespaces are deleted, and a share of them could be more than all of a member's workloads.
		Uncounted: kind == api.Namespace || finished || c.replaced || gone && c.Observed.GetHook() ||
			c.Destination == nil && p.isReplaced(c),
	}
	if gone || c.replaced {
		r.TemplateCreated, r.Crd = p.existedAt(c), t.CRD
	}
	if gone && p.Key.Namespace != "" {
		r.Namespace = api.Namespaces.At("", p.Key.Namespace)
	}
	switch rerun := finished && c.replaced; {
	case t.Presence == Unserved, c.newerThanPurge, !p.explained(c) && !rerun:
		r.Hold = event.Hold_HOLD_UNEXPLAINED
	case r.GetProtected() && (!r.GetDeleted() || c.Observed.GetWrapped() != nil):
		// An envelope may have been deleted only to give way to the plain object.
		r.Hold = event.Hold_HOLD_PROTECTED
	case p.Key.Kind == event.CRDs.GroupKind() && p.Lookup.HasHeldObjects(c.Cluster):
		r.Hold = event.Hold_HOLD_CRD_IN_USE
	}
	return r
}
