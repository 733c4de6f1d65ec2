package core

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/depend"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/interpret"
	"github.com/swell-io/swell/internal/object"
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

func metas(bindings []*api.Binding) []*object.Meta {
	all := make([]*object.Meta, len(bindings))
	for i, b := range bindings {
		all[i] = b.Meta
	}
	return all
}

func (d *decider) remove(b *api.Binding) {
	if d.holdsRemoval(b) {
		return
	}
	d.bindings = append(d.bindings, revision{ref: b.Meta.GetRef(), seen: b})
}

// finalize lets a deleted binding go, as far as that is Swell's to do. Where it delivers, the members have the last word.
func (d *decider) finalize(b *api.Binding) {
	draft := b.Clone()
	// Swell is the dependencies distributor, and needs no finalizer to notice that a binding went.
	draft.SetFinalizer(api.DependenciesFinalizer, false)
	if d.Resource(b.Scope().Binding).GetOwn() && !d.Delivers() {
		draft.SetFinalizer(b.Scope().BindingFinalizer, false)
	}
	d.bindings = append(d.bindings, revision{ref: b.Meta.GetRef(), seen: b, want: draft})
}

// decideBinding runs after decideClaim.
func (d *decider) decideBinding(all []*api.Binding) {
	seen, leaving := d.sortOut(all)
	d.standing = seen
	var needs []*index.Need
	if d.settings.GetPropagateDeps() && d.Key != api.DigestKey && d.Key != api.TakeoverRecord {
		needs = d.Index.Needs(d.template)
	}
	for _, n := range needs {
		d.RequiredBy = append(d.RequiredBy, n.GetBinding())
	}
	if len(needs) > 0 && d.policy == nil && d.State != Pending {
		d.say(Bound, "%s; it follows the workloads that need it", d.Reason)
	}
	if seen == nil && d.policy == nil && len(needs) == 0 {
		return
	}

	// A template that is being deleted gets no new binding, and does not take back an orphaned one.
	switch {
	case d.template.GetDeleting() && (seen == nil || seen.Owner() == nil):
		d.say(Waiting, "it is being deleted")
	case seen == nil && leaving != nil:
		what := "the old " + api.Title(leaving.Key()) + " to go"
		d.await(what, "%s; it waits for %s", d.Reason, what)
	default:
		d.revise(seen, needs)
	}
}

// sortOut picks the template's binding, and sees off those that are being deleted or were made for an earlier namesake.
func (d *decider) sortOut(all []*api.Binding) (mine, leaving *api.Binding) {
	for _, b := range all {
		switch owner := b.Owner(); {
		case b.Meta.GetDeleting():
			d.finalize(b)
			leaving = b
		case owner != nil && string(owner.UID) != d.template.GetUid():
			d.remove(b)
			leaving = b
		case mine == nil, mine.Owner() == nil && owner != nil:
			mine = b
		}
	}
	return mine, leaving
}

// revise takes the binding through the stages. Seen is nil if there is none yet.
func (d *decider) revise(seen *api.Binding, needs []*index.Need) {
	var draft *api.Binding
	ref := seen.Ref()
	if seen == nil {
		if ref = d.newRef(); d.sharesWork(ref) || d.holdsName(ref) {
			return
		}
		draft = bind.New(ref)
	} else {
		draft = seen.Clone()
	}

	followed := false
	switch {
	case d.policy != nil:
		followed = d.followGuarded(draft)
	case d.moved || !api.MarksOf(d.template).Claim().Exists():
		// The template's release may have been written without the binding's.
		d.guard(StaleClaim, draft, d.releaseExcused, func() { draft.Metadata.SetClaim(api.Claim{}) })
	}
	keep := depend.Keep{Strangers: d.holdsStrangers(draft), Preserve: d.Delivers()}
	attached := d.settings.GetPropagateDeps() && d.guard(Dependencies, draft, d.attachExcused, func() { depend.Attach(draft, needs, keep) })
	if seen == nil && !followed && (len(needs) == 0 || !attached) {
		return
	}
	d.Verdict.Binding = draft.Key()

	// Sealing tells members of the template's new content. A rule that fails must not let that through with old replicas.
	refresh := followed || (len(needs) > 0 || keep.Strangers) && (d.policy == nil || d.held || seen == nil)
	if d.Delivers() && !d.guard(BindingFields, draft, d.ownExcused, func() { d.place(draft, refresh) }) {
		d.placed = nil
	}
	stamp := false
	if refresh {
		d.guard(BindingFields, draft, d.ownExcused, func() { bind.Own(draft, d.template) })
		stamp = seen == nil || d.own != nil || !bind.Sealed(seen, d.template) || !sameBinding(seen, draft)
	}
	if stamp {
		bind.Seal(draft, d.template)
	}
	d.guard(Dependencies, draft, d.declarationExcused, func() { d.declare(draft) })

	if len(needs) > 0 {
		if doc, err := encode(draft); err == nil && len(doc) > MaxBindingBytes {
			d.fail(event.ReasonAttachFailed, fmt.Errorf("with %d workloads that need it, its binding would take %d bytes and outgrow the API server's limit of %d",
				len(needs), len(doc), MaxBindingBytes))
			return
		}
	}
	d.bindings = append(d.bindings, revision{ref: ref, seen: seen, want: draft, stamp: stamp})
	d.Refresh = d.merelyRefreshes(seen, draft)
	d.checkWorks(seen)
}

