package swell

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// RolloutPolicy has the edits of templates in its namespace reach the members in stages.
// +kubebuilder:resource:path=rolloutpolicies,scope=Namespaced
// +kubebuilder:printcolumn:name=On-Failure,type=string,JSONPath=`.spec.onFailure`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type RolloutPolicy struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec api.RolloutPolicySpec `json:"spec"`
}

// ClusterRolloutPolicy is a RolloutPolicy for all namespaces, and for cluster-scoped templates.
// +kubebuilder:resource:path=clusterrolloutpolicies,scope=Cluster
// +kubebuilder:printcolumn:name=On-Failure,type=string,JSONPath=`.spec.onFailure`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterRolloutPolicy struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec api.RolloutPolicySpec `json:"spec"`
}

// StagedRollout has the state of the rollouts of a workload. Swell makes it, and `swell rollout` steers it.
// +kubebuilder:resource:path=stagedrollouts,scope=Namespaced
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Revision,type=integer,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name=Stable,type=integer,JSONPath=`.status.stable`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type StagedRollout struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   api.RolloutSpec   `json:"spec,omitempty"`
	Status api.RolloutStatus `json:"status,omitempty"`
}

// ClusterStagedRollout is a StagedRollout of cluster-scoped templates.
// +kubebuilder:resource:path=clusterstagedrollouts,scope=Cluster
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Revision,type=integer,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name=Stable,type=integer,JSONPath=`.status.stable`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterStagedRollout struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   api.RolloutSpec   `json:"spec,omitempty"`
	Status api.RolloutStatus `json:"status,omitempty"`
}

// TemplateSnapshot is an earlier version of a template, which members that a rollout holds back still get.
// +kubebuilder:resource:path=templatesnapshots,scope=Namespaced
// +kubebuilder:printcolumn:name=Template,type=string,JSONPath=`.spec.template.name`
// +kubebuilder:printcolumn:name=Rollout,type=string,JSONPath=`.spec.rollout`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type TemplateSnapshot struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec api.SnapshotSpec `json:"spec"`
}

// ClusterTemplateSnapshot is a TemplateSnapshot of a cluster-scoped template.
// +kubebuilder:resource:path=clustertemplatesnapshots,scope=Cluster
// +kubebuilder:printcolumn:name=Template,type=string,JSONPath=`.spec.template.name`
// +kubebuilder:printcolumn:name=Rollout,type=string,JSONPath=`.spec.rollout`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterTemplateSnapshot struct {
	metav1.TypeMeta   `json:""`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec api.SnapshotSpec `json:"spec"`
}
