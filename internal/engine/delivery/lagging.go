package delivery

import (
	"reflect"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
)

// A template that is edited without a pause is always ahead of its binding, so no plan has work for it. But each plan
// says what work it would have once its binding is written. When a later plan finds that binding at the hub, that
// work is sent: one version of the template, with the placement, the dependencies and the overrides of its time.

// prepare notes the work of a copy that waits for its binding to be written.
func (p *planner) prepare(c *Copy) {
	if c.Member.GetPhase() != fleet.Member_PHASE_KNOWN || removalOf(c.Member, c.record) != nil {
		return
	}
	if p.Key.Kind == api.Job && p.fromEarlierTemplate(c) || p.predecessor(c) != "" {
		return // That copy has to go first.
	}
	c.prepared = p.applyWork(c, p.Bindings.Desired)
	c.prepared.Cluster, c.prepared.Epoch = c.Cluster, c.Member.GetEpoch()
	if c.Observed.Live() {
		c.prepared.SeenUid, c.prepared.SeenDigest = c.Observed.GetUid(), c.Observed.GetDigest()
		c.prepared.SeenWrapped = c.Observed.GetWrapped()
	}
}

// Prepared returns the copy as it is once its binding is written; nil unless it waits for just that.
func (c *Copy) Prepared() *Copy {
	if c == nil || c.prepared == nil {
		return nil
	}
	ready := *c
	ready.work, ready.Reason = c.prepared, "its binding was written, and its template has been edited since"
	return &ready
}

// Stores reports whether the binding at the hub is the one that an earlier plan wanted. Either plan may be nil.
func (r *Result) Stores(earlier *Result) bool {
	if r == nil || earlier == nil || r.in.Template.Meta.GetUid() != earlier.in.Template.Meta.GetUid() {
		return false
	}
	stored, wanted := r.in.Bindings.Current, earlier.in.Bindings.Desired
	if stored == nil || wanted == nil || !bind.Stamped(stored, earlier.in.Template.Meta) {
		return false
	}
	needs := func(b *api.Binding) string { return b.Metadata.Annotations[api.DependenciesAnnotation] }
	return needs(stored) == needs(wanted) && reflect.DeepEqual(stored.Destinations(), wanted.Destinations())
}

// StillAwaits reports whether a copy waits for its binding, as it did in an earlier plan, and has not changed in the
// member since. So the earlier plan's work takes it forward. Either copy may be nil.
func (c *Copy) StillAwaits(earlier *Copy) bool {
	if c == nil || earlier == nil || c.prepared == nil || earlier.prepared == nil {
		return false
	}
	return termsOf(c.prepared) == termsOf(earlier.prepared)
}

// workTerms are the parts of a work that do not come from the template's content.
type workTerms struct {
	epoch               uint64
	seenUID, seenDigest string
	overwrite, preserve bool
}

func termsOf(w *event.Work) workTerms {
	return workTerms{w.GetEpoch(), w.GetSeenUid(), w.GetSeenDigest(), w.GetOverwrite(), w.GetPreserve()}
}
