package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PolicySpec says which templates a propagation policy claims and where they go.
// +kubebuilder:validation:XValidation:rule="!has(self.preemption) || self.preemption != 'Always' || self.resourceSelectors.all(s, has(s.name) && size(s.name) > 0)",message="with preemption Always, every selector needs a name",fieldPath=".resourceSelectors"
// +kubebuilder:validation:XValidation:rule="!has(self.failover) || !has(self.failover.application) || (has(self.propagateDeps) && self.propagateDeps) || self.resourceSelectors.exists(s, s.kind == 'ServiceImport' && s.apiVersion == 'multicluster.x-k8s.io/v1alpha1')",message="failover.application needs propagateDeps: true",fieldPath=".propagateDeps"
type PolicySpec struct {
	// ResourceSelectors lists the templates that the policy wants. One match is enough.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5000
	// +required
	ResourceSelectors []ResourceSelector `json:"resourceSelectors"`
	// ExcludedResources lists objects that the policy does not select, whatever its selectors say.
	// +kubebuilder:validation:MaxItems=256
	ExcludedResources []ExcludedResource `json:"excludedResources,omitempty"`
	// Association has no effect. Use propagateDeps.
	Association bool `json:"association,omitempty"`
	// PropagateDeps sends what a template refers to, such as its ConfigMaps, wherever it goes.
	PropagateDeps bool `json:"propagateDeps,omitempty"`
	// Placement chooses the clusters.
	Placement Placement `json:"placement,omitempty"`
	// Priority ranks policies of one scope that want the same unclaimed template. The highest wins.
	// +kubebuilder:default=0
	Priority int32 `json:"priority,omitempty"`
	// Preemption set to Always takes templates from weaker policies, where the engine allows it.
	// +kubebuilder:default=Never
	// +kubebuilder:validation:Enum=Always;Never
	Preemption string `json:"preemption,omitempty"`
	// DependentOverrides names override policies of the same scope that must exist before this one acts.
	DependentOverrides []string `json:"dependentOverrides,omitempty"`
	// SchedulerName is the scheduler that places the policy's bindings. It cannot be changed.
	// +kubebuilder:default="default-scheduler"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	SchedulerName string `json:"schedulerName,omitempty"`
	// Failover says when and how a workload leaves a cluster that fails it.
	Failover *Failover `json:"failover,omitempty"`
	// ConflictResolution says what to do where a cluster already has an object of the same name.
	// +kubebuilder:default=Abort
	// +kubebuilder:validation:Enum=Abort;Overwrite
	ConflictResolution string `json:"conflictResolution,omitempty"`
	// ActivationPreference set to Lazy holds the policy's changes back until each template's next change.
	// +kubebuilder:validation:Enum=Lazy
	ActivationPreference string `json:"activationPreference,omitempty"`
	// Suspension pauses delivery.
	Suspension *Suspension `json:"suspension,omitempty"`
	// PreserveResourcesOnDeletion leaves the clusters' copies in place when a template is deleted.
	PreserveResourcesOnDeletion *bool `json:"preserveResourcesOnDeletion,omitempty"`
	// SchedulePriority names the class that ranks the policy's bindings in the scheduler's queue.
	SchedulePriority *PriorityClassRef `json:"schedulePriority,omitempty"`
}

