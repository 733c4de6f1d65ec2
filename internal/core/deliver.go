package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/depend"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/status"
)

// A deliverer works out a verdict's delivery, once its binding is decided.
//
// Work goes only where the binding at the hub and the one that the verdict wants agree. So members
// follow neither a placement that a crash could forget, nor an edit by hand that is about to be undone.
type deliverer struct {
	*decider
	// draft is what the standing binding is to become; nil if there is to be none.
	draft        *api.Binding
	seen, wanted map[string]*api.Destination
	// everywhere is set for a namespace that goes to all members.
	everywhere bool
	// current is set if the standing binding was made from the template as it is.
	current bool
	kitchen *kitchen // Nil until needed.
}

// heard returns what the members that count have said of the key.
func (d *decider) heard() map[string]*index.Copy {
	if d.copies == nil {
		d.copies = maps.Collect(d.Index.Copies(d.Key))
		maps.DeleteFunc(d.copies, func(cluster string, _ *index.Copy) bool { return !d.Index.Member(cluster).Told() })
	}
	return d.copies
}

// finished returns the last status of a Job that has run in a cluster, by the member's word or else by the binding's.
func (d *decider) finished(b *api.Binding, cluster string) []byte {
	if h := d.heard()[cluster].GetHolding(); h.GetTemplateUid() == d.template.GetUid() && status.Finished(d.Key.Kind, h.GetStatus()) {
		return h.GetStatus()
	}
	if b == nil || b.Status == nil || bind.Inherited(b, d.template) || !status.Finished(d.Key.Kind, b.Finished(cluster)) {
		return nil
	}
	return b.Finished(cluster)
}

func (d *decider) deliver() {
	w := &deliverer{decider: d, draft: d.standing, everywhere: d.goesEverywhere()}
	if i := slices.IndexFunc(d.bindings, func(r revision) bool { return r.want != nil && r.seen == d.standing }); i >= 0 {
		w.draft = d.bindings[i].want
	}
	unbound := w.draft == nil && d.template != nil && w.abandoned() && d.Index.Answer(d.Key, event.TemplateStatus) != nil
	if w.draft == nil && d.bindings == nil && !w.everywhere && !unbound && len(d.heard()) == 0 {
		return
	}
	w.seen, w.wanted = d.standing.Destinations(), w.draft.Destinations()
	w.current = d.standing != nil && d.template != nil && bind.Sealed(d.standing, d.template)
	d.Delivery = &Delivery{Placement: d.placed, template: d.template, binding: d.standing, unbound: unbound}
	if d.template != nil {
		d.Delivery.body, d.Delivery.rules = d.Index.Body(d.Key), d.rulebook().delivery(d.template.GetRef().GVK()).Rules
	}
	for _, m := range d.Members() {
		if c := w.decideCopy(m); c != nil {
			d.Delivery.Copies = append(d.Delivery.Copies, c)
		}
	}
	w.sumUp()
	w.finalizeOnceClean()
}

// goesEverywhere reports whether the template is a namespace that all members get without a policy.
func (d *decider) goesEverywhere() bool {
	return d.Key.Kind == api.Namespace && d.template != nil && !d.template.GetDeleting() && d.Key.Name != "default" &&
		d.skipNamespace(d.Key.Name) == "" && d.template.GetLabels()[api.SkipNamespaceLabel] != "true"
}

// decideCopy returns nil for a member that neither has the template nor should.
func (d *deliverer) decideCopy(m *api.Member) *Copy {
	heard := d.heard()[m.Name]
	c := &Copy{Cluster: m.Name, Destination: d.wanted[m.Name], Member: d.Index.Member(m.Name), Holding: heard.GetHolding()}
	if c.Destination == nil && d.everywhere {
		c.Destination = &api.Destination{}
	}
	h := c.Holding
	switch {
	case c.Destination == nil && !h.Live():
		return nil
	case d.template == nil:
		d.seeOff(c)
	case c.Destination != nil && (d.Key.Kind == api.Namespace || d.Key.Kind == event.CRDs.GroupKind()):
		// An earlier namesake's copy is taken over. Its removal would wait for contents that are wanted again.
		d.send(c, m)
	case h.Live() && h.GetTemplateUid() != d.template.GetUid() && (d.standing == nil || !bind.Inherited(d.standing, d.template)):
		d.remove(c, "it was made from an earlier template of that name", d.subject)
	case c.Destination == nil:
		d.withdraw(c, m)
	default:
		d.send(c, m)
	}
	if c.work != nil {
		d.qualify(c, heard.GetReceipt())
	}
	return c
}

