package core

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/claim"
	"github.com/swell-io/swell/internal/depend"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/selector"
)

// Until a takeover is accepted, Swell makes only the changes that Karmada would have made too: those
// that a user's edit explains. Each stage's change has a cause, and is held back unless excuse.go
// finds such an edit. Nothing is remembered of what is held, so the hold outlives all of Swell's state.

// A mode says what a verdict is for.
type mode int

const (
	asIs mode = iota
	// explaining also names rivals.
	explaining
	// unrestrained holds nothing back, even in shadow.
	unrestrained
)

// A restraint is what a verdict says of a takeover.
type restraint struct {
	cause    Cause // Of the first change that was held back, or of a failure.
	withheld bool
	inherits bool // The template's own write only notes a lazy claim of Karmada's.
}

// Compare says how a template differs from what Swell would make of it.
func (c *Core) Compare(key object.Key) Difference {
	actual := c.decide(key, asIs)
	diff := Difference{Verdict: actual, Cause: actual.cause, Held: actual.withheld}
	if c.catalog.GetTakeover().Holds() {
		diff.Verdict = c.decide(key, unrestrained)
	}
	if diff.Cause == "" && diff.inherits && c.catalog.GetTakeover().GetShadow() {
		diff.own = nil // That mark is no edit on its way.
	}
	if diff.Cause == "" && diff.State == Failing {
		diff.Cause = OtherFailure
	}
	if diff.Cause == "" && diff.Binding.Name != "" && diff.Binding.Name != bind.PlainName(key) {
		diff.Cause = HashedName
	}
	return diff
}

// restrains reports whether the takeover may hold back anything about the key.
func (d *decider) restrains() bool {
	t := d.catalog.GetTakeover()
	return t.Holds() && d.mode != unrestrained && !d.arrived() && !slices.ContainsFunc(t.GetAcceptedObjects(), func(r *object.Ref) bool { return r.Key() == d.Key })
}

// holds reports whether a change is to be held back, and notes that in the verdict.
func (d *decider) holds(cause Cause) bool {
	if slices.Contains(d.catalog.GetTakeover().GetAcceptedCauses(), string(cause)) {
		return false
	}
	if !d.withheld {
		d.withheld, d.cause = true, cause
	}
	return true
}

// holdClaim undoes what decideClaim has changed, if that is held back. The holder then keeps the template.
// Karmada stops refreshing the binding of a stale claim, so a refresh would roll out every edit since.
func (d *decider) holdClaim() {
	if !d.restrained || d.own == nil {
		return
	}
	seen := api.MarksOf(d.template).Claim()
	var holder *selector.Policy
	if reaches(seen, d.Key.Namespace) {
		holder = d.Core.Policy(seen.Policy)
	}
	if cause, excused := d.claimCause(seen, holder); excused || !d.holds(cause) {
		return
	}
	d.own, d.causes, d.moved, d.policy, d.held = nil, nil, false, nil, false
	if d.Verdict.Policy = seen.Policy; seen.Exists() && claim.Lapse(d.template, holder) == "" && d.State != Skipped {
		d.policy = holder
		d.held = holder.Lazy() && d.template.GetMarks()[api.LazyAnnotation] == api.Versioned(d.template.GetDigest())
	}
}

func (d *decider) claimCause(seen api.Claim, holder *selector.Policy) (cause Cause, excused bool) {
	switch orphaned := claim.Orphaned(seen, holder); {
	case !seen.Exists() && d.policy.Match(d.template, []string{d.template.GetRef().GetVersion()}) == selector.Mismatch:
		return OtherVersion, d.rewritten(d.policy)
	case !seen.Exists():
		return Unclaimed, d.renewed(d.policy) || d.touched()
	case d.moved && !orphaned && holder.Keeps(d.template):
		return Preemption, d.rewritten(holder) || d.rewritten(d.policy)
	default:
		// Karmada lets a claim go when its policy is edited, but not when its template is.
		return StaleClaim, d.rewritten(holder) || orphaned && d.touched()
	}
}

// holdsName reports whether a new binding is held back for its name.
func (d *decider) holdsName(ref *object.Ref) bool {
	return d.restrained && ref.GetName() != bind.PlainName(d.Key) && !d.renewed(d.policy) && d.holds(HashedName)
}

