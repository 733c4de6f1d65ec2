package core

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// These rules find the user's edit that explains a change during a takeover. Where the evidence is lost,
// as after a list, they find none: the change is then held back, and `swell diff` shows it.

// writtenAfterTakeover reports whether an object was written after the takeover began. In shadow none was.
// A write of status counts too, so for templates and bindings this is not enough.
func (c *Core) writtenAfterTakeover(m *object.Meta) bool {
	began := c.catalog.GetTakeover().GetResourceVersion()
	order, err := resourceversion.CompareResourceVersion(m.GetResourceVersion(), began)
	return err == nil && order > 0
}

// createdAfterTakeover reports whether an object is one that Karmada's detector never saw.
func (c *Core) createdAfterTakeover(m *object.Meta) bool {
	return c.writtenAfterTakeover(m) && m.GetCreated() >= c.catalog.GetTakeover().GetBegan()
}

// touched reports whether the template was seen to change, in content or in marks, since the takeover.
func (g *gate) touched() bool { return g.record.GetTouched() && g.core.writtenAfterTakeover(g.meta) }

func (g *gate) edited(b *api.Binding) bool { return g.core.editedSince(g.subject, b) }

// policyEdited reports whether a policy, which may be nil, was made, deleted or given another spec since the takeover.
// A new label or annotation is no edit, to Karmada either.
func (g *gate) policyEdited(p *selector.Policy) bool {
	c := g.core
	return p != nil && c.writtenAfterTakeover(p.Meta) &&
		(c.createdAfterTakeover(p.Meta) || p.Meta.GetDeleting() || c.Index.Record(p.Key()).GetRespecified())
}

// policyRenewed is policyEdited, or that an object which the policy names and may have waited for has come.
func (g *gate) policyRenewed(p *selector.Policy) bool {
	arrived := func(key object.Key) bool { return g.core.createdAfterTakeover(g.core.Index.Record(key).GetMeta()) }
	return g.policyEdited(p) || p != nil && slices.ContainsFunc(references(p), arrived)
}

// claimRenewed reports whether the template has a new policy, or its policy was renewed.
func (g *gate) claimRenewed() bool { return g.claim.moved || g.policyRenewed(g.claim.policy) }

// editedAfterPolicy reports whether the log saw the edit that activates the template's lazy policy.
func (g *gate) editedAfterPolicy() bool {
	return g.record.GetEditedAt() > g.core.Index.Record(g.claim.policy.Key()).GetChangedAt()
}

// maybeBehind reports whether a binding of Karmada's can differ from its template only because Karmada missed
// the last edit: the rule for the operation is built in, and is the same in both.
func (g *gate) maybeBehind(b *api.Binding, op api.Operation) bool {
	in := g.core.rulebook().Interpreter(op, g.meta.GetRef().GVK())
	return g.claim.policy != nil && in != nil && in.Builtin && bind.FreshnessOf(b, g.meta) == bind.Unverified
}

func (g *gate) sizeExplained(before, after *api.Binding) bool {
	scaled := before.Clone()
	scaled.Spec.Replicas = after.Spec.Replicas
	return g.edited(before) || sameBinding(scaled, after) && g.maybeBehind(before, api.InterpretReplica)
}

func (g *gate) followExplained(before, _ *api.Binding) bool {
	switch mark, marked := g.meta.GetMarks()[api.LazyAnnotation]; {
	case g.claimRenewed():
		return true
	case before.Meta != nil && g.edited(before):
		return true
	case before.Metadata.Claim() == g.claim.policy.Claim():
		return false
	default:
		// The claim was written without the binding, or a lazy one has been activated.
		return g.touched() || marked && mark != api.Versioned(g.meta.GetDigest()) ||
			g.claim.policy.Lazy() && g.editedAfterPolicy()
	}
}

func (g *gate) releaseExplained(_, _ *api.Binding) bool { return g.claim.moved || g.touched() }

func (g *gate) ownExplained(before, _ *api.Binding) bool {
	return before.Meta == nil || g.claimRenewed() || g.edited(before)
}

func (g *gate) declarationExplained(before, _ *api.Binding) bool {
	if before.Meta == nil || g.claimRenewed() {
		return true
	}
	// The draft has the template's new digest by now, so only the binding at the hub can show an edit.
	seen := g.core.sharedBinding(before.Key())
	if !depend.Declared(seen) {
		return g.edited(seen) || g.needsMoved(seen.Key())
	}
	// A webhook answers only after the edit has been written to the binding.
	return g.edited(seen) || g.maybeBehind(seen, api.InterpretDependency) || g.touched() && g.record.GetEditedAt() > 0
}

// attachExplained lets a dependency follow its workloads, once any of them has moved, changed its needs or gone.
func (g *gate) attachExplained(before, after *api.Binding) bool {
	changed := func(r api.Requirer) bool {
		key := object.Key{Kind: api.ResourceBinding, Namespace: r.Namespace, Name: r.Name}
		record := g.core.Index.Record(key)
		return r.Namespace == g.key.Namespace && (record == nil || record.GetMeta().GetDeleting() || g.needsMoved(key))
	}
	return g.touched() || slices.ContainsFunc(slices.Concat(before.Spec.RequiredBy, after.Spec.RequiredBy), changed)
}

func (g *gate) needsMoved(binding object.Key) bool {
	record := g.core.Index.Record(binding)
	return record.GetNeedsMoved() && g.core.writtenAfterTakeover(record.GetMeta())
}
