package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/event"
)

// Check lists what is wrong with the objects of a hub on which Swell has nothing left to do.
//
// A policy keeps a template even if a better policy appears, and a lazy policy acts only when the template is edited.
// So one snapshot cannot tell whether the right policy won, or whether a lazy one acted in time. CheckSettling can.
func Check(objects []*Object, settings *event.Settings) []string {
	c := checker{hub: newHub(objects, settings)}
	for _, v := range c.verdicts() {
		c.template(v)
	}
	for _, b := range c.bindings {
		owner := metav1.GetControllerOf(b)
		isOwner := func(t *Object) bool { return t.GetUID() == owner.UID }
		if owner != nil && !deleting(b) && !slices.ContainsFunc(c.templates, isOwner) {
			c.fault(b, "it has outlived its template")
		}
		if deleting(b) && slices.Contains(b.GetFinalizers(), "karmada.io/binding-dependencies-distributor") {
			c.fault(b, "the finalizer for dependencies blocks its deletion")
		}
	}
	isPolicyFinalizer := func(name string) bool { return strings.HasSuffix(name, "propagation-policy-controller") }
	for _, p := range c.policies {
		if deleting(p) && slices.ContainsFunc(p.GetFinalizers(), isPolicyFinalizer) {
			c.fault(p, "its finalizer blocks its deletion")
		}
	}
	return c.faults
}

// CheckSettling runs Check on after, and also checks that Swell made the right changes since the snapshot before.
// No decision may have been under way at that snapshot, and only Swell and the scheduler may have written since.
func CheckSettling(before, after []*Object, settings *event.Settings) []string {
	old, c := newHub(before, settings), checker{hub: newHub(after, settings), faults: Check(after, settings)}
	for _, v := range old.verdicts() {
		at := slices.IndexFunc(c.templates, func(t *Object) bool { return t.GetUID() == v.Template.GetUID() })
		if at < 0 {
			c.fault(v.Template, "it has gone")
			continue
		}
		t, p := c.templates[at], v.Holder
		c.same(t, "holder", title(c.claimant(t)), title(p))

		was, now := old.bindingsOf(t), c.bindingsOf(t)
		keptByLazyPolicy := p != nil && !v.Skipped && lazy(p) && p == old.claimant(v.Template) && c.hasOverrides(p)
		if !keptByLazyPolicy || len(was) != 1 || len(now) != 1 {
			continue
		}
		switch made := was[0].GetAnnotations()[digestMark]; {
		case made == "" || digest(t) == "" || mayBeUnedited(t):
		case made != digest(t):
			c.follows(now[0], p)
		case text(claimOn(was[0])) == text(claimOf(p)):
			c.same(now[0], "placement under a lazy policy", text(placement(now[0])), text(placement(was[0])))
		}
	}
	return c.faults
}

const digestMark = "swell.io/digest"

type checker struct {
	*hub
	faults []string
}

func (c *checker) fault(o *Object, format string, args ...any) {
	c.faults = append(c.faults, title(o)+": "+fmt.Sprintf(format, args...))
}

func (c *checker) same(o *Object, what, got, want string) {
	if got != want {
		c.fault(o, "its %s is %s and should be %s", what, got, want)
	}
}

// bindingsOf returns the bindings that t owns and that are not being deleted. If there are none, it returns at most
// one binding that names t and has no owner.
func (h *hub) bindingsOf(t *Object) []*Object {
	var owned, orphans []*Object
	for _, b := range h.bindings {
		switch owner := metav1.GetControllerOf(b); {
		case deleting(b) || b.GetNamespace() != t.GetNamespace():
		case owner == nil && field[reference](b, "spec", "resource").match(t) == byName:
			orphans = append(orphans, b)
		case owner != nil && owner.UID == t.GetUID():
			owned = append(owned, b)
		}
	}
	if owned == nil {
		return orphans[:min(1, len(orphans))]
	}
	return owned
}

func lazy(p *Object) bool { return field[string](p, "spec", "activationPreference") == "Lazy" }

// mayBeUnedited reports whether t may be as it was when a lazy policy claimed it, so that the policy must still wait.
func mayBeUnedited(t *Object) bool {
	mark := t.GetAnnotations()["swell.io/lazy"]
	return mark != "" && mark == cmp.Or(digest(t), mark)
}

