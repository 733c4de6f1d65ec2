// Package apps declares the kind of apps.karmada.io, from which its CRD is generated.
// +groupName=apps.karmada.io
// +versionName=v1alpha1
package apps

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// WorkloadRebalancer has workloads placed afresh, as if they were new.
// +kubebuilder:resource:path=workloadrebalancers,scope=Cluster,categories=karmada-io
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Finished,type=date,JSONPath=`.status.finishTime`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type WorkloadRebalancer struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   api.RebalancerSpec   `json:"spec"`
	Status api.RebalancerStatus `json:"status,omitempty"`
}
