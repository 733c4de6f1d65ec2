package core

import (
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Decide says what should be of a template, a policy, a rebalancer, a rollout or a Cluster of this partition, and why.
// It changes nothing.
func (c *Core) Decide(key object.Key) *Verdict { return c.decide(key, asIs) }

// Explain is Decide, and also names the template's rivals and why each cluster was or was not chosen.
func (c *Core) Explain(key object.Key) *Verdict { return c.decide(key, explaining) }

// A mode says what a verdict is for.
type mode int

const (
	asIs mode = iota
	explaining
	// ungated lets no takeover hold anything back, even in shadow.
	ungated
)

// A subject is the object that a verdict is about, as the index has it.
type subject struct {
	key      object.Key
	resource *event.Resource // Nil for a kind that the catalog lacks.
	record   *index.Record   // Nil if absent, as meta is.
	meta     *object.Meta
	explain  bool
}

func (c *Core) decide(key object.Key, m mode) *Verdict {
	record := c.Index.Record(key)
	s := &subject{
		key: key, resource: c.resources[key.Kind], record: record, meta: record.GetMeta(), explain: m == explaining,
	}
	v := &Verdict{Key: key, Position: c.Position(), Summary: Summary{State: Absent}}
	if s.meta != nil {
		v.subject = event.Assume(s.meta)
	}
	if api.IsPolicy(key.Kind) || slices.Contains(api.ForDelivery, key.Kind) && key.Kind != api.Cluster {
		v.State = PolicyAbsent
	}
	g := c.newGate(s, m)
	switch blocker := c.Blocker(); {
	case blocker != "":
		v.await(fromBridge(blocker), "nothing is decided while %s", blocker)
	case api.IsPolicy(key.Kind):
		c.decidePolicy(v)
	case key.Kind == api.Cluster && c.Delivers():
		c.decideCluster(v)
	case key.Kind == api.ClusterTaintPolicy && c.Delivers() && s.resource.Watched():
		c.decideTaintPolicy(v, s.meta)
	case key.Kind == api.WorkloadRebalancer && c.Delivers() && s.resource.Watched():
		c.decideRebalancer(v)
	case api.IsRolloutPolicy(key.Kind) && c.Delivers() && s.resource.Watched():
		c.decideRolloutPolicy(v)
	case api.IsRollout(key.Kind) && c.Delivers() && s.resource.Watched():
		c.decideRollout(v, s)
	case s.meta == nil || !api.IsTemplate(key.Kind):
		c.decideAbsent(v, s, g)
	default:
		c.decideTemplate(v, s, g)
	}
	g.finish(v)
	return v
}

// decideTemplate runs the stages. Each gets the results of those before it, and the gate may undo its changes.
func (c *Core) decideTemplate(v *Verdict, s *subject, g *gate) {
	bindings := c.bindingsOf(s.key)
	if err := checkFormats(s.meta, bindings); err != nil {
		v.Fail(event.ReasonApplyFailed, err)
		return
	}
	claimed := c.decideClaim(s)
	g.admitClaim(claimed)
	bound := c.decideBinding(s, claimed, g, bindings)

	v.Summary, v.Policy, v.Rivals = bound.Summary, claimed.holder, claimed.rivals
	v.Binding, v.RequiredBy, v.Refresh = bound.key, bound.requiredBy, bound.merelyRefreshes
	v.own, v.causes = claimed.edit, claimed.causes
	v.bindings, v.questions, v.check = bound.revisions, bound.questions, bound.check
	if claimed.preempted != nil && claimed.edit != nil {
		message := fmt.Sprintf("%v preempts %v", claimed.policy, claimed.preempted)
		v.notices = append(v.notices, Notice{OnWrite: true, Reason: event.ReasonPreempted, Message: message})
	}
	if bound.conflict != "" {
		v.notices = append(v.notices, Notice{
			OfBinding: true, Warning: true, Reason: event.ReasonDependencyConflict,
			Message: "the workloads that need it disagree: " + bound.conflict,
		})
	}
	if claimed.policy != nil {
		v.follows = event.Assume(claimed.policy.Meta)
	}
	if c.Delivers() {
		c.deliver(v, s, c.presentTemplate(v, s, claimed), bound)
	}
}

// checkFormats refuses marks that a newer Swell wrote.
func checkFormats(template *object.Meta, bindings []*api.Binding) error {
	for _, b := range bindings {
		if err := bind.CheckFormat(b.Meta.GetMarks()); err != nil {
			return err
		}
	}
	return bind.CheckFormat(template.GetMarks())
}

// decideAbsent removes the bindings and the copies of a template that is known to be gone.
func (c *Core) decideAbsent(v *Verdict, s *subject, g *gate) {
	presence := c.explainAbsence(v, s)
	deleted := presence == delivery.Deleted
	// Without a resource to ask for, the subject only names the key.
	ref := refTo(s.key)
	if deleted && s.resource.Served() {
		ref = s.resource.GetRef().At(s.key.Namespace, s.key.Name)
	}
	v.subject = event.AssumeAbsent(ref)

	bound := &bindingResult{}
	for _, b := range c.bindingsOf(s.key) {
		switch {
		case b.Meta.GetDeleting():
			bound.revisions = append(bound.revisions, c.finalize(b))
		case !deleted:
		case b.Owner() == nil:
			bound.key, bound.current = b.Key(), b
			v.set(Absent, "it does not exist, and its binding was orphaned on purpose")
		case g.admitsRemoval(b):
			bound.revisions = append(bound.revisions, revision{ref: b.Meta.GetRef(), seen: b})
		}
	}
	v.Binding, v.bindings = bound.key, bound.revisions
	if c.Delivers() {
		c.deliver(v, s, c.absentTemplate(v, presence), bound)
	}
}

// explainAbsence says why the index lacks a template, and so whether that means that it was deleted.
func (c *Core) explainAbsence(v *Verdict, s *subject) delivery.Presence {
	switch kind := s.key.Kind; {
	case s.resource.GetRemoved():
		v.set(Absent, "its kind was removed")
		v.causes = append(v.causes, event.AssumeAbsent(s.resource.CRD()))
		return delivery.Deleted
	case s.resource == nil:
		v.set(Skipped, "the hub does not serve its kind")
		if c.Known(kind) && len(c.Index.Bindings(s.key)) == 0 {
			return delivery.Unserved
		}
	case !s.resource.Watched() || !api.IsTemplate(kind):
		v.set(Skipped, "its kind is skipped")
	case s.resource.GetNamespaced() != (s.key.Namespace != ""):
		v.set(Skipped, "its kind has another scope")
	case !c.Known(kind):
		v.await(fromBridge(c.unknown(kind)), "%s", c.unknown(kind))
		return delivery.Unlisted
	default:
		v.set(Absent, "it does not exist")
		return delivery.Deleted
	}
	return delivery.Unwatched
}
