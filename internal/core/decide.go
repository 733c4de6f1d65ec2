package core

import (
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/claim"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/place"
	"github.com/swell-io/swell/internal/selector"
)

// Decide says what should be of a template or a policy of this partition, and why. It changes nothing.
func (c *Core) Decide(key object.Key) *Verdict { return c.decide(key, asIs) }

// Explain is Decide, and also names the template's rivals.
func (c *Core) Explain(key object.Key) *Verdict { return c.decide(key, explaining) }

// A decider works out one verdict.
type decider struct {
	*Core
	*Verdict
	explain  bool
	mode     mode
	settings *event.Settings
	resource *event.Resource
	record   *index.Record
	template *object.Meta // Nil if absent.

	policy *selector.Policy // The one that holds the template once the verdict is carried out.
	held   bool             // That policy is lazy and has yet to be activated.
	moved  bool             // The verdict makes, moves or releases the claim.

	restrained bool // A takeover may hold changes back.

	standing *api.Binding           // The template's binding at the hub, unless that is on its way out.
	gone     bool                   // The template is known not to exist.
	placed   *place.Result          // Nil unless Swell places the binding.
	copies   map[string]*index.Copy // Nil until needed.
}

func (c *Core) decide(key object.Key, m mode) *Verdict {
	d := decider{
		Core: c, Verdict: &Verdict{Key: key, Position: c.Position()}, explain: m == explaining, mode: m,
		settings: c.catalog.GetSettings(), resource: c.resources[key.Kind], record: c.Index.Record(key),
	}
	d.template = d.record.GetMeta()
	if d.template != nil {
		d.subject = event.Assume(d.template)
	}
	if c.supposed {
		d.mode = unrestrained
	}
	d.restrained = d.restrains()
	switch blocker := c.Blocker(); {
	case blocker != "":
		d.await(fromBridge(blocker), "nothing is decided while %s", blocker)
	case api.IsPolicy(key.Kind):
		d.decidePolicy()
	case d.template == nil || !api.IsTemplate(key.Kind):
		d.decideAbsent()
	default:
		d.decideTemplate()
	}
	d.conclude()
	return d.Verdict
}

func (d *decider) say(state State, format string, args ...any) {
	d.State, d.Reason = state, fmt.Sprintf(format, args...)
}

func (d *decider) fail(reason string, err error) {
	d.State, d.Failure, d.Reason, d.WaitsFor = Failing, reason, err.Error(), ""
}

// await makes the verdict pending until something has come.
func (d *decider) await(what, format string, args ...any) {
	d.say(Pending, format, args...)
	d.WaitsFor = what
}

// nextChange is what a lazy policy waits for.
const nextChange = "the template's next change"

func fromBridge(why string) string { return "the bridge: " + why }

func (d *decider) decideTemplate() {
	bindings := d.bindingsOf(d.Key)
	for _, m := range append(metas(bindings), d.template) {
		if err := bind.CheckFormat(m.GetMarks()); err != nil {
			d.fail(event.ReasonApplyFailed, err)
			return
		}
	}
	d.decideClaim()
	d.holdClaim()
	if d.policy != nil {
		d.follows = event.Assume(d.policy.Meta)
	}
	if d.decideBinding(bindings); d.Delivers() {
		d.deliver()
	}
}

// decidePolicy lets a deleted policy go once no template bears its claim.
func (d *decider) decidePolicy() {
	p := d.Core.Policy(d.Key)
	switch {
	case p == nil:
		d.say(Absent, "it does not exist")
	case !p.Meta.GetDeleting() && p.Fault != nil:
		d.fail(event.ReasonApplyFailed, fmt.Errorf("it claims nothing, as %w", p.Fault))
	case !p.Meta.GetDeleting():
		d.say(Active, "it claims what it selects")
	case !slices.Contains(p.Meta.GetFinalizers(), p.Scope().PolicyFinalizer):
		d.say(Pending, "it is being deleted")
	case d.Index.Count(index.Claims(d.Key), 1) > 0:
		d.await("its claims to be released", "it is being deleted, and waits for its claims to be released")
	default:
		d.say(Absent, "it was deleted and holds no template")
		// Other partitions may hold claims too, and only the hub can speak for them all.
		d.vacancy = &event.Vacancy{Label: p.Scope().PolicyIDLabel, Value: p.Claim().ID, Collections: d.collections(p)}
		rest := slices.DeleteFunc(slices.Clone(p.Meta.GetFinalizers()), func(f string) bool { return f == p.Scope().PolicyFinalizer })
		d.own = &edit{ownMetadata{Finalizers: p.Meta.GetFinalizers()}, ownMetadata{Finalizers: rest}}
	}
}

// collections returns where a policy's claims can be.
func (d *decider) collections(p *selector.Policy) []*object.Ref {
	var refs []*object.Ref
	for _, t := range p.Terms {
		r := d.Resource(t.Kind)
		listed := slices.ContainsFunc(refs, func(ref *object.Ref) bool { return ref.Key() == object.Key{Kind: t.Kind, Namespace: t.Namespace} })
		readable := d.Index.Progress(t.Kind).GetPhase() != index.Progress_PHASE_REFUSED
		if r.Watched() && readable && api.IsTemplate(t.Kind) && !listed && (r.GetNamespaced() || t.Namespace == "") {
			refs = append(refs, r.GetRef().At(t.Namespace, ""))
		}
	}
	return refs
}

// decideAbsent removes the bindings of a template that is known to be gone.
func (d *decider) decideAbsent() {
	switch {
	case d.resource.GetRemoved():
		d.say(Absent, "its kind was removed")
		d.gone, d.causes = true, append(d.causes, event.AssumeAbsent(d.resource.CRD()))
	case d.resource == nil:
		d.say(Skipped, "the hub does not serve its kind")
	case !d.resource.Watched() || !api.IsTemplate(d.Key.Kind):
		d.say(Skipped, "its kind is skipped")
	case d.resource.GetNamespaced() != (d.Key.Namespace != ""):
		d.say(Skipped, "its kind has another scope")
	case !d.Known(d.Key.Kind):
		d.await(fromBridge(d.unknown(d.Key.Kind)), "%s", d.unknown(d.Key.Kind))
	default:
		d.say(Absent, "it does not exist")
		d.gone = true
	}
	// Without a resource to ask for, the subject only names the key.
	ref := &object.Ref{Group: d.Key.Kind.Group, Kind: d.Key.Kind.Kind, Namespace: d.Key.Namespace, Name: d.Key.Name}
	if d.gone && d.resource.Served() {
		ref = d.resource.GetRef().At(d.Key.Namespace, d.Key.Name)
	}
	d.subject = event.AssumeAbsent(ref)
	for _, b := range d.bindingsOf(d.Key) {
		switch {
		case b.Meta.GetDeleting():
			d.finalize(b)
		case d.gone && b.Owner() != nil:
			d.remove(b)
		case d.gone:
			d.Verdict.Binding, d.standing = b.Key(), b
			d.say(Absent, "it does not exist, and its binding was orphaned on purpose")
		}
	}
	if d.Delivers() {
		d.deliver()
	}
}

// ranked returns the policies that could claim the template, the best first.
func (d *decider) ranked() []claim.Contender {
	var policies []*selector.Policy
	for _, key := range d.Index.Selectors(d.template) {
		if p := d.Core.Policy(key); p != nil {
			policies = append(policies, p)
		}
	}
	return claim.Rank(d.template, d.resource.GetVersions(), policies)
}
