package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// deliver runs the delivery stage, and then derives the template's state.
func (c *Core) deliver(v *Verdict, s *subject, template delivery.Template, bound *bindingResult) {
	desired := sortBindings(bound).Desired
	staged := c.stagingOf(s.key, s.meta, desired)
	for _, r := range v.bindings {
		if r.want != nil && r.want == desired {
			if err := staged.mark(desired, bound.current); err != nil {
				v.Fail(event.ReasonDependenciesFailed, err)
			}
		}
	}
	v.Delivery, v.Staging = c.plan(s, template, bound, staged), staged.describe()
	if v.Delivery != nil {
		v.NextLook = v.Delivery.NextLook
	}
	c.reserve(v, bound.placement)
	if v.Delivery == nil {
		return
	}
	if template.Everywhere && v.State == Waiting {
		v.Reason += "; as a namespace it goes to every member"
	}
	switch problem := v.Delivery.Problem; {
	case problem == nil || v.State == Failing:
	case problem.WaitsFor == "":
		v.Fail(problem.Failure, errors.New(problem.Message))
	default:
		v.await(problem.WaitsFor, "%s; %s", v.Reason, problem.Message)
		v.Failure = problem.Failure
	}
	keepFinalizers(v)
	for _, r := range v.bindings {
		if r.want != nil && r.want == desired {
			r.want.SetList(api.LeavingAnnotation, v.Delivery.Leaving)
		}
	}
	if c.settings().GetSyncAutoscaledReplicas() && bound.placement != nil {
		c.syncReplicas(v, desired)
	}
}

// plan fetches what the delivery stage reads, and runs it. Staged may be nil.
func (c *Core) plan(s *subject, template delivery.Template, bound *bindingResult, staged *staging) *delivery.Result {
	if s.resource.GetCustom() {
		template.CRD = s.resource.CRD()
	}
	in := delivery.Input{
		Key: s.key, Template: template, Bindings: sortBindings(bound), Placement: bound.placement,
		Members: c.Fleet(), Fleet: c.Standing(), Copies: bound.copies, Now: c.now(), AssumeHealthy: c.supposed,
		Settings: c.settings(), Resource: s.resource, Cache: c.renders,
	}
	if staged != nil {
		in.Staging = staged
	}
	if in.Copies == nil {
		in.Copies = c.copies(s.key)
	}
	if template.Presence == delivery.Present {
		in.Rules = c.rulebook().Delivery(s.meta.GetRef().GVK())
	}
	in.Lookup = &lookup{core: c, key: s.key, template: template, bindings: in.Bindings, requiredBy: bound.requiredBy}
	return delivery.Plan(in)
}

// planFor returns the plan for a template that exists, with its binding unchanged. Given no copies, it reads them.
func (c *Core) planFor(s *subject, b *api.Binding, copies map[string]*fleet.Copy) *delivery.Result {
	template := delivery.Template{Presence: delivery.Present, Meta: s.meta, Body: c.Index.Body(s.key)}
	return c.plan(s, template, &bindingResult{current: b, copies: copies}, c.stagingOf(s.key, s.meta, b))
}

// syncReplicas gives a template the number of replicas that the members' autoscalers have chosen.
func (c *Core) syncReplicas(v *Verdict, b *api.Binding) {
	if n, differs := v.Delivery.AutoscaledReplicas(c.placement(b)); differs {
		v.Reason += fmt.Sprintf("; its members' autoscalers have chosen %d replicas", n)
		body := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, n)
		v.writes = append(v.writes, &event.Write{Verb: event.Write_VERB_PATCH, Target: v.subject, Body: body})
	}
}

// keepFinalizers lets each deleted binding go, unless it has to wait for a member.
func keepFinalizers(v *Verdict) {
	for _, r := range v.bindings {
		if r.seen == nil || r.want == nil || !r.seen.Meta.GetDeleting() {
			continue
		}
		cluster, waits := v.Delivery.Finalizing[r.seen.Key()]
		finalizer := r.seen.Scope().BindingFinalizer
		r.want.SetFinalizer(finalizer, waits && slices.Contains(r.seen.Metadata.Finalizers, finalizer))
		if waits && v.State != Failing && v.State != Pending {
			v.await("the member "+cluster, "%s; its binding waits for %s to be clean", v.Reason, cluster)
		}
	}
}

func sortBindings(bound *bindingResult) delivery.Bindings {
	b := delivery.Bindings{Current: bound.current, Desired: bound.current}
	for _, r := range bound.revisions {
		if r.seen == bound.current {
			b.Desired = r.want
		} else {
			b.Old = append(b.Old, r.seen)
		}
	}
	return b
}

// presentTemplate is for a verdict that has the claim's and the binding's result, and not yet delivery's.
func (c *Core) presentTemplate(v *Verdict, s *subject, claimed *claimResult) delivery.Template {
	unwanted := claimed.policy == nil && len(v.RequiredBy) == 0 && v.State != Pending
	t := delivery.Template{
		Presence: delivery.Present, Subject: v.subject, Meta: s.meta, Body: c.Index.Body(s.key),
		Everywhere: c.goesEverywhere(s.meta), Abandoned: s.meta.GetDeleting() || unwanted,
	}
	if claimed.policy != nil {
		t.Policy = claimed.policy.Meta
	}
	t.ShowsStatus = t.Abandoned && c.Index.Answer(s.key, event.TemplateStatus) != nil
	return t
}

