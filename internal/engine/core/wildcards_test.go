package core_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func addKind(c *event.Catalog, kind object.Kind, namespaced bool) *event.Resource {
	ref := &object.Ref{Group: kind.Group, Version: "v1", Kind: kind.Kind, Resource: strings.ToLower(kind.Kind) + "s"}
	own := slices.Contains(api.ForDelivery, kind)
	r := &event.Resource{Ref: ref, Versions: []string{"v1"}, Namespaced: namespaced, Own: own, Skipped: own}
	c.Resources = append(c.Resources, r)
	return r
}

func (s *stage) serve(kind object.Kind, namespaced bool) {
	r := addKind(s.catalog, kind, namespaced)
	s.engine.log(s.catalog.Event())
	s.engine.list(s.hub, r)
}

// widen puts wildcards or a namespace pattern into a selector.
func (e editor) widen(s *api.ResourceSelector, group string) {
	s.APIVersion = pick(e.t, "*", "*", "*", "*/*", "*/v1", "*/v2", group+"/*", s.APIVersion)
	s.Kind = pick(e.t, "*", "*", "*", s.Kind)
	s.Namespace = pick(e.t, s.Namespace, s.Namespace, s.Namespace, "*", "shop*", "shop-*", "*o?", "b???")
}

// exclude replaces a policy's exclusions, in its field or in its annotation.
func (e editor) exclude(policy object.Key) {
	excluded := must(json.Marshal(pick(e.t, []api.ExcludedResource{},
		[]api.ExcludedResource{{Kind: "ConfigMap"}}, []api.ExcludedResource{{APIVersion: "apps/v9"}, {Name: "b"}},
		[]api.ExcludedResource{{Namespace: "*-dev"}}, []api.ExcludedResource{{APIVersion: "v1", Name: "?", Namespace: "shop"}},
		[]api.ExcludedResource{{Name: "a*", LabelSelector: e.labelSelector()}})))
	if e.oneIn(3) {
		e.patchf(policy, `{"metadata":{"annotations":{%q:%q}}}`, api.ExcludedAnnotation, excluded)
	} else {
		e.patchf(policy, `{"spec":{"excludedResources":%s}}`, excluded)
	}
}

