package core

import (
	"fmt"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// MaxBindingBytes is the most that etcd stores by default.
const MaxBindingBytes = 3 << 19

func (c *Core) bindingsOf(template object.Key) []*api.Binding {
	var all []*api.Binding
	for _, key := range c.Index.Bindings(template) {
		if b := c.sharedBinding(key); b != nil {
			all = append(all, b)
		}
	}
	return all
}

// sharedBinding returns a binding that must not be changed; nil if there is none or it cannot be read.
func (c *Core) sharedBinding(key object.Key) *api.Binding {
	b, ok := c.fresh.Get(key)
	if !ok {
		b, _ = c.Binding(key)
	}
	return b
}

// newBindingRef names the binding that a template would get now.
func (c *Core) newBindingRef(template object.Key) *object.Ref {
	kind := api.ScopeOf(template.Namespace).Binding
	name := bind.Name(template, func(name string) bool {
		return c.Index.Has(object.Key{Kind: kind, Namespace: template.Namespace, Name: name})
	})
	return c.Resource(kind).GetRef().At(template.Namespace, name)
}

// finalize lets a deleted binding go, as far as that is Swell's to do. Where it delivers, deliver has the last word.
func (c *Core) finalize(b *api.Binding) revision {
	draft := b.Clone()
	// Swell is the dependencies distributor, and needs no finalizer to notice that a binding went.
	draft.SetFinalizer(api.DependenciesFinalizer, false)
	if c.Resource(b.Scope().Binding).GetOwn() && !c.Delivers() {
		draft.SetFinalizer(b.Scope().BindingFinalizer, false)
	}
	return revision{ref: b.Meta.GetRef(), seen: b, want: draft}
}

// editedSince reports whether the user has changed a template since a binding was made from it.
func (c *Core) editedSince(s *subject, b *api.Binding) bool {
	if freshness := bind.FreshnessOf(b, s.meta); freshness != bind.Unverified {
		return freshness == bind.Outdated
	}
	return s.record.GetEditedAt() > c.Index.Record(b.Key()).GetChangedAt()
}

// A bindingResult says what is to become of a template's bindings.
type bindingResult struct {
	Summary
	// key names the binding, present or to come. current is the one at the hub, unless that is on its way out.
	key     object.Key
	current *api.Binding

	revisions  []revision
	requiredBy []string
	// conflict says on what the workloads that need the template disagree; "" if on nothing.
	conflict        string
	merelyRefreshes bool
	questions       []*event.Question
	check           *event.Question

	// placement is nil unless Swell places the binding.
	placement *delivery.Placement
	copies    map[string]*fleet.Copy // Nil until needed.
}

// A drafter works out one bindingResult.
type drafter struct {
	core     *Core
	template *subject
	claim    *claimResult
	gate     *gate
	bindingResult
}

// decideBinding picks the template's binding from all that name it, and brings it up to date.
func (c *Core) decideBinding(s *subject, claimed *claimResult, g *gate, all []*api.Binding) *bindingResult {
	d := &drafter{core: c, template: s, claim: claimed, gate: g, bindingResult: bindingResult{Summary: claimed.Summary}}
	leaving := d.pick(all)
	var needs []*index.Need
	if c.settings().GetPropagateDeps() && !api.IsSwellsOwn(s.key) {
		needs = c.Index.Needs(s.meta)
	}
	for _, n := range needs {
		d.requiredBy = append(d.requiredBy, n.GetBinding())
	}
	if claimed.policy == nil {
		d.conflict = depend.Conflict(needs)
	}
	if len(needs) > 0 && claimed.policy == nil && d.State != Pending {
		d.set(Bound, "%s; it follows the workloads that need it", d.Reason)
	}
	switch {
	case d.current == nil && claimed.policy == nil && len(needs) == 0:
	case s.meta.GetDeleting() && (d.current == nil || d.current.Owner() == nil):
		// It gets no new binding, and does not take back an orphaned one.
		d.set(Waiting, "it is being deleted")
	case d.current == nil && leaving != nil:
		what := "the old " + api.Title(leaving.Key()) + " to go"
		d.await(what, "%s; it waits for %s", d.Reason, what)
	default:
		d.revise(needs)
	}
	return &d.bindingResult
}

// pick sets the current binding. It lets go of those that are being deleted or were made for an earlier
// template of that name, and returns one of them.
func (d *drafter) pick(all []*api.Binding) (leaving *api.Binding) {
	for _, b := range all {
		switch owner := b.Owner(); {
		case b.Meta.GetDeleting():
			d.revisions, leaving = append(d.revisions, d.core.finalize(b)), b
		case owner != nil && string(owner.UID) != d.template.meta.GetUid():
			leaving = b
			if d.gate.admitsRemoval(b) {
				d.revisions = append(d.revisions, revision{ref: b.Meta.GetRef(), seen: b})
			}
		case d.current == nil, d.current.Owner() == nil && owner != nil:
			d.current = b
		}
	}
	return leaving
}

// revise takes a draft of the binding through its steps: policy, dependents, placement, digest and dependencies.
func (d *drafter) revise(needs []*index.Need) {
	seen, template := d.current, d.template.meta
	ref, draft := d.newDraft()
	if draft == nil {
		return
	}
	followed := d.followClaim(draft)
	keep := depend.Keep{Strangers: d.gate.keepsStrangers(draft), Delivers: d.core.Delivers()}
	attached := false
	if d.core.settings().GetPropagateDeps() {
		attached = d.gate.run(attaching, draft, func() { depend.Attach(draft, needs, keep) })
	}
	if seen == nil && !followed && (len(needs) == 0 || !attached) {
		return
	}
	d.key = draft.Key()

	// A new digest tells members of the template's new content.
	// A rule that fails must not let that through with old replicas.
	dependency := len(needs) > 0 || keep.Strangers
	refresh := followed || dependency && (d.claim.policy == nil || d.claim.dormant || seen == nil)
	if d.core.Delivers() {
		if admitted := d.gate.run(owning, draft, func() { d.place(draft, refresh) }); !admitted {
			d.placement = nil
		}
	}
	stamp := false
	if refresh {
		d.gate.run(owning, draft, func() { bind.Own(draft, template) })
		stamp = seen == nil || d.claim.edit != nil || !bind.Stamped(seen, template) || !sameBinding(seen, draft)
	}
	if stamp {
		bind.StampDigest(draft, template)
	}
	d.gate.run(declaring, draft, func() { d.declare(draft) })

	if err := checkSize(draft, len(needs)); err != nil {
		d.Fail(event.ReasonAttachFailed, err)
		return
	}
	d.revisions = append(d.revisions, revision{ref: ref, seen: seen, want: draft, stamp: stamp})
	d.merelyRefreshes, d.check = d.gate.merelyRefreshes(seen, draft), d.gate.worksCheck(seen)
}

// newDraft starts from the current binding or from nothing. The draft is nil if no binding may be made.
func (d *drafter) newDraft() (*object.Ref, *api.Binding) {
	if d.current != nil {
		return d.current.Ref(), d.current.Clone()
	}
	ref := d.core.newBindingRef(d.template.key)
	if err := d.gate.checkWorkName(ref); err != nil {
		d.Fail(event.ReasonApplyFailed, err)
		return nil, nil
	}
	if !d.gate.admitsName(ref) {
		return nil, nil
	}
	return ref, bind.New(ref)
}

// followClaim has the draft follow the template's policy, and reports whether it does. Without one it drops its claim.
func (d *drafter) followClaim(draft *api.Binding) bool {
	if d.claim.policy != nil {
		return d.gate.follow(draft, d.follow)
	}
	// The template's release may have been written without the binding's.
	if d.claim.moved || !api.MarksOf(d.template.meta).Claim().Exists() {
		d.gate.run(releasing, draft, func() { draft.Metadata.SetClaim(api.Claim{}) })
	}
	return false
}

// checkSize refuses the binding of a dependency that too many workloads need.
func checkSize(draft *api.Binding, workloads int) error {
	if workloads == 0 {
		return nil
	}
	if doc, _ := encode(draft); len(doc) > MaxBindingBytes { // Diff reports a draft that cannot be encoded.
		return fmt.Errorf("with %d workloads that need it, its binding would take %d bytes "+
			"and outgrow the API server's limit of %d", workloads, len(doc), MaxBindingBytes)
	}
	return nil
}
