package install

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

func awaitEstablished(ctx context.Context, hub dynamic.ResourceInterface, name string) error {
	established := func(ctx context.Context) (bool, error) {
		existing, err := hub.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		var crd struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(existing.Object, &crd); err != nil {
			return false, err
		}
		if meta.IsStatusConditionTrue(crd.Status.Conditions, "Established") {
			return true, nil
		}
		// Another CRD has one of its names, which no wait will change.
		names := meta.FindStatusCondition(crd.Status.Conditions, "NamesAccepted")
		if names != nil && names.Status == metav1.ConditionFalse {
			return false, errors.New(names.Message)
		}
		return false, nil
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, established)
}
