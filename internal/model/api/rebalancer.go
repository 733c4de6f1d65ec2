package api

import (
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/object"
)

// A Rebalancer is a WorkloadRebalancer object.
type Rebalancer struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   RebalancerSpec   `json:"spec"`
	Status RebalancerStatus `json:"status"`
}

// ParseRebalancer reads one, from the log or from the hub.
func ParseRebalancer(body []byte) (*Rebalancer, error) {
	r := &Rebalancer{}
	if err := json.Unmarshal(body, r); err != nil {
		return nil, fmt.Errorf("a WorkloadRebalancer cannot be read: %w", err)
	}
	return r, nil
}

// Finished reports whether the status covers the present spec.
func (r *Rebalancer) Finished() bool {
	return r.Status.ObservedGeneration == r.Generation && r.Status.FinishTime != nil
}

// TriggeredBy reports whether the binding's rescheduleTriggeredAt is this time or a later one.
func (b *Binding) TriggeredBy(at time.Time) bool {
	own, err := time.Parse(time.RFC3339, b.Spec.RescheduleAt)
	return err == nil && !own.Before(at)
}

// RebalancerSpec names the workloads to place afresh.
type RebalancerSpec struct {
	// Workloads lists their templates.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2000
	// +required
	Workloads []Workload `json:"workloads"`
	// TTLSecondsAfterFinished is how long the rebalancer is kept once it has finished. Without it, it stays.
	// +kubebuilder:validation:Minimum=0
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
}

// Workload names a template.
type Workload struct {
	// APIVersion is its group and version, such as apps/v1.
	// +required
	APIVersion string `json:"apiVersion"`
	// Kind is its kind.
	// +required
	Kind string `json:"kind"`
	// Name is its name.
	// +required
	Name string `json:"name"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
}

// Key returns the template's key.
func (w Workload) Key() object.Key {
	return object.Key{
		Kind: schema.FromAPIVersionAndKind(w.APIVersion, w.Kind).GroupKind(), Namespace: w.Namespace, Name: w.Name,
	}
}

// RebalancerStatus says which workloads were asked to be placed afresh. Their bindings say what came of that.
type RebalancerStatus struct {
	// ObservedWorkloads has an entry for each workload of the spec, and for each earlier one that succeeded.
	ObservedWorkloads []ObservedWorkload `json:"observedWorkloads,omitempty"`
	// ObservedGeneration is the generation that the status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// FinishTime is when every workload had a result.
	FinishTime *metav1.Time `json:"finishTime,omitempty"`
}

// ObservedWorkload is the result for one workload.
type ObservedWorkload struct {
	// Workload is as in the spec.
	// +required
	Workload Workload `json:"workload"`
	// Result is Successful or Failed.
	Result string `json:"result,omitempty"`
	// Reason is ReferencedBindingNotFound for a workload without a binding.
	Reason string `json:"reason,omitempty"`
}