func (d *decider) newRef() *object.Ref {
	kind := api.ScopeOf(d.Key.Namespace).Binding
	name := bind.Name(d.Key, func(name string) bool {
		return d.Index.Has(object.Key{Kind: kind, Namespace: d.Key.Namespace, Name: name})
	})
	return d.Resource(kind).GetRef().At(d.Key.Namespace, name)
}

// follow applies the policy and the template to the draft. If it cannot, it says why and changes nothing.
func (d *decider) follow(draft *api.Binding) bool {
	p := d.policy
	if what, missing := d.missingOverride(p); missing != "" {
		d.await(what, "%s and %s", d.Reason, missing)
		return false
	}
	carries := draft.Metadata.Claim() == p.Claim()
	if d.held && !carries {
		d.await(nextChange, "%s; the policy is lazy, and waits for %s", d.Reason, nextChange)
		return false
	}

	next := draft.Clone()
	next.Metadata.SetClaim(p.Claim())
	if !d.size(next) {
		return false
	}
	active := new(*next) // Follow replaces fields, and edits no marks.
	priority, ok := d.priority()
	if !ok {
		return false
	}
	bind.Follow(active, p.Policy, d.template, priority, d.settings)
	if p.Lazy() && carries && (d.held || !d.moved) && !d.edited(draft) {
		if !sameBinding(next, active) {
			d.Reason, d.WaitsFor = d.Reason+"; the policy is lazy, and its last edit waits for "+nextChange, nextChange
		}
		active = next
	}
	*draft = *active
	return true
}

// edited reports whether the user has changed the template since the binding was made.
func (d *decider) edited(b *api.Binding) bool {
	if currency := bind.CurrencyOf(b, d.template); currency != bind.Unverified {
		return currency == bind.Outdated
	}
	return d.record.GetEditedAt() > d.Index.Record(b.Key()).GetChangedAt()
}

// size sets replicas or components. It reports false if they cannot be had now.
func (d *decider) size(draft *api.Binding) bool {
	op, gvk := api.InterpretComponent, d.template.GetRef().GVK()
	var in *interpreter
	if d.settings.GetMultiComponentWorkloads() {
		in = d.rulebook().interpreter(op, gvk)
	}
	if in == nil {
		op = api.InterpretReplica
		in = d.rulebook().interpreter(op, gvk)
	}
	question := asked{in, d.Key, d.template.GetDigest()}
	if sized, ok := d.rulebook().sizes.Get(question); ok {
		copySize(draft, sized)
		return true
	}
	result, ok := d.consult(op, in)
	if !ok {
		return false
	}
	if result.Requirements != nil && in.builtin && !d.settings.GetResourceQuotaEstimate() {
		result.Requirements = new(*result.Requirements)
		result.Requirements.PriorityClassName = ""
	}
	if err := bind.Size(draft, result, d.settings); err != nil {
		d.fail(event.FailureReason(op), err)
		return false
	}
	if in != nil && in.builtin && len(draft.Spec.ReplicaRequirements) <= smallBody {
		sized := &api.Binding{}
		copySize(sized, draft)
		d.rulebook().sizes.Add(question, sized)
	}
	return true
}

// consult asks an interpreter, if there is one. Where that fails or must wait, it says so in the verdict.
func (d *decider) consult(op api.Operation, in *interpreter) (interpret.Result, bool) {
	if in == nil {
		return interpret.Result{}, true
	}
	result, err := d.interpret(op, in)
	switch {
	case d.State == Failing:
	case errors.Is(err, errAsked):
		d.await("an answer from "+in.name, "%s; %v from %s", d.Reason, err, in.name)
	case err != nil:
		if in.missing {
			d.blame(MissingRule)
		}
		d.fail(event.FailureReason(op), fmt.Errorf("%s: %w", in.name, err))
	}
	return result, err == nil
}

// priority returns the value of the policy's priority class, if it names one.
func (d *decider) priority() (value *int64, ok bool) {
	class, named := d.policy.PriorityClass()
	// Karmada gives only namespaced bindings a schedule priority.
	if !named || !d.settings.GetPriorityBasedScheduling() || d.Key.Namespace == "" {
		return nil, true
	}
	switch source := d.policy.Spec.SchedulePriority.PriorityClassSource; {
	case source != "KubePriorityClass":
		d.fail(event.ReasonApplyFailed, fmt.Errorf("%v has priorityClassSource %q, which is not supported", d.policy, source))
	case d.Index.Has(class):
		return new(gjson.GetBytes(d.Index.Body(class), "value").Int()), true
	case d.Known(class.Kind):
		d.fail(event.ReasonApplyFailed, fmt.Errorf("%v names %s, which does not exist", d.policy, api.Title(class)))
	default:
		d.await(fromBridge(d.unknown(class.Kind)), "%s; it waits, as %s", d.Reason, d.unknown(class.Kind))
	}
	return nil, false
}

// declare records on a workload's binding what it needs. Where that cannot be had, the last declaration stays.
func (d *decider) declare(draft *api.Binding) {
	switch {
	case !d.settings.GetPropagateDeps():
	case !draft.Spec.PropagateDeps:
		draft.SetFinalizer(api.DependenciesFinalizer, false)
	case !depend.Due(draft):
	case depend.Declared(draft) && bind.CurrencyOf(draft, d.template) != bind.Current:
		// Members may still run the template as it was, and need what that needed.
	default:
		in := d.rulebook().interpreter(api.InterpretDependency, d.template.GetRef().GVK())
		if result, ok := d.consult(api.InterpretDependency, in); ok && in != nil {
			if err := depend.Declare(draft, result.Dependencies); err != nil {
				d.fail(event.ReasonDependenciesFailed, err)
			}
		}
	}
}
