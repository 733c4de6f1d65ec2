// Package cluster declares the kind of cluster.karmada.io, from which its CRD is generated.
// Karmada serves this API from a server of its own, and has no CRD for it.
// +groupName=cluster.karmada.io
// +versionName=v1alpha1
package cluster

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// Cluster is a member that templates can be delivered to.
// +kubebuilder:resource:path=clusters,scope=Cluster,categories=karmada-io
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 48 && !self.metadata.name.contains('.')",message="a cluster's name has at most 48 characters and no dot"
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name=Mode,type=string,JSONPath=`.spec.syncMode`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Removals-Held,type=string,JSONPath=`.status.conditions[?(@.type=="RemovalsHeld")].status`
// +kubebuilder:printcolumn:name=Ready-Nodes,type=integer,JSONPath=`.status.nodeSummary.readyNum`
// +kubebuilder:printcolumn:name=First-Taint,type=string,JSONPath=`.spec.taints[0].key`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Zones,type=string,JSONPath=`.spec.zones`,priority=1
// +kubebuilder:printcolumn:name=Region,type=string,JSONPath=`.spec.region`,priority=1
// +kubebuilder:printcolumn:name=Provider,type=string,JSONPath=`.spec.provider`,priority=1
// +kubebuilder:printcolumn:name=API-Endpoint,type=string,JSONPath=`.spec.apiEndpoint`,priority=1
type Cluster struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   api.MemberSpec   `json:"spec"`
	Status api.MemberStatus `json:"status,omitempty"`
}
