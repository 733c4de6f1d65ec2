package api

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Placement chooses clusters and shares replicas among them.
// +kubebuilder:validation:XValidation:rule="!(has(self.clusterAffinity) && has(self.clusterAffinities) && size(self.clusterAffinities) > 0)",message="set clusterAffinity or clusterAffinities, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.clusterAffinities) || self.clusterAffinities.all(a, !has(a.overflowAffinities) || size(a.overflowAffinities) == 0) || (has(self.replicaScheduling) && self.replicaScheduling.replicaSchedulingType == 'Divided' && ((has(self.replicaScheduling.replicaDivisionPreference) && self.replicaScheduling.replicaDivisionPreference == 'Aggregated') || (has(self.replicaScheduling.weightPreference) && has(self.replicaScheduling.weightPreference.dynamicWeight))))",message="overflowAffinities need replicas that are Divided, either Aggregated or by dynamicWeight"
type Placement struct {
	// ClusterAffinity lists the candidates. Without it or clusterAffinities, every cluster is one.
	ClusterAffinity *ClusterAffinity `json:"clusterAffinity,omitempty"`
	// ClusterAffinities lists groups of candidates, which are tried in order.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.affinityName == b.affinityName))",message="each affinityName must be unique"
	ClusterAffinities []AffinityGroup `json:"clusterAffinities,omitempty"`
	// ClusterTolerations lists the cluster taints that the templates accept.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.operator) || !(t.operator in ['Lt', 'Gt']))",message="operator must be Exists or Equal"
	ClusterTolerations []corev1.Toleration `json:"clusterTolerations,omitempty"`
	// SpreadConstraints bounds the number of clusters, zones, regions or providers that are used.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="['cluster', 'region', 'zone', 'provider'].all(f, size(self.filter(c, has(c.spreadByField) ? c.spreadByField == f : f == 'cluster' && (!has(c.spreadByLabel) || size(c.spreadByLabel) == 0))) <= 1)",message="each spreadByField may appear once"
	// +kubebuilder:validation:XValidation:rule="!self.exists(c, has(c.spreadByField)) || self.exists(c, has(c.spreadByField) ? c.spreadByField == 'cluster' : !has(c.spreadByLabel) || size(c.spreadByLabel) == 0)",message="spreading by region, zone or provider needs a constraint by cluster too"
	SpreadConstraints []SpreadConstraint `json:"spreadConstraints,omitempty"`
	// ReplicaScheduling says how replicas are shared. Without it every cluster runs them all.
	ReplicaScheduling *ReplicaScheduling `json:"replicaScheduling,omitempty"`
	// WorkloadAffinity keeps workloads together or apart.
	WorkloadAffinity *WorkloadAffinity `json:"workloadAffinity,omitempty"`
}

// ClusterAffinity selects the clusters that meet all of its fields.
type ClusterAffinity struct {
	// LabelSelector selects clusters by their labels.
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
	// FieldSelector selects clusters by provider, region or zone.
	FieldSelector *FieldSelector `json:"fieldSelector,omitempty"`
	// ClusterNames lists the only clusters that may be chosen.
	ClusterNames []string `json:"clusterNames,omitempty"`
	// Exclude lists clusters that are never chosen.
	Exclude []string `json:"exclude,omitempty"`
}

// FieldSelector selects clusters by where they are.
type FieldSelector struct {
	// MatchExpressions must all hold.
	MatchExpressions []FieldRequirement `json:"matchExpressions,omitempty"`
}

// FieldRequirement compares one field of a cluster with a list.
type FieldRequirement struct {
	// Key is the field.
	// +kubebuilder:validation:Enum=provider;region;zone
	// +required
	Key string `json:"key"`
	// Operator says whether the field must be among the values or must not.
	// +kubebuilder:validation:Enum=In;NotIn
	// +required
	Operator string `json:"operator"`
	// Values is the list.
	// +listType=atomic
	Values []string `json:"values,omitempty"`
}

// NamedAffinity is a group of clusters with a name.
type NamedAffinity struct {
	// AffinityName has the form of a label key.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	// +required
	AffinityName    string `json:"affinityName"`
	ClusterAffinity `json:""`
}

