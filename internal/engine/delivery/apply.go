package delivery

import (
	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// AsItShouldBe is the reason of an applied copy about which there is nothing more to say.
const AsItShouldBe = "it is as it should be"

// OnItsWay is the reason of a copy that is being sent.
const OnItsWay = "it is on its way"

// apply decides about a copy that belongs in the member.
func (p *planner) apply(c *Copy, m Member) {
	if p.detached() {
		c.set(Kept, "its binding no longer follows the template, so the member keeps what it has")
		return
	}
	err := p.pin(c, m.Cluster).render(c, m.Cluster)
	failure := event.ReasonOverrideFailed
	if err == nil {
		err, failure = p.addOptions(c, m.Cluster), event.ReasonSyncFailed
	}
	c.jobStatus = finishedJob(p.Template.Meta, p.Bindings.Current, c.Cluster, c.Observed)
	switch desired := p.Bindings.Desired; {
	case c.jobStatus != nil:
		c.set(Finished, "the Job has finished, and does not run again")
	case LostPolicy(desired) && (err != nil || c.deliveredDigest() != c.Digest):
		c.set(Kept, "no policy claims it any more, so the member keeps what it has")
	case c.Pin.Frozen && (err != nil || !p.matches(c)):
		c.set(Behind, c.Pin.Behind)
	case err != nil:
		c.set(Failed, err.Error())
		c.Failure = failure
	case c.Observed.Live() && c.Observed.GetDeleting():
		c.set(Waiting, "it is being deleted in the member, and will then be applied again")
	case p.matches(c) && c.Observed.GetDigest() != c.Digest:
		c.set(Applied, "it is create-only, so it stays as it was created")
	case p.matches(c):
		c.set(Applied, AsItShouldBe)
		if c.Pin.Frozen {
			c.Pin.Behind = "" // It has the template as it is.
		}
	case desired != nil && desired.Suspended(c.Cluster):
		c.set(Suspended, "delivery is suspended")
	case p.awaited(c) != "":
		c.set(Waiting, "it waits for "+p.awaited(c))
	case !p.Template.Everywhere && !p.written(c):
		c.set(Sending, "it is sent once its binding is written")
		p.prepare(c)
	case p.predecessor(c) != "":
		c.set(Waiting, "it waits for the old copy to leave "+p.predecessor(c)+", as purgeMode Directly asks")
	default:
		c.set(Sending, OnItsWay)
		if c.Observed.Live() && c.Observed.GetDigest() == c.Digest && c.Observed.GetDrifted() {
			c.Reason = "it was changed in the member, and is being repaired"
		}
		c.work = p.applyWork(c, p.Bindings.Current)
		p.guardLostOverride(c)
	}
}

// LostPolicy reports whether a binding, which may be nil, was placed by a policy that no longer claims its template,
// and follows no workload either. Its copies stay as they were delivered.
func LostPolicy(b *api.Binding) bool {
	return b != nil && b.Spec.Placement != nil && !b.Metadata.Claim().Exists() && !isDependency(b)
}

// deliveredDigest returns that of the copy in the member, or of one that was lost there; "" if neither is known.
func (c *Copy) deliveredDigest() string {
	if c.Observed.Live() {
		return c.Observed.GetDigest()
	}
	return c.record.GetLostDigest()
}

// guardLostOverride is for a copy that is about to lose an override. One command may be deleting that and the
// propagation policy, in either order. So the work waits a moment, and is done only if the hub still has the policy.
func (p *planner) guardLostOverride(c *Copy) {
	o := c.Observed
	uncounted := o.Live() && o.GetSource() == "" && o.GetDigest() != c.Digest // An older mark does not say.
	if p.Template.Policy == nil || !uncounted && int(o.GetOverrides()) <= len(c.RenderSpec.GetOverrides()) {
		return
	}
	c.Causes = []*event.Assumption{event.Assume(p.Template.Policy)}
	if !uncounted {
		c.Delay = recreateDelay
	}
}

// applyWork returns the work that applies a copy, after the dependencies that a binding declares.
func (p *planner) applyWork(c *Copy, declaring *api.Binding) *event.Work {
	return &event.Work{
		Verb: event.Work_VERB_APPLY, Digest: c.Digest, RenderSpec: c.RenderSpec, Retention: p.Rules.Retention,
		Preserve: p.Bindings.Desired.Preserves(), Overwrite: p.overwrites(), Needs: p.needs(c, declaring),
		Options: c.options, RetentionWebhook: p.Rules.Webhooks[api.Retain],
	}
}

// detached reports whether the binding will not catch up with the template, as after its policy was deleted.
func (p *planner) detached() bool {
	t, desired := p.Template, p.Bindings.Desired
	if t.Meta.GetDeleting() && desired.Owner() == nil {
		return true
	}
	return !t.Everywhere && !p.upToDate && desired.Meta != nil && !bind.Stamped(desired, t.Meta)
}

// matches reports whether the member has the copy as it should be.
func (p *planner) matches(c *Copy) bool {
	o := c.Observed
	// Its dependents wait until its mark names the template's last edit, even if that changed nothing else in the copy.
	awaited := c.options.GetNeeded() && o.GetSource() != "" && o.GetSource() != c.options.GetSource()
	// A copy that has never had Karmada's marks gets them with its next write. One that has lost its policy keeps them.
	misnamed := o.GetIdentity() != "" && o.GetIdentity() != p.identity && !c.createdOnce() &&
		!LostPolicy(p.Bindings.Desired)
	return o.Live() && !o.GetDrifted() && !awaited && !misnamed && (o.GetDigest() == c.Digest || c.createdOnce()) &&
		o.GetTemplateUid() == p.Template.Meta.GetUid() && o.GetPreserve() == p.Bindings.Desired.Preserves()
}

// written reports whether the binding at the hub already says what the copy is to be.
func (p *planner) written(c *Copy) bool {
	current := p.current[c.Cluster]
	return p.upToDate && current != nil && current.Replicas == c.Destination.Replicas
}

// overwrites reports whether a member's own object may be taken over.
// As in Karmada, the template's annotation beats the policy.
func (p *planner) overwrites() bool {
	if own := p.Template.Meta.GetMarks()[api.ConflictAnnotation]; own == "overwrite" || own == "abort" {
		return own == "overwrite"
	}
	return p.Bindings.Desired != nil && p.Bindings.Desired.Spec.ConflictResolution == api.ConflictOverwrite
}

// finishedJob returns the last status of a Job that has run in a cluster; nil for any other copy.
// The binding, which may be nil, remembers it once the Job is gone from the member.
func finishedJob(template *object.Meta, b *api.Binding, cluster string, observed *event.ObservedCopy) []byte {
	kind := template.Key().Kind
	if observed.GetTemplateUid() == template.GetUid() && status.Finished(kind, observed.GetStatus()) {
		return observed.GetStatus()
	}
	if b == nil || b.Status == nil || bind.Inherited(b, template) || !status.Finished(kind, b.Finished(cluster)) {
		return nil
	}
	return b.Finished(cluster)
}
