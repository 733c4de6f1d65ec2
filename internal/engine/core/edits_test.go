package core_test

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// The world is small, so that things collide.
var (
	namespaces    = []string{"shop", "shop", "shop", "shop", "shop-dev", "blog", "kube-system"}
	names         = []string{"a", "a", "b"}
	labelKeys     = []string{"app", "in"}
	labelValues   = []string{"x", "y", ""}
	templateKinds = []object.Kind{deployment, deployment, deployment, configMap, configMap, object.Secret, widget, otherWidget, clusterRole}
)

// An editor changes the hub at random, as users do.
type editor struct {
	*hub
	t *rapid.T
}

// pick draws evenly. Rapid's own generators favour the first choices, which leaves rare paths untried.
func pick[T any](t *rapid.T, choices ...T) T {
	n := 0
	for range 6 {
		if n *= 2; rapid.Bool().Draw(t, "") {
			n++
		}
	}
	return choices[n*len(choices)/64]
}

func (e editor) oneIn(n int) bool { return pick(e.t, append(make([]bool, n-1), true)...) }

func (e editor) patchf(key object.Key, format string, args ...any) {
	patch := fmt.Appendf(nil, format, args...)
	e.t.Logf("patch %v %s", key, patch)
	e.patch(key, patch)
}

func (e editor) key(kinds ...object.Kind) object.Key {
	key := object.Key{Kind: pick(e.t, kinds...), Name: pick(e.t, names...)}
	if e.resource(key.Kind).GetNamespaced() {
		key.Namespace = pick(e.t, namespaces...)
	}
	return key
}

// some edits one of the objects of these kinds, if there is any.
func (e editor) some(edit func(object.Key), kinds ...object.Kind) {
	if keys := e.Keys(kinds...); len(keys) > 0 {
		edit(pick(e.t, keys...))
	}
}

func (e editor) edit() {
	policies := []object.Kind{api.PropagationPolicy, api.ClusterPropagationPolicy}
	bindings := []object.Kind{api.ResourceBinding, api.ClusterResourceBinding}
	switch pick(e.t, 0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7, 8, 9, 10, 10) {
	case 0:
		e.template(e.key(templateKinds...))
	case 1:
		e.some(e.template, templateKinds...)
	case 2:
		e.policy()
	case 3:
		e.some(e.tweak, policies...)
	case 4:
		e.some(e.remove, policies...)
	case 5:
		e.some(e.remove, append(bindings, templateKinds...)...)
	case 6:
		if key := e.key(api.OverridePolicy, api.ClusterOverridePolicy); e.Get(key) == nil {
			e.patchf(key, `{}`)
		} else {
			e.remove(key)
		}
	case 7:
		e.some(e.spoil, bindings...)
	case 8, 9:
		e.some(e.meddle, templateKinds...)
	case 10:
		e.disown()
	}
}

func (e editor) remove(key object.Key) {
	e.t.Logf("delete %v", key)
	e.delete(key)
}

func (e editor) template(key object.Key) {
	labels := map[string]*string{}
	for _, label := range labelKeys {
		if labels[label] = nil; !e.oneIn(3) {
			labels[label] = new(pick(e.t, labelValues...))
		}
	}
	content := fmt.Sprintf(`"data":{"v":"%d"}`, pick(e.t, 1, 2))
	switch key.Kind {
	case deployment:
		content = fmt.Sprintf(`"spec":{"replicas":%d,"template":{"spec":{"volumes":[{"configMap":{"name":%q}},{"secret":{"secretName":%q}}]}}}`,
			pick(e.t, 1, 2), pick(e.t, names...), pick(e.t, names...))
	case widget:
		need := api.Dependency{APIVersion: "v1", Kind: "ConfigMap", LabelSelector: e.labelSelector()}
		content = fmt.Sprintf(`"spec":{"needs":[%s]}`, must(json.Marshal(need)))
	}
	e.patchf(key, `{"metadata":{"labels":%s},%s}`, must(json.Marshal(labels)), content)
}

// widgetRule makes a Widget need whatever it lists.
const widgetRule = `{"spec":{"target":{"apiVersion":"example.com/v1","kind":"Widget"},
	"customizations":{"dependencyInterpretation":{"luaScript":"function GetDependencies(w) return w.spec.needs end"}}}}`

func (e editor) labelSelector() *metav1.LabelSelector {
	s := &metav1.LabelSelector{}
	for range pick(e.t, 1, 1, 2) {
		r := metav1.LabelSelectorRequirement{Key: pick(e.t, labelKeys...), Operator: pick[metav1.LabelSelectorOperator](e.t, "", "In", "NotIn", "Exists", "DoesNotExist")}
		switch r.Operator {
		case "":
			s.MatchLabels = map[string]string{r.Key: pick(e.t, labelValues...)}
			continue
		case "In", "NotIn":
			r.Values = []string{pick(e.t, labelValues...), pick(e.t, labelValues...)}
		}
		s.MatchExpressions = append(s.MatchExpressions, r)
	}
	return s
}