func (c *checker) template(v Verdict) {
	t, p := v.Template, v.Holder
	if !v.Skipped || p == nil {
		c.same(t, "claim", text(claimOn(t)), text(claimOf(p)))
	}
	if deleting(t) {
		return
	}
	acts := p != nil && !v.Skipped && c.hasOverrides(p) && (!lazy(p) || !mayBeUnedited(t))
	bindings := c.bindingsOf(t)
	if len(bindings) > 1 || len(bindings) == 0 && (acts || len(v.RequiredBy) > 0) {
		c.fault(t, "it has %d bindings", len(bindings))
	}
	if len(bindings) != 1 {
		return
	}
	b := bindings[0]
	if acts || p == nil {
		c.same(b, "claim", text(claimOn(b)), text(claimOf(p)))
	}
	if acts && !lazy(p) {
		c.follows(b, p)
	}
	if acts || p == nil && len(v.RequiredBy) > 0 {
		c.current(b, t)
	}
	if acts && c.builtIn(t) {
		c.same(b, "replicas", text(field[int64](b, "spec", "replicas")), text(field[int64](t, "spec", "replicas")))
		c.declares(b, t)
	}
	if c.settings.GetPropagateDeps() {
		c.lists(b, v.RequiredBy)
	}
}

// current checks that b is tied to t and was made from its present content.
func (c *checker) current(b, t *Object) {
	c.same(b, "template's UID", field[string](b, "spec", "resource", "uid"), string(t.GetUID()))
	if metav1.GetControllerOf(b) == nil {
		c.fault(b, "it has no owner")
	}
	if made, ok := b.GetAnnotations()[digestMark]; ok {
		c.same(b, "digest", made, cmp.Or(digest(t), made))
	}
}

// follows checks that binding b has the settings of policy p.
func (c *checker) follows(b, p *Object) {
	c.same(b, "placement", text(placement(b)), text(placement(p)))
	defaults := map[string]string{"schedulerName": "default-scheduler", "conflictResolution": "Abort"}
	for name, fallback := range defaults {
		c.same(b, name, field[string](b, "spec", name), cmp.Or(field[string](p, "spec", name), fallback))
	}
	isImport := func(r reference) bool { return r.Kind == "ServiceImport" }
	imports := slices.ContainsFunc(field[[]reference](p, "spec", "resourceSelectors"), isImport)
	propagatesDeps := func(o *Object) bool { return field[bool](o, "spec", "propagateDeps") }
	c.same(b, "propagateDeps", text(propagatesDeps(b)), text(imports || propagatesDeps(p)))
	suspended := func(o *Object) bool { return field[bool](o, "spec", "suspension", "dispatching") }
	c.same(b, "suspension", text(suspended(b)), text(suspended(p)))
}

// placement returns spec.placement of a policy or a binding, with the defaults that Karmada's webhook fills in.
func placement(o *Object) map[string]any {
	all := map[string]any{}
	if found := field[map[string]any](o.DeepCopy(), "spec", "placement"); found != nil {
		all = found
	}
	fill := func(m map[string]any, key string, value any) {
		if m[key] == nil {
			m[key] = value
		}
	}
	constraints, _ := all["spreadConstraints"].([]any)
	for _, item := range constraints {
		if constraint, ok := item.(map[string]any); ok {
			fill(constraint, "minGroups", 1)
			if constraint["spreadByLabel"] == nil {
				fill(constraint, "spreadByField", "cluster")
			}
		}
	}
	if scheduling, ok := all["replicaScheduling"].(map[string]any); ok {
		fill(scheduling, "replicaSchedulingType", "Divided")
		if scheduling["replicaSchedulingType"] == "Divided" {
			fill(scheduling, "replicaDivisionPreference", "Weighted")
		}
	}
	return all
}

// declares checks that a scheduled Deployment's binding names what its pods mount.
func (c *checker) declares(b, t *Object) {
	if !c.propagates(b) || len(field[[]struct{}](b, "spec", "clusters")) == 0 {
		return
	}
	for _, need := range mounted(t) {
		isNeed := func(r reference) bool { return r.Kind == need.Kind && r.Name == need.Name }
		if !slices.ContainsFunc(declared(b), isNeed) {
			c.fault(b, "it does not declare %s %s", need.Kind, need.Name)
		}
	}
	for _, r := range declared(b) {
		if r.Name == "" || !strings.Contains(text(t.Object["spec"]), text(r.Name)) {
			c.fault(b, "it declares %s %s, which its template does not name", r.Kind, r.Name)
		}
	}
}

// lists checks that spec.requiredBy of b names exactly these bindings, with their clusters.
func (c *checker) lists(b *Object, requirers []*Object) {
	type cluster struct {
		Name     string
		Replicas int
	}
	type requirer struct {
		Name     string
		Clusters []cluster
	}
	var got, want []string
	for _, r := range field[[]requirer](b, "spec", "requiredBy") {
		got = append(got, fmt.Sprint(r))
	}
	for _, r := range requirers {
		want = append(want, fmt.Sprint(requirer{r.GetName(), field[[]cluster](r, "spec", "clusters")}))
	}
	slices.Sort(got)
	slices.Sort(want)
	c.same(b, "requiredBy", fmt.Sprint(got), fmt.Sprint(want))
}
