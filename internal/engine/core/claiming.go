package core

import (
	"github.com/swell-io/swell/internal/engine/claim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A claimResult says which policy holds a template once the verdict is carried out.
type claimResult struct {
	Summary
	// holder names that policy, and policy is the one that the binding follows. They differ only where
	// a takeover keeps a stale claim.
	holder object.Key
	policy *selector.Policy
	// dormant says that the policy is lazy, and waits for the template's next change.
	dormant bool
	// moved says that the verdict makes, moves or releases the claim.
	moved bool
	// preempted is the policy that the claim is taken from, if a stronger one takes it.
	preempted *selector.Policy
	// edit is nil unless the template's marks change, which then depends on the causes.
	edit   *edit
	causes []*event.Assumption
	rivals []claim.Rival
}

// A claimer works out one claimResult.
type claimer struct {
	core *Core
	*subject
	claimResult
	found []*selector.Policy // Nil until candidates is called.
}

// decideClaim settles which policy holds the template, and the marks that say so.
func (c *Core) decideClaim(s *subject) *claimResult {
	cl := &claimer{core: c, subject: s, claimResult: claimResult{Summary: Summary{State: Waiting}}}
	cl.decide()
	return &cl.claimResult
}

// claimOn returns the claim that a template bears, and the policy that it names; nil if there is no such policy.
// The policy has only the selectors that may take the template.
func (c *Core) claimOn(template *object.Meta) (api.Claim, *selector.Policy) {
	seen := api.MarksOf(template).Claim()
	if !seen.Exists() || !reaches(seen, template.Key().Namespace) {
		return seen, nil
	}
	holder, _ := c.narrow(c.Policy(seen.Policy), template)
	return seen, holder
}

// reaches reports whether a claim could be true. One that was copied from another namespace is not.
func reaches(c api.Claim, namespace string) bool {
	sameNamespace := namespace != "" && c.Policy.Namespace == namespace
	return c.Policy.Name != "" && (c.Policy.Kind == api.ClusterPropagationPolicy || sameNamespace)
}

// isDormant reports whether a lazy policy claimed the template as it still is.
func isDormant(holder *selector.Policy, template *object.Meta) bool {
	return holder.Lazy() && template.GetMarks()[api.LazyAnnotation] == api.Versioned(template.GetDigest())
}

func (c *claimer) decide() {
	seen, holder := c.core.claimOn(c.meta)
	switch why := c.core.skipReason(c.meta); {
	case why != "":
		c.set(Skipped, "%s", why)
		c.releaseSkipped(seen, holder)
	case !seen.Exists():
		c.claimAfresh("")
	case !reaches(seen, c.key.Namespace):
		c.claimAfresh("its claim names no policy that can reach it")
	default:
		c.reviewClaim(seen, holder)
	}
}

// releaseSkipped sees to it that a claim from before the template was skipped does not keep a deleted policy from
// going.
func (c *claimer) releaseSkipped(seen api.Claim, holder *selector.Policy) {
	if seen.Exists() && claim.Orphaned(seen, holder) {
		c.checkHolder(seen, holder)
		c.mark(nil, false)
	} else {
		c.dropHiddenClaim(seen)
	}
}

func (c *claimer) reviewClaim(seen api.Claim, holder *selector.Policy) {
	if lapse := claim.Lapse(c.meta, holder); lapse != "" {
		c.checkHolder(seen, holder)
		c.claimAfresh(lapse)
	} else {
		c.keepOrPreempt(holder)
	}
}

// checkHolder makes the verdict depend on the hub agreeing about the policy that loses its claim,
// since the watches of policies and of templates share no order.
func (c *claimer) checkHolder(seen api.Claim, holder *selector.Policy) {
	switch {
	case holder != nil:
		c.causes = append(c.causes, event.Assume(holder.Meta))
	case reaches(seen, c.key.Namespace):
		policies := c.core.Resource(seen.Policy.Kind).GetRef()
		c.causes = append(c.causes, event.AssumeAbsent(policies.At(seen.Policy.Namespace, seen.Policy.Name)))
	}
}

func (c *claimer) keepOrPreempt(holder *selector.Policy) {
	preemption := c.core.settings().GetPreemption()
	var ranked []claim.Contender
	if c.explain || preemption {
		ranked = c.ranked()
	}
	winner := holder
	if rival := claim.Preemptor(c.meta, holder, ranked); rival != nil && preemption && !c.meta.GetDeleting() {
		winner = rival
		c.causes = append(c.causes, event.Assume(holder.Meta))
		c.set(Bound, "%v preempts %v", rival, holder)
		c.preempted = holder
		c.mark(rival, rival.Lazy())
	} else {
		c.set(Bound, "%v holds it", holder)
		c.policy, c.holder, c.dormant = holder, holder.Key(), isDormant(holder, c.meta)
		c.dropHiddenClaim(holder.Claim())
	}
	c.nameRivals(winner, ranked)
}

// dropHiddenClaim removes a cluster policy's claim from behind a namespaced one. Its label would
// keep that policy from ever being deleted.
func (c *claimer) dropHiddenClaim(shown api.Claim) {
	seen := api.MarksOf(c.meta)
	if shown.Policy.Kind == api.PropagationPolicy && seen.Labels[api.ScopeOf("").PolicyIDLabel] != "" {
		marks := seen.Clone()
		marks.SetClaim(shown)
		c.edit = editMarks(seen, marks)
	}
}

// claimAfresh gives the template to the best policy. Lapse says why an earlier claim ended, if one did.
func (c *claimer) claimAfresh(lapse string) {
	preface := ""
	if lapse != "" {
		preface = lapse + "; "
		c.mark(nil, false)
	}
	if c.meta.GetDeleting() {
		c.set(Waiting, "%sit is being deleted", preface)
		return
	}
	ranked := c.ranked()
	if len(ranked) == 0 {
		c.explainUnselected(preface)
		return
	}
	best := ranked[0]
	c.nameRivals(best.Policy, ranked)
	if what, missing := c.core.missingOverride(best.Policy); missing != "" {
		c.await(what, "%s%v selects it and %s", preface, best, missing)
		return
	}
	c.set(Bound, "%s%v selects it %v", preface, best, best.Closeness)
	c.mark(best.Policy, best.Lazy() && lapse == "" && !c.newerThan(best.Policy))
}

// explainUnselected sets the state of a template that no policy may claim, and names the first that leaves it out.
func (c *claimer) explainUnselected(preface string) {
	if c.core.BelongsToHub(c.meta) {
		c.set(Skipped, "%s%s", preface, hubsOwn)
		return
	}
	c.set(Waiting, "%sno policy selects it", preface)
	for _, p := range c.candidates() {
		if why := c.core.LeftOut(p, c.meta); why != "" {
			c.Reason += "; in " + p.String() + ", " + why
			return
		}
	}
}

// candidates returns, in order, every policy with a selector that matches the template, and maybe a few more.
func (c *claimer) candidates() []*selector.Policy {
	if c.found == nil {
		c.found = []*selector.Policy{}
		for _, key := range c.core.Index.Selectors(c.meta) {
			if p := c.core.Policy(key); p != nil {
				c.found = append(c.found, p)
			}
		}
	}
	return c.found
}

// ranked returns the policies that could claim the template, the best first.
func (c *claimer) ranked() []claim.Contender {
	var policies []*selector.Policy
	for _, p := range c.candidates() {
		narrowed, _ := c.core.narrow(p, c.meta)
		policies = append(policies, narrowed)
	}
	return claim.Rank(c.meta, c.resource.GetVersions(), policies)
}

func (c *claimer) nameRivals(winner *selector.Policy, ranked []claim.Contender) {
	if c.explain {
		c.rivals = claim.Rivals(winner, ranked, c.core.settings().GetPreemption())
	}
}

// newerThan reports whether the template arrived or changed after a policy did, which activates a lazy one.
// A list has no order in time, so a template that was never seen to change must also be no older.
func (c *claimer) newerThan(p *selector.Policy) bool {
	return c.record.GetChangedAt() > c.core.Index.Record(p.Key()).GetChangedAt() &&
		(c.record.GetTouched() || c.meta.GetCreated() >= p.Meta.GetCreated())
}

// mark gives the template to p, or to nobody. A dormant claim notes the template's digest,
// so that even a rebuilt Swell can tell when the user has changed it.
func (c *claimer) mark(p *selector.Policy, dormant bool) {
	seen := api.MarksOf(c.meta)
	marks := seen.Clone()
	marks.SetClaim(api.Claim{})
	delete(marks.Annotations, api.LazyAnnotation)
	if p != nil {
		marks.SetClaim(p.Claim())
		c.holder = p.Key()
	}
	if dormant {
		marks.Annotations[api.LazyAnnotation] = api.Versioned(c.meta.GetDigest())
	}
	c.policy, c.dormant, c.moved, c.edit = p, dormant, true, editMarks(seen, marks)
}