func (c *Copy) say(state CopyState, reason string) { c.State, c.Reason = state, reason }

// send decides about a copy that belongs in the member.
func (d *deliverer) send(c *Copy, m *api.Member) {
	if d.template.GetDeleting() && d.draft.Owner() == nil || !d.everywhere && !d.current && d.draft.Meta != nil && !bind.Sealed(d.draft, d.template) {
		c.say(CopyKept, "its binding no longer follows the template, so the member keeps what it has")
		return
	}
	err := d.cook(c, m)
	h, seen, preserve := c.Holding, d.seen[c.Cluster], d.draft.Preserves()
	switch c.finished = d.finished(d.standing, c.Cluster); {
	case c.finished != nil:
		c.say(CopyFinished, "the Job has finished, and does not run again")
	case err != nil:
		c.say(CopyFailed, err.Error())
		c.Failure = event.ReasonOverrideFailed
	case h.Live() && h.GetDeleting():
		c.say(CopyWaiting, "it is being deleted in the member, and will then be applied again")
	case h.Live() && h.GetDigest() == c.Digest && h.GetTemplateUid() == d.template.GetUid() && h.GetPreserve() == preserve && !h.GetDrifted():
		c.say(CopyApplied, "it is as it should be")
	case d.draft != nil && d.draft.Suspended(c.Cluster):
		c.say(CopySuspended, "delivery is suspended")
	case !d.everywhere && (!d.current || seen == nil || seen.Replicas != c.Destination.Replicas):
		c.say(CopySending, "it is sent once its binding is written")
	default:
		c.say(CopySending, "it is on its way")
		if h.Live() && h.GetDigest() == c.Digest && h.GetDrifted() {
			c.Reason = "it was changed in the member, and is being repaired"
		}
		c.work = &event.Work{
			Verb: event.Work_VERB_APPLY, Digest: c.Digest, Recipe: c.Recipe, Preserve: preserve, Retention: d.kitchen.retention,
			Overwrite: d.overwrites(), Needs: d.kitchen.needs(),
		}
	}
}

// overwrites reports whether a member's own object may be taken. As in Karmada, the template's word beats the policy's.
func (d *deliverer) overwrites() bool {
	if own := d.template.GetMarks()[api.ConflictAnnotation]; own == "overwrite" || own == "abort" {
		return own == "overwrite"
	}
	return d.draft != nil && d.draft.Spec.ConflictResolution == api.ConflictOverwrite
}

// seeOff decides about a copy whose template is not in the index.
func (d *deliverer) seeOff(c *Copy) {
	switch {
	case !d.gone:
		c.say(CopyKept, "it is left alone, as "+d.Reason)
	case d.standing != nil:
		c.say(CopyKept, "its binding was orphaned on purpose")
	default:
		d.remove(c, "its template was deleted", d.causes...)
	}
}

// withdraw decides about a copy in a member that its template does not belong in.
func (d *deliverer) withdraw(c *Copy, m *api.Member) {
	switch {
	case d.seen[c.Cluster] != nil:
		c.say(CopyLeaving, "it is removed once its binding is written")
	case d.standing != nil && len(m.Status.APIEnablements) == 0:
		// Nothing is placed on such a member, so one that rejoins would lose all that it still runs.
		c.say(CopyKept, "the member has not said yet what it serves")
	case d.standing != nil:
		cluster := d.Index.Record(d.Resource(api.Cluster).GetRef().At("", c.Cluster).Key())
		d.remove(c, "its binding does not name the cluster", event.Assume(d.standing.Meta), event.Assume(cluster.GetMeta()))
		if c.Unhurried = d.standing.Spec.Placement == nil; c.work.GetVerb() == event.Work_VERB_REMOVE {
			c.work.Needs = d.users()
		}
	case d.Key.Kind == api.Namespace:
		c.say(CopyKept, "a namespace is removed only with its template")
	case !d.abandoned():
		c.say(CopyKept, "it waits for its binding")
	case len(d.bindings) > 0 && d.bindings[0].seen != nil:
		d.remove(c, "its binding was deleted", d.subject, event.Assume(d.bindings[0].seen.Meta))
	default:
		d.remove(c, "it has no binding", d.subject, event.AssumeAbsent(d.newRef()))
	}
}