// AffinityGroup is one choice of clusters, with those that take what does not fit in them.
// +kubebuilder:validation:XValidation:rule="!has(self.overflowAffinities) || self.overflowAffinities.all(a, a.affinityName != self.affinityName)",message="each affinityName must be unique",fieldPath=".overflowAffinities"
// +kubebuilder:validation:XValidation:rule="!has(self.overflowAffinities) || size(self.overflowAffinities) == 0 || has(self.labelSelector) || has(self.fieldSelector) || (has(self.clusterNames) && size(self.clusterNames) > 0) || (has(self.exclude) && size(self.exclude) > 0)",message="a group that overflows must select clusters of its own"
type AffinityGroup struct {
	NamedAffinity `json:""`
	// OverflowAffinities lists groups that are added in order while replicas are left over.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.affinityName == b.affinityName))",message="each affinityName must be unique"
	OverflowAffinities []NamedAffinity `json:"overflowAffinities,omitempty"`
}

// SpreadConstraint groups clusters by a field or a label, and bounds the number of groups used.
// +kubebuilder:validation:XValidation:rule="!(has(self.spreadByField) && has(self.spreadByLabel) && size(self.spreadByLabel) > 0)",message="set spreadByField or spreadByLabel, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.maxGroups) || !has(self.minGroups) || self.maxGroups == 0 || self.maxGroups >= self.minGroups",message="must not be below minGroups",fieldPath=".maxGroups"
type SpreadConstraint struct {
	// SpreadByField is the field that groups clusters. It is cluster where spreadByLabel is unset too.
	// +kubebuilder:validation:Enum=cluster;region;zone;provider
	SpreadByField string `json:"spreadByField,omitempty"`
	// SpreadByLabel is the label that groups clusters.
	SpreadByLabel string `json:"spreadByLabel,omitempty"`
	// MaxGroups is the most groups to use.
	// +kubebuilder:validation:Minimum=0
	MaxGroups int `json:"maxGroups,omitempty"`
	// MinGroups is the fewest groups to use. It is 1 if unset.
	// +kubebuilder:validation:Minimum=0
	MinGroups int `json:"minGroups,omitempty"`
}

// ReplicaScheduling says how a workload's replicas are shared among clusters.
type ReplicaScheduling struct {
	// ReplicaSchedulingType is Duplicated to run all replicas in each cluster, or Divided to share them.
	// +kubebuilder:validation:Enum=Duplicated;Divided
	// +kubebuilder:default=Divided
	ReplicaSchedulingType string `json:"replicaSchedulingType,omitempty"`
	// ReplicaDivisionPreference is Aggregated to use few clusters, or Weighted, as it is if unset.
	// +kubebuilder:validation:Enum=Aggregated;Weighted
	ReplicaDivisionPreference string `json:"replicaDivisionPreference,omitempty"`
	// WeightPreference gives the weights. Without it all clusters weigh the same.
	WeightPreference *Weights `json:"weightPreference,omitempty"`
}

// Weights says how much of a workload each cluster gets.
type Weights struct {
	// StaticWeightList gives fixed weights.
	// +kubebuilder:validation:MaxItems=1000
	StaticWeightList []StaticWeight `json:"staticWeightList,omitempty"`
	// DynamicWeight weighs clusters by their free room, and wins over staticWeightList.
	// +kubebuilder:validation:Enum=AvailableReplicas
	DynamicWeight string `json:"dynamicWeight,omitempty"`
}

// StaticWeight is the weight of each of some clusters.
type StaticWeight struct {
	// TargetCluster selects the clusters.
	// +required
	TargetCluster ClusterAffinity `json:"targetCluster"`
	// Weight counts relative to the other entries.
	// +kubebuilder:validation:Minimum=1
	// +required
	Weight int64 `json:"weight"`
}

// WorkloadAffinity places workloads of one namespace relative to each other.
// +kubebuilder:validation:XValidation:rule="!has(self.affinity) || !has(self.antiAffinity) || self.affinity.groupByLabelKey != self.antiAffinity.groupByLabelKey",message="affinity and antiAffinity need different label keys"
type WorkloadAffinity struct {
	// Affinity puts the workloads of a group in the same clusters.
	Affinity *AffinityTerm `json:"affinity,omitempty"`
	// AntiAffinity puts the workloads of a group in different clusters.
	AntiAffinity *AffinityTerm `json:"antiAffinity,omitempty"`
}

// AffinityTerm sorts workloads into groups.
type AffinityTerm struct {
	// GroupByLabelKey is the template label whose value names the group.
	// +required
	GroupByLabelKey string `json:"groupByLabelKey"`
}
