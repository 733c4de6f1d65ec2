package core

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// These steps copy into a binding what its policy and its template say.

// follow applies the policy and the template to the draft. If it cannot, it says why and changes nothing.
func (d *drafter) follow(draft *api.Binding) bool {
	p := d.claim.policy
	if what, missing := d.core.missingOverride(p); missing != "" {
		d.await(what, "%s and %s", d.Reason, missing)
		return false
	}
	carries := draft.Metadata.Claim() == p.Claim()
	if d.claim.dormant && !carries {
		d.await(nextChange, "%s; the policy is lazy, and waits for %s", d.Reason, nextChange)
		return false
	}

	next := draft.Clone()
	next.Metadata.SetClaim(p.Claim())
	if sized := d.size(next); !sized {
		return false
	}
	active := new(*next) // Follow replaces fields, and edits no marks.
	priority, ok := d.priority()
	if !ok {
		return false
	}
	bind.Follow(active, p.Policy, d.template.meta, priority, d.core.settings())
	if p.Lazy() && carries && (d.claim.dormant || !d.claim.moved) && !d.core.editedSince(d.template, draft) {
		if !sameBinding(next, active) {
			d.Reason, d.WaitsFor = d.Reason+"; the policy is lazy, and its last edit waits for "+nextChange, nextChange
		}
		active = next
	}
	*draft = *active
	return true
}

// size sets replicas or components. It reports false if they cannot be had now.
func (d *drafter) size(draft *api.Binding) bool {
	settings, op, gvk := d.core.settings(), api.InterpretComponent, d.template.meta.GetRef().GVK()
	var in *interpret.Interpreter
	if settings.GetMultiComponentWorkloads() {
		in = d.core.rulebook().Interpreter(op, gvk)
	}
	if in == nil {
		op = api.InterpretReplica
		in = d.core.rulebook().Interpreter(op, gvk)
	}
	id := interpretation{in, d.template.key, d.template.meta.GetDigest()}
	if sized, ok := d.core.sizes.Get(id); ok {
		copySize(draft, sized)
		return true
	}
	result, ok := d.consult(op, in)
	if !ok {
		return false
	}
	if result.Requirements != nil && in.Builtin && !settings.GetResourceQuotaEstimate() {
		result.Requirements = new(*result.Requirements)
		result.Requirements.PriorityClassName = ""
	}
	if err := bind.Size(draft, result, settings); err != nil {
		d.Fail(event.FailureReason(op), err)
		return false
	}
	if in != nil && in.Builtin && len(draft.Spec.ReplicaRequirements) <= smallBody {
		sized := &api.Binding{}
		copySize(sized, draft)
		d.core.sizes.Add(id, sized)
	}
	return true
}

func copySize(to, from *api.Binding) {
	to.Spec.Replicas, to.Spec.Components = from.Spec.Replicas, from.Spec.Components
	to.Spec.ReplicaRequirements = from.Spec.ReplicaRequirements
}

// consult asks an interpreter, if there is one. Where that fails or must wait, it says so in the result.
func (d *drafter) consult(op api.Operation, in *interpret.Interpreter) (interpret.Result, bool) {
	if in == nil {
		return interpret.Result{}, true
	}
	result, question, err := d.core.interpret(d.template.meta, op, in)
	if question != nil {
		d.questions = append(d.questions, question)
	}
	switch {
	case d.State == Failing:
	case question != nil:
		d.await("an answer from "+in.Name, "%s; it waits for an answer from %s", d.Reason, in.Name)
	case err != nil:
		if in.Missing {
			d.gate.blame(MissingRule)
		}
		d.Fail(event.FailureReason(op), fmt.Errorf("%s: %w", in.Name, err))
	}
	return result, question == nil && err == nil
}

// priority returns the value of the policy's priority class, if it names one.
func (d *drafter) priority() (value *int64, ok bool) {
	c, p := d.core, d.claim.policy
	class, named := p.PriorityClass()
	// Karmada gives only namespaced bindings a schedule priority.
	if !named || !c.settings().GetPriorityBasedScheduling() || d.template.key.Namespace == "" {
		return nil, true
	}
	switch source := p.Spec.SchedulePriority.PriorityClassSource; {
	case source != "KubePriorityClass":
		d.Fail(event.ReasonApplyFailed, fmt.Errorf("%v has priorityClassSource %q, which is not supported", p, source))
	case c.Index.Has(class):
		return new(gjson.GetBytes(c.Index.Body(class), "value").Int()), true
	case c.Known(class.Kind):
		d.Fail(event.ReasonApplyFailed, fmt.Errorf("%v names %s, which does not exist", p, api.Title(class)))
	default:
		d.await(fromBridge(c.unknown(class.Kind)), "%s; it waits, as %s", d.Reason, c.unknown(class.Kind))
	}
	return nil, false
}

// declare records on a workload's binding what it needs. Where that cannot be had, the last declaration stays.
func (d *drafter) declare(draft *api.Binding) {
	switch {
	case !d.core.settings().GetPropagateDeps():
	case !draft.Spec.PropagateDeps:
		draft.SetFinalizer(api.DependenciesFinalizer, false)
	case !depend.Due(draft):
	case depend.Declared(draft) && bind.FreshnessOf(draft, d.template.meta) != bind.Current:
		// Members may still run the template as it was, and need what that needed.
	default:
		in := d.core.rulebook().Interpreter(api.InterpretDependency, d.template.meta.GetRef().GVK())
		result, ok := d.consult(api.InterpretDependency, in)
		if !ok || in == nil {
			return
		}
		if err := depend.Declare(draft, result.Dependencies); err != nil {
			d.Fail(event.ReasonDependenciesFailed, err)
		}
	}
}
