package core

import (
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// decidePolicy gives a policy its ID, and lets a deleted one go once no template bears its claim.
func (c *Core) decidePolicy(v *Verdict) {
	c.identifyPolicy(v)
	switch p := c.Policy(v.Key); {
	case p == nil:
		v.set(PolicyAbsent, "it does not exist")
	case !p.Meta.GetDeleting() && p.Fault != nil:
		v.Fail(event.ReasonApplyFailed, fmt.Errorf("it claims nothing, as %w", p.Fault))
	case !p.Meta.GetDeleting():
		v.set(PolicyActive, "it claims what it selects")
	case !slices.Contains(p.Meta.GetFinalizers(), p.Scope().PolicyFinalizer):
		v.set(PolicyPending, "it is being deleted")
	case c.Index.Count(index.Claims(v.Key), 1) > 0:
		v.await("its claims to be released", "it is being deleted, and waits for its claims to be released")
	default:
		v.set(PolicyAbsent, "it was deleted and holds no template")
		// Other partitions may have claims too, so the binder asks the hub for any that is left.
		v.vacancy = &event.Vacancy{Label: p.Scope().PolicyIDLabel, Value: p.Claim().ID, Collections: c.collections(p)}
		seen := p.Meta.GetFinalizers()
		rest := slices.DeleteFunc(slices.Clone(seen), func(f string) bool { return f == p.Scope().PolicyFinalizer })
		v.own = &edit{ownMetadata{Finalizers: seen}, ownMetadata{Finalizers: rest}}
	}
}

// identifyPolicy labels a policy with its ID where Swell delivers, as Karmada's webhook would. The ID is the policy's
// UID, which its claims have already.
func (c *Core) identifyPolicy(v *Verdict) {
	meta := c.Index.Record(v.Key).GetMeta()
	label := api.ScopeOf(v.Key.Namespace).PolicyIDLabel
	if meta != nil && c.Delivers() && !meta.GetDeleting() && meta.GetLabels()[label] == "" {
		labelled := api.MarksOf(meta).Clone()
		labelled.Labels[label] = meta.GetUid()
		v.own = editMarks(api.MarksOf(meta), labelled)
	}
}

// collections returns where a policy's claims can be.
func (c *Core) collections(p *selector.Policy) []*object.Ref {
	var refs []*object.Ref
	listed := map[object.Key]bool{}
	// Wildcards count without delivery too, since they may have made claims while it was on.
	for _, t := range selector.CompilePolicy(p.Meta, c.Index.Body(p.Key())).Terms {
		for _, kind := range c.kindsOf(t) {
			r, collection := c.Resource(kind), object.Key{Kind: kind, Namespace: t.Namespace}
			readable := r.Watched() && c.Index.Progress(kind).GetPhase() != index.Progress_PHASE_REFUSED
			if readable && api.IsTemplate(kind) && !listed[collection] && (r.GetNamespaced() || t.Namespace == "") {
				refs, listed[collection] = append(refs, r.GetRef().At(t.Namespace, "")), true
			}
		}
	}
	return refs
}

// missingOverride says which of its dependentOverrides a policy waits for, by name and in a clause; "" if none.
func (c *Core) missingOverride(p *selector.Policy) (what, clause string) {
	for _, override := range p.Overrides() {
		switch {
		case c.Index.Has(override):
		case c.Known(override.Kind):
			return api.Title(override), "waits for " + api.Title(override)
		default:
			return fromBridge(c.unknown(override.Kind)), "waits, as " + c.unknown(override.Kind)
		}
	}
	return "", ""
}
