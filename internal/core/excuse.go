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

// born reports whether an object is one that Karmada's detector never saw.
func (c *Core) born(m *object.Meta) bool {
	return c.since(m) && m.GetCreated() >= c.catalog.GetTakeover().GetBegan()
}

func (d *decider) arrived() bool { return d.born(d.template) }

// touched reports whether the template was seen to change, in content or in marks, since the takeover.
func (d *decider) touched() bool { return d.record.GetTouched() && d.since(d.template) }

// rewritten reports whether a policy, which may be nil, was made, deleted or given another spec since the takeover.
// A new label or annotation is no edit, to Karmada either.
func (d *decider) rewritten(p *selector.Policy) bool {
	return p != nil && d.since(p.Meta) && (d.born(p.Meta) || p.Meta.GetDeleting() || d.Index.Record(p.Key()).GetRespecified())
}

// renewed is rewritten, or that an object which the policy names and may have waited for has come.
func (d *decider) renewed(p *selector.Policy) bool {
	return d.rewritten(p) || p != nil && slices.ContainsFunc(references(p), func(key object.Key) bool { return d.born(d.Index.Record(key).GetMeta()) })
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
	case d.moved || d.renewed(d.policy):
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
	return before.Meta == nil || d.moved || d.edited(before) || d.renewed(d.policy)
}

func (d *decider) declarationExcused(before, _ *api.Binding) bool {
	if before.Meta == nil || d.moved || d.renewed(d.policy) {
		return true
	}
	// The draft is sealed by now.
	seen := d.sharedBinding(before.Key())
	if !depend.Declared(seen) {
		return d.edited(seen) || d.needsMoved(seen.Key())
	}
	// A webhook answers after the edit has sealed the binding.
	return d.edited(seen) || d.justEdited(seen, api.InterpretDependency) || d.touched() && d.record.GetEditedAt() > 0
}

// attachExcused lets a dependency follow its workloads, once any of them has moved, changed its needs or gone.
func (d *decider) attachExcused(before, after *api.Binding) bool {
	return d.touched() || slices.ContainsFunc(slices.Concat(before.Spec.RequiredBy, after.Spec.RequiredBy), func(r api.Requirer) bool {
		key := object.Key{Kind: api.ResourceBinding, Namespace: r.Namespace, Name: r.Name}
		return r.Namespace == d.Key.Namespace && (!d.Index.Has(key) || d.Index.Record(key).GetMeta().GetDeleting() || d.needsMoved(key))
	})
}

func (d *decider) needsMoved(binding object.Key) bool {
	record := d.Index.Record(binding)
	return record.GetNeedsMoved() && d.since(record.GetMeta())
}
