package render_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
)

func TestOrder(t *testing.T) {
	selecting := func(path, fields string) *render.Policy {
		return policy(t, path, "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, "+fields+"}]")
	}
	want := []*render.Policy{
		selecting("a-kind", ""), policy(t, "b-all", ""), selecting("a-name", "name: web"),
		policy(t, "shop/all", ""), selecting("shop/kind", ""), selecting("shop/b-label", "labelSelector: {matchLabels: {app: web}}"), selecting("shop/a-name", "name: web"),
		policy(t, "shop/best", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: apps/v1, kind: Deployment, name: web}]"),
	}
	beta := policy(t, "shop/beta", "resourceSelectors: [{apiVersion: apps/v1beta2, kind: Deployment}]")
	candidates := slices.Concat(want, want, []*render.Policy{
		beta, selecting("other-name", "name: basket"), selecting("other-namespace", "namespace: bank"), selecting("shop/other-label", "labelSelector: {matchLabels: {app: db}}"),
		policy(t, "bank/all", ""), selecting("bank/reaching", "namespace: shop"), policy(t, "shop/services", "resourceSelectors: [{apiVersion: v1, kind: Service}]"),
	})
	slices.Reverse(candidates)
	template, _ := logged(t, toJSON(t, web))
	if got := render.Order(template, candidates); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := render.Order(template, []*render.Policy{beta}, "v1", "v1beta2"); len(got) != 1 {
		t.Error("a selector of another served version did not count")
	}
	role, _ := logged(t, toJSON(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shop}}`))
	if got := fmt.Sprint(render.Order(role, candidates)); got != "[ClusterOverridePolicy b-all]" {
		t.Errorf("a ClusterRole got %s", got)
	}
}

func east(t *testing.T) *api.Member {
	t.Helper()
	m, err := api.ParseMember(toJSON(t, `{metadata: {name: east, labels: {env: prod}}, spec: {region: eu}}`))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestRulesAimAtMembers(t *testing.T) {
	for spec, want := range map[string]string{
		`overriders: {}`:                        "[0]",
		`targetCluster: {clusterNames: [west]}`: "[]",
		`overrideRules: [{targetCluster: {clusterNames: [west]}}, {}, {targetCluster: {labelSelector: {matchLabels: {env: prod}}}}, {targetCluster: {exclude: [east]}},
			{targetCluster: {fieldSelector: {matchExpressions: [{key: region, operator: In, values: [eu]}]}}}]`: "[1 2 4]",
	} {
		if got := fmt.Sprint(policy(t, "o", spec).Rules(east(t))); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestSealedPolicyAimsFromTheLogAndAppliesFromTheHub(t *testing.T) {
	doc := policyDoc(t, "shop/o", `overrideRules: [{targetCluster: {clusterNames: [west]}, overriders: {}}, {overriders: {plaintext: [{operator: add, path: /data/key, value: east}]}}]`)
	meta, body := logged(t, doc)
	redacted := render.ParsePolicy(meta, body)
	if got := fmt.Sprint(redacted.MayTargetSecret, redacted.Rules(east(t))); got != "true [1]" {
		t.Errorf("MayTargetSecret, and its rules: %s", got)
	}
	_, err := render.Object(toJSON(t, settings), rules(1), []*render.Policy{redacted})
	wantError(t, err, "its overriders are not in the log")
	copied, err := render.Object(toJSON(t, settings), rules(1), []*render.Policy{render.ParsePolicy(meta, doc)})
	wantField(t, copied, err, "data.key", "east")
}

func TestInvalidSelectorFailsWhatTheOthersSelect(t *testing.T) {
	p := policy(t, "shop/o", `resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: Service, labelSelector: {matchLabels: {"a b": c}}}]`)
	template, _ := logged(t, toJSON(t, web))
	_, err := render.Object(toJSON(t, web), rules(0), render.Order(template, []*render.Policy{p}))
	wantError(t, err, "OverridePolicy shop/o: resourceSelectors[1] is invalid")
}
