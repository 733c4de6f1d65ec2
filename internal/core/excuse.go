package core

import (
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/depend"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/selector"
)

// An excuse is the edit that lets a change through a takeover. Where the evidence is lost, as
// after a list, there is none: the change is then held back, and `swell diff` shows it.

// since reports whether an object was written after the takeover began. In shadow none was.
// A write of status counts too, so for templates and bindings this is not enough.
func (c *Core) since(m *object.Meta) bool {
	return later(m.GetResourceVersion(), c.catalog.GetTakeover().GetResourceVersion())
}

// arrived reports whether the template is one that Karmada's detector never saw.
func (d *decider) arrived() bool {
	return d.since(d.template) && d.template.GetCreated() >= d.catalog.GetTakeover().GetBegan()
}

// touched reports whether the template was seen to change, in content or in marks, since the takeover.
func (d *decider) touched() bool { return d.record.GetTouched() && d.since(d.template) }

// rewritten reports whether a policy, which may be nil, or an object that it names was written since the takeover.
func (d *decider) rewritten(p *selector.Policy) bool {
	return p != nil && (d.since(p.Meta) || slices.ContainsFunc(references(p), func(key object.Key) bool { return d.since(d.Index.Record(key).GetMeta()) }))
}

// editedAfterPolicy reports whether the log saw the edit that activates the template's lazy policy.
func (d *decider) editedAfterPolicy() bool {
	return d.record.GetEditedAt() > d.Index.Record(d.policy.Key()).GetChangedAt()
}

// justEdited reports whether all that tells of an edit is a binding which may be behind, by a rule that
// is the same in Karmada. Nothing else would make it differ from the template.
func (d *decider) justEdited(b *api.Binding, op api.Operation) bool {
	in := d.rulebook().interpreter(op, d.template.GetRef().GVK())
	return d.policy != nil && in != nil && in.builtin && bind.CurrencyOf(b, d.template) == bind.Unverified
}

func (d *decider) sizeExcused(before, after *api.Binding) bool {
	scaled := before.Clone()
	scaled.Spec.Replicas = after.Spec.Replicas
	return d.edited(before) || sameBinding(scaled, after) && d.justEdited(before, api.InterpretReplica)
}

func (d *decider) followExcused(before, _ *api.Binding) bool {
	switch mark, marked := d.template.GetMarks()[api.LazyAnnotation]; {
	case d.moved || d.rewritten(d.policy):
		return true
	case before.Meta != nil && d.edited(before):
		return true
	case before.Metadata.Claim() == d.policy.Claim():
		return false
	default:
		// The claim was written without the binding, or a lazy one has been activated.
		return d.touched() || marked && mark != api.Versioned(d.template.GetDigest()) || d.policy.Lazy() && d.editedAfterPolicy()
	}
}

func (d *decider) releaseExcused(_, _ *api.Binding) bool { return d.moved || d.touched() }

func (d *decider) ownExcused(before, _ *api.Binding) bool {
	return before.Meta == nil || d.moved || d.edited(before) || d.rewritten(d.policy)
}

func (d *decider) declarationExcused(before, _ *api.Binding) bool {
	if before.Meta == nil || d.moved || d.rewritten(d.policy) {
		return true
	}
	// The draft is sealed by now.
	seen := d.sharedBinding(before.Key())
	if !depend.Declared(seen) {
		return d.edited(seen) || d.needsMoved(seen.Key())
	}
	return d.edited(seen) || d.justEdited(seen, api.InterpretDependency)
}

// attachExcused lets a dependency follow its workloads, once any of them has moved or no longer declares it.
// A workload in another namespace may well need it, and only Swell does not reach that far.
func (d *decider) attachExcused(before, after *api.Binding) bool {
	if slices.ContainsFunc(before.Spec.RequiredBy, func(r api.Requirer) bool { return r.Namespace != d.Key.Namespace }) {
		return false
	}
	return d.touched() || len(after.Spec.RequiredBy) < len(before.Spec.RequiredBy) || slices.ContainsFunc(after.Spec.RequiredBy, func(r api.Requirer) bool {
		return d.needsMoved(object.Key{Kind: api.ResourceBinding, Namespace: d.Key.Namespace, Name: r.Name})
	})
}

func (d *decider) needsMoved(binding object.Key) bool {
	record := d.Index.Record(binding)
	return record.GetNeedsMoved() && d.since(record.GetMeta())
}
