package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/selector"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("got %q, want it to hold %q", got, want)
	}
}

func TestPolicyWithTooManySelectorsKeepsItsClaimsAndMakesNoMore(t *testing.T) {
	s := newStage()
	policy := func(selectors int) {
		s.patch(s.key("PropagationPolicy shop/p"), fmt.Appendf(nil, `{"spec":{"resourceSelectors":[%s{"apiVersion":"v1","kind":"ConfigMap"}]}}`,
			strings.Repeat(`{"apiVersion":"v1","kind":"Secret","name":"a"},`, selectors-1)))
		s.settle()
	}
	s.apply("ConfigMap shop/old: {}")
	policy(selector.MaxSelectors)
	policy(selector.MaxSelectors + 1)
	s.apply("ConfigMap shop/new: {}")
	wantText(t, s.settle(), "no writes")
	wantText(t, s.why([]string{"PropagationPolicy shop/p", "ConfigMap shop/old", "ConfigMap shop/new"}),
		"failing ApplyPolicyFailed: it claims nothing, as it has 5001 resourceSelectors and the limit is 5000: split it\n"+
			"bound: PropagationPolicy shop/p holds it\nwaiting: no policy selects it")
	policy(1)
	wantText(t, s.why([]string{"ConfigMap shop/new"}), "holds it")
}

// Beyond a few, the index gives ranges to sweep instead of keys.
func TestPolicyClaimsManyWaitingTemplatesAndNoOthers(t *testing.T) {
	s := newStage()
	for i := range 60 {
		s.apply(fmt.Sprintf("ConfigMap shop/c%d: {metadata: {labels: {odd: %q}}}", i, fmt.Sprint(i%2 == 1)))
	}
	s.apply("PropagationPolicy shop/first: {spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: c1}]}}")
	s.settle()
	s.apply(`PropagationPolicy shop/odd: {spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {odd: "true"}}}]}}`)
	if got := strings.Count(s.settle(), "create ResourceBinding"); got != 29 {
		t.Errorf("%d templates were bound, want 29", got)
	}
}

func TestBindingThatWouldOutgrowTheLimitFails(t *testing.T) {
	s := newStage()
	s.apply("ConfigMap shop/c: {}\nPropagationPolicy shop/p: {spec: {propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}")
	workload := func(name string) {
		s.apply("Deployment shop/" + name + ": {spec: {template: {spec: {volumes: [{configMap: {name: c}}]}}}}")
		s.settle()
		s.patch(s.key("ResourceBinding shop/"+name+"-deployment"), fmt.Appendf(nil, `{"spec":{"clusters":[{"name":%q}]}}`, strings.Repeat("m", 800_000)))
		s.settle()
	}
	workload("a")
	workload("b")
	why := s.why([]string{"ConfigMap shop/c"})
	wantText(t, why, "failing SyncScheduleResultToDependenciesFailed: with 2 workloads that need it")
	wantText(t, why, "outgrow the API server's limit")
	wantText(t, s.show(s.key("ResourceBinding shop/c-configmap"), []string{"spec.requiredBy.#.name"}), `["a-deployment"]`)

	s.delete(s.key("Deployment shop/a"))
	s.settle()
	wantText(t, s.show(s.key("ResourceBinding shop/c-configmap"), []string{"spec.requiredBy.#.name"}), `["b-deployment"]`)
}
