package api

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// BindingSpec joins a template to the policy that claims it, and records where it was placed.
type BindingSpec struct {
	// Resource is the template.
	// +required
	Resource ObjectReference `json:"resource"`
	// Replicas is the number that the template asks for.
	Replicas int32 `json:"replicas,omitempty"`
	// ReplicaRequirements is what each replica needs.
	ReplicaRequirements *ReplicaRequirements `json:"replicaRequirements,omitempty"`
	// Components lists the parts of a workload that has several pod templates.
	Components []Component `json:"components,omitempty"`

	// Placement is the policy's.
	Placement *Placement `json:"placement,omitempty"`
	// PropagateDeps is the policy's.
	PropagateDeps bool `json:"propagateDeps,omitempty"`
	// SchedulerName is the policy's.
	SchedulerName string `json:"schedulerName,omitempty"`
	// Failover is the policy's.
	Failover *Failover `json:"failover,omitempty"`
	// ConflictResolution is the policy's.
	// +kubebuilder:default=Abort
	// +kubebuilder:validation:Enum=Abort;Overwrite
	ConflictResolution string `json:"conflictResolution,omitempty"`
	// PreserveResourcesOnDeletion is the policy's.
	PreserveResourcesOnDeletion *bool `json:"preserveResourcesOnDeletion,omitempty"`
	// Suspension pauses delivery or scheduling.
	Suspension *BindingSuspension `json:"suspension,omitempty"`
	// SchedulePriority holds the value of the policy's priority class.
	SchedulePriority *SchedulePriority `json:"schedulePriority,omitempty"`
	// WorkloadAffinityGroups names the groups that the template's labels put it in.
	WorkloadAffinityGroups *WorkloadGroups `json:"workloadAffinityGroups,omitempty"`

	// RequiredBy lists the bindings of the workloads that need the template.
	RequiredBy []BindingSnapshot `json:"requiredBy,omitempty"`

	// Clusters is the scheduler's choice.
	Clusters []TargetCluster `json:"clusters,omitempty"`
	// GracefulEvictionTasks lists the clusters that the template is leaving.
	GracefulEvictionTasks []Eviction `json:"gracefulEvictionTasks,omitempty"`
	// RescheduleTriggeredAt asks for a fresh placement, if it is later than the last one.
	RescheduleTriggeredAt *metav1.Time `json:"rescheduleTriggeredAt,omitempty"`
}