// holdsRemoval reports whether a binding that has lost its template is left to the garbage collector.
func (d *decider) holdsRemoval(b *api.Binding) bool {
	return d.restrained && b.Metadata.Annotations[api.DigestAnnotation] == "" && d.holds(LeftoverBinding)
}

// holdsStrangers reports whether a dependency goes on following workloads in other namespaces.
// They may well need it, and only Swell does not reach that far.
func (d *decider) holdsStrangers(b *api.Binding) bool {
	return d.restrained && d.settings.GetPropagateDeps() && len(depend.Strangers(b)) > 0 && d.holds(Dependencies)
}

// holdsChange reports whether the step from one draft to the next is held back.
func (d *decider) holdsChange(cause Cause, before, after *api.Binding, excused func(before, after *api.Binding) bool) bool {
	return d.restrained && !sameBinding(before, after) && !excused(before, after) && d.holds(cause)
}

// guard takes the draft through a stage, and undoes that if it is held back. It reports whether the stage stands.
func (d *decider) guard(cause Cause, draft *api.Binding, excused func(before, after *api.Binding) bool, stage func()) bool {
	if !d.restrained {
		stage()
		return true
	}
	before := draft.Clone()
	if stage(); d.holdsChange(cause, before, draft, excused) {
		*draft = *before
		return false
	}
	return true
}

// followGuarded is follow, less what is held back. A binding's size and its policy's fields are held apart.
func (d *decider) followGuarded(draft *api.Binding) (followed bool) {
	if d.inheritLazyClaim(draft); !d.restrained || draft.Meta == nil {
		return d.guard(MissingBinding, draft, d.followExcused, func() { followed = d.follow(draft) }) && followed
	}
	before, sized := draft.Clone(), draft.Clone()
	if !d.follow(draft) {
		return false
	}
	if copySize(sized, draft); d.holdsChange(BindingFields, sized, draft, d.followExcused) {
		*draft = *sized
	}
	if d.holdsChange(Replicas, before, sized, d.sizeExcused) {
		copySize(draft, before)
	}
	return true
}

func copySize(to, from *api.Binding) {
	to.Spec.Replicas, to.Spec.ReplicaRequirements, to.Spec.Components = from.Spec.Replicas, from.Spec.ReplicaRequirements, from.Spec.Components
}

// merelyRefreshes reports whether the draft only seals an unverified binding, with no sign that anyone waits for that.
func (d *decider) merelyRefreshes(seen, draft *api.Binding) bool {
	if seen == nil || d.own != nil || bind.CurrencyOf(seen, d.template) != bind.Unverified || d.edited(seen) || d.touched() {
		return false
	}
	sealed := seen.Clone()
	bind.Seal(sealed, d.template)
	return sameBinding(sealed, draft)
}

// inheritLazyClaim notes the digest on a template that a lazy policy claimed under Karmada and has not
// activated. Karmada leaves no mark of that, and without one the claim would look half carried out.
func (d *decider) inheritLazyClaim(draft *api.Binding) {
	_, marked := d.template.GetMarks()[api.LazyAnnotation]
	if d.catalog.GetTakeover() == nil || !d.policy.Lazy() || marked || d.own != nil || draft.Metadata.Claim() == d.policy.Claim() ||
		d.arrived() || d.touched() || d.editedAfterPolicy() {
		return
	}
	seen := api.MarksOf(d.template)
	marks := seen.Clone()
	marks.Annotations[api.LazyAnnotation] = api.Versioned(d.template.GetDigest())
	d.own, d.held, d.inherits = &edit{ownMetadata{Marks: seen}, ownMetadata{Marks: marks}}, true, true
}

// conclude says what was held back, and in shadow drops every write.
func (d *decider) conclude() {
	shadow := d.catalog.GetTakeover().GetShadow() && d.mode != unrestrained
	if shadow {
		d.own, d.bindings, d.vacancy, d.Refresh = nil, nil, nil, false
	}
	switch {
	case !d.withheld || d.State == Failing:
	case shadow:
		d.await("a takeover", "%s; the hub has it otherwise (%s), and a shadow writes nothing", d.Reason, d.cause)
	default:
		d.await("`swell accept`", "%s; the change waits for `swell accept` (%s)", d.Reason, d.cause)
	}
}

// later reports whether one resourceVersion is known to follow another.
func later(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order > 0
}

// blame gives a failure its cause, unless a change was held back first.
func (d *decider) blame(cause Cause) { d.cause = cmp.Or(d.cause, cause) }