// selector mostly aims at a template that exists.
func (e editor) selector(named bool) api.ResourceSelector {
	target := e.key(templateKinds...)
	e.some(func(key object.Key) { target = key }, target.Kind)
	s := api.ResourceSelector{
		APIVersion: e.resource(target.Kind).GetRef().APIVersion(), Kind: target.Kind.Kind,
		Namespace: pick(e.t, "", "", "", target.Namespace, target.Namespace, target.Namespace, "blog"),
	}
	switch how := pick(e.t, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 4, 5); {
	case named || how == 1:
		s.Name = target.Name
	case how == 2:
		s.LabelSelector = e.labelSelector()
	case how == 3:
		s.LabelSelector = &metav1.LabelSelector{}
	case how == 4:
		s.LabelSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Resembles"}}}
	case how == 5:
		s.APIVersion += "beta1"
	}
	if e.oneIn(3) {
		e.widen(&s, target.Kind.Group)
	}
	return s
}

func (e editor) policy() {
	key := e.key(api.PropagationPolicy, api.ClusterPropagationPolicy)
	key.Name = pick(e.t, "p", "q", "r")
	preemption := pick(e.t, "Never", "Never", "Always")
	var selectors []api.ResourceSelector
	for range pick(e.t, 1, 2, 3) {
		selectors = append(selectors, e.selector(preemption == "Always"))
	}
	// Karmada's webhook gives a policy a finalizer and an ID.
	metadata, scope := "", api.ScopeOf(key.Namespace)
	if e.Get(key) == nil && e.oneIn(2) {
		metadata = fmt.Sprintf(`"finalizers":[%q],"labels":{%q:"id-%d"}`, scope.PolicyFinalizer, scope.PolicyIDLabel, e.Version)
	}
	e.patchf(key, `{"metadata":{%s},"spec":{"schedulerName":"other","resourceSelectors":%s,"preemption":%q,"priority":%d,"propagateDeps":%t,%s,%s,%s}}`,
		metadata, must(json.Marshal(selectors)), preemption, pick(e.t, 0, 0, 1, 2), !e.oneIn(4), e.placement(), e.laziness(), e.overrides())
	if e.oneIn(3) {
		e.exclude(key)
	}
}

func (e editor) placement() string {
	return fmt.Sprintf(`"placement":{"clusterAffinity":{"clusterNames":[%q]},"replicaScheduling":%s}`, pick(e.t, "m1", "m2", "m3"), pick(e.t, "null", "{}"))
}

func (e editor) laziness() string {
	return `"activationPreference":` + pick(e.t, "null", "null", `"Lazy"`)
}

func (e editor) overrides() string {
	return `"dependentOverrides":` + pick(e.t, "null", "null", "null", "null", `["a"]`)
}

func (e editor) tweak(policy object.Key) {
	if e.oneIn(6) {
		e.exclude(policy)
		return
	}
	e.patchf(policy, `{"spec":{%s}}`, pick(e.t, `"priority":-1`, `"priority":-1`, `"priority":3`, e.placement(), e.placement(), e.laziness(), e.overrides(),
		`"propagateDeps":false`, `"conflictResolution":"Overwrite"`, `"suspension":{"dispatching":true}`))
}

func (e editor) spoil(binding object.Key) {
	e.patchf(binding, "%s", pick(e.t, `{"spec":{"replicas":9}}`, `{"spec":{"placement":null}}`, `{"spec":{"requiredBy":null}}`,
		`{"metadata":{"labels":null}}`, `{"metadata":{"annotations":null}}`, `{"metadata":{"ownerReferences":null}}`, `{"status":{"n":1}}`))
}

// meddle does to a template what is no edit of its content, such as pasting in another's claim.
func (e editor) meddle(key object.Key) {
	switch pick(e.t, 0, 1, 2, 3, 4, 4) {
	case 0:
		e.patchf(key, `{"status":{"n":%d}}`, e.Version)
	case 1:
		e.patchf(key, `{"metadata":{"finalizers":%s}}`, pick(e.t, "null", `["example.com/hold"]`))
	case 2:
		e.patchf(key, `{"metadata":{"labels":{%q:%s}}}`, api.ClaimedByLabel, pick(e.t, "null", `"other"`))
	case 3:
		e.patchf(key, `{"metadata":{"labels":{%q:null}}}`, pick(e.t, api.Scopes[:]...).PolicyIDLabel)
	case 4:
		e.some(func(other object.Key) {
			marks := api.Marks{}.Clone()
			marks.SetClaim(api.MarksOf(e.Meta(other)).Claim())
			e.patchf(key, `{"metadata":%s}`, must(json.Marshal(marks)))
		}, templateKinds...)
	}
}
