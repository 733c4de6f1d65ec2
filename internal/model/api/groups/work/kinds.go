// Package work declares the kinds of work.karmada.io, from which their CRDs are generated.
// +groupName=work.karmada.io
// +versionName=v1alpha2
package work

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// A column shows only the first value that its JSONPath finds. So Health asks for the worst health first, and Clusters
// shows the whole list as JSON. The space in Health's path makes Kubernetes read the filters as a union.

// ResourceBinding says where a namespaced template goes.
// +kubebuilder:resource:path=resourcebindings,scope=Namespaced,shortName=rb,categories=karmada-io
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.spec.resource.kind`
// +kubebuilder:printcolumn:name=Template,type=string,JSONPath=`.spec.resource.name`
// +kubebuilder:printcolumn:name=Policy,type=string,JSONPath=`.metadata.annotations.propagationpolicy\.karmada\.io/name`
// +kubebuilder:printcolumn:name=Cluster-Policy,type=string,JSONPath=`.metadata.annotations.clusterpropagationpolicy\.karmada\.io/name`
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name=Scheduled,type=string,JSONPath=`.status.conditions[?(@.type=="Scheduled")].status`
// +kubebuilder:printcolumn:name=Applied,type=string,JSONPath=`.status.conditions[?(@.type=="FullyApplied")].status`
// +kubebuilder:printcolumn:name=Health,type=string,JSONPath=`.status.aggregatedStatus[ ?(@.health=="Unhealthy"),?(@.health=="Unknown"),?(@.health=="Healthy")].health`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Clusters,type=string,JSONPath=`.spec.clusters`
// +kubebuilder:printcolumn:name=Unhealthy-In,type=string,JSONPath=`.status.aggregatedStatus[?(@.health=="Unhealthy")].clusterName`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="FullyApplied")].message`,priority=1
type ResourceBinding struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   api.BindingSpec   `json:"spec"`
	Status api.BindingStatus `json:"status,omitempty"`
}

// ClusterResourceBinding says where a cluster-scoped template goes.
// +kubebuilder:resource:path=clusterresourcebindings,scope=Cluster,shortName=crb,categories=karmada-io
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.spec.resource.kind`
// +kubebuilder:printcolumn:name=Template,type=string,JSONPath=`.spec.resource.name`
// +kubebuilder:printcolumn:name=Cluster-Policy,type=string,JSONPath=`.metadata.annotations.clusterpropagationpolicy\.karmada\.io/name`
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name=Scheduled,type=string,JSONPath=`.status.conditions[?(@.type=="Scheduled")].status`
// +kubebuilder:printcolumn:name=Applied,type=string,JSONPath=`.status.conditions[?(@.type=="FullyApplied")].status`
// +kubebuilder:printcolumn:name=Health,type=string,JSONPath=`.status.aggregatedStatus[ ?(@.health=="Unhealthy"),?(@.health=="Unknown"),?(@.health=="Healthy")].health`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Clusters,type=string,JSONPath=`.spec.clusters`
// +kubebuilder:printcolumn:name=Unhealthy-In,type=string,JSONPath=`.status.aggregatedStatus[?(@.health=="Unhealthy")].clusterName`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="FullyApplied")].message`,priority=1
type ClusterResourceBinding struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   api.BindingSpec   `json:"spec"`
	Status api.BindingStatus `json:"status,omitempty"`
}
