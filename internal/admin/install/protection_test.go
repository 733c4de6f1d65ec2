package install

import (
	"context"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/swell-io/swell/internal/testing/testhub"
)

func TestTheHubRefusesToDeleteWhatIsLabelledAsProtected(t *testing.T) {
	t.Parallel()
	hub := testhub.Start(t)
	for _, want := range []Action{Created, Unchanged} {
		results, err := Protection(t.Context(), hub.Config)
		if err != nil || len(results) != 2 || results[0].Action != want || results[1].Action != want {
			t.Fatalf("results = %v, error = %v; want both %s", results, err, want)
		}
	}
	configMaps := dynamic.NewForConfigOrDie(hub.Config).
		Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("default")
	for _, value := range []string{"Always", "Never"} {
		o := &unstructured.Unstructured{}
		o.SetName(map[string]string{"Always": "protected", "Never": "plain"}[value])
		o.SetLabels(map[string]string{"resourcetemplate.karmada.io/deletion-protected": value})
		if _, err := configMaps.Create(t.Context(), o, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	// The API server takes a moment to load a policy.
	refused := func(ctx context.Context) (bool, error) {
		return apierrors.IsForbidden(configMaps.Delete(ctx, "protected", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})), nil
	}
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, refused); err != nil {
		t.Fatal("it can be deleted")
	}
	if err := configMaps.Delete(t.Context(), "plain", metav1.DeleteOptions{}); err != nil {
		t.Error(err)
	}
}
