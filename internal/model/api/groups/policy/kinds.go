// Package policy declares the kinds of policy.karmada.io, from which their CRDs are generated.
// +groupName=policy.karmada.io
// +versionName=v1alpha1
package policy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// PropagationPolicy claims templates in its namespace and says where they go.
// +kubebuilder:resource:path=propagationpolicies,scope=Namespaced,shortName=pp,categories=karmada-io
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name=Preemption,type=string,JSONPath=`.spec.preemption`
// +kubebuilder:printcolumn:name=Dependencies,type=boolean,JSONPath=`.spec.propagateDeps`
// +kubebuilder:printcolumn:name=First-Kind,type=string,JSONPath=`.spec.resourceSelectors[0].kind`
// +kubebuilder:printcolumn:name=First-Name,type=string,JSONPath=`.spec.resourceSelectors[0].name`
// +kubebuilder:printcolumn:name=Clusters,type=string,JSONPath=`.spec.placement.clusterAffinity.clusterNames`
// +kubebuilder:printcolumn:name=Cluster-Labels,type=string,JSONPath=`.spec.placement.clusterAffinity.labelSelector.matchLabels`
// +kubebuilder:printcolumn:name=Scheduling,type=string,JSONPath=`.spec.placement.replicaScheduling.replicaSchedulingType`
// +kubebuilder:printcolumn:name=Conflict-Resolution,type=string,JSONPath=`.spec.conflictResolution`,priority=1
// +kubebuilder:printcolumn:name=Activation,type=string,JSONPath=`.spec.activationPreference`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Selectors,type=string,JSONPath=`.spec.resourceSelectors`,priority=1
type PropagationPolicy struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec api.PolicySpec `json:"spec"`
}

// ClusterPropagationPolicy claims templates of any scope that no PropagationPolicy wants.
// +kubebuilder:resource:path=clusterpropagationpolicies,scope=Cluster,shortName=cpp,categories=karmada-io
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name=Preemption,type=string,JSONPath=`.spec.preemption`
// +kubebuilder:printcolumn:name=Dependencies,type=boolean,JSONPath=`.spec.propagateDeps`
// +kubebuilder:printcolumn:name=First-Kind,type=string,JSONPath=`.spec.resourceSelectors[0].kind`
// +kubebuilder:printcolumn:name=First-Name,type=string,JSONPath=`.spec.resourceSelectors[0].name`
// +kubebuilder:printcolumn:name=Clusters,type=string,JSONPath=`.spec.placement.clusterAffinity.clusterNames`
// +kubebuilder:printcolumn:name=Cluster-Labels,type=string,JSONPath=`.spec.placement.clusterAffinity.labelSelector.matchLabels`
// +kubebuilder:printcolumn:name=Scheduling,type=string,JSONPath=`.spec.placement.replicaScheduling.replicaSchedulingType`
// +kubebuilder:printcolumn:name=Conflict-Resolution,type=string,JSONPath=`.spec.conflictResolution`,priority=1
// +kubebuilder:printcolumn:name=Activation,type=string,JSONPath=`.spec.activationPreference`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Selectors,type=string,JSONPath=`.spec.resourceSelectors`,priority=1
type ClusterPropagationPolicy struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec api.PolicySpec `json:"spec"`
}

// OverridePolicy changes templates in its namespace on their way to some clusters.
// +kubebuilder:resource:path=overridepolicies,scope=Namespaced,shortName=op,categories=karmada-io
// +kubebuilder:printcolumn:name=First-Kind,type=string,JSONPath=`.spec.resourceSelectors[0].kind`
// +kubebuilder:printcolumn:name=First-Name,type=string,JSONPath=`.spec.resourceSelectors[0].name`
// +kubebuilder:printcolumn:name=First-Rule-Clusters,type=string,JSONPath=`.spec.overrideRules[0].targetCluster.clusterNames`
// +kubebuilder:printcolumn:name=First-Rule-Labels,type=string,JSONPath=`.spec.overrideRules[0].targetCluster.labelSelector.matchLabels`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Selectors,type=string,JSONPath=`.spec.resourceSelectors`,priority=1
type OverridePolicy struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec api.OverrideSpec `json:"spec"`
}

// ClusterOverridePolicy changes templates of any scope on their way to some clusters.
// +kubebuilder:resource:path=clusteroverridepolicies,scope=Cluster,shortName=cop,categories=karmada-io
// +kubebuilder:printcolumn:name=First-Kind,type=string,JSONPath=`.spec.resourceSelectors[0].kind`
// +kubebuilder:printcolumn:name=First-Name,type=string,JSONPath=`.spec.resourceSelectors[0].name`
// +kubebuilder:printcolumn:name=First-Rule-Clusters,type=string,JSONPath=`.spec.overrideRules[0].targetCluster.clusterNames`
// +kubebuilder:printcolumn:name=First-Rule-Labels,type=string,JSONPath=`.spec.overrideRules[0].targetCluster.labelSelector.matchLabels`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Selectors,type=string,JSONPath=`.spec.resourceSelectors`,priority=1
type ClusterOverridePolicy struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec api.OverrideSpec `json:"spec"`
}

// ClusterTaintPolicy adds taints to clusters, and removes them, as their conditions change.
// +kubebuilder:resource:path=clustertaintpolicies,scope=Cluster,categories=karmada-io
// +kubebuilder:printcolumn:name=Taints,type=string,JSONPath=`.spec.taints[*].key`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterTaintPolicy struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec api.TaintPolicySpec `json:"spec"`
}
