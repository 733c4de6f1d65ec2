// Package swell declares the kinds of swell.io, from which their CRDs are generated.
// +groupName=swell.io
// +versionName=v1alpha1
package swell

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/swell-io/swell/internal/model/api"
)

// Envelope holds a namespaced object that is delivered to members and has no effect at the hub.
// +kubebuilder:resource:path=envelopes,scope=Namespaced
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Object-Kind,type=string,JSONPath=`.spec.object.kind`
// +kubebuilder:printcolumn:name=Object-Name,type=string,JSONPath=`.spec.object.metadata.name`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Envelope struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec api.EnvelopeSpec `json:"spec"`
	// Status is that of the object's copies in the members.
	// +kubebuilder:pruning:PreserveUnknownFields
	Status runtime.RawExtension `json:"status,omitempty"`
}

// ClusterEnvelope holds a cluster-scoped object that is delivered to members and has no effect at the hub.
// +kubebuilder:resource:path=clusterenvelopes,scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Object-Kind,type=string,JSONPath=`.spec.object.kind`
// +kubebuilder:printcolumn:name=Object-Name,type=string,JSONPath=`.spec.object.metadata.name`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterEnvelope struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec api.EnvelopeSpec `json:"spec"`
	// Status is that of the object's copies in the members.
	// +kubebuilder:pruning:PreserveUnknownFields
	Status runtime.RawExtension `json:"status,omitempty"`
}
