package twin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/event"
)

// Check lists every way in which a settled hub departs from what it should be.
//
// Claims hold and lazy policies wait, so one picture cannot tell whether the right policy won a
// claim or whether a lazy one acted in time. CheckSettling can.
func Check(objects []*Object, settings *event.Settings) []string {
	c := checker{hub: newHub(objects, settings)}
	for _, v := range c.verdicts() {
		c.template(v)
	}
	for _, b := range c.bindings {
		owner := metav1.GetControllerOf(b)
		if owner != nil && !deleting(b) && !slices.ContainsFunc(c.templates, func(t *Object) bool { return t.GetUID() == owner.UID }) {
			c.fault(b, "it has outlived its template")
		}
		if deleting(b) && slices.Contains(b.GetFinalizers(), "karmada.io/binding-dependencies-distributor") {
			c.fault(b, "it is held by the finalizer for dependencies")
		}
	}
	for _, p := range c.policies {
		if deleting(p) && slices.ContainsFunc(p.GetFinalizers(), func(f string) bool { return strings.HasSuffix(f, "propagation-policy-controller") }) {
			c.fault(p, "it is held by its finalizer")
		}
	}
	return c.faults
}

// CheckSettling is Check of after, and also holds it against before. That is an earlier picture,
// since when only the engine and the scheduler have written, and with no decision under way.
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
		if p == nil || v.Skipped || !lazy(p) || p != old.claimant(v.Template) || !c.hasOverrides(p) || len(was) != 1 || len(now) != 1 {
			continue
		}
		switch made := was[0].GetAnnotations()[digestMark]; {
		case made == "" || digest(t) == "" || mayBeHeld(t):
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

// bindingsOf returns the live bindings of t, an orphaned one only if it has no other.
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

// mayBeHeld reports whether t may be as it was when a lazy policy claimed it.
func mayBeHeld(t *Object) bool {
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
	acts := p != nil && !v.Skipped && c.hasOverrides(p) && (!lazy(p) || !mayBeHeld(t))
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

func (c *checker) follows(b, p *Object) {
	c.same(b, "placement", text(placement(b)), text(placement(p)))
	for name, fallback := range map[string]string{"schedulerName": "default-scheduler", "conflictResolution": "Abort"} {
		c.same(b, name, field[string](b, "spec", name), cmp.Or(field[string](p, "spec", name), fallback))
	}
	imports := slices.ContainsFunc(field[[]reference](p, "spec", "resourceSelectors"), func(r reference) bool { return r.Kind == "ServiceImport" })
	c.same(b, "propagateDeps", text(field[bool](b, "spec", "propagateDeps")), text(imports || field[bool](p, "spec", "propagateDeps")))
	c.same(b, "suspension", text(field[bool](b, "spec", "suspension", "dispatching")), text(field[bool](p, "spec", "suspension", "dispatching")))
}

// placement returns a policy's or a binding's, with admission's defaults.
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
			if fill(constraint, "minGroups", 1); constraint["spreadByLabel"] == nil {
				fill(constraint, "spreadByField", "cluster")
			}
		}
	}
	if scheduling, ok := all["replicaScheduling"].(map[string]any); ok {
		if fill(scheduling, "replicaSchedulingType", "Divided"); scheduling["replicaSchedulingType"] == "Divided" {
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
		if !slices.ContainsFunc(declared(b), func(r reference) bool { return r.Kind == need.Kind && r.Name == need.Name }) {
			c.fault(b, "it does not declare %s %s", need.Kind, need.Name)
		}
	}
	for _, r := range declared(b) {
		if r.Name == "" || !strings.Contains(text(t.Object["spec"]), text(r.Name)) {
			c.fault(b, "it declares %s %s, which its template does not name", r.Kind, r.Name)
		}
	}
}

// lists checks that b names exactly these bindings, with their clusters.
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