// users returns some of the workloads that need the template, since it leaves a member after them.
// Only the courier can tell if they are there: they may be another partition's. Objects that need each other do not wait.
func (d *deliverer) users() (users []*event.Prerequisite) {
	const most = 64
	if depend.Terms(d.standing) != nil {
		return nil
	}
	for _, name := range d.RequiredBy[:min(len(d.RequiredBy), most)] {
		if b := d.sharedBinding(object.Key{Kind: d.standing.Key().Kind, Namespace: d.Key.Namespace, Name: name}); b != nil {
			key := b.Template()
			users = append(users, &event.Prerequisite{Ref: &object.Ref{Group: key.Kind.Group, Kind: key.Kind.Kind, Namespace: key.Namespace, Name: key.Name}})
		}
	}
	return users
}

// abandoned reports whether a template without a binding will get none.
func (d *deliverer) abandoned() bool {
	return d.template.GetDeleting() || d.policy == nil && len(d.RequiredBy) == 0 && d.State != Pending
}

// remove has a copy deleted or, where it is to stay, released.
func (d *deliverer) remove(c *Copy, why string, causes ...*event.Assumption) {
	h := c.Holding
	preserved := h.GetPreserve() || d.draft.Preserves() && h.GetTemplateUid() == d.template.GetUid() ||
		slices.ContainsFunc(d.bindings, func(r revision) bool { return r.seen.Preserves() && r.seen.Spec.Resource.UID == h.GetTemplateUid() })
	switch c.causes = causes; {
	case h.GetDeleting():
		c.say(CopyLeaving, why+", and the member is deleting it")
	case slices.ContainsFunc(d.bindings, func(r revision) bool { return r.want == nil }):
		// Only the binding's conditional deletion shows that it was not orphaned on purpose.
		c.say(CopyLeaving, why+", and it goes after its binding")
	case h.GetAdopted():
		c.say(CopyLeaving, why+"; it is left running, since Swell did not create it")
		c.work = &event.Work{Verb: event.Work_VERB_RELEASE}
	case preserved:
		c.say(CopyLeaving, why+"; it is left running, as preserveResourcesOnDeletion asks")
		c.work = &event.Work{Verb: event.Work_VERB_RELEASE}
	case d.definesUnknownKind():
		c.say(CopyLeaving, why+"; it is left with its objects, since the log has never known their kind")
		c.work = &event.Work{Verb: event.Work_VERB_RELEASE}
	default:
		c.say(CopyLeaving, why)
		c.work = &event.Work{Verb: event.Work_VERB_REMOVE}
	}
}

// definesUnknownKind reports whether the template is a CRD that went before the log began.
// Copies of its kind are left alone, so its removal would wait for them for ever.
func (d *deliverer) definesUnknownKind() bool {
	return d.gone && d.Key.Kind == event.CRDs.GroupKind() &&
		!slices.ContainsFunc(d.catalog.GetResources(), func(r *event.Resource) bool { return r.CRD().GetName() == d.Key.Name })
}

