package install

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
)

//go:embed protection.yaml
var protection string

// The actions that leave a hub without deletion protection.
const (
	Unserved Action = "skipped (deletion protection needs Kubernetes 1.30 or later)"
	Refused  Action = "skipped (this user may not write it, so the deletion-protection label has no effect)"
)

// Protection makes the hub refuse to delete an object with Karmada's deletion-protection label. It is for a hub whose
// CRDs are Swell's, since Karmada's webhook does that on its own hubs.
func Protection(ctx context.Context, config *rest.Config) (results []Result, err error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for text := range strings.SplitSeq(protection, "\n---\n") {
		want := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), want); err != nil {
			return results, err
		}
		resource, _ := meta.UnsafeGuessKindToResource(want.GroupVersionKind())
		name := strings.ToLower(want.GetKind()) + "/" + want.GetName()
		action, err := apply(ctx, client.Resource(resource), want)
		if err != nil {
			return results, fmt.Errorf("installing %s: %w", name, err)
		}
		results = append(results, Result{name, action})
	}
	return results, nil
}

func apply(ctx context.Context, hub dynamic.ResourceInterface, want *unstructured.Unstructured) (Action, error) {
	before, _ := hub.Get(ctx, want.GetName(), metav1.GetOptions{}) // The write meets the same error.
	after, err := hub.Apply(ctx, want.GetName(), want, metav1.ApplyOptions{FieldManager: api.FieldManager, Force: true})
	switch {
	case apierrors.IsNotFound(err):
		return Unserved, nil
	case apierrors.IsForbidden(err):
		return Refused, nil
	case err != nil:
		return "", err
	case before == nil:
		return Created, nil
	case before.GetGeneration() == after.GetGeneration():
		return Unchanged, nil
	}
	return Upgraded, nil
}
