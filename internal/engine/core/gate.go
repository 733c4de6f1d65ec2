package core

import (
	"cmp"
	"slices"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/claim"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A gate has all the rules that exist only because Karmada ran, or still runs, on the hub. Every change of
// one verdict passes through it. On a hub that Karmada never touched it admits them all.
//
// Until a takeover is accepted, Swell changes a claim or a binding only in answer to a user's edit, as Karmada
// would have (gate_edits.go). Other differences are held back, each with its Cause, and wait for `swell accept`.
// Nothing is stored of them, so the hold outlives all of Swell's state.
//
// Where Karmada goes on delivering, the gate also keeps its Works right (gate_works.go).
type gate struct {
	core *Core
	*subject
	// claim is nil until the template's claim has been admitted.
	claim *claimResult

	// closed says that a takeover may hold changes back, and shadow that nothing at all is written.
	closed, shadow bool
	takeoverHold
}

// A takeoverHold is what a verdict says of a takeover.
type takeoverHold struct {
	cause    Cause // Of the first change that was held back, or of a failure.
	withheld bool
	inherits bool // The template's own write only notes a lazy claim of Karmada's.
}

func (c *Core) newGate(s *subject, m mode) *gate {
	g, t := &gate{core: c, subject: s}, c.catalog.GetTakeover()
	if m != ungated && !c.supposed {
		accepted := slices.ContainsFunc(t.GetAcceptedObjects(), func(r *object.Ref) bool { return r.Key() == s.key })
		g.closed, g.shadow = t.Holds() && !accepted && !c.createdAfterTakeover(s.meta), t.GetShadow()
	}
	return g
}

// Compare says how a template differs from what Swell would make of it.
func (c *Core) Compare(key object.Key) Difference {
	actual := c.decide(key, asIs)
	diff := Difference{Verdict: actual, Cause: actual.hold.cause, Held: actual.hold.withheld}
	if c.catalog.GetTakeover().Holds() {
		diff.Verdict = c.decide(key, ungated)
	}
	if diff.Cause == "" && diff.hold.inherits && c.catalog.GetTakeover().GetShadow() {
		diff.own = nil // That mark is no edit on its way.
	}
	if diff.Cause == "" && diff.State.Failing() {
		diff.Cause = OtherFailure
	}
	if diff.Cause == "" && diff.Binding.Name != "" && diff.Binding.Name != bind.PlainName(key) {
		diff.Cause = HashedName
	}
	return diff
}

// admit is for a difference that no edit explains. It reports whether its cause was accepted, and if not notes the
// hold.
func (g *gate) admit(cause Cause) bool {
	if slices.Contains(g.core.catalog.GetTakeover().GetAcceptedCauses(), string(cause)) {
		return true
	}
	if !g.withheld {
		g.withheld, g.cause = true, cause
	}
	return false
}

// blame gives a failure its cause, unless a change was held back first.
func (g *gate) blame(cause Cause) { g.cause = cmp.Or(g.cause, cause) }

// admitClaim undoes a change of the claim that is held back. The policy that has the template then keeps it.
// Karmada stops refreshing the binding of a stale claim, so a refresh would roll out every edit since.
func (g *gate) admitClaim(c *claimResult) {
	g.claim = c
	if !g.closed || c.edit == nil {
		return
	}
	seen, holder := g.core.claimOn(g.meta)
	if cause, explained := g.claimCause(seen, holder); explained || g.admit(cause) {
		return
	}
	*c = claimResult{Summary: c.Summary, holder: seen.Policy, rivals: c.rivals}
	if seen.Exists() && claim.Lapse(g.meta, holder) == "" && c.State != Skipped {
		c.policy, c.dormant = holder, isDormant(holder, g.meta)
	}
}

func (g *gate) claimCause(seen api.Claim, holder *selector.Policy) (cause Cause, explainedByEdit bool) {
	next := g.claim.policy
	switch orphaned := claim.Orphaned(seen, holder); {
	case !seen.Exists() && next.Match(g.meta, []string{g.meta.GetRef().GetVersion()}) == selector.Mismatch:
		return OtherVersion, g.policyEdited(next)
	case !seen.Exists():
		return Unclaimed, g.policyRenewed(next) || g.touched()
	case g.claim.moved && !orphaned && holder.Keeps(g.meta):
		return Preemption, g.policyEdited(holder) || g.policyEdited(next)
	default:
		// Karmada lets a claim go when its policy is edited, but not when its template is.
		return StaleClaim, g.policyEdited(holder) || orphaned && g.touched()
	}
}

// admitsName reports whether a new binding may have a name that is not the one Karmada would choose.
func (g *gate) admitsName(ref *object.Ref) bool {
	return !g.closed || ref.GetName() == bind.PlainName(g.key) || g.policyRenewed(g.claim.policy) || g.admit(HashedName)
}

// admitsRemoval reports whether a binding that has lost its template may be deleted.
// If not, it is left to the garbage collector.
func (g *gate) admitsRemoval(b *api.Binding) bool {
	return !g.closed || b.Metadata.Annotations[api.DigestAnnotation] != "" || g.admit(LeftoverBinding)
}

// keepsStrangers reports whether a dependency goes on following workloads in other namespaces.
// They may well need it, and only Swell does not reach that far.
func (g *gate) keepsStrangers(b *api.Binding) bool {
	return g.closed && g.core.settings().GetPropagateDeps() && len(depend.Strangers(b)) > 0 && !g.admit(Dependencies)
}

// A step is one change to a binding's draft, as the gate sees it.
type step struct {
	cause           Cause
	explainedByEdit func(g *gate, before, after *api.Binding) bool
}

var (
	creating  = step{MissingBinding, (*gate).followExplained}
	following = step{BindingFields, (*gate).followExplained}
	sizing    = step{Replicas, (*gate).sizeExplained}
	releasing = step{StaleClaim, (*gate).releaseExplained}
	attaching = step{Dependencies, (*gate).attachExplained}
	owning    = step{BindingFields, (*gate).ownExplained}
	declaring = step{Dependencies, (*gate).declarationExplained}
)

func (g *gate) admits(s step, before, after *api.Binding) bool {
	return sameBinding(before, after) || s.explainedByEdit(g, before, after) || g.admit(s.cause)
}

// run makes a change to the draft, and undoes it if it is held back. It reports whether the change stands.
func (g *gate) run(s step, draft *api.Binding, change func()) (admitted bool) {
	if !g.closed {
		change()
		return true
	}
	before := draft.Clone()
	change()
	admitted = g.admits(s, before, draft)
	if !admitted {
		*draft = *before
	}
	return admitted
}

// follow is run for the change that has a draft follow its policy.
// An existing binding's size and its policy's fields are held back apart.
func (g *gate) follow(draft *api.Binding, follow func(*api.Binding) bool) (followed bool) {
	g.inheritLazyClaim(draft)
	if !g.closed || draft.Meta == nil {
		admitted := g.run(creating, draft, func() { followed = follow(draft) })
		return admitted && followed
	}
	before, sized := draft.Clone(), draft.Clone()
	followed = follow(draft)
	if !followed {
		return false
	}
	copySize(sized, draft)
	if !g.admits(following, sized, draft) {
		*draft = *sized
	}
	if !g.admits(sizing, before, sized) {
		copySize(draft, before)
	}
	return true
}

// inheritLazyClaim notes the digest on a template that a lazy policy claimed under Karmada and has not
// activated. Karmada leaves no mark of that, and without one the claim would look half carried out.
func (g *gate) inheritLazyClaim(draft *api.Binding) {
	c := g.claim
	_, marked := g.meta.GetMarks()[api.LazyAnnotation]
	if g.core.catalog.GetTakeover() == nil || !c.policy.Lazy() || marked || c.edit != nil ||
		draft.Metadata.Claim() == c.policy.Claim() ||
		g.core.createdAfterTakeover(g.meta) || g.touched() || g.editedAfterPolicy() {
		return
	}
	seen := api.MarksOf(g.meta)
	marks := seen.Clone()
	marks.Annotations[api.LazyAnnotation] = api.Versioned(g.meta.GetDigest())
	c.edit, c.dormant, g.inherits = editMarks(seen, marks), true, true
}

// merelyRefreshes reports whether the draft only gives one of Karmada's bindings its digest,
// with no sign that anyone waits for that.
func (g *gate) merelyRefreshes(seen, draft *api.Binding) bool {
	if seen == nil || g.claim.edit != nil || bind.FreshnessOf(seen, g.meta) != bind.Unverified ||
		g.edited(seen) || g.touched() {
		return false
	}
	stamped := seen.Clone()
	bind.StampDigest(stamped, g.meta)
	return sameBinding(stamped, draft)
}

// finish has the verdict say what was held back, and in shadow drops every write.
func (g *gate) finish(v *Verdict) {
	v.hold = g.takeoverHold
	if g.shadow {
		v.own, v.bindings, v.vacancy, v.Refresh = nil, nil, nil, false
		v.reservation, v.release, v.writes = nil, nil, nil
	}
	switch {
	case !g.withheld || v.State.Failing():
	case g.shadow:
		v.await(takeover, "%s; the hub has it otherwise (%s), and a shadow writes nothing", v.Reason, g.cause)
	default:
		v.await(acceptance, "%s; the change waits for `swell accept` (%s)", v.Reason, g.cause)
	}
}