// ObjectReference names one version of an object at the hub.
type ObjectReference struct {
	// APIVersion is its group and version.
	// +required
	APIVersion string `json:"apiVersion"`
	// Kind is its kind.
	// +required
	Kind string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	// Name is its name.
	// +required
	Name string `json:"name"`
	// UID tells it from earlier objects of that name.
	UID string `json:"uid,omitempty"`
	// ResourceVersion is the version that was read.
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// ReplicaRequirements is what one replica needs.
type ReplicaRequirements struct {
	// NodeClaim says which nodes can run it.
	NodeClaim *NodeClaim `json:"nodeClaim,omitempty"`
	// ResourceRequest is the pod's total request.
	ResourceRequest corev1.ResourceList `json:"resourceRequest,omitempty"`
	// Namespace is the one whose quotas count.
	Namespace string `json:"namespace,omitempty"`
	// PriorityClassName is the pod's.
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// NodeClaim says which nodes can run a pod.
type NodeClaim struct {
	// HardNodeAffinity is the required part of the pod's node affinity.
	HardNodeAffinity *corev1.NodeSelector `json:"hardNodeAffinity,omitempty"`
	// NodeSelector is the pod's.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Tolerations is the pod's.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// Component is one part of a workload, with a pod template of its own.
type Component struct {
	// Name is unique within the workload.
	// +kubebuilder:validation:MaxLength=32
	// +required
	Name string `json:"name"`
	// Replicas is the number that the part asks for.
	// +required
	Replicas int32 `json:"replicas"`
	// ReplicaRequirements is what each of them needs.
	ReplicaRequirements *ComponentRequirements `json:"replicaRequirements,omitempty"`
}

// ComponentRequirements is what one replica of a component needs.
type ComponentRequirements struct {
	// NodeClaim says which nodes can run it.
	NodeClaim *NodeClaim `json:"nodeClaim,omitempty"`
	// ResourceRequest is the pod's total request.
	ResourceRequest corev1.ResourceList `json:"resourceRequest,omitempty"`
	// PriorityClassName is the pod's.
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// BindingSuspension is the policy's suspension, and a pause of scheduling that others may set.
type BindingSuspension struct {
	Suspension `json:""`
	// Scheduling keeps the scheduler from placing the binding.
	Scheduling *bool `json:"scheduling,omitempty"`
}

// SchedulePriority ranks a binding in the scheduler's queue.
type SchedulePriority struct {
	// Priority is higher for bindings that go first.
	// +kubebuilder:default=0
	Priority int32 `json:"priority,omitempty"`
}

// WorkloadGroups names a workload's groups, each as key=value.
type WorkloadGroups struct {
	// AffinityGroup is the group that it stays with.
	AffinityGroup string `json:"affinityGroup,omitempty"`
	// AntiAffinityGroup is the group that it avoids.
	AntiAffinityGroup string `json:"antiAffinityGroup,omitempty"`
}

// BindingSnapshot is another binding and its clusters.
type BindingSnapshot struct {
	// Namespace is empty for a ClusterResourceBinding.
	Namespace string `json:"namespace,omitempty"`
	// Name is the binding's name.
	// +required
	Name string `json:"name"`
	// Clusters is where it is placed.
	Clusters []TargetCluster `json:"clusters,omitempty"`
}

// TargetCluster is one cluster's share of a template.
type TargetCluster struct {
	// Name is the cluster's name.
	// +required
	Name string `json:"name"`
	// Replicas is the number that run there.
	Replicas int32 `json:"replicas,omitempty"`
	// Components gives that number for each part of a workload.
	Components []TargetComponent `json:"components,omitempty"`
}

// TargetComponent is one cluster's share of a component.
type TargetComponent struct {
	// Name is the component's name.
	// +required
	Name string `json:"name"`
	// Replicas is the number that run there.
	// +required
	Replicas int32 `json:"replicas"`
}

// Eviction is a template's departure from one cluster.
type Eviction struct {
	// FromCluster is the cluster being left.
	// +required
	FromCluster string `json:"fromCluster"`
	// PurgeMode says when the old copy goes.
	// +kubebuilder:validation:Enum=Directly;Gracefully;Never
	PurgeMode string `json:"purgeMode,omitempty"`
	// Replicas is the number that leave.
	Replicas *int32 `json:"replicas,omitempty"`
	// Reason is the cause, as one CamelCase word.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`
	// +required
	Reason string `json:"reason"`
	// Message is the cause, for people.
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
	// Producer is the controller that began it.
	// +required
	Producer string `json:"producer"`
	// GracePeriodSeconds bounds the wait for the new copy.
	GracePeriodSeconds *int32 `json:"gracePeriodSeconds,omitempty"`
	// SuppressDeletion keeps the old copy for as long as it is true.
	SuppressDeletion *bool `json:"suppressDeletion,omitempty"`
	// PreservedLabelState holds the labels that the new copy gets.
	PreservedLabelState map[string]string `json:"preservedLabelState,omitempty"`
	// CreationTimestamp is when it began.
	CreationTimestamp *metav1.Time `json:"creationTimestamp,omitempty"`
	// ClustersBeforeFailover is where the template was until then.
	ClustersBeforeFailover []string `json:"clustersBeforeFailover,omitempty"`
}

// BindingStatus reports on scheduling and delivery.
type BindingStatus struct {
	// SchedulerObservedGeneration is the generation that was last placed.
	SchedulerObservedGeneration int64 `json:"schedulerObservedGeneration,omitempty"`
	// SchedulerObservingAffinityName is the entry of clusterAffinities in use.
	SchedulerObservingAffinityName string `json:"schedulerObservingAffinityName,omitempty"`
	// LastScheduledTime is when it was last placed.
	LastScheduledTime *metav1.Time `json:"lastScheduledTime,omitempty"`
	// Conditions holds Scheduled and FullyApplied.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// AggregatedStatus has an entry for each cluster.
	AggregatedStatus []ClusterStatus `json:"aggregatedStatus,omitempty"`
}

// ClusterStatus is what one cluster reports of its copy.
type ClusterStatus struct {
	// ClusterName is the cluster's name.
	// +required
	ClusterName string `json:"clusterName"`
	// Status is the copy's own status.
	// +kubebuilder:pruning:PreserveUnknownFields
	Status *runtime.RawExtension `json:"status,omitempty"`
	// Applied reports whether the cluster accepted the copy.
	Applied bool `json:"applied,omitempty"`
	// AppliedMessage says why it did not.
	AppliedMessage string `json:"appliedMessage,omitempty"`
	// Health sums the status up.
	// +kubebuilder:validation:Enum=Healthy;Unhealthy;Unknown
	Health string `json:"health,omitempty"`
}
