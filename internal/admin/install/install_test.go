package install

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/swell-io/swell/internal/testing/testhub"
)

const (
	policies        = "propagationpolicies.policy.karmada.io"
	clusterPolicies = "clusterpropagationpolicies.policy.karmada.io"
	bindings        = "resourcebindings.work.karmada.io"
)

// expectActions installs the CRDs. Those that special does not name must get the usual action.
func expectActions(t *testing.T, hub *testhub.Hub, usual Action, special map[string]Action) {
	t.Helper()
	results, err := CRDs(t.Context(), hub.Config)
	if err != nil || len(results) != 19 {
		t.Fatalf("results = %v, error = %v", results, err)
	}
	for _, result := range results {
		want, ok := special[result.Name]
		if !ok {
			want = usual
		}
		if result.Action != want {
			t.Errorf("%s was %s, want %s", result.Name, result.Action, want)
		}
	}
}

func TestCreatesUpgradesAndKeeps(t *testing.T) {
	t.Parallel()
	hub := testhub.Start(t)
	client := dynamic.NewForConfigOrDie(hub.Config).Resource(crdResource)
	expectActions(t, hub, Created, nil)
	expectActions(t, hub, Unchanged, nil)

	for name, metadata := range map[string]string{
		policies:        `{}`,
		clusterPolicies: `{"labels": {"swell.io/crd": null}}`,
		bindings:        `{"annotations": {"controller-gen.kubebuilder.io/version": "v0.20.0"}}`,
	} {
		patch := `{"metadata": ` + metadata + `, "spec": {"names": {"categories": ["edited"]}}}`
		if _, err := client.Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	expectActions(t, hub, Unchanged, map[string]Action{policies: Upgraded, clusterPolicies: Kept, bindings: Kept})

	for name, want := range map[string]string{policies: "karmada-io", clusterPolicies: "edited", bindings: "edited"} {
		crd, err := client.Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if got, _, _ := unstructured.NestedStringSlice(crd.Object, "spec", "names", "categories"); len(got) != 1 || got[0] != want {
			t.Errorf("%s has categories %v, want %s", name, got, want)
		}
	}
}

func TestReportsANameThatIsTaken(t *testing.T) {
	t.Parallel()
	hub := testhub.Start(t)
	client := dynamic.NewForConfigOrDie(hub.Config).Resource(crdResource)
	rival := &unstructured.Unstructured{}
	err := rival.UnmarshalJSON([]byte(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": {"name": "rivals.work.karmada.io"},
		"spec": {"group": "work.karmada.io", "scope": "Cluster", "names": {"kind": "Rival", "plural": "rivals", "shortNames": ["rb"]},
		"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`))
	if err == nil {
		_, err = client.Create(t.Context(), rival, metav1.CreateOptions{})
	}
	if err == nil {
		err = awaitEstablished(t.Context(), client, rival.GetName())
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := CRDs(t.Context(), hub.Config); err == nil || !strings.Contains(err.Error(), bindings+` is not established: "rb" is already in use`) {
		t.Errorf("error = %v", err)
	}
}