// goesEverywhere reports whether a template is a Namespace that all members get without a policy.
func (c *Core) goesEverywhere(template *object.Meta) bool {
	key := template.Key()
	inEveryCluster := slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, key.Name)
	return key.Kind == api.Namespace && !template.GetDeleting() && !inEveryCluster &&
		c.skipNamespace(key.Name) == "" && template.GetLabels()[api.SkipNamespaceLabel] != "true"
}

func (c *Core) absentTemplate(v *Verdict, presence delivery.Presence) delivery.Template {
	t := delivery.Template{Presence: presence, Subject: v.subject, Absence: v.Reason, Causes: v.causes}
	t.DefinesUnknownKind = presence == delivery.Deleted && v.Key.Kind == event.CRDs.GroupKind() &&
		c.definedBy(v.Key.Name) == nil
	return t
}

// definedBy returns the catalog's entry for the kind of a CRD; nil if there is none.
func (c *Core) definedBy(crd string) *event.Resource {
	for _, r := range c.catalog.GetResources() {
		if r.CRD().GetName() == crd {
			return r
		}
	}
	return nil
}

// copies returns what is known of a template in the members whose copies are listed.
func (c *Core) copies(key object.Key) map[string]*fleet.Copy {
	all := maps.Collect(c.Index.Copies(key))
	maps.DeleteFunc(all, func(cluster string, _ *fleet.Copy) bool { return !c.Index.Member(cluster).Listed() })
	return all
}

// placement returns a binding's placement, which must not be changed; nil if it has none.
func (c *Core) placement(b *api.Binding) *api.Placement {
	if b == nil || b.Spec.Placement == nil {
		return nil
	}
	p, ok := c.placements.Get(string(b.Spec.Placement))
	if !ok {
		// The schema rules out one that cannot be read.
		if err := json.Unmarshal(b.Spec.Placement, &p); err != nil {
			p = nil
		}
		c.placements.Add(string(b.Spec.Placement), p)
	}
	return p
}

// A lookup implements delivery.Lookup for one template.
type lookup struct {
	core       *Core
	key        object.Key
	template   delivery.Template
	bindings   delivery.Bindings
	requiredBy []string
}

func (l *lookup) Overrides() []*render.Policy { return l.core.Overrides(l.template.Meta) }

func (l *lookup) Shares() map[string]*event.RenderSpec {
	b := l.bindings.Desired
	if b == nil {
		return nil
	}
	workload := l.core.isWorkload(l.template.Meta) && b.Spec.Components == nil
	return render.Specs(b, l.key.Kind, l.template.Body, l.core.placement(b), api.ParseTargets(b.Spec.Clusters), workload)
}

// Dependencies leaves out those that Swell cannot deliver.
func (l *lookup) Dependencies(b *api.Binding) (needs []*event.Prerequisite) {
	if !l.core.settings().GetPropagateDeps() {
		return nil
	}
	for _, term := range depend.Terms(b) {
		r := l.core.Resource(term.Kind)
		if !r.Watched() || !r.GetNamespaced() {
			continue
		}
		need := &event.Prerequisite{Ref: r.GetRef().At(term.Namespace, term.Name)}
		if term.Labels != nil {
			need.Selector = term.Labels.String()
		}
		needs = append(needs, need)
	}
	return needs
}

func (l *lookup) HasHeldObjects(cluster string) bool {
	defined := l.core.definedBy(l.key.Name)
	return defined != nil && l.core.Index.Count(index.HeldOfKind(cluster, defined.Kind()), 1) > 0
}

func (l *lookup) NamespaceTerminating() bool { return l.core.Index.Terminating(l.key.Namespace) }

// Dependents gives none for a template that has dependencies itself, so that objects which need each other can go.
// Only the agent can tell whether the workloads are still in its member, since they may be another partition's.
func (l *lookup) Dependents() (users []*event.Prerequisite) {
	if depend.Terms(l.bindings.Current) != nil {
		return nil
	}
	for _, b := range l.Requirers() {
		users = append(users, &event.Prerequisite{Ref: refTo(b.Template())})
	}
	return users
}

func (l *lookup) Requirers() (bindings []*api.Binding) {
	const most = 64
	kind := api.ScopeOf(l.key.Namespace).Binding
	for _, name := range l.requiredBy[:min(len(l.requiredBy), most)] {
		if b := l.core.sharedBinding(object.Key{Kind: kind, Namespace: l.key.Namespace, Name: name}); b != nil {
			bindings = append(bindings, b)
		}
	}
	return bindings
}

func (l *lookup) Answer(operation string) *event.Answer {
	return l.core.Index.Answer(l.key, api.Operation(operation))
}

func (l *lookup) NoBinding() *event.Assumption {
	return event.AssumeAbsent(l.core.newBindingRef(l.key))
}

// refTo only names an object. It does not say how to reach it.
func refTo(key object.Key) *object.Ref {
	return &object.Ref{Group: key.Kind.Group, Kind: key.Kind.Kind, Namespace: key.Namespace, Name: key.Name}
}

func validText(text string) string { return strings.ToValidUTF8(text, "?") }
