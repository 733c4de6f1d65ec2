package core

import (
	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/claim"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/selector"
)

// decideClaim settles which policy holds the template, and the marks that say so.
func (d *decider) decideClaim() {
	seen := api.MarksOf(d.template).Claim()
	var holder *selector.Policy
	if seen.Exists() && reaches(seen, d.Key.Namespace) {
		holder = d.Core.Policy(seen.Policy)
	}
	if why := d.skipReason(d.template); why != "" {
		d.say(Skipped, "%s", why)
		// A claim from before it was skipped must not keep a deleted policy from going.
		if seen.Exists() && claim.Orphaned(seen, holder) {
			d.checkHolder(seen, holder)
			d.mark(nil, false)
		} else {
			d.dropHiddenClaim(seen)
		}
		return
	}
	if !seen.Exists() {
		d.claimAfresh("")
		return
	}
	if !reaches(seen, d.Key.Namespace) {
		d.claimAfresh("its claim names no policy that can reach it")
		return
	}
	if lapse := claim.Lapse(d.template, holder); lapse != "" {
		d.checkHolder(seen, holder)
		d.claimAfresh(lapse)
		return
	}
	d.keepOrPreempt(holder)
}

// reaches reports whether a claim could be true. One that was copied from another namespace is not.
func reaches(c api.Claim, namespace string) bool {
	return c.Policy.Name != "" && (c.Policy.Kind == api.ClusterPropagationPolicy || namespace != "" && c.Policy.Namespace == namespace)
}

// checkHolder makes the verdict depend on the hub agreeing about the policy that loses its claim,
// since the watches of policies and of templates share no order.
func (d *decider) checkHolder(seen api.Claim, holder *selector.Policy) {
	switch {
	case holder != nil:
		d.causes = append(d.causes, event.Assume(holder.Meta))
	case reaches(seen, d.Key.Namespace):
		d.causes = append(d.causes, event.AssumeAbsent(d.Resource(seen.Policy.Kind).GetRef().At(seen.Policy.Namespace, seen.Policy.Name)))
	}
}

func (d *decider) keepOrPreempt(holder *selector.Policy) {
	var ranked []claim.Contender
	if d.explain || d.settings.GetPreemption() {
		ranked = d.ranked()
	}
	winner := holder
	if rival := claim.Preemptor(d.template, holder, ranked); rival != nil && d.settings.GetPreemption() && !d.template.GetDeleting() {
		winner = rival
		d.causes = append(d.causes, event.Assume(holder.Meta))
		d.say(Bound, "%v preempts %v", rival, holder)
		d.mark(rival, rival.Lazy())
	} else {
		d.say(Bound, "%v holds it", holder)
		d.policy, d.Verdict.Policy = holder, holder.Key()
		d.held = holder.Lazy() && d.template.GetMarks()[api.LazyAnnotation] == api.Versioned(d.template.GetDigest())
		d.dropHiddenClaim(holder.Claim())
	}
	d.nameRivals(winner, ranked)
}

// dropHiddenClaim removes a cluster policy's claim from behind a namespaced one. Its label would
// keep that policy from ever being deleted.
func (d *decider) dropHiddenClaim(shown api.Claim) {
	seen := api.MarksOf(d.template)
	if shown.Policy.Kind == api.PropagationPolicy && seen.Labels[api.ScopeOf("").PolicyIDLabel] != "" {
		marks := seen.Clone()
		marks.SetClaim(shown)
		d.own = &edit{ownMetadata{Marks: seen}, ownMetadata{Marks: marks}}
	}
}

// claimAfresh gives the template to the best policy. Lapse says why an earlier claim ended, if one did.
func (d *decider) claimAfresh(lapse string) {
	preface := ""
	if lapse != "" {
		preface = lapse + "; "
		d.mark(nil, false)
	}
	if d.template.GetDeleting() {
		d.say(Waiting, "%sit is being deleted", preface)
		return
	}
	ranked := d.ranked()
	if len(ranked) == 0 {
		d.say(Waiting, "%sno policy selects it", preface)
		return
	}
	best := ranked[0]
	d.nameRivals(best.Policy, ranked)
	if what, missing := d.missingOverride(best.Policy); missing != "" {
		d.await(what, "%s%v selects it and %s", preface, best, missing)
		return
	}
	d.say(Bound, "%s%v selects it %v", preface, best, best.Closeness)
	d.mark(best.Policy, best.Lazy() && lapse == "" && !d.newerThan(best.Policy))
}

func (d *decider) nameRivals(winner *selector.Policy, ranked []claim.Contender) {
	if d.explain {
		d.Rivals = claim.Rivals(winner, ranked, d.settings.GetPreemption())
	}
}

// newerThan reports whether the template arrived or changed after a policy did, which activates a lazy one.
// A list has no order in time, so a template that was never seen to change must also be no older.
func (d *decider) newerThan(p *selector.Policy) bool {
	return d.record.GetChangedAt() > d.Index.Record(p.Key()).GetChangedAt() &&
		(d.record.GetTouched() || d.template.GetCreated() >= p.Meta.GetCreated())
}

// missingOverride says which of its dependentOverrides a policy waits for, by name and in a clause; "" if none.
func (d *decider) missingOverride(p *selector.Policy) (what, clause string) {
	for _, override := range p.Overrides() {
		switch {
		case d.Index.Has(override):
		case d.Known(override.Kind):
			return api.Title(override), "waits for " + api.Title(override)
		default:
			return fromBridge(d.unknown(override.Kind)), "waits, as " + d.unknown(override.Kind)
		}
	}
	return "", ""
}

// mark gives the template to p, or to nobody. With hold, the claim notes the template's digest,
// so that even a rebuilt Swell can tell when the user has changed it.
func (d *decider) mark(p *selector.Policy, hold bool) {
	seen := api.MarksOf(d.template)
	marks := seen.Clone()
	marks.SetClaim(api.Claim{})
	delete(marks.Annotations, api.LazyAnnotation)
	if p != nil {
		marks.SetClaim(p.Claim())
		d.Verdict.Policy = p.Key()
	}
	if hold {
		marks.Annotations[api.LazyAnnotation] = api.Versioned(d.template.GetDigest())
	}
	d.policy, d.held, d.moved = p, hold, true
	d.own = &edit{ownMetadata{Marks: seen}, ownMetadata{Marks: marks}}
}