// ResourceSelector selects templates: by name, by labels, or all of a kind.
// Wildcards and patterns work only where Swell delivers.
type ResourceSelector struct {
	// APIVersion is a group and version, such as apps/v1. "apps/*" is any version, and "*" any group too.
	// +required
	APIVersion string `json:"apiVersion"`
	// Kind is spelt as in the objects themselves, such as Deployment. "*" is any kind.
	// +required
	Kind string `json:"kind"`
	// Namespace narrows a cluster-scoped policy, and may be a pattern such as "team-*".
	// A namespaced policy reaches its own namespace only.
	Namespace string `json:"namespace,omitempty"`
	// Name selects one template, and wins over labelSelector.
	Name string `json:"name,omitempty"`
	// LabelSelector selects templates by their labels.
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// ExcludedResource matches the objects that meet all of its fields.
// +kubebuilder:validation:MinProperties=1
type ExcludedResource struct {
	// APIVersion gives a group, as in apps/v1 or "apps/*". The version does not count.
	APIVersion string `json:"apiVersion,omitempty"`
	// Kind is spelt as in the objects themselves, such as Deployment.
	Kind string `json:"kind,omitempty"`
	// Namespace is a name, or a pattern such as "team-*".
	Namespace string `json:"namespace,omitempty"`
	// Name is a name, or a pattern such as "*-test".
	Name string `json:"name,omitempty"`
	// LabelSelector matches objects by their labels.
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// ExcludedAnnotation on a policy adds to its excludedResources, as a JSON list.
// It is for hubs with Karmada's CRDs, which lack that field.
const ExcludedAnnotation = "swell.io/excluded-resources"

// PriorityClassRef names a priority class.
type PriorityClassRef struct {
	// PriorityClassSource is the kind of class: KubePriorityClass means a PriorityClass at the hub.
	// +kubebuilder:validation:Enum=KubePriorityClass
	// +required
	PriorityClassSource string `json:"priorityClassSource"`
	// PriorityClassName is the class's name.
	// +required
	PriorityClassName string `json:"priorityClassName"`
}

// Suspension pauses delivery to all clusters or to some.
// +kubebuilder:validation:XValidation:rule="!(has(self.dispatching) && self.dispatching && has(self.dispatchingOnClusters) && has(self.dispatchingOnClusters.clusterNames) && size(self.dispatchingOnClusters.clusterNames) > 0)",message="set dispatching or dispatchingOnClusters, not both"
type Suspension struct {
	// Dispatching pauses delivery to every cluster.
	Dispatching *bool `json:"dispatching,omitempty"`
	// DispatchingOnClusters pauses delivery to the clusters it names.
	DispatchingOnClusters *ClusterNames `json:"dispatchingOnClusters,omitempty"`
}

// ClusterNames is a list of clusters.
type ClusterNames struct {
	// ClusterNames holds their names.
	ClusterNames []string `json:"clusterNames,omitempty"`
}

// Failover says when and how a workload leaves a cluster.
type Failover struct {
	// Application applies where the workload itself stays unhealthy.
	Application *ApplicationFailover `json:"application,omitempty"`
	// Cluster applies where a taint evicts the workload.
	Cluster *ClusterFailover `json:"cluster,omitempty"`
}

// ApplicationFailover moves a workload that stays unhealthy.
// +kubebuilder:validation:XValidation:rule="!has(self.gracePeriodSeconds) || self.purgeMode == 'Gracefully'",message="needs purgeMode Gracefully",fieldPath=".gracePeriodSeconds"
type ApplicationFailover struct {
	// DecisionConditions says when to give up on a cluster.
	// +required
	DecisionConditions DecisionConditions `json:"decisionConditions"`
	// PurgeMode says when the old copy goes: at once, when the new one is healthy, or never.
	// +kubebuilder:validation:Enum=Directly;Gracefully;Never
	// +kubebuilder:default=Gracefully
	PurgeMode string `json:"purgeMode,omitempty"`
	// GracePeriodSeconds bounds a graceful purge's wait for the new copy. It is 600 if unset.
	// +kubebuilder:validation:Minimum=1
	GracePeriodSeconds *int32 `json:"gracePeriodSeconds,omitempty"`
	// StatePreservation carries parts of the old copy's status to the new one.
	StatePreservation *StatePreservation `json:"statePreservation,omitempty"`
}

// ClusterFailover moves a workload off a tainted cluster.
type ClusterFailover struct {
	// PurgeMode says when the old copy goes: at once, or when the new one is healthy.
	// +kubebuilder:validation:Enum=Directly;Gracefully
	// +kubebuilder:default=Gracefully
	PurgeMode string `json:"purgeMode,omitempty"`
	// StatePreservation carries parts of the old copy's status to the new one.
	StatePreservation *StatePreservation `json:"statePreservation,omitempty"`
}

// DecisionConditions says when a workload has failed in a cluster.
type DecisionConditions struct {
	// TolerationSeconds is how long it may stay unhealthy.
	// +kubebuilder:default=300
	// +kubebuilder:validation:Minimum=0
	TolerationSeconds *int32 `json:"tolerationSeconds,omitempty"`
}

// StatePreservation turns status fields of a failed copy into labels of its successor.
type StatePreservation struct {
	// Rules holds one entry per label.
	// +required
	Rules []StateRule `json:"rules"`
}

// StateRule copies one status field to one label.
type StateRule struct {
	// AliasLabelName is the label's key.
	// +required
	AliasLabelName string `json:"aliasLabelName"`
	// JSONPath finds the value within the status, as in {.checkpoint}.
	// +required
	JSONPath string `json:"jsonPath"`
}