// disown makes an object look as if no user had written it, or undoes that.
func (e editor) disown() {
	switch pick(e.t, 0, 0, 1, 2, 3) {
	case 0:
		e.some(func(key object.Key) {
			e.patchf(key, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"o","uid":"o","controller":%t}]}}`, !e.oneIn(3))
		}, templateKinds...)
	case 1:
		e.patchf(e.key(object.Secret), `{"type":%q}`, pick(e.t, "helm.sh/release.v1", "Opaque"))
	case 2:
		e.patchf(object.Key{Kind: configMap, Namespace: "shop", Name: "kube-root-ca.crt"}, `{}`)
	case 3:
		e.patchf(object.Key{Kind: clusterRole, Name: "admin"}, `{"metadata":{"labels":{"kubernetes.io/bootstrapping":%s}}}`,
			pick(e.t, `"rbac-defaults"`, `"rbac-defaults"`, "null"))
	}
}

func newDeliveringStage() *stage {
	s := newStage()
	s.catalog.Settings.Deliver = true
	s.serve(api.Cluster, false)
	return s
}

func TestAWildcardCostsWhatItSelects(t *testing.T) {
	for selector, want := range map[string]int{
		`{apiVersion: "*", kind: "*", labelSelector: {matchLabels: {app: a7}}}`: 4,
		`{apiVersion: "*", kind: "*", name: o7}`:                                4,
		`{apiVersion: "*", kind: "*", namespace: team-a}`:                       80,
		`{apiVersion: "*", kind: "*", namespace: "team-*"}`:                     80,
		`{apiVersion: "apps/*", kind: "*", namespace: "other*"}`:                40,
		`{apiVersion: "*", kind: "*", namespace: "none-*"}`:                     0,
	} {
		s := newDeliveringStage()
		for i := range 40 {
			for _, title := range []string{"ConfigMap team-a", "Deployment team-a", "ConfigMap other", "Deployment other"} {
				s.apply(fmt.Sprintf("%s/o%d: {metadata: {labels: {app: a%[2]d}}}", title, i))
			}
		}
		s.settle()
		s.apply("ClusterPropagationPolicy p: {spec: {resourceSelectors: [" + selector + "]}}")
		s.watch()
		if got := len(s.engine.dirty) - 1; got != want {
			t.Errorf("%s made %d templates dirty, want %d", selector, got, want)
		}
		if got := strings.Count(s.settle(), "create ResourceBinding"); got != want {
			t.Errorf("%s bound %d templates, want %d", selector, got, want)
		}
	}
}

func TestATemplateMeetsOnlyTheWildcardsThatMaySelectIt(t *testing.T) {
	s := newDeliveringStage()
	for i := range 50 {
		s.apply(fmt.Sprintf(`ClusterPropagationPolicy team%d: {spec: {resourceSelectors: [{apiVersion: "*", kind: "*", namespace: "team%[1]d-*"}]}}`, i))
		s.apply(fmt.Sprintf(`ClusterPropagationPolicy app%d: {spec: {resourceSelectors: [{apiVersion: "*", kind: "*", labelSelector: {matchLabels: {app: a%[1]d}}}]}}`, i))
	}
	s.apply("ConfigMap team7-dev/c: {metadata: {labels: {app: a9}}}")
	s.watch()
	key := s.key("ConfigMap team7-dev/c")
	want := []object.Key{s.key("ClusterPropagationPolicy app9"), s.key("ClusterPropagationPolicy team7")}
	if got := s.engine.owner(key).Index.Selectors(s.Meta(key)); !slices.Equal(got, want) {
		t.Errorf("it meets %v, want %v", got, want)
	}
}

func TestOverridesWithWildcardsApplyFirst(t *testing.T) {
	s := newDeliveringStage()
	s.apply(`Deployment shop/web: {}
ConfigMap shop/settings: {}
ConfigMap shop/spared: {}
ConfigMap blog/settings: {}
OverridePolicy shop/a-kind: {spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}
OverridePolicy shop/b-group: {spec: {resourceSelectors: [{apiVersion: apps/*, kind: "*"}]}}
OverridePolicy shop/c-any: {spec: {resourceSelectors: [{apiVersion: "*", kind: "*"}], excludedResources: [{name: spared}]}}
OverridePolicy shop/d-all: {spec: {excludedResources: [{kind: Deployment}]}}
ClusterOverridePolicy pattern: {spec: {resourceSelectors: [{apiVersion: "*", kind: ConfigMap, namespace: "b*"}]}}`)
	s.settle()
	for title, want := range map[string]string{
		"Deployment shop/web": "c-any b-group a-kind", "ConfigMap shop/settings": "c-any d-all",
		"ConfigMap shop/spared": "d-all", "ConfigMap blog/settings": "pattern",
	} {
		var got []string
		for _, p := range s.engine.owner(s.key(title)).Overrides(s.Meta(s.key(title))) {
			got = append(got, p.Meta.Key().Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s has the overrides %v, want %s", title, got, want)
		}
	}
}

func TestADeletedWildcardPolicyWaitsForItsClaimsOfEveryKind(t *testing.T) {
	s, policy := newDeliveringStage(), object.Key{Kind: api.ClusterPropagationPolicy, Name: "p"}
	s.apply(`Widget.other.io shop/w: {}
ClusterPropagationPolicy p: {metadata: {finalizers: [karmada.io/cluster-propagation-policy-controller]},
  spec: {resourceSelectors: [{apiVersion: "*", kind: "*", namespace: "s*"}]}}`)
	s.settle()
	s.delete(policy)
	s.watch()
	// The policy's partition knows nothing of that claim.
	_, d := s.engine.decide(policy)
	if _, err := s.carryOut(d, 1); err == nil || !strings.Contains(err.Error(), "Widget shop/w still bears the claim") {
		t.Errorf("removing its finalizer: %v", err)
	}
}