// qualify completes a copy's work, and says what keeps it from being done.
func (d *deliverer) qualify(c *Copy, last *event.Receipt) {
	if c.Member.GetPhase() != index.Member_PHASE_KNOWN {
		c.work = nil
		c.say(CopyWaiting, "no courier has surveyed the member yet")
		if problem := c.Member.GetError(); problem != "" {
			c.Reason = "the member does not answer: " + problem
		}
		return
	}
	c.work.Cluster, c.work.Epoch = c.Cluster, c.Member.GetEpoch()
	if c.Holding.Live() {
		c.work.SeenUid, c.work.SeenDigest = c.Holding.GetUid(), c.Holding.GetDigest()
	}
	if last == nil || last.GetDigest() != c.work.GetDigest() {
		return
	}
	switch c.Receipt = last; last.GetResult() {
	case event.Receipt_RESULT_FAILED:
		c.say(CopyFailed, last.GetMessage())
		c.Failure = event.ReasonSyncFailed
	case event.Receipt_RESULT_CONFLICT:
		// A member's own namespace serves as well as Swell's would.
		if c.say(CopyConflict, last.GetMessage()); d.everywhere && d.wanted[c.Cluster] == nil {
			c.say(CopyKept, "the member has that namespace already")
		} else if !c.work.GetOverwrite() {
			c.Failure = event.ReasonSyncFailed
		}
	case event.Receipt_RESULT_WAITING:
		c.say(CopyWaiting, last.GetMessage())
	case event.Receipt_RESULT_HELD:
		c.say(CopyHeld, c.Reason+"; "+last.GetMessage())
	case event.Receipt_RESULT_UNSPECIFIED, event.Receipt_RESULT_DONE, event.Receipt_RESULT_STALE:
	}
}

// sumUp has the verdict tell of the worst that delivery meets.
func (d *deliverer) sumUp() {
	first := func(match func(*Copy) bool) (c *Copy, text string) {
		matches := slices.DeleteFunc(slices.Clone(d.Delivery.Copies), func(c *Copy) bool { return !match(c) })
		switch len(matches) {
		case 0:
			return nil, ""
		case 1:
			return matches[0], fmt.Sprintf("in %s: %s", matches[0].Cluster, matches[0].Reason)
		}
		return matches[0], fmt.Sprintf("in %s (and %d more): %s", matches[0].Cluster, len(matches)-1, matches[0].Reason)
	}
	if d.everywhere && d.State == Waiting {
		d.Reason += "; as a namespace it goes to every member"
	}
	failed, failure := first(func(c *Copy) bool { return c.Failure != "" })
	stuck, delay := first(func(c *Copy) bool { return c.State == CopyWaiting || c.State == CopyHeld })
	switch {
	case d.State == Failing:
	case d.placed != nil && !d.placed.Scheduled:
		d.fail(event.ReasonScheduleFailed, errors.New("it cannot be placed: "+d.placed.Message))
	case failed != nil:
		d.fail(failed.Failure, errors.New(failure))
	case stuck != nil:
		d.await("the member "+stuck.Cluster, "%s; %s", d.Reason, delay)
	}
}

// finalizeOnceClean keeps a deleted binding for as long as a member may hold a copy that goes with it.
// One whose template lives on, or has come again, goes at once: its successor must not wait for a member that is away.
func (d *deliverer) finalizeOnceClean() {
	for _, r := range d.bindings {
		if r.seen == nil || r.want == nil || !r.seen.Meta.GetDeleting() {
			continue
		}
		ends := d.gone || d.template == nil && !d.Known(d.Key.Kind) && d.resource.Watched() ||
			d.template != nil && r.seen.Spec.Resource.UID == d.template.GetUid() && d.Key.Kind != api.Namespace && d.abandoned()
		unclean, finalizer := "", r.seen.Scope().BindingFinalizer
		if named := r.seen.Destinations(); ends && d.standing == nil {
			for _, m := range d.Members() {
				if d.heard()[m.Name].GetHolding().Live() || named[m.Name] != nil && !d.Index.Member(m.Name).Told() {
					unclean = cmp.Or(unclean, m.Name)
				}
			}
		}
		r.want.SetFinalizer(finalizer, unclean != "" && slices.Contains(r.seen.Metadata.Finalizers, finalizer))
		if unclean != "" && d.State != Failing && d.State != Pending {
			d.await("the member "+unclean, "%s; its binding waits for %s to be clean", d.Reason, unclean)
		}
	}
}
