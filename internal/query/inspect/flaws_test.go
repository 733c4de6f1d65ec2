package inspect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/testing/logtest"
)

// problemsOf returns what a list of policies says of the one in a hub with the member east.
func problemsOf(t *testing.T, deliver bool, kind, namespace, spec string) string {
	t.Helper()
	h := logtest.New(t)
	if deliver {
		h.Deliver()
		h.Join("east", "{}")
	}
	h.Apply(fmt.Sprintf("apiVersion: policy.karmada.io/v1alpha1\nkind: %s\nmetadata: {namespace: %q, name: p}\nspec: {%s}", kind, namespace, spec))
	list, err := Local(h.Cores).List(t.Context(), Selection{Set: Policies}, 0)
	if err != nil || len(list.Items) != 1 {
		t.Fatalf("the list is %v: %v", list.Items, err)
	}
	return strings.Join(list.Items[0].Flaws, "; ")
}

func TestFlawsOfPolicies(t *testing.T) {
	for _, c := range []struct{ home, selector, want string }{
		{"shop", `apiVersion: "*", kind: "*"`, ""},
		{"shop", `apiVersion: "*", kind: Widget, namespace: "s*"`, ""},
		{"", `apiVersion: apps/*, kind: "*", namespace: "k*"`, ""},
		{"", `apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "a*"`, ""},
		{"kube-system", `apiVersion: v1, kind: ConfigMap`, "it selects nothing, as namespace kube-system is skipped (--skipped-"},
		{"", `apiVersion: v1, kind: ConfigMap, namespace: kube-system`, "namespace kube-system is skipped"},
		{"", `apiVersion: v1, kind: ConfigMap, namespace: "kube-*"`, "the namespaces kube-* are skipped"},
		{"", `apiVersion: v1, kind: ConfigMap, namespace: "a["`, "its namespace pattern a[ is malformed"},
		{"shop", `apiVersion: "*", kind: "*", namespace: "team-*"`, "it names namespace team-*, and a"},
		{"shop", `apiVersion: "*", kind: "Config*"`, "a wildcard must be a whole group, version or kind"},
		{"shop", `apiVersion: "*", kind: "*", name: "*"`, "name is no pattern"},
		{"shop", `apiVersion: "*", kind: "*", name: "web-*"`, "name is no pattern"},
		{"shop", `apiVersion: app/*, kind: "*"`, "the hub does not serve the API group app"},
		{"shop", `apiVersion: apps/v2, kind: "*"`, "the hub serves none of its kinds in v2"},
		{"shop", `apiVersion: "*", kind: deployments`, "the hub does not serve deployments (it serves kind Deployment"},
		{"shop", `apiVersion: policy.karmada.io/*, kind: "*"`, "each kind of policy.karmada.io/* is never propagated"},
		{"shop", `apiVersion: scheduling.k8s.io/*, kind: "*"`, "is cluster-scoped, which takes a Cluster"},
		{"", `apiVersion: v1, kind: Namespace, namespace: "*"`, "is cluster-scoped, and the selector names a namespace"},
	} {
		for _, kind := range []string{"PropagationPolicy", "OverridePolicy"} {
			if c.home == "" {
				kind = "Cluster" + kind
			}
			got := problemsOf(t, true, kind, c.home, "resourceSelectors: [{"+c.selector+"}]")
			if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
				t.Errorf("%s %s: got %q, want %q", kind, c.selector, got, c.want)
			}
		}
	}
}

func TestOtherProblemsOfPolicies(t *testing.T) {
	const all = `resourceSelectors: [{apiVersion: "*", kind: "*"}], `
	for _, c := range []struct {
		deliver          bool
		kind, spec, want string
	}{
		{false, "PropagationPolicy", all + `placement: {clusterAffinity: {clusterNames: [a]}}`,
			"resourceSelectors[0] can never match: wildcards and namespace patterns work only with --deliver"},
		{true, "PropagationPolicy", all + `excludedResources: [{kind: secrets}]`,
			"excludedResources[0] can never match: the hub does not serve secrets (it serves kind Secret with apiVersion v1)"},
		{true, "PropagationPolicy", all + `suspension: {dispatchingOnClusters: {clusterNames: [f]}}, placement: {
			clusterAffinity: {clusterNames: [east, a], exclude: [b]},
			clusterAffinities: [{clusterNames: [c, a]}, {overflowAffinities: [{clusterNames: [d]}]}],
			replicaScheduling: {weightPreference: {staticWeightList: [{targetCluster: {clusterNames: [e]}}]}}}`,
			"it names the unknown clusters a, b, c, d, e, f, which have not joined"},
		{true, "OverridePolicy", `overrideRules: [{targetCluster: {clusterNames: [east]}}, {}, {targetCluster: {clusterNames: [wset]}}]`,
			"it names the unknown cluster wset, which has not joined"},
		{true, "OverridePolicy", `targetCluster: {exclude: [wset]}`, "it names the unknown cluster wset, which has not joined"},
	} {
		if got := problemsOf(t, c.deliver, c.kind, "shop", c.spec); got != c.want {
			t.Errorf("%s: got %q, want %q", c.spec, got, c.want)
		}
	}
}
